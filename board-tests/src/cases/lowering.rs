//! Which kernels a case becomes on a device. This needs no driver.

use std::hash::{DefaultHasher, Hash, Hasher};

use bamako::kernels::lowering::{Declaration, Emitter, Launch};
use bamako_core::{Capabilities, Choice, DataType, DeviceInfo};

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
        let mut listing = Listing { data_type, kernels: Vec::new() };
        self.with_blank_layer(|layer| Ok(layer.lower(device, Some(choice), &mut listing)?))?;
        Ok(listing.kernels)
    }
}

struct Listing {
    data_type: DataType,
    kernels: Vec<Kernel>,
}

impl Emitter for Listing {
    fn declare(&mut self, _: Declaration) {}

    fn launch(&mut self, launch: &Launch) {
        let mut hasher = DefaultHasher::new();
        launch.source.to_string().hash(&mut hasher);
        let (entry, data_type) = (launch.kernel.entry.into(), self.data_type);
        self.kernels.push(Kernel { entry, data_type, requires: launch.requires, source: hasher.finish() });
    }

    fn host(&mut self, _: &str, _: u32, _: &[u8]) {}
}
