//! The distinct slices of a tensor, found by sorting.

use bamako_core::DataType;
use bamako_kernels::{AxisSet, Binary, Formula, Gather, Reduce, Reduction};

use super::{Extent, bounds, no_rule_for_lengths};
use crate::{Error, Graph, TensorId, graph::sequences::Cumulative};

impl Graph {
    /// The distinct slices along an axis, in rising order if `sorted` and else as they first occur. Then, as `I32`,
    /// where each first occurs, which of them each slice of `x` is, and how often each occurs.
    pub(crate) fn unique(&mut self, x: TensorId, axis: usize, sorted: bool) -> Result<[TensorId; 4], Error> {
        let (all, mut others) = (self.extent(x, axis)?, self.extents(x)?);
        others.remove(axis);
        if others.iter().any(|extent| extent.length.is_some()) {
            return Err(no_rule_for_lengths());
        }
        let (width, mut axes) = (bounds(&others)?.elements(), (0..=others.len()).collect::<Vec<_>>());
        axes[..=axis].rotate_right(1);
        let rows = self.transpose(x, &axes)?;
        let rows = self.reshape_to(rows, &[Some(all), Some(Extent::fixed(width))])?;

        // Each sort is stable, so going from the last column to the first orders whole rows.
        let places = self.places(all)?;
        let mut order = places;
        for column in (0..width).rev() {
            let keys = self.pick(rows, 1, column)?;
            let keys = self.permuted(keys, order)?;
            let step = self.rising_order(keys)?;
            order = self.permuted(order, step)?;
        }
        let (rows, back, forward) = (self.permuted(rows, order)?, self.int(-1)?, self.int(1)?);
        let previous = self.take(rows, 0, back, 1, all)?;
        let differs = self.add(Binary::NotEqual, &[rows, previous])?;
        let differs = self.add(Reduce::new(Reduction::Max, AxisSet::new([1])), &[differs])?;
        let reasons = [self.reshape(differs, &[all.bound])?, self.with_integer(Binary::Equal, places, 0)?];
        let starts_group = self.add(Binary::Or, &reasons)?;

        let starts = self.true_positions(starts_group)?;
        let distinct = self.extent(starts, 0)?;
        let (numbers, count, total) = (self.places(distinct)?, self.length(distinct)?, self.length(all)?);
        let (next, ends) = (self.add(Binary::Add, &[numbers, forward])?, self.take(starts, 0, forward, 1, distinct)?);
        let has_next = self.add(Binary::Less, &[next, count])?;
        let ends = self.add(Formula::Select, &[has_next, ends, total])?;
        let (mut counts, mut firsts) = (self.add(Binary::Sub, &[ends, starts])?, self.permuted(order, starts)?);

        let marks = self.cast(starts_group, DataType::I32)?;
        let groups =
            self.cumulative(Cumulative { function: Binary::Add, axis: 0, exclusive: false, reverse: false }, marks)?;
        let (groups, ranks) = (self.add(Binary::Add, &[groups, back])?, self.rising_order(order)?);
        let mut inverse = self.permuted(groups, ranks)?;
        if !sorted {
            let by_occurrence = self.rising_order(firsts)?;
            let new_numbers = self.rising_order(by_occurrence)?;
            (firsts, counts) = (self.permuted(firsts, by_occurrence)?, self.permuted(counts, by_occurrence)?);
            inverse = self.permuted(new_numbers, inverse)?;
        }
        Ok([self.add(Gather::along(axis), &[x, firsts])?, firsts, inverse, counts])
    }

    fn rising_order(&mut self, keys: TensorId) -> Result<TensorId, Error> {
        self.best_positions(keys, 0, self.extent(keys, 0)?, false)
    }

    /// The rows of `x` at positions that are known to be true ones.
    fn permuted(&mut self, x: TensorId, positions: TensorId) -> Result<TensorId, Error> {
        let mut extents = self.extents(x)?;
        extents[0] = self.extent(positions, 0)?;
        let rows = self.gather_padded(x, 0, positions)?;
        self.set_extents(rows, &extents)
    }
}
