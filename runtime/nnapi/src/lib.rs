//! `libneuralnetworks.so`: Android's Neural Networks API at feature levels 1 and 2, on an OpenCL device.
//!
//! `include/NeuralNetworks.h` declares it for C, and `docs/nnapi.md` describes it.
//!
//! # How it works
//! `abi` holds the C functions, which check their pointers and turn errors and panics into result codes. A `model`
//! records operands and operations, and checks each operation against the table in `operations`. A `compilation` splits
//! it into stages: runs of operations that become one Bamako network each, and the few operations that run on the host.
//! NNAPI lets an execution supply shapes and weights that a network needs in order to compile, so such a `stage`
//! compiles when it first runs, and caches the result. Each `execution` runs on a thread of its own, and all share the
//! context in `device`.
//!
//! # Safety
//! All functions share one contract. Each pointer is null, or is aligned and points to as much as the call says. A
//! handle comes from this library and has not been freed. Only one thread at a time changes an object. The buffers
//! of an execution stay valid, and are left alone, from its start until its event has been waited for or freed.

mod abi;
mod compilation;
mod device;
mod error;
mod execution;
mod memory;
mod model;
mod operand;
mod operations;
mod stage;

pub use abi::*;
pub use compilation::Compilation;
pub use execution::{Event, Execution};
pub use memory::Memory;
pub use model::Model;
pub use operand::OperandType;
