//! Runs that go on while the application does.

use std::{
    ffi::{c_int, c_void},
    mem::MaybeUninit,
    os::fd::IntoRawFd,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use bamako::Event;
use strum::FromRepr;

use crate::{
    arguments::{bytes_mut, enum_value, non_null},
    log::Log,
    network::Network,
    queue::Queue,
    status::{Handle, Result, Status, create, destroy, get, with},
};

/// Holds one submitted run and its own copy of the outputs. Make one for each run in flight, and reuse them.
pub struct Job {
    run: Mutex<Option<Arc<bamako::Job>>>,
    log: Log,
}

impl Handle for Job {
    const NAME: &str = "job";

    fn log(&self) -> Log {
        self.log
    }
}

/// A point that a run passes.
#[repr(C)]
#[derive(FromRepr)]
pub enum JobPoint {
    /// The outputs are ready.
    Done = 0,
    /// No input is read any more, so a bound frame can go back to the camera.
    InputsReleased = 1,
}

impl Job {
    /// Never held across a submission or a wait, either of which would defeat another thread's deadline.
    fn slot(&self) -> MutexGuard<'_, Option<Arc<bamako::Job>>> {
        self.run.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn with_run<T>(&self, body: impl FnOnce(&bamako::Job) -> bamako::Result<T>) -> Result<T> {
        let run = self.slot().clone();
        Ok(body(run.as_ref().ok_or_else(|| Status::BadState.because("the job holds no run"))?)?)
    }

    fn with_event<T>(&self, point: u32, body: impl FnOnce(&Event) -> bamako::Result<T>) -> Result<T> {
        match enum_value(JobPoint::from_repr, point, "point of a job")? {
            JobPoint::Done => self.with_run(|run| body(run.done())),
            JobPoint::InputsReleased => self.with_run(|run| body(run.inputs_released())),
        }
    }
}

/// Makes a job that holds no run yet.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_job_create(queue: Option<&Queue>, job: Option<&mut MaybeUninit<*mut Job>>) -> Status {
    create(queue, job, |queue| Ok(Job { run: Mutex::new(None), log: queue.log }))
}

/// Queues a run, which replaces the one that `job` held. It returns at once, unless the plan has a host step or the
/// queue an in-flight limit. Inputs, bindings and crops can then be changed for the next run.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_submit(network: Option<&Network>, job: Option<&Job>) -> Status {
    with(network, |network| {
        let job = non_null(job, Job::NAME)?;
        // The new run can then have the old one's memory.
        job.slot().take();
        let run = network.lock().submit()?;
        *job.slot() = Some(Arc::new(run));
        Ok(())
    })
}

/// Tells whether the run has passed a BamakoJobPoint. It fails if the run did.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_job_poll(job: Option<&Job>, point: u32, passed: Option<&mut MaybeUninit<bool>>) -> Status {
    get(job, passed, |job| match enum_value(JobPoint::from_repr, point, "point of a job")? {
        JobPoint::Done => job.with_run(bamako::Job::is_done),
        JobPoint::InputsReleased => job.with_event(point, Event::is_complete),
    })
}

/// Waits for a BamakoJobPoint, for at most `timeout_ms` or, if that is negative, the context's timeout. After a timeout
/// the device still owns the run's tensors, and you can wait again.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_job_wait(job: Option<&Job>, point: u32, timeout_ms: i64) -> Status {
    let timeout = u64::try_from(timeout_ms).map(Duration::from_millis);
    with(job, |job| {
        job.with_event(point, |event| timeout.map_or_else(|_| event.wait(), |time| event.wait_timeout(time)))?;
        // A run that has ended may have passed a bound.
        if point == JobPoint::Done as u32 { job.with_run(|run| run.overflow().map(drop)) } else { Ok(()) }
    })
}

/// Opens a descriptor that becomes readable when the run passes a BamakoJobPoint or fails. You close it.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_job_descriptor(
    job: Option<&Job>,
    point: u32,
    descriptor: Option<&mut MaybeUninit<c_int>>,
) -> Status {
    get(job, descriptor, |job| job.with_event(point, Event::file_descriptor).map(IntoRawFd::into_raw_fd))
}

/// Waits for the run, and gets all values of an output. One that was bound is only in its tensor, and is not found.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_job_read_output(
    job: Option<&Job>,
    index: usize,
    data: *mut c_void,
    bytes: usize,
) -> Status {
    with(job, |job| {
        // SAFETY: the contract.
        let data = unsafe { bytes_mut(data, bytes) }?;
        job.with_run(|run| run.output(index)?.read_bytes(data))
    })
}

/// Neither waits for the run nor cancels it.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_job_destroy(job: Option<Box<Job>>) {
    destroy(job);
}
