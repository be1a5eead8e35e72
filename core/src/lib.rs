//! The plain data that the rest of Bamako is built from. Nothing here allocates or knows an OpenCL handle.
//!
//! - [`TensorInfo`] describes a strided array; transposing, slicing and most reshapes only make a new description.
//! - [`KernelDescriptor`] describes one launch over a [`Window`].
//! - [`DeviceInfo`] says what a device is and can do.
//! - [`planner`] lays tensors out in an arena.
//! - [`Plan`] is a compiled network, read in place from bytes.
//!
//! ```
//! use bamako_core::{DataType, TensorInfo};
//!
//! let image = TensorInfo::new(&[1, 480, 640, 3], DataType::U8)?;
//! let green = image.narrowed(3, 1..2)?;
//! assert_eq!(green.shape(), [1, 480, 640, 1]);
//! assert_eq!((green.offset(), green.strides()[2]), (1, 3));
//! # Ok::<(), bamako_core::TensorError>(())
//! ```
//!
//! Items that these pages hide serve Bamako's other crates, and may change in any release.
#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[doc(hidden)] // For `bamako-kernels` and the runtime.
pub mod by_value;
mod device;
mod frame_geometry;
mod framing;
mod launch;
pub mod plan;
pub mod planner;
pub mod profile;
#[doc(hidden)] // For Bamako's other crates.
pub mod size;
mod tensor;

pub use device::{
    Api, Architecture, Capabilities, DeviceInfo, DeviceKind, DeviceReport, Driver, Mali, Quirks, Release, Target,
    UnknownTarget,
};
#[doc(hidden)] // For `bamako-kernels` and the runtime.
pub use frame_geometry::{FrameComponent, GeometryParameter};
pub use frame_geometry::{FrameError, FrameGeometry};
pub use framing::{CropError, Fit, Framing, Rect, Rotation};
pub use heapless;
pub use launch::{
    Argument, Choice, Features, GroupLimits, Grouping, KernelDescriptor, LaunchError, LaunchRange, MAX_ARGUMENTS,
    ParseChoiceError, Slot, Span, TuningMode, Variant, Window, WorkGroup,
};
pub use plan::{Plan, PlanError};
pub use tensor::{
    Border, DataType, Element, Layout, MAX_RANK, MAX_TENSOR_BYTES, Multiplier, Position, Quantization, Shape,
    TensorError, TensorInfo,
};
