//! Recorded launches, through `cl_khr_command_buffer`.
//!
//! The extension changed while it was provisional. Only what all known revisions share is used: kernels are recorded
//! with no properties, each behind the one before, and a buffer is enqueued only once its last run is over.

use std::{
    ffi::{CStr, c_void},
    mem,
    ops::RangeInclusive,
    ptr,
    sync::Arc,
};

use bamako_core::LaunchRange;
use cl_sys::*;

use super::{Device, Event, Kernel, Memory, Queue, Raw, call, check, created, extensions::revision, release};
use crate::{Error, Result};

const EXTENSION: &str = "cl_khr_command_buffer";
const KNOWN_REVISIONS: [RangeInclusive<u32>; 2] =
    [revision(0, 9, 0)..=revision(0, 9, 8), revision(1, 0, 0)..=revision(1, 0, 0xfff)];

type Handle = *mut c_void;
type SyncPoint = cl_uint;
type Sizes = *const size_t;
type Create = unsafe extern "system" fn(cl_uint, *const cl_command_queue, *const u64, *mut cl_int) -> Handle;
type RecordLaunch = unsafe extern "system" fn(
    Handle,
    cl_command_queue,
    *const u64,
    cl_kernel,
    cl_uint,
    Sizes,
    Sizes,
    Sizes,
    cl_uint,
    *const SyncPoint,
    *mut SyncPoint,
    *mut Handle,
) -> cl_int;
type Enqueue = unsafe extern "system" fn(
    cl_uint,
    *mut cl_command_queue,
    Handle,
    cl_uint,
    *const cl_event,
    *mut cl_event,
) -> cl_int;
type OnHandle = unsafe extern "system" fn(Handle) -> cl_int;

#[expect(non_snake_case, reason = "these are OpenCL's names")]
struct Functions {
    clCreateCommandBufferKHR: Create,
    clCommandNDRangeKernelKHR: RecordLaunch,
    clFinalizeCommandBufferKHR: OnHandle,
    clEnqueueCommandBufferKHR: Enqueue,
    clReleaseCommandBufferKHR: OnHandle,
}

impl Functions {
    fn of(device: &Device) -> Result<Self> {
        if !device.has_command_buffers() {
            return Err(Error::Unavailable(EXTENSION));
        }
        let find = |name: &'static CStr| device.extension_function(name).map(|address| address.as_ptr());
        // SAFETY: every known revision gives the functions these signatures.
        unsafe {
            Ok(Self {
                clCreateCommandBufferKHR: mem::transmute::<Handle, Create>(find(c"clCreateCommandBufferKHR")?),
                clCommandNDRangeKernelKHR: mem::transmute::<Handle, RecordLaunch>(find(c"clCommandNDRangeKernelKHR")?),
                clFinalizeCommandBufferKHR: mem::transmute::<Handle, OnHandle>(find(c"clFinalizeCommandBufferKHR")?),
                clEnqueueCommandBufferKHR: mem::transmute::<Handle, Enqueue>(find(c"clEnqueueCommandBufferKHR")?),
                clReleaseCommandBufferKHR: mem::transmute::<Handle, OnHandle>(find(c"clReleaseCommandBufferKHR")?),
            })
        }
    }
}

impl Device {
    /// Whether it has a revision of `cl_khr_command_buffer` that Bamako knows, and so can
    /// [replay](crate::LoadOptions::replay) launches.
    pub fn has_command_buffers(&self) -> bool {
        let is_known = |revision| KNOWN_REVISIONS.iter().any(|known| known.contains(&revision));
        self.extensions().any(|name| name == EXTENSION) && self.revision_of(EXTENSION).is_some_and(is_known)
    }
}

/// Owns a `cl_command_buffer_khr`, and a reference to each buffer in it, since drivers need not keep those alive.
///
/// For the same reason it must not be dropped before its [`last_run`](Self::last_run) is over.
pub(crate) struct CommandBuffer {
    raw: Raw,
    functions: Functions,
    queue: Arc<Queue>,
    /// The kernels' buffers.
    memories: Vec<Raw>,
    /// Where the last launch stands in the recording.
    last_launch: Option<SyncPoint>,
    last_run: Option<Event>,
}

