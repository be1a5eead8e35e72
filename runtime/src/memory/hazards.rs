//! Keeps the host and the queues out of each other's way on one buffer.
//!
//! Two things are tracked, and they are easy to confuse.
//!
//! - **Queued work:** the last write, and the reads since then, one for each queue. A new read must follow that write,
//!   and a new write all of them. A queue keeps its own work in order, so only work on another queue costs anything: a
//!   barrier, which the device waits at and the host does not. Reads on different queues do not follow each other.
//! - **Claims:** who is enqueueing or copying at this moment. Until it is done, the end of its work is not known, so
//!   nothing can be put behind it. Any number of readers can hold a claim together; a writer holds it alone. A thread
//!   that needs several takes them in the order of the buffers' addresses, and so none can deadlock.
//!
//! The host waits for the device without a claim; `host.rs` says how.

use std::sync::{
    Arc, Condvar, Mutex, MutexGuard, PoisonError,
    atomic::{AtomicBool, Ordering},
};

use bamako_core::heapless;

use crate::{
    Error, Event, Result, Scheduler,
    driver::{Memory, Queue},
    queued::{QueuedWork, Retired},
    sync::lock,
};

/// The queues whose reads are told apart, and so also the threads that can hold a claim for reading together.
pub(super) const MAX_READERS: usize = 8;

/// How often a waiting thread lets others go first, before it makes them wait for it.
pub(super) const PATIENCE: usize = 4;

/// What is done with a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// Writing, with or without reading.
    Write,
}

/// Whose the memory behind a buffer is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    /// The driver's or Bamako's, so that nobody minds when it is freed.
    Bamako,
    /// The application may reuse it as soon as the buffer is dropped.
    Application,
}

/// A buffer, with its queued work and its claims.
pub(crate) struct Tracked {
    /// It is there until `drop`.
    memory: Option<Memory>,
    owner: Owner,
    /// Of the context that made it.
    pub(super) scheduler: Scheduler,
    /// Set once the application has the handle too, and may queue work of its own on that scheduler's queue.
    is_exposed: AtomicBool,
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Default)]
pub(super) struct State {
    pub write: Option<QueuedWork>,
    reads: heapless::Vec<Read, MAX_READERS>,
    /// The unmap after the host's last read. Only a write must follow it.
    pub host_read: Option<QueuedWork>,
    /// The claims for the device so far: all of them, and those for writing.
    pub claims_made: u64,
    pub writes_made: u64,
    /// The claims that are held now.
    readers: usize,
    has_writer: bool,
    /// Whether a thread is on its way to a mapping, or has one.
    pub has_host_user: bool,
    /// Whether that mapping is in the application's hands. It may be the caller's own, so it cannot be waited for.
    pub is_lent: bool,
    /// What a mapping was for, from when its view is gone until the driver has been told to undo it.
    pub left_mapped: Option<Access>,
    sleepers: usize,
    /// The sleeping writers that have run out of patience.
    insisting_writers: usize,
}

/// The reads on one queue since the last write.
struct Read {
    work: QueuedWork,
    /// The claims that are adding to it now.
    open_claims: usize,
    /// Whether such claims overlapped, so that the event of none is sure to be the last.
    interleaved: bool,
}

impl Tracked {
    pub(super) fn new(memory: Memory, owner: Owner, scheduler: &Scheduler) -> Self {
        let (is_exposed, state, released) = Default::default();
        Self { memory: Some(memory), owner, scheduler: scheduler.clone(), is_exposed, state, released }
    }

    #[inline]
    pub fn memory(&self) -> &Memory {
        self.memory.as_ref().expect("only `drop` takes it")
    }

    /// Whether its work should always end with an event, because dropping the buffer waits for that work.
    pub fn needs_events(&self) -> bool {
        self.owner == Owner::Application
    }

