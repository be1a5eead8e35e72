use std::{ptr, slice, sync::Arc};

use cl_sys::*;

use super::{Event, Memory, Queue, Raw, call, fork};
use crate::Result;

/// Pinned host memory, through which inputs and outputs move without a blocking call.
pub(crate) struct Staging {
    memory: Memory,
    /// It stays mapped, except while a kernel copies to or from an import that the driver cannot read or write.
    address: Option<Raw>,
    queue: Arc<Queue>,
    /// The driver's latest access. The host keeps out until it is complete.
    pending: Option<Event>,
}

impl Staging {
    /// `queue` should be idle: the first use waits for it.
    pub fn new(queue: &Arc<Queue>, bytes: usize) -> Result<Self> {
        let memory = Memory::allocate(&queue.context, CL_MEM_ALLOC_HOST_PTR, bytes)?;
        let mut staging = Self { memory, address: None, queue: queue.clone(), pending: None };
        staging.map()?;
        queue.flush()?;
        staging.bytes()?.fill(0);
        Ok(staging)
    }

    pub fn is_idle(&self) -> bool {
        self.pending.as_ref().is_none_or(|event| event.is_complete().unwrap_or(true))
    }

    /// Waits for the driver to finish with the bytes.
    pub fn bytes(&mut self) -> Result<&mut [u8]> {
        // A child need not have inherited the driver's mappings.
        fork::refuse_child()?;
        let address = self.map()?;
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
        // SAFETY: the bytes stay mapped while they are borrowed, and the driver is not using them.
        Ok(unsafe { slice::from_raw_parts_mut(address.0.cast(), self.memory.bytes) })
    }

    /// Enqueues a copy of all its bytes to `target` at `offset`, which the host must not be looking at.
    #[cfg(feature = "kernels")]
    pub fn upload(&mut self, queue: &Arc<Queue>, target: &Memory, offset: usize) -> Result<()> {
        self.upload_first(self.memory.bytes, queue, target, offset)
    }

    /// The same for its first `bytes`, and at least one.
    pub fn upload_first(&mut self, bytes: usize, queue: &Arc<Queue>, target: &Memory, offset: usize) -> Result<()> {
        let (api, bytes, target_handle) = (queue.context.api(), bytes.max(1).min(self.memory.bytes), target.as_raw());
        if target.is_kernel_only {
            return self.transfer_unmapped(queue, |own| queue.copy_with_kernel((own, 0), (target, offset), bytes));
        }
        // SAFETY: the host keeps out until the event is complete, and the unmap is queued behind it.
        self.transfer(queue, |host, event| unsafe {
            call!(
                api,
                clEnqueueWriteBuffer(queue.raw.0, target_handle, CL_FALSE, offset, bytes, host, 0, ptr::null(), event)
            )
        })
    }

    /// Enqueues a copy from `source` at `offset`.
    pub fn download(&mut self, queue: &Arc<Queue>, source: &Memory, offset: usize) -> Result<()> {
        self.download_first(self.memory.bytes, queue, source, offset)
    }

    /// The same into its first `bytes`, and at least one.
    pub fn download_first(&mut self, bytes: usize, queue: &Arc<Queue>, source: &Memory, offset: usize) -> Result<()> {
        let (api, bytes) = (queue.context.api(), bytes.max(1).min(self.memory.bytes));
        if source.is_kernel_only {
            return self.transfer_unmapped(queue, |own| queue.copy_with_kernel((source, offset), (own, 0), bytes));
        }
        // SAFETY: as for `upload`.
        self.transfer(queue, |host, event| unsafe {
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

    /// Enqueues a command that takes the bytes' address.
    fn transfer(
        &mut self,
        queue: &Arc<Queue>,
        enqueue: impl FnOnce(*mut c_void, *mut cl_event) -> Result<()>,
    ) -> Result<()> {
        self.move_to(queue)?;
        if self.memory.bytes > 0 {
            let host = self.map()?;
            self.pending = Some(Event::of(&queue.context, |event| enqueue(host.0, event))?);
        }
        Ok(())
    }

    /// Enqueues a launch that takes the buffer, between an unmap and a new mapping. Nothing waits.
    fn transfer_unmapped(&mut self, queue: &Arc<Queue>, launch: impl FnOnce(&Memory) -> Result<Event>) -> Result<()> {
        self.move_to(queue)?;
        if self.memory.bytes > 0 {
            self.unmap()?;
            launch(&self.memory)?;
            self.map()?;
        }
        Ok(())
    }

    fn move_to(&mut self, queue: &Arc<Queue>) -> Result<()> {
        if !Arc::ptr_eq(queue, &self.queue) {
            self.bytes()?;
            self.queue = queue.clone();
        }
        Ok(())
    }

    /// Enqueues a mapping, unless there is one. Its address is valid once nothing is pending.
    fn map(&mut self) -> Result<Raw> {
        if let Some(address) = self.address {
            return Ok(address);
        }
        let (address, mapped) = self.memory.enqueue_map(&self.queue, CL_MAP_READ | CL_MAP_WRITE)?;
        (self.address, self.pending) = (Some(address), Some(mapped));
        Ok(address)
    }

    fn unmap(&mut self) -> Result<()> {
        if let Some(address) = self.address {
            // SAFETY: the address is this buffer's mapping, and is forgotten here. The unmap is queued behind the last
            // transfer, and keeps the buffer alive until then.
            unsafe { self.memory.enqueue_unmap(&self.queue, address) }?;
            self.address = None;
        }
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if self.unmap().is_err() && self.bytes().is_err() {
            self.memory.leak();
        }
        let _ = self.queue.flush();
    }
}
