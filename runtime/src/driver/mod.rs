//! The one module that talks to OpenCL. Each handle has an owning type, and each failure names its call.
//!
//! This module holds the crate's `unsafe`, and decides nothing. It makes sure that a launch gets live buffers of the
//! right size ([`BoundKernels`]), that only code which somebody answers for runs ([`Trust`]), and that the host has at
//! most one view of a buffer ([`Mapped`]). It does not know *when* queued work touches a buffer. Putting accesses in
//! order is the job of `memory/hazards.rs`, the only owner of a [`Memory`] that others can reach.
//!
//! Every call relies on the same two facts, which the `SAFETY` comments do not repeat: the table holds an OpenCL
//! library's functions, and a handle is valid for as long as its owner lives. OpenCL calls are thread-safe, except
//! those that change a kernel, which take `&mut`.

mod api;
mod command_buffer;
mod context;
mod device;
mod event;
mod extensions;
mod fork;
mod launch;
mod memory;
mod program;
mod queue;
mod search;
mod staging;
mod status;
mod trust;

use std::{ffi::c_void, ptr};

use cl_sys::cl_int;

pub(crate) use command_buffer::CommandBuffer;
pub(crate) use context::ClContext;
pub use device::Device;
pub use event::Event;
pub(crate) use launch::{BoundKernel, BoundKernels, HoldsMemory, Recording};
pub(crate) use memory::{Backing, Import, MapMode, Mapped, Memory};
pub(crate) use program::{Kernel, Program};
pub use queue::Priority;
pub(crate) use queue::Queue;
pub use search::Attempt;
pub(crate) use search::find_devices;
pub(crate) use staging::Staging;
pub(crate) use status::status_name;
pub(crate) use trust::Trust;

use crate::{Error, Result};

/// An OpenCL handle, or memory that the driver gave us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
struct Raw(*mut c_void);

// SAFETY: OpenCL objects belong to no thread.
unsafe impl Send for Raw {}
// SAFETY: as above; the types that hold one control what is done through it.
unsafe impl Sync for Raw {}

fn check(call: &'static str, code: cl_int) -> Result<()> {
    match code {
        cl_sys::CL_SUCCESS => Ok(()),
        fork::REFUSED => Err(Error::Forked),
        _ => Err(Error::Driver { call, code }),
    }
}

/// Makes a call that returns a status.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        use $crate::driver::fork;
        let code = if fork::is_child() { fork::REFUSED } else { ($api.$name)($($argument),*) };
        $crate::driver::check(stringify!($name), code)
    }};
}
use call;

/// Gives up a reference to a handle, where nothing can be done about a failure.
macro_rules! release {
    ($api:expr, $name:ident($handle:expr)) => {
        if !$crate::driver::fork::is_child() {
            ($api.$name)($handle);
        }
    };
}
use release;

/// Makes a call that returns a handle, and whose last argument takes the status.
macro_rules! create {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let (mut handle, mut code) = (std::ptr::null_mut(), 0);
        if $crate::driver::fork::is_child() {
            code = $crate::driver::fork::REFUSED;
        } else {
            handle = ($api.$name)($($argument,)* &mut code);
        }
        $crate::driver::created(stringify!($name), handle, code)
    }};
}
use create;

fn created(call: &'static str, handle: *mut c_void, code: cl_int) -> Result<Raw> {
    check(call, code)?;
    if handle.is_null() { Err(Error::Driver { call, code: cl_sys::CL_OUT_OF_HOST_MEMORY }) } else { Ok(Raw(handle)) }
}

/// One of the `clGet…Info` calls, given its last three arguments: a size, room for that many bytes, the size needed.
type Query<'a> = &'a dyn Fn(usize, *mut c_void, *mut usize) -> Result<()>;

/// Binds the first arguments of a `clGet…Info` call.
macro_rules! query {
    ($api:expr, $name:ident($($argument:expr),*)) => {
        // SAFETY: `scalar`, `list` and `text` pass room for `size` bytes.
        &|size, value, needed| unsafe { $crate::driver::call!($api, $name($($argument,)* size, value, needed)) }
    };
}
use query;

/// `T` must be an integer, or an array of them.
fn scalar<T: Copy + Default>(query: Query) -> Result<T> {
    let mut value = T::default();
    query(size_of::<T>(), (&raw mut value).cast(), ptr::null_mut())?;
    Ok(value)
}

fn handle(query: Query) -> Result<Raw> {
    let mut handle = Raw(ptr::null_mut());
    query(size_of::<Raw>(), (&raw mut handle).cast(), ptr::null_mut())?;
    Ok(handle)
}

/// `T` must be an integer.
fn list<T: Copy + Default>(query: Query) -> Result<Vec<T>> {
    let mut bytes = 0;
    query(0, ptr::null_mut(), &mut bytes)?;
    let mut values = vec![T::default(); bytes.div_ceil(size_of::<T>())];
    if bytes > 0 {
        query(bytes, values.as_mut_ptr().cast(), ptr::null_mut())?;
    }
    Ok(values)
}

fn text(query: Query) -> Result<String> {
    Ok(String::from_utf8_lossy(&list(query)?).trim_end_matches('\0').trim().to_owned())
}
