//! The work-groups that the tuner tries.

use core::{fmt, ops::RangeInclusive};

use super::{GroupLimits, Grouping, KernelDescriptor, WorkGroup};

/// How hard to search for the fastest way to run a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum TuningMode {
    /// Measure nothing: use stored results, or else the defaults.
    #[default]
    None,
    /// A few work-groups.
    Rapid,
    /// Work-groups whose sides are powers of two.
    Normal,
    /// Also every side that divides the window.
    Exhaustive,
}

impl TuningMode {
    /// Every mode, from the quickest.
    pub const ALL: &'static [Self] = &[Self::None, Self::Rapid, Self::Normal, Self::Exhaustive];

    /// The lower-case name.
    pub const fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Rapid => "rapid",
            Self::Normal => "normal",
            Self::Exhaustive => "exhaustive",
        }
    }

    /// The values of Arm's batch size modifier to try.
    #[doc(hidden)] // For the tuner.
    pub const fn batch_modifiers(self) -> RangeInclusive<i8> {
        -(self as i8)..=self as i8
    }

    /// The work-groups to try for a kernel. It is correct in each, and each fits `limits`.
    #[doc(hidden)] // For the tuner.
    pub fn work_groups<'a>(
        self,
        kernel: &'a KernelDescriptor<'a>,
        limits: GroupLimits,
    ) -> impl Iterator<Item = WorkGroup> + 'a {
        let grid = kernel.window.items().unwrap_or([0; 3]);
        let shared = move |axis: usize| kernel.grouping == Grouping::Shared(axis as u8);
        let sizes = self.sizes();
        let most = limits.items.min(*sizes.end());
        let longest = move |axis: usize| if shared(axis) { most } else { grid[axis].next_power_of_two().min(most) };
        let sides = move |axis: usize| {
            (1..=longest(axis)).filter(move |&side| self.tries_side(side, grid[axis], longest(axis), kernel.grouping))
        };
        // A grid too small for the usual sizes still gets its largest groups.
        let fewest = (*sizes.start()).min(WorkGroup([0, 1, 2].map(longest)).items().min(most) / 2);
        let searched = self != Self::None && kernel.grouping != Grouping::Fixed;
        sides(2)
            .flat_map(move |z| sides(1).flat_map(move |y| sides(0).map(move |x| WorkGroup([x, y, z]))))
            .filter(move |group| searched && (fewest..=most).contains(&group.items()) && kernel.accepts(*group, limits))
    }

    fn sizes(self) -> RangeInclusive<usize> {
        match self {
            Self::None | Self::Rapid => 32..=256,
            Self::Normal => 16..=512,
            Self::Exhaustive => 4..=1024,
        }
    }

    fn tries_side(self, side: usize, items: usize, longest: usize, grouping: Grouping) -> bool {
        let divides = items.is_multiple_of(side);
        match self {
            Self::None | Self::Rapid => side == longest || side.is_power_of_two() && side.ilog2().is_multiple_of(2),
            Self::Normal => side.is_power_of_two() || divides && grouping == Grouping::Dividing,
            Self::Exhaustive => side.is_power_of_two() || divides,
        }
    }
}

impl fmt::Display for TuningMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
