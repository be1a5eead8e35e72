use std::{
    collections::VecDeque,
    env, fmt, mem,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use bamako_core::LaunchRange;
use cl_sys::cl_command_queue;

use crate::{
    Event, Priority, Profiler, Result,
    driver::{ClContext, Kernel, Queue},
    profiler::Label,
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
    /// The limit and the launches under it. A thread waits for room while it holds this lock, so it is a sleeping one.
    in_flight: Option<(usize, Mutex<VecDeque<Event>>)>,
    profiler: Option<Profiler>,
    synchronous: bool,
}

struct State {
    queue: Arc<Queue>,
    unflushed: usize,
}

impl Scheduler {
    pub(crate) fn new(queue: Arc<Queue>, options: &SchedulerOptions) -> Self {
        let mali = queue.context.device.info().target.is_mali();
        Self(Arc::new(Shared {
            current: AtomicUsize::new(Arc::as_ptr(&queue).addr()),
            state: SpinLock::new(State { queue, unflushed: 0 }),
            chain: options.chain.unwrap_or(if mali { MALI_CHAIN } else { usize::MAX }),
            in_flight: options
                .in_flight_limit
                .map(|limit| (limit, Mutex::new(VecDeque::with_capacity(limit.min(1024))))),
            profiler: options.profiler.clone(),
            synchronous: options.synchronous || env::var_os("BAMAKO_SYNC").is_some_and(|value| value == "1"),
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
        self.collect_times();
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

    pub(crate) fn collect_times(&self) {
        if let Some(profiler) = self.profiler() {
            profiler.collect_times();
        }
    }

    /// # Safety
    /// As for [`Queue::launch`].
    #[inline]
    pub(crate) unsafe fn launch(
        &self,
        queue: &Queue,
        kernel: &Kernel,
        range: &LaunchRange,
        label: &Arc<Label>,
    ) -> Result<()> {
        let shared = &*self.0;
        let mut in_flight = shared.in_flight.as_ref().map(|(limit, launches)| (*limit, lock(launches)));
        if let Some((_, launches)) = in_flight.as_mut().filter(|(limit, launches)| launches.len() >= *limit) {
            self.flush_queue(queue)?;
            match launches[0].wait() {
                Err(timeout @ crate::Error::Timeout(_)) => return Err(timeout),
                ended => launches.pop_front().map_or(Ok(()), |_| ended)?,
            }
        }
        let scope = self.profiler().map(|profiler| profiler.open(label));
        let watched = in_flight.is_some() || shared.synchronous || scope.is_some() && queue.timestamps;
        // SAFETY: the caller's promise.
        let event = unsafe { queue.launch(kernel, range, watched) }?;
        if let Some(event) = event {
            if let Some((_, launches)) = &mut in_flight {
                launches.push_back(event.try_clone()?);
            }
            if shared.synchronous {
                self.flush_queue(queue)?;
                event.wait()?;
            }
            if let Some(scope) = scope.filter(|_| queue.timestamps) {
                scope.close_with(event);
            }
        }
        if shared.chain != usize::MAX && self.count_launch() >= shared.chain {
            self.flush_queue(queue)?;
        }
        Ok(())
    }

    fn count_launch(&self) -> usize {
        let mut state = self.0.state.lock();
        state.unflushed += 1;
        state.unflushed
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Scheduler").field(&self.as_raw()).finish()
    }
}
