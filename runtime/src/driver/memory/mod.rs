//! `cl_mem` objects, and the rules that keep the host and the queues out of each other's way.

mod create;
mod mapped;
mod usage;

use std::{
    mem,
    sync::{Arc, OnceLock},
};

pub(crate) use create::Import;
pub(crate) use mapped::{Access, Mapped};

use super::{ClContext, Event, Queue, Raw};
use crate::{Error, Result};

/// Gives the queue that the application uses now.
type SharedQueue = Box<dyn Fn() -> Arc<Queue> + Send + Sync>;

/// Owns a `cl_mem`, and whatever lies behind it.
pub(crate) struct Memory {
    raw: Raw,
    pub context: Arc<ClContext>,
    pub bytes: usize,
    /// Set once the application has the handle too, and may queue work of its own on it.
    pub exposed: OnceLock<SharedQueue>,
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
            exposed: OnceLock::new(),
            host_address: None,
            backing: backing.map(Into::into),
            usage: usage::Tracker::default(),
        }
    }

    pub fn as_raw(&self) -> cl_sys::cl_mem {
        self.raw.0
    }

    /// The end of the application's own work, unless it has none or that is on `except`.
    fn foreign_work(&self, except: Option<&Arc<Queue>>) -> Result<Option<Event>> {
        let shared = self.exposed.get().map(|queue| queue());
        shared
            .filter(|shared| !except.is_some_and(|it| Arc::ptr_eq(it, shared)))
            .map(|queue| queue.marker())
            .transpose()
    }

    fn wait_for_foreign_work(&self) -> Result<()> {
        self.foreign_work(None)?.map_or(Ok(()), |end| end.wait())
    }

    /// Keeps the buffer for ever, for when the device may still use it and the driver does not know.
    pub(super) fn leak(&self) {
        // SAFETY: no pointers but handles.
        unsafe { (self.context.api().clRetainMemObject)(self.raw.0) };
    }
}

/// Whether `wait` sees the work end, well or badly. A failed call is tried once more, since no caller can.
fn ends(wait: impl Fn() -> Result<()>) -> bool {
    let waited = wait().or_else(|error| if matches!(error, Error::Driver { .. }) { wait() } else { Err(error) });
    matches!(waited, Ok(()) | Err(Error::Execution { .. }))
}

impl Drop for Memory {
    fn drop(&mut self) {
        // If the device does not finish, it may yet touch the memory: a leak is the only safe outcome.
        if self.backing.is_some() && !(ends(|| self.usage.wait_until_idle()) && ends(|| self.wait_for_foreign_work())) {
            mem::forget(self.backing.take());
        }
        // SAFETY: this gives up our one reference; queued work holds its own.
        unsafe { (self.context.api().clReleaseMemObject)(self.raw.0) };
    }
}
