//! Scattering to indices that are data, which a run checks.

use bamako_core::{DataType, MAX_RANK};
use bamako_kernels::{AxisSet, Binary, Combine, Scatter, Value};

use super::{Extent, no_rule_for_lengths, slices::FAR};
use crate::{Error, Graph, TensorId};

impl Graph {
    /// A [`Scatter`] of any type and any lengths. A run in which an index is outside its axis fails.
    pub(crate) fn scatter(
        &mut self,
        scatter: Scatter,
        [x, indices, updates]: [TensorId; 3],
    ) -> Result<TensorId, Error> {
        let (extents, picks, data_type) = (self.extents(x)?, self.extents(indices)?, self.info(x)?.data_type());
        let (mut room, mut updated) = (extents.clone(), picks.clone());
        let lengths = match scatter.axis {
            Some(axis) => {
                self.room_for_updates(&mut room, &picks, axis)?;
                self.length(self.extent(x, axis)?)?
            }
            None => {
                let depth = updated.pop().filter(|depth| depth.length.is_none()).ok_or_else(no_rule_for_lengths)?;
                let too_deep = || Error::Invalid("an index has more coordinates than there are axes".into());
                let (indexed, slice) = extents.split_at_checked(depth.bound).ok_or_else(too_deep)?;
                updated.extend(slice);
                self.lengths(indexed)?
            }
        };
        let indices = self.checked_indices(indices, lengths)?;
        let (x, updates) = (self.with_extents(x, &room)?, self.conform(updates, &updated)?);

        // The kernel combines only wide numbers. Cut short afterwards, they are what narrow ones would have given.
        let is_wide = data_type.is_float() || matches!(data_type, DataType::I32 | DataType::I64 | DataType::U64);
        let is_narrow = scatter.combine != Combine::Replace && !is_wide;
        let mut whole = |x| {
            let x = self.padded(x)?;
            if is_narrow { self.cast(x, DataType::I64) } else { Ok(x) }
        };
        let inputs = [whole(x)?, indices, whole(updates)?];
        let result = self.add(scatter, &inputs)?;
        let result = if is_narrow { self.cast(result, data_type)? } else { result };
        self.with_extents(result, &extents)
    }

    /// Checks that the updates are no longer than the data on the other axes, and lets the data's bounds hold theirs.
    fn room_for_updates(&mut self, data: &mut [Extent], updates: &[Extent], axis: usize) -> Result<(), Error> {
        for (_, (own, &updated)) in data.iter_mut().zip(updates).enumerate().filter(|&(other, _)| other != axis) {
            let is_longer = self.compare_lengths(Binary::Greater, updated, *own)?;
            self.fail_if(is_longer, "the updates must not be larger than the data on the other axes")?;
            *own = Extent::fixed(own.bound.max(updated.bound));
        }
        Ok(())
    }

    /// The indices at their bounds, counted from the start of these lengths. Their padding lies outside every axis.
    pub(crate) fn checked_indices(&mut self, indices: TensorId, lengths: TensorId) -> Result<TensorId, Error> {
        if !matches!(self.info(indices)?.data_type(), DataType::I32 | DataType::I64) {
            return Err(Error::Invalid("the indices must be int32 or int64".into()));
        }
        let indices = self.clamped(indices, -FAR, i32::MAX.into())?;
        let indices = self.count_from_end(indices, lengths)?;
        let sides =
            [self.with_integer(Binary::Less, indices, 0)?, self.add(Binary::GreaterOrEqual, &[indices, lengths])?];
        let is_outside = self.add(Binary::Or, &sides)?;
        let is_outside = self.any(is_outside)?;
        self.fail_if(is_outside, "an index is outside its axis")?;
        self.masked(indices, AxisSet::new(0..MAX_RANK), Value::Int(i32::MAX.into()))
    }
}
