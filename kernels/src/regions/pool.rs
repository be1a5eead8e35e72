//! ROI pooling.

use core::ops::Range;

use bamako_core::TensorInfo;
use libm::{ceilf, floorf, roundf};

use super::RegionSettings;
use crate::{Error, Layer, Operand, Operator, Sink, lowering::Lowering};

/// Rounds each box to pixels, cuts it into bins, and takes the largest pixel of each, as Fast R-CNN does.
///
/// Its inputs are those of [`RoiAlign`](crate::RoiAlign). A box includes its right and bottom pixels, and a bin that holds
/// no pixel of the image gives 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RoiPool {
    /// The rows and columns of bins.
    pub size: [usize; 2],
    /// The factor from the boxes' coordinates to the image's pixels.
    pub scale: f32,
}

impl RoiPool {
    /// Pooling into so many rows and columns.
    pub const fn new(size: [usize; 2], scale: f32) -> Self {
        Self { size, scale }
    }

    fn pixels_of(&self, [from, to]: [f32; 2], bin: usize, bins: usize, size: usize) -> Range<usize> {
        let first = roundf(from * self.scale);
        let length = (roundf(to * self.scale) - first + 1.0).max(1.0) / bins as f32;
        let ends = [floorf(bin as f32 * length), ceilf((bin + 1) as f32 * length)];
        let [start, end] = ends.map(|end| ((end + first) as usize).min(size));
        if length.is_finite() { start..end } else { 0..0 }
    }
}

impl Operator for RoiPool {
    fn name(&self) -> &'static str {
        "roi_pool"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        super::infer_floats(inputs, self.size)
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        super::reference(inputs, result, sink, |plane, [left, top, right, bottom], [row, column]| {
            let rows = self.pixels_of([top, bottom], row, self.size[0], plane.size[0]);
            let columns = self.pixels_of([left, right], column, self.size[1], plane.size[1]);
            rows.flat_map(|y| columns.clone().map(move |x| plane.get(y, x))).reduce(f32::max).unwrap_or(0.0)
        })
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let settings = RegionSettings { scale: self.scale, ..RegionSettings::default() };
        super::lower(["roi_pool", include_str!("pool.cl")], settings, None, layer, lowering)
    }
}
