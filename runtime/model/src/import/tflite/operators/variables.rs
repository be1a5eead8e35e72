//! The operators of resource variables. `tflite/variables.rs` says how they become state.

use bamako_core::DataType;
use bamako_kernels::{Elementwise, Formula, Value};

use super::control::{ImportSubgraph, call, subgraph};
use crate::{
    Error, TensorId,
    import::tflite::{
        error::{Result, damaged, invalid, unsupported},
        importer::Importer,
        node::{Node, options},
    },
};

/// The name of the state that tells the first run from the others.
const HAS_RUN: &str = "variables.initialized";

pub(super) fn handle(node: &mut Node) -> Result<TensorId> {
    let number = node.operator.variable.ok_or_else(|| damaged("a variable's name cannot be read"))?;
    Ok(node.graph().scalar(DataType::I32, Value::Int(number as i64))?)
}

/// The variable whose handle is the first input.
fn variable(node: &mut Node) -> Result<usize> {
    if !node.declared(0)?.is_resource() {
        return invalid("its first input must be the handle of a variable");
    }
    let handle = node.input(0)?;
    let Some(number) = node.graph().known(handle).and_then(|mut values| values.next()) else {
        return unsupported("a variable that is chosen at run time");
    };
    let number = usize::try_from(number.int()).ok().filter(|&number| number < node.importer.variables.names.len());
    number.map_or_else(|| invalid("its handle belongs to no variable"), Ok)
}

pub(super) fn read(node: &mut Node) -> Result<TensorId> {
    let (number, variables) = (variable(node)?, &node.importer.variables);
    match variables.values.get(&number) {
        Some(&value) => Ok(value),
        None => unsupported(format!("the variable `{}` is read before it has a value", variables.names[number])),
    }
}

pub(super) fn assign(node: &mut Node) -> Result<Vec<TensorId>> {
    let (number, value) = (variable(node)?, node.input(1)?);
    if let Some(&state) = node.importer.variables.states.get(&number) {
        let (first, next) = (node.info(state)?, node.info(value)?);
        if (first.shape(), first.data_type()) != (next.shape(), next.data_type()) {
            let name = &node.importer.variables.names[number];
            return unsupported(format!("the variable `{name}` changes from {first} to {next}"));
        }
    }
    node.importer.variables.values.insert(number, value);
    Ok(Vec::new())
}

/// Gives the variables their first values, and makes a state of each that will not keep that value.
pub(super) fn call_once(node: &mut Node, import_subgraph: ImportSubgraph) -> Result<Vec<TensorId>> {
    if node.importer.depth > 0 || !node.importer.variables.values.is_empty() {
        return unsupported("an initialisation that does not come first");
    }
    let mut scope = subgraph(node, options!(node, CallOnceOptions)?.init_subgraph_index()?)?;
    call(node, import_subgraph, &mut scope, &[])?;
    for (number, first) in node.importer.variables.values.clone() {
        if node.importer.variables.mutable.contains(&number) || !node.graph().is_constant(first) {
            let value = node.importer.begin_state(number, first)?;
            node.importer.variables.values.insert(number, value);
        }
    }
    Ok(Vec::new())
}

impl Importer<'_> {
    /// Declares a variable's state, and gives its value at the start of a run.
    fn begin_state(&mut self, number: usize, first: TensorId) -> Result<TensorId> {
        let (graph, variables) = (&mut self.graph, &mut self.variables);
        if graph.has_lengths(first) {
            return unsupported("a variable whose size is decided at run time");
        }
        let (extents, info) = (graph.extents(first)?, graph.info(first)?);
        let state = graph.state(&variables.names[number], &extents, info.element())?;
        variables.states.insert(number, state);
        graph.budget.spend(info.elements() as u64)?;
        if graph.known(first).is_some_and(|mut values| values.all(|value| value.float() == 0.0)) {
            return Ok(state);
        }
        // A state starts as zeros, so the first run takes any other value from the model.
        let has_run = variables.has_run.map_or_else(|| graph.state(HAS_RUN, &[], DataType::Bool), Ok)?;
        variables.has_run = Some(has_run);
        Ok(graph.add(Elementwise::giving(Formula::Select, info.element()), &[has_run, state, first])?)
    }

    /// Keeps each variable's last value for the next run.
    pub(in crate::import::tflite) fn keep_variables(&mut self) -> Result<(), Error> {
        for (number, &state) in &self.variables.states {
            self.graph.set_next_state(state, self.variables.values[number])?;
        }
        let Some(has_run) = self.variables.has_run else { return Ok(()) };
        let truth = self.graph.scalar(DataType::Bool, Value::Int(1))?;
        self.graph.set_next_state(has_run, truth)
    }
}

/// The variables that a branch or a loop of the plan may assign. They pass through it as further values of its own.
pub(super) struct Carried {
    numbers: Vec<usize>,
    /// Those that have no value before it, and so cannot be read after it.
    local: Vec<usize>,
}

impl Carried {
    pub fn by(node: &mut Node) -> Result<Self> {
        let writes = node.importer.accesses(node.operator)?.writes;
        let (numbers, local) =
            writes.into_iter().partition(|number| node.importer.variables.values.contains_key(number));
        Ok(Self { numbers, local })
    }

    /// `values`, and then the present ones of the variables.
    pub fn behind(&self, node: &Node, mut values: Vec<TensorId>) -> Vec<TensorId> {
        values.extend(self.numbers.iter().map(|number| node.importer.variables.values[number]));
        values
    }

    /// Gives the variables the values at the end of such a list, and returns the others.
    pub fn take(&self, node: &mut Node, mut values: Vec<TensorId>) -> Vec<TensorId> {
        let own = values.split_off(values.len() - self.numbers.len());
        node.importer.variables.values.extend(self.numbers.iter().copied().zip(own));
        self.local.iter().for_each(|number| _ = node.importer.variables.values.remove(number));
        values
    }
}
