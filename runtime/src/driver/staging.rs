use std::{ptr, slice, sync::Arc};

use cl_sys::*;

use super::{Event, Memory, Queue, Raw, call};
use crate::Result;

/// Pinned host memory, mapped for good, through which inputs and outputs move without a blocking call.
pub(crate) struct Staging {
    memory: Memory,
    address: Raw,
    queue: Arc<Queue>,
    /// The driver's latest access. The host keeps out until it is complete.
    pending: Option<Event>,
}

impl Staging {
    /// `queue` should be idle: the first use waits for it.
    pub fn new(queue: &Arc<Queue>, bytes: usize) -> Result<Self> {
        let memory = Memory::allocate(&queue.context, CL_MEM_ALLOC_HOST_PTR, bytes)?;
        let (address, mapped) = memory.enqueue_map(queue, CL_MAP_READ | CL_MAP_WRITE)?;
        let mut staging = Self { memory, address, queue: queue.clone(), pending: Some(mapped) };
        queue.flush()?;
        staging.bytes()?.fill(0);
        Ok(staging)
    }

    pub fn is_idle(&self) -> bool {
        self.pending.as_ref().is_none_or(|event| event.is_complete().unwrap_or(true))
    }

    /// Waits for the driver to finish with the bytes.
    pub fn bytes(&mut self) -> Result<&mut [u8]> {
        if let Some(event) = &self.pending {
            let finished = match event.is_complete() {
                Ok(false) => self.queue.flush().and_then(|()| event.wait()),
                done => done.map(drop),
            };
            // Failed work has ended too, and must not block the next run.
            if let Ok(()) | Err(crate::Error::Execution { .. }) = finished {
                self.pending = None;
            }
            finished?;
        }
        // SAFETY: the bytes are mapped until `drop`, and the driver is not using them.
        Ok(unsafe { slice::from_raw_parts_mut(self.address.0.cast(), self.memory.bytes) })
    }

    /// Enqueues a copy of all its bytes to `target` at `offset`, which the host must not be looking at.
    pub fn upload(&mut self, queue: &Arc<Queue>, target: &Memory, offset: usize) -> Result<()> {
        let (api, bytes, host) = (queue.context.api(), self.memory.bytes, self.address.0);
        // SAFETY: the host keeps out until the event is complete, and the unmap is queued behind it.
        self.transfer(queue, |event| unsafe {
            call!(
                api,
                clEnqueueWriteBuffer(
                    queue.raw.0,
                    target.as_raw(),
                    CL_FALSE,
                    offset,
                    bytes,
                    host,
                    0,
                    ptr::null(),
                    event
                )
            )
        })
    }

    /// Enqueues a copy from `source` at `offset`.
    pub fn download(&mut self, queue: &Arc<Queue>, source: &Memory, offset: usize) -> Result<()> {
        let (api, bytes, host) = (queue.context.api(), self.memory.bytes, self.address.0);
        // SAFETY: as for `upload`.
        self.transfer(queue, |event| unsafe {
            call!(
                api,
                clEnqueueReadBuffer(queue.raw.0, source.as_raw(), CL_FALSE, offset, bytes, host, 0, ptr::null(), event)
            )
        })
    }

    /// The latest transfer, unless it is known to be over.
    pub fn pending(&self) -> Option<&Event> {
        self.pending.as_ref()
    }

    fn transfer(&mut self, queue: &Arc<Queue>, enqueue: impl FnOnce(*mut cl_event) -> Result<()>) -> Result<()> {
        if !Arc::ptr_eq(queue, &self.queue) {
            self.bytes()?;
            self.queue = queue.clone();
        }
        if self.memory.bytes > 0 {
            self.pending = Some(Event::of(&queue.context, enqueue)?);
        }
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // SAFETY: the address is this buffer's mapping. The unmap is queued behind the last transfer, and keeps the
        // buffer alive until then.
        if unsafe { self.memory.enqueue_unmap(&self.queue, self.address) }.is_err() && self.bytes().is_err() {
            self.memory.leak();
        }
        let _ = self.queue.flush();
    }
}
