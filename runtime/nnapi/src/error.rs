//! NNAPI's result codes. They cannot carry a cause, so that goes to the standard error stream.

use std::{
    fmt::Display,
    io::{self, Write},
    panic::{AssertUnwindSafe, catch_unwind},
};

use bamako::core::TensorError;

#[derive(Clone, Copy, Debug)]
pub enum Code {
    OutOfMemory = 1,
    UnexpectedNull = 3,
    BadData = 4,
    OpFailed = 5,
    BadState = 6,
    Unmappable = 7,
}

#[derive(Clone, Debug)]
pub struct Error {
    code: Code,
    cause: String,
}

pub type Result<T = ()> = std::result::Result<T, Error>;

impl Code {
    pub fn because(self, cause: impl Display) -> Error {
        Error { code: self, cause: cause.to_string() }
    }
}

impl Error {
    pub fn within(self, place: impl Display) -> Self {
        self.code.because(format_args!("{place}: {}", self.cause))
    }
}

pub fn bad_data<T>(cause: impl Display) -> Result<T> {
    Err(Code::BadData.because(cause))
}

pub fn require(holds: bool, cause: impl Display) -> Result {
    if holds { Ok(()) } else { bad_data(cause) }
}

/// Runs `body`, and turns a panic into an error.
pub fn catch_panic(body: impl FnOnce() -> Result) -> Result {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| Err(Code::OpFailed.because("an internal error")))
}

/// The result code of a call's `body`.
pub fn status(call: &str, body: impl FnOnce() -> Result) -> i32 {
    let Err(error) = catch_panic(body) else { return 0 };
    log(format_args!("ANeuralNetworks{call}: {}", error.cause));
    error.code as i32
}

pub fn log(message: impl Display) {
    // There is nowhere left to report a closed stream.
    let _ = writeln!(io::stderr(), "bamako: {message}");
}

impl From<bamako_model::Error> for Error {
    fn from(error: bamako_model::Error) -> Self {
        match error {
            bamako_model::Error::Tensor(TensorError::TooLarge)
            | bamako_model::Error::Node {
                cause: bamako_model::kernels::Error::Tensor(TensorError::TooLarge), ..
            } => Code::BadData.because(error),
            bamako_model::Error::Runtime(error) => error.into(),
            bamako_model::Error::Planner(_) => Code::OutOfMemory.because(error),
            _ if error.is_unsupported() => Code::OpFailed.because(error),
            _ => Code::BadData.because(error),
        }
    }
}

impl From<bamako::Error> for Error {
    fn from(error: bamako::Error) -> Self {
        let is_out_of_memory = matches!(error, bamako::Error::OutOfHostMemory { .. });
        if is_out_of_memory { Code::OutOfMemory } else { Code::OpFailed }.because(error)
    }
}

impl From<TensorError> for Error {
    fn from(error: TensorError) -> Self {
        Code::BadData.because(error)
    }
}
