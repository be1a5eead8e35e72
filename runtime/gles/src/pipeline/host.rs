//! Steps that run on the CPU.

use bamako::{
    TensorInfo,
    core::{
        heapless,
        plan::{HostCall, MAX_HOST_OPERANDS, Region},
    },
    host_memory,
};
use bamako_kernels::{Operand, run_host_step};

use crate::{Result, Tensor};

pub(super) struct HostStep {
    operator: String,
    version: u32,
    settings: Vec<u8>,
    inputs: Vec<Mirror>,
    output: Mirror,
}

/// The host's copy of a tensor, in row-major order.
struct Mirror {
    region: Region,
    info: TensorInfo,
    bytes: Vec<u8>,
}

impl HostStep {
    pub fn new(call: &HostCall, output: &Region) -> Result<Self> {
        let mirror = |&region: &Region| -> Result<Mirror> {
            let info = region.info.contiguous()?;
            Ok(Mirror { region, info, bytes: host_memory::zeroed(info.packed_bytes())? })
        };
        let (inputs, output) = (call.inputs.iter().map(mirror).collect::<Result<_>>()?, mirror(output)?);
        Ok(Self {
            operator: call.operator.into(),
            version: call.version,
            settings: call.settings.into(),
            inputs,
            output,
        })
    }

    /// Waits for its inputs, computes, and queues the result. `tensor_at` finds a region's present memory.
    pub fn run(&mut self, tensor_at: &dyn Fn(&Region) -> Result<Tensor>) -> Result<()> {
        self.inputs.iter_mut().try_for_each(|input| tensor_at(&input.region)?.read_bytes(&mut input.bytes))?;
        let inputs: heapless::Vec<_, MAX_HOST_OPERANDS> =
            self.inputs.iter().map(|input| Operand::constant(input.info, &input.bytes)).collect();
        let Mirror { region, info, bytes } = &mut self.output;
        run_host_step(&self.operator, self.version, &self.settings, &inputs, info, bytes)
            .map_err(|cause| bamako::Error::HostStep { operator: self.operator.clone(), reason: cause.to_string() })?;
        tensor_at(region)?.write_bytes(bytes)
    }
}
