//! Feeding a queue: when to flush it, how far the host may run ahead, and what is recorded about each launch.
//!
//! The current queue and the count of unflushed launches are under a spin lock, which is never held across a call to
//! the driver. Whatever can block, such as waiting for room under an in-flight limit, has a sleeping lock of its own.

use std::{
    collections::VecDeque,
    env, fmt, mem,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use cl_sys::cl_command_queue;

use crate::{
    Error, Event, Priority, Profiler, Result,
    driver::{ClContext, Queue},
    profiler::Label,
    queued::DeferredFrees,
    sync::{SpinLock, lock},
};

/// Arm's driver starts nothing before a flush, so a long network is handed over in pieces of this many launches.
const MALI_CHAIN: usize = 16;

/// How a [`Scheduler`] feeds its queue.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SchedulerOptions {
    priority: Option<Priority>,
    chain: Option<usize>,
    in_flight_limit: Option<usize>,
    profiler: Option<Profiler>,
    synchronous: bool,
}

impl SchedulerOptions {
    /// Asks for a priority. [`Scheduler::priority`] tells whether the driver took it.
    pub fn priority(self, priority: Priority) -> Self {
        Self { priority: Some(priority), ..self }
    }

    /// Flushes after this many launches, if nothing else has. The default is 16 on a Mali, and never elsewhere.
    pub fn chain(self, launches: usize) -> Self {
        Self { chain: Some(launches), ..self }
    }

    /// Keeps at most this many launches queued, so that other users of the GPU get their turn. Enqueueing then blocks.
    pub fn in_flight_limit(self, launches: usize) -> Self {
        Self { in_flight_limit: Some(launches.max(1)), ..self }
    }

    /// Records every launch and run.
    pub fn profiler(self, profiler: &Profiler) -> Self {
        Self { profiler: Some(profiler.clone()), ..self }
    }

    /// Waits after each launch, so that a fault is reported by the kernel that caused it. Also `BAMAKO_SYNC=1`.
    pub fn synchronous(self, synchronous: bool) -> Self {
        Self { synchronous, ..self }
    }

    pub(crate) fn new_queue(&self, context: &Arc<ClContext>) -> Result<Arc<Queue>> {
        Queue::new(context, self.priority, self.profiler.is_some())
    }
}

/// An in-order queue and the policy for feeding it. Clones are the same scheduler, and can be used from any thread.
#[derive(Clone)]
pub struct Scheduler(Arc<Shared>);

struct Shared {
    state: SpinLock<State>,
    /// The address of the state's queue, so that a launch need not take the lock to see that it is unchanged.
    current: AtomicUsize,
    chain: usize,
    /// A thread waits for room while it holds this lock, so it is a sleeping one.
    in_flight: Option<Mutex<InFlight>>,
    profiler: Option<Profiler>,
    synchronous: bool,
    upkeep: Arc<MemoryUpkeep>,
}

/// What the buffers of one context share. A buffer reaches it through its scheduler, and not through its context,
/// which may own an allocator that owns the buffer.
struct MemoryUpkeep {
    mapping_queue: Arc<Queue>,
    deferred_frees: DeferredFrees,
}

/// The launches under an in-flight limit.
struct InFlight {
    limit: usize,
    launches: VecDeque<Event>,
}

struct State {
    queue: Arc<Queue>,
    unflushed: usize,
}

impl Scheduler {
    /// A context's first scheduler.
    pub(crate) fn new(queue: Arc<Queue>, options: &SchedulerOptions) -> Result<Self> {
        let mapping_queue = Queue::new(&queue.context, None, false)?;
        let upkeep = MemoryUpkeep { mapping_queue, deferred_frees: DeferredFrees::default() };
        Ok(Self::assemble(queue, options, Arc::new(upkeep)))
    }

    /// A further scheduler of the same context, on a new queue.
    pub(crate) fn sibling(&self, options: &SchedulerOptions) -> Result<Self> {
        Ok(Self::assemble(options.new_queue(&self.queue().context)?, options, self.0.upkeep.clone()))
    }

    fn assemble(queue: Arc<Queue>, options: &SchedulerOptions, upkeep: Arc<MemoryUpkeep>) -> Self {
        let in_flight = |limit: usize| InFlight { limit, launches: VecDeque::with_capacity(limit.min(1024)) };
        let mali = queue.context.device.info().target.is_mali();
        Self(Arc::new(Shared {
            current: AtomicUsize::new(Arc::as_ptr(&queue).addr()),
            state: SpinLock::new(State { queue, unflushed: 0 }),
            chain: options.chain.unwrap_or(if mali { MALI_CHAIN } else { usize::MAX }),
            in_flight: options.in_flight_limit.map(in_flight).map(Mutex::new),
            profiler: options.profiler.clone(),
            synchronous: options.synchronous || env::var_os("BAMAKO_SYNC").is_some_and(|value| value == "1"),
            upkeep,
        }))
    }

    /// Hands all queued work to the device, without waiting for it.
    pub fn flush(&self) -> Result<()> {
        self.flush_queue(&self.queue())
    }

