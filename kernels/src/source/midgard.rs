//! Work-groups for Midgard.
//!
//! Mesa gives a kernel there 16 registers if its source names a group of at most 64 items, and otherwise only 8. With 8
//! most kernels spill, and its allocator often gives up, logs that, and still reports success. So each launch has one
//! group, of a few shapes only, since the shape is a part of the program.

use bamako_core::{Architecture, DeviceInfo, Grouping, WorkGroup};

/// Arm's guidance for Midgard, and within the 64 items that leave each of them 16 registers.
const GROUP_ITEMS: usize = 32;

/// The group's width, where it has a height too.
const GROUP_WIDTH: usize = 4;

pub(crate) fn is_midgard(device: &DeviceInfo) -> bool {
    device.target.architecture() == Some(Architecture::Midgard)
}

/// The one group for a launch that would otherwise start with `untuned`.
pub(super) fn only_group(grouping: Grouping, grid: [usize; 3], untuned: WorkGroup) -> WorkGroup {
    let shared = match grouping {
        Grouping::Guarded => None,
        Grouping::Shared(axis) => Some(usize::from(axis)),
        _ => return untuned,
    };
    let mut group = WorkGroup([1; 3]);
    if let Some(axis) = shared {
        group.0[axis] = 1 << untuned.0[axis].clamp(1, GROUP_ITEMS).ilog2();
    }
    let room = GROUP_ITEMS / group.items();
    // A kernel need not check an axis that it does not use, so the group stays flat there.
    let mut used = (0..3).filter(|&axis| grid[axis] > 1 && Some(axis) != shared);
    match (used.next(), used.next()) {
        (Some(across), Some(down)) => {
            group.0[across] = GROUP_WIDTH.min(room);
            group.0[down] = room / group.0[across];
        }
        (Some(only), None) => group.0[only] = room,
        _ => {}
    }
    group
}

/// The grid in whole groups, as the runtime makes it for a kernel that checks its bounds.
pub(super) fn whole_groups(grid: [usize; 3], group: WorkGroup) -> [usize; 3] {
    [0, 1, 2].map(|axis| grid[axis].checked_next_multiple_of(group.0[axis]).unwrap_or(usize::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_is_small_flat_on_unused_axes_and_keeps_its_shared_items() {
        let group = |grouping, grid, untuned| only_group(grouping, grid, WorkGroup(untuned)).0;
        assert_eq!(group(Grouping::Guarded, [9, 70, 3], [8, 4, 1]), [4, 8, 1]);
        assert_eq!(group(Grouping::Guarded, [1, 70, 1], [1, 16, 1]), [1, 32, 1]);
        assert_eq!(group(Grouping::Shared(2), [9, 70, 1], [2, 2, 4]), [4, 2, 4]);
        assert_eq!(group(Grouping::Shared(0), [1, 70, 1], [128, 1, 1]), [32, 1, 1]);
        assert_eq!(group(Grouping::Fixed, [128, 1, 1], [64, 1, 1]), [64, 1, 1]);
        assert_eq!(whole_groups([9, 0, 1], WorkGroup([4, 2, 4])), [12, 0, 4]);
    }
}
