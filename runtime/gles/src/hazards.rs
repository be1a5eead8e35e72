//! What the dispatches since the last barrier have read and written.
//!
//! Dispatches with no barrier between them may run in any order, or at once. So one must wait if it reads what an earlier
//! one writes, or writes what an earlier one reads or writes. Most tensors share the arena, so bytes count, not buffers.

use std::ops::Range;

use bamako::{backend::intersect, core::heapless};

/// With more than this on record, a barrier is cheaper than the search.
const CAPACITY: usize = 64;

/// Some bytes of a buffer that a dispatch may touch.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub buffer: u32,
    pub bytes: Range<usize>,
    pub is_written: bool,
}

#[derive(Default)]
pub(crate) struct Hazards(heapless::Vec<Access, CAPACITY>);

impl Hazards {
    /// Takes a dispatch's accesses on record, and tells whether a barrier must come before it.
    pub fn needs_barrier_before(&mut self, accesses: &[Access]) -> bool {
        let conflicts = |new: &Access| {
            let overlaps = |old: &&Access| old.buffer == new.buffer && intersect(&old.bytes, &new.bytes);
            self.0.iter().filter(overlaps).any(|old| old.is_written || new.is_written)
        };
        let is_needed = self.0.len() + accesses.len() > CAPACITY || accesses.iter().any(conflicts);
        if is_needed {
            self.clear();
        }
        self.0.extend(accesses.iter().cloned());
        is_needed
    }

    /// Notes a barrier.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs_barrier(first: (u32, Range<usize>, bool), second: (u32, Range<usize>, bool)) -> bool {
        let mut hazards = Hazards::default();
        let [first, second] = [first, second].map(|(buffer, bytes, is_written)| [Access { buffer, bytes, is_written }]);
        assert!(!hazards.needs_barrier_before(&first));
        hazards.needs_barrier_before(&second)
    }

    #[test]
    fn only_a_write_and_another_access_of_the_same_bytes_conflict() {
        assert!(needs_barrier((1, 0..8, true), (1, 7..9, false)));
        assert!(needs_barrier((1, 0..8, false), (1, 7..9, true)));
        assert!(needs_barrier((1, 0..8, true), (1, 0..8, true)));
        assert!(!needs_barrier((1, 0..8, false), (1, 0..8, false)));
        assert!(!needs_barrier((1, 0..8, true), (1, 8..9, true)));
        assert!(!needs_barrier((1, 0..8, true), (2, 0..8, true)));
    }

    #[test]
    fn a_full_record_costs_one_barrier() {
        let mut hazards = Hazards::default();
        let write =
            |at: &usize| hazards.needs_barrier_before(&[Access { buffer: 1, bytes: *at..at + 1, is_written: true }]);
        assert_eq!((0..100).filter(write).collect::<Vec<_>>(), [CAPACITY]);
    }
}
