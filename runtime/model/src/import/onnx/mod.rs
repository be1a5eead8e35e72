//! The ONNX importer.
//!
//! `proto` decodes the file, `functions` inlines its own functions, and `order` sorts the nodes that the outputs need.
//! The walk here then gives each node to its mapping in `operators`, which sees it as a `node::Node`. An attribute that
//! the mapping never asked for makes the node unsupported, so one from a newer opset cannot be ignored in silence.
//!
//! A tensor's name stands for a lazy `values::Value`: an initializer is read when it is first used, and a
//! `DequantizeLinear` is put off so that `qdq` can run its consumers on the integers. When a node fails, its outputs
//! become placeholders of their declared shapes, and the walk goes on to find the other unsupported nodes. Where no
//! shape is declared, `screening` checks what it can without one.

mod attributes;
mod external;
mod functions;
mod initializers;
mod listed;
mod node;
mod operators;
mod order;
mod ports;
mod proto;
mod qdq;
mod screening;
mod small_weights;
mod source;
mod structures;
mod subgraphs;
mod tensors;
mod values;

use std::{cell::Cell, collections::HashMap, path::Path};

use bamako_core::Layout;
use bytes::Bytes;
pub(super) use operators::names as operator_names;
pub(super) use source::with_mapper;

use self::{
    initializers::Initializers, node::Node, proto::damaged, screening::Origin, tensors::Declared, values::Value,
};
use super::{
    conditions::Conditions,
    diagnostics::{Diagnostics, unsupported},
};
use crate::{Error, Format, Graph, ImportOptions, Model, TensorId};

/// Before this, operators broadcast by other rules.
const FIRST_OPSET: i64 = 7;
/// The values of long lists that nodes may read in all, and one more for each byte of the file.
const FREE_LIST_VALUES: usize = 4 << 20;
const FLOAT64_NOTE: &str = "the model's float64 tensors are computed in fp32, which keeps about 7 digits";

pub(super) fn import(
    bytes: Bytes,
    path: Option<&Path>,
    options: &ImportOptions,
    conditions: &Conditions,
) -> Result<Model, Error> {
    let (file_bytes, mut model) = (bytes.len(), proto::decode(bytes)?);
    let source = model.graph.as_mut().ok_or_else(|| damaged("it holds no graph"))?;
    functions::inline(source, &model.functions)?;
    let source = &*source;
    // A model whose standard operators are all within functions need not name their set itself.
    let mut sets = model.opset_import.iter().chain(model.functions.iter().flat_map(|function| &function.opset_import));
    let opset = sets.find(|set| is_standard(&set.domain)).map(|set| set.version);
    if model.opset_import.is_empty() {
        return Err(damaged("it names no operator set"));
    }
    let mut importer = Importer::new(opset.unwrap_or(FIRST_OPSET), path, options, conditions, file_bytes);
    importer.declared = source.value_info.iter().map(|value| (value.name.as_str(), value)).collect();
    importer.has_float64 = source.input.iter().chain(&source.output).any(tensors::is_double);
    importer.declare_weights(source);
    importer.declare_inputs(source)?;
    let outputs = importer.wanted_outputs(source);
    let results = importer.walk(source, &outputs)?;
    for (name, result) in outputs.iter().zip(&results) {
        let is_tensor = importer.require_tensors(result.as_slice(), "as an output of the model");
        importer.diagnostics.record(name, "output", is_tensor);
    }
    if importer.has_float64 {
        importer.graph.notes.insert(FLOAT64_NOTE.into());
    }
    let mut model = importer.finish(&outputs, results)?;
    model.float64_outputs =
        source.output.iter().filter(|it| tensors::is_double(it)).map(|it| it.name.clone()).collect();
    Ok(model)
}

