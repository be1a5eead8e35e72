//! 16-bit activations, with the integer arithmetic of TFLite's reference kernels.
//!
//! Nothing here has a kernel of its own. `products` puts layers together from the 8-bit kernels, `functions` works out
//! all 65,536 results of a function of one value, and `softmax` uses such tables.

pub(super) mod functions;
pub(super) mod products;
pub(super) mod softmax;

use bamako_core::{DataType, Element};
use bamako_kernels::Binary;

use crate::{Error, Graph, TensorId};

/// Whether it is a quantized `I16`.
pub(super) fn is_int16(element: Element) -> bool {
    element.data_type() == DataType::I16 && element.quantization().is_some()
}

/// Plain integers, clamped between two values.
pub(super) fn clamp(graph: &mut Graph, x: TensorId, [lowest, highest]: [i64; 2]) -> Result<TensorId, Error> {
    let raised = graph.with_int(Binary::Max, x, lowest)?;
    graph.with_int(Binary::Min, raised, highest)
}

/// The lowest and highest value of an integer type.
pub(super) fn limits(data_type: DataType) -> [i64; 2] {
    data_type.range().map_or([0; 2], |range| range.into_inner().into())
}

/// Plain integers as stored values of `output`, or the nearest that it has.
pub(super) fn saturate(graph: &mut Graph, x: TensorId, output: impl Into<Element>) -> Result<TensorId, Error> {
    let output = output.into();
    let clamped = clamp(graph, x, limits(output.data_type()))?;
    graph.cast(clamped, output)
}

/// Stored values of up to 30 bits, divided by `2^bits` with halves away from zero, and saturated in `output`.
pub(super) fn rounding_shift_right(
    graph: &mut Graph,
    x: TensorId,
    bits: i32,
    output: Element,
) -> Result<TensorId, Error> {
    // A rescaling by a power of two halves its value first, and so would round twice.
    let stored = graph.cast(x, DataType::I32)?;
    let doubled = graph.add(Binary::Add, &[stored, stored])?;
    graph.rescale(doubled, 0.5f64.powi(bits + 1), output)
}
