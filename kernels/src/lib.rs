//! Bamako's operators. Each has a shape rule, OpenCL kernels and a plain Rust reference. Nothing here allocates.
//!
//! An [`Operator`] with its tensors is a [`Layer`]. A layer runs on the host with [`Layer::evaluate`], or is lowered
//! into kernel launches. Single functions and whole networks both go through that one lowering.
//!
//! ```
//! use bamako_core::{DataType, TensorInfo};
//! use bamako_kernels::{Activation, Elementwise, Layer, Operand};
//!
//! let info = TensorInfo::new(&[2], DataType::F32)?;
//! let values = [(-1f32).to_le_bytes(), 2f32.to_le_bytes()].concat();
//! let (relu, inputs) = (Elementwise::from(Activation::Relu), [Operand::constant(info, &values)]);
//!
//! let mut result = [0; 8];
//! Layer::new(&relu, &inputs, info)?.evaluate(&mut result)?;
//! assert_eq!(result[..], [0f32.to_le_bytes(), 2f32.to_le_bytes()].concat());
//! # Ok::<(), bamako_kernels::Error>(())
//! ```
//!
//! Items that these pages hide serve Bamako's other crates, and may change in any release.
#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod conv;
mod depthwise;
mod detection;
mod elementwise;
mod error;
mod frame;
mod gather;
mod host;
mod layer;
mod list;
mod local_response;
mod matmul;
mod operand;
mod operator;
mod pad;
mod pool;
mod resize;
mod rows;
mod source;
mod suppression;
mod sweep;
mod top_k;
mod view;

#[doc(hidden)] // Only fusion makes it.
pub use conv::Separable;
pub use conv::{Conv2d, FullyConnected, TransposedConv2d};
pub use depthwise::Depthwise;
pub use detection::Detections;
pub use elementwise::{Activation, Binary, Elementwise, Expression, Formula, Link, Rounding, Unary};
pub use error::Error;
pub use frame::{ColourMatrix, ColourRange, Frame, InputStage, PixelFormat, Plane};
pub use gather::Gather;
pub use host::run_host_step;
pub use layer::{Layer, MAX_SIDE_INPUTS};
pub use list::Op;
pub use local_response::LocalResponse;
pub use matmul::MatMul;
pub use operand::{Operand, Value};
pub use operator::{Emitter, Operator, Sink, Variants};
pub use pad::{FillBorder, Pad, Padding};
pub use pool::{Pool2d, Pooling};
pub use resize::{Coordinates, Resize, Sampling};
pub use rows::{ArgExtreme, AxisSet, Normalization, Normalize, Reduce, Reduction, Softmax};
pub use suppression::NonMaxSuppression;
pub use sweep::Sweep;
pub use top_k::TopK;
pub use view::{Concat, View};
