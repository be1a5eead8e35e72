//! `cl_mem` objects, and the rules that keep the host and the queues out of each other's way.

mod create;
mod mapped;
mod usage;

use std::{
    mem,
    sync::{Arc, atomic::AtomicBool},
};

pub(crate) use create::Import;
pub(crate) use mapped::{Access, Mapped};

use super::{ClContext, Raw};

/// Owns a `cl_mem`, and whatever lies behind it.
pub(crate) struct Memory {
    raw: Raw,
    pub context: Arc<ClContext>,
    pub bytes: usize,
    /// Whether the application has the handle too, and may have queued work of its own on it.
    pub exposed: AtomicBool,
    /// Where the host finds memory that Arm's driver has imported, since older drivers cannot map that.
    host_address: Option<Raw>,
    /// What the driver does not keep alive by itself. Only `drop` touches it.
    backing: Option<std::sync::Mutex<Box<dyn Send>>>,
    usage: usage::Tracker,
}

impl Memory {
    fn own(context: &Arc<ClContext>, raw: Raw, bytes: usize, backing: Option<Box<dyn Send>>) -> Self {
        Self {
            raw,
            context: context.clone(),
            bytes,
            exposed: AtomicBool::new(false),
            host_address: None,
            backing: backing.map(Into::into),
            usage: usage::Tracker::default(),
        }
    }

    pub fn as_raw(&self) -> cl_sys::cl_mem {
        self.raw.0
    }

    /// Keeps the buffer for ever, for when the device may still use it and the driver does not know.
    pub(super) fn leak(&self) {
        // SAFETY: no pointers but handles.
        unsafe { (self.context.api().clRetainMemObject)(self.raw.0) };
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // If the device does not finish, it may yet touch the memory: a leak is the only safe outcome.
        if self.backing.is_some() && self.usage.wait_until_idle().is_err() {
            mem::forget(self.backing.take());
        }
        // SAFETY: this gives up our one reference; queued work holds its own.
        unsafe { (self.context.api().clReleaseMemObject)(self.raw.0) };
    }
}
