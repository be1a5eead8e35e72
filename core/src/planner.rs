//! Places tensors in an arena so that those alive at the same time never overlap.
//!
//! Blocks are placed one by one, each in the lowest gap that its neighbours in time leave. The first round goes from
//! the largest block to the smallest. Each later round moves the blocks that ended up above the lower bound to the
//! front, and the best round wins. The result is not always optimal; a round costs `O(n log n)` while few tensors are
//! alive at once.
//!
//! ```
//! use bamako_core::planner::{Block, SCRATCH_PER_BLOCK, place};
//!
//! let mut blocks = [Block::new(1024, 0..=1), Block::new(512, 1..=2), Block::new(1024, 2..=3)];
//! let arena = place(&mut blocks, &mut [0; 3 * SCRATCH_PER_BLOCK], 1 << 20)?;
//! assert_eq!(arena.bytes, 1536);
//! assert_eq!(blocks[0].offset(), blocks[2].offset());
//! # Ok::<(), bamako_core::planner::PlannerError>(())
//! ```

use core::{
    cmp::Reverse,
    fmt,
    ops::{Range, RangeInclusive},
};

/// Every block starts at a multiple of this: two Mali cache lines.
pub const ALIGNMENT: usize = 128;

/// The words of working memory that [`place`] needs for each block.
pub const SCRATCH_PER_BLOCK: usize = 4;

const ROUNDS: usize = 48;

/// Memory that is needed from one step to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    bytes: u64,
    first: usize,
    last: usize,
    buffer: usize,
    offset: usize,
    /// While planning: an offset into all the buffers laid end to end.
    address: Option<u64>,
    /// While planning: blocks with more go first.
    urgency: u64,
}

impl Block {
    /// `bytes` that are alive during `steps`.
    pub fn new(bytes: usize, steps: RangeInclusive<usize>) -> Self {
        let bytes = (bytes as u64).div_ceil(ALIGNMENT as u64).saturating_mul(ALIGNMENT as u64);
        let (first, last) = (*steps.start(), *steps.end().max(steps.start()));
        Self { bytes, first, last, buffer: 0, offset: 0, address: None, urgency: bytes }
    }

    /// Which of the arena's buffers [`place`] put it in.
    pub const fn buffer(&self) -> usize {
        self.buffer
    }

    /// Where in that buffer it starts.
    pub const fn offset(&self) -> usize {
        self.offset
    }

    /// Where in that buffer it ends.
    pub const fn end(&self) -> usize {
        self.offset + self.bytes as usize
    }
}

/// What [`place`] achieved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Arena {
    /// The size of the arena, counting every buffer but the last as full.
    pub bytes: u64,
    /// The most bytes that are alive at once. No arena can be smaller.
    pub lower_bound: u64,
}

/// Why the blocks cannot be placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlannerError {
    /// One block exceeds the device's allocation limit.
    BlockTooLarge {
        /// The block's size.
        bytes: u64,
        /// The limit.
        limit: usize,
    },
    /// The working memory is too short.
    Scratch,
}

impl fmt::Display for PlannerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BlockTooLarge { bytes, limit } => {
                write!(f, "a tensor of {bytes} bytes exceeds the device's allocation limit of {limit} bytes")
            }
            Self::Scratch => write!(f, "the planner needs {SCRATCH_PER_BLOCK} words of scratch for each block"),
        }
    }
}

impl core::error::Error for PlannerError {}

/// Gives each block a buffer and an offset. No buffer grows beyond `buffer_limit` bytes.
pub fn place(blocks: &mut [Block], scratch: &mut [usize], buffer_limit: usize) -> Result<Arena, PlannerError> {
    let limit = (buffer_limit / ALIGNMENT * ALIGNMENT).max(ALIGNMENT) as u64;
    if let Some(block) = blocks.iter().find(|block| block.bytes > limit) {
        return Err(PlannerError::BlockTooLarge { bytes: block.bytes, limit: buffer_limit });
    }
    let scratch = scratch.get_mut(..blocks.len() * SCRATCH_PER_BLOCK).ok_or(PlannerError::Scratch)?;
    let mut planner = Planner::new(blocks, scratch, limit);
    let lower_bound = planner.lower_bound();
    let mut best = u64::MAX;
    for _ in 0..ROUNDS {
        let bytes = planner.place_all();
        if bytes < best {
            best = bytes;
            planner.publish();
        }
        if best <= lower_bound + lower_bound / 64 {
            break;
        }
        planner.promote_blocks_above(lower_bound);
    }
    Ok(Arena { bytes: best, lower_bound })
}

