//! Which kernels a case becomes on a device. This needs no driver.

use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
};

use bamako::kernels::Emitter;
use bamako_core::{Capabilities, Choice, DataType, DeviceInfo, KernelDescriptor, Slot};

use super::Case;
use crate::Outcome;

/// One launch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// Its name in its program, which tells its tile.
    pub entry: String,
    /// The type of the layer's first input.
    pub data_type: DataType,
    /// The extensions that it uses.
    pub requires: Capabilities,
    /// A hash of its program.
    pub source: u64,
}

impl Case {
    /// The choices of each variant that the device is offered.
    pub fn offered(&self, device: &DeviceInfo) -> Outcome<Vec<Choice>> {
        self.with_blank_layer(|layer| Ok(layer.variants(device).into_iter().map(Choice::from).collect()))
    }

    /// What it launches under a choice.
    pub fn kernels(&self, device: &DeviceInfo, choice: &Choice) -> Outcome<Vec<Kernel>> {
        let data_type = self.inputs[0].info.data_type();
        let mut listing = Listing { data_type, requires: Capabilities::empty(), kernels: Vec::new() };
        self.with_blank_layer(|layer| Ok(layer.lower(device, Some(choice), &mut listing)?))?;
        Ok(listing.kernels)
    }
}

struct Listing {
    data_type: DataType,
    requires: Capabilities,
    kernels: Vec<Kernel>,
}

impl Emitter for Listing {
    fn constant(&mut self, _: usize, _: &mut dyn FnMut(&mut [u8])) -> Slot {
        Slot(u32::MAX)
    }

    fn launch(&mut self, source: &dyn fmt::Display, _: &str, kernel: &KernelDescriptor) {
        let (mut hasher, requires) = (DefaultHasher::new(), std::mem::take(&mut self.requires));
        source.to_string().hash(&mut hasher);
        self.kernels.push(Kernel {
            entry: kernel.entry.into(),
            data_type: self.data_type,
            requires,
            source: hasher.finish(),
        });
    }

    fn requires(&mut self, capabilities: Capabilities) {
        self.requires |= capabilities;
    }

    fn host(&mut self, _: &str, _: u32, _: &[u8]) {}

    fn parameter(&mut self, _: &str, _: &[u8]) -> u32 {
        0
    }
}
