//! Buffers, the tensors in them, and where they come from.

mod buffer;
mod group;
mod import;
pub(crate) mod packing;
mod tensor;

pub use buffer::{Allocator, Buffer, Mapping, MemoryKind};
pub use group::MemoryGroup;
pub use import::CacheSync;
pub use tensor::Tensor;
