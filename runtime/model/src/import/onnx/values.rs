//! What the model's tensor names stand for, and how a tensor becomes a constant.

use std::collections::BTreeSet;

use bamako_core::MAX_RANK;

use super::{
    Importer, invalid, proto, qdq::Quantized, screening::Origin, structures::element_count, tensors, unsupported,
};
use crate::{Error, Op, TensorId, graph::Source};

/// An input with more elements is data. Nothing is computed from it while compiling.
const MAX_SETTING_ELEMENTS: usize = 64;
/// The most operators between an input and the setting that is computed from it.
const MAX_SETTING_STEPS: usize = 256;

#[derive(Clone, Copy)]
pub enum Value<'m> {
    Tensor(TensorId),
    /// Weights that nothing has read yet.
    Stored(&'m proto::Tensor),
    /// The real numbers that integers mean. They are computed only if a node cannot work on the integers.
    Dequantized(Quantized, Option<TensorId>),
    /// The result of a node that failed.
    Unknown(Origin),
}

impl<'m> Importer<'m> {
    /// The tensor of this name, unless a recorded error hides it.
    pub(super) fn tensor(&mut self, name: &'m str) -> Result<Option<TensorId>, Error> {
        let (tensor, value) =
            match *self.values.get(name).ok_or_else(|| invalid(format!("there is no tensor `{name}`")))? {
                Value::Unknown(_) => return Ok(None),
                Value::Tensor(tensor) | Value::Dequantized(_, Some(tensor)) => return Ok(Some(tensor)),
                Value::Stored(stored) => {
                    let tensor = self.stored(stored)?;
                    (tensor, Value::Tensor(tensor))
                }
                Value::Dequantized(quantized, None) => {
                    let tensor = self.dequantize(name, quantized)?;
                    (tensor, Value::Dequantized(quantized, Some(tensor)))
                }
            };
        self.graph.name(tensor, name)?;
        self.values.insert(name, value);
        Ok(Some(tensor))
    }

    pub(super) fn stored(&mut self, tensor: &proto::Tensor) -> Result<TensorId, Error> {
        let extents = tensors::extents(&tensor.dims)?;
        if extents.len() <= MAX_RANK {
            return self.initializers.read(tensor, &extents, &mut self.graph);
        }
        let flat = self.initializers.read(tensor, &[element_count(&extents)?], &mut self.graph)?;
        self.view(flat, &extents)
    }

    /// `tensor` as a constant. If it is an input, or a setting computed from small inputs, their given data is bound.
    pub(super) fn bind(&mut self, tensor: TensorId) -> Result<TensorId, Error> {
        for id in self.steps_to(tensor).ok_or_else(computed_at_run_time)? {
            let constant = match self.graph.node(id)?.source.clone() {
                Source::Computed(op, inputs) => {
                    let inputs: Vec<_> = inputs.iter().map(|input| *self.bound.get(input).unwrap_or(input)).collect();
                    self.graph.add(op, &inputs)?
                }
                _ => self.options.bind(&mut self.graph, id)?,
            };
            if !self.graph.is_constant(constant) {
                return Err(unsupported("a constant takes too much work to compute while compiling"));
            }
            self.bound.insert(id, constant);
        }
        Ok(*self.bound.get(&tensor).unwrap_or(&tensor))
    }

    /// The tensors that must become constants for `tensor` to be one, unless it is computed from data.
    pub(super) fn steps_to(&self, tensor: TensorId) -> Option<BTreeSet<TensorId>> {
        let (mut steps, mut unvisited) = (BTreeSet::new(), vec![tensor]);
        while let Some(id) = unvisited.pop() {
            let node = self.graph.nodes.get(id.0)?;
            if self.graph.is_constant(id) || self.bound.contains_key(&id) || !steps.insert(id) {
                continue;
            }
            let is_given_whole = id == tensor && !self.placeholders.contains_key(&id);
            let is_data = node.op().is_none() && !is_given_whole && self.source_origin(id) == Origin::Data;
            if is_data
                || node.is_control()
                || self.graph.is_sized_at_run_time(id)
                || matches!(node.op(), Some(Op::Random(_)))
                || steps.len() > MAX_SETTING_STEPS
            {
                return None;
            }
            unvisited.extend(node.inputs());
        }
        Some(steps)
    }

    /// The origin of an input of the graph.
    pub(super) fn source_origin(&self, input: TensorId) -> Origin {
        let is_small = self.graph.nodes[input.0].info.elements() <= MAX_SETTING_ELEMENTS;
        self.placeholders.get(&input).copied().unwrap_or(if is_small { Origin::SmallInputs } else { Origin::Data })
    }
}

pub fn computed_at_run_time() -> Error {
    unsupported("a shape, a setting or a filter is computed from data at run time")
}
