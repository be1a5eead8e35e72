//! Moving a large tensor between the caller's slice and its buffer, with no staging memory in between.
//!
//! Staging lets a transfer wait in the queue like a launch, at the price of a second copy. A direct transfer has one
//! copy, but the host must take a turn at the buffer, which is a round trip through the driver. So it pays only for
//! large tensors.
//!
//! - Where the device shares the host's memory, the buffer is mapped, and the device copies nothing.
//! - Elsewhere a mapping is staging by another name, so the slice goes to a blocking call. Such a call cannot time out,
//!   and a context that has a timeout therefore always stages.
//! - Imported pages that the driver cannot write or read are mapped at any size. That takes no call to the driver,
//!   while staging takes a launch.

use bamako_core::{Capabilities, TensorInfo};

use super::Buffer;
use crate::{
    Context, Result,
    driver::{HoldsMemory, MapMode},
};

/// With shared memory: about what a board copies in the time of one round trip through its driver. It is an estimate.
const LEAST_MAPPED_BYTES: usize = 256 << 10;

/// With memory of the device's own: staging was faster on an H100 up to 1.8 MB, and half as fast from 4 MB on.
const LEAST_BLOCKING_BYTES: usize = 2 << 20;

/// Whether this tensor in `buffer` is better moved directly than through staging memory.
pub(crate) fn moves_directly(context: &Context, info: &TensorInfo, buffer: &Buffer) -> bool {
    let (bytes, memory) = (info.packed_bytes(), buffer.memory());
    let pays = if memory.is_kernel_only {
        !memory.maps_a_shadow()
    } else if context.device().has(Capabilities::UNIFIED_MEMORY) {
        bytes >= LEAST_MAPPED_BYTES
    } else {
        bytes >= LEAST_BLOCKING_BYTES && context.cl().timeout.is_none()
    };
    pays && info.is_contiguous() && info.buffer_bytes() == bytes
}

impl Buffer {
    /// Waits for the work on it, and sets its first bytes.
    pub(crate) fn write_directly(&self, contents: &[u8]) -> Result<()> {
        if self.is_in_host_memory() {
            return self.write(contents);
        }
        self.tracked.in_host_turn(MapMode::Update, |queue| self.memory().write_blocking(queue, contents))
    }

    /// Waits for the work that writes it, and gets its first bytes.
    pub(crate) fn read_directly(&self, contents: &mut [u8]) -> Result<()> {
        if self.is_in_host_memory() {
            let mapped = self.tracked.map(MapMode::Read)?;
            contents.copy_from_slice(&mapped[..contents.len()]);
            return mapped.unmap();
        }
        self.tracked.in_host_turn(MapMode::Read, |queue| self.memory().read_blocking(queue, contents))
    }

    fn is_in_host_memory(&self) -> bool {
        self.memory().is_kernel_only || self.memory().context.device.info.has(Capabilities::UNIFIED_MEMORY)
    }
}
