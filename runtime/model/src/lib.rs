//! Builds a network or imports one, and compiles it into a plan.
//!
//! ```
//! use bamako::Context;
//! use bamako_model::{Activation, Binary, DataType, Graph, Layout, Options};
//!
//! let mut graph = Graph::new(Layout::Nhwc);
//! let x = graph.input("x", &[3], DataType::F32)?;
//! let bias = graph.floats(&[3], &[1.0, 1.0, 1.0])?;
//! let sum = graph.add(Binary::Add, &[x, bias])?;
//! let y = graph.add(Activation::Relu, &[sum])?;
//! graph.output("y", y)?;
//!
//! let mut network = graph.compile(&Context::new()?, &Options::default())?;
//! network.input(0)?.write(&[-3.0f32, 0.0, 2.0])?;
//! network.run()?;
//! let mut y = [0f32; 3];
//! network.output(0)?.read(&mut y)?;
//! assert_eq!(y, [0.0, 1.0, 3.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # How it works
//!
//! Everything that can fail or needs a decision happens here, once, so that running a network only enqueues.
//!
//! 1. **Graph.** The builder or an importer makes a [`Graph`]. Each operator is checked as it is added, every shape is
//!    fixed or has a bound, and constants are folded at once. Nothing after this stage knows the file's format.
//! 2. **Passes** drop dead nodes and rewrite patterns, such as a batch normalisation into the weights before it.
//! 3. **Fusion** gathers element-wise operators into the kernel that produces their input.
//! 4. **Placement** picks each tensor's order in memory, and lets producers write straight into a concatenation, a reshape
//!    or an output, so that those need no copy.
//! 5. **Lowering** turns each layer into a list of kernel launches for the device, with its weights packed. It is the code
//!    in [`kernels`] that single functions use too.
//! 6. **Memory planning** gives the inner tensors offsets in an arena, where those that are never alive together overlap.
//! 7. **The plan** is all of that as plain bytes. The `bamako` crate loads it without this one, so a product can compile on
//!    a workstation and ship no parser.
//!
//! [`Graph::run_on_host`] runs the graph of the first stage through the reference operators, and [`Graph::verify`]
//! compares a device with it. A fault in any later stage therefore shows as a difference.
#![deny(unsafe_code)]
#![cfg_attr(not(all(feature = "onnx", feature = "tflite")), allow(dead_code, reason = "the importers share helpers"))]

mod compile;
mod coverage;
mod error;
mod graph;
mod import;
mod interpreter;
#[cfg(feature = "labels")]
pub mod labels;
mod lower;
mod memory_budget;
mod model;
mod passes;
mod precision;
mod verify;

pub use bamako_core::{Border, DataType, Element, Layout, Shape, TensorInfo};
pub use bamako_kernels::{self as kernels, Activation, Binary, Op, Pooling, Sweep, Unary};
pub use compile::{Options, Precision, Weights};
pub use coverage::TuningCoverage;
pub use error::Error;
pub use graph::{
    Cell, Coupling, Detector, Extent, Graph, Head, MelFilters, MelScale, Recurrent, RecurrentState, TensorId,
};
#[cfg(any(feature = "onnx", feature = "tflite"))]
pub use import::source;
pub use import::{Format, GivenInput, ImportOptions, UnsupportedNode};
pub use interpreter::HostRun;
pub use model::Model;
pub use precision::{KeptLayer, Misfit};
pub use verify::Comparison;
#[doc(hidden)] // For the command.
pub use verify::{LayerResult, Subject};
