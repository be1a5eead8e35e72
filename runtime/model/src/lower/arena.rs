//! Lays the inner tensors out in as little memory as the planner can.

use std::collections::BTreeMap;

use bamako_core::planner::{self, Block};

use super::{Storage, Task};
use crate::Error;

pub(crate) struct Arena {
    /// The most bytes that are alive at once.
    pub live_bytes: u64,
    /// The size of each buffer.
    pub buffers: Vec<usize>,
    blocks: BTreeMap<usize, Block>,
}

impl Arena {
    pub fn plan(tasks: &[Task], buffer_limit: usize) -> Result<Self, Error> {
        let mut lives = BTreeMap::new();
        for (step, task) in tasks.iter().enumerate() {
            for place in task.operands.iter().chain([&task.output]) {
                if let Storage::Block(id) = place.storage {
                    let (bytes, _, last) = lives.entry(id).or_insert((0, step, step));
                    (*bytes, *last) = (place.info.buffer_bytes().max(*bytes), step);
                }
            }
        }
        let mut blocks: Vec<_> = lives.values().map(|&(bytes, first, last)| Block::new(bytes, first..=last)).collect();
        let mut scratch = vec![0; blocks.len() * planner::SCRATCH_PER_BLOCK];
        let live_bytes = planner::place(&mut blocks, &mut scratch, buffer_limit)?.lower_bound;
        let mut buffers = vec![0; blocks.iter().map(|block| block.buffer() + 1).max().unwrap_or(0)];
        blocks.iter().for_each(|block| buffers[block.buffer()] = block.end().max(buffers[block.buffer()]));
        Ok(Self { live_bytes, buffers, blocks: lives.into_keys().zip(blocks).collect() })
    }

    /// The buffer and the offset of a block that some task uses.
    pub fn locate(&self, id: usize) -> (usize, usize) {
        self.blocks.get(&id).map_or((0, 0), |block| (block.buffer(), block.offset()))
    }
}
