//! Operators that tell or change a shape, or make a tensor from one.

use bamako_core::{DataType, Shape};
use bamako_kernels::{Binary, Formula, Value, View};
use planus::Vector;

use crate::{
    TensorId,
    graph::quantization_of,
    import::tflite::{
        error::{Result, invalid},
        node::{Node, options, size},
    },
};

/// Far more than any rank. Many operators may share one long list, so the rest is not read.
const MAX_LIST_OPTION: usize = 64;

fn list_option(list: Option<Vector<i32>>) -> Vec<i64> {
    list.into_iter().flatten().take(MAX_LIST_OPTION).map(i64::from).collect()
}

/// What a `RESHAPE` asks for, in its second input or its options.
pub(super) fn new_shape(node: &mut Node) -> Result<Vec<i64>> {
    let is_given = node.optional(1)?.map(|shape| node.shape(shape)).transpose()?.is_some_and(|shape| shape.rank() == 1);
    let mut wanted = if is_given { node.ints(1)? } else { list_option(options!(node, ReshapeOptions)?.new_shape()?) };
    // Old converters spell the shape of a scalar so.
    if !is_given && wanted == [0] {
        wanted.clear();
    }
    Ok(wanted)
}

pub(super) fn reshape(node: &mut Node) -> Result<TensorId> {
    let (x, wanted) = (node.input(0)?, new_shape(node)?);
    let fixed = wanted.iter().filter(|&&extent| extent != -1).map(|&extent| size(extent));
    let rest = node.info(x)?.elements().checked_div(Shape::new(&fixed.collect::<Result<Vec<_>>>()?)?.elements());
    let shape: Vec<_> = wanted.iter().map(|&extent| size(extent).unwrap_or(rest.unwrap_or(0))).collect();
    node.reshape(x, &shape)
}

pub(super) fn squeeze(node: &mut Node) -> Result<TensorId> {
    let x = node.input(0)?;
    let shape = node.shape(x)?;
    let axes = list_option(options!(node, SqueezeOptions)?.squeeze_dims()?);
    let axes = axes.into_iter().map(|axis| shape.axis(axis)).collect::<Result<Vec<_>, _>>()?;
    let stays = |axis: &usize| if axes.is_empty() { shape[*axis] != 1 } else { !axes.contains(axis) };
    node.reshape(x, &(0..shape.rank()).filter(stays).map(|axis| shape[axis]).collect::<Vec<_>>())
}

/// `x` with a new axis of 1, and which axis that is.
pub(super) fn with_new_axis(node: &mut Node, x: TensorId, axis: i64) -> Result<(TensorId, usize)> {
    let mut shape = node.shape(x)?.to_vec();
    let axis = Shape::new(&vec![1; shape.len() + 1])?.axis(axis)?;
    shape.insert(axis, 1);
    Ok((node.reshape(x, &shape)?, axis))
}

pub(super) fn expand_dims(node: &mut Node) -> Result<TensorId> {
    let (x, axis) = (node.input(0)?, node.value(1)?.int());
    Ok(with_new_axis(node, x, axis)?.0)
}

pub(super) fn transpose(node: &mut Node) -> Result<TensorId> {
    let x = node.input(0)?;
    let shape = node.shape(x)?;
    let order = node.ints(1)?.into_iter().map(|axis| shape.axis(axis)).collect::<Result<Vec<_>, _>>()?;
    Ok(node.graph().transpose(x, &order)?)
}

/// `x` repeated to fill the shape that an input holds.
pub(super) fn broadcast(node: &mut Node, [x, shape]: [usize; 2]) -> Result<TensorId> {
    let (x, shape) = (node.input(x)?, Shape::new(&node.sizes(shape)?)?);
    node.add(View::Broadcast(shape), &[x])
}

pub(super) fn zeros_like(node: &mut Node) -> Result<TensorId> {
    let (x, output) = (node.input(0)?, node.output()?);
    let zero = node.graph().values(&[], output, &[Value::Int(quantization_of(output).zero_point.into())])?;
    node.add(View::Broadcast(node.shape(x)?), &[zero])
}

fn int_constant(node: &mut Node, shape: &[usize], numbers: &[usize]) -> Result<TensorId> {
    let (values, output): (Vec<_>, _) =
        (numbers.iter().map(|&number| Value::Int(number as i64)).collect(), node.output()?);
    Ok(node.graph().values(shape, output, &values)?)
}

pub(super) fn shape(node: &mut Node) -> Result<TensorId> {
    let x = node.input(0)?;
    let shape = node.shape(x)?;
    int_constant(node, &[shape.rank()], &shape)
}

pub(super) fn rank(node: &mut Node) -> Result<TensorId> {
    let x = node.input(0)?;
    int_constant(node, &[], &[node.shape(x)?.rank()])
}

pub(super) fn broadcast_args(node: &mut Node) -> Result<TensorId> {
    let shape = Shape::new(&node.sizes(0)?)?.broadcast(&Shape::new(&node.sizes(1)?)?)?;
    int_constant(node, &[shape.rank()], &shape)
}

pub(super) fn range(node: &mut Node) -> Result<TensorId> {
    let (start, limit, step, output) = (node.value(0)?, node.value(1)?, node.value(2)?, node.output()?);
    let count = match step {
        Value::Int(step) => (i128::from(limit.int()) - i128::from(start.int())) as f64 / step as f64,
        Value::Float(step) => ((limit.float() - start.float()) / step).into(),
    };
    let count = match count.ceil() {
        count if count < 0.0 || !count.is_finite() => return invalid("the step must lead to the limit"),
        count => count as usize,
    };
    let next = |value: &Value| match step {
        Value::Int(step) => Some(Value::Int(value.int().wrapping_add(step))),
        Value::Float(step) => Some(Value::Float(value.float() + step)),
    };
    let mut values = std::iter::successors(Some(start), next);
    Ok(node.graph().generate(&[count], output.data_type(), |_| values.next().unwrap_or(start))?)
}

pub(super) fn one_hot(node: &mut Node) -> Result<TensorId> {
    let (indices, depth) = (node.input(0)?, size(node.value(1)?.int())?);
    let (indices, axis) = with_new_axis(node, indices, options!(node, OneHotOptions)?.axis()?.into())?;
    let info = node.info(indices)?;
    let data_type = if info.data_type() == DataType::I64 { DataType::I64 } else { DataType::I32 };
    let positions = node.graph().iota(depth, info.rank() - axis - 1, data_type)?;
    let operands = [node.add(Binary::Equal, &[indices, positions])?, node.input(2)?, node.input(3)?];
    node.add(Formula::Select, &operands)
}
