use core::fmt;

use super::{MAX_RANK, MAX_TENSOR_BYTES};

/// Why a tensor cannot be described as asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TensorError {
    /// More than [`MAX_RANK`] dimensions; holds how many.
    Rank(usize),
    /// More than [`MAX_TENSOR_BYTES`].
    TooLarge,
    /// An axis that the tensor does not have.
    Axis {
        /// The axis asked for.
        axis: i64,
        /// The tensor's rank.
        rank: usize,
    },
    /// The list does not name each axis exactly once.
    Permutation,
    /// A slice reaches outside this axis.
    OutOfRange {
        /// The axis sliced.
        axis: usize,
    },
    /// Two shapes do not broadcast; holds the extents that clash.
    Broadcast(usize, usize),
    /// The strides are not one per axis, or reach before the start of the buffer.
    Strides,
    /// A scale that is not positive and finite, or a zero point that the type cannot hold.
    Quantization,
}

impl fmt::Display for TensorError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rank(rank) => write!(f, "a tensor has {rank} dimensions; the limit is {MAX_RANK}"),
            Self::TooLarge => write!(f, "a tensor is larger than the limit of {MAX_TENSOR_BYTES} bytes"),
            Self::Axis { axis, rank } => write!(f, "a tensor of rank {rank} has no axis {axis}"),
            Self::Permutation => f.write_str("a permutation must name each axis once"),
            Self::OutOfRange { axis } => write!(f, "a slice reaches outside axis {axis}"),
            Self::Broadcast(a, b) => write!(f, "an axis of {a} elements does not broadcast with one of {b}"),
            Self::Strides => f.write_str("strides must be one per axis and stay inside the buffer"),
            Self::Quantization => {
                f.write_str("quantization needs an integer type, a positive scale and a zero point that the type holds")
            }
        }
    }
}

impl core::error::Error for TensorError {}
