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
#![deny(unsafe_code)]
#![cfg_attr(not(all(feature = "onnx", feature = "tflite")), allow(dead_code, reason = "the importers share helpers"))]

mod compile;
mod error;
mod graph;
mod import;
mod interpreter;
mod lower;
mod model;
mod passes;
mod verify;

pub use bamako_core::{Border, DataType, Element, Layout, Shape, TensorInfo};
pub use bamako_kernels::{self as kernels, Activation, Binary, Op, Pooling, Sweep, Unary};
pub use compile::{Options, Precision};
pub use error::Error;
pub use graph::{Cell, Coupling, Graph, Recurrent, RecurrentState, TensorId};
pub use import::{Format, GivenInput, ImportOptions, UnsupportedNode};
pub use model::Model;
pub use verify::Comparison;
