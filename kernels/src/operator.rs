//! What every operator provides.

use core::fmt;

use bamako_core::{DeviceInfo, Position, TensorInfo, Variant, heapless};

use crate::{Error, Layer, Operand, Value, lowering::Lowering};

/// The kernels that can compute a layer on a device. The first is the untuned choice.
#[doc(hidden)] // For the tuner.
pub type Variants = heapless::Vec<Variant, 48>;

/// Receives each element of a result once, in any order.
#[doc(hidden)] // For the hidden methods of `Operator`.
pub type Sink<'a> = dyn FnMut(&Position, Value) + 'a;

/// What an operator does with axes whose lengths change from run to run.
#[doc(hidden)] // For `bamako-model`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Follows {
    /// It works on the whole of each tensor, padding included.
    Nothing,
    /// It computes only the present part of its output.
    Output,
    /// It also sees only the present part of its inputs, so its sums and windows end there.
    Inputs,
}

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

    /// Declares its memory and emits its launches, for a variant that [`Operator::variants`] offers.
    #[doc(hidden)]
    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error>;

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

    /// Whether its second input is a filter, which lowering packs.
    #[doc(hidden)]
    fn has_filter(&self) -> bool {
        false
    }

    /// What it does with run-time lengths.
    #[doc(hidden)] // For `bamako-model`.
    fn follows(&self) -> Follows {
        Follows::Nothing
    }

    /// Whether two layers that differ only in their lengths declare the same constants, each with its variant.
    #[doc(hidden)] // For `bamako-model`.
    fn packs_alike(&self, _layers: [(&Layer, Variant); 2], _device: &DeviceInfo) -> bool {
        true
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