struct Importer<'m> {
    graph: Graph,
    opset: i64,
    options: &'m ImportOptions,
    conditions: &'m Conditions,
    /// How many nodes of subgraphs have been visited.
    subgraph_nodes: usize,
    initializers: Initializers<'m>,
    values: HashMap<&'m str, Value<'m>>,
    /// The needed nodes that read each tensor. `None` stands for a graph's output.
    consumers: HashMap<&'m str, Vec<Option<&'m proto::Node>>>,
    declared: HashMap<&'m str, &'m proto::ValueInfo>,
    /// The constants that stand for tensors whose values were needed while compiling.
    bound: HashMap<TensorId, TensorId>,
    /// What each `DynamicQuantizeLinear` has made, by its zero point.
    fitted: HashMap<TensorId, operators::Fitted>,
    /// The inputs of the graph that only stand in for the result of a failed node.
    placeholders: HashMap<TensorId, Origin>,
    /// What each handle stands for.
    structures: HashMap<TensorId, structures::Structure>,
    /// How many elements all sequences have.
    sequence_elements: usize,
    /// Whether an input, an output or a result so far is declared as float64.
    has_float64: bool,
    /// A note for each input whose size is a guess.
    assumed: Vec<String>,
    /// Further outputs: the number of valid rows in each tensor of bounded size.
    counts: Vec<(String, TensorId)>,
    states: Vec<ports::State<'m>>,
    /// While both sides of an `If` are walked, the output of that node that each of their results becomes.
    branch_results: HashMap<&'m str, &'m str>,
    operators: Vec<&'m str>,
    /// What is left of [`FREE_LIST_VALUES`].
    list_values: Cell<usize>,
    diagnostics: Diagnostics,
}

impl<'m> Importer<'m> {
    fn new(
        opset: i64,
        path: Option<&'m Path>,
        options: &'m ImportOptions,
        conditions: &'m Conditions,
        file_bytes: usize,
    ) -> Self {
        let mut graph = Graph::new(Layout::Nchw);
        graph.budget.add_file(file_bytes);
        graph.sizes.max_length = options.max_length;
        Self {
            graph,
            opset,
            options,
            conditions,
            subgraph_nodes: 0,
            initializers: Initializers::new(path),
            values: HashMap::new(),
            consumers: HashMap::new(),
            declared: HashMap::new(),
            bound: HashMap::new(),
            fitted: HashMap::new(),
            placeholders: HashMap::new(),
            structures: HashMap::new(),
            sequence_elements: 0,
            has_float64: false,
            assumed: Vec::new(),
            counts: Vec::new(),
            states: Vec::new(),
            branch_results: HashMap::new(),
            operators: Vec::new(),
            list_values: file_bytes.saturating_add(FREE_LIST_VALUES).into(),
            diagnostics: Diagnostics::default(),
        }
    }

