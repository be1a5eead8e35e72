//! What the model's tensor names stand for, and how a tensor becomes a constant.

use std::collections::BTreeSet;

use super::{Importer, invalid, proto, qdq::Quantized, unsupported};
use crate::{Error, TensorId, graph::Source};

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
    Unknown,
}

impl<'m> Importer<'m> {
    /// The tensor of this name, unless a recorded error hides it.
    pub(super) fn tensor(&mut self, name: &'m str) -> Result<Option<TensorId>, Error> {
        let (tensor, value) =
            match *self.values.get(name).ok_or_else(|| invalid(format!("there is no tensor `{name}`")))? {
                Value::Unknown => return Ok(None),
                Value::Tensor(tensor) | Value::Dequantized(_, Some(tensor)) => return Ok(Some(tensor)),
                Value::Stored(stored) => {
                    let tensor = self.stored(stored)?;
                    (tensor, Value::Tensor(tensor))
                }
                Value::Dequantized(quantized, None) => {
                    let tensor = quantized.dequantize(&mut self.graph)?;
                    (tensor, Value::Dequantized(quantized, Some(tensor)))
                }
            };
        self.graph.name(tensor, name)?;
        self.values.insert(name, value);
        Ok(Some(tensor))
    }

    pub(super) fn stored(&mut self, tensor: &proto::Tensor) -> Result<TensorId, Error> {
        self.initializers.read(tensor, &mut self.graph)
    }

    /// `tensor` as a constant. If it is an input, or a setting computed from small inputs, their given data is bound.
    pub(super) fn bind(&mut self, tensor: TensorId) -> Result<TensorId, Error> {
        let run_time = || unsupported("a shape, a setting or a filter is computed from data at run time");
        let (mut steps, mut unvisited) = (BTreeSet::new(), vec![tensor]);
        while let Some(id) = unvisited.pop() {
            let node = self.graph.node(id)?;
            if self.graph.is_constant(id) || self.bound.contains_key(&id) || !steps.insert(id) {
                continue;
            }
            let is_data = id != tensor && node.op().is_none() && node.info.elements() > MAX_SETTING_ELEMENTS;
            if is_data || steps.len() > MAX_SETTING_STEPS {
                return Err(run_time());
            }
            unvisited.extend(node.inputs());
        }
        for id in steps {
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
}
