//! `cl_mem` objects.

mod blocking;
mod copy;
mod create;
mod mapped;

use std::sync::{Arc, Mutex};

pub(crate) use create::Import;
pub(crate) use mapped::{MapMode, Mapped};

use super::{ClContext, Raw, call, release};
use crate::{Error, Result};

/// Memory behind a buffer that the driver does not keep alive by itself. Dropping this frees it.
pub(crate) type Backing = Box<dyn Send>;

/// Owns a `cl_mem`.
pub(crate) struct Memory {
    raw: Raw,
    pub context: Arc<ClContext>,
    pub bytes: usize,
    /// Whether it is an import that the driver cannot map, read, write or fill; see `copy.rs`.
    pub is_kernel_only: bool,
    /// Where the host finds its own memory, once Arm's driver has imported that.
    host_address: Option<Raw>,
    /// Queued work may outlive the handle, so this is leaked unless [`Memory::into_backing`] takes it.
    backing: Mutex<Option<Backing>>,
    mapping: Mutex<mapped::MapState>,
}

impl Memory {
    fn own(context: &Arc<ClContext>, raw: Raw, bytes: usize, backing: Option<Backing>) -> Self {
        let (context, backing) = (context.clone(), Mutex::new(backing));
        Self { raw, context, bytes, is_kernel_only: false, host_address: None, backing, mapping: Mutex::default() }
    }

    pub fn as_raw(&self) -> cl_sys::cl_mem {
        self.raw.0
    }

    /// Refuses a buffer of another context, or one of fewer bytes than something `needs`.
    pub fn check_holds(&self, context: &ClContext, needs: usize) -> Result<()> {
        if self.context.raw != context.raw {
            return Err(Error::ForeignObject("buffer"));
        }
        if needs <= self.bytes { Ok(()) } else { Err(Error::BufferTooSmall { bytes: self.bytes, needs }) }
    }

    /// Releases the handle, and gives what lay behind it. That must be kept until the queued work on it has ended.
    pub fn into_backing(mut self) -> Option<Backing> {
        self.take_backing()
    }

    fn take_backing(&mut self) -> Option<Backing> {
        crate::sync::lock(&self.backing).take()
    }

    /// Keeps the buffer for ever, for when the device may still use it and the driver does not know.
    pub(super) fn leak(&self) {
        // SAFETY: no pointers but handles.
        let _ = unsafe { call!(self.context.api(), clRetainMemObject(self.raw.0)) };
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        std::mem::forget(self.take_backing());
        // SAFETY: this gives up our one reference; queued work holds its own.
        unsafe { release!(self.context.api(), clReleaseMemObject(self.raw.0)) };
    }
}
