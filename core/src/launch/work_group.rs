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
