//! Finding the largest or smallest values along an axis.

use core::cmp::Reverse;

use bamako_core::{DataType, MAX_RANK, TensorInfo, heapless, kernel_struct};

use crate::{
    Error, Layer, Operand, Operator, Sink, Value,
    error::require,
    lowering::Lowering,
    operand::exactly,
    source::{Axes, LaunchBuilder, Tail},
};

/// The `I32` indices of the `k` best values along an axis, best first.
///
/// Of equal values the first wins, and NaN is larger than any number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TopK {
    /// The axis to search.
    pub axis: usize,
    /// How many to find.
    pub k: usize,
    /// The largest are best, and not the smallest.
    pub largest: bool,
}

impl TopK {
    /// Finds the `k` largest values along `axis`, or else the smallest.
    pub const fn new(axis: usize, k: usize, largest: bool) -> Self {
        Self { axis, k, largest }
    }

    /// An integer that is larger for a better value.
    fn merit(&self, value: Value) -> i64 {
        let ordered = match value {
            Value::Int(value) => value,
            Value::Float(value) if value.is_nan() => i64::MAX,
            Value::Float(value) => i64::from(value.abs().to_bits()) * if value < 0.0 { -1 } else { 1 },
        };
        if self.largest { ordered } else { !ordered }
    }
}

kernel_struct! {
    /// The shape of `top_k.cl`.
    struct TopKShape {
        rows: usize,
        size: usize,
        k: usize,
        stride: isize,
        /// Where each row starts.
        starts: Axes,
    }
}

impl Operator for TopK {
    fn name(&self) -> &'static str {
        "top_k"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [Operand { info, .. }] = exactly(inputs)?;
        require(self.k <= info.shape().extent(self.axis)?, "k must not exceed the length of the axis")?;
        if info.data_type() == DataType::U64 {
            return Err(Error::Type(DataType::U64));
        }
        Ok(TensorInfo::new(&info.shape().with_extent(self.axis, self.k)?, DataType::I32)?.with_layout(info.layout()))
    }

    fn reference(&self, inputs: &[Operand], _: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let shape = inputs[0].info.shape();
        for start in shape.with_extent(self.axis, 1)?.positions() {
            let at = |index| core::array::from_fn(|axis| if axis == self.axis { index } else { start[axis] });
            let entries = || (0..shape[self.axis]).map(|index| (self.merit(inputs[0].get(&at(index))), Reverse(index)));
            let best_first = core::iter::successors(entries().max(), |last| entries().filter(|next| next < last).max());
            for (rank, (_, Reverse(index))) in best_first.take(self.k).enumerate() {
                sink(&at(rank), Value::Int(index as i64));
            }
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let input = &layer.inputs[0].info;
        let others: heapless::Vec<_, MAX_RANK> = (0..input.rank()).filter(|&axis| axis != self.axis).collect();
        let (tail, starts) = (Tail::new(layer, &others, Some(self.axis))?, Axes::new(input, others.iter().copied()));
        let (size, stride) = (input.shape()[self.axis], input.strides()[self.axis]);
        let shape = TopKShape { rows: starts.len(), size, k: self.k, stride, starts };
        let mut launch =
            LaunchBuilder::portable("top_k", &[include_str!("top_k.cl")], lowering.variant).with_tail(tail);
        launch.input("input", 0, input).flag("FLOAT", input.data_type().is_float()).flag("LARGEST", self.largest);
        lowering.refuse_long_vectors(input.data_type())?;
        lowering.limit_turns(size)?;
        let grid = [input.elements(), 1, 1];
        launch.emit(&shape, grid, lowering.device.default_work_group(grid), lowering)
    }

    fn operations(&self, inputs: &[Operand], _: &TensorInfo) -> u64 {
        inputs[0].info.elements() as u64 * self.k as u64
    }
}
