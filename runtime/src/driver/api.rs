//! The table of OpenCL functions.

use std::{ffi::OsStr, mem::ManuallyDrop};

use cl_sys::*;
use libloading::Library;

use super::fork;
use crate::{Error, Result};

macro_rules! table {
    (
        required { $(fn $name:ident($($argument:ty),*) -> $result:ty;)* }
        optional { $(fn $later:ident($($later_argument:ty),*) -> $later_result:ty;)* }
    ) => {
        #[expect(non_snake_case, reason = "these are OpenCL's names")]
        pub(super) struct Api {
            $(pub $name: unsafe extern "system" fn($($argument),*) -> $result,)*
            $(pub $later: Option<unsafe extern "system" fn($($later_argument),*) -> $later_result>,)*
        }

        // Checks each signature against `cl-sys`, without linking to anything.
        $(const _: unsafe extern "system" fn($($argument),*) -> $result = cl_sys::$name;)*
        $(const _: unsafe extern "system" fn($($later_argument),*) -> $later_result = cl_sys::$later;)*

        impl Api {
            fn resolve(library: &Library) -> Result<Self, String> {
                // SAFETY: each field has the type of the OpenCL function of its name.
                unsafe {
                    Ok(Self {
                        $($name: symbol(library, stringify!($name)).ok_or(concat!("it has no ", stringify!($name)))?,)*
                        $($later: symbol(library, stringify!($later)),)*
                    })
                }
            }

            /// OpenCL 2.0's functions are still looked up, so that the application starts on a 1.2 library.
            #[cfg(feature = "linked")]
            pub fn linked() -> Self {
                let process = Library::from(libloading::os::unix::Library::this());
                // SAFETY: as in `resolve`.
                unsafe { Self { $($name: cl_sys::$name,)* $($later: symbol(&process, stringify!($later)),)* } }
            }
        }
    };
}

type ContextCallback = Option<extern "C" fn(*const c_char, *const c_void, size_t, *mut c_void)>;
type BuildCallback = Option<extern "C" fn(cl_program, *mut c_void)>;
type EventCallback = Option<extern "C" fn(cl_event, cl_int, *mut c_void)>;
type Status = *mut cl_int;
type Events = *const cl_event;
type Sizes = *const size_t;

