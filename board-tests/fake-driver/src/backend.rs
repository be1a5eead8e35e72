//! The system's driver, which compiles and runs kernels over this driver's memory.

use std::ffi::CString;
use std::ptr::{null, null_mut};

use libloading::Library;

use crate::codes::*;
use crate::ffi::{Handle, Result};
use crate::memory::{READ_ONLY, USE_HOST_PTR};
use crate::protocol::Launch;
use crate::state::State;

/// Calls a function of the system's driver. Each argument is given with its C type.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr => $type:ty),*) -> $result:ty) => {{
        let library: &Library = $library;
        type Signature = unsafe extern "system" fn($($type),*) -> $result;
        // SAFETY: each use spells the function's signature, and passes pointers that are valid for the call.
        let function = unsafe { library.get::<Signature>(stringify!($name).as_bytes()) };
        let function = function.expect("the system's driver has OpenCL 1.2");
        // SAFETY: as above.
        unsafe { function($($argument),*) }
    }};
}

pub struct Backend {
    library: &'static Library,
    device: Handle,
    context: Handle,
    queue: Handle,
}

/// An object of the system's driver, with the function that releases it.
pub struct Real(Handle, extern "system" fn(Handle) -> i32);

impl Drop for Real {
    fn drop(&mut self) {
        self.1(self.0);
    }
}

/// A kernel's argument, with handles looked up.
pub enum Value {
    Memory { address: usize, size: usize, writable: bool },
    Local(usize),
    Bytes(Vec<u8>),
}

fn check(status: i32) -> Result {
    if status == 0 { Ok(()) } else { Err(status) }
}

impl State {
    pub fn backend(&mut self) -> Result<&Backend> {
        if self.backend.is_none() {
            self.backend = Backend::open();
        }
        self.require(self.backend.is_some(), COMPILER_NOT_AVAILABLE, "there is no OpenCL driver to forward to")?;
        self.backend.as_ref().ok_or(COMPILER_NOT_AVAILABLE)
    }
}

impl Backend {
    fn open() -> Option<Self> {
        // PoCL shows no device to one thread while another starts it. Copies of this library share no static to lock.
        let turn = std::fs::File::open("/proc/self/exe").ok()?;
        turn.lock().ok()?;
        // SAFETY: the system's OpenCL loader is safe to initialise.
        let library = &*Box::leak(Box::new(unsafe { Library::new("libOpenCL.so.1") }.ok()?));
        // SAFETY: the symbol is not used. It is there if the search found a fake, perhaps this one.
        if unsafe { library.get::<usize>(b"bamako_fake_reload") }.is_ok() {
            return None;
        }
        let (mut platforms, mut device, mut status) = ([0; 8], 0, 0);
        call!(library, clGetPlatformIDs(8 => u32, platforms.as_mut_ptr() => *mut Handle, 0 => usize) -> i32);
        platforms.into_iter().take_while(|&platform| platform != 0).find(|&platform| {
            0 == call!(library, clGetDeviceIDs(
                platform => Handle, 0xffff_ffff => u64, 1 => u32, &mut device => *mut Handle, null_mut() => *mut u32
            ) -> i32)
        })?;
        let context = call!(library, clCreateContext(
            0 => usize, 1 => u32, &device => *const Handle, 0 => usize, 0 => usize, &mut status => *mut i32
        ) -> Handle);
        let queue = call!(library, clCreateCommandQueue(
            context => Handle, device => Handle, 0 => u64, &mut status => *mut i32
        ) -> Handle);
        check(status).ok().map(|()| Self { library, device, context, queue })
    }

    fn own(&self, handle: Handle, status: i32, release: &str) -> Result<Real> {
        check(status)?;
        // SAFETY: every `clRelease*` has this signature, and the library is never unloaded.
        Ok(Real(handle, *unsafe { self.library.get(release.as_bytes()) }.or(Err(INVALID_OPERATION))?))
    }

    /// The program and its build log.
    pub fn build(&self, source: &str, options: &str) -> (Result<Real>, String) {
        let (options, mut status) = (CString::new(options).unwrap_or_default(), 0);
        let program = call!(self.library, clCreateProgramWithSource(
            self.context => Handle, 1 => u32, &source.as_ptr() => *const *const u8, &source.len() => *const usize,
            &mut status => *mut i32
        ) -> Handle);
        let real = self.own(program, status, "clReleaseProgram");
        let status = call!(self.library, clBuildProgram(
            program => Handle, 0 => u32, 0 => usize, options.as_ptr().cast() => *const u8, 0 => usize, 0 => usize
        ) -> i32);
        let log = text(|room, value| {
            call!(self.library, clGetProgramBuildInfo(
                program => Handle, self.device => Handle, 0x1183 => u32, room => usize, value => *mut u8, 0 => usize
            ) -> i32)
        });
        (check(status).and(real), log)
    }

