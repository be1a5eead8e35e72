//! Places blocks one by one, each in the lowest gap that its neighbours in time leave.
//!
//! The first round goes from the largest block to the smallest. Each later round moves the blocks that ended up above
//! the lower bound to the front, and the best round wins.

use core::{cmp::Reverse, ops::Range};

use super::{Block, timeline::Timeline};

const ROUNDS: usize = 48;

/// No further round starts once this many neighbours have been looked at, and so many more for each block. That allows
/// all the rounds for any network of an ordinary width.
const FREE_WORK: usize = 1 << 22;
const WORK_PER_BLOCK: usize = 16 * ROUNDS;

/// Whether a round over this many blocks takes a bounded time.
pub(super) fn is_affordable(blocks: usize, most_alive: u64) -> bool {
    (blocks as u64).saturating_mul(most_alive) <= FREE_WORK as u64
}

/// Places the timeline's blocks, which `queue` lists. `neighbours` is working memory. `sizes` reaches from the lower
/// bound to the size of the places that the blocks already have, which they keep if no round does better.
pub(super) fn place(
    blocks: &mut [Block],
    timeline: &Timeline,
    queue: &mut [usize],
    neighbours: &mut [usize],
    limit: u64,
    sizes: Range<u64>,
) {
    let mut work_left = queue.len().saturating_mul(WORK_PER_BLOCK).saturating_add(FREE_WORK);
    let (lower_bound, mut best) = (sizes.start, sizes.end);
    queue.iter().for_each(|&block| blocks[block].urgency = blocks[block].bytes);
    for _ in 0..ROUNDS {
        if best <= lower_bound + lower_bound / 64 || work_left == 0 {
            break;
        }
        queue.iter().for_each(|&block| blocks[block].address = None);
        queue.sort_unstable_by_key(|&block| (Reverse(blocks[block].urgency), block));
        let mut top = 0;
        for &block in &*queue {
            let mut count = 0;
            timeline.neighbours(blocks, &blocks[block], &mut |neighbour| {
                neighbours[count] = neighbour;
                count += 1;
            });
            work_left = work_left.saturating_sub(count);
            blocks[block].address = Some(lowest_gap(blocks, &mut neighbours[..count], blocks[block].bytes, limit));
            top = top.max(blocks[block].top());
        }
        if top < best {
            best = top;
            queue.iter().for_each(|&block| blocks[block].publish(limit));
        }
        queue.iter().for_each(|&block| promote_if_above(&mut blocks[block], lower_bound));
    }
    // The last round may not be the best.
    for &block in &*queue {
        let block = &mut blocks[block];
        block.address = Some(block.buffer as u64 * limit + block.offset as u64);
    }
}

fn lowest_gap(blocks: &[Block], neighbours: &mut [usize], bytes: u64, limit: u64) -> u64 {
    neighbours.sort_unstable_by_key(|&neighbour| blocks[neighbour].address);
    let mut address = 0;
    for neighbour in neighbours.iter().map(|&neighbour| &blocks[neighbour]) {
        let Some(start) = neighbour.address else { continue };
        if address + bytes <= start {
            break;
        }
        address = address.max(neighbour.top());
        if address % limit + bytes > limit {
            address = address.next_multiple_of(limit);
        }
    }
    address
}

fn promote_if_above(block: &mut Block, bound: u64) {
    if block.top() > bound {
        block.urgency = block.urgency.saturating_add(block.urgency / 2 + bound / 16);
    }
}
