//! The errors of an import. A walk goes on past them, so that every unsupported node is found.

use crate::{Error, UnsupportedNode};

#[derive(Default)]
pub(super) struct Diagnostics {
    unsupported: Vec<UnsupportedNode>,
    /// The first error of another kind.
    failure: Option<Error>,
    /// A limit has been reached, so the walk must add no more. What fails after that means nothing, unless it is a refusal.
    pub at_limit: bool,
}

impl Diagnostics {
    /// Records an error as that of a node. For a port, the operator is `input` or `output`.
    pub fn record<T>(&mut self, node: &str, operator: &str, outcome: Result<T, impl Into<Error>>) -> Option<T> {
        let error: Error = match outcome {
            Ok(value) => return Some(value),
            Err(error) => error.into(),
        };
        if self.at_limit && !matches!(error, Error::Unsupported(_)) {
            return None;
        }
        self.at_limit |= matches!(error, Error::Limit(_)) || error.is_out_of_memory();
        let reason = reason(&error);
        if error.is_unsupported() {
            self.unsupported.push(UnsupportedNode { node: node.into(), operator: operator.into(), reason });
            return None;
        }
        self.failure.get_or_insert_with(|| match error {
            Error::NeedsInput { .. } => error,
            _ if error.is_about_a_file() || error.is_out_of_memory() => error,
            _ if matches!(operator, "input" | "output") => Error::Invalid(format!("{operator} `{node}`: {reason}")),
            _ => Error::Invalid(format!("node `{node}` ({operator}): {reason}")),
        });
        None
    }

    pub fn finish(self) -> Result<(), Error> {
        if self.unsupported.is_empty() {
            self.failure.map_or(Ok(()), Err)
        } else {
            Err(Error::Unsupported(self.unsupported))
        }
    }
}

/// What an error says, without the name of its node.
pub(super) fn reason(error: &Error) -> String {
    match error {
        Error::Unsupported(nodes) => nodes.iter().map(|node| &*node.reason).collect(),
        Error::Node { cause, .. } => cause.to_string(),
        other => other.to_string(),
    }
}

/// A refusal of something valid. [`Diagnostics::record`] adds which node it is.
pub(crate) fn unsupported(reason: impl Into<String>) -> Error {
    Error::Unsupported(vec![UnsupportedNode { node: String::new(), operator: String::new(), reason: reason.into() }])
}
