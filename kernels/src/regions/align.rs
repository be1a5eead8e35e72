//! ROI align.

use core::ops::Range;

use bamako_core::TensorInfo;

use super::{Plane, RegionSettings};
use crate::{Error, Layer, Operand, Operator, Pooling, Sink, error::require, lowering::Lowering};

/// The most samples along one side of a bin that can be asked for.
const MAX_SAMPLES: usize = 1 << 10;
/// The most that follow from a box's size.
const MAX_ADAPTIVE_SAMPLES: usize = 1 << 20;

/// Cuts each box into bins, and pools a grid of bilinear samples in each, as Mask R-CNN does.
///
/// Its inputs are a batch of float images, a row of (left, top, right, bottom) for each box, and an `I32` or `I64` vector
/// with the number of each box's image. A sample that lies more than a pixel outside the image is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RoiAlign {
    /// The rows and columns of bins.
    pub size: [usize; 2],
    /// The factor from the boxes' coordinates to the image's pixels.
    pub scale: f32,
    /// The samples along each side of a bin. With 0, there is one for each pixel that the side spans.
    pub samples: usize,
    /// Whether a pixel's centre lies at a half, which is torchvision's `aligned`. If not, a box spans at least a pixel.
    pub half_pixel: bool,
    /// `Average`, or `Max` for ONNX's maximum, which is the largest of the samples' weighted pixels.
    pub pooling: Pooling,
}

/// The samples of one bin along one axis.
struct Samples {
    start: f32,
    length: f32,
    count: usize,
    /// Those that can lie in the image, and a few more on each side. A huge box then takes no longer than the image.
    taken: Range<usize>,
}

impl Samples {
    fn places(&self) -> impl Iterator<Item = f32> {
        self.taken.clone().map(|index| self.start + (index as f32 + 0.5) * self.length / self.count as f32)
    }
}

impl RoiAlign {
    /// The mean of one sample for each pixel, with centres at halves.
    pub const fn new(size: [usize; 2], scale: f32) -> Self {
        Self { size, scale, samples: 0, half_pixel: true, pooling: Pooling::Average }
    }

    fn shift(&self) -> f32 {
        if self.half_pixel { 0.5 } else { 0.0 }
    }

    fn samples_of(&self, [from, to]: [f32; 2], bin: usize, bins: usize, size: usize) -> Samples {
        let low = from * self.scale - self.shift();
        let whole = to * self.scale - self.shift() - low;
        let length = if self.half_pixel { whole } else { whole.max(1.0) } / bins as f32;
        let start = low + bin as f32 * length;
        if self.samples > 0 {
            return Samples { start, length, count: self.samples, taken: 0..self.samples };
        }
        let count = if length.is_finite() { (libm::ceilf(length) as usize).min(MAX_ADAPTIVE_SAMPLES) } else { 0 };
        let before = libm::floorf((-1.0 - start) / length * count as f32) - 2.0;
        let first = before.min(count as f32 - 1.0) as usize;
        // These samples are more than half a pixel apart.
        Samples { start, length, count, taken: first..count.min(first + 2 * size + 12) }
    }

    fn bin(&self, plane: &Plane, [left, top, right, bottom]: [f32; 4], [row, column]: [usize; 2]) -> f32 {
        let rows = self.samples_of([top, bottom], row, self.size[0], plane.size[0]);
        let columns = self.samples_of([left, right], column, self.size[1], plane.size[1]);
        let [height, width] = plane.size.map(|pixels| pixels as f32);
        let samples = rows.places().flat_map(|y| columns.places().map(move |x| (y, x))).map(|(y, x)| {
            let is_near = (-1.0..=height).contains(&y) && (-1.0..=width).contains(&x);
            if is_near { plane.corners([y.clamp(0.0, height - 1.0), x.clamp(0.0, width - 1.0)]) } else { [0.0; 4] }
        });
        match self.pooling {
            Pooling::Max => samples.flatten().reduce(f32::max).unwrap_or(0.0),
            _ => samples.flatten().sum::<f32>() / (rows.count as f32 * columns.count as f32).max(1.0),
        }
    }
}

impl Operator for RoiAlign {
    fn name(&self) -> &'static str {
        "roi_align"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        require(self.pooling != Pooling::L2, "a bin takes the mean or the maximum of its samples")?;
        require(self.samples <= MAX_SAMPLES, "a side of a bin can have at most 1,024 samples")?;
        super::infer_floats(inputs, self.size)
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        super::reference(inputs, result, sink, |plane, corners, bin| self.bin(plane, corners, bin))
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let settings = RegionSettings { scale: self.scale, samples: self.samples, shift: self.shift(), outside: 0.0 };
        let flag = ("MAXIMUM", self.pooling == Pooling::Max);
        super::lower(["roi_align", include_str!("align.cl")], settings, Some(flag), layer, lowering)
    }

    fn operations(&self, _: &[Operand], result: &TensorInfo) -> u64 {
        8 * result.elements() as u64 * self.samples.max(1).pow(2) as u64
    }
}
