//! The rules of operators that take a signal as a whole: Fourier transforms, and the fit of a quantization.

use bamako_kernels::{AxisSet, Binary, Fft, FitQuantization, Stft, Value};

use super::{Extent, bounds, no_rule_for_lengths};
use crate::{Error, Graph, TensorId, import::unsupported};

impl Graph {
    /// The fitted range always holds 0, so that is a harmless padding.
    pub(super) fn fit_quantization_with_lengths(&mut self, x: TensorId) -> Result<TensorId, Error> {
        let axes = AxisSet::new(0..self.info(x)?.rank());
        let x = self.masked_where_needed(x, axes, Value::Int(0))?;
        self.add_at_bounds(FitQuantization::default().into(), &[x])
    }

    /// A signal may have a length if the transform has one of its own, to which the signal is cut or padded.
    pub(super) fn fft_with_lengths(&mut self, fft: Fft, x: TensorId) -> Result<TensorId, Error> {
        let mut extents = self.signal_extents(x)?;
        if self.extent(x, fft.axis)?.length.is_some() && fft.length.is_none() {
            return Err(unsupported("a Fourier transform's own length must be known while compiling"));
        }
        let x = self.masked_where_needed(x, AxisSet::new([fft.axis]), Value::Int(0))?;
        extents[fft.axis] = Extent::ONE;
        self.add_keeping(fft.into(), &[x], &extents)
    }

    /// Only whole frames count, so none of the present ones reaches the padding.
    pub(super) fn stft_with_lengths(&mut self, stft: Stft, inputs: &[TensorId]) -> Result<TensorId, Error> {
        let given = self.signal_extents(inputs[0])?;
        let spectra = self.add_at_bounds(stft.into(), inputs)?;
        let (mut extents, axis) = (self.extents(spectra)?, given.len() - 2);
        let most_frames = extents[axis].bound;
        extents[..axis].copy_from_slice(&given[..axis]);
        if let Some(samples) = given[axis].length {
            let is_short = self.with_integer(Binary::Less, samples, stft.frame as i64)?;
            self.fail_if(is_short, "the signal must hold at least one frame")?;
            let spare = self.with_integer(Binary::Sub, samples, stft.frame as i64)?;
            let hops = self.with_integer(Binary::Div, spare, stft.hop.min(i32::MAX as usize) as i64)?;
            let frames = self.with_integer(Binary::Add, hops, 1)?;
            // With room for only one frame, every run that does not fail has that one.
            if most_frames > 1 {
                extents[axis] = self.bounded_extent(frames, most_frames)?;
            }
        }
        // The kernel takes the lengths of its result, so this node must have them, even where the bounds differ.
        let mut own = extents.clone();
        own[axis].bound = most_frames;
        let spectra = self.set_extents(spectra, &own)?;
        if bounds(&own)? == bounds(&extents)? { Ok(spectra) } else { self.with_extents(spectra, &extents) }
    }

    /// The extents of a tensor whose last axis holds the parts of a number.
    fn signal_extents(&self, x: TensorId) -> Result<Vec<Extent>, Error> {
        let extents = self.extents(x)?;
        if extents.last().is_some_and(|parts| parts.length.is_some()) {
            Err(no_rule_for_lengths())
        } else {
            Ok(extents)
        }
    }
}
