//! The parts of an audio front end: windows, the short-time Fourier transform and mel filters.

use std::f64::consts::TAU;

use bamako_core::DataType;
use bamako_kernels::{AxisSet, Reduce, Reduction, Stft, Value};

use super::{Graph, TensorId};
use crate::Error;

/// How frequencies map to mels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MelScale {
    /// Linear up to 1 kHz and logarithmic above, as in librosa and Whisper.
    Slaney,
    /// `2595 log10(1 + f / 700)`, as in HTK and torchaudio.
    Htk,
}

/// Where Slaney's scale turns logarithmic, in hertz and in mels, and the mels for each factor of 6.4 beyond.
const KNEE_HERTZ: f64 = 1000.0;
const KNEE_MELS: f64 = 15.0;
const MELS_PER_FACTOR: (f64, f64) = (27.0, 6.4);

impl MelScale {
    pub(crate) fn mels(self, hertz: f64) -> f64 {
        let (mels, factor) = MELS_PER_FACTOR;
        match self {
            Self::Slaney if hertz < KNEE_HERTZ => hertz * KNEE_MELS / KNEE_HERTZ,
            Self::Slaney => KNEE_MELS + mels * (hertz / KNEE_HERTZ).log(factor),
            Self::Htk => 2595.0 * (1.0 + hertz / 700.0).log10(),
        }
    }

    pub(crate) fn hertz(self, mels: f64) -> f64 {
        let (per_factor, factor) = MELS_PER_FACTOR;
        match self {
            Self::Slaney if mels < KNEE_MELS => mels * KNEE_HERTZ / KNEE_MELS,
            Self::Slaney => KNEE_HERTZ * factor.powf((mels - KNEE_MELS) / per_factor),
            Self::Htk => 700.0 * (10f64.powf(mels / 2595.0) - 1.0),
        }
    }
}

/// Triangular filters that are evenly spaced in mels, for [`Graph::mel_matrix`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MelFilters {
    /// How many filters there are.
    pub bands: usize,
    /// The samples in a frame of the transform.
    pub frame: usize,
    /// Samples a second.
    pub sample_rate: f32,
    /// Where the first filter starts and the last one ends, in hertz.
    pub range: [f32; 2],
    /// The scale on which they are evenly spaced.
    pub scale: MelScale,
    /// Gives each filter an area of 1, and not a peak of 1.
    pub normalized: bool,
}

impl MelFilters {
    /// Normalized filters on Slaney's scale, from 0 to half the sample rate. Those are librosa's defaults and Whisper's.
    pub fn new(bands: usize, frame: usize, sample_rate: f32) -> Self {
        Self { bands, frame, sample_rate, range: [0.0, sample_rate / 2.0], scale: MelScale::Slaney, normalized: true }
    }

    /// How much of the frequency with this index a band takes.
    fn weight(&self, frequency: usize, band: usize) -> f64 {
        let [low, high] = self.range.map(|hertz| self.scale.mels(hertz.into()));
        let corner = |index: usize| self.scale.hertz(low + (high - low) * index as f64 / (self.bands + 1) as f64);
        let [start, peak, end] = [band, band + 1, band + 2].map(corner);
        let hertz = frequency as f64 * f64::from(self.sample_rate) / self.frame as f64;
        let height = ((hertz - start) / (peak - start)).min((end - hertz) / (end - peak)).max(0.0);
        if self.normalized { height * 2.0 / (end - start) } else { height }
    }
}

impl Graph {
    /// The one-sided short-time Fourier transform of a real `signal` of (..., samples), as (..., frames, frequencies, 2).
    ///
    /// A frame is as long as the vector `window`, and one starts every `hop` samples. The signal is not padded. The last
    /// axis holds the real and the imaginary part. [`Stft`] and [`Fft`](bamako_kernels::Fft) have the other forms.
    pub fn stft(&mut self, signal: TensorId, window: TensorId, hop: usize) -> Result<TensorId, Error> {
        let (shape, frame) = (self.info(signal)?.shape(), self.info(window)?.elements());
        let reals = self.reshape(signal, &[&shape[..], &[1]].concat())?;
        self.add(Stft::new(frame, hop), &[reals, window])
    }

    /// The squared magnitudes of [`stft`](Self::stft), as (..., frames, frequencies).
    ///
    /// This is how Whisper's log-mel spectrogram starts:
    ///
    /// ```
    /// use bamako_model::kernels::{Pad, Padding};
    /// use bamako_model::{DataType, Graph, Layout, MelFilters};
    ///
    /// let mut graph = Graph::new(Layout::Nchw);
    /// let samples = graph.input("samples", &[16_000], DataType::F32)?;
    /// // Half a frame on each side centres the frames on the multiples of the hop.
    /// let half = [200, 0, 0, 0, 0, 0];
    /// let padded = graph.add(Pad::new(half, half, Padding::Reflect), &[samples])?;
    /// let window = graph.hann_window(400)?;
    /// let power = graph.power_spectrogram(padded, window, 160)?;
    /// let filters = graph.mel_matrix(&MelFilters::new(80, 400, 16_000.0))?;
    /// let mels = graph.matmul(power, filters)?;
    /// assert_eq!(graph.info(mels)?.shape(), [101, 80]);
    /// # Ok::<(), bamako_model::Error>(())
    /// ```
    pub fn power_spectrogram(&mut self, signal: TensorId, window: TensorId, hop: usize) -> Result<TensorId, Error> {
        let spectra = self.stft(signal, window, hop)?;
        let parts = self.info(spectra)?.rank() - 1;
        let power = self.add(Reduce::new(Reduction::SumOfSquares, AxisSet::new([parts])), &[spectra])?;
        self.pick(power, parts, 0)
    }

    /// The periodic Hann window, as a constant vector.
    pub fn hann_window(&mut self, length: usize) -> Result<TensorId, Error> {
        self.cosine_window(length, length, &[0.5, -0.5], DataType::F32)
    }

    /// A sum of cosines. The one for each of the `amplitudes` makes as many turns in `period` as its index says.
    pub(crate) fn cosine_window(
        &mut self,
        length: usize,
        period: usize,
        amplitudes: &[f64],
        data_type: DataType,
    ) -> Result<TensorId, Error> {
        self.generate(&[length], data_type, |index| {
            let angle = TAU * index as f64 / period.max(1) as f64;
            let terms = amplitudes.iter().enumerate().map(|(turns, size)| size * (turns as f64 * angle).cos());
            Value::Float(terms.sum::<f64>() as f32)
        })
    }

    /// The constant matrix of (frequencies, bands) that turns a one-sided spectrum into mel bands.
    pub fn mel_matrix(&mut self, filters: &MelFilters) -> Result<TensorId, Error> {
        let MelFilters { bands, frame, sample_rate, range: [low, high], .. } = *filters;
        if !(frame > 0 && sample_rate > 0.0 && low >= 0.0 && high > low && (high + sample_rate).is_finite()) {
            let rule = "mel filters need a positive frame and sample rate, and a range that rises from 0 or above";
            return Err(Error::Invalid(rule.into()));
        }
        let weight = |index: usize| Value::Float(filters.weight(index / bands, index % bands) as f32);
        self.generate(&[frame / 2 + 1, bands], DataType::F32, weight)
    }
}
