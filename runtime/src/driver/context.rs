use std::{
    ffi::{c_char, c_void},
    mem, panic, ptr, slice,
    sync::{Arc, Mutex},
    time::Duration,
};

use bamako_core::Capabilities;
use cl_sys::*;

use super::{Device, Kernel, Raw, api::Api, call, create, handle, list, query, release};
use crate::{Error, Result};

const CL_PRINTF_CALLBACK_ARM: cl_context_properties = 0x40B0;
const CL_PRINTF_BUFFERSIZE_ARM: cl_context_properties = 0x40B1;
const PRINTF_BUFFER_BYTES: cl_context_properties = 1 << 20;

/// Owns a `cl_context`. Every other object holds one, so things can be dropped in any order.
pub(crate) struct ClContext {
    pub(super) raw: Raw,
    pub device: Device,
    /// The longest that a wait without a deadline of its own may take.
    pub timeout: Option<Duration>,
    /// That of `memory/copy.rs`, once something has needed it.
    pub(super) copy_kernel: Mutex<Option<Kernel>>,
}

impl ClContext {
    pub fn new(device: Device, timeout: Option<Duration>, printf: Option<fn(&str)>) -> Result<Arc<Self>> {
        let mut properties = vec![CL_CONTEXT_PLATFORM as _, device.platform_id().0 as cl_context_properties];
        let printf = printf.filter(|_| device.info.has(Capabilities::PRINTF_CALLBACK));
        if printf.is_some() {
            let callback = forward_printf as *const () as cl_context_properties;
            properties.extend([CL_PRINTF_CALLBACK_ARM, callback, CL_PRINTF_BUFFERSIZE_ARM, PRINTF_BUFFER_BYTES]);
        }
        properties.push(0);
        let user_data = printf.map_or(ptr::null_mut(), |printf| printf as *mut c_void);
        // OpenCL refuses user data without a callback for errors.
        let notify = printf.map(|_| ignore_error as _);
        // SAFETY: the properties are terminated, and `user_data` is what `forward_printf` expects.
        let raw = unsafe {
            create!(device.api, clCreateContext(properties.as_ptr(), 1, &device.as_raw(), notify, user_data))
        }?;
        Ok(Arc::new(Self { raw, device, timeout, copy_kernel: Mutex::default() }))
    }

    /// A caller's context, on the first of `devices` that it has.
    ///
    /// # Safety
    /// `raw` must be a live context of the library through which `devices` were found.
    pub unsafe fn adopt(raw: cl_context, devices: Vec<Device>, timeout: Option<Duration>) -> Result<Arc<Self>> {
        let api = devices.first().ok_or(Error::ForeignObject("context"))?.api.clone();
        let members: Vec<usize> = list(query!(api, clGetContextInfo(raw, CL_CONTEXT_DEVICES)))?;
        let device = devices.into_iter().find(|device| members.contains(&device.as_raw().addr()));
        let device = device.ok_or(Error::ForeignObject("context"))?;
        // SAFETY: the caller's promise.
        unsafe { call!(api, clRetainContext(raw)) }?;
        Ok(Arc::new(Self { raw: Raw(raw), device, timeout, copy_kernel: Mutex::default() }))
    }

    /// The context of a caller's queue.
    ///
    /// # Safety
    /// `queue` must be a live queue of the library through which the first of `devices` was found.
    pub unsafe fn of_queue(
        queue: cl_command_queue,
        devices: Vec<Device>,
        timeout: Option<Duration>,
    ) -> Result<Arc<Self>> {
        let api = devices.first().ok_or(Error::ForeignObject("queue"))?.api.clone();
        let id = handle(query!(api, clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE)))?;
        let raw = handle(query!(api, clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT)))?;
        let device = devices.into_iter().find(|device| device.id() == id).ok_or(Error::ForeignObject("queue"))?;
        // SAFETY: the queue keeps its context alive.
        unsafe { Self::adopt(raw.0, vec![device], timeout) }
    }

    pub fn as_raw(&self) -> cl_context {
        self.raw.0
    }

    pub(super) fn api(&self) -> &Api {
        &self.device.api
    }
}

impl Drop for ClContext {
    fn drop(&mut self) {
        // SAFETY: this gives up our one reference.
        unsafe { release!(self.api(), clReleaseContext(self.raw.0)) };
    }
}

extern "C" fn ignore_error(_text: *const c_char, _details: *const c_void, _length: usize, _user_data: *mut c_void) {}

extern "C" fn forward_printf(text: *const c_char, length: usize, _complete: usize, user_data: *mut c_void) {
    if !text.is_null() && !user_data.is_null() {
        // SAFETY: the driver passes `length` bytes, and the `fn(&str)` that the context was created with.
        let (bytes, printf) =
            unsafe { (slice::from_raw_parts(text.cast(), length), mem::transmute::<*mut c_void, fn(&str)>(user_data)) };
        // A panic cannot unwind through the driver, and would abort the process. The panic hook has reported it.
        let _ = panic::catch_unwind(|| printf(&String::from_utf8_lossy(bytes)));
    }
}
