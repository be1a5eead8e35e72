//! 16-bit fixed-point arithmetic, with the approximations of gemmlowp that TFLite's integer LSTM uses.
//!
//! A value with `n` integer bits counts steps of `2^(n - 15)`. A product's integer bits are those of both factors.

/// The nearest to 1 that a value with no integer bits gets.
const ONE: i32 = i16::MAX as i32;
/// 1 with two integer bits.
const ONE_OF_FOUR: i32 = 1 << 13;

pub(super) fn rounding_doubling_high_mul(a: i32, b: i32) -> i32 {
    (a * b + (1 << 14)) >> 15
}

/// Saturates at 16 bits.
pub(super) fn saturating_shift_left(x: i32, bits: i32) -> i32 {
    (i64::from(x) << bits).clamp(i16::MIN.into(), i16::MAX.into()) as i32
}

/// Rounds halves away from zero.
pub(super) fn rounding_shift_right(x: i32, bits: i32) -> i32 {
    x.signum() * ((i64::from(x.abs()) + (1 << bits >> 1)) >> bits) as i32
}

/// The sigmoid of a value with three integer bits. The result has none.
pub(super) fn logistic(x: i32) -> i32 {
    let positive = saturating_shift_left(twice_reciprocal_of_one_plus(exp_of_negative(-x.abs(), 3)), 1);
    match x {
        ..0 => ONE - positive,
        0 => 1 << 14,
        1.. => positive,
    }
}

/// The hyperbolic tangent of a value with up to six integer bits. The result has none.
pub(super) fn tanh(x: i32, integer_bits: i32) -> i32 {
    let power = exp_of_negative(-x.abs(), integer_bits + 1);
    x.signum() * saturating_shift_left(twice_reciprocal_of_one_plus(power) - ONE_OF_FOUR, 2)
}

/// A series covers the last quarter, and each higher bit of the input multiplies the result by a constant.
fn exp_of_negative(x: i32, integer_bits: i32) -> i32 {
    let fraction_bits = 15 - integer_bits;
    let quarter = 1 << (fraction_bits - 2);
    let last_quarter = (x & (quarter - 1)) - quarter;
    let within = exp_of_last_quarter(saturating_shift_left(last_quarter, integer_bits));
    let set_bits = (-2..integer_bits.min(5)).filter(|power| (last_quarter - x) >> (fraction_bits + power) & 1 == 1);
    match x {
        0 => ONE,
        _ if x < -32 << fraction_bits => 0,
        _ => set_bits
            .fold(within, |result, power| rounding_doubling_high_mul(result, fraction((-2f64.powi(power)).exp()))),
    }
}

/// Taylor's series around -1/8, up to the fourth power.
fn exp_of_last_quarter(x: i32) -> i32 {
    let (times, at_middle, distance) = (rounding_doubling_high_mul, fraction((-0.125f64).exp()), x + (1 << 12));
    let square = times(distance, distance);
    let higher = rounding_shift_right(times(square, square), 2) + times(square, distance);
    let curve = rounding_shift_right(times(higher, fraction(1.0 / 3.0)) + square, 1);
    (at_middle + times(at_middle, distance + curve)).min(ONE)
}

/// `2 / (1 + x)` with two integer bits, by three steps of Newton's method.
fn twice_reciprocal_of_one_plus(x: i32) -> i32 {
    let (times, half_divisor) = (rounding_doubling_high_mul, (x + ONE + 1) / 2);
    let first = fraction(48.0 / 17.0 / 4.0) + times(half_divisor, fraction(-32.0 / 17.0 / 4.0));
    (0..3).fold(first, |guess, _| {
        guess + saturating_shift_left(times(guess, ONE_OF_FOUR - times(half_divisor, guess)), 2)
    })
}

/// A real number with no integer bits.
fn fraction(real: f64) -> i32 {
    (real * 32768.0).round() as i32
}
