//! Runs Bamako's networks and single operators through OpenGL ES 3.1 compute shaders, for Malis that have no OpenCL.
//!
//! The types follow those of the crate `bamako`: a [`Context`] is one device, a [`Network`] runs a plan on it and
//! allocates nothing per frame, and a [`Tensor`] lies in a shader storage buffer. EGL is found at run time, so building
//! needs no graphics library.
//!
//! ```
//! use bamako::kernels::{Activation, Elementwise};
//! use bamako_gles::{Context, Function, Tensor};
//!
//! let context = Context::new()?;
//! let x = Tensor::from_values(&context, &[3], &[-1.0f32, 0.0, 2.0])?;
//! let mut relu = Function::new(&context, &Elementwise::from(Activation::Relu), &[(*x.info()).into()], *x.info())?;
//! relu.run(&[&x], &x)?;
//! assert_eq!(x.to_vec::<f32>()?, [0.0, 0.0, 2.0]);
//! # Ok::<(), bamako_gles::Error>(())
//! ```
//!
//! # How it works
//!
//! The compiler is the one that OpenCL's plans come from; for a device of this crate it writes shaders. Loading turns a
//! plan into a *pipeline*: each launch's program, its uniforms, and the bytes that it reads and
//! writes. A run binds and dispatches. The [`Scheduler`] remembers what has been touched since the last
//! barrier, and issues another only before a launch that conflicts with that.
//!
//! A GL context is current on one thread, so nothing here is `Send`, and nothing needs a lock. Each call makes the
//! context current if it is not, and afterwards restores what the application had.
//!
//! Only the module `driver` calls EGL and GL. Outside it, an `unsafe` block merely passes on the promise that the caller
//! of a public `unsafe fn` has made.
#![deny(unsafe_code)]

mod buffer;
mod context;
mod device;
#[expect(unsafe_code)]
mod driver;
mod error;
#[cfg(feature = "kernels")]
mod function;
mod group;
mod hazards;
mod network;
mod pipeline;
mod programs;
mod scheduler;
mod tensor;

pub use buffer::{Buffer, Mapping};
pub use context::{Context, ContextOptions, ReleasedContext, devices};
pub use device::{Device, Platform};
pub use error::{Error, Result};
#[cfg(feature = "kernels")]
pub use function::Function;
pub use group::MemoryGroup;
pub use network::{LayerOutput, LoadOptions, Network};
pub use programs::Programs;
pub use scheduler::{Fence, Scheduler};
pub use tensor::Tensor;
