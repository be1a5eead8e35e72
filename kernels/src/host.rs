//! The steps of a plan that run on the CPU.

use bamako_core::TensorInfo;

use crate::{Detections, Error, Layer, Operand};

/// Runs what [`Emitter::host`](crate::lowering::Emitter::host) recorded. `buffer` is the output's whole buffer.
#[doc(hidden)] // For the runtime.
pub fn run_host_step(
    operator: &str,
    version: u32,
    settings: &[u8],
    inputs: &[Operand],
    output: &TensorInfo,
    buffer: &mut [u8],
) -> Result<(), Error> {
    match (operator, version) {
        (Detections::NAME, Detections::VERSION) => {
            Layer::new(&Detections::decode(settings)?, inputs, *output)?.evaluate(buffer)
        }
        _ => Err(Error::Unsupported("this host step")),
    }
}
