//! Runs a case on both sides, and compares the whole of the output's buffer.

use bamako::{Buffer, Context, Function, MemoryKind, Tensor, kernels::Value};
use bamako_core::{Choice, DataType, DeviceInfo, Features, TensorInfo, WorkGroup};

use super::{
    Case,
    tensors::{Layers, POISON},
};
use crate::Outcome;

/// Words that are extreme as an integer or as a float.
const WILD_WORDS: [u32; 8] = [0, 1, u32::MAX, 1 << 31, i32::MAX as u32, 0x7f80_0000, 0xff80_0000, 0x7000_0000];

/// The runs with such words among the parameters, before the run that counts.
const WILD_RUNS: usize = 48;

impl Case {
    /// The choices to check on a device: the untuned one and, for some cases, all that a tuner may pick.
    pub fn choices(&self, device: &DeviceInfo) -> Outcome<Vec<Choice>> {
        self.with_blank_layer(|layer| {
            let mut variants = layer.variants(device);
            variants.retain(|variant| self.features.is_empty() || variant.features.intersects(self.features));
            let mut choices = vec![Choice::from(variants[0])];
            if self.every_variant {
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
    pub fn launch(&self, context: &Context, choice: &Choice) -> Outcome<()> {
        self.with_layers(|layers| self.run(context, layers, choice).map(drop))
    }

    /// Fails unless the device gives the host's result and leaves every other byte alone.
    pub fn check(&self, context: &Context, choice: &Choice) -> Outcome<()> {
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
    fn run(&self, context: &Context, layers: &Layers, choice: &Choice) -> Outcome<Vec<u8>> {
        let upload = |info: &TensorInfo, bytes: &[u8]| -> Outcome<Tensor> {
            let buffer = Buffer::new(context, bytes.len(), MemoryKind::Buffer)?;
            buffer.map()?.copy_from_slice(bytes);
            Ok(Tensor::in_buffer(&buffer, *info)?)
        };
        let variable = layers.device.operands().zip(layers.host.operands()).filter(|(seen, _)| seen.data.is_none());
        let inputs = variable.map(|(_, known)| upload(&known.info, known.data.unwrap_or_default()));
        let inputs = inputs.collect::<Outcome<Vec<_>>>()?;
        let output = upload(layers.host.output(), &self.poisoned(layers.host.output()))?;
        let mut function = Function::from_layer(context, &layers.device, Some(choice))?;
        let run = |function: &mut Function| function.run(&inputs.iter().collect::<Vec<_>>(), &output);
        if self.wild_parameters {
            with_wild_parameters(&mut function, run)?;
        }
        run(&mut function)?;
        Ok(output.buffer().map()?.to_vec())
    }
}

/// Runs the function with some words of each parameter spoilt, and then restores them.
fn with_wild_parameters(function: &mut Function, run: impl Fn(&mut Function) -> bamako::Result<()>) -> Outcome<()> {
    let parameters: Vec<_> = function.parameters().map(|(name, value)| (name.to_owned(), value.to_vec())).collect();
    assert!(!parameters.is_empty(), "the case has no parameter");
    let mut random = fastrand::Rng::with_seed(0);
    for (name, value) in parameters {
        for _ in 0..WILD_RUNS {
            let spoil = |word: &[u8; 4]| {
                WILD_WORDS.get(random.usize(..4 * WILD_WORDS.len())).map_or(*word, |wild| wild.to_le_bytes())
            };
            function.set_parameter(&name, &value.as_chunks().0.iter().flat_map(spoil).collect::<Vec<_>>())?;
            run(function)?;
        }
        function.set_parameter(&name, &value)?;
    }
    Ok(())
}
