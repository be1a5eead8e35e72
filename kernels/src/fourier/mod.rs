//! Discrete Fourier transforms of any length, of whole signals or of overlapping frames.
//!
//! A tensor's last axis holds a number's parts: one for a real number, and two for a complex one. `transform.rs` checks
//! a transform and is its host reference, and `passes.rs` lowers it.

mod passes;
mod transform;

use bamako_core::{MAX_RANK, Shape, TensorInfo, heapless};
use transform::Transform;

use crate::{Error, Follows, Layer, Operand, Operator, Sink, error::require, lowering::Lowering, operand::exactly};

/// The discrete Fourier transform of floats along one axis.
///
/// The input's last axis has an extent of 1 for real numbers, or of 2 for the real and the imaginary part. The result
/// is complex, unless the transform is both inverse and one-sided. The inverse divides by the length.
///
/// Any length works, in a time that grows with the sum of its prime factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fft {
    /// The axis that a signal lies along, which is not the last.
    pub axis: usize,
    /// The signal's length. The input is cut, or padded with zeros, to suit it. Without one, it is the axis's extent,
    /// or for a one-sided inverse the even length that has so many frequencies.
    pub length: Option<usize>,
    /// Goes from frequencies back to a signal.
    pub inverse: bool,
    /// The spectrum has only its first `length / 2 + 1` frequencies, which for a real signal decide the rest.
    pub one_sided: bool,
}

impl Fft {
    /// The forward transform along `axis`, with every frequency.
    pub const fn along(axis: usize) -> Self {
        Self { axis, length: None, inverse: false, one_sided: false }
    }

    fn transform<'a>(&self, inputs: &[Operand<'a>]) -> Result<Transform<'a>, Error> {
        let ([input], Self { axis, length, inverse, one_sided }) = (*exactly(inputs)?, *self);
        let given = input.info.shape().extent(axis)?;
        let length = length.unwrap_or(if inverse && one_sided { 2 * given.saturating_sub(1) } else { given });
        Transform { input, window: None, axis, length, inverse, one_sided }.checked()
    }
}

/// The short-time Fourier transform: an [`Fft`] of each frame of a signal.
///
/// Its inputs are a signal of (..., samples, parts) and, optionally, a vector of floats that each frame is multiplied
/// by. The result is (..., frames, frequencies, 2). Only whole frames count, and the first starts at the first sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stft {
    /// The samples in a frame.
    pub frame: usize,
    /// The samples from the start of one frame to the next.
    pub hop: usize,
    /// Gives only the first `frame / 2 + 1` frequencies.
    pub one_sided: bool,
}

impl Stft {
    /// A one-sided transform of frames of `frame` samples, one every `hop`.
    pub const fn new(frame: usize, hop: usize) -> Self {
        Self { frame, hop, one_sided: true }
    }

    fn transform<'a>(&self, inputs: &[Operand<'a>]) -> Result<Transform<'a>, Error> {
        let (signal, window) = match *inputs {
            [signal] => (signal, None),
            [signal, window] => (signal, Some(window)),
            _ => return Err(Error::InputCount(inputs.len())),
        };
        let frames = self.frames(&signal.info)?;
        let (input, axis) = (signal.with_info(frames), frames.rank() - 2);
        Transform { input, window, axis, length: self.frame, inverse: false, one_sided: self.one_sided }.checked()
    }

    /// The signal as (..., frames, samples of a frame, parts), in which the frames overlap.
    fn frames(&self, signal: &TensorInfo) -> Result<TensorInfo, Error> {
        let shape = signal.shape();
        let (&[ref leading @ .., samples, parts], &[ref outer @ .., step, part_step]) = (&shape[..], signal.strides())
        else {
            return Err(Error::Invalid("a signal must have an axis of samples and one of parts"));
        };
        require(self.hop > 0, "the hop between frames must be positive")?;
        require(self.frame <= samples, "the signal must hold at least one frame")?;
        let count = (samples - self.frame) / self.hop + 1;
        let shape = Shape::collect(leading.iter().copied().chain([count, self.frame, parts]))?;
        let frame_step = if count > 1 { step * self.hop as isize } else { 0 };
        let strides: heapless::Vec<_, MAX_RANK> = outer.iter().copied().chain([frame_step, step, part_step]).collect();
        let frames = TensorInfo::new(&shape, signal.element())?.with_layout(signal.layout());
        Ok(frames.with_strides(&strides, signal.offset())?)
    }
}

macro_rules! fourier_operator {
    ($operator:ident, $name:literal) => {
        impl Operator for $operator {
            fn name(&self) -> &'static str {
                $name
            }

            fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
                self.transform(inputs)?.result()
            }

            fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
                self.transform(inputs)?.reference(result, sink)
            }

            fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
                passes::lower(&self.transform(layer.inputs)?, layer, lowering)
            }

            fn follows(&self) -> Follows {
                Follows::Inputs
            }

            fn operations(&self, inputs: &[Operand], _: &TensorInfo) -> u64 {
                self.transform(inputs).map_or(0, |transform| passes::operations(&transform))
            }
        }
    };
}

fourier_operator!(Fft, "fft");
fourier_operator!(Stft, "stft");
