//! A case's tensors: their seeded contents, and the poison around them.

use bamako::kernels::{Expression, Layer, Link, Operand, Value};
use bamako_core::TensorInfo;

use super::{Case, Input};
use crate::Outcome;

/// Elements before and after every tensor. A multiple of 16, so that it keeps vectors aligned.
pub(super) const GUARD: usize = 32;

/// Fills what is not a tensor's element. As a float of either size it is NaN, so a stray read shows too.
pub(super) const POISON: u8 = 0xff;

/// A case's layer twice: with all its contents for the host, and with only its constants for the device.
pub(super) struct Layers<'a> {
    pub host: Layer<'a>,
    pub device: Layer<'a>,
}

impl Case {
    /// Calls `body` with the layer over seeded tensors.
    pub(super) fn with_layers<T>(&self, body: impl FnOnce(&Layers) -> Outcome<T>) -> Outcome<T> {
        let mut random = fastrand::Rng::with_seed(self.name.bytes().map(u64::from).sum());
        let mut seed = |input: &Input, info: &TensorInfo, bytes: &mut [u8]| {
            for position in info.shape().positions() {
                input.draw(&mut random).write(info.data_type(), bytes, info.index(&position));
            }
        };
        self.with_contents(&mut seed, body)
    }

    /// Calls `body` with the device's layer, whose constants are nothing but poison.
    pub(super) fn with_blank_layer<T>(&self, body: impl FnOnce(&Layer) -> Outcome<T>) -> Outcome<T> {
        self.with_contents(&mut |_, _, _| (), |layers| body(&layers.device))
    }

    /// A buffer for the tensor and the guard behind it.
    pub(super) fn poisoned(&self, info: &TensorInfo) -> Vec<u8> {
        vec![POISON; info.buffer_bytes() + self.guard * info.data_type().size()]
    }

    fn guarded(&self, info: &TensorInfo) -> Outcome<TensorInfo> {
        Ok(info.with_strides(info.strides(), info.offset() + self.guard)?)
    }

    fn with_contents<T>(
        &self,
        fill: &mut dyn FnMut(&Input, &TensorInfo, &mut [u8]),
        body: impl FnOnce(&Layers) -> Outcome<T>,
    ) -> Outcome<T> {
        let all: Vec<Input> = self.inputs.iter().copied().chain(self.tail.map(|(_, side)| side)).collect();
        let mut buffers = Vec::new();
        for input in &all {
            let info = self.guarded(&input.info)?;
            let mut bytes = self.poisoned(&info);
            fill(input, &info, &mut bytes);
            buffers.push((info, bytes));
        }
        let known: Vec<_> = buffers.iter().map(|(info, bytes)| Operand::constant(*info, bytes)).collect();
        let seen = known.iter().zip(&all).map(|(known, input)| if input.constant { *known } else { known.info.into() });
        let seen: Vec<Operand> = seen.collect();

        let (operator, arity) = (self.op.operator(), self.inputs.len());
        let result = operator.infer(&seen[..arity])?;
        let mut tail = Expression::identity(result.element());
        if let Some((op, _)) = self.tail {
            tail = tail.then(&op.expression(&[result.into(), seen[arity]])?, Link::input)?;
        }
        let mut output = result.with_element(tail.element())?;
        if self.scattered {
            let spread: Vec<isize> = output.contiguous()?.strides().iter().map(|stride| stride * 3).collect();
            output = output.with_strides(&spread, 1)?;
        }
        let output = self.guarded(&output)?;
        let host = Layer::fused(operator, &known[..arity], tail.clone(), &known[arity..], output)?;
        body(&Layers { host, device: Layer::fused(operator, &seen[..arity], tail, &seen[arity..], output)? })
    }
}

impl Input {
    fn draw(&self, random: &mut fastrand::Rng) -> Value {
        let ((low, high), wild) = (self.range, self.wild && random.u8(..4) == 0);
        match self.info.data_type().range().map(|range| range.into_inner()) {
            None if wild => Value::Float([f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e15, -0.0][random.usize(..5)]),
            None => Value::Float(low + random.f32() * (high - low)),
            // The last two are small in their lower half.
            Some((min, max)) if wild => Value::Int([min, max, min / 2 + 1, max / 2 + 2][random.usize(..4)]),
            Some(_) => Value::Int(random.i64(low as i64..=high as i64)),
        }
    }
}