    /// An event that completes after all work queued so far, which is flushed.
    pub fn marker(&self) -> Result<Event> {
        self.0.state.lock().unflushed = 0;
        self.queue().marker()
    }

    /// Waits for all work queued so far.
    pub fn sync(&self) -> Result<()> {
        self.marker()?.wait()?;
        self.after_wait();
        Ok(())
    }

    /// The priority that the driver was given: `None` if none was asked for, or if the device takes no such hint.
    pub fn priority(&self) -> Option<Priority> {
        self.queue().priority
    }

    /// The profiler that it records to.
    pub fn profiler(&self) -> Option<&Profiler> {
        self.0.profiler.as_ref()
    }

    /// The `cl_command_queue`, which stays ours. It is valid until the queue is replaced or the scheduler is gone.
    pub fn as_raw(&self) -> cl_command_queue {
        self.queue().as_raw()
    }

    /// Drains the present queue, and goes on with the caller's, which must be in order and of the same context and
    /// device.
    ///
    /// # Safety
    /// `queue` must be a live queue of the context's OpenCL library.
    #[expect(unsafe_code)]
    pub unsafe fn set_raw_queue(&self, queue: cl_command_queue) -> Result<()> {
        // SAFETY: the caller's promise.
        let adopted = unsafe { Queue::adopt(&self.queue().context, queue) }?;
        self.sync()?;
        let mut state = self.0.state.lock();
        self.0.current.store(Arc::as_ptr(&adopted).addr(), Ordering::Relaxed);
        let old = mem::replace(&mut state.queue, adopted);
        drop(state);
        // Another thread may have used it meanwhile.
        old.flush()
    }

    #[inline]
    pub(crate) fn is_on(&self, queue: &Arc<Queue>) -> bool {
        self.0.current.load(Ordering::Relaxed) == Arc::as_ptr(queue).addr()
    }

    pub(crate) fn queue(&self) -> Arc<Queue> {
        self.0.state.lock().queue.clone()
    }

    pub(crate) fn flush_queue(&self, queue: &Queue) -> Result<()> {
        self.0.state.lock().unflushed = 0;
        queue.flush()
    }

    /// The queue that only maps and unmaps.
    #[inline]
    pub(crate) fn mapping_queue(&self) -> &Arc<Queue> {
        &self.0.upkeep.mapping_queue
    }

    pub(crate) fn deferred_frees(&self) -> &DeferredFrees {
        &self.0.upkeep.deferred_frees
    }

    /// Picks up what finished work has left: its device times, and memory to free.
    pub(crate) fn after_wait(&self) {
        if let Some(profiler) = self.profiler() {
            profiler.collect_times();
        }
        self.deferred_frees().free_idle();
    }

    /// Does all that goes with one launch on `queue`. `enqueue` makes the launch, and gives its event if asked to.
    #[inline]
    pub(crate) fn launch(
        &self,
        queue: &Queue,
        label: &Arc<Label>,
        enqueue: impl FnOnce(bool) -> Result<Option<Event>>,
    ) -> Result<()> {
        let shared = &*self.0;
        let mut in_flight = shared.in_flight.as_ref().map(lock);
        if let Some(in_flight) = &mut in_flight {
            self.wait_for_room(queue, in_flight)?;
        }
        let scope = self.profiler().map(|profiler| profiler.open(label));
        let needs_event = in_flight.is_some() || shared.synchronous || scope.is_some() && queue.timestamps;
        if let Some(event) = enqueue(needs_event)? {
            if let Some(in_flight) = &mut in_flight {
                in_flight.launches.push_back(event.try_clone()?);
            }
            if shared.synchronous {
                self.flush_queue(queue)?;
                event.wait()?;
            }
            if let Some(scope) = scope.filter(|_| queue.timestamps) {
                scope.close_with(event);
            }
        }
        self.count_launches(queue, 1)
    }

    /// Whether launches may bypass [`launch`](Self::launch), because nothing watches them one by one.
    pub(crate) fn allows_replay(&self) -> bool {
        self.0.in_flight.is_none() && self.0.profiler.is_none() && !self.0.synchronous
    }

    /// Notes launches that have been enqueued, and flushes if they make a chain.
    #[inline]
    pub(crate) fn count_launches(&self, queue: &Queue, launches: usize) -> Result<()> {
        if self.0.chain != usize::MAX && self.add_unflushed(launches) >= self.0.chain {
            self.flush_queue(queue)?;
        }
        Ok(())
    }

    fn wait_for_room(&self, queue: &Queue, in_flight: &mut InFlight) -> Result<()> {
        if in_flight.launches.len() < in_flight.limit {
            return Ok(());
        }
        self.flush_queue(queue)?;
        let waited = in_flight.launches[0].wait();
        // A launch that failed has left the queue too.
        if !matches!(waited, Err(Error::Timeout(_))) {
            in_flight.launches.pop_front();
        }
        waited
    }

    fn add_unflushed(&self, launches: usize) -> usize {
        let mut state = self.0.state.lock();
        state.unflushed += launches;
        state.unflushed
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Scheduler").field(&self.as_raw()).finish()
    }
}
