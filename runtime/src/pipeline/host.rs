//! Steps that run on the CPU.

use std::sync::Arc;

use bamako_core::{
    Slot, TensorInfo, heapless,
    plan::{HostCall, MAX_HOST_OPERANDS, Region},
};
use bamako_kernels::{Operand, run_host_step};

use crate::{
    Buffer, Context, Error, Result,
    driver::{BoundKernels, HoldsMemory, Queue, Staging},
};

pub(crate) struct HostStep {
    operator: String,
    version: u32,
    settings: Vec<u8>,
    inputs: Vec<Mirror>,
    output: Box<Mirror>,
}

/// The host's copy of the part of a buffer that holds one tensor.
struct Mirror {
    slot: Slot,
    start: usize,
    /// The tensor, within the copy.
    info: TensorInfo,
    staging: Staging,
}

impl Mirror {
    fn new(context: &Context, &Region { slot, info }: &Region) -> Result<Self> {
        let bytes = info.span();
        let info = info.with_strides(info.strides(), info.offset() - bytes.start / info.data_type().size())?;
        Ok(Self { slot, start: bytes.start, info, staging: Staging::new(context.mapping_queue(), bytes.len())? })
    }
}

impl HostStep {
    pub fn new(context: &Context, call: &HostCall, output: &Region) -> Result<Self> {
        Ok(Self {
            operator: call.operator.into(),
            version: call.version,
            settings: call.settings.into(),
            inputs: call.inputs.iter().map(|input| Mirror::new(context, input)).collect::<Result<_>>()?,
            output: Box::new(Mirror::new(context, output)?),
        })
    }

    /// Waits for the steps before it, computes, and enqueues the result.
    pub fn run(&mut self, queue: &Arc<Queue>, kernels: &BoundKernels<Buffer>) -> Result<()> {
        // The output comes down too, since other tensors may lie in its gaps.
        for mirror in self.inputs.iter_mut().chain([&mut *self.output]) {
            let (buffer, offset) = kernels.place(mirror.slot)?;
            mirror.staging.download(queue, buffer.memory(), offset + mirror.start)?;
        }
        let inputs: heapless::Vec<_, MAX_HOST_OPERANDS> = self
            .inputs
            .iter_mut()
            .map(|input| Ok(Operand::constant(input.info, input.staging.bytes()?)))
            .collect::<Result<_>>()?;
        let Mirror { slot, start, info, staging } = &mut *self.output;
        run_host_step(&self.operator, self.version, &self.settings, &inputs, info, staging.bytes()?)
            .map_err(|error| Error::HostStep { operator: self.operator.clone(), reason: error.to_string() })?;
        let (buffer, offset) = kernels.place(*slot)?;
        staging.upload(queue, buffer.memory(), offset + *start)
    }
}
