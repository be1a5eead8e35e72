//! Operators that only move elements. In a network most cost nothing: they become strides.

mod concat;

use bamako_core::{MAX_RANK, Shape, TensorError, TensorInfo, heapless};
pub use concat::Concat;

use crate::{
    Error, Expression, Follows, Layer, Operand, Operator, Sink,
    elementwise::{copy, map},
    error::require,
    lowering::{Lowering, Resource},
    operand::exactly,
};

/// The elements of one input, rearranged.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum View {
    /// The same elements in row-major order under another shape.
    Reshape(Shape),
    /// Axis `i` of the result is this list's `i`th axis of the input.
    Transpose(heapless::Vec<usize, MAX_RANK>),
    /// Some of the elements along one axis.
    Slice {
        /// The axis.
        axis: usize,
        /// The first element.
        start: usize,
        /// How many.
        count: usize,
        /// The distance between them, which may be negative.
        step: isize,
    },
    /// The input repeated to fill a shape, under NumPy's rule.
    Broadcast(Shape),
}

impl View {
    /// A [`View::Transpose`].
    pub fn transpose(order: &[usize]) -> Result<Self, Error> {
        Ok(Self::Transpose(heapless::Vec::from_slice(order).map_err(|_| TensorError::Rank(order.len()))?))
    }

    /// The result as a description of the input's memory. Only a reshape may have none.
    #[doc(hidden)] // For `bamako-model`.
    pub fn of(&self, input: &TensorInfo) -> Result<Option<TensorInfo>, Error> {
        Ok(match *self {
            Self::Reshape(shape) => {
                require(shape.elements() == input.elements(), "a reshape must keep the number of elements")?;
                input.reshaped(&shape)
            }
            Self::Transpose(ref order) => Some(input.permuted(order)?),
            Self::Slice { axis, start, count, step } => Some(input.sliced(axis, start, count, step)?),
            Self::Broadcast(shape) => Some(input.broadcast_to(&shape)?),
        })
    }
}

impl Operator for View {
    fn name(&self) -> &'static str {
        "copy"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [input] = exactly(inputs)?;
        let view = self.of(&input.info.contiguous()?)?.ok_or(TensorError::Strides)?;
        Ok(view.contiguous()?)
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let [input] = exactly(inputs)?;
        let source = input.with_info(self.of(&input.info)?.unwrap_or(input.info));
        for (from, to) in source.info.shape().positions().zip(result.shape().positions()) {
            sink(&to, source.get(&from));
        }
        Ok(())
    }

    fn follows(&self) -> Follows {
        Follows::Output
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let input = layer.inputs[0].info;
        if let Some(view) = self.of(&input)? {
            let unchanged = Expression::identity(input.element());
            return map(layer, &unchanged, [(Resource::Operand(0), view)].into_iter(), lowering);
        }
        let output = layer.output.reshaped(&input.shape());
        let output = output.ok_or(Error::Unsupported("a reshape whose input and output both have gaps"))?;
        copy((Resource::Operand(0), input), (Resource::Output, output.with_lengths(input.lengths())), lowering)
    }

    fn takes_tail(&self) -> bool {
        !matches!(self, Self::Reshape(_))
    }
}
