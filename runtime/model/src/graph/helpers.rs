//! Short forms of the small steps that larger layers are written with.

use std::ops::Range;

use bamako_core::{DataType, Element};
use bamako_kernels::{Binary, Elementwise, Formula, Op, Value, View};

use super::{Graph, Source, TensorId};
use crate::Error;

impl Graph {
    /// The stored values of `x` in another type. Between quantizations of one type this only changes their meaning.
    pub fn cast(&mut self, x: TensorId, to: impl Into<Element>) -> Result<TensorId, Error> {
        let (node, to) = (self.node(x)?, to.into());
        let original = self.without_renaming(x);
        match &node.source {
            _ if node.info.element() == to => Ok(x),
            _ if self.nodes[original.0].info.element() == to => Ok(original),
            Source::Constant(_) if node.lengths.are_fixed() && node.info.data_type() == to.data_type() => {
                self.push(node.info.with_element(to)?, node.source.clone())
            }
            _ => self.add(Elementwise::giving(Formula::Cast, to), &[x]),
        }
    }

    /// The tensor whose stored values `x` has, if `x` only gives them another quantization. Otherwise it is `x`.
    pub(crate) fn without_renaming(&self, x: TensorId) -> TensorId {
        let node = &self.nodes[x.0];
        let is_alike = |from: TensorId| {
            let from = &self.nodes[from.0];
            from.info.data_type() == node.info.data_type() && from.lengths == node.lengths
        };
        match (node.op(), node.inputs()) {
            (Some(Op::Elementwise(op)), &[from]) if op.formula == Formula::Cast && is_alike(from) => from,
            _ => x,
        }
    }

    /// A constant with no dimensions.
    pub(crate) fn scalar(&mut self, data_type: DataType, value: Value) -> Result<TensorId, Error> {
        self.values(&[], data_type, &[value])
    }

    /// `function(x, value)`. The value is a float unless `x` holds plain integers.
    pub(crate) fn with_scalar(&mut self, function: Binary, x: TensorId, value: f32) -> Result<TensorId, Error> {
        let element = self.info(x)?.element();
        let value =
            self.scalar(if element.is_real() { DataType::F32 } else { element.data_type() }, Value::Float(value))?;
        self.add(function, &[x, value])
    }

    /// The part of `x` that lies in `range` along an axis.
    pub fn narrow(&mut self, x: TensorId, axis: usize, range: Range<usize>) -> Result<TensorId, Error> {
        self.add(View::Slice { axis, start: range.start, count: range.len(), step: 1 }, &[x])
    }

    /// Slice `index` along an axis, without that axis.
    pub fn pick(&mut self, x: TensorId, axis: usize, index: usize) -> Result<TensorId, Error> {
        let slice = self.add(View::Slice { axis, start: index, count: 1, step: 1 }, &[x])?;
        let mut shape = self.info(slice)?.shape().to_vec();
        shape.remove(axis);
        self.reshape(slice, &shape)
    }

    /// A constant with one stored value everywhere. It takes the memory of one element.
    pub fn filled(&mut self, shape: &[usize], data_type: DataType, value: Value) -> Result<TensorId, Error> {
        let value = self.scalar(data_type, value)?;
        self.add(View::Broadcast(bamako_core::Shape::new(shape)?), &[value])
    }
}
