//! The host's view of a buffer.
//!
//! Imported host memory is seen where it lies. Any other import that the driver cannot map is seen through a *shadow*:
//! an ordinary buffer, which a kernel fills before the mapping and copies back after it.

use std::{
    ops::{Deref, DerefMut},
    ptr, slice,
};

use cl_sys::*;

use super::Memory;
use crate::{
    Error, Result,
    driver::{Event, Queue, Raw, call, create},
    sync::lock,
};

/// What the host does with a mapping, which tells a device with memory of its own what to transfer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MapMode {
    Read,
    /// It changes a part.
    Update,
    /// It writes all of it.
    Overwrite,
}

#[derive(Default)]
pub(super) struct MapState {
    /// Whether a [`Mapped`] exists.
    is_viewed: bool,
    /// The address of a mapping that the driver has made, and not yet been told to undo.
    address: Option<Raw>,
    /// It is made for the first mapping that needs one, and kept for the next.
    shadow: Option<Box<Memory>>,
    /// Whether the host may have changed the shadow since it was last copied back.
    shadow_is_newer: bool,
}

/// The host's only view of a buffer. Dropping it leaves the buffer mapped, until [`Memory::unmap`].
pub(crate) struct Mapped<'a> {
    memory: &'a Memory,
    address: Raw,
}

impl Memory {
    /// Maps the buffer through `queue`, and waits for that. Even after a failure it must be unmapped.
    pub fn map(&self, mode: MapMode, queue: &Queue) -> Result<Mapped<'_>> {
        let mut state = lock(&self.mapping);
        if state.is_viewed || state.address.is_some() || state.shadow_is_newer {
            return Err(Error::Mapped);
        }
        let flags = match mode {
            MapMode::Read => CL_MAP_READ,
            MapMode::Update => CL_MAP_READ | CL_MAP_WRITE,
            MapMode::Overwrite => CL_MAP_WRITE_INVALIDATE_REGION,
        };
        let address = match self.host_address {
            Some(address) => address,
            None => {
                self.update_shadow(&mut state, mode, queue)?;
                let (address, ready) = state.shadow.as_deref().unwrap_or(self).enqueue_map(queue, flags)?;
                state.address = Some(address);
                queue.flush()?;
                ready.wait()?;
                state.shadow_is_newer = state.shadow.is_some() && mode != MapMode::Read;
                address
            }
        };
        state.is_viewed = true;
        Ok(Mapped { memory: self, address })
    }

    /// Whether a mapping is a copy, which reaches the buffer only some time after [`Memory::unmap`].
    pub fn maps_a_shadow(&self) -> bool {
        self.is_kernel_only && self.host_address.is_none()
    }

    /// Gives the buffer a shadow if it needs one, and enqueues a copy into it unless the host will overwrite that.
    fn update_shadow(&self, state: &mut MapState, mode: MapMode, queue: &Queue) -> Result<()> {
        if self.maps_a_shadow() && state.shadow.is_none() {
            state.shadow = Some(Box::new(Self::new(&self.context, self.bytes)?));
        }
        if let Some(shadow) = state.shadow.as_deref().filter(|_| mode != MapMode::Overwrite) {
            queue.copy_with_kernel((self, 0), (shadow, 0), self.bytes)?;
        }
        Ok(())
    }

    /// Hands the buffer back to the device, and returns the event of that, if it took a command. After a failure it
    /// can be called again.
    pub fn unmap(&self, queue: &Queue) -> Result<Option<Event>> {
        let mut state = lock(&self.mapping);
        if state.is_viewed {
            return Err(Error::Mapped);
        }
        let mapped = state.shadow.as_deref().unwrap_or(self);
        // SAFETY: the address is a mapping whose view is gone.
        let mut end = state.address.map(|address| unsafe { mapped.enqueue_unmap(queue, address) }).transpose()?;
        state.address = None;
        if let Some(shadow) = state.shadow.as_deref().filter(|_| state.shadow_is_newer) {
            end = Some(queue.copy_with_kernel((shadow, 0), (self, 0), self.bytes)?);
            state.shadow_is_newer = false;
        }
        Ok(end)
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
}

impl Deref for Mapped<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: these bytes are mapped for as long as this lives, and there is no other view of them.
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
        lock(&self.memory.mapping).is_viewed = false;
    }
}