struct Planner<'a> {
    blocks: &'a mut [Block],
    limit: u64,
    /// The blocks by first step. This is an implicit binary tree, which finds a block's neighbours in time.
    timeline: &'a mut [usize],
    /// For each node of that tree, the last step of any block below it.
    latest: &'a mut [usize],
    queue: &'a mut [usize],
    neighbours: &'a mut [usize],
}

impl<'a> Planner<'a> {
    fn new(blocks: &'a mut [Block], scratch: &'a mut [usize], limit: u64) -> Self {
        let count = blocks.len();
        for (i, word) in scratch.iter_mut().enumerate() {
            *word = i % count;
        }
        let (timeline, rest) = scratch.split_at_mut(count);
        let (latest, rest) = rest.split_at_mut(count);
        let (queue, neighbours) = rest.split_at_mut(count);
        timeline.sort_unstable_by_key(|&block| blocks[block].first);
        let mut planner = Self { blocks, limit, timeline, latest, queue, neighbours };
        planner.index_subtree(0..count);
        planner
    }

    fn index_subtree(&mut self, range: Range<usize>) -> usize {
        if range.is_empty() {
            return 0;
        }
        let root = range.start.midpoint(range.end);
        let children = self.index_subtree(range.start..root).max(self.index_subtree(root + 1..range.end));
        self.latest[root] = children.max(self.blocks[self.timeline[root]].last);
        self.latest[root]
    }

    /// Extends the `count` neighbours found so far with the blocks of a subtree that are alive during `steps`.
    fn find_alive(&mut self, range: Range<usize>, steps: (usize, usize), mut count: usize) -> usize {
        let root = range.start.midpoint(range.end);
        if range.is_empty() || self.latest[root] < steps.0 {
            return count;
        }
        count = self.find_alive(range.start..root, steps, count);
        let block = self.blocks[self.timeline[root]];
        if block.first > steps.1 {
            return count;
        }
        if block.last >= steps.0 {
            self.neighbours[count] = self.timeline[root];
            count += 1;
        }
        self.find_alive(root + 1..range.end, steps, count)
    }

    fn lower_bound(&mut self) -> u64 {
        let all = 0..self.blocks.len();
        let alive_at_birth = |block: usize| {
            let step = self.blocks[block].first;
            let count = self.find_alive(all.clone(), (step, step), 0);
            self.neighbours[..count].iter().map(|&alive| self.blocks[alive].bytes).sum()
        };
        all.clone().map(alive_at_birth).max().unwrap_or(0)
    }

    fn place_all(&mut self) -> u64 {
        self.blocks.iter_mut().for_each(|block| block.address = None);
        self.queue.sort_unstable_by_key(|&block| (Reverse(self.blocks[block].urgency), block));
        let mut top = 0;
        for turn in 0..self.queue.len() {
            let block = self.queue[turn];
            let address = self.lowest_gap(self.blocks[block]);
            self.blocks[block].address = Some(address);
            top = top.max(address + self.blocks[block].bytes);
        }
        top
    }

    fn lowest_gap(&mut self, block: Block) -> u64 {
        let count = self.find_alive(0..self.blocks.len(), (block.first, block.last), 0);
        self.neighbours[..count].sort_unstable_by_key(|&neighbour| self.blocks[neighbour].address);
        let mut address = 0;
        for neighbour in self.neighbours[..count].iter().map(|&neighbour| &self.blocks[neighbour]) {
            let Some(start) = neighbour.address else { continue };
            if address + block.bytes <= start {
                break;
            }
            address = address.max(start + neighbour.bytes);
            if address % self.limit + block.bytes > self.limit {
                address = address.next_multiple_of(self.limit);
            }
        }
        address
    }

    fn publish(&mut self) {
        for block in self.blocks.iter_mut() {
            let address = block.address.unwrap_or(0);
            (block.buffer, block.offset) = ((address / self.limit) as usize, (address % self.limit) as usize);
        }
    }

    fn promote_blocks_above(&mut self, bound: u64) {
        for block in self.blocks.iter_mut().filter(|block| block.address.unwrap_or(0) + block.bytes > bound) {
            block.urgency = block.urgency.saturating_add(block.urgency / 2 + bound / 16);
        }
    }
}
