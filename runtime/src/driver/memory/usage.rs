//! Who is using a buffer, and on which queue it was used last.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::Memory;
use crate::{
    Error, Result,
    driver::{Event, Queue, Raw},
};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Holder {
    #[default]
    Nobody,
    /// A thread that is enqueueing work or copying, and will let go by itself.
    Call,
    /// A mapping in the application's hands.
    Mapping,
}

/// The latest work on a buffer. All earlier work is ordered before it.
pub(super) struct LastUse {
    pub queue: Arc<Queue>,
    /// Its flushed event, if it had one. Otherwise it may be the last thing in the queue.
    pub event: Option<Event>,
}

impl LastUse {
    pub fn end(&self) -> Result<Event> {
        self.event.as_ref().map_or_else(|| self.queue.marker(), Event::try_clone)
    }
}

#[derive(Default)]
pub(super) struct Usage {
    holder: Holder,
    waiting: usize,
    pub last: Option<LastUse>,
    /// A mapping on the last queue that the driver failed to undo.
    pub still_mapped: Option<Raw>,
}

#[derive(Default)]
pub(super) struct Tracker {
    usage: Mutex<Usage>,
    released: Condvar,
}

impl Tracker {
    pub fn lock(&self) -> MutexGuard<'_, Usage> {
        self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sleeps while another call holds the buffer. A mapping may be the caller's own, so that is an error.
    pub fn take(&self, holder: Holder) -> Result<MutexGuard<'_, Usage>> {
        let mut usage = self.lock();
        while usage.holder == Holder::Call {
            usage.waiting += 1;
            usage = self.released.wait(usage).unwrap_or_else(PoisonError::into_inner);
            usage.waiting -= 1;
        }
        if usage.holder == Holder::Mapping {
            return Err(Error::Mapped);
        }
        usage.holder = holder;
        Ok(usage)
    }

    pub fn give_back(&self, mut usage: MutexGuard<'_, Usage>) {
        usage.holder = Holder::Nobody;
        if usage.waiting > 0 {
            self.released.notify_all();
        }
    }

    pub fn wait_until_idle(&self) -> Result<()> {
        self.lock().last.as_ref().map_or(Ok(()), |last| last.end()?.wait())
    }
}

impl Memory {
    /// Reserves the buffer for enqueueing on `queue`, behind its earlier work on any other queue.
    /// A thread that claims several must do so in the order of their addresses.
    #[inline]
    pub fn claim(&self, queue: &Arc<Queue>) -> Result<()> {
        if let Some(end) = self.foreign_work(Some(queue))? {
            queue.wait_for(&end)?;
        }
        let mut usage = self.take(Holder::Call)?;
        match &mut usage.last {
            Some(last) if Arc::ptr_eq(&last.queue, queue) => last.event = None,
            last => {
                if let Some(Err(error)) = last.as_ref().map(|last| queue.wait_for(&last.end()?)) {
                    self.usage.give_back(usage);
                    return Err(error);
                }
                *last = Some(LastUse { queue: queue.clone(), event: None });
            }
        }
        Ok(())
    }

    /// Ends a claim. With the flushed `event` of the claim's last work, others need not wait for the rest of the queue.
    #[inline]
    pub fn release(&self, event: Option<&Event>) {
        let mut usage = self.usage.lock();
        if let Some((last, event)) = usage.last.as_mut().zip(event) {
            last.event = event.try_clone().ok();
        }
        self.usage.give_back(usage);
    }

    /// Runs `enqueue` under a claim.
    pub fn claimed<T>(&self, queue: &Arc<Queue>, enqueue: impl FnOnce() -> Result<T>) -> Result<T> {
        self.claim(queue)?;
        let result = enqueue();
        self.release(None);
        result
    }
}
