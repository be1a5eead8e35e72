//! Putting work in order, and waiting for it.

use std::{
    cell::{Cell, RefCell},
    fmt,
    time::{Duration, Instant},
};

use bamako::Profiler;

use crate::{
    Context, Result,
    driver::{Barrier, Current, SyncObject},
    hazards::{Access, Hazards},
};

/// How far a context's work has come. Launches are numbered from 1.
#[derive(Default)]
pub(crate) struct Queue {
    timeout: Option<Duration>,
    hazards: RefCell<Hazards>,
    launched: Cell<u64>,
    /// The last launch whose writes a barrier has shown to the host, and the last that is known to have ended.
    visible: Cell<u64>,
    completed: Cell<u64>,
    barriers: Cell<u64>,
    profiler: RefCell<Option<Profiler>>,
}

impl Queue {
    pub fn new(timeout: Option<Duration>) -> Self {
        Self { timeout, ..Self::default() }
    }
}

/// Queues a context's work in order. It issues a barrier only between launches whose reads and writes conflict.
#[derive(Clone, Copy, Debug)]
pub struct Scheduler<'a>(pub(crate) &'a Context);

impl<'a> Scheduler<'a> {
    /// Hands what is queued to the device, and does not wait.
    pub fn flush(self) -> Result<()> {
        self.0.0.driver.enter().map(|gl| gl.flush())
    }

    /// Flushes, and gives a fence that is passed when all work so far has ended.
    pub fn fence(self) -> Result<Fence> {
        let gl = self.0.0.driver.enter()?;
        // Whoever waits will read, and a barrier after the wait would cost a second trip to the device.
        self.show_to_host(&gl, self.launches());
        let fence = Fence { context: self.0.clone(), object: gl.fence()?, launch: self.launches() };
        gl.flush();
        Ok(fence)
    }

    /// Waits until all work so far has ended, or for the context's timeout.
    pub fn sync(self) -> Result<()> {
        self.fence()?.wait()
    }

    /// How many launches it has queued.
    pub fn launches(self) -> u64 {
        self.queue().launched.get()
    }

    /// How many barriers it has put between them.
    pub fn barriers(self) -> u64 {
        self.queue().barriers.get()
    }

    /// Records the runs that follow, or with `None` no longer. A recorded run waits after each launch.
    pub fn set_profiler(self, profiler: Option<&Profiler>) {
        self.queue().profiler.replace(profiler.cloned());
    }

    pub(crate) fn profiler(self) -> Option<Profiler> {
        self.queue().profiler.borrow().clone()
    }

    /// Comes before a launch's dispatches.
    pub(crate) fn admit(self, gl: &Current, accesses: &[Access]) {
        let queue = self.queue();
        if queue.hazards.borrow_mut().needs_barrier_before(accesses) {
            gl.barrier(Barrier::Shaders);
            queue.barriers.set(queue.barriers.get() + 1);
        }
        queue.launched.set(queue.launched.get() + 1);
    }

    /// Orders all work so far before all that follows, for buffers whose other uses only the application knows.
    pub(crate) fn barrier_with_application(self, gl: &Current) {
        gl.barrier(Barrier::Everyone);
        self.queue().hazards.borrow_mut().clear();
        self.queue().visible.set(self.launches());
    }

    /// Puts the host's copies and mappings behind the launch with this number.
    pub(crate) fn show_to_host(self, gl: &Current, launch: u64) {
        if launch > self.queue().visible.get() {
            gl.barrier(Barrier::Host);
            self.queue().visible.set(self.launches());
        }
    }

    /// Waits for the launch with this number. A mapping would too, but knows no timeout.
    pub(crate) fn wait_for(self, launch: u64) -> Result<()> {
        if launch > self.queue().completed.get() { self.sync() } else { Ok(()) }
    }

    /// Queues work, waits for it, and gives its time by the device's clock, if that can be read.
    pub(crate) fn time(self, gl: &Current, enqueue: impl FnOnce() -> Result<()>) -> Result<Option<Duration>> {
        // A context has one timer, and the application may be using that of its own.
        if self.0.driver().has_timer && !self.0.0.driver.is_borrowed() {
            return gl.time(enqueue, || self.sync()).map(Some);
        }
        enqueue().and_then(|()| self.sync()).map(|()| None)
    }

    fn queue(self) -> &'a Queue {
        &self.0.0.queue
    }
}

/// A point in a context's work.
pub struct Fence {
    context: Context,
    object: SyncObject,
    /// The last launch before it.
    launch: u64,
}

impl Fence {
    /// Whether the work before it has ended. It does not wait.
    pub fn is_done(&self) -> Result<bool> {
        self.passes_within(Duration::ZERO)
    }

    /// Waits until that work has ended, or for the context's timeout.
    pub fn wait(&self) -> Result<()> {
        self.wait_timeout(self.context.0.queue.timeout.unwrap_or(Duration::MAX))
    }

    /// Waits for at most `timeout`. After that error the work is still queued, and its memory stays alive.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<()> {
        let start = Instant::now();
        while !self.passes_within(timeout.saturating_sub(start.elapsed()))? {
            if start.elapsed() >= timeout {
                return Err(bamako::Error::Timeout(timeout).into());
            }
        }
        Ok(())
    }

    fn passes_within(&self, timeout: Duration) -> Result<bool> {
        let (shared, completed) = (&self.context.0, &self.context.0.queue.completed);
        let has_passed = shared.driver.enter()?.wait(self.object, timeout)?;
        if has_passed {
            completed.set(completed.get().max(self.launch));
        }
        Ok(has_passed)
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        let _ = self.context.0.driver.enter().map(|gl| gl.delete_fence(self.object));
    }
}

impl fmt::Debug for Fence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fence").field("launch", &self.launch).finish_non_exhaustive()
    }
}
