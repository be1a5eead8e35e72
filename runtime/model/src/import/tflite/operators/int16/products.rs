//! Layers with weights, whose sums need more than 32 bits.
//!
//! A 16-bit value is `256 * high + low`, so a layer is two 8-bit layers that give their sums, and the second one's tail
//! adds them up in 64 bits. A Mali's dot product multiplies bytes many times as fast as it multiplies wider integers.

use bamako_core::{DataType, Element, Multiplier};
use bamako_kernels::{Binary, Value};

use super::{clamp, limits, saturate};
use crate::{Error, Graph, TensorId, graph::quantization_of};

/// Any sum but 0 saturates from this factor up, so a larger one need not overflow.
const LARGEST_FACTOR: f64 = (1 << 17) as f64;

/// How a sum is rescaled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    /// As [`Multiplier::round_once`] does.
    Once,
    /// As [`Multiplier::round_twice`] does.
    Twice,
    /// Once, with only 16 bits of the multiplier, as TFLite does for sums of 64 bits.
    Wide,
}

/// The `I64` sums of a layer. `multiply` gives its `I32` sums for an input of bytes.
pub fn sums(
    graph: &mut Graph,
    x: TensorId,
    mut multiply: impl FnMut(&mut Graph, TensorId) -> Result<TensorId, Error>,
) -> Result<TensorId, Error> {
    let element = graph.info(x)?.element();
    if element.data_type().size() == 1 {
        let sums = multiply(graph, x)?;
        return graph.cast(sums, DataType::I64);
    }
    // Each byte takes its own part of the zero point, which is then right for padding too.
    let (zero_point, stored) = (quantization_of(element).zero_point, graph.cast(x, DataType::I32)?);
    let high = graph.with_int(Binary::ShiftRight, stored, 8)?;
    let high = graph.cast(high, Element::quantized(DataType::I8, 1.0, zero_point >> 8)?)?;
    let low = graph.cast(x, Element::quantized(DataType::U8, 1.0, zero_point & 255)?)?;
    // Both layers come before the rest, so that the first stores its sums in 32 bits.
    let (high, low) = (multiply(graph, high)?, multiply(graph, low)?);
    let (high, low) = (graph.cast(high, DataType::I64)?, graph.cast(low, DataType::I64)?);
    let high = graph.with_int(Binary::Mul, high, 256)?;
    graph.add(Binary::Add, &[high, low])
}

/// Sums times a factor, as stored values of `output`. There is one factor, or one for each place on the last axis.
pub fn requantize(
    graph: &mut Graph,
    mut sums: TensorId,
    factors: &[f64],
    rounding: Rounding,
    output: Element,
) -> Result<TensorId, Error> {
    let multipliers: Vec<_> = factors.iter().map(|factor| Multiplier::new(factor.min(LARGEST_FACTOR))).collect();
    let apply = |graph: &mut Graph, function: Binary, x: TensorId, of: &dyn Fn(Multiplier) -> i64| {
        let mut values: Vec<_> = multipliers.iter().map(|&multiplier| Value::Int(of(multiplier))).collect();
        if values.iter().all(|value| *value == values[0]) {
            values.truncate(1);
        }
        let values = graph.values(&[values.len()], DataType::I64, &values)?;
        graph.add(function, &[x, values])
    };
    if rounding != Rounding::Wide {
        sums = clamp(graph, sums, limits(DataType::I32))?;
    }
    // The mantissa, and the bits that the first rounding takes off the product.
    let parts = |multiplier: Multiplier| match (rounding, i64::from(multiplier.mantissa()), multiplier.shift()) {
        (Rounding::Once, mantissa, shift) => (mantissa, 31 - shift),
        (Rounding::Twice, mantissa, shift) => (mantissa, 31 - shift.max(0)),
        (Rounding::Wide, mantissa, shift) => {
            (((mantissa + (1 << 15)) >> 16).min(i16::MAX.into()) << (shift - 15).max(0), (15 - shift).max(0))
        }
    };
    let product = apply(graph, Binary::Mul, sums, &|it| parts(it).0)?;
    let raised = apply(graph, Binary::Add, product, &|it| 1 << parts(it).1 >> 1)?;
    let mut steps = apply(graph, Binary::ShiftRight, raised, &|it| parts(it).1.into())?;
    if rounding == Rounding::Twice {
        // Halves go away from zero. With one more bit, that also holds where nothing is left to shift.
        let bits = |multiplier: Multiplier| i64::from(-multiplier.shift()).max(0);
        let (doubled, sign) =
            (graph.add(Binary::Add, &[steps, steps])?, graph.with_int(Binary::ShiftRight, steps, 63)?);
        let nudged = graph.add(Binary::Add, &[doubled, sign])?;
        let raised = apply(graph, Binary::Add, nudged, &|it| 1 << bits(it))?;
        steps = apply(graph, Binary::ShiftRight, raised, &|it| bits(it) + 1)?;
    }
    let stored = graph.with_int(Binary::Add, steps, quantization_of(output).zero_point)?;
    saturate(graph, stored, output)
}

/// The matrix product of two quantized tensors of any width, as `I64` sums.
pub fn matmul_sums(graph: &mut Graph, a: TensorId, b: TensorId) -> Result<TensorId, Error> {
    let (a, b) = (graph.subtract_zero_point(a)?, graph.subtract_zero_point(b)?);
    let (a, b) = (graph.cast(a, DataType::I64)?, graph.cast(b, DataType::I64)?);
    graph.matmul(a, b)
}
