//! Runs a case on both sides, and compares the whole of the output's buffer.

use bamako::kernels::Value;
use bamako_core::{Api, Choice, DataType, DeviceInfo, Features, WorkGroup};

use super::{
    Case,
    runner::{Run, Runner},
    tensors::{Layers, POISON},
};
use crate::Outcome;

impl Case {
    /// The choices to check on a device: the untuned one and, for some cases, all that a tuner may pick.
    pub fn choices(&self, device: &DeviceInfo) -> Outcome<Vec<Choice>> {
        self.with_blank_layer(|layer| {
            let mut variants = layer.variants(device);
            variants.retain(|variant| self.features.is_empty() || variant.features.intersects(self.features));
            let mut choices = vec![Choice::from(variants[0])];
            if self.every_variant && device.api() == Api::Gles {
                // A shader is never baked, and takes no work-group but its own.
                choices = variants.into_iter().map(Choice::from).collect();
            } else if self.every_variant {
                choices.push(variants[0].with(Features::BAKED).into());
                for (&variant, group) in
                    variants.iter().flat_map(|variant| [(variant, [2, 3, 4]), (variant, [4, 1, 1])])
                {
                    let mut choice = Choice::from(variant);
                    let depth = if variant.has(Features::SPLIT) { group[2] } else { 1 };
                    choice.work_group = Some(WorkGroup([group[0], group[1], depth]));
                    choices.push(choice);
                }
            }
            Ok(choices)
        })
    }

    /// Builds and runs the case, without looking at the result.
    pub fn launch(&self, context: &impl Runner, choice: &Choice) -> Outcome<()> {
        self.with_layers(|layers| self.run(context, layers, choice).map(drop))
    }

    /// Fails unless the device gives the host's result and leaves every other byte alone.
    pub fn check(&self, context: &impl Runner, choice: &Choice) -> Outcome<()> {
        self.with_layers(|layers| {
            let output = layers.host.output();
            let mut expected = self.poisoned(output);
            layers.host.evaluate(&mut expected)?;
            let mut actual = self.run(context, layers, choice)?;
            let read = |bytes: &[u8], index| Value::read(output.data_type(), bytes, index);
            let indices = || output.shape().positions().map(|position| (position, output.index(&position)));
            let magnitudes = indices().map(|(_, index)| read(&expected, index).float().abs());
            let largest = magnitudes.filter(|value| value.is_finite()).fold(0.0, f32::max);
            let halves = output.data_type() == DataType::F16 || choice.variant.has(Features::HALF);
            let tolerance = largest * if halves { 4e-3 } else { 1e-5 };
            for (position, index) in indices() {
                match (read(&actual, index), read(&expected, index)) {
                    (a, b) if a == b => {}
                    (Value::Float(a), Value::Float(b)) if (a - b).abs() <= tolerance || a.is_nan() && b.is_nan() => {}
                    (a, b) => return Err(format!("{a:?} at {:?}, not {b:?}", &position[..output.rank()]).into()),
                }
                let size = output.data_type().size();
                actual[index * size..][..size].fill(POISON);
            }
            let stray = actual.iter().position(|&byte| byte != POISON);
            stray.map_or(Ok(()), |at| Err(format!("byte {at} is outside the output, and was written").into()))
        })
    }

    /// The output's whole buffer after a run on the device.
    fn run(&self, context: &impl Runner, layers: &Layers, choice: &Choice) -> Outcome<Vec<u8>> {
        let variable = layers.device.operands().zip(layers.host.operands()).filter(|(seen, _)| seen.data.is_none());
        let (inputs, output) = (variable.map(|(_, known)| *known).collect(), self.poisoned(layers.host.output()));
        context.run_layer(Run { layer: &layers.device, choice, inputs, output, wild_parameters: self.wild_parameters })
    }
}
