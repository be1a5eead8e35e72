//! TFLite's 8-bit hard swish, whose 16-bit arithmetic is too coarse for the real function to stand in for it.

use bamako_core::Multiplier;

use super::fixed_point::{rounding_doubling_high_mul, rounding_shift_right, saturating_shift_left};

/// Inputs are first scaled up by this power of two.
const HEADROOM: i32 = 7;

pub(super) struct HardSwish {
    /// To the output's scale.
    output: Q15Multiplier,
    /// To a scale on which -3 and 3 are the ends of 16 bits.
    gate: Q15Multiplier,
}

/// A Q15 mantissa and a power of two.
struct Q15Multiplier(i32, i32);

impl Q15Multiplier {
    fn new(dequantize: f32) -> Self {
        let wide = Multiplier::new(dequantize.into());
        Self(wide.mantissa().saturating_add(1 << 15) >> 16, wide.shift())
    }
}

impl HardSwish {
    /// There is none if the output's steps are much finer than the input's.
    pub fn new(input_scale: f32, output_scale: f32) -> Option<Self> {
        let fine = input_scale / (1 << HEADROOM) as f32;
        let (output, gate) = (Q15Multiplier::new(fine / output_scale), Q15Multiplier::new(fine / (3.0 / 32768.0)));
        (output.1 <= 0).then_some(Self { output, gate })
    }

    pub fn at(&self, steps: i32) -> i32 {
        let (x, Q15Multiplier(mantissa, shift)) = (steps << HEADROOM, &self.gate);
        let gate = match *shift {
            1.. => saturating_shift_left(rounding_doubling_high_mul(saturating_shift_left(x, shift - 1), *mantissa), 1),
            _ => rounding_shift_right(rounding_doubling_high_mul(x, *mantissa), -shift),
        };
        let share = (gate + (1 << 15)) >> 1;
        rounding_shift_right(share * rounding_doubling_high_mul(x, self.output.0) / (1 << 15), -self.output.1)
    }
}
