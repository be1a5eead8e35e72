//! Memory on which the variants of one layer are tried.

use bamako_core::{DataType, Slot, TensorInfo};
use bamako_kernels::Layer;

use super::judge::Watched;
use crate::{
    Buffer, Context, Result,
    function::{Lowered, contents_of},
    pipeline::{Binding, Pipeline, Role},
};

pub(super) struct Scratch<'a> {
    context: &'a Context,
    layer: &'a Layer<'a>,
    /// Each operand's buffer, once a variant has needed it.
    operands: Vec<Option<Buffer>>,
    output: Buffer,
    /// Many variants pack their weights alike.
    constants: Vec<(Vec<u8>, Buffer)>,
}

impl<'a> Scratch<'a> {
    pub fn new(context: &'a Context, layer: &'a Layer<'a>) -> Result<Self> {
        let output = Buffer::scratch(context, layer.output().buffer_bytes())?;
        Ok(Self { context, layer, operands: vec![None; layer.operands().count()], output, constants: Vec::new() })
    }

    pub fn watched(&self) -> Vec<Watched> {
        let infos = self.layer.operands().map(|operand| &operand.info).chain([self.layer.output()]);
        let any_half = infos.map(TensorInfo::data_type).any(|data_type| data_type == DataType::F16);
        vec![Watched::new(&self.output, self.layer.output().data_type(), any_half, None)]
    }

    pub fn pipeline(&mut self, mut lowered: Lowered) -> Result<Pipeline> {
        let mut slots = Vec::new();
        for ((slot, operand), buffer) in (0..).map(Slot).zip(self.layer.operands()).zip(&mut self.operands) {
            if buffer.is_none() && lowered.uses(slot) {
                *buffer = Some(match operand.data {
                    Some(_) => Buffer::constant(self.context, contents_of(operand, slot)?),
                    None => Buffer::constant(self.context, &noise(&operand.info, slot.0)),
                }?);
            }
            slots.push(Binding::new(buffer.as_ref().unwrap_or(&self.output).clone(), Role::Other));
        }
        slots.push(Binding::new(self.output.clone(), Role::Other));
        for contents in std::mem::take(&mut lowered.constants) {
            let index = self.constants.iter().position(|(known, _)| *known == contents).unwrap_or(self.constants.len());
            if index == self.constants.len() {
                let buffer = Buffer::constant(self.context, &contents)?;
                self.constants.push((contents, buffer));
            }
            slots.push(Binding::new(self.constants[index].1.clone(), Role::Other));
        }
        // SAFETY: each slot that the steps use has just been given its tensor or constant.
        unsafe { lowered.pipeline(self.context, self.layer, slots) }
    }
}

/// A seeded buffer for the tensor: floats within ±1, any bytes, and small integers, which may be indices.
fn noise(info: &TensorInfo, seed: u32) -> Vec<u8> {
    let mut state = seed.wrapping_mul(0x9e37_79b9) | 1;
    let mut bytes = vec![0; info.buffer_bytes()];
    for element in bytes.chunks_exact_mut(info.data_type().size()) {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let random = state >> 16;
        let bits = match info.data_type() {
            DataType::F32 => (random as f32 / 32768.0 - 1.0).to_bits(),
            DataType::F16 => random & 0x8000 | (0x3000 + random % 0xc00),
            DataType::I8 | DataType::U8 => random,
            _ => random & 1,
        };
        element.copy_from_slice(&u64::from(bits).to_le_bytes()[..element.len()]);
    }
    bytes
}
