//! The rules of operators that look along an axis. Where the data decides its length, each first fills the padding with
//! a value that changes nothing.

use bamako_core::DataType;
use bamako_kernels::{
    ArgExtreme, AxisSet, Binary, Elementwise, Formula, MatMul, Normalization, Normalize, Reduce, Reduction, Softmax,
    TopK, Unary, Value,
};

use super::{Extent, no_rule_for_lengths};
use crate::{Error, Graph, TensorId};

/// The value that every other one beats or equals.
pub(super) fn worst(data_type: DataType, largest_wins: bool) -> Value {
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

    /// The same for an operator that follows the lengths that the host knows, so that only the others need it.
    pub(super) fn masked_where_needed(&mut self, x: TensorId, axes: AxisSet, fill: Value) -> Result<TensorId, Error> {
        let axes = self.axes_decided_by_data(x, axes)?;
        self.masked(x, axes, fill)
    }

    fn axes_decided_by_data(&mut self, x: TensorId, axes: AxisSet) -> Result<AxisSet, Error> {
        let extents = self.extents(x)?;
        Ok(AxisSet::new(
            (0..extents.len()).filter(|&axis| axes.contains(axis) && self.is_decided_by_data(extents[axis])),
        ))
    }

    /// Applies an operator that makes one value of each row along these axes.
    fn add_along(&mut self, op: impl Into<bamako_kernels::Op>, x: TensorId, axes: AxisSet) -> Result<TensorId, Error> {
        let mut extents = self.extents(x)?;
        (0..extents.len()).filter(|&axis| axes.contains(axis)).for_each(|axis| extents[axis] = Extent::ONE);
        self.add_keeping(op.into(), &[x], &extents)
    }

    pub(super) fn normalize_with_lengths(&mut self, normalize: Normalize, x: TensorId) -> Result<TensorId, Error> {
        let Normalize { normalization, axes, epsilon, .. } = normalize;
        if self.axes_decided_by_data(x, axes)? == AxisSet::default() {
            return self.add_giving(normalize.into(), &[x], &self.extents(x)?);
        }
        let mean = Reduce::new(Reduction::Mean, axes);
        let centred = match normalization {
            Normalization::Standard => self.add(mean, &[x]).and_then(|mean| self.add(Binary::Sub, &[x, mean]))?,
            _ => x,
        };
        let size = if normalization == Normalization::L2 {
            let length = self.add(Reduce::new(Reduction::L2, axes), &[x])?;
            self.with_scalar(Binary::Max, length, epsilon)?
        } else {
            let squares = self.add(Binary::Mul, &[centred, centred])?;
            let variance = self.add(mean, &[squares])?;
            let padded = self.with_scalar(Binary::Add, variance, epsilon)?;
            self.add(Unary::Sqrt, &[padded])?
        };
        self.add(Binary::Div, &[centred, size])
    }

    pub(super) fn reduce_with_lengths(&mut self, reduce: Reduce, x: TensorId) -> Result<TensorId, Error> {
        let (extents, data_type) = (self.extents(x)?, self.info(x)?.data_type());
        let row: Vec<_> =
            (0..extents.len()).filter(|&axis| reduce.axes.contains(axis)).map(|axis| extents[axis]).collect();
        let fill = match reduce.reduction {
            Reduction::Mean if row.iter().any(|&extent| self.is_decided_by_data(extent)) => {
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
        let x = self.masked_where_needed(x, reduce.axes, fill)?;
        self.add_along(reduce, x, reduce.axes)
    }

    pub(super) fn arg_extreme_with_lengths(&mut self, search: ArgExtreme, x: TensorId) -> Result<TensorId, Error> {
        let (extent, fill) = (self.extent(x, search.axis)?, worst(self.info(x)?.data_type(), search.largest));
        let masked = self.masked_where_needed(x, AxisSet::new([search.axis]), fill)?;
        let best = self.add_along(search, masked, AxisSet::new([search.axis]))?;
        let Some(length) = extent.length else { return Ok(best) };
        let is_empty = self.with_integer(Binary::Equal, length, 0)?;
        self.fail_if(is_empty, "an empty axis has no extreme")?;
        // Where the last of equal values wins, padding can, but only over a row of the worst value.
        if masked == x { Ok(best) } else { self.inside(best, length) }
    }

    pub(super) fn softmax_with_lengths(&mut self, softmax: Softmax, x: TensorId) -> Result<TensorId, Error> {
        let extents = self.extents(x)?;
        let masked = self.masked_where_needed(x, softmax.axes, Value::Float(f32::NEG_INFINITY))?;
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
        let a = self.masked_where_needed(a, AxisSet::new([left.len() - 1]), Value::Int(0))?;
        let b = self.masked_where_needed(b, AxisSet::new([right.len() - 2]), Value::Int(0))?;
        self.add_giving(MatMul::new().into(), &[a, b], &[&batch[..], &[*rows, *columns]].concat())
    }
}
