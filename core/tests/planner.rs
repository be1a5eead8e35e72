//! The memory planner.

mod common;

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

proptest! {
    #![proptest_config(common::seeded())]

    #[test]
    fn live_blocks_never_overlap(
        needs in vec((0..4000usize, 0..30usize, 0..8usize), 1..60),
        limit in prop_oneof![4096..10_000usize, Just(1 << 30)],
    ) {
        let needs: Vec<_> = needs.into_iter().map(|(bytes, first, length)| (bytes, first..=first + length)).collect();
        let mut blocks: Vec<_> = needs.iter().map(|(bytes, steps)| Block::new(*bytes, steps.clone())).collect();
        let arena = plan(&mut blocks, limit).unwrap();

        let mut most_alive = 0;
        for step in 0..40 {
            let alive = blocks.iter().zip(&needs).filter(|(_, (bytes, steps))| *bytes > 0 && steps.contains(&step));
            let mut places: Vec<_> =
                alive.map(|(block, (bytes, _))| (block.buffer(), block.offset(), *bytes)).collect();
            places.sort();
            prop_assert!(places.windows(2).all(|pair| pair[0].0 < pair[1].0 || pair[0].1 + pair[0].2 <= pair[1].1));
            most_alive = most_alive.max(places.iter().map(|place| place.2.next_multiple_of(ALIGNMENT) as u64).sum());
        }
        prop_assert!(blocks.iter().all(|block| block.offset().is_multiple_of(ALIGNMENT) && block.end() <= limit));
        prop_assert_eq!(arena.lower_bound, most_alive);
        prop_assert!(arena.bytes >= most_alive);
    }
}
