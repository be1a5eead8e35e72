//! A plugin's errors, and the fence that keeps panics from its host.

use std::{
    ffi::CString,
    panic::{self, AssertUnwindSafe},
};

/// Why a plugin cannot do what its host asks.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No option has this name.
    #[error("there is no option `{0}`")]
    UnknownOption(String),
    /// An option or an environment variable has a value that it cannot have.
    #[error("`{name}` must be {expected}, and not `{value}`")]
    OptionValue {
        /// The option or the variable.
        name: String,
        /// What it was given.
        value: String,
        /// What it takes.
        expected: String,
    },
    /// The host may not run any node, but these are left to it.
    #[error("falling back to the CPU is turned off, but these nodes need it:\n  {}", .0.join("\n  "))]
    NodesLeft(Vec<String>),
    /// A call into the host failed, or it gave something that its interface rules out.
    #[error("{0}")]
    Host(String),
    /// A partition cannot be compiled for the inputs that the host has now.
    #[error("cannot compile for {inputs}: {cause}")]
    Shapes {
        /// The name and the shape of each.
        inputs: String,
        /// What failed.
        cause: Box<Error>,
    },
    /// A partition cannot be imported or compiled.
    #[error(transparent)]
    Model(#[from] bamako_model::Error),
    /// One of the host's tensors is beyond Bamako's limits.
    #[error(transparent)]
    Tensor(#[from] bamako::core::TensorError),
    /// The device or its driver failed.
    #[error(transparent)]
    Runtime(#[from] bamako::Error),
    /// Bamako has a bug.
    #[error("internal error: {0}")]
    Panic(String),
}

/// The result of a plugin's work.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Whether the inputs contradict the model, so that the host could not run them either.
    pub fn is_misfit(&self) -> bool {
        matches!(self, Self::Shapes { cause, .. } if matches!(**cause, Self::Model(bamako_model::Error::Invalid(_))))
    }

    /// The text to give the host. It says whose error this is.
    pub fn to_c_string(&self) -> CString {
        CString::new(format!("Bamako: {self}").replace('\0', " ")).unwrap_or_default()
    }
}

/// Runs the body of a function that the host calls.
pub fn catch_panic<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let literal = payload.downcast_ref::<&str>().copied();
        let message = literal.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
        Err(Error::Panic(message.unwrap_or("a panic").into()))
    })
}

/// Drops an object that the host gives back. A panic is stopped, and there is nobody to report it to.
///
/// # Safety
/// `object` is null or comes from [`Box::into_raw`], and is not used again.
#[expect(unsafe_code)]
pub unsafe fn free<T>(object: *mut T) {
    if !object.is_null() {
        // SAFETY: the caller's promise.
        drop(panic::catch_unwind(AssertUnwindSafe(|| drop(unsafe { Box::from_raw(object) }))));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_message() {
        let error = catch_panic::<()>(|| panic!("step {}\0failed", line!() > 0)).unwrap_err();
        assert_eq!(error.to_c_string().to_str(), Ok("Bamako: internal error: step true failed"));
    }
}
