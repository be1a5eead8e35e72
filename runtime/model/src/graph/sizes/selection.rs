//! Selecting by a mask, and suppressing boxes.

use bamako_core::{DataType, MAX_RANK};
use bamako_kernels::{
    AxisSet, Binary, Concat, Formula, Gather, LastPosition, NonMaxSuppression, Partition, Reduce, Reduction, Value,
};

use super::Extent;
use crate::{Error, Graph, TensorId};

/// The most boxes that the kernel keeps for one class.
const MAX_KEPT: usize = 4096;

impl Graph {
    /// Where the true elements of `x` are not zero, as `I32` row-major positions within its bounds.
    pub(super) fn true_positions(&mut self, x: TensorId) -> Result<TensorId, Error> {
        if let Some(&known) = self.sizes.selections.get(&x) {
            return Ok(known);
        }
        let (mask, count) = (self.cast(x, DataType::Bool)?, self.info(x)?.elements());
        let mask = self.masked(mask, AxisSet::new(0..MAX_RANK), Value::Int(0))?;
        let mask = self.reshape(mask, &[count])?;
        let sorted = self.add(Partition::new(), &[mask])?;
        let length = self.pick(sorted, 0, count)?;
        self.assume_at_most(length, count);
        let extent = self.bounded_extent(length, count)?;
        let positions = self.with_extents(sorted, &[extent])?;
        self.sizes.selections.insert(x, positions);
        Ok(positions)
    }

    /// The `I32` coordinates of the elements that are not zero, with a row for each element.
    pub(crate) fn non_zero(&mut self, x: TensorId) -> Result<TensorId, Error> {
        let shape = self.info(x)?.shape();
        if shape.rank() == 0 {
            return Err(crate::import::unsupported("the input must have at least one axis"));
        }
        let positions = self.true_positions(x)?;
        let columns = self.coordinates(positions, &shape)?;
        self.add(Concat::new(1), &columns)
    }

    /// A column for each axis, from a vector of row-major positions.
    fn coordinates(&mut self, positions: TensorId, shape: &[usize]) -> Result<Vec<TensorId>, Error> {
        let (mut rest, mut columns) = (self.reshape(positions, &[self.info(positions)?.elements(), 1])?, Vec::new());
        for &extent in shape[1..].iter().rev() {
            columns.insert(0, self.with_integer(Binary::Rem, rest, extent as i64)?);
            rest = self.with_integer(Binary::Div, rest, extent as i64)?;
        }
        columns.insert(0, rest);
        Ok(columns)
    }

    /// The slices along an axis for which a boolean vector is true. It may be shorter or longer than the axis.
    pub(crate) fn compress(&mut self, x: TensorId, axis: usize, mut mask: TensorId) -> Result<TensorId, Error> {
        let (own, given) = (self.extent(x, axis)?, self.extent(mask, 0)?);
        if given != own {
            let operands = [self.places(given)?, self.length(own)?];
            let is_inside = self.add(Binary::Less, &operands)?;
            mask = self.add(Binary::And, &[mask, is_inside])?;
        }
        let positions = self.true_positions(mask)?;
        self.add(Gather::along(axis), &[x, positions])
    }

    /// The boxes that survive, as `I32` rows of (image, class, box): by image, then by class, then best first.
    ///
    /// With `max_rows`, only so many are kept, which are those with the best scores. A run that has more reports that.
    pub(crate) fn non_max_suppression(
        &mut self,
        mut suppression: NonMaxSuppression,
        [boxes, scores]: [TensorId; 2],
        max_rows: Option<usize>,
    ) -> Result<TensorId, Error> {
        // One more than fits shows whether any was left out.
        let enough = max_rows.map_or(usize::MAX, |rows| rows.saturating_add(1));
        let wanted = suppression.limit.min(self.info(scores)?.shape().extent(2)?);
        suppression.limit = wanted.min(enough).min(MAX_KEPT);
        let kept = self.add(suppression, &[boxes, scores])?;
        let kept = self.masked(kept, AxisSet::new(0..2), Value::Int(-1))?;
        let (shape, mut is_used) = (self.info(kept)?.shape(), self.with_integer(Binary::GreaterOrEqual, kept, 0)?);
        if suppression.limit < wanted.min(enough) {
            let last = self.narrow(is_used, 2, MAX_KEPT - 1..MAX_KEPT)?;
            let is_full = self.any(last)?;
            match max_rows {
                Some(MAX_KEPT) => self.overflow_if(is_full, "a class has filled `max_rows` (--max-rows)")?,
                _ => self.fail_if(is_full, "a class has reached the bound of 4,096 boxes that suppression keeps")?,
            }
        }
        let mut most = shape.elements();
        if let Some(rows) = max_rows.filter(|&rows| rows < most) {
            (is_used, most) = (self.best_slots(kept, is_used, scores, rows)?, rows);
        }
        let slots = self.true_positions(is_used)?;
        let count = self.length(self.extent(slots, 0)?)?;
        let count = self.with_integer(Binary::Min, count, most as i64)?;
        let extent = self.bounded_extent(count, most)?;
        let (slots, kept) = (self.with_extents(slots, &[extent])?, self.reshape(kept, &[shape.elements(), 1])?);
        let mut columns = self.coordinates(slots, &shape)?;
        columns[2] = self.add(Gather::along(0), &[kept, slots])?;
        self.add(Concat::new(1), &columns)
    }

    /// Which of the used slots hold the `rows` best scores.
    fn best_slots(
        &mut self,
        kept: TensorId,
        is_used: TensorId,
        scores: TensorId,
        rows: usize,
    ) -> Result<TensorId, Error> {
        let (slots, scores) = (self.info(kept)?.elements(), self.padded(scores)?);
        let (scores, none) = (self.gather_elements(scores, kept, 2)?, self.floats(&[], &[f32::NEG_INFINITY])?);
        let scores = self.add(Formula::Select, &[is_used, scores, none])?;
        let (scores, is_used) = (self.reshape(scores, &[slots])?, self.reshape(is_used, &[slots])?);
        let count = self.add(Reduce::new(Reduction::Sum, AxisSet::new([0])), &[is_used])?;
        let overflows = self.with_integer(Binary::Greater, count, rows as i64)?;
        let message =
            format!("more boxes survive than `max_rows` (--max-rows) allows, so only the best {rows} are kept");
        self.overflow_if(overflows, &message)?;

        let best = self.best_positions(scores, 0, Extent::fixed(rows), true)?;
        let ranks = self.add(LastPosition::new(slots), &[best])?;
        let is_best = self.with_integer(Binary::GreaterOrEqual, ranks, 0)?;
        self.add(Binary::And, &[is_used, is_best])
    }

    /// Whether any true element of a boolean tensor is set, as a scalar.
    pub(super) fn any(&mut self, x: TensorId) -> Result<TensorId, Error> {
        let any = self.add(Reduce::new(Reduction::Max, AxisSet::new(0..self.info(x)?.rank())), &[x])?;
        self.reshape(any, &[])
    }
}
