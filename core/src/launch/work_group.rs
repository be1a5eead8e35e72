use core::fmt;

/// The work-items of one group along x, y and z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkGroup(pub [usize; 3]);

impl WorkGroup {
    /// The number of work-items.
    pub fn items(self) -> usize {
        self.0.iter().fold(1, |total, &extent| total.saturating_mul(extent))
    }

    /// A group of up to `budget` items for a grid, filled from x on in powers of two, with at most `widest` along x.
    #[doc(hidden)] // For `bamako-kernels`.
    pub fn filling(grid: [usize; 3], budget: usize, widest: usize) -> Self {
        let mut left = budget.max(1);
        let mut cap = widest.max(1);
        Self(grid.map(|items| {
            let extent = 1 << items.max(1).next_power_of_two().min(left).min(cap).ilog2();
            left /= extent;
            cap = usize::MAX;
            extent
        }))
    }

    /// The group of up to `budget` items that pays for the fewest lanes over a grid, and among those the widest. It is
    /// at most `widest` along x, and both its sides are `allowed`.
    pub(crate) fn snug(grid: [usize; 2], budget: usize, widest: usize, allowed: fn(usize) -> bool) -> Self {
        /// The lanes of the widest warp that a Mali has.
        const WARP: usize = 16;
        let [across, down] = grid.map(|items| items.max(1));
        let cost = |&[x, y]: &[usize; 2]| {
            let lanes = (x * y).next_multiple_of(WARP.min(budget)) as u64;
            let paid = across.div_ceil(x) as u64 * down.div_ceil(y) as u64 * lanes;
            // In percent. A narrow group's loads touch more cache lines, and a small group is as costly to start.
            let narrow = if x < across.min(4) { 32 / x.pow(3) } else { 0 };
            let small = (budget / (x * y)).saturating_sub(1).min(3);
            (paid * (100 + narrow + small) as u64, x.abs_diff(widest.min(budget)), budget - x * y)
        };
        let widths = 1..=across.min(budget).min(widest);
        let groups = widths.flat_map(|x| (1..=down.min(budget / x)).map(move |y| [x, y]));
        let [x, y] = groups.filter(|&[x, y]| allowed(x) && allowed(y)).min_by_key(cost).unwrap_or([1; 2]);
        Self([x, y, 1])
    }
}

impl fmt::Display for WorkGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(f, "{x}x{y}x{z}")
    }
}

/// What bounds a work-group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupLimits {
    /// Work-items in all.
    pub items: usize,
    /// Work-items along each axis.
    pub extents: [usize; 3],
    /// Local memory.
    pub local_bytes: usize,
}

impl GroupLimits {
    /// These limits for a built kernel, whose own limit falls with the registers that it uses.
    #[doc(hidden)] // For the runtime.
    pub fn for_kernel(self, kernel_items: usize) -> Self {
        Self { items: self.items.min(kernel_items), ..self }
    }
}
