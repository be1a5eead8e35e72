use super::{Choice, GroupLimits, LaunchError, Window, WorkGroup};

/// The most arguments that a kernel can take.
pub const MAX_ARGUMENTS: usize = 48;

/// Names a buffer without holding it: an entry of a plan's slot table, or one of a function's tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub u32);

impl Slot {
    /// The slot as an index.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// One argument of an OpenCL kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// A number, vector or struct by value, as little-endian bytes.
    Scalar(&'a [u8]),
    /// A by-value argument that may change between runs: an index into the parameters.
    Parameter(u32),
    /// A `global` pointer to the start of the buffer that is bound to the slot.
    Buffer(Slot),
    /// A `uint`: these bytes, plus where the slot's contents start in the buffer that is bound to it.
    Offset(Slot, u32),
    /// A `local` pointer to `fixed + per_item * (work-items in the group)` bytes.
    Local {
        /// Bytes for the group as a whole.
        fixed: u32,
        /// Bytes for each work-item.
        per_item: u32,
    },
}

/// Which work-groups a kernel is correct in. The tuner and the runtime choose only among those.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grouping {
    /// The kernel does not check its bounds, so the group must divide the window.
    #[default]
    Dividing,
    /// The kernel checks its bounds, so the window is rounded up to whole groups.
    Guarded,
    /// Like `Guarded`, and the items along this axis (a power of two) share one task. The window has extent 1 there.
    Shared(u8),
    /// Only the descriptor's own work-group will do.
    Fixed,
}

/// The three arrays of `clEnqueueNDRangeKernel`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)] // For the runtime.
pub struct LaunchRange {
    /// The first global id.
    pub offset: [usize; 3],
    /// Work-items, a whole number of groups.
    pub global: [usize; 3],
    /// The work-group, or `None` to let the driver choose.
    pub local: Option<WorkGroup>,
}

impl LaunchRange {
    /// Whether there is nothing to launch.
    pub fn is_empty(&self) -> bool {
        self.global.contains(&0)
    }
}

/// Everything about one launch but the program and the buffers themselves.
///
/// ```
/// use bamako_core::{Argument, Grouping, KernelDescriptor, Slot, Window, WorkGroup};
///
/// let mut scale = KernelDescriptor::new("scale", Window::grid([127, 1, 1])?);
/// scale.push(Argument::Buffer(Slot(0)))?;
/// scale.grouping = Grouping::Guarded;
/// scale.work_group = Some(WorkGroup([256, 1, 1]));
/// assert_eq!(scale.window.items()?, [127, 1, 1]);
/// # Ok::<(), bamako_core::LaunchError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelDescriptor<'a> {
    /// The kernel's name in its program.
    pub entry: &'a str,
    /// Its arguments, in order.
    pub arguments: heapless::Vec<Argument<'a>, MAX_ARGUMENTS>,
    /// What it visits.
    pub window: Window,
    /// Which work-groups it is correct in.
    pub grouping: Grouping,
    /// The preferred work-group. It is shrunk where it does not fit, unless the grouping is `Fixed`.
    pub work_group: Option<WorkGroup>,
    /// Arm's work-group batch size modifier; ignored by devices without it.
    pub batch_modifier: i8,
}

impl<'a> KernelDescriptor<'a> {
    /// A launch with no arguments yet, in work-groups of the driver's choice.
    pub fn new(entry: &'a str, window: Window) -> Self {
        let arguments = heapless::Vec::new();
        Self { entry, arguments, window, grouping: Grouping::Dividing, work_group: None, batch_modifier: 0 }
    }

    /// Appends an argument.
    pub fn push(&mut self, argument: Argument<'a>) -> Result<(), LaunchError> {
        self.arguments.push(argument).map_err(|_| LaunchError::TooManyArguments)
    }

    /// Takes over what a tuning result has for a layer's launch, counted from 0.
    #[doc(hidden)] // For the runtime.
    pub fn apply(&mut self, choice: &Choice, launch: usize) {
        if self.grouping != Grouping::Fixed {
            self.work_group = choice.work_group_of(launch).or(self.work_group);
        }
        self.batch_modifier = choice.batch_modifier;
    }

    /// The range to enqueue, in uniform work-groups that fit `limits`.
    #[doc(hidden)] // For the runtime.
    pub fn launch_range(&self, limits: GroupLimits) -> Result<LaunchRange, LaunchError> {
        let items = self.window.items()?;
        let offset = [0, 1, 2].map(|axis| self.window.spans()[axis].start() / self.window.spans()[axis].step());
        let needs_size = self.grouping == Grouping::Fixed || self.local_bytes(1) > self.local_bytes(0);
        let local = match self.work_group {
            Some(wanted) => Some(self.shrink(wanted, items, limits)?),
            None if needs_size => Some(self.shrink(WorkGroup([1; 3]), items, limits)?),
            None => None,
        };
        let global = [0, 1, 2].map(|axis| items[axis].next_multiple_of(local.map_or(1, |group| group.0[axis])));
        Ok(LaunchRange { offset, global, local })
    }

    /// Whether the kernel can run in exactly this work-group.
    #[doc(hidden)] // For the runtime.
    pub fn accepts(&self, group: WorkGroup, limits: GroupLimits) -> bool {
        let Ok(items) = self.window.items() else { return false };
        (0..3).all(|axis| self.suits(axis, group.0[axis], items[axis], limits)) && self.fits(group, limits)
    }

    fn shrink(&self, wanted: WorkGroup, items: [usize; 3], limits: GroupLimits) -> Result<WorkGroup, LaunchError> {
        if self.accepts(wanted, limits) {
            return Ok(wanted);
        }
        let refusal = LaunchError::WorkGroup(wanted);
        if self.grouping == Grouping::Fixed {
            return Err(refusal);
        }
        let largest = |axis: usize, most: usize| {
            let most = most.min(limits.extents[axis]).min(limits.items);
            (1..=most).rev().find(|&extent| self.suits(axis, extent, items[axis], limits)).unwrap_or(1)
        };
        let mut group = WorkGroup([0, 1, 2].map(|axis| largest(axis, wanted.0[axis])));
        while !self.fits(group, limits) {
            let longest = (0..3).filter(|&axis| group.0[axis] > 1).max_by_key(|&axis| group.0[axis]).ok_or(refusal)?;
            group.0[longest] = largest(longest, group.0[longest] / 2);
        }
        Ok(group)
    }

    fn suits(&self, axis: usize, extent: usize, items: usize, limits: GroupLimits) -> bool {
        (1..=limits.extents[axis]).contains(&extent)
            && match self.grouping {
                Grouping::Dividing | Grouping::Fixed => items.is_multiple_of(extent),
                Grouping::Shared(shared) if usize::from(shared) == axis => extent.is_power_of_two(),
                // A kernel need not check an axis that it does not use, so more items there would repeat its work.
                Grouping::Guarded | Grouping::Shared(_) => items > 1 || extent == 1,
            }
    }

    fn fits(&self, group: WorkGroup, limits: GroupLimits) -> bool {
        group.items() <= limits.items && self.local_bytes(group.items()) <= limits.local_bytes as u64
    }

    fn local_bytes(&self, items: usize) -> u64 {
        let bytes = |argument: &Argument| match *argument {
            Argument::Local { fixed, per_item } => u64::from(fixed) + u64::from(per_item) * items as u64,
            _ => 0,
        };
        self.arguments.iter().map(bytes).sum()
    }
}
