//! Copying with a kernel, for memory on which the driver allows nothing else.
//!
//! Before version 1.1 of `cl_arm_import_memory`, which includes the RK3588's drivers, each command that maps, reads,
//! writes, copies or fills imported memory is an error.

use std::sync::MutexGuard;

use bamako_core::{KernelDescriptor, Window};

use super::Memory;
use crate::{
    Result,
    driver::{ClContext, Event, Kernel, Program, Queue},
    sync::lock,
};

const ENTRY: &str = "copy_bytes";
const BYTES_PER_ITEM: usize = 16;
/// The driver chooses the work-group, and needs a grid that a good one divides.
const GRID_MULTIPLE: usize = 64;

/// A buffer, and an offset into it.
type Place<'a> = (&'a Memory, usize);

impl ClContext {
    /// Builds the copy kernel now, so that the first run that needs it does not.
    pub fn prepare_copy_kernel(&self) -> Result<()> {
        self.built_copy_kernel().map(drop)
    }

    fn built_copy_kernel(&self) -> Result<MutexGuard<'_, Option<Kernel>>> {
        let mut kernel = lock(&self.copy_kernel);
        if kernel.is_none() {
            // A kernel keeps its `ClContext` alive, so the one that owns the kernel must be another.
            // SAFETY: this is our own context, with its device.
            let same_context = unsafe { Self::adopt(self.raw.0, vec![self.device.clone()], None) }?;
            let program = Program::from_source(&same_context, ENTRY, include_str!("copy.cl"), "")?;
            *kernel = Some(program.kernel(ENTRY)?);
        }
        Ok(kernel)
    }
}

impl Queue {
    /// Enqueues a copy of one or more bytes between two buffers, neither of which may be mapped.
    pub(in crate::driver) fn copy_with_kernel(&self, source: Place, target: Place, bytes: usize) -> Result<Event> {
        let mut built = self.context.built_copy_kernel()?;
        let kernel = built.as_mut().expect("it has just been built");
        for (index, (memory, offset)) in [(0, source), (2, target)] {
            memory.check_holds(&self.context, offset.saturating_add(bytes))?;
            kernel.set_memory(index, memory)?;
            // SAFETY: a `uint` follows each buffer. No buffer is too large for one.
            unsafe { kernel.set_value(index + 1, &(offset as u32).to_le_bytes()) }?;
        }
        // SAFETY: the last argument is a `uint` too.
        unsafe { kernel.set_value(4, &(bytes as u32).to_le_bytes()) }?;
        let grid = Window::grid([bytes.div_ceil(BYTES_PER_ITEM).next_multiple_of(GRID_MULTIPLE), 1, 1])?;
        let range = KernelDescriptor::new(ENTRY, grid).launch_range(self.context.device.info.group_limits)?;
        // SAFETY: the kernel touches only `bytes` from each offset on, and both buffers hold those.
        unsafe { self.launch(kernel, &range, false) }?;
        self.unflushed_marker()
    }
}
