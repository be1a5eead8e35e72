//! Turning errors and panics into the exceptions of `bamako/_errors.py`.

use std::{
    io::ErrorKind,
    panic::{self, AssertUnwindSafe},
};

use bamako::{
    cl_sys::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY},
    core::{PlanError, TensorError},
};
use pyo3::{PyErr, PyResult, Python, import_exception};

import_exception!(bamako._errors, ArgumentError);
import_exception!(bamako._errors, BadFileError);
import_exception!(bamako._errors, DeviceError);
import_exception!(bamako._errors, DeviceTimeoutError);
import_exception!(bamako._errors, FileError);
import_exception!(bamako._errors, InternalError);
import_exception!(bamako._errors, MissingFileError);
import_exception!(bamako._errors, NoDeviceError);
import_exception!(bamako._errors, OutOfMemoryError);
import_exception!(bamako._errors, ShapeError);
import_exception!(bamako._errors, UnsupportedError);

/// An exception that has yet to be raised. Making one needs no GIL.
pub struct Error(PyErr);

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Makes an exception of one class from its message.
type Class = fn(String) -> PyErr;

impl Error {
    pub fn argument(message: impl Into<String>) -> Self {
        Self(ArgumentError::new_err(message.into()))
    }

    pub fn shape(message: String) -> Self {
        Self(ShapeError::new_err(message))
    }

    pub fn unsupported(message: impl Into<String>) -> Self {
        Self(UnsupportedError::new_err(message.into()))
    }

    pub fn no_device(message: String) -> Self {
        Self(NoDeviceError::new_err(message))
    }

    #[cfg(feature = "gles")]
    pub fn device(message: impl Into<String>) -> Self {
        Self(DeviceError::new_err(message.into()))
    }

    pub fn internal(cause: &str) -> Self {
        Self(InternalError::new_err(format!("a bug in Bamako: {cause}")))
    }
}

/// Does `work` while other Python threads run. A panic becomes an `InternalError`.
pub fn without_gil<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    let payload = match py.detach(|| panic::catch_unwind(AssertUnwindSafe(work))) {
        Ok(outcome) => return outcome.map_err(|Error(exception)| exception),
        Err(payload) => payload,
    };
    Err(match payload.downcast::<PyErr>() {
        Ok(exception) => *exception,
        Err(payload) => {
            let message = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref().map(String::as_str));
            Error::internal(message.unwrap_or("it panicked")).0
        }
    })
}

/// Ends the work of [`without_gil`] with an exception, from a callback that cannot return one.
pub fn abandon(exception: PyErr) -> ! {
    panic::resume_unwind(Box::new(exception))
}

fn file_class(kind: ErrorKind) -> Class {
    match kind {
        ErrorKind::NotFound => MissingFileError::new_err,
        ErrorKind::InvalidData => BadFileError::new_err,
        _ => FileError::new_err,
    }
}

fn runtime_class(error: &bamako::Error) -> Class {
    use bamako::Error as E;
    match error {
        E::Kernel { cause, .. } => runtime_class(cause),
        E::Io { kind, .. } => file_class(*kind),
        E::Size { .. } | E::WrongLength { .. } => ShapeError::new_err,
        E::NoDevice(_) | E::NoSuchDevice { .. } => NoDeviceError::new_err,
        E::Timeout(_) => DeviceTimeoutError::new_err,
        E::OutOfHostMemory { .. } | E::OverBudget { .. } | E::BufferTooLarge { .. } => OutOfMemoryError::new_err,
        E::Driver { code: CL_OUT_OF_HOST_MEMORY | CL_MEM_OBJECT_ALLOCATION_FAILURE, .. } => OutOfMemoryError::new_err,
        E::Driver { .. } | E::Execution { .. } | E::Build { .. } | E::Forked => DeviceError::new_err,
        E::MissingCapabilities(_) | E::Unavailable(_) | E::HostStep { .. } | E::Launch(_) => UnsupportedError::new_err,
        E::Plan(PlanError::NewerFormat(_) | PlanError::UnknownSection(_)) => UnsupportedError::new_err,
        E::Operator(cause) if cause.is_unsupported() => UnsupportedError::new_err,
        E::Plan(_) | E::TuningFile { .. } => BadFileError::new_err,
        _ => ArgumentError::new_err,
    }
}

impl From<bamako::Error> for Error {
    fn from(error: bamako::Error) -> Self {
        Self(runtime_class(&error)(error.to_string()))
    }
}

impl From<bamako_model::Error> for Error {
    fn from(error: bamako_model::Error) -> Self {
        use bamako_model::Error as E;
        let class: Class = match &error {
            E::Runtime(cause) => runtime_class(cause),
            _ if error.is_unsupported() => UnsupportedError::new_err,
            E::Read { cause, .. } => file_class(cause.kind()),
            E::NotAModel(_) | E::Damaged { .. } | E::ExternalData { .. } => BadFileError::new_err,
            E::OverBudget { .. } | E::Planner(_) => OutOfMemoryError::new_err,
            _ => ArgumentError::new_err,
        };
        let mut message = error.to_string();
        // The importer's advice, in the words of this package.
        if message.contains("give that input") {
            message += ". In bamako.load, example_inputs gives inputs, and shapes, dims and bounds give sizes";
        }
        Self(class(message))
    }
}

#[cfg(feature = "gles")]
impl From<bamako_gles::Error> for Error {
    fn from(error: bamako_gles::Error) -> Self {
        use bamako_gles::Error as E;
        let class: Class = match &error {
            E::Common(cause) => runtime_class(cause),
            E::NoDevice(_) => NoDeviceError::new_err,
            E::Limit { .. } | E::Unsupported(_) => UnsupportedError::new_err,
            E::Driver { cause, .. } if cause == "GL_OUT_OF_MEMORY" => OutOfMemoryError::new_err,
            _ => DeviceError::new_err,
        };
        Self(class(error.to_string()))
    }
}

impl From<PlanError> for Error {
    fn from(error: PlanError) -> Self {
        bamako::Error::from(error).into()
    }
}

impl From<TensorError> for Error {
    fn from(error: TensorError) -> Self {
        Self::shape(error.to_string())
    }
}
