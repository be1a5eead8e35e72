//! The few OpenCL calls that a kernel over an image needs, since Bamako itself has no images.

use std::{
    ffi::{CStr, CString, c_void},
    ptr::{null, null_mut},
};

use bamako::{Context, cl_sys::*};
use bamako_board_tests::Outcome;
use libloading::Library;

type Handle = *mut c_void;
type Release = unsafe extern "system" fn(Handle) -> cl_int;

/// Calls a function of the driver, which is `unsafe`. Each argument is given with its C type.
macro_rules! call {
    ($opencl:expr, $name:ident($($argument:expr => $type:ty),* $(,)?) -> $result:ty) => {{
        type Signature = unsafe extern "system" fn($($type),*) -> $result;
        $opencl.library.get::<Signature>(stringify!($name))?($($argument),*)
    }};
}

/// Makes a call that returns a status.
macro_rules! checked {
    ($opencl:expr, $name:ident($($arguments:tt)*)) => {
        check(stringify!($name), call!($opencl, $name($($arguments)*) -> cl_int))
    };
}

/// Makes a call that returns an object, and whose last argument takes the status.
macro_rules! create {
    ($opencl:expr, $name:ident($($argument:expr => $type:ty),* $(,)?), $release:ident) => {{
        let (release, mut status) = (*$opencl.library.get::<Release>(stringify!($release))?, 0);
        let raw = call!($opencl, $name($($argument => $type,)* &mut status => *mut cl_int) -> Handle);
        check(stringify!($name), status).map(|()| Object { raw, release })
    }};
}

fn check(call: &'static str, status: cl_int) -> Outcome<()> {
    if status == CL_SUCCESS { Ok(()) } else { Err(format!("{call} failed with error {status}").into()) }
}

/// The driver of a context. Every `unsafe` block here spells the signatures that OpenCL 1.2 gives its functions.
pub struct OpenCl<'a> {
    context: &'a Context,
    library: Library,
}

/// Owns a memory object, a program or a kernel.
pub struct Object {
    raw: Handle,
    release: Release,
}

impl<'a> OpenCl<'a> {
    pub fn of(context: &'a Context) -> Outcome<Self> {
        // SAFETY: the context has loaded this library already, so no initialiser runs.
        Ok(Self { context, library: unsafe { Library::new(context.driver().library()) }? })
    }

    /// A property of the device that is a `cl_uint` or a `cl_bool`.
    pub fn device_word(&self, name: cl_device_info) -> Outcome<u32> {
        let (device, mut value) = (self.context.driver().as_raw(), 0);
        // SAFETY: the driver is told that the value has 4 bytes.
        unsafe {
            checked!(self, clGetDeviceInfo(
                device => Handle, name => cl_device_info, 4 => usize, &mut value => *mut u32, null_mut() => *mut usize
            ))
        }?;
        Ok(value)
    }

    /// A buffer that kernels only read.
    pub fn buffer(&self, contents: &[u8]) -> Outcome<Object> {
        // SAFETY: the driver copies the bytes before it returns.
        unsafe {
            create!(self, clCreateBuffer(
                self.context.as_raw() => Handle, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR => cl_mem_flags,
                contents.len() => usize, contents.as_ptr() => *const u8
            ), clReleaseMemObject)
        }
    }

    /// A 2D image of four channels that kernels only read.
    pub fn image(&self, channel: cl_channel_type, [width, height]: [usize; 2], contents: &[u8]) -> Outcome<Object> {
        let format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: channel };
        // SAFETY: all zeros is a valid descriptor, with no buffer behind it.
        let mut shape: cl_image_desc = unsafe { std::mem::zeroed() };
        (shape.image_type, shape.image_width, shape.image_height) = (CL_MEM_OBJECT_IMAGE2D, width, height);
        shape.image_row_pitch = contents.len() / height;
        // SAFETY: the driver refuses a pitch that is less than a row, and copies the rows before it returns.
        unsafe {
            create!(self, clCreateImage(
                self.context.as_raw() => Handle, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR => cl_mem_flags,
                &format => *const cl_image_format, &shape => *const cl_image_desc, contents.as_ptr() => *const u8
            ), clReleaseMemObject)
        }
    }

    /// Builds a program for one of its kernels.
    pub fn kernel(&self, source: &str, options: &str, name: &CStr) -> Outcome<Object> {
        let (source, options) = (CString::new(source)?, CString::new(options)?);
        // SAFETY: the strings are terminated, and there is no device list or callback. A kernel keeps its program alive.
        unsafe {
            let program = create!(self, clCreateProgramWithSource(
                self.context.as_raw() => Handle, 1 => cl_uint, &source.as_ptr() => *const *const c_char,
                null() => *const usize
            ), clReleaseProgram)?;
            checked!(self, clBuildProgram(
                program.raw => Handle, 0 => cl_uint, null() => *const Handle, options.as_ptr() => *const c_char,
                null() => *const c_void, null() => *const c_void
            ))?;
            create!(self, clCreateKernel(program.raw => Handle, name.as_ptr() => *const c_char), clReleaseKernel)
        }
    }

    /// Enqueues a kernel on the scheduler's queue.
    ///
    /// # Safety
    /// The kernel must take these memory objects and then these integers, and stay inside the objects.
    pub unsafe fn launch(
        &self,
        kernel: &Object,
        memories: &[cl_mem],
        integers: &[i32],
        items: usize,
        group: usize,
    ) -> Outcome<()> {
        let memories = memories.iter().map(|memory| (size_of::<cl_mem>(), std::ptr::from_ref(memory).cast()));
        let integers = integers.iter().map(|integer| (size_of::<i32>(), std::ptr::from_ref(integer).cast()));
        // SAFETY: each value has the size given, and each range one entry; the rest is the caller's promise.
        unsafe {
            for (index, (size, value)) in (0..).zip(memories.chain(integers)) {
                checked!(self, clSetKernelArg(
                    kernel.raw => Handle, index => cl_uint, size => usize, value => *const c_void
                ))?;
            }
            checked!(self, clEnqueueNDRangeKernel(
                self.context.scheduler().as_raw() => Handle, kernel.raw => Handle, 1 => cl_uint, null() => *const usize,
                &items => *const usize, &group => *const usize, 0 => cl_uint, null() => *const Handle,
                null_mut() => *mut Handle
            ))
        }
    }
}

impl Object {
    pub fn as_raw(&self) -> Handle {
        self.raw
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: this gives up our one reference, and Bamako never unloads a driver.
        unsafe { (self.release)(self.raw) };
    }
}
