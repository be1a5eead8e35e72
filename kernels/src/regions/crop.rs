//! Crop and resize.

use bamako_core::TensorInfo;
use libm::roundf;

use super::RegionSettings;
use crate::{Error, Layer, Operand, Operator, Sink, lowering::Lowering};

/// Resizes each box of an image to one size, as TensorFlow's `crop_and_resize` does.
///
/// Its inputs are a batch of images, a row of (top, left, bottom, right) for each box, and an `I32` or `I64` vector with
/// the number of each box's image. The coordinates 0 and 1 are the centres of the outer pixels, and a box whose ends are
/// swapped is mirrored. Images of integers give their stored values as `F32`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CropAndResize {
    /// The height and width of each result.
    pub size: [usize; 2],
    /// Takes the nearest pixel, and not a bilinear blend.
    pub nearest: bool,
    /// The value of a sample that lies outside the image.
    pub outside: f32,
}

impl CropAndResize {
    /// Bilinear crops with 0 outside the image.
    pub const fn new(size: [usize; 2]) -> Self {
        Self { size, nearest: false, outside: 0.0 }
    }
}

/// Where a sample lies along one axis, if that is within the image.
fn place_of([from, to]: [f32; 2], at: usize, count: usize, size: usize) -> Option<f32> {
    let last = (size - 1) as f32;
    let place = match count {
        1 => 0.5 * (from + to) * last,
        _ => from * last + at as f32 * ((to - from) * last / (count - 1) as f32),
    };
    (0.0..=last).contains(&place).then_some(place)
}

impl Operator for CropAndResize {
    fn name(&self) -> &'static str {
        "crop_and_resize"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        super::infer(inputs, self.size)
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        super::reference(inputs, result, sink, |plane, [top, left, bottom, right], [row, column]| {
            let y = place_of([top, bottom], row, self.size[0], plane.size[0]);
            match y.zip(place_of([left, right], column, self.size[1], plane.size[1])) {
                Some((y, x)) if self.nearest => plane.get(roundf(y) as usize, roundf(x) as usize),
                Some((y, x)) => plane.corners([y, x]).iter().sum(),
                None => self.outside,
            }
        })
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let settings = RegionSettings { outside: self.outside, ..RegionSettings::default() };
        let flag = ("NEAREST", self.nearest);
        super::lower(["crop_and_resize", include_str!("crop.cl")], settings, Some(flag), layer, lowering)
    }
}
