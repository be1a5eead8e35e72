//! Windows, and the work-groups that they are launched in.

mod common;

use bamako_core::{
    Argument, DeviceInfo, GroupLimits, Grouping, KernelDescriptor, LaunchError, Shape, Span, TuningMode, Window,
    WorkGroup,
};
use proptest::{array::uniform3, prelude::*, sample::select};

fn limits() -> GroupLimits {
    let mut limits = DeviceInfo::for_target("g52").unwrap().group_limits;
    (limits.items, limits.extents, limits.local_bytes) = (384, [256, 256, 64], 1024);
    limits
}

fn covering(extents: &[usize]) -> Window {
    Window::covering(&Shape::new(extents).unwrap())
}

/// The first element of each work-item.
fn starts(span: Span) -> Vec<usize> {
    (span.start()..span.end()).step_by(span.step()).collect()
}

#[test]
fn a_span_starts_on_a_step() {
    assert_eq!(Span::new(4..11, 4).map(Span::items), Ok(2));
    assert_eq!([Span::new(2..8, 4), Span::new(0..8, 0), Span::new(0..1 << 31, 1)], [Err(LaunchError::Span); 3]);
}

#[test]
fn high_dimensions_must_be_collapsed_or_sliced() {
    let window = covering(&[2, 3, 4, 5, 6]);
    assert_eq!(window.items(), Err(LaunchError::Dimensions));
    assert_eq!(window.collapsed(0..3).unwrap().items(), Ok([120, 3, 2]));
    assert_eq!(window.collapsed(2..6).unwrap().items(), Ok([6, 5, 24]));
    assert_eq!(window.with_step(0, 2).unwrap().collapsed(0..2), Err(LaunchError::Collapse));
    assert_eq!(window.collapsed(5..7), Err(LaunchError::Collapse));

    assert!(window.slices().all(|(slice, _)| slice.items() == Ok([6, 5, 4])));
    let places: Vec<_> = window.slices().map(|(_, place)| place).collect();
    assert_eq!(places, [[0, 0, 0], [1, 0, 0], [2, 0, 0], [0, 1, 0], [1, 1, 0], [2, 1, 0]]);
}

#[test]
fn a_part_of_a_window_is_launched_at_its_offset() {
    let part = covering(&[30]).with_step(0, 4).unwrap().split(0, 2).unwrap().last().unwrap();
    let range = KernelDescriptor::new("k", part).launch_range(limits()).unwrap();
    assert_eq!((range.offset, range.global), ([4, 0, 0], [4, 1, 1]));
    assert!(KernelDescriptor::new("k", covering(&[3, 0])).launch_range(limits()).unwrap().is_empty());
}

#[test]
fn no_item_is_added_along_an_unused_axis() {
    let mut kernel = KernelDescriptor::new("k", covering(&[5]));
    (kernel.grouping, kernel.work_group) = (Grouping::Guarded, Some(WorkGroup([4, 3, 2])));
    assert_eq!(kernel.launch_range(limits()).unwrap().global, [8, 1, 1]);
}

#[test]
fn a_fixed_group_is_never_shrunk() {
    let mut kernel = KernelDescriptor::new("k", covering(&[512]));
    (kernel.grouping, kernel.work_group) = (Grouping::Fixed, Some(WorkGroup([256, 1, 1])));
    assert_eq!(kernel.launch_range(limits()).unwrap().local, kernel.work_group);
    assert_eq!(kernel.launch_range(limits().for_kernel(64)), Err(LaunchError::WorkGroup(WorkGroup([256, 1, 1]))));
    assert_eq!(TuningMode::Exhaustive.work_groups(&kernel, limits()).count(), 0);
}

proptest! {
    #![proptest_config(common::seeded())]

    #[test]
    fn splitting_shares_the_items_evenly(
        first in 0..4usize, length in 0..60usize, step in 1..5usize, parts in 0..20usize,
    ) {
        let span = Span::new(first * step..first * step + length, step).unwrap();
        let window = Window::new(&[span]).unwrap();
        let pieces: Vec<_> = window.split(0, parts).unwrap().map(|part| part.spans()[0]).collect();
        prop_assert_eq!(pieces.iter().copied().flat_map(starts).collect::<Vec<_>>(), starts(span));
        prop_assert_eq!(pieces.last().unwrap().end(), span.end());
        prop_assert!(pieces.len() <= parts.max(1));
        prop_assert!(pieces.iter().all(|a| pieces.iter().all(|b| a.items().abs_diff(b.items()) <= 1)));
    }

    #[test]
    fn every_launch_is_uniform_and_fits(
        grid in uniform3(1..130usize),
        wanted in uniform3(0..300usize),
        grouping in select(vec![Grouping::Dividing, Grouping::Guarded, Grouping::Shared(1)]),
        kernel_limit in 1..500usize,
        per_item in 0..16u32,
        mode in select(&TuningMode::ALL[..3]),
    ) {
        let mut kernel = KernelDescriptor::new("k", Window::grid(grid).unwrap());
        (kernel.grouping, kernel.work_group) = (grouping, Some(WorkGroup(wanted)));
        kernel.push(Argument::Local { fixed: 64, per_item }).unwrap();
        let limits = limits().for_kernel(kernel_limit);
        let range = kernel.launch_range(limits).unwrap();
        for (axis, side) in range.local.unwrap().0.into_iter().enumerate() {
            prop_assert_eq!(range.global[axis], grid[axis].next_multiple_of(side));
        }
        for group in mode.work_groups(&kernel, limits).chain(range.local) {
            prop_assert!(group.items() <= limits.items && 64 + per_item as usize * group.items() <= limits.local_bytes);
            prop_assert!((0..3).all(|axis| group.0[axis] <= limits.extents[axis]));
            prop_assert!(grouping != Grouping::Dividing || (0..3).all(|axis| grid[axis].is_multiple_of(group.0[axis])));
            prop_assert!(grouping != Grouping::Shared(1) || group.0[1].is_power_of_two());
        }
    }
}
