//! Runs a case on both sides, and compares the whole of the output's buffer.

use bamako::{
    Buffer, Context, Function, MemoryKind, Tensor,
    kernels::{Expression, Layer, Link, Operand, Value},
};
use bamako_core::{Choice, DataType, DeviceInfo, Features, TensorInfo, WorkGroup};

use super::{Case, Input};
use crate::Outcome;

/// Elements before and after every tensor. A multiple of 16, so that it keeps vectors aligned.
const GUARD: usize = 32;

/// Fills what is not a tensor's element. As a float of either size it is NaN, so a stray read shows too.
const POISON: u8 = 0xff;

impl Case {
    /// The choices to check on a device: the untuned one and, for some cases, all that a tuner may pick.
    pub fn choices(&self, device: &DeviceInfo) -> Outcome<Vec<Choice>> {
        self.with_layer(|layer, _| {
            let variants = layer.variants(device);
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
        self.with_layer(|layer, buffers| run(context, layer, buffers, choice).map(drop))
    }

    /// Fails unless the device gives the host's result and leaves every other byte alone.
    pub fn check(&self, context: &Context, choice: &Choice) -> Outcome<()> {
        self.with_layer(|layer, buffers| {
            let output = layer.output();
            let mut expected = poisoned(output);
            layer.evaluate(&mut expected)?;
            let mut actual = run(context, layer, buffers, choice)?;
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

    /// Calls `body` with the layer as the host sees it, and with whether each operand is a constant.
    fn with_layer<T>(&self, body: impl FnOnce(&Layer, &Operands) -> Outcome<T>) -> Outcome<T> {
        let mut random = fastrand::Rng::with_seed(self.name.bytes().map(u64::from).sum());
        let all: Vec<Input> = self.inputs.iter().copied().chain(self.tail.map(|(_, side)| side)).collect();
        let buffers = all.iter().map(|input| seeded(input, &mut random)).collect::<Outcome<Vec<_>>>()?;
        let known: Vec<_> = buffers.iter().map(|(info, bytes)| Operand::constant(*info, bytes)).collect();
        let hide = |(operand, input): (&Operand, &Input)| operand.data.is_some() && !input.constant;
        let on_device = known.iter().zip(&all).map(|pair| if hide(pair) { pair.0.info.into() } else { *pair.0 });
        let on_device: Vec<Operand> = on_device.collect();

        let (operator, arity) = (self.op.operator(), self.inputs.len());
        let result = operator.infer(&on_device[..arity])?;
        let mut tail = Expression::identity(result.element());
        if let Some((op, _)) = self.tail {
            tail = tail.then(&op.expression(&[result.into(), on_device[arity]])?, Link::input)?;
        }
        let mut output = result.with_element(tail.element())?;
        if self.scattered {
            let spread: Vec<isize> = output.contiguous()?.strides().iter().map(|stride| stride * 3).collect();
            output = output.with_strides(&spread, 1)?;
        }
        let output = guarded(&output)?;
        let host = Layer::fused(operator, &known[..arity], tail.clone(), &known[arity..], output)?;
        let device = Layer::fused(operator, &on_device[..arity], tail, &on_device[arity..], output)?;
        body(&host, &Operands { layer: device, buffers: &buffers })
    }
}

/// The layer as the device gets it, and the contents of all its operands.
struct Operands<'a> {
    layer: Layer<'a>,
    buffers: &'a [(TensorInfo, Vec<u8>)],
}

fn guarded(info: &TensorInfo) -> Outcome<TensorInfo> {
    Ok(info.with_strides(info.strides(), info.offset() + GUARD)?)
}

fn poisoned(info: &TensorInfo) -> Vec<u8> {
    vec![POISON; info.buffer_bytes() + GUARD * info.data_type().size()]
}

fn seeded(input: &Input, random: &mut fastrand::Rng) -> Outcome<(TensorInfo, Vec<u8>)> {
    let (info, (low, high)) = (guarded(&input.info)?, input.range);
    let mut bytes = poisoned(&info);
    for position in info.shape().positions() {
        let value = match info.data_type().is_float() {
            true => Value::Float(low + random.f32() * (high - low)),
            false => Value::Int(random.i64(low as i64..=high as i64)),
        };
        value.write(info.data_type(), &mut bytes, info.index(&position));
    }
    Ok((info, bytes))
}

/// The output's whole buffer after a run on the device.
fn run(context: &Context, host: &Layer, operands: &Operands, choice: &Choice) -> Outcome<Vec<u8>> {
    let upload = |info: &TensorInfo, bytes: &[u8]| -> Outcome<Tensor> {
        let buffer = Buffer::new(context, bytes.len(), MemoryKind::Buffer)?;
        buffer.map()?.copy_from_slice(bytes);
        Ok(Tensor::in_buffer(&buffer, *info)?)
    };
    let variable = operands.layer.operands().zip(operands.buffers).filter(|(operand, _)| operand.data.is_none());
    let inputs = variable.map(|(_, (info, bytes))| upload(info, bytes)).collect::<Outcome<Vec<_>>>()?;
    let output = upload(host.output(), &poisoned(host.output()))?;
    Function::from_layer(context, &operands.layer, Some(choice))?.run(&inputs.iter().collect::<Vec<_>>(), &output)?;
    Ok(output.buffer().map()?.to_vec())
}