    /// Claims the buffer for enqueueing on `queue`, and puts that queue behind the work that must come first.
    #[inline]
    pub fn claim(&self, access: Access, queue: &Arc<Queue>) -> Result<()> {
        if let Some(mut foreign) = self.foreign_work().filter(|work| !work.is_on(queue)) {
            queue.wait_for(&foreign.end()?)?;
        }
        let mut state = self.acquire(access)?;
        let ordered = self.finish_unmap(&mut state).and_then(|()| state.record(access, queue));
        if ordered.is_err() {
            self.give_back(&mut state, access);
        }
        ordered
    }

    /// Ends a claim. With the `event` of the claim's last work, others need not wait for the rest of the queue.
    #[inline]
    pub fn release(&self, access: Access, queue: &Arc<Queue>, event: Option<&Event>) {
        let event = event.and_then(|event| event.try_clone().ok());
        let mut state = self.lock();
        match access {
            Access::Write => state.close_write(event),
            Access::Read => state.close_read(queue, event),
        }
        self.give_back(&mut state, access);
    }

    /// Enqueues a write under a claim. `enqueue` gives its event, if it has one.
    pub fn write_with(&self, queue: &Arc<Queue>, enqueue: impl FnOnce() -> Result<Option<Event>>) -> Result<()> {
        self.claim(Access::Write, queue)?;
        let enqueued = enqueue().and_then(|event| match event {
            None if self.needs_events() => queue.unflushed_marker().map(Some),
            event => Ok(event),
        });
        self.release(Access::Write, queue, enqueued.as_ref().ok().and_then(Option::as_ref));
        enqueued.map(drop)
    }

    /// Gives the last write an event. A long reader calls this first, or else a reader on another queue could only wait
    /// for the whole of the writer's queue, that long read included.
    pub fn mark_end_of_write(&self) -> Result<()> {
        let mut state = self.lock();
        // While a writer holds its claim, the write is not all there.
        let is_whole = !state.has_writer;
        state.write.as_mut().filter(|_| is_whole).map_or(Ok(()), |write| write.mark_end().map(drop))
    }

    /// Notes that the application has the handle, and puts its queue behind the work so far.
    pub(super) fn expose(&self) -> Result<()> {
        self.write_with(&self.scheduler.queue(), || Ok(None))?;
        self.is_exposed.store(true, Ordering::Release);
        Ok(())
    }

    #[inline]
    pub(super) fn is_exposed(&self) -> bool {
        self.is_exposed.load(Ordering::Acquire)
    }

    /// What the application may have queued itself. It counts as a write.
    #[inline]
    pub(super) fn foreign_work(&self) -> Option<QueuedWork> {
        self.is_exposed().then(|| QueuedWork::on(&self.scheduler.queue()))
    }

    #[inline]
    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Takes a claim, and sleeps while others hold ones that exclude it.
    #[inline]
    pub(super) fn acquire(&self, access: Access) -> Result<MutexGuard<'_, State>> {
        let (mut state, mut wakings) = (self.lock(), 0);
        while !state.is_lent && !state.admits(access) {
            // Readers whose claims overlap could otherwise keep a writer out for ever.
            let insists = usize::from(access == Access::Write && wakings >= PATIENCE);
            state.insisting_writers += insists;
            state = self.sleep(state);
            state.insisting_writers -= insists;
            wakings += 1;
        }
        match access {
            _ if state.is_lent => return Err(Error::Mapped),
            Access::Read => state.readers += 1,
            Access::Write => state.has_writer = true,
        }
        Ok(state)
    }

    #[inline]
    pub(super) fn give_back(&self, state: &mut State, access: Access) {
        match access {
            Access::Read => state.readers -= 1,
            Access::Write => state.has_writer = false,
        }
        self.wake(state);
    }

    pub(super) fn sleep<'a>(&self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        state.sleepers += 1;
        state = self.released.wait(state).unwrap_or_else(PoisonError::into_inner);
        state.sleepers -= 1;
        state
    }

    #[inline]
    pub(super) fn wake(&self, state: &State) {
        if state.sleepers > 0 {
            self.released.notify_all();
        }
    }
}

