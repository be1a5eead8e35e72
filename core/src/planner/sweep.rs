//! Places the small blocks of a crowd as an allocator would: in the order of time, each in the lowest gap that is free
//! when it starts. Each stays above the large blocks for all its life, so only small ones can be in its way.

use core::cmp::Reverse;

use super::{Block, gaps::Occupied, timeline::Skyline};

/// Places the blocks that both lists name.
pub(super) fn place(
    blocks: &mut [Block],
    skyline: &Skyline,
    by_first: &mut [usize],
    by_last: &mut [usize],
    limit: u64,
) {
    // Of those that start together, the longest-lived lies lowest, so that the others leave one gap when they end.
    by_first.sort_unstable_by_key(|&block| (blocks[block].first, Reverse(blocks[block].last), block));
    by_last.sort_unstable_by_key(|&block| blocks[block].last);
    let mut occupied = Occupied::default();
    let mut ending = by_last.iter().copied().peekable();
    for &block in &*by_first {
        while let Some(ended) = ending.next_if(|&other| blocks[other].last < blocks[block].first) {
            occupied.remove(blocks, ended);
        }
        let bytes = blocks[block].bytes;
        let mut address = occupied.lowest_gap(blocks, skyline.floor(blocks, &blocks[block]), bytes);
        while address % limit + bytes > limit {
            address = occupied.lowest_gap(blocks, address.next_multiple_of(limit), bytes);
        }
        blocks[block].address = Some(if bytes == 0 { 0 } else { address });
        blocks[block].publish(limit);
        occupied.insert(blocks, block);
    }
}
