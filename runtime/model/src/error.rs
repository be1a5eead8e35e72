use std::{io, path::PathBuf};

use bamako_core::{PlanError, TensorError, planner::PlannerError};

use crate::{Format, UnsupportedNode};

/// Why a model cannot be built, imported or compiled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A model's file, or one that it names, cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// The file holds something else; says what it is.
    #[error("the file is {0}")]
    NotAModel(&'static str),
    /// The file starts like a model, but breaks its format's rules or a limit.
    #[error("the {format} model is truncated or damaged: {cause}")]
    Damaged {
        /// What it starts like.
        format: Format,
        /// What is wrong.
        cause: String,
    },
    /// An ONNX model names a file of weights that it may not read.
    #[error("the external data `{location}` is not a file in the model's folder: {cause}")]
    ExternalData {
        /// The path that the model gives.
        location: String,
        /// What it is instead.
        cause: String,
    },
    /// The crate was built without this format's feature.
    #[error("this build has no {0} importer")]
    FormatDisabled(Format),
    /// The model is valid, but Bamako cannot run these nodes.
    #[error("the model has unsupported nodes:{}", .0.iter().map(|node| format!("\n  {node}")).collect::<String>())]
    Unsupported(Vec<UnsupportedNode>),
    /// The model asks for more of this than Bamako allows.
    #[error("the model is beyond the limit on {0}")]
    Limit(&'static str),
    /// The network would not fit [`Options::memory_budget`](crate::Options::memory_budget).
    #[error("the network needs at least {at_least} bytes, above the memory budget of {budget}")]
    OverBudget {
        /// What had been counted when compiling stopped.
        at_least: u64,
        /// The budget.
        budget: u64,
    },
    /// A node needs the contents of an input while compiling, and they were not given.
    #[error("node `{node}` needs the values of input `{input}` while compiling; give that input")]
    NeedsInput {
        /// The input's name.
        input: String,
        /// The node's name.
        node: String,
    },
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
    /// The device or its driver failed, memory ran out, or an input differs from its compiled-in values.
    #[error(transparent)]
    Runtime(#[from] bamako::Error),
    /// A back end other than OpenCL failed. It holds that crate's own error.
    #[error(transparent)]
    Backend(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Whether the model is valid, and only Bamako falls short.
    pub fn is_unsupported(&self) -> bool {
        match self {
            Self::Unsupported(_) | Self::Limit(_) | Self::FormatDisabled(_) => true,
            Self::Node { cause, .. } => cause.is_unsupported(),
            Self::Tensor(cause) => matches!(cause, TensorError::Rank(_) | TensorError::TooLarge),
            _ => false,
        }
    }

    pub(crate) fn is_out_of_memory(&self) -> bool {
        matches!(self, Self::Runtime(bamako::Error::OutOfHostMemory { .. }))
    }

    /// Whether a file is at fault as a whole, and not one of its nodes.
    pub(crate) fn is_about_a_file(&self) -> bool {
        matches!(self, Self::Read { .. } | Self::NotAModel(_) | Self::Damaged { .. } | Self::ExternalData { .. })
    }
}
