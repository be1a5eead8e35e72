//! What another back end, such as `bamako-gles`, shares with this one. None of it touches OpenCL.

use bamako_core::{DeviceInfo, Plan};

pub use crate::{
    error::check_length,
    memory::{
        arena::place_tensors,
        packing::{check_values, coincide, intersect, moved, offset_from, pack, unpack},
    },
    network::{LayerEnd, find_port},
    profiler::layer_labels,
    programs::{Folder as ProgramFolder, Store as ProgramStore},
};

/// A context that `bamako-model` can compile for, without depending on its crate.
pub trait Backend {
    /// What a plan becomes.
    type Network;

    /// The device.
    fn device(&self) -> &DeviceInfo;

    /// Loads a plan for that device.
    ///
    /// # Safety
    /// As for [`Network::load`](crate::Network::load).
    #[expect(unsafe_code)]
    unsafe fn load(&self, plan: &Plan) -> Result<Self::Network, Box<dyn std::error::Error + Send + Sync>>;
}
