use std::{
    ops::{Deref, DerefMut},
    ptr, slice,
    sync::{Arc, MutexGuard},
};

use cl_sys::*;

use super::{
    Memory,
    usage::{Holder, LastUse, Usage},
};
use crate::{
    Result,
    driver::{Event, Queue, Raw, call, create},
};

/// What the host does with a mapping, which tells a device with memory of its own what to transfer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Bamako reads it, and unmaps at once.
    Read,
    /// Bamako changes part of it, and unmaps at once.
    Update,
    /// Bamako writes all of it, and unmaps at once.
    Overwrite,
    /// The application holds it for as long as it likes.
    Lend,
}

/// The only view of a buffer: no work on it is queued, and none can be.
pub(crate) struct Mapped<'a> {
    memory: &'a Memory,
    /// The queue that mapped it, once one has.
    queue: Option<Arc<Queue>>,
    address: Raw,
}

impl Memory {
    /// Waits for the work on this buffer, and maps it.
    ///
    /// Where that work has an event, `idle_queue` does the mapping, so that later jobs in the same queue do not delay
    /// it.
    pub fn map(&self, access: Access, idle_queue: &Arc<Queue>) -> Result<Mapped<'_>> {
        let usage = self.take(if access == Access::Lend { Holder::Mapping } else { Holder::Call })?;
        let end = usage.last.as_ref().map(LastUse::end).transpose();
        drop(usage);
        let mut mapped = Mapped { memory: self, queue: None, address: Raw(ptr::null_mut()) };
        end?.map_or(Ok(()), |end| end.wait())?;
        self.wait_for_foreign_work()?;
        if let Some(address) = self.host_address {
            mapped.address = address;
            return Ok(mapped);
        }
        let flags = match access {
            Access::Read => CL_MAP_READ,
            Access::Overwrite => CL_MAP_WRITE_INVALIDATE_REGION,
            Access::Update | Access::Lend => CL_MAP_READ | CL_MAP_WRITE,
        };
        let ready;
        (mapped.address, ready) = self.enqueue_map(idle_queue, flags)?;
        mapped.queue = Some(idle_queue.clone());
        idle_queue.flush()?;
        ready.wait().map(|()| mapped)
    }

    /// The address is valid once the event is complete. A blocking map could not time out.
    pub(in crate::driver) fn enqueue_map(&self, queue: &Queue, flags: cl_map_flags) -> Result<(Raw, Event)> {
        let (api, bytes, mut address) = (self.context.api(), self.bytes.max(1), Raw(ptr::null_mut()));
        let ready = Event::of(&self.context, |event| {
            // SAFETY: the range is the whole buffer, and the wait list is empty.
            unsafe {
                create!(
                    api,
                    clEnqueueMapBuffer(queue.raw.0, self.raw.0, CL_FALSE, flags, 0, bytes, 0, ptr::null(), event)
                )
            }
            .map(|mapped| address = mapped)
        })?;
        Ok((address, ready))
    }

    /// # Safety
    /// `address` must come from `enqueue_map`, and not be used again.
    pub(in crate::driver) unsafe fn enqueue_unmap(&self, queue: &Queue, address: Raw) -> Result<Event> {
        // SAFETY: the caller's promise.
        Event::of(&self.context, |event| unsafe {
            call!(
                self.context.api(),
                clEnqueueUnmapMemObject(queue.raw.0, self.raw.0, address.0, 0, ptr::null(), event)
            )
        })
    }

    /// Takes the buffer for `holder`, first repeating an unmap that failed.
    #[inline]
    pub(super) fn take(&self, holder: Holder) -> Result<MutexGuard<'_, Usage>> {
        let mut usage = self.usage.take(holder)?;
        if let Some((address, last)) = usage.still_mapped.zip(usage.last.as_ref()) {
            // SAFETY: the address is a mapping whose user is gone.
            if let Err(error) = unsafe { self.enqueue_unmap(&last.queue, address) } {
                self.usage.give_back(usage);
                return Err(error);
            }
            usage.still_mapped = None;
        }
        Ok(usage)
    }
}

impl Mapped<'_> {
    /// Hands the memory back to the device. Dropping does the same, but cannot report a failure.
    pub fn unmap(mut self) -> Result<()> {
        self.enqueue_unmap()
    }

    fn enqueue_unmap(&mut self) -> Result<()> {
        let Some(queue) = self.queue.take() else { return Ok(()) };
        let mut usage = self.memory.usage.lock();
        let last = usage.last.insert(LastUse { queue, event: None });
        // SAFETY: the queue mapped this address, and `self` is about to go.
        match unsafe { self.memory.enqueue_unmap(&last.queue, self.address) } {
            Ok(unmapped) => {
                last.queue.flush()?;
                let unmapped = last.event.insert(unmapped);
                // The application's own work on its queue cannot wait for our event.
                if self.memory.exposed.get().is_some() { unmapped.wait() } else { Ok(()) }
            }
            Err(error) => {
                usage.still_mapped = Some(self.address);
                Err(error)
            }
        }
    }
}

impl Deref for Mapped<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: `map` returns only once these bytes are mapped, and the tracker admits no other user.
        unsafe { slice::from_raw_parts(self.address.0.cast(), self.memory.bytes) }
    }
}

impl DerefMut for Mapped<'_> {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`.
        unsafe { slice::from_raw_parts_mut(self.address.0.cast(), self.memory.bytes) }
    }
}

impl Drop for Mapped<'_> {
    fn drop(&mut self) {
        let _ = self.enqueue_unmap();
        self.memory.usage.give_back(self.memory.usage.lock());
    }
}
