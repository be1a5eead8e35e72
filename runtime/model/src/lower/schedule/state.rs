//! Giving the states their next values.

use super::{Place, Scheduler, Storage};
use crate::{Error, TensorId};

impl Scheduler<'_> {
    /// Appends the copies of the assignment `update`, except where a value can be computed in its state's own memory.
    pub(super) fn update_states(&mut self, update: TensorId) -> Result<(), Error> {
        let (node, first_copy) = (&self.graph.nodes[update.0], self.tasks.len());
        self.assign(&node.layer, node.inputs().as_chunks().0)?;
        for copy in (first_copy..self.tasks.len()).rev() {
            let (from, to) = (self.tasks[copy].operands[0], self.tasks[copy].output);
            if self.can_compute_in_place(copy, &from, &to) {
                self.tasks.remove(copy);
                let places = self.tasks.iter_mut().flat_map(|task| task.operands.iter_mut().chain([&mut task.output]));
                places.filter(|place| place.shares_storage(&from)).for_each(|place| place.storage = to.storage);
            }
        }
        Ok(())
    }

    /// Whether the block `from` is laid out as the state `to`, and nothing needs the old state once it is written.
    fn can_compute_in_place(&self, copy: usize, from: &Place, to: &Place) -> bool {
        let is_alike = from.info.with_lengths(to.info.lengths()) == to.info && from.shift.is_none();
        if !(is_alike && matches!((from.storage, to.storage), (Storage::Block(_), Storage::State(_)))) {
            return false;
        }
        let first_write = self.tasks.iter().position(|task| task.output.shares_storage(from)).unwrap_or(0);
        let mut others = (first_write..self.tasks.len()).filter(|&index| index != copy).map(|index| &self.tasks[index]);
        let is_apart = |place: &Place| match place.shares_storage(from) {
            true => place.shift.is_none() && place.info.buffer_bytes() <= to.info.buffer_bytes(),
            false => !place.shares_storage(to),
        };
        others.all(|task| task.control.is_none() && task.operands.iter().chain([&task.output]).all(is_apart))
    }
}