    /// The kernel and the number of its parameters.
    pub fn kernel(&self, program: &Real, name: &str) -> Result<(Real, usize)> {
        let (name, mut status, mut count) = (CString::new(name).unwrap_or_default(), 0, 0);
        let kernel = call!(self.library, clCreateKernel(
            program.0 => Handle, name.as_ptr().cast() => *const u8, &mut status => *mut i32
        ) -> Handle);
        let real = self.own(kernel, status, "clReleaseKernel")?;
        check(call!(self.library, clGetKernelInfo(
            kernel => Handle, 0x1191 => u32, 4 => usize, &mut count => *mut u32, 0 => usize
        ) -> i32))?;
        Ok((real, count as usize))
    }

    pub fn required_group(&self, kernel: &Real) -> [usize; 3] {
        let mut group = [0; 3];
        call!(self.library, clGetKernelWorkGroupInfo(
            kernel.0 => Handle, self.device => Handle, 0x11B1 => u32, size_of_val(&group) => usize,
            &mut group => *mut [usize; 3], 0 => usize
        ) -> i32);
        group
    }

    /// Runs a kernel to its end, over buffers that wrap the host's memory for just this launch.
    pub fn run(&self, kernel: &Real, values: &[Value], rank: u32, offset: [usize; 3], launch: &Launch) -> Result {
        let mut wrapped: Vec<((usize, usize, bool), Real)> = Vec::new();
        for (index, value) in (0..).zip(values) {
            let set = |size: usize, value: *const u8| {
                check(call!(self.library, clSetKernelArg(
                    kernel.0 => Handle, index => u32, size => usize, value => *const u8
                ) -> i32))
            };
            match *value {
                Value::Bytes(ref bytes) => set(bytes.len(), bytes.as_ptr())?,
                Value::Local(size) => set(size, null())?,
                Value::Memory { address, size, writable } => {
                    let memory = (address, size, writable);
                    let place = wrapped.iter().position(|(found, _)| *found == memory).unwrap_or(wrapped.len());
                    if place == wrapped.len() {
                        wrapped.push((memory, self.wrap(memory)?));
                    }
                    set(size_of::<Handle>(), (&raw const wrapped[place].1.0).cast())?;
                }
            }
        }
        let local = launch.local.as_ref().map_or(null(), |local| local.as_ptr());
        check(call!(self.library, clEnqueueNDRangeKernel(
            self.queue => Handle, kernel.0 => Handle, rank => u32, offset.as_ptr() => *const usize,
            launch.global.as_ptr() => *const usize, local => *const usize, 0 => u32, 0 => usize, 0 => usize
        ) -> i32))?;
        // A driver may work on a copy. Reading a buffer into its own host memory brings that up to date.
        for &((address, size, _), ref buffer) in wrapped.iter().filter(|((.., writable), _)| *writable) {
            call!(self.library, clEnqueueReadBuffer(
                self.queue => Handle, buffer.0 => Handle, 1 => u32, 0 => usize, size => usize, address => usize,
                0 => u32, 0 => usize, 0 => usize
            ) -> i32);
        }
        check(call!(self.library, clFinish(self.queue => Handle) -> i32))
    }

    fn wrap(&self, (address, size, writable): (usize, usize, bool)) -> Result<Real> {
        let (flags, mut status) = (USE_HOST_PTR | if writable { 0 } else { READ_ONLY }, 0);
        let buffer = call!(self.library, clCreateBuffer(
            self.context => Handle, flags => u64, size => usize, address => usize, &mut status => *mut i32
        ) -> Handle);
        let buffer = self.own(buffer, status, "clReleaseMemObject")?;
        // Oclgrind takes host memory for uninitialised until it has seen it written.
        check(call!(self.library, clEnqueueWriteBuffer(
            self.queue => Handle, buffer.0 => Handle, 1 => u32, 0 => usize, size => usize, address => usize,
            0 => u32, 0 => usize, 0 => usize
        ) -> i32))?;
        Ok(buffer)
    }
}

fn text(query: impl FnOnce(usize, *mut u8) -> i32) -> String {
    let mut bytes = vec![0; 1 << 20];
    query(bytes.len(), bytes.as_mut_ptr());
    std::ffi::CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into()
}
