use std::{
    ffi::c_void,
    fmt,
    ops::Range,
    ptr,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use bamako_core::Target;
use cl_sys::*;

use super::{ClContext, Raw, call, created, query, release, scalar};
use crate::{Error, Result};

/// How long around the expected end of the work a wait may keep a core busy.
const SPIN: Duration = Duration::from_millis(2);

/// The bounds of a sleep between two looks at an event. Between them, it is a 32nd of the time waited so far.
const NAPS: [Duration; 2] = [Duration::from_micros(50), Duration::from_millis(5)];

/// A point in a queue. It is complete when all work before it is.
pub struct Event {
    raw: Raw,
    context: Arc<ClContext>,
}

impl Event {
    /// Owns the event that `enqueue` writes.
    pub(super) fn of(context: &Arc<ClContext>, enqueue: impl FnOnce(*mut cl_event) -> Result<()>) -> Result<Self> {
        let mut event = ptr::null_mut();
        enqueue(&mut event)?;
        Ok(Self { raw: created("an enqueue", event, CL_SUCCESS)?, context: context.clone() })
    }

    pub(crate) fn try_clone(&self) -> Result<Self> {
        // SAFETY: no pointers but handles.
        unsafe { call!(self.context.api(), clRetainEvent(self.raw.0)) }?;
        Ok(Self { raw: self.raw, context: self.context.clone() })
    }

    /// Whether the work is done. It is an error if the work failed.
    pub fn is_complete(&self) -> Result<bool> {
        match scalar(query!(self.context.api(), clGetEventInfo(self.raw.0, CL_EVENT_COMMAND_EXECUTION_STATUS)))? {
            code @ ..0 => Err(Error::Execution { code }),
            status => Ok(status == CL_COMPLETE),
        }
    }

    /// Waits, for at most the context's timeout.
    pub fn wait(&self) -> Result<()> {
        self.wait_expecting(self.context.timeout, None)
    }

    /// Waits for at most `timeout`. After [`Error::Timeout`] the work is still queued, and can be waited for again.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<()> {
        self.wait_expecting(Some(timeout), None)
    }

    /// Mali and CPU drivers sleep in `clWaitForEvents`. Desktop drivers spin in it, which is quick but costs a core, so
    /// there it is entered only shortly before the `expected` end. It has no timeout, so a wait that has one polls.
    pub(crate) fn wait_expecting(&self, timeout: Option<Duration>, expected: Option<Duration>) -> Result<()> {
        let driver_spins = self.context.device.info.target == Target::OtherGpu;
        let start = Instant::now();
        loop {
            let waited = start.elapsed();
            let due = driver_spins && waited.abs_diff(expected.unwrap_or_default()) < SPIN;
            if timeout.is_none() && (!driver_spins || due && expected.is_some()) {
                return self.block();
            }
            if self.is_complete()? {
                return Ok(());
            }
            let left = timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(waited));
            if left.is_zero() {
                return Err(Error::Timeout(timeout.unwrap_or_default()));
            } else if due {
                thread::yield_now();
            } else {
                thread::sleep((waited / 32).clamp(NAPS[0], NAPS[1]).min(left));
            }
        }
    }

    fn block(&self) -> Result<()> {
        // SAFETY: the list has one event.
        match unsafe { call!(self.context.api(), clWaitForEvents(1, &self.raw.0)) } {
            // The event's own status names the cause.
            Err(error @ Error::Driver { code: CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, .. }) => {
                self.is_complete().and(Err(error))
            }
            result => result,
        }
    }

    /// A descriptor that becomes readable when the work is done or has failed, for `poll`, `epoll` or an async runtime.
    /// Then [`is_complete`](Self::is_complete) tells which.
    #[cfg(unix)]
    pub fn file_descriptor(&self) -> Result<std::os::fd::OwnedFd> {
        use std::os::{
            fd::{AsRawFd, FromRawFd},
            unix::net::UnixStream,
        };

        extern "C" fn hang_up(_: cl_event, _: cl_int, descriptor: *mut c_void) {
            // SAFETY: the descriptor was given up to this callback, which runs once.
            let _ = unsafe { UnixStream::from_raw_fd(descriptor.addr() as i32) }.shutdown(std::net::Shutdown::Write);
        }

        let (watched, signal) = UnixStream::pair().map_err(|error| Error::io("a socket pair", &error))?;
        // Not every driver calls back for an event that has already ended.
        let has_ended = || matches!(self.is_complete(), Ok(true) | Err(Error::Execution { .. }));
        if has_ended() {
            return Ok(watched.into());
        }
        let descriptor = ptr::without_provenance_mut(signal.as_raw_fd() as usize);
        // SAFETY: once the call succeeds, the callback owns the descriptor.
        unsafe { call!(self.context.api(), clSetEventCallback(self.raw.0, CL_COMPLETE, Some(hang_up), descriptor)) }?;
        std::mem::forget(signal);
        if has_ended() {
            watched.shutdown(std::net::Shutdown::Read).map_err(|error| Error::io("a socket pair", &error))?;
        }
        Ok(watched.into())
    }

    /// The `cl_event`, which stays ours.
    pub fn as_raw(&self) -> cl_event {
        self.raw.0
    }

    /// When a complete command was queued, in nanoseconds of the device's clock.
    pub(crate) fn queued_at(&self) -> Result<u64> {
        self.timestamp(CL_PROFILING_COMMAND_QUEUED)
    }

    /// When it ran, on the same clock.
    pub(crate) fn ran(&self) -> Result<Range<u64>> {
        Ok(self.timestamp(CL_PROFILING_COMMAND_START)?..self.timestamp(CL_PROFILING_COMMAND_END)?)
    }

    fn timestamp(&self, name: cl_profiling_info) -> Result<u64> {
        scalar(query!(self.context.api(), clGetEventProfilingInfo(self.raw.0, name)))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this gives up our one reference.
        unsafe { release!(self.context.api(), clReleaseEvent(self.raw.0)) };
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Event").field(&self.raw.0).finish()
    }
}
