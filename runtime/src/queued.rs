//! Work that is queued, and memory that waits for the end of it.

use std::{
    mem,
    sync::{Arc, Mutex},
};

use crate::{
    Error, Event, Result,
    driver::{Backing, Queue},
    sync::lock,
};

/// Work on one queue, with its last event if that is known. Most launches have none, since events cost time.
pub(crate) struct QueuedWork {
    pub queue: Arc<Queue>,
    pub event: Option<Event>,
}

impl QueuedWork {
    /// What is in the queue when somebody first asks for its end.
    pub fn on(queue: &Arc<Queue>) -> Self {
        Self { queue: queue.clone(), event: None }
    }

    #[inline]
    pub fn is_on(&self, queue: &Arc<Queue>) -> bool {
        Arc::ptr_eq(&self.queue, queue)
    }

    /// Gives it an event if it has none, so that what is queued later does not count as a part of it.
    pub fn mark_end(&mut self) -> Result<&Event> {
        let event = self.event.take().map_or_else(|| self.queue.unflushed_marker(), Ok)?;
        Ok(self.event.insert(event))
    }

    /// Its end, flushed, so that the host or another queue can wait for it.
    pub fn end(&mut self) -> Result<Event> {
        let end = self.mark_end()?.try_clone()?;
        self.queue.flush().map(|()| end)
    }

    /// Whether it is over, well or badly.
    fn has_ended(&mut self) -> bool {
        matches!(self.end().and_then(|end| end.is_complete()), Ok(true) | Err(Error::Execution { .. }))
    }

    /// Waits, and tells whether it is over. A failed call is tried once more, since no caller can.
    fn ends(&mut self) -> bool {
        let mut waited = self.end().and_then(|end| end.wait());
        if let Err(Error::Driver { .. }) = waited {
            waited = self.end().and_then(|end| end.wait());
        }
        matches!(waited, Ok(()) | Err(Error::Execution { .. }))
    }
}

/// The memory behind a dropped buffer. Dropping this waits for the work on it, and then frees it.
pub(crate) struct Retired {
    backing: Option<Backing>,
    work: Vec<QueuedWork>,
}

impl Retired {
    pub fn new(backing: Backing, work: Vec<QueuedWork>) -> Self {
        Self { backing: Some(backing), work }
    }

    fn is_idle(&mut self) -> bool {
        self.work.retain_mut(|work| !work.has_ended());
        self.work.is_empty()
    }
}

impl Drop for Retired {
    fn drop(&mut self) {
        // If the device does not finish, it may yet touch the memory: a leak is the only safe outcome.
        if !self.work.iter_mut().all(QueuedWork::ends) {
            mem::forget(self.backing.take());
        }
    }
}

/// A context's memory that is dropped, but that the device may still be using.
///
/// The driver keeps an ordinary buffer alive for queued work, but not shared virtual memory or imported pages. Waiting
/// for that work would make dropping a tensor as slow as the queue is long. So such memory is freed later: when a
/// buffer is made or dropped, after a wait for the device, or with the context.
#[derive(Default)]
pub(crate) struct DeferredFrees(Mutex<Vec<Retired>>);

impl DeferredFrees {
    pub fn add(&self, retired: Retired) {
        lock(&self.0).push(retired);
        self.free_idle();
    }

    /// Frees what the device is done with. It never waits: not for the device, and not for a thread that is doing this.
    pub fn free_idle(&self) {
        if let Ok(mut all) = self.0.try_lock() {
            all.retain_mut(|retired| !retired.is_idle());
        }
    }
}
