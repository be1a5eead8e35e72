//! TFLite's 16-bit softmax, which looks up both its exponentials and the reciprocal of their sum.

use bamako_core::{DataType, Element, Quantization};
use bamako_kernels::{AxisSet, Binary, Gather, Reduce, Reduction, Value};

use super::{functions::Segments, saturate};
use crate::{Error, Graph, TensorId, graph::quantization_of};

/// The distance from the lowest `I16` to the highest.
const SPAN: f64 = 65535.0;
/// An input this far below its row's largest counts as any that is lower still.
const REACH: f64 = 10.0;

/// The longest row whose sum is sure to fit 32 bits.
pub const LONGEST_ROW: usize = 1 << 16;

/// The softmax of `beta * x` along an axis, in Q0.15.
pub fn softmax(graph: &mut Graph, x: TensorId, axis: usize, beta: f32, output: Element) -> Result<TensorId, Error> {
    let (info, row) = (graph.info(x)?, AxisSet::new([axis]));
    let largest = graph.add(Reduce::new(Reduction::Max, row), &[x])?;
    let operands = [graph.cast(x, DataType::I32)?, graph.cast(largest, DataType::I32)?];
    let below = graph.add(Binary::Sub, &operands)?;
    let factor = f64::from(quantization_of(info.element()).scale * beta) / (REACH / SPAN);
    let scaled = graph.rescale(below, factor, DataType::I32.into())?;
    let centred = graph.with_int(Binary::Add, scaled, i16::MAX)?;
    let powers = look_up(graph, centred, [-REACH, 0.0], f64::exp)?;
    let sum = graph.add(Reduce::new(Reduction::Sum, row), &[powers])?;

    // The sum is `2^bits * (1 + fraction)`. The largest input alone gives nearly 2^15.
    let whole = graph.with_int(Binary::ShiftRight, sum, 15)?;
    let top_bit = |whole: usize| Value::Int((whole * 2 + 1).ilog2() as i64 + 14);
    let top_bits = graph.generate(&[info.shape()[axis] + 1], DataType::I64, top_bit)?;
    let bits = graph.add(Gather::along(0), &[top_bits, whole])?;
    let sum = graph.cast(sum, DataType::I64)?;
    let widened = graph.with_int(Binary::Mul, sum, 1 << 16)?;
    let mantissa = rounding_shift_right(graph, widened, bits)?;
    let fraction = graph.with_int(Binary::Sub, mantissa, (1 << 16) + (1 << 15))?;
    let reciprocal = look_up(graph, fraction, [0.0, 1.0], |fraction| 1.0 / (1.0 + fraction))?;

    let operands = [graph.cast(powers, DataType::I64)?, graph.cast(reciprocal, DataType::I64)?];
    let product = graph.add(Binary::Mul, &operands)?;
    let shares = rounding_shift_right(graph, product, bits)?;
    saturate(graph, shares, output)
}

/// A function in Q0.15, of integers whose 16-bit range stands for the real numbers from `first` to `last`.
fn look_up(
    graph: &mut Graph,
    x: TensorId,
    [first, last]: [f64; 2],
    function: fn(f64) -> f64,
) -> Result<TensorId, Error> {
    let zero_point = if first < 0.0 { i16::MAX } else { i16::MIN }.into();
    let from = Quantization { scale: ((last - first) / SPAN) as f32, zero_point };
    let segments = Segments::in_doubles(from, Quantization { scale: (2.0 / SPAN) as f32, zero_point: 0 }, function);
    let index = saturate(graph, x, Element::quantized(DataType::I16, 1.0, 0)?)?;
    graph.lookup_table(index, DataType::I16.into(), |x| segments.at(x))
}

/// `x / 2^bits`, with halves upward.
fn rounding_shift_right(graph: &mut Graph, x: TensorId, bits: TensorId) -> Result<TensorId, Error> {
    let doubled = graph.add(Binary::Add, &[x, x])?;
    let halves = graph.add(Binary::ShiftRight, &[doubled, bits])?;
    let raised = graph.with_int(Binary::Add, halves, 1)?;
    graph.with_int(Binary::ShiftRight, raised, 1)
}
