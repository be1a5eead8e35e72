//! Recording what runs, and reports on it.

mod json;
mod report;
#[cfg(all(feature = "streamline", any(target_os = "linux", target_os = "android")))]
mod streamline;

use std::{
    cell::Cell,
    collections::VecDeque,
    fmt,
    marker::PhantomData,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use bamako_core::{
    plan::Step,
    profile::{self, Ring},
};

pub use report::{LayerTimes, Report};

use crate::{
    Event,
    sync::{SpinLock, lock},
};

/// Launches whose times are not known yet are looked at after every wait, and after this many more of them.
const COLLECT_EVERY: u64 = 64;

/// What an event of the profiler is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Label {
    /// The name of the layer or scope.
    pub name: String,
    /// The kind of operator. It is empty for a scope, such as a whole run.
    pub operator: String,
    /// Arithmetic operations; a multiply-add counts as two.
    pub operations: u64,
    /// The bytes that must be read and written at least once.
    pub traffic: u64,
}

impl Label {
    #[doc(hidden)] // For `bamako-gles`.
    pub fn scope(name: &str) -> Arc<Self> {
        Arc::new(Self { name: name.into(), ..Self::default() })
    }
}

/// The label of each step. A layer's steps share one, which is how a report knows them.
pub fn layer_labels(steps: &[Step]) -> impl Iterator<Item = Arc<Label>> {
    let layers = steps.chunk_by(|a, b| a.layer == b.layer && a.operator == b.operator && a.output == b.output);
    layers.flat_map(|layer| {
        let sum = |cost: fn(&Step) -> u64| layer.iter().map(cost).fold(0, u64::saturating_add);
        let (name, operator) = (layer[0].layer.into(), layer[0].operator.into());
        let label =
            Label { name, operator, operations: sum(|step| step.operations), traffic: sum(|step| step.traffic) };
        std::iter::repeat_n(Arc::new(label), layer.len())
    })
}

type Record = profile::Event<Arc<Label>>;

/// Keeps the latest events of the schedulers that it is given to. Clones are the same profiler.
///
/// It adds no waits: device times are picked up once they are there. Recording a run allocates nothing.
///
/// ```
/// use bamako::{Context, Profiler, SchedulerOptions};
///
/// let profiler = Profiler::new(10_000);
/// let context = Context::new()?.with_scheduler(&SchedulerOptions::default().profiler(&profiler))?;
/// {
///     let _frame = profiler.scope("frame");
///     // Run the networks and functions that were made from `context`.
///     context.scheduler().sync()?;
/// }
/// println!("{}", profiler.report());
/// # Ok::<(), bamako::Error>(())
/// ```
#[derive(Clone)]
pub struct Profiler(Arc<Shared>);

struct Shared {
    origin: Instant,
    capacity: usize,
    ring: SpinLock<Ring<Box<[Option<Record>]>>>,
    /// Events before this one have been cleared.
    first: AtomicU64,
    /// Launches with their records' numbers. The driver is asked under this lock, so it is a sleeping one.
    pending: Mutex<VecDeque<(u64, Event)>>,
}

thread_local! {
    /// The innermost open scope: its profiler's address and its number.
    static INNERMOST: Cell<(usize, u64)> = const { Cell::new((0, 0)) };
    static THREAD: u32 = {
        static THREADS: AtomicU32 = AtomicU32::new(1);
        THREADS.fetch_add(1, Ordering::Relaxed)
    };
}

impl Profiler {
    /// A profiler with room for this many events, at about 100 bytes each. A run takes one, and one for each launch.
    pub fn new(events: usize) -> Self {
        let capacity = events.max(1);
        Self(Arc::new(Shared {
            origin: Instant::now(),
            capacity,
            ring: SpinLock::new(Ring::new(vec![None; capacity].into())),
            first: AtomicU64::new(0),
            pending: Mutex::new(VecDeque::with_capacity(capacity)),
        }))
    }

