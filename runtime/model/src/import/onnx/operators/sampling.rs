//! Sampling an image of any rank at places that are data, as gathers of the pixels around each.

use bamako_kernels::{Activation, Binary, Concat, Gather, Unary};

use super::elementwise::or_zero;
use crate::{
    DataType, Error, TensorId,
    import::onnx::{Node, require, unsupported},
};

/// The slope of the cubic kernel at 1, as PyTorch and ONNX have it.
const CUBIC_SLOPE: f32 = -0.75;

#[derive(Clone, Copy, PartialEq)]
pub enum Interpolation {
    Nearest,
    Linear,
    Cubic,
}

/// What lies outside the image.
#[derive(Clone, Copy, PartialEq)]
pub enum Outside {
    Zeros,
    Border,
    /// The image, mirrored so far beyond the centres of its outer pixels.
    Reflection {
        margin: f32,
    },
}

#[derive(Clone, Copy)]
pub struct Sampler {
    pub interpolation: Interpolation,
    pub outside: Outside,
}

/// A line of pixels that is read: its index, and its weight, which is 0 outside the image.
type Tap = (TensorId, TensorId);

impl Sampler {
    /// `x` is (batch, channels, ..). For each of its further axes, `places` has a coordinate in pixels, in an `F32` tensor
    /// of (batch, .., 1). The result has the channels in place of that 1.
    pub fn sample(self, n: &mut Node, x: TensorId, places: &[TensorId]) -> Result<TensorId, Error> {
        let (shape, data_type) = (n.shape(x)?, n.data_type(x)?);
        require(!shape[2..].contains(&0), "the image must not be empty")?;
        if !data_type.is_float() {
            return Err(unsupported("only floats are supported"));
        }
        let pixels = n.transpose(x, &[0].into_iter().chain(2..shape.rank()).chain([1]).collect::<Vec<_>>())?;
        let mut corners: Vec<Vec<Tap>> = vec![Vec::new()];
        for (&at, &extent) in places.iter().zip(&shape[2..]) {
            let taps = self.taps(n, at, extent)?;
            corners =
                corners.iter().flat_map(|corner| taps.iter().map(|&tap| [&corner[..], &[tap]].concat())).collect();
        }
        let (last, mut total) = (n.shape(places[0])?.rank() - 1, None);
        for corner in corners {
            let place = n.add(Concat::new(last), &corner.iter().map(|tap| tap.0).collect::<Vec<_>>())?;
            let weight =
                corner[1..].iter().try_fold(corner[0].1, |weight, tap| n.add(Binary::Mul, &[weight, tap.1]))?;
            let pixel = n.add(Gather::tuples(1), &[pixels, place])?;
            let term = n.add(Binary::Mul, &[pixel, weight])?;
            total = Some(total.map_or(Ok(term), |total| n.add(Binary::Add, &[total, term]))?);
        }
        n.cast(total.unwrap_or(pixels), data_type)
    }

    /// The lines that one coordinate falls among.
    fn taps(self, n: &mut Node, mut at: TensorId, extent: usize) -> Result<Vec<Tap>, Error> {
        // A cubic's lines are brought inside one by one, since they reach past the edge from within the image too.
        let is_cubic = self.interpolation == Interpolation::Cubic;
        if !is_cubic {
            at = self.inside(n, at, extent)?;
        }
        let first =
            n.add(if self.interpolation == Interpolation::Nearest { Unary::Round } else { Unary::Floor }, &[at])?;
        let (past, one) = (n.add(Binary::Sub, &[at, first])?, n.graph().floats(&[], &[1.0])?);
        let short = n.add(Binary::Sub, &[one, past])?;
        let weights = match self.interpolation {
            Interpolation::Nearest => vec![(0.0, one)],
            Interpolation::Linear => vec![(0.0, short), (1.0, past)],
            Interpolation::Cubic => {
                // The kernel at a distance of `t`, and at one of `1 + t`, by falling powers of `t`.
                let near = [CUBIC_SLOPE + 2.0, -CUBIC_SLOPE - 3.0, 0.0, 1.0];
                let far = [CUBIC_SLOPE, -2.0 * CUBIC_SLOPE, CUBIC_SLOPE, 0.0];
                let lines = [(-1.0, past, far), (0.0, past, near), (1.0, short, near), (2.0, short, far)];
                let weigh = |(step, t, factors)| Ok((step, cubic(n, t, factors)?));
                lines.into_iter().map(weigh).collect::<Result<_, Error>>()?
            }
        };
        let tap = |(step, weight)| {
            let line = if step == 0.0 { first } else { n.with(Binary::Add, first, step)? };
            let line = if is_cubic { self.inside(n, line, extent)? } else { line };
            let clamped = n.add(clamp(extent), &[line])?;
            let exists = n.add(Binary::Equal, &[clamped, line])?;
            Ok((n.cast(clamped, DataType::I32)?, or_zero(n, exists, weight)?))
        };
        weights.into_iter().map(tap).collect()
    }

    /// The place within the image that has the value of one outside it. With zeros there is none, so it stays.
    fn inside(self, n: &mut Node, mut at: TensorId, extent: usize) -> Result<TensorId, Error> {
        if let Outside::Reflection { margin } = self.outside
            && extent > 1
        {
            let (span, far_edge) = (extent as f32 - 1.0 + 2.0 * margin, extent as f32 - 1.0 + margin);
            let shifted = n.with(Binary::Sub, at, far_edge)?;
            let phase = n.with(Binary::FloorRem, shifted, 2.0 * span)?;
            let centred = n.with(Binary::Sub, phase, span)?;
            let folded = n.add(Unary::Abs, &[centred])?;
            at = n.with(Binary::Sub, folded, margin)?;
        }
        if self.outside == Outside::Zeros { Ok(at) } else { n.add(clamp(extent), &[at]) }
    }
}

fn clamp(extent: usize) -> Activation {
    Activation::Clamp { min: 0.0, max: extent as f32 - 1.0 }
}

fn cubic(n: &mut Node, t: TensorId, [a, b, rest @ ..]: [f32; 4]) -> Result<TensorId, Error> {
    let start = n.add(Activation::Linear { alpha: a, beta: b }, &[t])?;
    rest.into_iter().try_fold(start, |sum, factor| {
        let raised = n.add(Binary::Mul, &[sum, t])?;
        n.with(Binary::Add, raised, factor)
    })
}
