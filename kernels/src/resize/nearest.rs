//! Which pixel nearest sampling takes. A position that is rounded on the way can fall on the wrong side of a tie or of
//! a pixel's edge, so positions are fractions of integers.

use super::{Coordinates, Resize, Sampling};

/// A scale such as 1.2 is itself rounded. A position that it puts this close to a tie is taken to lie on it.
const TIE_TOLERANCE: f32 = 1e-6;

impl Resize {
    /// The line of an input of `extent` lines that the line `output` takes, along the height (0) or the width (1).
    #[doc(hidden)] // For `bamako-model`.
    pub fn nearest(&self, axis: usize, output: usize, extent: usize) -> usize {
        let is_ratio = self.scale.is_none_or(|scale| scale[axis] == self.size[axis] as f32 / extent as f32);
        let quarters = match () {
            () if self.like_tflite => quarters(self.position(axis, output, extent), 0.0),
            () if is_ratio => self.exact_quarters(axis, output, extent),
            () => quarters(self.position(axis, output, extent), TIE_TOLERANCE),
        };
        let added = match self.sampling {
            Sampling::Floor | Sampling::Linear => 0,
            Sampling::HalfDown => 1,
            Sampling::HalfUp => 2,
            Sampling::Ceil => 3,
        };
        (quarters + added).div_euclid(4).clamp(0, extent.saturating_sub(1) as i128) as usize
    }

    /// As [`quarters`], for the ratio of the sizes.
    fn exact_quarters(&self, axis: usize, output: usize, extent: usize) -> i128 {
        let (x, from, to) = (output as i128, extent as i128, self.size[axis].max(1) as i128);
        // Twice the position.
        let (numerator, denominator) = match self.coordinates {
            Coordinates::AlignCorners | Coordinates::PytorchHalfPixel if to == 1 => (0, 1),
            Coordinates::Asymmetric => (2 * x * from, to),
            Coordinates::AlignCorners => (2 * x * (from - 1), to - 1),
            Coordinates::HalfPixel | Coordinates::HalfPixelSymmetric | Coordinates::PytorchHalfPixel => {
                ((2 * x + 1) * from - to, to)
            }
            Coordinates::TfHalfPixel => ((2 * x + 1) * from, to),
        };
        2 * numerator.div_euclid(denominator) + i128::from(numerator % denominator != 0)
    }
}

/// A position in quarters of a pixel, which is all that rounding it needs: even on a pixel or a tie, and odd anywhere
/// between the two.
fn quarters(position: f32, tie_tolerance: f32) -> i128 {
    let below = libm::floorf(position);
    let within = match position - below {
        0.0 => 0,
        rest if (rest - 0.5).abs() <= tie_tolerance => 2,
        ..0.5 => 1,
        _ => 3,
    };
    4 * i128::from(below as i64) + within
}
