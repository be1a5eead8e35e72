//! Capabilities and driver bugs.

use super::{DeviceReport, Driver, Release, Target};

bitflags::bitflags! {
    /// What a device offers beyond OpenCL C 1.2 over buffers. The bits are those of the plan format.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Capabilities: u64 {
        /// Half-precision arithmetic.
        const FP16 = 1;
        /// Khronos's 8-bit dot product.
        const DOT = 1 << 1;
        /// Arm's 8-bit dot product.
        const ARM_DOT = 1 << 2;
        /// Arm's accumulating 8-bit dot product.
        const ARM_DOT_ACCUMULATE = 1 << 3;
        /// Local memory is on the chip, so staging data in it can pay. No Mali has that.
        const DEDICATED_LOCAL_MEMORY = 1 << 4;
        /// The device and the host share their memory.
        const UNIFIED_MEMORY = 1 << 5;
        /// Coarse-grained shared virtual memory.
        const COARSE_SVM = 1 << 6;
        /// Fine-grained shared virtual memory.
        const FINE_SVM = 1 << 7;
        /// `clImportMemoryARM` takes host memory.
        const IMPORT_HOST = 1 << 8;
        /// `clImportMemoryARM` takes a dma-buf.
        const IMPORT_DMA_BUF = 1 << 9;
        /// `clImportMemoryARM` takes an Android hardware buffer.
        const IMPORT_HARDWARE_BUFFER = 1 << 10;
        /// Queues take a priority.
        const PRIORITY_HINTS = 1 << 11;
        /// A context takes a callback for `printf`.
        const PRINTF_CALLBACK = 1 << 12;
        /// Kernels take Arm's work-group batch size modifier.
        const BATCH_MODIFIER = 1 << 13;
        /// The compiler takes `-fregister-allocation`.
        const REGISTER_ALLOCATION = 1 << 14;
        /// It runs OpenGL ES compute shaders instead of OpenCL kernels; see [`Api`](crate::Api).
        const GLES = 1 << 15;
    }
}

const EXTENSIONS: &[(&str, Capabilities)] = &[
    ("cl_khr_fp16", Capabilities::FP16),
    ("cl_khr_integer_dot_product", Capabilities::DOT),
    ("cl_arm_integer_dot_product_int8", Capabilities::ARM_DOT),
    ("cl_arm_integer_dot_product_accumulate_int8", Capabilities::ARM_DOT_ACCUMULATE),
    ("cl_arm_import_memory_host", Capabilities::IMPORT_HOST),
    ("cl_arm_import_memory_dma_buf", Capabilities::IMPORT_DMA_BUF),
    ("cl_arm_import_memory_android_hardware_buffer", Capabilities::IMPORT_HARDWARE_BUFFER),
    ("cl_khr_priority_hints", Capabilities::PRIORITY_HINTS),
    ("cl_arm_printf", Capabilities::PRINTF_CALLBACK),
];

impl Capabilities {
    pub(super) fn of(report: &DeviceReport, opencl: (u8, u8)) -> Self {
        let listed = |name: &str| report.extensions.split_whitespace().any(|extension| extension == name);
        let mut found: Self = EXTENSIONS.iter().filter(|(name, _)| listed(name)).map(|&(_, flag)| flag).collect();
        // Old drivers list only the base extension, and import both kinds.
        if listed("cl_arm_import_memory") && !report.extensions.contains("cl_arm_import_memory_") {
            found |= Self::IMPORT_HOST | Self::IMPORT_DMA_BUF;
        }
        // Its functions are declared in OpenCL C 3.0, and an older driver refuses to build for that.
        found.set(Self::DOT, found.contains(Self::DOT) && opencl >= (3, 0));
        let svm = if opencl >= (2, 0) { report.svm_capabilities } else { 0 };
        let controls = if listed("cl_arm_scheduling_controls") { report.scheduling_controls_arm } else { 0 };
        found.set(Self::COARSE_SVM, svm & 1 != 0);
        found.set(Self::FINE_SVM, svm & 1 << 1 != 0);
        found.set(Self::BATCH_MODIFIER, controls & 1 << 2 != 0);
        found.set(Self::REGISTER_ALLOCATION, controls & 1 << 4 != 0);
        found.set(Self::DEDICATED_LOCAL_MEMORY, report.local_mem_is_dedicated);
        found.set(Self::UNIFIED_MEMORY, report.host_unified_memory);
        found
    }
}

bitflags::bitflags! {
    /// Driver bugs that Bamako works around. Arm's are known from other projects' reports, not from our own runs.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Quirks: u32 {
        /// Waiting on a profiling queue can hang (LiteRT on the T628; Arm Compute Library's COMPMID-5136, up to driver
        /// r8). Remedy: create none, and time with the host's clock.
        const PROFILING_QUEUE_HANGS = 1;
        /// Arm's driver generates code in `clCreateKernel` (ViennaCL's pull request 225). Remedy: read a program's
        /// binary only after its kernels exist.
        const COMPILES_ON_CREATE_KERNEL = 1 << 1;
        /// Profiled launches leak memory in Arm's driver while they pile up (LiteRT). Remedy: wait after every few.
        const PROFILED_LAUNCHES_LEAK = 1 << 2;
        /// Two builds at once crash Oclgrind. Remedy: build one program at a time.
        const PARALLEL_BUILDS_CRASH = 1 << 3;
        /// Oclgrind's record of what is initialised shrinks to the host's last store, which after a fill is one
        /// pattern. A new buffer inherits the record of a freed one. Remedy: write whole buffers instead, and every new
        /// one.
        const FILLS_UNTRACKED = 1 << 4;
    }
}

impl Quirks {
    pub(super) fn of(name: &str, target: Target, driver: Driver) -> Self {
        if name.starts_with("Oclgrind") {
            return Self::PARALLEL_BUILDS_CRASH | Self::FILLS_UNTRACKED;
        }
        let Driver::Arm(release) = driver else { return Self::empty() };
        let t600 = matches!(target, Target::Mali(mali) if mali.name().starts_with("T6"));
        let early = matches!(release, Some(Release { series: 'r', major: ..=8, .. }));
        let mut quirks = Self::COMPILES_ON_CREATE_KERNEL | Self::PROFILED_LAUNCHES_LEAK;
        quirks.set(Self::PROFILING_QUEUE_HANGS, t600 || early);
        quirks
    }
}
