//! What a test and its fake driver tell each other, as JSON. Both crates compile this file.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How the driver behaves. It reads this from the file `settings.json` beside itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    /// The device that it poses as. With none, the platform is there but empty, as Arm's is without `/dev/mali0`.
    pub device: Option<Device>,
    /// There is no platform at all.
    pub no_platform: bool,
    /// Kernels are compiled and run by the system's driver. Otherwise they do nothing.
    pub forward: bool,
    /// `CL_KERNEL_WORK_GROUP_SIZE`, where it is below the device's limit.
    pub kernel_group_limit: Option<usize>,
    /// What kernels take. The last rule that matches counts; with none, a launch takes 10 microseconds.
    pub times: Vec<KernelTime>,
    /// Each time is off by a seeded random share of at most this much, either way.
    pub noise: f64,
    /// Kernels take their time on the host's clock too, and not only in their events' timestamps.
    pub real_time: bool,
    /// The device hangs: no command completes.
    pub stalled: bool,
    /// The device is lost: commands end with this negative status.
    pub command_error: Option<i32>,
    /// What each launch prints through `cl_arm_printf`.
    pub printed: Option<String>,
    /// What it prints to the standard output when it is asked for its platforms, as Arm's driver does with its version.
    pub banner: Option<String>,
    /// Calls that fail, dawdle or hang.
    pub faults: Vec<Fault>,
}

/// A device's answers to `clGetDeviceInfo`. The default is a bare OpenCL 1.2 GPU with no extension.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "each field is the query of the same name")]
pub struct Device {
    /// The Mali model that it really is, such as `G610`.
    pub gpu: String,
    /// `arm`, `rusticl`, or empty.
    pub driver: String,
    pub name: String,
    pub vendor_id: u32,
    pub version: String,
    pub driver_version: String,
    pub opencl_c_version: String,
    pub extensions: String,
    pub compute_units: u32,
    pub max_clock_mhz: u32,
    pub max_work_group_size: usize,
    pub max_work_item_sizes: [usize; 3],
    pub preferred_work_group_multiple: usize,
    pub local_mem_bytes: u64,
    pub global_mem_bytes: u64,
    pub max_alloc_bytes: u64,
    /// 1 for coarse-grained buffers, 3 for fine-grained ones too.
    pub svm_capabilities: u64,
    /// The opposite of `CL_DEVICE_HOST_UNIFIED_MEMORY`, as on a discrete GPU.
    pub has_own_memory: bool,
    /// The `cl_version` of `cl_khr_command_buffer`. With none, that extension is hidden even if it is listed.
    pub command_buffer_revision: Option<u32>,
    /// The `cl_version` of `cl_arm_import_memory`, which only OpenCL 2.1 and later report. Before 1.1.0, only kernels
    /// may use imported memory.
    pub import_revision: u32,
    /// The GPU sees the CPU's caches. Otherwise imported host memory must start and end on a cache line.
    pub is_io_coherent: bool,
}

impl Default for Device {
    fn default() -> Self {
        Self {
            gpu: String::new(),
            driver: String::new(),
            name: "Fake GPU".into(),
            vendor_id: 0,
            version: "OpenCL 1.2 fake".into(),
            driver_version: "1.2".into(),
            opencl_c_version: "OpenCL C 1.2".into(),
            extensions: String::new(),
            compute_units: 1,
            max_clock_mhz: 500,
            max_work_group_size: 256,
            max_work_item_sizes: [256; 3],
            preferred_work_group_multiple: 4,
            local_mem_bytes: 32 << 10,
            global_mem_bytes: 4 << 30,
            max_alloc_bytes: 1 << 30,
            svm_capabilities: 0,
            has_own_memory: false,
            command_buffer_revision: None,
            import_revision: Self::IMPORT_1_0,
            is_io_coherent: false,
        }
    }
}

impl Device {
    /// The version of `cl_arm_import_memory` that the RK3588's drivers report.
    pub const IMPORT_1_0: u32 = 1 << 22;
    /// The version that lets the host map, read, write, copy and fill imported memory.
    pub const IMPORT_1_1: u32 = 1 << 22 | 1 << 12;

    /// Whether it lists this extension.
    pub fn has(&self, extension: &str) -> bool {
        self.extensions.split_whitespace().any(|listed| listed == extension)
    }
}

/// The time of the launches that match every field that is given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KernelTime {
    /// Part of the kernel's name.
    pub kernel: String,
    /// The work-group size.
    pub local: Option<[usize; 3]>,
    /// Arm's batch size modifier.
    pub batch_modifier: Option<i32>,
    /// What they take.
    pub time: Duration,
}

/// Something that goes wrong in some calls.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    /// A function's name. With none, every function but those that release an object.
    pub call: Option<String>,
    /// Which of those calls, counted from 0 since the library was loaded.
    pub numbers: Range<u64>,
    /// What happens.
    pub action: Action,
}

/// What a faulty call does.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Action {
    /// Returns this error code, and has no effect.
    Fail(i32),
    /// Sleeps first.
    Delay(Duration),
    /// Blocks until the fault is taken away.
    Hang,
    /// Aborts the process.
    Crash,
}

/// One `clEnqueueNDRangeKernel`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// The kernel's name.
    pub kernel: String,
    /// The global size.
    pub global: [usize; 3],
    /// The work-group size, unless it was left to the driver.
    pub local: Option<[usize; 3]>,
    /// Arm's batch size modifier.
    pub batch_modifier: i32,
}

/// Objects that the application has not released.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each field counts what it names")]
pub struct Live {
    pub contexts: usize,
    pub queues: usize,
    pub buffers: usize,
    pub svm_allocations: usize,
    pub programs: usize,
    pub kernels: usize,
    pub events: usize,
    pub command_buffers: usize,
}

/// What the driver has seen.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stats {
    /// Calls by function, the failed ones too.
    pub calls: BTreeMap<String, u64>,
    /// Calls of every function but those that release an object.
    pub fallible_calls: u64,
    /// Objects alive now.
    pub live: Live,
    /// The bytes of all buffers that `clCreateBuffer` has made, the released ones too.
    pub buffer_bytes: u64,
    /// Reads, writes and maps that were told to block.
    pub blocking_transfers: u64,
    /// Programs built from source.
    pub source_builds: u64,
    /// Programs built from a binary.
    pub binary_builds: u64,
    /// Kernels whose code was generated in `clCreateKernel`, because their program did not hold it yet.
    pub compiles: u64,
    /// The options of each build.
    pub build_options: Vec<String>,
    /// The most launches that were enqueued and not yet seen to be complete.
    pub most_in_flight: usize,
    /// The latest 128 launches, oldest first.
    pub launches: VecDeque<Launch>,
    /// `CL_QUEUE_PRIORITY_KHR` of each queue that was given one: 1 is high, 2 medium, 4 low.
    pub priorities: Vec<u64>,
    /// Each broken rule of OpenCL or of an extension, of those that a correct application never breaks.
    pub violations: Vec<String>,
}

impl Stats {
    /// How often a function was called.
    pub fn count(&self, call: &str) -> u64 {
        self.calls.get(call).copied().unwrap_or(0)
    }
}

/// What the driver takes an `AHardwareBuffer *` to point at.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct HardwareBuffer {
    /// The first byte.
    pub address: *mut u8,
    /// The number of bytes.
    pub size: usize,
}
