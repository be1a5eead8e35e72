//! What every operator provides, and what it is lowered into.

use core::fmt;

use bamako_core::{Capabilities, Choice, DeviceInfo, KernelDescriptor, Position, Slot, TensorInfo, Variant, heapless};

use crate::{Error, Layer, Operand, Value};

/// The kernels that can compute a layer on a device. The first is the untuned choice.
#[doc(hidden)] // For the tuner.
pub type Variants = heapless::Vec<Variant, 48>;

/// Receives each element of a result once, in any order.
#[doc(hidden)] // For the hidden methods of `Operator`.
pub type Sink<'a> = dyn FnMut(&Position, Value) + 'a;

/// A computation with one result. Use it through a [`Layer`], which checks the inputs before it calls the rest.
///
/// The trait is sealed, so that it can grow.
pub trait Operator: fmt::Debug + Sync + sealed::Sealed {
    /// The kind of operator, such as `conv2d`.
    fn name(&self) -> &'static str;

    /// Checks the inputs, and describes the result with the strides that suit the kernel best.
    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error>;

    /// Computes the result, which [`Operator::infer`] described, on the host.
    #[doc(hidden)]
    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error>;

    /// Emits the launches for a variant that [`Operator::variants`] offers.
    #[doc(hidden)]
    fn lower(
        &self,
        layer: &Layer,
        device: &DeviceInfo,
        choice: &Choice,
        emitter: &mut dyn Emitter,
    ) -> Result<(), Error>;

    #[doc(hidden)]
    fn variants(&self, _layer: &Layer, _device: &DeviceInfo) -> Variants {
        [Variant::default()].into_iter().collect()
    }

    /// Writes the settings that bear on speed, each after a space. Tuning files hold this text, so it must not change.
    #[doc(hidden)]
    fn describe(&self, _out: &mut dyn fmt::Write) -> fmt::Result {
        Ok(())
    }

    /// Arithmetic operations; a multiply-add counts as two.
    #[doc(hidden)]
    fn operations(&self, inputs: &[Operand], result: &TensorInfo) -> u64 {
        inputs.iter().map(|input| input.info.elements()).fold(result.elements(), usize::max) as u64
    }

    /// Whether element-wise work can be fused behind it.
    #[doc(hidden)] // For `bamako-model`.
    fn takes_tail(&self) -> bool {
        true
    }

    /// Whether the output may be the very memory of the first input.
    fn works_in_place(&self) -> bool {
        false
    }
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// Receives what a layer is lowered into.
///
/// A layer's slots are numbered: its inputs, its side inputs, its output ([`Layer::output_slot`]), and then whatever
/// [`Emitter::constant`] returns. An offset in a descriptor already includes the tensor's own offset.
#[doc(hidden)] // For the runtime and `bamako-model`.
pub trait Emitter {
    /// Reserves `bytes` zeroed bytes at a multiple of 128, lets `fill` write them, and names them with a new slot.
    fn constant(&mut self, bytes: usize, fill: &mut dyn FnMut(&mut [u8])) -> Slot;

    /// Appends a launch of a kernel in `source`, which is built with `options`.
    fn launch(&mut self, source: &dyn fmt::Display, options: &str, kernel: &KernelDescriptor);

    /// Notes what a device needs for the next launch. The device that the layer is lowered for has it.
    fn requires(&mut self, _capabilities: Capabilities) {}

    /// Appends a step for [`run_host_step`](crate::run_host_step) that reads all inputs and writes the output.
    fn host(&mut self, operator: &str, version: u32, settings: &[u8]);

    /// Declares a by-value argument that may change between runs, and returns its index.
    fn parameter(&mut self, name: &str, first_value: &[u8]) -> u32;
}
