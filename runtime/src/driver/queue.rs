use std::{ffi::c_void, mem, ptr, sync::Arc};

use bamako_core::{Capabilities, LaunchRange, Quirks};
use cl_sys::*;

use super::{
    ClContext, Event, Kernel, Memory, Raw, api::optional, call, create, created, handle, query, release, scalar,
};
use crate::{Error, Result};

const CL_QUEUE_PRIORITY_KHR: u64 = 0x1096;

type CreateWithProperties =
    unsafe extern "system" fn(cl_context, cl_device_id, *const cl_queue_properties, *mut cl_int) -> cl_command_queue;

/// How urgent a queue's work is, next to other work on the GPU. It is a hint: drivers promise nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Priority {
    /// Before other work.
    High = 1,
    /// The driver's default.
    Medium = 2,
    /// After other work, such as drawing the user interface.
    Low = 4,
}

/// Owns an in-order `cl_command_queue`.
pub(crate) struct Queue {
    pub(super) raw: Raw,
    pub context: Arc<ClContext>,
    /// The priority that the driver was given.
    pub priority: Option<Priority>,
    /// Whether its events carry device times.
    pub timestamps: bool,
}

impl Queue {
    /// A queue with as much of what is asked for as the device offers.
    pub fn new(context: &Arc<ClContext>, priority: Option<Priority>, timestamps: bool) -> Result<Arc<Self>> {
        let (api, device) = (context.api(), &context.device);
        let timestamps = timestamps && !device.info.quirks.contains(Quirks::PROFILING_QUEUE_HANGS);
        let flags = if timestamps { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        let hint = priority.filter(|_| device.info.has(Capabilities::PRIORITY_HINTS));
        let hint = hint.and_then(|priority| Some((priority, Self::creator_with_properties(context).ok()?)));
        let raw = match hint {
            Some((priority, create)) => {
                let properties = [CL_QUEUE_PROPERTIES.into(), flags, CL_QUEUE_PRIORITY_KHR, priority as u64, 0];
                let mut code = 0;
                // SAFETY: the properties are terminated.
                let queue = unsafe { create(context.raw.0, device.as_raw(), properties.as_ptr(), &mut code) };
                created("clCreateCommandQueueWithProperties", queue, code)
            }
            // SAFETY: no pointers but handles.
            None => unsafe { create!(api, clCreateCommandQueue(context.raw.0, device.as_raw(), flags)) },
        }?;
        Ok(Arc::new(Self { raw, context: context.clone(), priority: hint.map(|hint| hint.0), timestamps }))
    }

    fn creator_with_properties(context: &ClContext) -> Result<CreateWithProperties> {
        if context.device.info.opencl >= (2, 0) {
            return optional(context.api().clCreateCommandQueueWithProperties, "clCreateCommandQueueWithProperties");
        }
        // A driver may return an address for a function that it does not support.
        if !context.device.extensions().any(|name| name == "cl_khr_create_command_queue") {
            return Err(Error::Unavailable("cl_khr_create_command_queue"));
        }
        let address = context.device.extension_function(c"clCreateCommandQueueWithPropertiesKHR")?;
        // SAFETY: `cl_khr_create_command_queue` gives the function this signature.
        Ok(unsafe { mem::transmute::<*mut c_void, CreateWithProperties>(address.as_ptr()) })
    }

    /// # Safety
    /// `queue` must be a live queue of the context's library.
    pub unsafe fn adopt(context: &Arc<ClContext>, queue: cl_command_queue) -> Result<Arc<Self>> {
        let api = context.api();
        if handle(query!(api, clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT)))? != context.raw
            || handle(query!(api, clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE)))? != context.device.id()
        {
            return Err(Error::ForeignObject("queue"));
        }
        let flags: u64 = scalar(query!(api, clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES)))?;
        if flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            return Err(Error::OutOfOrderQueue);
        }
        // SAFETY: the caller's promise.
        unsafe { call!(api, clRetainCommandQueue(queue)) }?;
        let timestamps = flags & CL_QUEUE_PROFILING_ENABLE != 0;
        Ok(Arc::new(Self { raw: Raw(queue), context: context.clone(), priority: None, timestamps }))
    }

    pub fn as_raw(&self) -> cl_command_queue {
        self.raw.0
    }

    pub fn flush(&self) -> Result<()> {
        // SAFETY: no pointers but handles.
        unsafe { call!(self.context.api(), clFlush(self.raw.0)) }
    }

    /// An event that completes after all work queued so far, which is flushed.
    pub fn marker(&self) -> Result<Event> {
        let marker = self.unflushed_marker()?;
        self.flush().map(|()| marker)
    }

    /// The same, but nothing may wait for it until the queue is flushed.
    pub fn unflushed_marker(&self) -> Result<Event> {
        // SAFETY: the wait list is empty.
        Event::of(&self.context, |event| unsafe {
            call!(self.context.api(), clEnqueueMarkerWithWaitList(self.raw.0, 0, ptr::null(), event))
        })
    }

    /// Holds back later work until an event of another queue, which must have been flushed, is complete.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        let api = self.context.api();
        // SAFETY: the wait list has one event.
        unsafe { call!(api, clEnqueueBarrierWithWaitList(self.raw.0, 1, &event.as_raw(), ptr::null_mut())) }
    }

    /// Sets the first `bytes` of `memory`, which the host must not be looking at.
    pub fn fill(&self, memory: &Memory, bytes: usize, value: u8) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let (api, pattern) = (self.context.api(), (&raw const value).cast());
        if self.context.device.info.quirks.contains(Quirks::FILLS_UNTRACKED) {
            let (contents, target, none) = (vec![value; bytes], memory.as_raw(), ptr::null_mut());
            // SAFETY: the call blocks until it has copied the bytes.
            return unsafe {
                call!(
                    api,
                    clEnqueueWriteBuffer(
                        self.raw.0,
                        target,
                        CL_TRUE,
                        0,
                        bytes,
                        contents.as_ptr().cast(),
                        0,
                        none,
                        none
                    )
                )
            };
        }
        // SAFETY: the driver copies the pattern at once, and checks the range.
        unsafe {
            call!(
                api,
                clEnqueueFillBuffer(self.raw.0, memory.as_raw(), pattern, 1, 0, bytes, 0, ptr::null(), ptr::null_mut())
            )
        }
    }

    /// Enqueues a kernel, and returns its event if `watched`.
    ///
    /// # Safety
    /// Over this range the kernel must stay inside its buffers. They must be alive.
    #[inline]
    pub(super) unsafe fn launch(&self, kernel: &Kernel, range: &LaunchRange, watched: bool) -> Result<Option<Event>> {
        let offset = if range.offset == [0; 3] { ptr::null() } else { range.offset.as_ptr() };
        let (global, local) =
            (range.global.as_ptr(), range.local.as_ref().map_or(ptr::null(), |group| group.0.as_ptr()));
        let (api, queue) = (self.context.api(), self.raw.0);
        // SAFETY: each array has three entries; the rest is the caller's promise.
        let enqueue = |event| unsafe {
            call!(api, clEnqueueNDRangeKernel(queue, kernel.raw.0, 3, offset, global, local, 0, ptr::null(), event))
        };
        if watched { Event::of(&self.context, enqueue).map(Some) } else { enqueue(ptr::null_mut()).map(|()| None) }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // A process that exits while the driver's threads are still at work, if only on a last unmap, can abort in the
        // driver's exit handlers. The wait is short, since the device may have hung.
        let _ = self.marker().and_then(|marker| marker.wait_timeout(std::time::Duration::from_millis(100)));
        // SAFETY: this gives up our one reference. The driver flushes the queue, and frees it when it is empty.
        unsafe { release!(self.context.api(), clReleaseCommandQueue(self.raw.0)) };
    }
}