impl CommandBuffer {
    pub(super) fn new(queue: &Arc<Queue>) -> Result<Self> {
        let (functions, mut code) = (Functions::of(&queue.context.device)?, 0);
        // SAFETY: the list has one queue, and there are no properties.
        let handle = unsafe { (functions.clCreateCommandBufferKHR)(1, &queue.raw.0, ptr::null(), &mut code) };
        let raw = created("clCreateCommandBufferKHR", handle, code)?;
        Ok(Self { raw, functions, queue: queue.clone(), memories: Vec::new(), last_launch: None, last_run: None })
    }

    /// The one queue that it runs on.
    pub fn queue(&self) -> &Arc<Queue> {
        &self.queue
    }

    /// The end of its latest run.
    pub fn last_run(&self) -> Option<&Event> {
        self.last_run.as_ref()
    }

    /// Keeps a buffer alive for as long as this lives.
    pub(super) fn keep(&mut self, memory: &Memory) -> Result<()> {
        let raw = Raw(memory.as_raw());
        if !self.memories.contains(&raw) {
            // SAFETY: no pointers but handles.
            unsafe { call!(self.queue.context.api(), clRetainMemObject(raw.0)) }?;
            self.memories.push(raw);
        }
        Ok(())
    }

    /// Records a launch with the kernel's present arguments. The driver keeps the kernel alive.
    pub(super) fn push(&mut self, kernel: &Kernel, range: &LaunchRange) -> Result<()> {
        let offset = if range.offset == [0; 3] { ptr::null() } else { range.offset.as_ptr() };
        let local = range.local.as_ref().map_or(ptr::null(), |group| group.0.as_ptr());
        // Early revisions do not promise that an in-order queue orders what is recorded for it.
        let (waits, after) = self.last_launch.as_ref().map_or((0, ptr::null()), |point| (1, ptr::from_ref(point)));
        let mut point = 0;
        // SAFETY: each array has three entries, and the wait list has `waits`. Nothing runs yet.
        let code = unsafe {
            (self.functions.clCommandNDRangeKernelKHR)(
                self.raw.0,
                ptr::null_mut(),
                ptr::null(),
                kernel.raw.0,
                3,
                offset,
                range.global.as_ptr(),
                local,
                waits,
                after,
                &mut point,
                ptr::null_mut(),
            )
        };
        check("clCommandNDRangeKernelKHR", code).map(|()| self.last_launch = Some(point))
    }

    /// Ends the recording.
    pub(super) fn finalize(&mut self) -> Result<()> {
        // SAFETY: no pointers but handles.
        unsafe { call!(self.functions, clFinalizeCommandBufferKHR(self.raw.0)) }
    }

    /// Enqueues its launches, unless its last run is still going on. Returns whether it did.
    ///
    /// # Safety
    /// The kernels must stay inside their buffers, and the memory behind those must be alive.
    pub(super) unsafe fn enqueue(&mut self) -> Result<bool> {
        match self.last_run.as_ref().map(Event::is_complete) {
            Some(Ok(false)) => return Ok(false),
            Some(Err(error @ Error::Driver { .. })) => return Err(error),
            _ => {}
        }
        // SAFETY: both lists are empty; the rest is the caller's promise.
        let enqueued = Event::of(&self.queue.context, |event| unsafe {
            call!(self.functions, clEnqueueCommandBufferKHR(0, ptr::null_mut(), self.raw.0, 0, ptr::null(), event))
        });
        match enqueued {
            Ok(end) => self.last_run = Some(end),
            // A driver may count it as pending for a moment after its event is complete.
            Err(Error::Driver { code: CL_INVALID_OPERATION, .. }) => return Ok(false),
            Err(error) => return Err(error),
        }
        Ok(true)
    }
}

impl Drop for CommandBuffer {
    fn drop(&mut self) {
        // SAFETY: this gives up our one reference to each.
        unsafe {
            release!(self.functions, clReleaseCommandBufferKHR(self.raw.0));
            for memory in &self.memories {
                release!(self.queue.context.api(), clReleaseMemObject(memory.0));
            }
        }
    }
}