    /// Times a stretch of the application by the wall clock. What this thread records meanwhile becomes part of it.
    pub fn scope(&self, name: &str) -> Scope<'_> {
        self.open(&Label::scope(name))
    }

    /// Leaves the events so far out of later reports, as after a warm-up.
    pub fn clear(&self) {
        self.0.first.store(self.0.ring.lock().opened(), Ordering::Relaxed);
    }

    /// The events so far. Launches that are still queued have no device time yet, so wait for them first.
    pub fn report(&self) -> Report {
        self.collect_times();
        let opened = self.0.ring.lock().opened();
        let first = self.0.first.load(Ordering::Relaxed).max(opened.saturating_sub(self.0.capacity as u64));
        Report::new((first..opened).filter_map(|id| self.0.ring.lock().get_mut(id).cloned()).collect())
    }

    #[doc(hidden)] // For `bamako-gles`.
    pub fn open(&self, label: &Arc<Label>) -> Scope<'_> {
        let (address, outer) = (Arc::as_ptr(&self.0).addr(), INNERMOST.get());
        let (parent, thread, now) = ((outer.0 == address).then_some(outer.1), THREAD.with(|id| *id), self.now());
        let (id, _pushed_out) = self.0.ring.lock().open(label.clone(), parent, thread, now);
        INNERMOST.set((address, id));
        Scope { profiler: self, id, outer, on_this_thread: PhantomData }
    }

    /// Takes the times of the launches that are complete, and lets go of their events.
    pub(crate) fn collect_times(&self) {
        lock(&self.0.pending).retain(|(id, event)| match event.is_complete() {
            Ok(false) => true,
            Ok(true) => {
                self.record_times(*id, event);
                false
            }
            Err(_) => false,
        });
    }

    /// The device's clock has an origin of its own. The moment of enqueueing, which both clocks saw, links the two.
    fn record_times(&self, id: u64, event: &Event) -> Option<()> {
        let (queued, ran) = (event.queued_at().ok()?, event.ran().ok()?);
        let mut ring = self.0.ring.lock();
        let record: &mut Record = ring.get_mut(id)?;
        let start = record.host.start.saturating_add(ran.start.saturating_sub(queued));
        record.device = Some(start..start.saturating_add(ran.end.saturating_sub(ran.start)));
        Some(())
    }

    fn now(&self) -> u64 {
        self.0.origin.elapsed().as_nanos() as u64
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler").field("capacity", &self.0.capacity).finish_non_exhaustive()
    }
}

/// An open event, which ends when this is dropped.
#[derive(Debug)]
#[must_use = "the event ends when this is dropped"]
pub struct Scope<'a> {
    profiler: &'a Profiler,
    id: u64,
    outer: (usize, u64),
    on_this_thread: PhantomData<*const ()>,
}

impl Scope<'_> {
    /// Ends the scope of a launch that has kept the device busy for this long.
    #[doc(hidden)] // For `bamako-gles`.
    pub fn close_after(self, on_device: Duration) {
        if let Some(record) = self.profiler.0.ring.lock().get_mut::<Arc<Label>>(self.id) {
            record.device = Some(record.host.start..record.host.start.saturating_add(on_device.as_nanos() as u64));
        }
    }

    /// Ends the scope of a launch, whose device time will come from `event`.
    pub(crate) fn close_with(self, event: Event) {
        let (profiler, id) = (self.profiler, self.id);
        drop(self);
        let mut pending = lock(&profiler.0.pending);
        if pending.len() == profiler.0.capacity {
            pending.pop_front();
        }
        pending.push_back((id, event));
        let oldest_is_done = id % COLLECT_EVERY == 0 && pending[0].1.is_complete() != Ok(false);
        drop(pending);
        if oldest_is_done {
            profiler.collect_times();
        }
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        let now = self.profiler.now();
        if let Some(record) = self.profiler.0.ring.lock().get_mut::<Arc<Label>>(self.id) {
            record.host.end = now;
        }
        INNERMOST.set(self.outer);
    }
}
