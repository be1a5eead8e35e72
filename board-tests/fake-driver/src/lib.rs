//! An OpenCL library that poses as a Mali's driver. Tests drive it through `bamako_board_tests::Fake`.
//!
//! All memory is the host's, and every command takes effect as it is enqueued. Only its *completion* is modelled:
//! a command stays in flight until the application waits for it, or asks after it once it is flushed.
//!
//! Every entry point has the contract that the OpenCL specification gives it. "By OpenCL's contract" in a safety
//! comment means that.

mod backend;
mod codes;
mod command_buffer;
mod context;
mod device;
mod event;
mod ffi;
mod import;
mod kernel;
mod launch;
mod memory;
mod program;
mod protocol;
mod queue;
mod state;
mod svm;
mod transfer;