impl State {
    #[inline]
    fn admits(&self, access: Access) -> bool {
        match access {
            Access::Read => !self.has_writer && self.insisting_writers == 0 && self.readers < MAX_READERS,
            Access::Write => !self.has_writer && self.readers == 0,
        }
    }

    /// The work that an access must follow. Each read follows the write, so a writer need not look at both.
    #[inline]
    pub fn conflicts(&mut self, access: Access) -> impl Iterator<Item = &mut QueuedWork> {
        let reads = if access == Access::Write { &mut self.reads[..] } else { &mut [] };
        let write = self.write.as_mut().filter(|_| reads.is_empty());
        let host_read = self.host_read.as_mut().filter(|_| access == Access::Write);
        reads.iter_mut().map(|read| &mut read.work).chain(write).chain(host_read)
    }

    /// Forgets the work that the host has waited for, which is all that conflicts but that on its own `queue`.
    pub fn forget_work_before(&mut self, access: Access, queue: &Arc<Queue>) {
        self.write.take_if(|write| !write.is_on(queue));
        if access == Access::Write {
            self.reads.clear();
        }
    }

    /// Puts `queue` behind what conflicts with `access`, and notes that work is being added to it.
    #[inline]
    fn record(&mut self, access: Access, queue: &Arc<Queue>) -> Result<()> {
        let known_reader = self.reads.iter().position(|read| access == Access::Read && read.work.is_on(queue));
        if known_reader.is_none() {
            for earlier in self.conflicts(access).filter(|work| !work.is_on(queue)) {
                queue.wait_for(&earlier.end()?)?;
            }
        }
        match (access, known_reader) {
            (Access::Read, Some(index)) => {
                let read = &mut self.reads[index];
                (read.work.event, read.interleaved) = (None, read.open_claims > 0);
                read.open_claims += 1;
            }
            (Access::Read, None) => self.add_reader(queue)?,
            (Access::Write, _) => {
                self.reads.clear();
                self.host_read = None;
                match &mut self.write {
                    Some(write) if write.is_on(queue) => write.event = None,
                    write => *write = Some(QueuedWork::on(queue)),
                }
                self.writes_made += 1;
            }
        }
        self.claims_made += 1;
        Ok(())
    }

    /// If there is no room, the queue goes behind an earlier reader, and stands for both from then on.
    fn add_reader(&mut self, queue: &Arc<Queue>) -> Result<()> {
        let read = Read { work: QueuedWork::on(queue), open_claims: 1, interleaved: false };
        // Fewer than `MAX_READERS` other claims are held, so a full list has a read that none is adding to.
        if let Err(read) = self.reads.push(read)
            && let Some(earlier) = self.reads.iter_mut().find(|earlier| earlier.open_claims == 0)
        {
            queue.wait_for(&earlier.work.end()?)?;
            *earlier = read;
        }
        Ok(())
    }

    #[inline]
    fn close_write(&mut self, event: Option<Event>) {
        if let Some(write) = &mut self.write {
            write.event = event;
        }
    }

    #[inline]
    fn close_read(&mut self, queue: &Arc<Queue>, event: Option<Event>) {
        if let Some(read) = self.reads.iter_mut().find(|read| read.work.is_on(queue)) {
            read.open_claims -= 1;
            read.work.event = event.filter(|_| !read.interleaved);
        }
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        let foreign = self.foreign_work();
        let Some(backing) = self.memory.take().and_then(Memory::into_backing) else { return };
        let State { write, reads, host_read, .. } = std::mem::take(&mut *self.lock());
        let work =
            reads.into_iter().map(|read| read.work).chain([write, host_read, foreign].into_iter().flatten()).collect();
        let retired = Retired::new(backing, work);
        match self.owner {
            Owner::Bamako => self.scheduler.deferred_frees().add(retired),
            Owner::Application => drop(retired),
        }
    }
}
