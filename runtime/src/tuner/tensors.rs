//! Memory on which the variants of one layer are tried.

use bamako_core::{DataType, TensorInfo};
use bamako_kernels::Layer;

use super::answer::CheckedBuffer;
use crate::{Buffer, Context, MemoryGroup, Result, host_memory, launch_list::SingleLayer, pipeline::Pipeline};

pub(super) struct TrialTensors<'a> {
    context: &'a Context,
    layer: &'a Layer<'a>,
    /// For each operand whose contents are not known.
    inputs: Vec<Buffer>,
    output: Buffer,
    /// Many variants pack their weights alike.
    constants: Vec<(Vec<u8>, Buffer)>,
    /// Variants run in turn, so they share their scratch.
    scratch: MemoryGroup,
}

impl<'a> TrialTensors<'a> {
    pub fn new(context: &'a Context, layer: &'a Layer<'a>) -> Result<Self> {
        let unknown = (0..).zip(layer.operands()).filter(|(_, operand)| operand.data.is_none());
        let inputs = unknown.map(|(seed, operand)| Buffer::constant(context, &noise(&operand.info, seed)?));
        Ok(Self {
            context,
            layer,
            inputs: inputs.collect::<Result<_>>()?,
            output: Buffer::undefined(context, layer.output().buffer_bytes())?,
            constants: Vec::new(),
            scratch: MemoryGroup::new(context),
        })
    }

    /// What holds a trial's answer.
    pub fn checked(&self) -> Vec<CheckedBuffer> {
        let infos = self.layer.operands().map(|operand| &operand.info).chain([self.layer.output()]);
        let any_half = infos.map(TensorInfo::data_type).any(|data_type| data_type == DataType::F16);
        vec![CheckedBuffer::new(&self.output, self.layer.output().data_type(), any_half, None)]
    }

    /// The pipeline of a variant of the layer, on these tensors.
    pub fn pipeline(&mut self, lowered: &SingleLayer) -> Result<Pipeline> {
        let mut pipeline = lowered.pipeline(self.context, Some(&self.scratch), &mut |contents| {
            if let Some((_, buffer)) = self.constants.iter().find(|(known, _)| known == contents) {
                return Ok(buffer.clone());
            }
            let buffer = Buffer::constant(self.context, contents)?;
            self.constants.push((host_memory::copy(contents)?, buffer.clone()));
            Ok(buffer)
        })?;
        for ((slot, _), buffer) in lowered.inputs.iter().zip(&self.inputs).chain([(&lowered.output, &self.output)]) {
            pipeline.bind(*slot, buffer, 0)?;
        }
        Ok(pipeline)
    }
}

/// A seeded buffer for the tensor: floats within ±1, any bytes, and small integers, which may be indices.
fn noise(info: &TensorInfo, seed: u32) -> Result<Vec<u8>> {
    let mut state = seed.wrapping_mul(0x9e37_79b9) | 1;
    let mut bytes = host_memory::zeroed(info.buffer_bytes())?;
    for element in bytes.chunks_exact_mut(info.data_type().size()) {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let random = state >> 16;
        let bits = match info.data_type() {
            DataType::F32 => (random as f32 / 32768.0 - 1.0).to_bits(),
            DataType::F16 => random & 0x8000 | (0x3000 + random % 0xc00),
            DataType::I8 | DataType::U8 | DataType::I16 | DataType::U16 => random,
            _ => random & 1,
        };
        element.copy_from_slice(&u64::from(bits).to_le_bytes()[..element.len()]);
    }
    Ok(bytes)
}
