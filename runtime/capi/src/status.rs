//! Turning errors and panics into status codes.

use std::{
    cell::RefCell,
    ffi::{CString, c_char},
    io::ErrorKind,
    mem::MaybeUninit,
    panic::{AssertUnwindSafe, catch_unwind},
    ptr,
};

use bamako::{cl_sys, core::PlanError};

use crate::{
    arguments::{c_string, non_null},
    log::{Log, LogLevel},
};

/// How a call ended. Later releases may add values.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum Status {
    /// It succeeded.
    Ok = 0,
    /// A null pointer, an unknown enum value, or a wrong size, type or shape.
    InvalidArgument = 1,
    /// Nothing has this name or index.
    NotFound = 2,
    /// The object cannot do this now: a tensor is mapped or is not, a job was never submitted, a queue has no profile.
    BadState = 3,
    /// A queue, tensor or buffer belongs to another context.
    WrongContext = 4,
    /// The request is valid, but this library or device cannot meet it.
    Unsupported = 5,
    /// A model, plan or tuning file is damaged, or is something else.
    BadFile = 6,
    /// A file cannot be read or written.
    Io = 7,
    /// No OpenCL device was found, or none of this name.
    NoDevice = 8,
    /// The process, the device, the allocator or the budget has too little memory.
    OutOfMemory = 9,
    /// The device did not finish in time. The work is still queued.
    Timeout = 10,
    /// The driver failed. If later calls fail too, the context is lost: create a new one.
    Device = 11,
    /// A bug in Bamako.
    Internal = 12,
    /// Keeps room for later values.
    #[expect(dead_code, reason = "it only sets the size and range of the type in C")]
    MaxEnum = 0x7fff_ffff,
}

pub struct Error {
    status: Status,
    message: String,
}

pub type Result<T = ()> = std::result::Result<T, Error>;

impl Status {
    pub fn because(self, message: impl ToString) -> Error {
        Error { status: self, message: message.to_string() }
    }

    fn of(error: &bamako::Error) -> Self {
        use bamako::Error::*;
        match error {
            NoDevice(_) | NoSuchDevice { .. } => Self::NoDevice,
            Driver { code: cl_sys::CL_OUT_OF_HOST_MEMORY | cl_sys::CL_MEM_OBJECT_ALLOCATION_FAILURE, .. }
            | BufferTooLarge { .. }
            | OutOfHostMemory { .. }
            | OverBudget { .. } => Self::OutOfMemory,
            Driver { .. } | Execution { .. } | Build { .. } => Self::Device,
            Kernel { cause, .. } => Self::of(cause),
            Timeout(_) => Self::Timeout,
            Unavailable(_) | MissingCapabilities(_) | StaleBinary { .. } | HostStep { .. } | Launch(_) => {
                Self::Unsupported
            }
            NotFound { .. } => Self::NotFound,
            ForeignObject(_) => Self::WrongContext,
            Mapped | Forked => Self::BadState,
            Io { kind: ErrorKind::InvalidData, .. } => Self::BadFile,
            Io { .. } => Self::Io,
            Plan(PlanError::NewerFormat(_) | PlanError::UnknownSection(_)) => Self::Unsupported,
            TuningFile { .. } | Plan(_) => Self::BadFile,
            #[cfg(feature = "operators")]
            Operator(cause) if cause.is_unsupported() => Self::Unsupported,
            _ => Self::InvalidArgument,
        }
    }
}

impl<E: Into<bamako::Error>> From<E> for Error {
    fn from(error: E) -> Self {
        let error = error.into();
        Status::of(&error).because(error)
    }
}

thread_local!(static LAST_ERROR: RefCell<CString> = RefCell::default());

/// Why this thread's latest failed call failed, or "". The text is valid until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// An object that the application holds.
pub trait Handle {
    const NAME: &'static str;

    fn log(&self) -> Log;
}

/// Runs the body of a C function, which no panic leaves.
pub fn guard(log: Log, body: impl FnOnce() -> Result) -> Status {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Status::Internal.because(format!("a bug in Bamako: {}", text.unwrap_or_default())))
    });
    let Err(Error { status, message }) = outcome else { return Status::Ok };
    log.write(LogLevel::Error, &message);
    let _ = LAST_ERROR.try_with(|last| last.replace(c_string(&message)));
    status
}

/// Runs the body of a function on an object.
pub fn with<H: Handle>(handle: Option<&H>, body: impl FnOnce(&H) -> Result) -> Status {
    guard(handle.map(H::log).unwrap_or_default(), || body(non_null(handle, H::NAME)?))
}

/// Runs a function that has one result.
pub fn get<H: Handle, T>(
    handle: Option<&H>,
    place: Option<&mut MaybeUninit<T>>,
    body: impl FnOnce(&H) -> Result<T>,
) -> Status {
    with(handle, |handle| {
        non_null(place, "result")?.write(body(handle)?);
        Ok(())
    })
}

/// Hands the application a new object, or null.
pub fn write_new_handle<T>(place: Option<&mut MaybeUninit<*mut T>>, make: impl FnOnce() -> Result<T>) -> Result {
    let place = non_null(place, "result")?.write(ptr::null_mut());
    *place = Box::into_raw(Box::new(make()?));
    Ok(())
}

/// Runs a function that makes an object from another.
pub fn create<H: Handle, T>(
    parent: Option<&H>,
    place: Option<&mut MaybeUninit<*mut T>>,
    make: impl FnOnce(&H) -> Result<T>,
) -> Status {
    guard(parent.map(H::log).unwrap_or_default(), || write_new_handle(place, || make(non_null(parent, H::NAME)?)))
}

pub fn destroy<T>(object: Option<Box<T>>) {
    guard(Log::default(), || {
        drop(object);
        Ok(())
    });
}
