//! Rotary embedding from tables with a row for every position.

use bamako_kernels::{Binary, Gather, Rotary};

use super::refuse_extras;
use crate::{
    DataType, Error, TensorId,
    graph::Extent,
    import::onnx::{
        Node, invalid,
        operators::attention::{for_all_heads, like_input, rotary},
        require, unsupported,
    },
};

pub fn embedding(n: &mut Node) -> Result<TensorId, Error> {
    refuse_extras(n, [], &["is_packed_batching"])?;
    if n.attributes.float("scale").is_some_and(|scale| scale != 1.0) {
        return Err(unsupported("a `scale` other than 1 is not supported"));
    }
    let ((x, shape), width) = (n.input_with_shape(0)?, table_width(n, 2)?);
    let declared = n.attributes.int("rotary_embedding_dim").filter(|&size| size != 0);
    require(declared.is_none_or(|size| size == width as i64), "the tables must have an entry for each turned pair")?;
    let heads = n.attributes.int("num_heads").and_then(|heads| usize::try_from(heads).ok()).filter(|&heads| heads > 0);
    let x = match *shape {
        [_, _, hidden] => n.graph().split_heads(x, heads.unwrap_or(hidden / width))?,
        [_, _, _, _] => x,
        _ => return Err(invalid("an input must have 3 or 4 dimensions")),
    };
    // A single number is the first position.
    let positions = match n.input_with_shape(1)? {
        (first, shape) if shape.rank() < 2 && shape.elements() == 1 => positions_from(n, Some(first), x, 2)?,
        (positions, _) => positions,
    };
    let [turned] = turned(n, rotary(n, "interleaved", width), [x], positions, 2)?;
    like_input(n, turned)
}

/// How many elements of a head the table in this input turns.
pub fn table_width(n: &Node, index: usize) -> Result<usize, Error> {
    match *n.input_with_shape(index)?.1 {
        [_, pairs] if pairs > 0 => Ok(2 * pairs),
        _ => Err(invalid("the cosines and sines must be [positions, pairs]")),
    }
}

/// The position of each element along an axis of `x`, as `[1 or batch, positions]`. `first` has one integer, or one
/// for each batch.
pub fn positions_from(n: &mut Node, first: Option<TensorId>, x: TensorId, axis: usize) -> Result<TensorId, Error> {
    let extent = n.graph().extent(x, axis)?;
    let steps = n.graph().places(extent)?;
    let steps = n.graph().regroup(steps, &[Extent::ONE, extent])?;
    let Some(first) = first else { return Ok(steps) };
    let first = n.reshape(first, &[n.shape(first)?.elements(), 1])?;
    let first = n.cast(first, DataType::I32)?;
    n.add(Binary::Add, &[steps, first])
}

/// Turns heads by the rows at `positions` of the cosines and sines, which are the inputs from `tables` on.
pub fn turned<const N: usize>(
    n: &mut Node,
    rotary: Rotary,
    mut heads: [TensorId; N],
    positions: TensorId,
    tables: usize,
) -> Result<[TensorId; N], Error> {
    let mut rows = |index: usize| {
        let rows = n.add(Gather::along(0), &[n.input(index)?, positions])?;
        for_all_heads(n, rows)
    };
    let (cosines, sines) = (rows(tables)?, rows(tables + 1)?);
    for x in &mut heads {
        *x = n.graph().rotary_embedding(rotary, *x, cosines, sines)?;
    }
    Ok(heads)
}
