//! Which kernels a case becomes on a device. This needs no driver.

use std::hash::{DefaultHasher, Hash, Hasher};

use bamako::kernels::lowering::{Declaration, Discard, Emitter, Launch};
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

    /// Why the device has no kernel for it, if it has none.
    pub fn refusal(&self, device: &DeviceInfo) -> Outcome<Option<String>> {
        self.with_blank_layer(|layer| match layer.lower(device, None, &mut Discard) {
            Err(cause) if cause.is_unsupported() => Ok(Some(cause.to_string())),
            outcome => Ok(outcome.map(|()| None)?),
        })
    }

    /// The name and the source of each launch under a choice.
    pub fn sources(&self, device: &DeviceInfo, choice: &Choice) -> Outcome<Vec<(String, String)>> {
        self.listed(device, choice, |launch| (launch.kernel.entry.into(), launch.source.to_string()))
    }

    /// What it launches under a choice.
    pub fn kernels(&self, device: &DeviceInfo, choice: &Choice) -> Outcome<Vec<Kernel>> {
        let data_type = self.inputs[0].info.data_type();
        self.listed(device, choice, |launch| {
            let mut hasher = DefaultHasher::new();
            launch.source.to_string().hash(&mut hasher);
            Kernel { entry: launch.kernel.entry.into(), data_type, requires: launch.requires, source: hasher.finish() }
        })
    }

    fn listed<T>(&self, device: &DeviceInfo, choice: &Choice, describe: impl Fn(&Launch) -> T) -> Outcome<Vec<T>> {
        let mut listed = Vec::new();
        let mut listing = Listing(|launch: &Launch| listed.push(describe(launch)));
        self.with_blank_layer(|layer| Ok(layer.lower(device, Some(choice), &mut listing)?))?;
        Ok(listed)
    }
}

/// Hands each launch to a function.
struct Listing<F>(F);

impl<F: FnMut(&Launch)> Emitter for Listing<F> {
    fn declare(&mut self, _: Declaration) {}

    fn launch(&mut self, launch: &Launch) {
        self.0(launch);
    }

    fn host(&mut self, _: &str, _: u32, _: &[u8]) {}
}
