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
//! # How it works
//!
//! Each operator family has a folder with its shape rule, its `.cl` files and its host reference. Lowering a layer
//! yields a *launch list*: the layer declares the constants, scratch and state that it needs, and emits launches with
//! named, typed arguments. The crate keeps none of this, since it cannot allocate; the runtime records it, and plans
//! the memory afterwards. A kernel's structs and parameters are written from those same arguments, and its last
//! statements from the element-wise work that is fused behind it, so a `.cl` file holds only the operator's own work.
//!
//! Items that these pages hide serve Bamako's other crates, and may change in any release.
#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod attention;
mod boxes;
mod conv;
mod depthwise;
mod detection;
mod elementwise;
mod error;
mod fourier;
mod frame;
mod gather;
mod host;
mod layer;
mod list;
mod local_response;
#[doc(hidden)] // For the runtime.
pub mod lowering;
mod matmul;
mod operand;
mod operator;
mod packed_matrix;
mod pad;
mod pool;
mod positions;
mod random;
mod regions;
mod resize;
mod rows;
#[cfg(feature = "test-operator")]
mod running_sum;
mod scatter;
mod source;
mod suppression;
mod sweep;
mod top_k;
mod view;
mod volume;

pub use attention::{Attention, Rotary};
#[doc(hidden)] // Only the detection stage makes it.
pub use boxes::{BoxForm, PickBoxes};
#[doc(hidden)] // Only fusion makes it.
pub use conv::Separable;
pub use conv::{Conv2d, FullyConnected, TransposedConv2d};
pub use depthwise::Depthwise;
pub use detection::Detections;
pub use elementwise::{Activation, Binary, Elementwise, Expression, Formula, Link, Rounding, Unary};
pub use error::Error;
pub use fourier::{Fft, Stft};
pub use frame::{ColourMatrix, ColourRange, Frame, InputStage, PixelFormat, Plane, Regions};
pub use gather::Gather;
pub use host::run_host_step;
pub use layer::{Layer, MAX_SIDE_INPUTS};
pub use list::Op;
pub use local_response::LocalResponse;
pub use matmul::MatMul;
pub use operand::{Operand, Value};
pub use operator::{Follows, Operator, Sink, Variants};
#[doc(hidden)] // The importers and the passes make them.
pub use packed_matrix::{Dequantize, MatrixFormat, PackedGather, PackedMatMul};
pub use pad::{FillBorder, Pad, Padding};
pub use pool::{Pool2d, Pooling};
pub use positions::{LastPosition, Partition};
pub use random::{Distribution, Random};
pub use regions::{CropAndResize, RoiAlign, RoiPool};
pub use resize::{Coordinates, Resize, Sampling};
pub use rows::{ArgExtreme, AxisSet, FitQuantization, Normalization, Normalize, Reduce, Reduction, Softmax};
#[cfg(feature = "test-operator")]
#[doc(hidden)] // For `bamako-board-tests`.
pub use running_sum::RunningSum;
pub use scatter::{Combine, MaxUnpool, Scatter};
#[doc(hidden)] // For fusion.
pub use source::shader::MAX_SHADER_SIDE_INPUTS;
pub use suppression::NonMaxSuppression;
pub use sweep::Sweep;
pub use top_k::TopK;
pub use view::{Concat, View};
pub use volume::{Conv3d, MaxPoolIndices, Pool3d, Sweep3d};
