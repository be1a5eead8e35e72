//! Fourier transforms, and the windows and mel filters that go with them.

use bamako_kernels::{Fft, Stft, Value};

use crate::{
    DataType, Error, MelScale, TensorId,
    import::onnx::{Node, invalid, require, tensors, unsupported},
};

pub fn dft(n: &mut Node) -> Result<TensorId, Error> {
    let (x, shape) = n.input_with_shape(0)?;
    let axis = match n.opset() {
        ..20 => n.attributes.int("axis").unwrap_or(1),
        _ => n.scalar(2)?.map_or(-2, Value::int),
    };
    let mut fft = Fft::along(shape.axis(axis)?);
    fft.length = optional_size(n, 1)?;
    (fft.inverse, fft.one_sided) = (n.attributes.flag("inverse", false), n.attributes.flag("onesided", false));
    n.add(fft, &[x])
}

pub fn stft(n: &mut Node) -> Result<TensorId, Error> {
    let (mut signal, shape) = n.input_with_shape(0)?;
    // PyTorch's exporter leaves out the axis of parts, and ONNX Runtime takes that as a real signal.
    if let [batch, samples] = *shape {
        signal = n.reshape(signal, &[batch, samples, 1])?;
    }
    let (window, samples) = (n.optional(2), n.shape(signal)?.extent(1)?);
    if window.or(n.optional(3)).is_none() && n.graph().extent(signal, 1)?.length.is_some() {
        return Err(unsupported("a frame's length must be known while compiling"));
    }
    let unless_given = window.map_or(Ok(samples), |window| n.shape(window).map(|shape| shape.elements()))?;
    let mut stft = Stft::new(optional_size(n, 3)?.unwrap_or(unless_given), size(n, 1)?);
    stft.one_sided = n.attributes.flag("onesided", true);
    n.add(stft, &[signal].into_iter().chain(window).collect::<Vec<_>>())
}

/// A window that is a sum of cosines with these amplitudes.
pub fn window(n: &mut Node, amplitudes: &[f64]) -> Result<TensorId, Error> {
    let (length, data_type) = (size(n, 0)?, output_type(n)?);
    let period = if n.attributes.flag("periodic", true) { length } else { length.saturating_sub(1) };
    n.graph().cosine_window(length, period, amplitudes, data_type)
}

pub fn hamming_window(n: &mut Node) -> Result<TensorId, Error> {
    let or = |name, default| n.attributes.float(name).map_or(default, f64::from);
    let [alpha, beta] = match n.opset() {
        ..29 => [25.0 / 46.0, 21.0 / 46.0],
        _ => [or("alpha", 0.54), or("beta", 0.46)],
    };
    window(n, &[alpha, -beta])
}

/// ONNX's filters are not those of `Graph::mel_matrix`: their corners are rounded down to whole frequencies, and the
/// last one ends a step short of the upper edge.
pub fn mel_matrix(n: &mut Node) -> Result<TensorId, Error> {
    let (bands, length, sample_rate, data_type) = (size(n, 0)?, size(n, 1)?, size(n, 2)?, output_type(n)?);
    let (low, high) = (f64::from(scalar(n, 3)?.float()), f64::from(scalar(n, 4)?.float()));
    let frequencies = length / 2 + 1;
    let index_of = |hertz: f64| ((length + 1) as f64 * hertz / sample_rate as f64).floor();
    let is_inside = low >= 0.0 && high >= low && index_of(high) <= frequencies as f64;
    require(is_inside, "the edges must be in order, and lie between 0 and half the sample rate")?;

    let [low, high] = [low, high].map(|hertz| MelScale::Htk.mels(hertz));
    let corner = |index: usize| index_of(MelScale::Htk.hertz(low + (high - low) * index as f64 / (bands + 2) as f64));
    n.graph().generate(&[frequencies, bands], data_type, |index| {
        let (at, band) = ((index / bands) as f64, index % bands);
        let [start, peak, end] = [band, band + 1, band + 2].map(corner);
        let height = match at {
            _ if at < peak => (at - start) / (peak - start),
            _ if at > peak => (end - at) / (end - peak),
            _ => 1.0,
        };
        Value::Float(height.max(0.0) as f32)
    })
}

fn output_type(n: &Node) -> Result<DataType, Error> {
    n.attributes.int("output_datatype").map_or(Ok(DataType::F32), tensors::data_type)
}

fn scalar(n: &mut Node, index: usize) -> Result<Value, Error> {
    n.scalar(index)?.ok_or_else(|| invalid(format!("input {index} is missing")))
}

fn size(n: &mut Node, index: usize) -> Result<usize, Error> {
    Ok(tensors::extents(&[scalar(n, index)?.int()])?[0])
}

fn optional_size(n: &mut Node, index: usize) -> Result<Option<usize>, Error> {
    n.optional(index).map(|_| size(n, index)).transpose()
}
