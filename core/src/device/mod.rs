//! What a device is, what it can do and where its driver is known to be wrong.

mod api;
mod flags;
mod mali;
mod offline;
mod target;

pub use api::Api;
pub use flags::{Capabilities, Quirks};
pub use mali::{Architecture, Mali};
pub use offline::UnknownTarget;
pub use target::{Driver, Release, Target};

use crate::{GroupLimits, MAX_TENSOR_BYTES, WorkGroup};

/// The OpenCL device type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A graphics processor.
    #[default]
    Gpu,
    /// The host's processor.
    Cpu,
    /// An accelerator, or anything else.
    Other,
}

/// A driver's answers to `clGetDeviceInfo`, as they come. A query that fails keeps its default.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
#[doc(hidden)] // For the runtime.
pub struct DeviceReport<'a> {
    pub name: &'a str,
    pub vendor_id: u32,
    pub version: &'a str,
    pub extensions: &'a str,
    pub kind: DeviceKind,
    pub max_compute_units: u32,
    pub max_work_group_size: usize,
    pub max_work_item_sizes: [usize; 3],
    pub local_mem_size: u64,
    pub local_mem_is_dedicated: bool,
    pub max_mem_alloc_size: u64,
    pub host_unified_memory: bool,
    pub svm_capabilities: u64,
    pub scheduling_controls_arm: u64,
}

/// A device, as kernels and the planner see it.
///
/// ```
/// use bamako_core::{Architecture, Capabilities, DeviceInfo};
///
/// let device = DeviceInfo::for_target("g610")?;
/// assert_eq!(device.target.architecture(), Some(Architecture::Valhall));
/// assert!(device.has(Capabilities::FP16));
/// # Ok::<(), bamako_core::UnknownTarget>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The driver's name for it, cut to fit.
    pub name: heapless::String<128>,
    /// Its OpenCL device type.
    pub kind: DeviceKind,
    /// Whose defaults it gets.
    pub target: Target,
    /// Who wrote its driver.
    pub driver: Driver,
    /// The OpenCL version, as (major, minor). It is (0, 0) under OpenGL ES.
    pub opencl: (u8, u8),
    /// Shader cores.
    pub compute_units: usize,
    /// What bounds a work-group.
    pub group_limits: GroupLimits,
    /// The largest buffer.
    pub max_allocation: usize,
    /// What it offers beyond OpenCL C 1.2 over buffers.
    pub capabilities: Capabilities,
    /// Its driver's known bugs.
    pub quirks: Quirks,
}

impl DeviceInfo {
    /// Interprets a driver's report. A Mali is identified by its vendor id first, then by its name.
    #[doc(hidden)] // For the runtime.
    pub fn new(report: &DeviceReport) -> Self {
        let named_mali = report.name.contains("Mali") || report.name.contains("Immortalis");
        let target = match Mali::identify(report.vendor_id, report.name) {
            Some(mali) => Target::Mali(mali),
            None if named_mali => Target::UnknownMali,
            None if report.kind == DeviceKind::Cpu => Target::Cpu,
            None => Target::OtherGpu,
        };
        let driver = match target.is_mali() {
            true if report.name.contains("(Pan") => Driver::Mesa,
            true => Driver::Arm(Release::find(report.version)),
            false => Driver::Other,
        };
        let mut name = heapless::String::new();
        let _ = report.name.trim().chars().try_for_each(|letter| name.push(letter));
        let opencl = opencl_version(report.version).unwrap_or((1, 2));
        let size = |bytes: u64| bytes.min(MAX_TENSOR_BYTES as u64) as usize;
        Self {
            name,
            kind: report.kind,
            target,
            driver,
            opencl,
            compute_units: report.max_compute_units.max(1) as usize,
            group_limits: GroupLimits {
                items: report.max_work_group_size.max(1),
                extents: report.max_work_item_sizes.map(|extent| extent.max(1)),
                local_bytes: size(report.local_mem_size),
            },
            max_allocation: size(report.max_mem_alloc_size),
            capabilities: Capabilities::of(report, opencl),
            quirks: Quirks::of(report.name, target, driver),
        }
    }

    /// Whether the device has all of these.
    pub fn has(&self, capabilities: Capabilities) -> bool {
        self.capabilities.contains(capabilities)
    }

    /// The number of items in an untuned work-group.
    #[doc(hidden)] // For `bamako-kernels`.
    pub fn default_group_items(&self) -> usize {
        self.target.defaults().0.min(self.group_limits.items)
    }

    /// An untuned work-group for a grid.
    #[doc(hidden)] // For `bamako-kernels`.
    pub fn default_work_group(&self, grid: [usize; 3]) -> WorkGroup {
        WorkGroup::filling(grid, self.default_group_items(), usize::MAX)
    }

    /// A work-group of up to `budget` items for a grid's x and y, about `widest` along x. On a Mali, whose few lanes
    /// one frame fills, it leaves as few of them idle as it can.
    #[doc(hidden)] // For `bamako-kernels`.
    pub fn snug_work_group(&self, [x, y, _]: [usize; 3], budget: usize, widest: usize) -> WorkGroup {
        match self.target.is_mali() {
            // A shader finds its place in a group by shifting.
            true if self.api() == Api::Gles => WorkGroup::snug([x, y], budget, widest, usize::is_power_of_two),
            true => WorkGroup::snug([x, y], budget, widest, |_| true),
            false => WorkGroup::filling([x, y, 1], budget, widest),
        }
    }

    /// How many work-items a launch needs to keep the whole device busy.
    #[doc(hidden)] // For `bamako-kernels`.
    pub fn saturating_items(&self) -> usize {
        self.target.defaults().1.saturating_mul(self.compute_units)
    }
}

fn opencl_version(version: &str) -> Option<(u8, u8)> {
    let (major, minor) = version.split_whitespace().nth(1)?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}
