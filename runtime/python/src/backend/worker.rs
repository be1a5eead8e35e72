//! A thread that owns what must stay on one thread, and does the tasks that any other sends, in their order.
//!
//! Nobody waits for a worker to end, so dropping one never blocks. Two moments need care:
//!
//! - A driver frees its globals when the process exits, so no task may be under way by then.
//! - A fork copies neither the workers nor the driver's threads. A child refuses all work, and frees nothing.

use std::{
    io, mem,
    net::Shutdown,
    os::{fd::OwnedFd, unix::net::UnixStream},
    panic::{self, AssertUnwindSafe},
    process,
    sync::{
        Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, RwLock,
        mpsc::{self, Sender},
    },
    thread,
    time::Duration,
};

use crate::errors::{Error, Result};

/// As much as a main thread has, since shader compilers recurse deeply.
const STACK_BYTES: usize = 8 << 20;

/// The process that started the first worker.
static OWNER: OnceLock<u32> = OnceLock::new();

/// Each task holds it for reading, and the end of the interpreter for writing.
static BUSY: RwLock<()> = RwLock::new(());

/// A task finds `None` until an earlier one has put something there.
type Task<T> = Box<dyn FnOnce(&mut Option<T>) + Send>;

/// The thread ends, and drops its `T`, after the last task that was sent before this is dropped.
pub struct Worker<T>(Option<Sender<Task<T>>>);

/// What a task gives, once it has run.
pub struct Reply<R>(Arc<Slot<R>>);

/// The task's side of a [`Reply`]. Dropping it ends the wait, even after a panic.
struct Promise<R>(Arc<Slot<R>>);

struct Slot<R> {
    state: Mutex<State<R>>,
    ended: Condvar,
}

struct State<R> {
    is_over: bool,
    value: Option<R>,
    /// Closing each wakes an event loop that watches its other end.
    watchers: Vec<UnixStream>,
}

impl<T: 'static> Worker<T> {
    pub fn start() -> Result<Self> {
        OWNER.get_or_init(|| {
            // SAFETY: the function calls nothing of Python's, and an extension module is never unloaded.
            #[expect(unsafe_code)]
            unsafe {
                pyo3::ffi::Py_AtExit(Some(halt_workers))
            };
            process::id()
        });
        refuse_child()?;
        let (sender, tasks) = mpsc::channel::<Task<T>>();
        let serve = move || {
            let mut owned = None;
            for task in tasks.into_iter().chain([Box::new(|owned: &mut Option<T>| *owned = None) as Task<T>]) {
                let _busy = BUSY.read();
                // The task's promise tells its caller.
                let _ = panic::catch_unwind(AssertUnwindSafe(|| task(&mut owned)));
            }
        };
        let started = thread::Builder::new().name("bamako-gles".into()).stack_size(STACK_BYTES).spawn(serve);
        started.map(|_| Self(Some(sender))).map_err(|cause| failed("start a thread", cause))
    }

    /// Queues a task, and does not wait. One that gives `None` has met a bug.
    pub fn send<R: Send + 'static>(
        &self,
        task: impl FnOnce(&mut Option<T>) -> Option<R> + Send + 'static,
    ) -> Result<Reply<R>> {
        refuse_child()?;
        let state = State { is_over: false, value: None, watchers: Vec::new() };
        let slot = Arc::new(Slot { state: state.into(), ended: Condvar::new() });
        let promise = Promise(slot.clone());
        // A task that cannot be sent is dropped, and its promise with it.
        let _ = self.0.as_ref().map(|sender| sender.send(Box::new(move |owned| promise.keep(task(owned)))));
        Ok(Reply(slot))
    }
}

impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        if is_child() {
            // Closing the channel takes a lock, which the thread may have held during the fork.
            mem::forget(self.0.take());
        }
    }
}

impl<R> Reply<R> {
    pub fn is_over(&self) -> bool {
        is_child() || self.0.lock().is_over
    }

    /// A descriptor that becomes readable when the task is over.
    pub fn descriptor(&self) -> Result<OwnedFd> {
        refuse_child()?;
        let (ours, theirs) = UnixStream::pair().map_err(|cause| failed("open a descriptor", cause))?;
        let mut state = self.0.lock();
        if !state.is_over {
            state.watchers.push(ours);
        }
        Ok(theirs.into())
    }

    pub fn take(self, timeout: Option<Duration>) -> Result<R> {
        self.wait(timeout, Option::take)
    }

    /// Waits for the task, and has `get` take or copy its value. After a timeout the task is still queued.
    pub fn wait(&self, timeout: Option<Duration>, get: impl FnOnce(&mut Option<R>) -> Option<R>) -> Result<R> {
        refuse_child()?;
        let timeout = timeout.unwrap_or(Duration::MAX);
        let waited = self.0.ended.wait_timeout_while(self.0.lock(), timeout, |state| !state.is_over);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if !state.is_over {
            return Err(bamako::Error::Timeout(timeout).into());
        }
        get(&mut state.value).ok_or_else(|| Error::internal("the thread that calls OpenGL ES gave no answer"))
    }
}

impl<R> Promise<R> {
    fn keep(self, value: Option<R>) {
        self.0.lock().value = value;
    }
}

impl<R> Drop for Promise<R> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.is_over = true;
        // A forked child may hold a copy of the descriptor, so closing ours is not enough.
        state.watchers.drain(..).for_each(|watcher| drop(watcher.shutdown(Shutdown::Both)));
        self.0.ended.notify_all();
    }
}

impl<R> Slot<R> {
    fn lock(&self) -> MutexGuard<'_, State<R>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Waits for the tasks that are under way, and lets no other start.
extern "C" fn halt_workers() {
    if !is_child() {
        mem::forget(BUSY.write());
    }
}

fn is_child() -> bool {
    OWNER.get().is_some_and(|&owner| owner != process::id())
}

fn refuse_child() -> Result {
    let message = "the OpenGL ES driver was started before this process was forked, and does not work in a child. \
                   Fork before the first use of Bamako, or use the start method `spawn`";
    if is_child() { Err(Error::device(message)) } else { Ok(()) }
}

fn failed(action: &str, cause: io::Error) -> Error {
    Error::device(format!("cannot {action} for OpenGL ES: {cause}"))
}
