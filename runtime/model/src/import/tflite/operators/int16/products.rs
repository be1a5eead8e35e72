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
/// So many products of two numbers of at most 256 in size add up to an `I32`.
const DEEPEST_IN_32_BITS: usize = (1 << 15) - 1;

/// How a sum is rescaled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    /// Once, with halves away from zero.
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
    sums: TensorId,
    factors: &[f64],
    rounding: Rounding,
    output: Element,
) -> Result<TensorId, Error> {
    let multipliers = factors.iter().map(|factor| Multiplier::new(factor.min(LARGEST_FACTOR))).collect();
    let mut rescaling = Rescaling { graph, multipliers };
    let steps = match rounding {
        Rounding::Once => rescaling.once(sums),
        Rounding::Twice => rescaling.twice(sums),
        Rounding::Wide => rescaling.wide(sums),
    }?;
    let stored = graph.with_int(Binary::Add, steps, quantization_of(output).zero_point)?;
    saturate(graph, stored, output)
}

struct Rescaling<'a> {
    graph: &'a mut Graph,
    multipliers: Vec<Multiplier>,
}

impl Rescaling<'_> {
    fn once(&mut self, sums: TensorId) -> Result<TensorId, Error> {
        // The product may not fit 64 bits, so the mantissa's lowest bits are multiplied apart.
        const LOW_BITS: i64 = 12;
        let high = self.apply(Binary::Mul, sums, |mantissa, _| mantissa >> LOW_BITS)?;
        let low = self.apply(Binary::Mul, sums, |mantissa, _| mantissa % (1 << LOW_BITS))?;
        let low = self.toward_negative(low, sums)?;
        let carried = self.graph.with_int(Binary::ShiftRight, low, LOW_BITS)?;
        let product = self.graph.add(Binary::Add, &[high, carried])?;
        self.round_off(product, |shift| 31 - LOW_BITS - shift)
    }

    fn twice(&mut self, sums: TensorId) -> Result<TensorId, Error> {
        let sums = clamp(self.graph, sums, limits(DataType::I32))?;
        let product = self.apply(Binary::Mul, sums, |mantissa, _| mantissa)?;
        let high = self.round_off(product, |shift| 31 - shift.max(0))?;
        // With one more bit, the nudge does no harm where nothing is left to shift.
        let doubled = self.graph.add(Binary::Add, &[high, high])?;
        let nudged = self.toward_negative(doubled, high)?;
        self.round_off(nudged, |shift| (-shift).max(0) + 1)
    }

    fn wide(&mut self, sums: TensorId) -> Result<TensorId, Error> {
        let short =
            |mantissa: i64, shift: i64| ((mantissa + (1 << 15)) >> 16).min(i16::MAX.into()) << (shift - 15).max(0);
        let product = self.apply(Binary::Mul, sums, short)?;
        self.round_off(product, |shift| (15 - shift).max(0))
    }

    /// `x / 2^bits(shift)`, with halves upward.
    fn round_off(&mut self, x: TensorId, bits: impl Fn(i64) -> i64) -> Result<TensorId, Error> {
        let raised = self.apply(Binary::Add, x, |_, shift| 1 << bits(shift) >> 1)?;
        self.apply(Binary::ShiftRight, raised, |_, shift| bits(shift))
    }

    /// `x`, less 1 where `signed` is negative. Halves that are then rounded upward go away from zero.
    fn toward_negative(&mut self, x: TensorId, signed: TensorId) -> Result<TensorId, Error> {
        let sign = self.graph.with_int(Binary::ShiftRight, signed, 63)?;
        self.graph.add(Binary::Add, &[x, sign])
    }

    /// `function(x, operand(mantissa, shift))`, with each channel's multiplier.
    fn apply(&mut self, function: Binary, x: TensorId, operand: impl Fn(i64, i64) -> i64) -> Result<TensorId, Error> {
        let of = |multiplier: &Multiplier| Value::Int(operand(multiplier.mantissa().into(), multiplier.shift().into()));
        let mut values: Vec<_> = self.multipliers.iter().map(of).collect();
        if values.iter().all(|value| *value == values[0]) {
            values.truncate(1);
        }
        let values = self.graph.values(&[values.len()], DataType::I64, &values)?;
        self.graph.add(function, &[x, values])
    }
}

/// The matrix product of two quantized tensors of any width, as `I64` sums.
///
/// It is put together from products of bytes, since a tile of 64-bit sums does not fit a Mali's registers.
pub fn matmul_sums(graph: &mut Graph, a: TensorId, b: TensorId) -> Result<TensorId, Error> {
    let depth = graph.info(a)?.shape().last().copied().unwrap_or(0);
    let sum_type = if depth <= DEEPEST_IN_32_BITS { DataType::I32 } else { DataType::I64 };
    let (left, right) = (digits(graph, a, sum_type)?, digits(graph, b, sum_type)?);
    let mut products = Vec::new();
    for (&(a, left_weight), &(b, right_weight)) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
        products.push((graph.matmul(a, b)?, left_weight * right_weight));
    }
    let zero = graph.scalar(DataType::I64, Value::Int(0))?;
    products.into_iter().try_fold(zero, |total, (sums, weight)| {
        let sums = graph.cast(sums, DataType::I64)?;
        let term = graph.with_int(Binary::Mul, sums, weight)?;
        graph.add(Binary::Add, &[term, total])
    })
}

/// The steps of a quantized tensor in parts of at most 256 in size, each with the factor that it stands for.
fn digits(graph: &mut Graph, x: TensorId, data_type: DataType) -> Result<Vec<(TensorId, i64)>, Error> {
    let steps = graph.subtract_zero_point(x)?;
    let steps = graph.cast(steps, data_type)?;
    if graph.info(x)?.data_type().size() == 1 {
        return Ok(vec![(steps, 1)]);
    }
    Ok(vec![(graph.with_int(Binary::ShiftRight, steps, 8)?, 256), (graph.with_int(Binary::And, steps, 255)?, 1)])
}
