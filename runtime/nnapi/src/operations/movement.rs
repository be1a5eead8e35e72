//! Operations that join, cut, pad and reorder elements.

use bamako::core::Position;
use bamako_model::{
    TensorId,
    kernels::{Concat, Gather, Pad, Padding, Value, View},
};

use super::Node;
use crate::error::{Result, require};

pub fn concatenation(node: &mut Node) -> Result<TensorId> {
    let parts = (0..node.last()).map(|place| node.input(place)).collect::<Result<Vec<_>>>()?;
    node.add(Concat::new(node.axes(node.last())?[0]), &parts)
}

pub fn embedding_lookup(node: &mut Node) -> Result<TensorId> {
    node.add(Gather::along(0), &[node.input(1)?, node.input(0)?])
}

pub fn reshape(node: &mut Node) -> Result<TensorId> {
    let extents = node.ints(1)?;
    let is_valid = extents.iter().all(|&extent| extent > 0 || extent == -1);
    require(
        is_valid && extents.iter().filter(|&&extent| extent < 0).count() < 2,
        "extents must be positive, or one -1",
    )?;
    let rest = extents
        .iter()
        .flat_map(|&extent| usize::try_from(extent))
        .fold(node.shape(0)?.elements(), |rest, extent| rest / extent);
    let shape: Vec<_> = extents.iter().map(|&extent| usize::try_from(extent).unwrap_or(rest)).collect();
    node.reshape(node.input(0)?, &shape)
}

/// With no axes, all of extent 1 go.
pub fn squeeze(node: &mut Node) -> Result<TensorId> {
    let shape = node.shape(0)?;
    let ones = || (0..shape.rank()).filter(|&axis| shape[axis] == 1).collect();
    let axes = if node.inputs[1].is_some() { node.axes(1)? } else { ones() };
    require(axes.iter().all(|&axis| shape[axis] == 1), "only an axis of extent 1 can be removed")?;
    let kept: Vec<_> = (0..shape.rank()).filter(|axis| !axes.contains(axis)).map(|axis| shape[axis]).collect();
    node.reshape(node.input(0)?, &kept)
}

/// With no order, the axes are reversed.
pub fn transpose(node: &mut Node) -> Result<TensorId> {
    let order = if node.inputs[1].is_some() { node.sizes(1)? } else { (0..node.shape(0)?.rank()).rev().collect() };
    Ok(node.graph.transpose(node.input(0)?, &order)?)
}

pub fn strided_slice(node: &mut Node) -> Result<TensorId> {
    let (mut x, given, mut shape) = (node.input(0)?, node.shape(0)?, Vec::new());
    let (begins, ends, steps) = (node.ints(1)?, node.ints(2)?, node.ints(3)?);
    let is_complete = [&begins, &ends, &steps].iter().all(|list| list.len() == given.rank());
    require(is_complete && !steps.contains(&0), "each axis needs a begin, an end and a stride that is not 0")?;
    let masks = [node.int(4)?, node.int(5)?, node.int(6)?];
    for (axis, step) in steps.into_iter().enumerate() {
        let ([open_begin, open_end, shrink], extent) = (masks.map(|mask| mask >> axis & 1 == 1), given[axis] as i64);
        let (first, last) = if step > 0 { (0, extent) } else { (extent - 1, -1) };
        let inside = |at: i64| if at < 0 { at + extent } else { at }.clamp(first.min(last), first.max(last));
        let begin = if open_begin { first } else { inside(begins[axis]) };
        let end = if open_end { last } else { inside(ends[axis]) };
        let count = if shrink { 1 } else { (end - begin + step - step.signum()) / step };
        require(count > 0 && (0..extent).contains(&begin), format_args!("the slice of axis {axis} is empty"))?;
        let step = if count == 1 { 1 } else { step as isize };
        x = node.add(View::Slice { axis, start: begin as usize, count: count as usize, step }, &[x])?;
        shape.extend((!shrink).then_some(count as usize));
    }
    node.reshape(x, &shape)
}

/// The widths before and after each of `axes` axes.
fn paddings(node: &Node, place: usize, axes: usize) -> Result<Vec<[usize; 2]>> {
    let widths = node.sizes(place)?;
    require(widths.len() == 2 * axes, "there must be two paddings for each axis")?;
    Ok(widths.as_chunks().0.to_vec())
}

pub fn pad(node: &mut Node) -> Result<TensorId> {
    let (mut before, mut after, info) = (Position::default(), Position::default(), node.graph.info(node.input(0)?)?);
    for (axis, margin) in paddings(node, 1, info.rank())?.into_iter().enumerate() {
        [before[axis], after[axis]] = margin;
    }
    let zero = Value::Int(info.quantization().map_or(0, |meaning| meaning.zero_point.into()));
    node.apply(Pad::new(before, after, Padding::Constant(zero.cast(info.data_type()))))
}

pub fn depth_to_space(node: &mut Node) -> Result<TensorId> {
    Ok(node.graph.depth_to_space(node.input(0)?, node.size(1)?, false)?)
}

pub fn space_to_depth(node: &mut Node) -> Result<TensorId> {
    Ok(node.graph.space_to_depth(node.input(0)?, node.size(1)?)?)
}

pub fn batch_to_space(node: &mut Node) -> Result<TensorId> {
    let block = node.sizes(1)?;
    Ok(node.graph.batch_to_space(node.input(0)?, &block, &vec![[0; 2]; block.len()])?)
}

pub fn space_to_batch(node: &mut Node) -> Result<TensorId> {
    let block = node.sizes(1)?;
    Ok(node.graph.space_to_batch(node.input(0)?, &block, &paddings(node, 2, block.len())?)?)
}
