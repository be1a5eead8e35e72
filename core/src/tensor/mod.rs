//! Shapes, element types and strided arrays.

mod element;
mod error;
mod image;
mod info;
mod lengths;
mod multiplier;
mod shape;
mod views;

pub use element::{DataType, Element, Quantization};
pub use error::TensorError;
pub use image::{Border, Layout};
pub use info::TensorInfo;
pub use lengths::Lengths;
pub use multiplier::Multiplier;
pub use shape::{Position, Shape};

/// The most dimensions that a tensor can have.
pub const MAX_RANK: usize = 6;

/// The most bytes that a tensor, or the buffer that holds it, can span. Kernels index with 32-bit integers.
pub const MAX_TENSOR_BYTES: usize = i32::MAX as usize;
