//! An application's own OpenCL calls.

use std::ptr::null_mut;

use bamako::{Context, cl_sys::*};
use libloading::Library;

fn call<F: Copy, R>(context: &Context, name: &str, call: impl FnOnce(F) -> R) -> R {
    // SAFETY: the context has loaded this library already, and each caller gives the function's type.
    unsafe { call(*Library::new(context.driver().library()).unwrap().get::<F>(name.as_bytes()).unwrap()) }
}

pub fn new_buffer(context: &Context, contents: &[u8]) -> cl_mem {
    type Create = extern "C" fn(cl_context, cl_mem_flags, usize, *const u8, *mut cl_int) -> cl_mem;
    let flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
    call(context, "clCreateBuffer", |create: Create| {
        create(context.as_raw(), flags, contents.len(), contents.as_ptr(), null_mut())
    })
}

pub fn new_queue(context: &Context, flags: cl_command_queue_properties) -> cl_command_queue {
    type Create = extern "C" fn(cl_context, cl_device_id, u64, *mut cl_int) -> cl_command_queue;
    call(context, "clCreateCommandQueue", |create: Create| {
        create(context.as_raw(), context.driver().as_raw(), flags, null_mut())
    })
}

pub fn release(context: &Context, function: &str, handle: *mut c_void) {
    assert_eq!(call(context, function, |release: extern "C" fn(*mut c_void) -> cl_int| release(handle)), CL_SUCCESS);
}