    /// Notes who reads each tensor, for the mappings that look ahead.
    fn declare_consumers(&mut self, nodes: impl Iterator<Item = &'m proto::Node>, outputs: &[&'m str]) {
        outputs.iter().for_each(|name| self.consumers.entry(name).or_default().push(None));
        for node in nodes {
            order::reads(node).into_iter().for_each(|name| self.consumers.entry(name).or_default().push(Some(node)));
        }
    }

    fn declare_weights(&mut self, source: &'m proto::Graph) {
        self.values.extend(source.initializer.iter().map(|tensor| (tensor.name.as_str(), Value::Stored(tensor))));
    }

    /// Adds the nodes that `outputs` need, and returns those tensors. One is `None` if a recorded error hides it.
    fn walk(&mut self, source: &'m proto::Graph, outputs: &[&'m str]) -> Result<Vec<Option<TensorId>>, Error> {
        if !source.sparse_initializer.is_empty() {
            self.diagnostics.record("weights", "graph", Err::<(), _>(unsupported("sparse tensors are not supported")));
        }
        let mut nodes = order::needed(source, outputs)?;
        self.declare_consumers(nodes.iter().copied(), outputs);
        // Constants come first, so that a node can look ahead at how its result is quantized.
        nodes.sort_by_key(|node| node.op_type != "Constant");
        for node in nodes {
            self.operators.push(&node.op_type);
            self.graph.layer(order::label(node));
            let outcome = self.add_node(node);
            let is_unsupported = outcome.as_ref().is_err_and(Error::is_unsupported);
            if self.diagnostics.record(order::label(node), &node.op_type, outcome) != Some(true) {
                let origin = self.output_origin(node);
                node.output.iter().for_each(|name| self.add_placeholder(name, origin));
            }
            if is_unsupported {
                self.screen_graphs_within(node);
            }
        }
        let mut result = |name| {
            let tensor = if self.diagnostics.at_limit { Ok(None) } else { self.tensor(name) };
            self.diagnostics.record(name, "output", tensor).flatten()
        };
        Ok(outputs.iter().map(|name| result(name)).collect())
    }

    /// Returns false if an earlier error hides one of its inputs, or has reached a limit.
    fn add_node(&mut self, source: &'m proto::Node) -> Result<bool, Error> {
        let mapping = self.mapping(source)?;
        let is_hidden = |name: &String| matches!(self.values.get(&**name), Some(Value::Unknown(_)));
        if self.diagnostics.at_limit || source.input.iter().any(is_hidden) {
            self.screen_graphs_that_run(source);
            return self.screen(source).map(|()| false);
        }
        let structured = self.structured_mapping(source, mapping)?;
        let mapping = structured.or_else(|| self.sized_mapping(source, mapping)).unwrap_or(mapping);
        let mut node = Node::new(self, source);
        if structured.is_some() || !node.add_quantized(mapping)? {
            node.read_inputs()?;
            let result = mapping(&mut node)?;
            if tensors::asks_for_double(source) && !node.is_constant(result) {
                node.importer.has_float64 = true;
            }
            node.set_output(0, result)?;
        }
        node.finish().map(|()| true)
    }

    /// Lets the nodes behind a failed one be checked too, where the model declares the tensor between them.
    fn add_placeholder(&mut self, name: &'m str, origin: Origin) {
        let info = self.declared.get(name).and_then(|value| Declared::of(value).ok()?.exact());
        let tensor = info.and_then(|info| self.graph.input(name, &info.shape(), info.element()).ok());
        self.placeholders.extend(tensor.map(|tensor| (tensor, origin)));
        self.values.insert(name, tensor.map_or(Value::Unknown(origin), Value::Tensor));
    }

    fn finish(mut self, names: &[&str], results: Vec<Option<TensorId>>) -> Result<Model, Error> {
        self.diagnostics.finish().map_err(|error| match self.assumed.first() {
            Some(note) if matches!(error, Error::Invalid(_)) => invalid(format!("{error}; {note}")),
            _ => error,
        })?;
        self.graph.notes.extend(self.assumed);
        if names.is_empty() {
            return Err(damaged("its graph has no outputs"));
        }
        let counts: Vec<_> = self.counts.iter().map(|(_, count)| *count).collect();
        let mut results = names.iter().zip(results.into_iter().flatten());
        for (name, tensor) in results.by_ref().take(names.len() - self.states.len()) {
            let tensor = self.graph.layer(name).pad_out(tensor, &counts)?;
            self.graph.push_output(name, tensor)?;
        }
        for (state, (name, next)) in self.states.iter().zip(results) {
            state.tensor.map_or(Ok(()), |state| self.graph.layer(name).set_next_state(state, next))?;
        }
        for (name, count) in &self.counts {
            let count = self.graph.reshape(*count, &[1])?;
            self.graph.push_output(name, count)?;
        }
        Model::new(Format::Onnx, self.graph, self.operators)
    }
}

fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

fn invalid(rule: impl Into<String>) -> Error {
    Error::Invalid(rule.into())
}

fn require(holds: bool, rule: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(invalid(rule)) }
}
