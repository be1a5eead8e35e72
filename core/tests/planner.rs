//! The memory planner.

mod common;

use std::ops::RangeInclusive;

use bamako_core::planner::{ALIGNMENT, Arena, Block, PlannerError, SCRATCH_PER_BLOCK, place};
use proptest::{collection::vec, prelude::*};

fn plan(blocks: &mut [Block], limit: usize) -> Result<Arena, PlannerError> {
    place(blocks, &mut vec![0; blocks.len() * SCRATCH_PER_BLOCK], limit)
}

#[test]
fn no_blocks_need_no_memory() {
    assert_eq!(plan(&mut [], 1024).map(|arena| arena.bytes), Ok(0));
}

#[test]
fn limits_are_errors() {
    assert_eq!(
        plan(&mut [Block::new(1025, 0..=0)], 1024),
        Err(PlannerError::BlockTooLarge { bytes: 1152, limit: 1024 })
    );
    assert!(plan(&mut [Block::new(usize::MAX, 0..=0)], 1 << 30).is_err());
    assert_eq!(place(&mut [Block::new(1, 0..=0)], &mut [], 1024), Err(PlannerError::Scratch));
}

#[test]
fn a_long_residual_chain_stays_near_its_lower_bound() {
    let block = |step: usize| match step % 3 {
        0 => Block::new(1024 * (1 + step / 3 % 7), step..=step + 3),
        _ => Block::new(6144 * (1 + step / 3 % 7), step..=step + 1),
    };
    let arena = plan(&mut (0..10_000).map(block).collect::<Vec<_>>(), 1 << 30).unwrap();
    assert!(arena.bytes * 10 <= arena.lower_bound * 11, "{arena:?}");
}

/// The bytes and the steps of each block.
type Needs = Vec<(usize, RangeInclusive<usize>)>;

fn blocks_for(needs: &Needs) -> Vec<Block> {
    needs.iter().map(|(bytes, steps)| Block::new(*bytes, steps.clone())).collect()
}

/// Comparing each block with its neighbours would take 10^10 steps here.
#[test]
fn a_hundred_thousand_blocks_alive_at_once_stay_near_their_lower_bound() {
    const WIDTH: usize = 100_000;
    let size = |step: usize| ALIGNMENT * (1 + step * step % 13);
    let beside_a_chain = |step| [(size(step), step..=WIDTH), (size(step) << 16, step..=step + 1)];
    let crowds: [Needs; 3] = [
        (0..WIDTH).flat_map(beside_a_chain).collect(),
        (0..2 * WIDTH).map(|step| (size(step), step..=step + WIDTH)).collect(),
        (0..WIDTH).map(|step| (size(step), step..=2 * WIDTH - step)).collect(),
    ];
    for needs in crowds {
        let arena = plan(&mut blocks_for(&needs), 1 << 30).unwrap();
        assert!(arena.bytes * 10 <= arena.lower_bound * 11, "{arena:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, ..common::seeded() })]

    /// The crowds are too large to be placed greedily as well.
    #[test]
    fn blocks_of_a_crowd_never_overlap(
        small in vec((0..2000usize, 0..30usize, 0..20usize), 4000),
        large in vec((20_000..60_000usize, 0..50usize, 0..8usize), 0..40),
        limit in prop_oneof![61_000..200_000usize, Just(1 << 30)],
    ) {
        check_places(small.into_iter().chain(large), limit)?;
    }
}

proptest! {
    #![proptest_config(common::seeded())]

    #[test]
    fn live_blocks_never_overlap(
        needs in vec((0..4000usize, 0..30usize, 0..8usize), 1..60),
        limit in prop_oneof![4096..10_000usize, Just(1 << 30)],
    ) {
        check_places(needs, limit)?;
    }
}

/// `needs` has each block's bytes, its first step and the number of further ones.
fn check_places(needs: impl IntoIterator<Item = (usize, usize, usize)>, limit: usize) -> Result<(), TestCaseError> {
    let needs: Vec<_> = needs.into_iter().map(|(bytes, first, length)| (bytes, first..=first + length)).collect();
    let mut blocks = blocks_for(&needs);
    let arena = plan(&mut blocks, limit).unwrap();

    let mut most_alive = 0;
    for step in 0..60 {
        let alive = blocks.iter().zip(&needs).filter(|(_, (bytes, steps))| *bytes > 0 && steps.contains(&step));
        let mut places: Vec<_> = alive.map(|(block, (bytes, _))| (block.buffer(), block.offset(), *bytes)).collect();
        places.sort();
        prop_assert!(places.windows(2).all(|pair| pair[0].0 < pair[1].0 || pair[0].1 + pair[0].2 <= pair[1].1));
        most_alive = most_alive.max(places.iter().map(|place| place.2.next_multiple_of(ALIGNMENT) as u64).sum());
    }
    prop_assert!(blocks.iter().all(|block| block.offset().is_multiple_of(ALIGNMENT) && block.end() <= limit));
    prop_assert_eq!(arena.lower_bound, most_alive);
    prop_assert!(arena.bytes >= most_alive);
    Ok(())
}
