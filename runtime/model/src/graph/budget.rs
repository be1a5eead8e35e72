//! What a graph may cost to build and compile, so that a small file cannot ask for much. See `docs/limits.md`.
//!
//! A few bytes can describe a huge constant, through a fill, a range or a broadcast. So the allowances for folding and
//! for packed weights are a fixed amount plus a multiple of the bytes that were really given. Folding that the budget
//! does not cover is left to the device; a constant that must exist is an [`Error::Limit`].

use super::{Graph, TensorId};
use crate::Error;

const MAX_TENSORS: usize = 200_000;
/// What the inputs, the outputs and the inner tensors that are alive at once may take.
const MAX_LIVE_BYTES: u64 = 8 << 30;

/// The bytes or arithmetic operations that computing constants may take, and how many more for each given byte.
const WORK: (u64, u64) = (16 << 20, 32);
/// Work this small is never refused, so that shape arithmetic goes on after the budget is spent.
const SMALL_WORK: u64 = 256;
/// The same for the bytes of a plan's weights. A filter of 8-bit values with one output grows the most.
const WEIGHTS: (u64, u64) = (64 << 20, 128);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Budget {
    /// The bytes of the model's files or, if it has none, of its constants.
    given: u64,
    has_file: bool,
    spent: u64,
    pub(super) tensors: usize,
}

impl Budget {
    /// Grows with a file that the model is read from.
    pub fn add_file(&mut self, bytes: usize) {
        (self.given, self.has_file) = (self.given + bytes as u64, true);
    }

    /// Grows with a graph that becomes a part of this one.
    pub(super) fn join(&mut self, other: &Self) {
        self.given = self.given.saturating_add(other.given);
    }

    /// A caller's own constant adds to the budget. One that an importer makes is paid for.
    pub(super) fn add_constant(&mut self, bytes: usize) -> Result<(), Error> {
        if self.has_file {
            return self.spend(bytes as u64);
        }
        self.given += bytes as u64;
        Ok(())
    }

    pub(super) fn add_tensors(&mut self, count: usize) -> Result<(), Error> {
        self.tensors = self.tensors.saturating_add(count);
        if self.tensors <= MAX_TENSORS { Ok(()) } else { Err(Error::Limit("the number of tensors")) }
    }

    pub fn covers(&self, work: u64) -> bool {
        work <= SMALL_WORK || self.spent.saturating_add(work) <= self.allowance(WORK)
    }

    pub fn spend(&mut self, work: u64) -> Result<(), Error> {
        if !self.covers(work) {
            return Err(Error::Limit("the size of computed constants"));
        }
        self.spent += work;
        Ok(())
    }

    pub fn weight_bytes(&self) -> u64 {
        self.allowance(WEIGHTS)
    }

    fn allowance(&self, (free, per_byte): (u64, u64)) -> u64 {
        self.given.saturating_mul(per_byte).saturating_add(free)
    }
}

impl Graph {
    /// Refuses a graph whose tensors no device could hold at once, before anything allocates them.
    pub(crate) fn check_memory(&self) -> Result<(), Error> {
        let (bytes, mut uses) = (|id: &TensorId| self.nodes[id.0].info.packed_bytes() as u64, self.uses());
        let mut alive: u64 = self.inputs.iter().chain(self.outputs.iter().map(|(_, id)| id)).map(bytes).sum();
        let mut most = alive;
        for (index, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.op().is_some() || node.is_control())
        {
            if uses[index] == 0 {
                continue;
            }
            alive += bytes(&TensorId(index));
            most = most.max(alive);
            for input in node.inputs().iter().filter(|input| self.nodes[input.0].op().is_some()) {
                uses[input.0] -= 1;
                alive -= if uses[input.0] == 0 { bytes(input) } else { 0 };
            }
        }
        if most <= MAX_LIVE_BYTES { Ok(()) } else { Err(Error::Limit("the memory of the tensors together")) }
    }
}
