//! Finds the blocks that are alive during some steps.
//!
//! The blocks are listed by their first step. That list is an implicit binary tree: a range of it is a subtree, whose
//! root is its middle. Each root has a summary of its subtree, so that a search can skip it.

use core::ops::Range;

use super::Block;

pub(super) struct Timeline<'a> {
    by_first: &'a [usize],
    /// For each subtree, the last step of any block in it.
    latest: &'a [usize],
}

impl<'a> Timeline<'a> {
    pub fn new(blocks: &[Block], by_first: &'a [usize], latest: &'a mut [usize]) -> Self {
        by_first.iter().zip(&mut *latest).for_each(|(&block, last)| *last = blocks[block].last);
        summarize(&mut latest[..by_first.len()], &Ord::max);
        Self { by_first, latest }
    }

    /// Calls `found` with each block that is alive together with `block`.
    pub fn neighbours(&self, blocks: &[Block], block: &Block, found: &mut impl FnMut(usize)) {
        self.search(blocks, 0..self.by_first.len(), block, &mut |_| true, found);
    }

    /// The same within a subtree. It goes into those for which `enter` holds.
    fn search(
        &self,
        blocks: &[Block],
        range: Range<usize>,
        block: &Block,
        enter: &mut impl FnMut(&Range<usize>) -> bool,
        found: &mut impl FnMut(usize),
    ) {
        let root = middle(&range);
        if range.is_empty() || self.latest[root] < block.first || !enter(&range) {
            return;
        }
        self.search(blocks, range.start..root, block, enter, found);
        let other = &blocks[self.by_first[root]];
        if other.first > block.last {
            return;
        }
        if other.last >= block.first {
            found(self.by_first[root]);
        }
        self.search(blocks, root + 1..range.end, block, enter, found);
    }

    /// How high its blocks reach over time, once they are placed.
    pub fn skyline(self, blocks: &[Block], highest: &'a mut [usize]) -> Skyline<'a> {
        let highest = &mut highest[..self.by_first.len()];
        highest.copy_from_slice(self.by_first);
        summarize(highest, &|a, b| if blocks[a].top() < blocks[b].top() { b } else { a });
        Skyline { timeline: self, highest }
    }
}

pub(super) struct Skyline<'a> {
    timeline: Timeline<'a>,
    /// For each subtree, the block in it that reaches highest.
    highest: &'a [usize],
}

impl Skyline<'_> {
    /// The lowest address that is above all the timeline's blocks for as long as `block` is alive.
    pub fn floor(&self, blocks: &[Block], block: &Block) -> u64 {
        let (mut of_subtrees, mut of_blocks) = (0, 0);
        let starts_within = |at: usize| (block.first..=block.last).contains(&blocks[self.timeline.by_first[at]].first);
        let mut enter = |range: &Range<usize>| {
            let all_are_neighbours = starts_within(range.start) && starts_within(range.end - 1);
            if all_are_neighbours {
                of_subtrees = blocks[self.highest[middle(range)]].top().max(of_subtrees);
            }
            !all_are_neighbours
        };
        let mut found = |neighbour: usize| of_blocks = blocks[neighbour].top().max(of_blocks);
        self.timeline.search(blocks, 0..self.highest.len(), block, &mut enter, &mut found);
        of_subtrees.max(of_blocks)
    }
}

fn middle(range: &Range<usize>) -> usize {
    range.start.midpoint(range.end)
}

/// Replaces each value with all those of its subtree combined, and returns the root's.
fn summarize(values: &mut [usize], combine: &impl Fn(usize, usize) -> usize) -> Option<usize> {
    let (before, rest) = values.split_at_mut(values.len() / 2);
    let (root, after) = rest.split_first_mut()?;
    *root = [summarize(before, combine), summarize(after, combine)].into_iter().flatten().fold(*root, combine);
    Some(*root)
}
