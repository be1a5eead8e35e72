//! Transfers that use the caller's slice, and are over when they return. They cannot time out, so `queue` should hold
//! no launch.

use std::ptr;

use cl_sys::*;

use super::Memory;
use crate::{
    Result,
    driver::{Event, Queue, call},
};

impl Memory {
    /// Sets the first bytes, which the host must not be looking at.
    pub fn write_blocking(&self, queue: &Queue, contents: &[u8]) -> Result<()> {
        let (api, bytes, host) = (self.context.api(), contents.len(), contents.as_ptr().cast());
        // SAFETY: the call blocks until it is done with the slice, and the driver checks the buffer's range.
        let written = Event::of(&self.context, |event| unsafe {
            call!(api, clEnqueueWriteBuffer(queue.raw.0, self.raw.0, CL_TRUE, 0, bytes, host, 0, ptr::null(), event))
        })?;
        // A driver may return once it has its own copy, which other queues do not see yet.
        written.wait()
    }

    /// Gets the first bytes.
    pub fn read_blocking(&self, queue: &Queue, contents: &mut [u8]) -> Result<()> {
        let (api, bytes, host) = (self.context.api(), contents.len(), contents.as_mut_ptr().cast());
        let no_event = ptr::null_mut();
        // SAFETY: as for `write_blocking`.
        unsafe {
            call!(api, clEnqueueReadBuffer(queue.raw.0, self.raw.0, CL_TRUE, 0, bytes, host, 0, ptr::null(), no_event))
        }
    }
}
