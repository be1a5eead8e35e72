//! Buffers, the tensors in them, and where they come from.
//!
//! A [`Buffer`] is a handle to the driver's memory together with the record of who uses it. `hazards.rs` keeps that
//! record, and puts queued work in order by it; `host.rs` gives the host its turn.

pub(crate) mod arena;
mod buffer;
mod direct;
mod group;
mod hazards;
mod host;
mod import;
pub(crate) mod packing;
mod shared_weights;
mod tensor;
mod value;

pub use buffer::{Allocator, Buffer, Mapping, MemoryKind};
pub(crate) use direct::moves_directly;
pub use group::MemoryGroup;
pub(crate) use hazards::Access;
pub use import::CacheSync;
pub(crate) use shared_weights::SharedWeights;
pub use tensor::Tensor;
pub use value::Value;
