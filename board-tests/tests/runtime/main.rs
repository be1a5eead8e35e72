//! The runtime against the fake driver.

mod allocations;
mod cache;
#[path = "../../../runtime/tests/common/mod.rs"]
mod common;
mod contexts;
mod control;
mod faults;
mod hazards;
mod imports;
mod memory;
mod profiler;
mod raw;
mod replay;
mod scheduler;
mod several_launches;
mod targets;
mod transfers;
mod tuner;
mod tuning_files;

use bamako::{
    Context, ContextOptions, Kernel, Result, Tensor,
    core::{Argument, Grouping, KernelDescriptor, Slot, Window, plan::Program},
};
use bamako_board_tests::Fake;

fn options(fake: &Fake) -> ContextOptions {
    ContextOptions::default().library(fake.path()).device("")
}

fn context(fake: &Fake) -> Context {
    Context::with_options(&options(fake)).unwrap()
}

/// A kernel that adds 1 to each element of a contiguous tensor, in place.
fn increment(context: &Context, tensor: &Tensor) -> Result<Kernel> {
    let count = tensor.info().elements();
    let length = (count as u32).to_le_bytes();
    let mut descriptor = KernelDescriptor::new("increment", Window::grid([count, 1, 1])?);
    let pointer = [Argument::Buffer(Slot(0)), Argument::Offset(Slot(0), 0)];
    descriptor.arguments.extend(pointer.into_iter().chain(pointer).chain([Argument::Scalar(&length)]));
    descriptor.grouping = Grouping::Guarded;
    // SAFETY: these are the kernel's arguments, and it checks its bounds.
    unsafe { Kernel::new(context, &Program::new(common::SOURCE, ""), &descriptor, &[tensor], &[]) }
}
