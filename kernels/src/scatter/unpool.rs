//! Putting a pool's maxima back.

use bamako_core::{MAX_RANK, Shape, TensorInfo};

use super::{
    Combine, check_indices,
    launches::{Launches, ScatterShape},
};
use crate::{
    Error, Layer, Operand, Operator, Sink, Value, error::require, lowering::Lowering, operand::exactly, source::Axes,
};

/// Zeros, with each value of the first input at the row-major position that the second holds for it.
///
/// The positions are `I32` or `I64`, as [`MaxPoolIndices`](crate::MaxPoolIndices) gives them. One that is outside the
/// result is ignored, and of values with one position the last wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MaxUnpool {
    /// The shape of the result, which is usually that of the pool's input.
    pub shape: Shape,
}

impl MaxUnpool {
    /// Unpooling into this shape.
    pub const fn new(shape: Shape) -> Self {
        Self { shape }
    }
}

impl Operator for MaxUnpool {
    fn name(&self) -> &'static str {
        "max_unpool"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [values, indices] = exactly(inputs)?.map(|input| input.info);
        check_indices(&indices)?;
        require(values.shape() == indices.shape(), "each value must have one index")?;
        Ok(TensorInfo::new(&self.shape, values.element())?.with_layout(values.layout()))
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let [values, indices] = exactly(inputs)?;
        let zero = Value::Int(values.quantization().zero_point.into()).cast(result.data_type());
        let slot = |position: &[usize]| usize::try_from(indices.get(position).int()).ok();
        let updates = || values.info.shape().positions().filter_map(|at| Some((slot(&at)?, values.get(&at))));
        Combine::Replace.apply(self.shape.positions().map(|position| (position, zero)), updates, result, sink);
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let [values, indices] = exactly(layer.inputs)?;
        let shape = ScatterShape {
            slots: self.shape.elements(),
            slice_length: 1,
            count: values.info.elements(),
            indices: Axes::new(&indices.info, 0..indices.info.rank()),
            coordinate_stride: 0,
            places: Axes::SCALAR,
            extents: [self.shape.elements(); MAX_RANK],
            strides: [1; MAX_RANK],
            updates: Axes::new(&values.info, 0..values.info.rank()),
            update_slice: Axes::SCALAR,
            data: Axes::SCALAR,
            zero: values.quantization().zero_point,
        };
        let (indices, updates) = ((1, &indices.info), (0, &values.info));
        Launches { shape, coordinates: 1, combine: Combine::Replace, data: None, indices, updates }
            .emit(layer, lowering)
    }
}
