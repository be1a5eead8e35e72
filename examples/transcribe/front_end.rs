//! Whisper's log-mel spectrogram, as layers of a graph.

use std::f32::consts::LOG10_E;

use bamako_model::{
    Activation, Binary, Error, Graph, MelFilters, TensorId, Unary,
    kernels::{AxisSet, Pad, Padding, Reduce, Reduction},
};

/// Samples a second, and the samples that the encoder takes.
pub const RATE: usize = 16_000;
pub const SAMPLES: usize = 30 * RATE;

const FRAME: usize = 400;
const HOP: usize = 160;
const BANDS: usize = 80;

/// From a vector of [`SAMPLES`] to the encoder's input of (1, bands, frames).
pub fn log_mels(graph: &mut Graph, samples: TensorId) -> Result<TensorId, Error> {
    // Half a frame on each side centres the frames. Whisper drops the last one.
    let half = [FRAME / 2, 0, 0, 0, 0, 0];
    let padded = graph.add(Pad::new(half, half, Padding::Reflect), &[samples])?;
    let padded = graph.narrow(padded, 0, 0..SAMPLES + FRAME - HOP)?;
    let window = graph.hann_window(FRAME)?;
    let power = graph.power_spectrogram(padded, window, HOP)?;
    let filters = graph.mel_matrix(&MelFilters::new(BANDS, FRAME, RATE as f32))?;
    let mels = graph.matmul(power, filters)?;

    // Each value becomes (log10(x) + 4) / 4, and is raised to at most 2 below the loudest.
    let mels = graph.add(Activation::Clamp { min: 1e-10, max: f32::INFINITY }, &[mels])?;
    let logs = graph.add(Unary::Log, &[mels])?;
    let levels = graph.add(Activation::Linear { alpha: LOG10_E / 4.0, beta: 1.0 }, &[logs])?;
    // One axis at a time, so that the whole device takes part.
    let loudest = graph.add(Reduce::new(Reduction::Max, AxisSet::new([1])), &[levels])?;
    let loudest = graph.add(Reduce::new(Reduction::Max, AxisSet::new([0])), &[loudest])?;
    let floor = graph.add(Activation::Linear { alpha: 1.0, beta: -2.0 }, &[loudest])?;
    let levels = graph.add(Binary::Max, &[levels, floor])?;
    let features = graph.transpose(levels, &[1, 0])?;
    graph.reshape(features, &[1, BANDS, SAMPLES / HOP])
}
