//! Resizing along one axis with any filter, from gathers and sums.

use bamako_kernels::{AxisSet, Binary, Coordinates, Formula, Gather, Reduce, Reduction, Sampling, Value};

use super::{Method, ResizeAxis, kernel};
use crate::{DataType, Error, TensorId, import::onnx::Node};

impl ResizeAxis {
    pub fn changes(&self) -> bool {
        self.to != self.from || self.scale != 1.0 || self.region != [0.0, 1.0]
    }

    /// Where an output element lies in the input.
    fn position(&self, output: usize, coordinates: Option<Coordinates>) -> f64 {
        let (x, from, [start, end]) = (output as f64, self.from as f64, self.region);
        let unrounded = if self.scale == self.to as f64 / from { self.to as f64 } else { self.scale * from };
        let centred = (x + 0.5) / self.scale - 0.5;
        match coordinates {
            None if self.to == 1 => (start + end) / 2.0 * (from - 1.0),
            // Dividing last keeps a tie or an edge exact.
            None => (start * (unrounded - 1.0) + x * (end - start)) * (from - 1.0) / (unrounded - 1.0),
            Some(Coordinates::AlignCorners | Coordinates::PytorchHalfPixel) if self.to == 1 => 0.0,
            Some(Coordinates::AlignCorners) => x * (from - 1.0) / (self.to as f64 - 1.0),
            Some(Coordinates::Asymmetric) => x / self.scale,
            Some(Coordinates::HalfPixelSymmetric) => from / 2.0 * (1.0 - self.to as f64 / unrounded) + centred,
            Some(Coordinates::TfHalfPixel) => centred + 0.5,
            Some(_) => centred,
        }
    }

    /// The element that nearest sampling takes, which must be the one that the kernel would.
    fn nearest(&self, output: usize, method: Method) -> f64 {
        if let Some(coordinates) = method.coordinates {
            return kernel([*self; 2], coordinates, method.sampling).nearest(0, output, self.from) as f64;
        }
        match (method.sampling, self.position(output, None)) {
            (Sampling::Floor, at) => at.floor(),
            (Sampling::Ceil, at) => at.ceil(),
            (Sampling::HalfDown, at) => (at - 0.5).ceil(),
            (_, at) => (at + 0.5).floor(),
        }
    }
}

impl Method {
    /// The weight of an element at this distance.
    fn weight(&self, distance: f64) -> f64 {
        match (self.cubic, distance.abs()) {
            (None, d) => (1.0 - d).max(0.0),
            (Some(a), d @ ..=1.0) => ((a + 2.0) * d - (a + 3.0)) * d * d + 1.0,
            (Some(a), d @ ..2.0) => a * (((d - 5.0) * d + 8.0) * d - 4.0),
            _ => 0.0,
        }
    }
}

/// Resizes one axis: each output element is a weighted sum of a few that are gathered.
pub(super) fn filter(
    n: &mut Node,
    x: TensorId,
    axis: usize,
    stretch: ResizeAxis,
    method: Method,
) -> Result<TensorId, Error> {
    let (shape, last) = (n.shape(x)?, stretch.from as f64 - 1.0);
    let narrowing = if method.antialias { stretch.scale.min(1.0) } else { 1.0 };
    let radius = (if method.cubic.is_some() { 2.0 } else { 1.0 } / narrowing).ceil();
    let taps = if method.sampling == Sampling::Linear { (2.0 * radius) as usize } else { 1 };
    let position = |output| stretch.position(output, method.coordinates);
    let source = |output, tap: usize| match method.sampling {
        Sampling::Linear => position(output).floor() - radius + 1.0 + tap as f64,
        _ => stretch.nearest(output, method),
    };
    let index = |entry: usize| Value::Int(source(entry / taps, entry % taps).clamp(0.0, last) as i64);
    let indices = n.graph().generate(&[stretch.to, taps], DataType::I32, index)?;
    let lines = n.reshape(x, &[shape[..axis].iter().product(), stretch.from, shape[axis + 1..].iter().product()])?;
    let mut result = n.add(Gather::along(1), &[lines, indices])?;
    if taps > 1 {
        let weight = |output, tap| match source(output, tap) {
            at if method.exclude_outside && !(0.0..=last).contains(&at) => 0.0,
            at => method.weight((at - position(output)) * narrowing),
        };
        let mut total = 1.0;
        let weights = n.graph().generate(&[stretch.to, taps, 1], DataType::F32, |entry| {
            if entry % taps == 0 {
                total = (0..taps).map(|tap| weight(entry / taps, tap)).sum();
            }
            Value::Float(if total == 0.0 { 0.0 } else { weight(entry / taps, entry % taps) / total } as f32)
        })?;
        let terms = n.add(Binary::Mul, &[result, weights])?;
        result = n.add(Reduce::new(Reduction::Sum, AxisSet::new([2])), &[terms])?;
    }
    if method.coordinates.is_none() {
        let is_inside = |output| Value::Int((0.0..=last).contains(&position(output)).into());
        let (inside, data_type) =
            (n.graph().generate(&[stretch.to, 1, 1], DataType::Bool, is_inside)?, n.data_type(x)?);
        let outside = n.graph().scalar(data_type, Value::Float(method.outside))?;
        result = n.add(Formula::Select, &[inside, result, outside])?;
    }
    n.reshape(result, &shape.with_extent(axis, stretch.to)?)
}
