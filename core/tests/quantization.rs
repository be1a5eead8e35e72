//! Quantized elements, and rescaling against the arithmetic that TFLite's reference kernels define.

mod common;

use bamako_core::{DataType, Element, Multiplier, Quantization};
use proptest::prelude::*;

/// The high half of the doubled product, nudged and truncated; then a shift whose halves go away from zero.
fn rounded_twice(factor: Multiplier, value: i32) -> i32 {
    let product = i64::from(value << factor.shift().max(0)) * i64::from(factor.mantissa());
    let high = (product + if product >= 0 { 1 << 30 } else { 1 - (1 << 30) }) / (1 << 31);
    (high as f64 / 2f64.powi((-factor.shift()).max(0))).round() as i32
}

fn real(factor: Multiplier) -> f64 {
    f64::from(factor.mantissa()) * 2f64.powi(factor.shift() - 31)
}

#[test]
fn halves_round_as_documented() {
    let halves = [-5, -3, -1, 1, 3, 5];
    assert_eq!(halves.map(|value| Multiplier::new(0.5).round_once(value)), [-2, -1, 0, 1, 2, 3]);
    assert_eq!(halves.map(|value| Multiplier::new(0.5).round_twice(value)), [-2, -1, 0, 1, 2, 3]);
    assert_eq!(halves.map(|value| Multiplier::new(0.25).round_once(2 * value)), [-2, -1, 0, 1, 2, 3]);
    assert_eq!(halves.map(|value| Multiplier::new(0.25).round_twice(2 * value)), [-3, -2, -1, 1, 2, 3]);
}

#[test]
fn extreme_factors_vanish_or_saturate() {
    let parts = |real| (Multiplier::new(real).mantissa(), Multiplier::new(real).shift());
    assert_eq!([parts(0.0), parts(1e-12)], [(0, 0); 2]);
    assert_eq!([parts(1.0), parts(1.0 - 1e-12)], [(1 << 30, 1); 2]);
    assert_eq!([parts(1e12), parts(f64::INFINITY)], [(i32::MAX, 30); 2]);
    assert_eq!(parts(-0.75), (-(3 << 29), 0));
}

#[test]
fn a_product_beyond_32_bits_keeps_its_sign() {
    for (real, value) in [(4e6, 10_000), (4e6, -10_000), (1e30, 3), (1.5, i32::MIN), (-8.0, i32::MAX)] {
        let (factor, sign) = (Multiplier::new(real), (real * f64::from(value)).signum() as i64);
        for result in [factor.round_once(value), factor.round_twice(value)] {
            assert!(i64::from(result) * sign >= 1 << 29, "{real} * {value} gives {result}");
        }
    }
}

#[test]
fn impossible_quantization_is_refused() {
    use DataType::{F32, I8, U8};
    assert!(Element::quantized(U8, 0.5, 255).is_ok());
    for (data_type, scale, zero) in [(F32, 1.0, 0), (I8, 0.0, 0), (I8, f32::NAN, 0), (I8, 1.0, 128), (U8, 1.0, -1)] {
        assert!(Element::quantized(data_type, scale, zero).is_err(), "{data_type} {scale} {zero}");
    }
    assert_eq!(Quantization { scale: 0.5, zero_point: 2 }.dequantize(i32::MIN), -1_073_741_825.0);
}

proptest! {
    #![proptest_config(common::seeded())]

    #[test]
    fn rescaling_is_exact(exponent in -24.0..8.0f64, value in -(1 << 21)..1 << 21) {
        let factor = Multiplier::new(exponent.exp2());
        prop_assert!(factor.mantissa() >= 1 << 30);
        prop_assert!((real(factor) - exponent.exp2()).abs() <= 2f64.powi(factor.shift() - 32));
        prop_assert_eq!(factor.round_twice(value), rounded_twice(factor, value));
        // The product has at most 52 bits, so a double holds it.
        prop_assert_eq!(factor.round_once(value), (f64::from(value) * real(factor) + 0.5).floor() as i32);
    }

    #[test]
    fn dividing_keeps_the_precision(exponent in -8.0..8.0f64, count in 1..100_000u32) {
        let factor = Multiplier::new(exponent.exp2());
        prop_assert!((real(factor.divided_by(count)) * f64::from(count) / real(factor) - 1.0).abs() < 2e-9);
    }
}
