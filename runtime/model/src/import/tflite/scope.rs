//! What the tensor numbers of one subgraph stand for.

use std::collections::{HashMap, HashSet, hash_map::Entry};

use bamako_core::Element;
use bamako_kernels::{Binary, Value, View};

use super::{
    error::{Result, damaged, invalid},
    matrices::Matrices,
    reader::{Operator, Subgraph, Tensor},
};
use crate::{Error, Graph, TensorId, graph::quantization_of};

/// The real and the imaginary part of a complex tensor.
pub(super) type Parts = [TensorId; 2];

pub(super) struct Scope<'a> {
    pub subgraph: &'a Subgraph<'a>,
    values: HashMap<i32, TensorId>,
    /// The complex tensors, which the graph has no type for.
    pub complex: HashMap<i32, Parts>,
    pub matrices: Matrices,
    /// What depends on an operator that failed. It is only there so that later operators can be checked too.
    poisoned: HashSet<i32>,
    /// Those of them that would not be constants even if nothing had failed.
    from_data: HashSet<i32>,
    /// The graph's state for each variable tensor, if those keep their values from run to run.
    pub states: Option<Vec<(i32, TensorId)>>,
}

impl<'a> Scope<'a> {
    pub fn new(subgraph: &'a Subgraph<'a>) -> Self {
        let (values, complex, matrices, poisoned, from_data) = Default::default();
        Self { subgraph, values, complex, matrices, poisoned, from_data, states: None }
    }

    /// Keeps only the constants, for another pass through a loop.
    pub fn restart(&mut self) {
        let tensors = &self.subgraph.tensors;
        self.values.retain(|&number, _| tensors.get(number as usize).is_some_and(|tensor| !tensor.data.is_empty()));
    }

    pub fn declared(&self, number: i32) -> Result<&'a Tensor, Error> {
        let tensor = usize::try_from(number).ok().and_then(|number| self.subgraph.tensors.get(number));
        tensor.ok_or_else(|| damaged(format!("there is no tensor number {number}")))
    }

    /// `None` says that an error hides the tensor.
    pub fn set(&mut self, number: i32, value: Option<TensorId>) {
        match value {
            Some(value) => drop(self.values.insert(number, value)),
            None => self.poison(number),
        }
    }

    /// Takes back what [`Scope::set`] did.
    pub fn unset(&mut self, number: i32) {
        self.values.remove(&number);
    }

    pub fn poison(&mut self, number: i32) {
        self.poisoned.insert(number);
    }

    pub fn is_poisoned(&self, number: i32) -> bool {
        self.poisoned.contains(&number)
    }

    /// Whether a tensor is certainly not known while compiling, unless it is an input that is given.
    pub fn is_from_data(&self, number: i32, graph: &Graph) -> bool {
        if self.is_poisoned(number) {
            return self.from_data.contains(&number);
        }
        self.complex.contains_key(&number) || self.values.get(&number).is_some_and(|&value| !graph.is_constant(value))
    }

    pub fn mark_from_data(&mut self, number: i32) {
        self.from_data.insert(number);
    }

    /// A tensor that is already in the graph.
    pub fn computed(&self, number: i32) -> Option<TensorId> {
        self.values.get(&number).copied()
    }

    /// Makes a variable tensor a state of this shape, unless it has a value already.
    pub fn begin_state(&mut self, number: i32, shape: &[usize], graph: &mut Graph) -> Result<()> {
        let tensor = self.declared(number)?;
        if let (Some(states), Entry::Vacant(value)) = (&mut self.states, self.values.entry(number)) {
            let extents: Vec<_> = shape.iter().map(|&extent| extent.into()).collect();
            let element = tensor.element()?;
            let state = graph.state(&tensor.name, &extents, element)?;
            value.insert(flip_zero_point(graph, state, element)?);
            states.push((number, state));
        }
        Ok(())
    }

    /// Keeps the last value of each such state for the next run.
    pub fn keep_states(&self, graph: &mut Graph) -> Result<(), Error> {
        for &(number, state) in self.states.iter().flatten() {
            let last = graph.reshape(self.values[&number], &graph.info(state)?.shape())?;
            let last = flip_zero_point(graph, last, graph.info(state)?.element())?;
            graph.set_next_state(state, last)?;
        }
        Ok(())
    }

    /// Constants join the graph when they are first read.
    pub fn value(&mut self, number: i32, graph: &mut Graph) -> Result<TensorId> {
        if let Some(&known) = self.values.get(&number) {
            return Ok(known);
        }
        let tensor = self.declared(number)?;
        // A quantized layer begins its own state.
        if tensor.is_variable && self.states.is_some() && tensor.data_type()?.is_float() {
            self.begin_state(number, &tensor.extents()?, graph)?;
            return Ok(self.values[&number]);
        }
        let value = if tensor.is_variable && tensor.data.is_empty() {
            let element = tensor.element()?;
            let zero = graph.values(&[], element, &[Value::Int(quantization_of(element).zero_point.into())])?;
            graph.add(View::Broadcast(tensor.extents()?), &[zero])?
        } else if tensor.data.is_empty() && tensor.extents()?.elements() > 0 {
            tensor.data_type()?;
            return invalid(format!("the tensor `{}` is read before anything writes it", tensor.name));
        } else if tensor.is_per_channel()? {
            tensor.dequantized(graph)?
        } else {
            tensor.stored(graph, tensor.element()?)?
        };
        self.values.insert(number, value);
        Ok(value)
    }

    /// The operators that `outputs` and the `forced` ones depend on, with their indices, in the order in which they run.
    pub fn needed(&self, outputs: &[i32], forced: &HashSet<usize>) -> Vec<(usize, &'a Operator<'a>)> {
        let (mut wanted, mut needed): (HashSet<i32>, _) = (outputs.iter().copied().collect(), Vec::new());
        let is_state = |number: &&i32| self.declared(**number).is_ok_and(|tensor| tensor.is_variable);
        for (index, operator) in self.subgraph.operators.iter().enumerate().rev() {
            let mut written = operator.outputs.iter().chain(operator.inputs.iter().filter(is_state));
            if forced.contains(&index) || written.any(|number| wanted.contains(number)) {
                wanted.extend(&operator.inputs);
                needed.push((index, operator));
            }
        }
        needed.reverse();
        needed
    }
}

/// A state starts as zeros, and a quantized variable as its zero point. So the state holds the exclusive or of the two.
fn flip_zero_point(graph: &mut Graph, x: TensorId, element: Element) -> Result<TensorId, Error> {
    let zero_point = quantization_of(element).zero_point;
    if zero_point == 0 {
        return Ok(x);
    }
    let stored = graph.cast(x, element.data_type())?;
    let flipped = graph.with_int(Binary::Xor, stored, zero_point)?;
    graph.cast(flipped, element)
}
