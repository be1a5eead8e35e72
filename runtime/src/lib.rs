//! Runs neural networks and single operators on Arm Mali GPUs, and on any other OpenCL 1.2 device.
//!
//! A [`Context`] is one device. A [`Network`] runs a compiled [`Plan`] on it, and allocates nothing per frame. The
//! crate `bamako-model` makes plans from TFLite and ONNX files.
//!
//! The driver is found at run time, so building needs no OpenCL library.
//!
//! # How it works
//!
//! Everything that runs is a *pipeline*: kernels whose arguments are already set, in launch order. A network makes one
//! from a plan. A function or the tuner makes one from a layer's *launch list*, the same record from which
//! `bamako-model` writes plans. So all the work that can fail or allocate is done once, and a run only enqueues.
//!
//! Each buffer remembers its last write and the reads since. A run claims its buffers, puts its queue behind whatever
//! conflicts on other queues, enqueues through a [`Scheduler`], and lets go. That costs a few uncontended locks, and
//! in return no safe call can race with the device.
//!
//! Only the module `driver` calls OpenCL. Outside it, an `unsafe` block merely passes on the promise that the caller
//! of a public `unsafe fn` has made.
//!
//! Items that these pages hide serve Bamako's other crates, and may change in any release.
#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]
#![deny(unsafe_code)]

#[doc(hidden)] // For `bamako-gles` and `bamako-model`.
pub mod backend;
mod context;
#[expect(unsafe_code)]
mod driver;
mod error;
mod file;
#[cfg(feature = "kernels")]
mod function;
#[doc(hidden)] // For the add-ons.
pub mod host_memory;
mod kernel;
#[cfg(feature = "kernels")]
#[doc(hidden)] // For `bamako-model`.
pub mod launch_list;
mod memory;
mod network;
mod pipeline;
#[doc(hidden)] // For `bamako-model`.
pub mod plan_parts;
mod profiler;
mod programs;
mod queued;
mod scheduler;
#[cfg(unix)]
mod stdout;
mod sync;
mod tuner;

pub use bamako_core as core;
pub use bamako_core::{
    Api, Capabilities, DataType, DeviceInfo, Fit, FrameError, FrameGeometry, Framing, Layout, Plan, Rect, Rotation,
    Shape, TensorInfo, TuningMode, plan::Dimension,
};
#[cfg(feature = "kernels")]
pub use bamako_kernels as kernels;
pub use cl_sys;

pub use context::{Context, ContextOptions, devices};
pub use driver::{Attempt, Device, Event, Priority};
pub use error::{Error, Result};
#[doc(hidden)] // For the add-ons.
pub use file::write_atomically;
#[cfg(feature = "kernels")]
pub use function::{Function, HostTensor};
pub use kernel::Kernel;
pub use memory::{Allocator, Buffer, CacheSync, Mapping, MemoryGroup, MemoryKind, Tensor, Value};
pub use network::{Input, Job, LayerOutput, LoadOptions, Network, Output, PortKey, State, Stream};
pub use profiler::{Label, LayerTimes, Profiler, Report, Scope};
pub use programs::Programs;
pub use scheduler::{Scheduler, SchedulerOptions};
#[cfg(unix)]
#[doc(hidden)] // For the add-ons.
pub use stdout::reserved_stdout;
pub use tuner::{Progress, Tuned, Tuner, Tuning};
