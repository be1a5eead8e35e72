//! Runs neural networks and single operators on Arm Mali GPUs, and on any other OpenCL 1.2 device.
//!
//! A [`Context`] is one device. A [`Network`] runs a compiled [`Plan`] on it, and allocates nothing per frame. The
//! crate `bamako-model` makes plans from TFLite and ONNX files.
//!
//! The driver is found at run time, so building needs no OpenCL library.
//!
//! Items that these pages hide serve Bamako's other crates, and may change in any release.
#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

mod context;
mod driver;
mod error;
mod file;
#[cfg(feature = "kernels")]
mod function;
mod kernel;
mod memory;
mod network;
mod pipeline;
mod profiler;
mod programs;
mod scheduler;
mod sync;
mod tuner;

pub use bamako_core as core;
pub use bamako_core::{
    Capabilities, DataType, DeviceInfo, Fit, Framing, Layout, Plan, Rect, Rotation, TensorInfo, TuningMode,
};
#[cfg(feature = "kernels")]
pub use bamako_kernels as kernels;
pub use cl_sys;

pub use context::{Context, ContextOptions, devices};
pub use driver::{Attempt, Device, Event, Priority, Value};
pub use error::{Error, Result};
#[doc(hidden)] // For the add-ons.
pub use file::write_atomically;
#[cfg(feature = "kernels")]
pub use function::{Function, HostTensor};
pub use kernel::Kernel;
pub use memory::{Allocator, Buffer, CacheSync, Mapping, MemoryGroup, MemoryKind, Tensor};
pub use network::{Input, Job, LayerOutput, LoadOptions, Network, Output, PortKey};
pub use profiler::{Label, LayerTimes, Profiler, Report, Scope};
pub use programs::Programs;
pub use scheduler::{Scheduler, SchedulerOptions};
pub use tuner::{Progress, Tuned, Tuner, Tuning};
