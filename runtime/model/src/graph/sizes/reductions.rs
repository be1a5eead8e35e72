//! The rules of operators that look along an axis. Each first fills the padding with a value that changes nothing.

use bamako_core::DataType;
use bamako_kernels::{
    ArgExtreme, AxisSet, Binary, Elementwise, Formula, MatMul, Reduce, Reduction, Softmax, TopK, Value,
};

use super::{Extent, no_rule_for_lengths};
use crate::{Error, Graph, TensorId};

/// The value that every other one beats or equals.
fn worst(data_type: DataType, largest_wins: bool) -> Value {
    match data_type.range() {
        Some(range) => Value::Int(if largest_wins { *range.start() } else { *range.end() }),
        None => Value::Float(if largest_wins { f32::NEG_INFINITY } else { f32::INFINITY }),
    }
}

impl Graph {
    /// `x` with `fill` as its padding along these axes, whose lengths it then no longer has.
    pub(crate) fn masked(&mut self, mut x: TensorId, axes: AxisSet, fill: Value) -> Result<TensorId, Error> {
        let (mut extents, element) = (self.extents(x)?, self.info(x)?.element());
        for axis in (0..extents.len()).filter(|&axis| axes.contains(axis)) {
            let Some(length) = extents[axis].length.take() else { continue };
            let places = self.iota(extents[axis].bound, extents.len() - axis - 1, DataType::I32)?;
            let (is_true, fill) = (self.add(Binary::Less, &[places, length])?, self.values(&[], element, &[fill])?);
            let select = Elementwise::giving(Formula::Select, element);
            x = self.add_giving(select.into(), &[is_true, x, fill], &extents)?;
        }
        Ok(x)
    }

    pub(super) fn reduce_with_lengths(&mut self, reduce: Reduce, x: TensorId) -> Result<TensorId, Error> {
        let (extents, data_type) = (self.extents(x)?, self.info(x)?.data_type());
        let row: Vec<_> =
            (0..extents.len()).filter(|&axis| reduce.axes.contains(axis)).map(|axis| extents[axis]).collect();
        let fill = match reduce.reduction {
            Reduction::Mean if row.iter().any(|extent| extent.length.is_some()) => {
                let (sum, count) =
                    (self.add(Reduce::new(Reduction::Sum, reduce.axes), &[x])?, self.element_count(&row)?);
                let count =
                    self.cast(count, if data_type.is_float() { DataType::F32 } else { self.info(sum)?.data_type() })?;
                return self.add(Binary::Div, &[sum, count]);
            }
            Reduction::Sum | Reduction::Mean | Reduction::SumOfSquares | Reduction::L2 => Value::Int(0),
            Reduction::Product => Value::Int(1),
            Reduction::Min => worst(data_type, false),
            Reduction::Max => worst(data_type, true),
            _ => return Err(no_rule_for_lengths()),
        };
        let x = self.masked(x, reduce.axes, fill)?;
        self.add_keeping(reduce.into(), &[x], &self.extents(x)?)
    }

    pub(super) fn arg_extreme_with_lengths(&mut self, search: ArgExtreme, x: TensorId) -> Result<TensorId, Error> {
        let (extent, fill) = (self.extent(x, search.axis)?, worst(self.info(x)?.data_type(), search.largest));
        let x = self.masked(x, AxisSet::new([search.axis]), fill)?;
        let best = self.add_keeping(search.into(), &[x], &self.extents(x)?)?;
        let Some(length) = extent.length else { return Ok(best) };
        let is_empty = self.with_integer(Binary::Equal, length, 0)?;
        self.fail_if(is_empty, "an empty axis has no extreme")?;
        // Where the last of equal values wins, padding can, but only over a row of the worst value.
        self.inside(best, length)
    }

    pub(super) fn softmax_with_lengths(&mut self, softmax: Softmax, x: TensorId) -> Result<TensorId, Error> {
        let extents = self.extents(x)?;
        let masked = self.masked(x, softmax.axes, Value::Float(f32::NEG_INFINITY))?;
        if masked != x && !(self.info(x)?.data_type().is_float() && softmax.beta > 0.0) {
            return Err(no_rule_for_lengths());
        }
        self.add_giving(softmax.into(), &[masked], &extents)
    }

    /// The `I32` positions of the `k` best values along an axis, best first.
    pub(crate) fn best_positions(
        &mut self,
        x: TensorId,
        axis: usize,
        k: Extent,
        largest: bool,
    ) -> Result<TensorId, Error> {
        let (mut extents, available, data_type) = (self.extents(x)?, self.extent(x, axis)?, self.info(x)?.data_type());
        let is_short = self.compare_lengths(Binary::Less, available, k)?;
        self.fail_if(is_short, "k must not exceed the length of the axis")?;
        // Of equal values the first wins, which is never padding. NaN counts as the largest.
        let fill = if data_type.is_float() && !largest { Value::Float(f32::NAN) } else { worst(data_type, largest) };
        let x = self.masked(x, AxisSet::new([axis]), fill)?;
        let best = self.add_at_bounds(TopK::new(axis, k.bound.min(available.bound), largest).into(), &[x])?;
        extents[axis] = k;
        self.with_extents(best, &extents)
    }

    pub(super) fn matmul_with_lengths(&mut self, a: TensorId, b: TensorId) -> Result<TensorId, Error> {
        let (left, right) = (self.extents(a)?, self.extents(b)?);
        let ([left_batch @ .., rows, depth], [right_batch @ .., _, columns]) = (&left[..], &right[..]) else {
            return Err(no_rule_for_lengths());
        };
        let batch = self.broadcast_extents(&[left_batch.into(), right_batch.into()])?;
        let b = self.conform(b, &[right_batch, &[*depth, *columns]].concat())?;
        let a = self.stretch(a, &[&batch[..], &[*rows, *depth]].concat())?;
        let b = self.stretch(b, &[&batch[..], &[*depth, *columns]].concat())?;
        // Zero times NaN is NaN, so one side is not enough.
        let a = self.masked(a, AxisSet::new([left.len() - 1]), Value::Int(0))?;
        let b = self.masked(b, AxisSet::new([right.len() - 2]), Value::Int(0))?;
        self.add_giving(MatMul::new().into(), &[a, b], &[&batch[..], &[*rows, *columns]].concat())
    }
}
