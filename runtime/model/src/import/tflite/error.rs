//! The importer's errors, before it is known which node they belong to.

use bamako_core::TensorError;
use planus::errors::ErrorKind;

use crate::{Error, Format, import::diagnostics};

/// Why a tensor or an operator cannot be imported. The walk through the subgraph adds which one it is.
pub(super) enum ImportError {
    /// The input with this index is computed at run time, and is needed now.
    NotConstant(usize),
    /// An enum or a union holds a value that `tflite.fbs` does not list, as one from a newer schema would.
    UnknownValue {
        field: &'static str,
        value: i128,
    },
    Failed(Error),
}

pub(super) type Result<T, E = ImportError> = std::result::Result<T, E>;

impl From<Error> for ImportError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<TensorError> for ImportError {
    fn from(error: TensorError) -> Self {
        Self::Failed(error.into())
    }
}

impl From<bamako::Error> for ImportError {
    fn from(error: bamako::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl From<planus::Error> for ImportError {
    fn from(error: planus::Error) -> Self {
        let field = error.source_location.method;
        match error.error_kind {
            ErrorKind::UnknownEnumTag { source } => Self::UnknownValue { field, value: source.tag },
            ErrorKind::UnknownUnionTag { tag } => Self::UnknownValue { field, value: tag.into() },
            cause => Self::Failed(damaged(cause)),
        }
    }
}

impl From<ImportError> for Error {
    fn from(error: ImportError) -> Self {
        match error {
            ImportError::NotConstant(input) => {
                diagnostics::unsupported(format!("input {input} is computed at run time, and must be a constant"))
            }
            ImportError::UnknownValue { field, value } => {
                diagnostics::unsupported(format!("there is no support for the value {value} of `{field}`"))
            }
            ImportError::Failed(error) => error,
        }
    }
}

/// The model is valid, but Bamako lacks `what`.
pub(super) fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(diagnostics::unsupported(format!("there is no support for {}", what.into())).into())
}

/// The model breaks a rule of an operator.
pub(super) fn invalid<T>(rule: impl Into<String>) -> Result<T> {
    Err(Error::Invalid(rule.into()).into())
}

/// The file breaks a rule of the format.
pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Damaged { format: Format::Tflite, cause: cause.to_string() }
}
