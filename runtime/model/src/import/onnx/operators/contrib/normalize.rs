//! Normalisations of a sum.

use bamako_kernels::{AxisSet, Binary, Gather, Normalization, Normalize, Reduce, Reduction, Value};

use super::{fused::plus_input, quantized::Parameters, rotary::positions_from};
use crate::{
    DataType, Error, TensorId,
    import::onnx::{Node, require},
};

/// The inputs are `x`, the residual, the scale, an offset unless it is an RMS norm, and a bias for the sum.
pub fn skip(n: &mut Node, normalization: Normalization) -> Result<TensorId, Error> {
    let has_offset = normalization == Normalization::Standard;
    // The bias comes first, so that it folds into the product before it.
    let biased = plus_input(n, n.input(0)?, 3 + usize::from(has_offset))?;
    let sum = n.add(Binary::Add, &[biased, n.input(1)?])?;
    n.set_output(3, sum)?;
    let scaled = normalized(n, sum, normalization, 2)?;
    if has_offset { plus_input(n, scaled, 3) } else { Ok(scaled) }
}

/// BERT's first layer: the sum of the embeddings of each word, its position and its segment.
pub fn embed(n: &mut Node) -> Result<TensorId, Error> {
    embed_rows(n, |_, _, rows| Ok(rows))
}

/// The same from bytes. The five scales of the tables, the factor and the offset follow, and then their zero points.
pub fn quantized_embed(n: &mut Node) -> Result<TensorId, Error> {
    require(n.inputs.len() > 8, "the tables must have scales")?;
    // They make room for the positions, which this operator lacks.
    n.inputs.insert(8, None);
    let dequantize = |n: &mut Node, input: usize, x| Parameters { scale: input + 7, zero: input + 12 }.dequantize(n, x);
    for input in [5, 6] {
        n.inputs[input] = Some(dequantize(n, input, n.input(input)?)?);
    }
    embed_rows(n, dequantize)
}

/// `real` gives the floats of rows from the table in an input.
fn embed_rows(
    n: &mut Node,
    real: fn(&mut Node, usize, TensorId) -> Result<TensorId, Error>,
) -> Result<TensorId, Error> {
    let look_up = |n: &mut Node, table: usize, indices: TensorId| {
        let rows = n.add(Gather::along(0), &[n.input(table)?, indices])?;
        real(n, table, rows)
    };
    n.attributes.ignore(&["mask_index_type"]);
    let (words, shape) = n.input_with_shape(0)?;
    require(shape.rank() == 2, "the words must be [batch, positions]")?;
    let positions = match n.optional(8) {
        Some(positions) => positions,
        None => {
            require(shape[1] <= n.input_with_shape(3)?.1.extent(0)?, "there are more positions than embeddings")?;
            positions_from(n, None, words, 1)?
        }
    };
    let mut sum = look_up(n, 2, words)?;
    for (indices, table) in [(positions, 3)].into_iter().chain(n.optional(1).map(|segments| (segments, 4))) {
        let rows = look_up(n, table, indices)?;
        sum = n.add(Binary::Add, &[sum, rows])?;
    }
    n.set_output(2, sum)?;
    let counts = match n.optional(7) {
        Some(mask) => {
            let counts = n.add(Reduce::new(Reduction::Sum, AxisSet::new([1])), &[mask])?;
            n.graph().pick(counts, 1, 0)?
        }
        None => {
            let (zeros, batch) =
                (n.graph().filled(&shape[..1], DataType::I32, Value::Int(0))?, n.graph().extent(words, 0)?);
            n.graph().with_extents(zeros, &[batch])?
        }
    };
    n.set_output(1, counts)?;
    let scaled = normalized(n, sum, Normalization::Standard, 5)?;
    plus_input(n, scaled, 6)
}

/// The rows of `x`, normalised and multiplied by the input with the index `scale`.
fn normalized(n: &mut Node, x: TensorId, normalization: Normalization, scale: usize) -> Result<TensorId, Error> {
    let (row, epsilon) = (AxisSet::new([n.shape(x)?.axis(-1)?]), n.attributes.float("epsilon").unwrap_or(1e-12));
    let normal = n.add(Normalize::new(normalization, row, epsilon), &[x])?;
    n.add(Binary::Mul, &[normal, n.input(scale)?])
}
