//! Joining tensors whose lengths a run decides.

use bamako_core::DataType;
use bamako_kernels::{AxisSet, Binary, Concat, Formula, Reduce, Reduction};

use super::{Extent, bounds};
use crate::{Error, Graph, TensorId};

impl Graph {
    pub(super) fn concat_with_lengths(&mut self, axis: usize, inputs: &[TensorId]) -> Result<TensorId, Error> {
        let (mut extents, mut total) = (self.extents(inputs[0])?, self.int(0)?);
        let (mut parts, mut sizes, mut room) = (Vec::new(), Vec::new(), 0usize);
        self.extent(inputs[0], axis)?;
        for &x in inputs {
            extents[axis] = self.extent(x, axis)?;
            parts.push(self.conform(x, &extents)?);
            sizes.push(extents[axis]);
            let length = self.length(extents[axis])?;
            (total, room) = (self.add(Binary::Add, &[total, length])?, room.saturating_add(extents[axis].bound));
        }
        // The last part's padding leaves no gap.
        let leading = &sizes[..sizes.len() - 1];
        let has_gaps = leading.iter().any(|&size| self.is_decided_by_data(size));
        // A run moves the later parts by one length, so there may be only one before them.
        let second_length = (0..leading.len()).filter(|&part| leading[part].length.is_some()).nth(1);
        if let Some(part) = second_length.filter(|_| !has_gaps) {
            let first = self.concat_with_lengths(axis, &parts[..=part])?;
            return self.concat_with_lengths(axis, &[&[first], &parts[part + 1..]].concat());
        }
        extents[axis] = self.bounded_extent(total, room)?;
        let joined = match has_gaps {
            true => self.join_without_gaps(axis, &parts, &sizes, extents[axis].bound)?,
            false => self.add_at_bounds(Concat::new(axis).into(), &parts)?,
        };
        match self.info(joined)?.shape() == bounds(&extents)? {
            true => self.set_extents(joined, &extents),
            false => self.with_extents(joined, &extents),
        }
    }

    /// Joins the parts at their bounds, and then closes the gaps that their padding leaves.
    fn join_without_gaps(
        &mut self,
        axis: usize,
        parts: &[TensorId],
        sizes: &[Extent],
        bound: usize,
    ) -> Result<TensorId, Error> {
        let (mut end, mut ends, mut gaps) = (self.int(0)?, Vec::new(), Vec::new());
        for &size in &sizes[..sizes.len() - 1] {
            let (length, room) = (self.length(size)?, self.int(size.bound as i64)?);
            end = self.add(Binary::Add, &[end, length])?;
            if size.length.is_some() {
                gaps.push(self.add(Binary::Sub, &[room, length])?);
                ends.push(end);
            }
        }
        let whole = parts.iter().map(|&part| self.padded(part)).collect::<Result<Vec<_>, _>>()?;
        let (joined, places) = (self.add(Concat::new(axis), &whole)?, self.iota(bound, 1, DataType::I32)?);
        let (ends, gaps, zero) = (self.stack(&ends)?, self.stack(&gaps)?, self.int(0)?);
        let is_past = self.add(Binary::GreaterOrEqual, &[places, ends])?;
        let skipped = self.add(Formula::Select, &[is_past, gaps, zero])?;
        let skipped = self.add(Reduce::new(Reduction::Sum, AxisSet::new([1])), &[skipped])?;
        let sources = self.add(Binary::Add, &[places, skipped])?;
        let sources = self.reshape(sources, &[bound])?;
        self.gather_padded(joined, axis, sources)
    }
}
