//! Operators that write to places that are data.

use bamako_kernels::{Combine, Concat, Formula, Gather, MaxUnpool, Op, Scatter, Value};

use super::{conv::list, indexing::position};
use crate::{
    DataType, Error, Shape, TensorId,
    import::onnx::{Node, invalid, require, tensors::extents, unsupported},
};

fn combine(n: &Node) -> Result<Combine, Error> {
    use Combine::*;
    let names = [("none", Replace), ("add", Add), ("mul", Mul), ("min", Min), ("max", Max), ("mean", Mean)];
    n.attributes.choice("reduction", &names)
}

fn apply(n: &mut Node, scatter: Scatter) -> Result<TensorId, Error> {
    let inputs = [n.input(0)?, n.input(1)?, n.input(2)?];
    n.graph().scatter(scatter, inputs)
}

pub fn elements(n: &mut Node) -> Result<TensorId, Error> {
    apply(n, Scatter::elements(n.axis(0)?, combine(n)?))
}

pub fn tuples(n: &mut Node) -> Result<TensorId, Error> {
    apply(n, Scatter::tuples(combine(n)?))
}

/// With indices that are known, replacing is gathering from the data and the updates together.
pub fn known_tuples(n: &mut Node) -> Result<TensorId, Error> {
    let ((x, shape), depth) = (n.input_with_shape(0)?, n.input_with_shape(1)?.1.last().copied().unwrap_or(0));
    if combine(n)? != Combine::Replace || !(1..=shape.rank()).contains(&depth) {
        return tuples(n);
    }
    let (slots, length) = (shape[..depth].iter().product(), shape[depth..].iter().product());
    let indices = n.required_ints(1)?;
    let mut updated = std::collections::HashMap::new();
    for (update, tuple) in indices.chunks(depth).enumerate() {
        let mut coordinates = tuple.iter().zip(shape.iter());
        let slot =
            coordinates.try_fold(0, |slot, (&index, &extent)| position(index, extent).map(|at| slot * extent + at))?;
        updated.insert(slot, slots + update);
    }
    let sources =
        n.graph().generate(&[slots], DataType::I32, |slot| Value::Int(*updated.get(&slot).unwrap_or(&slot) as i64))?;
    let parts = [n.reshape(x, &[slots, length])?, n.reshape(n.input(2)?, &[indices.len() / depth, length])?];
    let both = n.add(Concat::new(0), &parts)?;
    let rows = n.add(Gather::along(0), &[both, sources])?;
    n.reshape(rows, &shape)
}

pub fn max_unpool(n: &mut Node) -> Result<TensorId, Error> {
    let (x, shape) = n.input_with_shape(0)?;
    require(shape.rank() > 2, "there must be an axis after the channels")?;
    let rank = shape.rank() - 2;
    let (window, strides, pads) =
        (list(n, "kernel_shape", rank, 0)?, list(n, "strides", rank, 1)?, list(n, "pads", 2 * rank, 0)?);
    require(!window.contains(&0) && !strides.contains(&0), "strides and window sizes must be positive")?;
    let mut inferred = shape.to_vec();
    for (axis, size) in inferred[2..].iter_mut().enumerate() {
        let whole = size.saturating_sub(1).saturating_mul(strides[axis]).saturating_add(window[axis]);
        let kept = whole.checked_sub(pads[axis] + pads[rank + axis]);
        *size = kept.ok_or_else(|| invalid("the pads cut off more than there is"))?;
    }
    let unpooled = n.ints(2)?.map_or(Ok(inferred.clone()), |given| extents(&given))?;
    // ONNX's releases disagree on which of the two shapes the indices count in, for the opsets that they share.
    if unpooled != inferred && n.opset() < 22 && pooled_shape(n, n.input(1)?).is_none_or(|own| *own != *unpooled) {
        return Err(unsupported("before opset 22, `output_shape` must be that of the pool that gave the indices"));
    }
    require(unpooled.len() == shape.rank(), "the output must have the input's rank")?;
    let unpooled = Shape::new(&unpooled)?;
    let (indices, count) = (n.input(1)?, n.graph().scalar(DataType::I32, Value::Int(unpooled.elements() as i64))?);
    let indices = n.graph().checked_indices(indices, count)?;
    n.add(MaxUnpool::new(unpooled), &[x, indices])
}

/// The shape that indices count in, if they come straight from a `MaxPool`.
fn pooled_shape(n: &Node, indices: TensorId) -> Option<Shape> {
    let nodes = &n.importer.graph.nodes;
    let is_cast = matches!(nodes[indices.0].op()?, Op::Elementwise(op) if op.formula == Formula::Cast);
    let pool = &nodes[nodes[indices.0].inputs().first().filter(|_| is_cast)?.0];
    matches!(pool.op()?, Op::MaxPoolIndices(_)).then(|| nodes[pool.inputs()[0].0].info.shape())
}
