//! Places tensors in an arena so that those alive at the same time never overlap.
//!
//! Blocks are placed from the largest to the smallest, each in the lowest gap that its neighbours in time leave
//! (`greedy.rs`). That looks at every pair of blocks that are alive together, which is quadratic where thousands are.
//! So in such a crowd only the large blocks are placed that way, and the others go on top of them in the order of
//! time (`sweep.rs`). A modest crowd is tried both ways. The result is not always optimal, and takes `O(n log n)`.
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

mod gaps;
mod greedy;
mod sweep;
mod timeline;

use core::{fmt, ops::RangeInclusive};

use timeline::Timeline;

/// Every block starts at a multiple of this: two Mali cache lines.
pub const ALIGNMENT: usize = 128;

/// The words of working memory that [`place`] needs for each block.
pub const SCRATCH_PER_BLOCK: usize = 4;

/// More blocks than this, alive at once, are a crowd. A block is then large if this many of its size fill the arena.
const CROWD: u64 = 256;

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
    /// While planning: its place among the blocks that are alive.
    node: gaps::Node,
}

impl Block {
    /// `bytes` that are alive during `steps`.
    pub fn new(bytes: usize, steps: RangeInclusive<usize>) -> Self {
        let bytes = (bytes as u64).div_ceil(ALIGNMENT as u64).saturating_mul(ALIGNMENT as u64);
        let (first, last) = (*steps.start(), *steps.end().max(steps.start()));
        Self { bytes, first, last, buffer: 0, offset: 0, address: None, urgency: 0, node: gaps::Node::default() }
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

    /// The address behind it.
    fn top(&self) -> u64 {
        self.address.unwrap_or(0) + self.bytes
    }

    /// Makes its address final, in buffers of `limit` bytes.
    fn publish(&mut self, limit: u64) {
        let address = self.address.unwrap_or(0);
        (self.buffer, self.offset) = ((address / limit) as usize, (address % limit) as usize);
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
    let count = blocks.len();
    scratch.iter_mut().enumerate().for_each(|(index, word)| *word = index % count);
    let (by_first, rest) = scratch.split_at_mut(count);
    let (by_last, rest) = rest.split_at_mut(count);
    let (latest, spare) = rest.split_at_mut(count);

    let peak = Peak::of(blocks, by_first, by_last);
    let least_large = if peak.blocks > CROWD { peak.bytes.div_ceil(CROWD).max(1) } else { 0 };
    let large = blocks.iter().filter(|block| block.bytes >= least_large).count();
    for list in [&mut *by_first, &mut *by_last] {
        list.sort_unstable_by_key(|&block| blocks[block].bytes < least_large);
    }
    let (large_by_first, small_by_first) = by_first.split_at_mut(large);
    let (large_by_last, small_by_last) = by_last.split_at_mut(large);

    let large_peak = Peak::of(blocks, large_by_first, large_by_last);
    let timeline = Timeline::new(blocks, large_by_first, latest);
    greedy::place(blocks, &timeline, large_by_last, spare, limit, large_peak.bytes..u64::MAX);
    let skyline = timeline.skyline(blocks, spare);
    sweep::place(blocks, &skyline, small_by_first, small_by_last, limit);

    let top = |blocks: &[Block]| blocks.iter().map(Block::top).max().unwrap_or(0);
    let wanted = peak.bytes..top(blocks);
    if large < count && greedy::is_affordable(count, peak.blocks) {
        by_first.sort_unstable_by_key(|&block| blocks[block].first);
        greedy::place(blocks, &Timeline::new(blocks, by_first, latest), by_last, spare, limit, wanted);
    }
    Ok(Arena { bytes: top(blocks), lower_bound: peak.bytes })
}

/// The most that is alive at once.
#[derive(Default)]
struct Peak {
    bytes: u64,
    blocks: u64,
}

impl Peak {
    /// Of the blocks that both lists name. It sorts the lists as their names say.
    fn of(blocks: &[Block], by_first: &mut [usize], by_last: &mut [usize]) -> Self {
        by_first.sort_unstable_by_key(|&block| blocks[block].first);
        by_last.sort_unstable_by_key(|&block| blocks[block].last);
        let (mut alive, mut peak) = (Self::default(), Self::default());
        let mut ending = by_last.iter().map(|&block| &blocks[block]).peekable();
        for block in by_first.iter().map(|&block| &blocks[block]) {
            while let Some(ended) = ending.next_if(|other| other.last < block.first) {
                alive = Self { bytes: alive.bytes - ended.bytes, blocks: alive.blocks - 1 };
            }
            alive = Self { bytes: alive.bytes + block.bytes, blocks: alive.blocks + 1 };
            peak = Self { bytes: peak.bytes.max(alive.bytes), blocks: peak.blocks.max(alive.blocks) };
        }
        peak
    }
}
