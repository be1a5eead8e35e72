use core::fmt;

use bamako_core::{DataType, LaunchError, TensorError};

/// Why an operator cannot work on the given tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A tensor cannot be described.
    Tensor(TensorError),
    /// A launch cannot be described.
    Launch(LaunchError),
    /// The wrong number of inputs; holds how many were given.
    InputCount(usize),
    /// The settings and tensors contradict each other; holds the rule that they break.
    Invalid(&'static str),
    /// Valid, but there is no kernel for it; holds what is missing.
    Unsupported(&'static str),
    /// There is no kernel for this type.
    Type(DataType),
    /// The contents of the input with this index are needed now, and were not given or are too short.
    NotConstant(usize),
    /// A fused expression has too many terms or inputs.
    TooComplex,
}

impl Error {
    /// Whether the request makes sense, and only Bamako falls short.
    pub fn is_unsupported(&self) -> bool {
        matches!(
            self,
            Self::Unsupported(_)
                | Self::Type(_)
                | Self::NotConstant(_)
                | Self::Tensor(TensorError::Rank(_) | TensorError::TooLarge)
        )
    }
}

/// Fails with [`Error::Invalid`] unless the rule holds.
pub(crate) fn require(holds: bool, rule: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid(rule)) }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tensor(error) => error.fmt(f),
            Self::Launch(error) => error.fmt(f),
            Self::InputCount(count) => write!(f, "the operator does not take {count} inputs"),
            Self::Invalid(rule) => f.write_str(rule),
            Self::Unsupported(what) => write!(f, "there is no kernel for {what}"),
            Self::Type(data_type) => write!(f, "the operator has no kernel for {data_type}"),
            Self::NotConstant(index) => write!(f, "the whole contents of input {index} must be known while compiling"),
            Self::TooComplex => f.write_str("too many operators are fused into one kernel"),
        }
    }
}

impl core::error::Error for Error {}

impl From<TensorError> for Error {
    fn from(error: TensorError) -> Self {
        Self::Tensor(error)
    }
}

impl From<LaunchError> for Error {
    fn from(error: LaunchError) -> Self {
        Self::Launch(error)
    }
}
