use bamako_core::{PlanError, TensorError, planner::PlannerError};

/// Why a model cannot be built, imported or compiled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An operator refuses its inputs.
    #[error("node `{node}` ({operator}): {cause}")]
    Node {
        /// The node's name in the source model.
        node: String,
        /// The kind of operator.
        operator: &'static str,
        /// Its reason.
        cause: bamako_kernels::Error,
    },
    /// The graph, or what was given to run it, contradicts itself.
    #[error("{0}")]
    Invalid(String),
    /// A tensor cannot be described.
    #[error(transparent)]
    Tensor(#[from] TensorError),
    /// The inner tensors do not fit the device.
    #[error(transparent)]
    Planner(#[from] PlannerError),
    /// A plan cannot be read.
    #[error(transparent)]
    Plan(#[from] PlanError),
    /// The device or its driver failed.
    #[error(transparent)]
    Runtime(#[from] bamako::Error),
}

impl Error {
    /// Whether the model is valid, and only Bamako falls short.
    pub fn is_unsupported(&self) -> bool {
        match self {
            Self::Node { cause, .. } => cause.is_unsupported(),
            Self::Tensor(cause) => matches!(cause, TensorError::Rank(_)),
            _ => false,
        }
    }
}