table! {
    required {
        fn clGetPlatformIDs(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;
        fn clGetPlatformInfo(cl_platform_id, cl_platform_info, size_t, *mut c_void, *mut size_t) -> cl_int;
        fn clGetDeviceIDs(cl_platform_id, cl_device_type, cl_uint, *mut cl_device_id, *mut cl_uint) -> cl_int;
        fn clGetDeviceInfo(cl_device_id, cl_device_info, size_t, *mut c_void, *mut size_t) -> cl_int;
        fn clGetExtensionFunctionAddressForPlatform(cl_platform_id, *const c_char) -> *mut c_void;

        fn clCreateContext(
            *const cl_context_properties, cl_uint, *const cl_device_id, ContextCallback, *mut c_void, Status
        ) -> cl_context;
        fn clGetContextInfo(cl_context, cl_context_info, size_t, *mut c_void, *mut size_t) -> cl_int;
        fn clRetainContext(cl_context) -> cl_int;
        fn clReleaseContext(cl_context) -> cl_int;

        fn clCreateCommandQueue(cl_context, cl_device_id, cl_command_queue_properties, Status) -> cl_command_queue;
        fn clGetCommandQueueInfo(cl_command_queue, cl_command_queue_info, size_t, *mut c_void, *mut size_t) -> cl_int;
        fn clRetainCommandQueue(cl_command_queue) -> cl_int;
        fn clReleaseCommandQueue(cl_command_queue) -> cl_int;
        fn clFlush(cl_command_queue) -> cl_int;

        fn clCreateBuffer(cl_context, cl_mem_flags, size_t, *mut c_void, Status) -> cl_mem;
        fn clGetMemObjectInfo(cl_mem, cl_mem_info, size_t, *mut c_void, *mut size_t) -> cl_int;
        fn clRetainMemObject(cl_mem) -> cl_int;
        fn clReleaseMemObject(cl_mem) -> cl_int;

        fn clCreateProgramWithSource(cl_context, cl_uint, *const *const c_char, Sizes, Status) -> cl_program;
        fn clCreateProgramWithBinary(
            cl_context, cl_uint, *const cl_device_id, Sizes, *const *const c_uchar, Status, Status
        ) -> cl_program;
        fn clBuildProgram(
            cl_program, cl_uint, *const cl_device_id, *const c_char, BuildCallback, *mut c_void
        ) -> cl_int;
        fn clGetProgramInfo(cl_program, cl_program_info, size_t, *mut c_void, *mut size_t) -> cl_int;
        fn clGetProgramBuildInfo(
            cl_program, cl_device_id, cl_program_build_info, size_t, *mut c_void, *mut size_t
        ) -> cl_int;
        fn clReleaseProgram(cl_program) -> cl_int;

        fn clCreateKernel(cl_program, *const c_char, Status) -> cl_kernel;
        fn clSetKernelArg(cl_kernel, cl_uint, size_t, *const c_void) -> cl_int;
        fn clGetKernelWorkGroupInfo(
            cl_kernel, cl_device_id, cl_kernel_work_group_info, size_t, *mut c_void, *mut size_t
        ) -> cl_int;
        fn clReleaseKernel(cl_kernel) -> cl_int;

        fn clWaitForEvents(cl_uint, Events) -> cl_int;
        fn clGetEventInfo(cl_event, cl_event_info, size_t, *mut c_void, *mut size_t) -> cl_int;
        fn clGetEventProfilingInfo(cl_event, cl_profiling_info, size_t, *mut c_void, *mut size_t) -> cl_int;
        fn clSetEventCallback(cl_event, cl_int, EventCallback, *mut c_void) -> cl_int;
        fn clRetainEvent(cl_event) -> cl_int;
        fn clReleaseEvent(cl_event) -> cl_int;

        fn clEnqueueNDRangeKernel(
            cl_command_queue, cl_kernel, cl_uint, Sizes, Sizes, Sizes, cl_uint, Events, *mut cl_event
        ) -> cl_int;
        fn clEnqueueReadBuffer(
            cl_command_queue, cl_mem, cl_bool, size_t, size_t, *mut c_void, cl_uint, Events, *mut cl_event
        ) -> cl_int;
        fn clEnqueueWriteBuffer(
            cl_command_queue, cl_mem, cl_bool, size_t, size_t, *const c_void, cl_uint, Events, *mut cl_event
        ) -> cl_int;
        fn clEnqueueFillBuffer(
            cl_command_queue, cl_mem, *const c_void, size_t, size_t, size_t, cl_uint, Events, *mut cl_event
        ) -> cl_int;
        fn clEnqueueMapBuffer(
            cl_command_queue, cl_mem, cl_bool, cl_map_flags, size_t, size_t, cl_uint, Events, *mut cl_event, Status
        ) -> *mut c_void;
        fn clEnqueueUnmapMemObject(cl_command_queue, cl_mem, *mut c_void, cl_uint, Events, *mut cl_event) -> cl_int;
        fn clEnqueueMarkerWithWaitList(cl_command_queue, cl_uint, Events, *mut cl_event) -> cl_int;
        fn clEnqueueBarrierWithWaitList(cl_command_queue, cl_uint, Events, *mut cl_event) -> cl_int;
    }
    optional {
        fn clCreateCommandQueueWithProperties(
            cl_context, cl_device_id, *const cl_queue_properties, Status
        ) -> cl_command_queue;
        fn clSetKernelExecInfo(cl_kernel, cl_kernel_exec_info, size_t, *const c_void) -> cl_int;
        fn clSVMAlloc(cl_context, cl_svm_mem_flags, size_t, cl_uint) -> *mut c_void;
        fn clSVMFree(cl_context, *mut c_void) -> ();
    }
}

impl Api {
    /// Opens a library for good: drivers start threads and register exit handlers, so none is ever unloaded.
    pub fn open(path: &OsStr) -> Result<Self, String> {
        // SAFETY: the path is a well-known name of an OpenCL driver, or one that the application chose as such.
        let library = ManuallyDrop::new(unsafe { Library::new(path) }.map_err(|error| {
            std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string)
        })?);
        Self::resolve(&library)
    }
}

/// A function that OpenCL 1.2 does not have.
pub(super) fn optional<F>(function: Option<F>, name: &'static str) -> Result<F> {
    fork::refuse_child()?;
    function.ok_or(Error::Unavailable(name))
}

/// # Safety
/// `F` must be the type of the function, and the library must stay loaded.
unsafe fn symbol<F: Copy>(library: &Library, name: &str) -> Option<F> {
    // SAFETY: the caller's promise.
    unsafe { library.get::<F>(name) }.ok().map(|symbol| *symbol)
}
