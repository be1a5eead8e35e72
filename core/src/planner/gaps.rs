//! Blocks that do not overlap, in the order of their addresses, with a search for a gap between them.
//!
//! This is a treap: a search tree by address that is also a heap by a pseudo-random priority, which keeps its depth
//! logarithmic. Its nodes are fields of the blocks, since there is no allocator. Each knows its subtree's widest gap.

use super::Block;

/// A subtree, as the index of the block at its root.
type Tree = Option<usize>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Node {
    below: Tree,
    above: Tree,
    /// Where the subtree's lowest block starts, and where its highest ends.
    start: u64,
    end: u64,
    widest_gap: u64,
}

#[derive(Default)]
pub(super) struct Occupied(Tree);

impl Occupied {
    /// Adds a block that has its address. An empty one occupies nothing.
    pub fn insert(&mut self, blocks: &mut [Block], block: usize) {
        if blocks[block].bytes > 0 {
            let (below, above) = split(blocks, self.0, blocks[block].top());
            let alone = link(blocks, None, block, None);
            let below = join(blocks, below, alone);
            self.0 = join(blocks, below, above);
        }
    }

    pub fn remove(&mut self, blocks: &mut [Block], block: usize) {
        let (below, rest) = split(blocks, self.0, start(&blocks[block]));
        let (_, above) = split(blocks, rest, blocks[block].top());
        self.0 = join(blocks, below, above);
    }

    /// The lowest address from `floor` on at which `bytes` are free.
    pub fn lowest_gap(&self, blocks: &[Block], floor: u64, bytes: u64) -> u64 {
        skip_blocks(blocks, self.0, floor, bytes)
    }
}

/// The lowest address from `from` on at which `bytes` overlap no block of this subtree.
fn skip_blocks(blocks: &[Block], tree: Tree, from: u64, bytes: u64) -> u64 {
    let Some(root) = tree.map(|root| &blocks[root]) else { return from };
    if root.node.end <= from || from + bytes <= root.node.start {
        return from;
    }
    if root.node.widest_gap < bytes {
        return root.node.end;
    }
    let address = skip_blocks(blocks, root.node.below, from, bytes);
    if address + bytes <= start(root) {
        return address;
    }
    skip_blocks(blocks, root.node.above, address.max(root.top()), bytes)
}

/// The blocks that start below `address`, and the others.
fn split(blocks: &mut [Block], tree: Tree, address: u64) -> (Tree, Tree) {
    let Some(root) = tree else { return (None, None) };
    let Node { below, above, .. } = blocks[root].node;
    if start(&blocks[root]) < address {
        let (between, rest) = split(blocks, above, address);
        (link(blocks, below, root, between), rest)
    } else {
        let (rest, between) = split(blocks, below, address);
        (rest, link(blocks, between, root, above))
    }
}

fn join(blocks: &mut [Block], lower: Tree, upper: Tree) -> Tree {
    let (Some(low), Some(high)) = (lower, upper) else { return lower.or(upper) };
    if priority(low) > priority(high) {
        let above = join(blocks, blocks[low].node.above, upper);
        link(blocks, blocks[low].node.below, low, above)
    } else {
        let below = join(blocks, lower, blocks[high].node.below);
        link(blocks, below, high, blocks[high].node.above)
    }
}

/// Gives `root` these subtrees, and sums them up.
fn link(blocks: &mut [Block], below: Tree, root: usize, above: Tree) -> Tree {
    let mut node = Node { below, above, start: start(&blocks[root]), end: blocks[root].top(), widest_gap: 0 };
    if let Some(below) = below.map(|below| blocks[below].node) {
        node.widest_gap = below.widest_gap.max(node.start - below.end);
        node.start = below.start;
    }
    if let Some(above) = above.map(|above| blocks[above].node) {
        node.widest_gap = node.widest_gap.max(above.widest_gap).max(above.start - node.end);
        node.end = above.end;
    }
    blocks[root].node = node;
    Some(root)
}

fn start(block: &Block) -> u64 {
    block.address.unwrap_or(0)
}

fn priority(block: usize) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let spread = (block as u64).wrapping_mul(GOLDEN_RATIO);
    (spread ^ spread >> 32).wrapping_mul(GOLDEN_RATIO)
}
