//! Operators that join, cut, pad and pick elements.

use bamako_core::{DataType, Position};
use bamako_kernels::{Concat, Gather, Pad, Padding, Value, View};

use super::{
    Result, invalid,
    node::{Node, size},
    shapes::with_new_axis,
};
use crate::{
    TensorId,
    graph::{is_narrow, meaning},
};

fn join(node: &mut Node, parts: &[TensorId], axis: usize) -> Result<TensorId> {
    let output = node.output()?;
    let mut on_one_scale = |&x: &TensorId| -> Result<TensorId> {
        let element = node.info(x)?.element();
        if element == output || !(is_narrow(element) && is_narrow(output)) {
            return Ok(x);
        }
        // TFLite rescales the parts in floats, unlike its QUANTIZE.
        let (scale, zero) = (meaning(element).scale * (1.0 / meaning(output).scale), meaning(element).zero_point);
        let rescaled = |steps: i32| ((steps + zero) as f32 * scale - zero as f32 * scale).round() as i32;
        Ok(node.graph().look_up(x, output, rescaled)?)
    };
    let parts = parts.iter().map(&mut on_one_scale).collect::<Result<Vec<_>>>()?;
    node.add(Concat::new(axis), &parts)
}

pub(super) fn concatenation(node: &mut Node) -> Result<TensorId> {
    let (first, parts) = (node.input(0)?, node.inputs()?);
    let y = join(node, &parts, node.shape(first)?.axis(node.option::<i32>(0)?.into())?)?;
    node.activated(y, 1)
}

pub(super) fn pack(node: &mut Node) -> Result<TensorId> {
    let axis = node.option::<i32>(1)?.into();
    let raised = node.inputs()?.into_iter().map(|x| with_new_axis(node, x, axis));
    let (parts, axes): (Vec<_>, Vec<_>) = raised.collect::<Result<_>>()?;
    join(node, &parts, axes.first().copied().unwrap_or(0))
}

fn cut(node: &mut Node, x: TensorId, axis: usize, lengths: &[usize]) -> Result<Vec<TensorId>> {
    if lengths.iter().fold(0, |sum: usize, &length| sum.saturating_add(length)) != node.shape(x)?[axis] {
        return invalid("the parts must add up to the axis that is cut");
    }
    let mut end = 0;
    let part = |&length: &usize| {
        end += length;
        node.slice(x, axis, end - length, length)
    };
    lengths.iter().map(part).collect()
}

pub(super) fn unpack(node: &mut Node) -> Result<Vec<TensorId>> {
    let x = node.input(0)?;
    let (axis, mut shape) = (node.shape(x)?.axis(node.option::<i32>(1)?.into())?, node.shape(x)?.to_vec());
    shape.remove(axis);
    cut(node, x, axis, &vec![1; node.operator.outputs.len()])?
        .into_iter()
        .map(|part| node.reshape(part, &shape))
        .collect()
}

pub(super) fn split(node: &mut Node) -> Result<Vec<TensorId>> {
    let (x, parts) = (node.input(1)?, node.operator.outputs.len());
    let axis = node.axis(0, x)?;
    cut(node, x, axis, &vec![node.shape(x)?[axis] / parts.max(1); parts])
}

pub(super) fn split_unevenly(node: &mut Node) -> Result<Vec<TensorId>> {
    let x = node.input(0)?;
    let (lengths, axis) = (node.ints(1)?, node.axis(2, x)?);
    let rest = lengths.iter().flat_map(|&length| size(length)).fold(node.shape(x)?[axis], usize::saturating_sub);
    let lengths = lengths.iter().map(|&length| if length == -1 { Ok(rest) } else { size(length) });
    cut(node, x, axis, &lengths.collect::<Result<Vec<_>>>()?)
}

pub(super) fn slice(node: &mut Node) -> Result<TensorId> {
    let (mut x, starts, counts) = (node.input(0)?, node.sizes(1)?, node.ints(2)?);
    let shape = node.shape(x)?;
    if starts.len() != shape.rank() || counts.len() != shape.rank() {
        return invalid("there must be a start and a size for each axis");
    }
    for (axis, (start, count)) in starts.into_iter().zip(counts).enumerate() {
        let count = if count == -1 { shape[axis].saturating_sub(start) } else { size(count)? };
        if (start, count) != (0, shape[axis]) {
            x = node.slice(x, axis, start, count)?;
        }
    }
    Ok(x)
}

/// Python's slicing: each entry is a range, an index, a new axis or an ellipsis.
pub(super) fn strided_slice(node: &mut Node) -> Result<TensorId> {
    let (mut x, begins, ends, steps) = (node.input(0)?, node.ints(1)?, node.ints(2)?, node.ints(3)?);
    let masks = (0..5).map(|slot| node.option(slot)).collect::<Result<Vec<u32>>>()?;
    let (given, ends_are_lengths): (_, bool) = (node.shape(x)?, node.option(5)?);
    if begins.len() > 32 || ends.len() != begins.len() || steps.len() != begins.len() {
        return invalid("the begins, ends and strides must be equally many, and at most 32");
    }
    let flags = |entry: usize| [0, 1, 2, 3, 4].map(|mask| masks[mask] >> entry & 1 == 1);
    let (mut axis, mut shape) = (0, Vec::new());
    for entry in 0..begins.len() {
        let [open_begin, open_end, ellipsis, new_axis, single] = flags(entry);
        if ellipsis {
            let later = (entry + 1..begins.len()).filter(|&entry| !flags(entry)[3]).count();
            let end = given.rank().saturating_sub(later).max(axis);
            shape.extend(&given[axis..end]);
            axis = end;
            continue;
        } else if new_axis {
            shape.push(1);
            continue;
        }
        let (extent, step) =
            (given.extent(axis)? as i64, if single { 1 } else { steps[entry].clamp(-(1 << 30), 1 << 30) });
        let (first, last) = match step {
            0 => return invalid("a stride cannot be 0"),
            1.. => (0, extent),
            _ => (extent - 1, -1),
        };
        let inside = |at: i64| if at < 0 { at + extent } else { at }.clamp(first.min(last), first.max(last));
        let begin = if open_begin { first } else { inside(begins[entry]) };
        let end =
            if open_end { last } else { inside(ends[entry].saturating_add(if ends_are_lengths { begin } else { 0 })) };
        let count = if single { 1 } else { ((end - begin + step - step.signum()) / step).max(0) as usize };
        if (count as i64, step) != (extent, 1) {
            let start = if count == 0 { 0 } else { begin as usize };
            x = node.add(View::Slice { axis, start, count, step: step as isize }, &[x])?;
        }
        shape.extend((!single).then_some(count));
        axis += 1;
    }
    shape.extend(&given[axis..]);
    node.reshape(x, &shape)
}

/// `x` with a block replaced, at a place that is known while compiling.
pub(super) fn update_slice(node: &mut Node) -> Result<TensorId> {
    let (x, mut block, starts) = (node.input(0)?, node.input(1)?, node.ints(2)?);
    let (whole, part) = (node.shape(x)?, node.shape(block)?);
    if starts.len() != whole.rank() || part.rank() != whole.rank() || part.iter().zip(&*whole).any(|(a, b)| a > b) {
        return invalid("the update must fit in the tensor, and have a start for each axis");
    }
    let start = |axis: usize| starts[axis].clamp(0, (whole[axis] - part[axis]) as i64) as usize;
    for axis in (0..whole.rank()).rev().filter(|&axis| part[axis] < whole[axis]) {
        let band = (0..axis).try_fold(x, |band, outer| node.slice(band, outer, start(outer), part[outer]))?;
        let end = start(axis) + part[axis];
        let (before, after) =
            (node.slice(band, axis, 0, start(axis))?, node.slice(band, axis, end, whole[axis] - end)?);
        block = node.add(Concat::new(axis), &[before, block, after])?;
    }
    Ok(block)
}

pub(super) fn reverse(node: &mut Node) -> Result<TensorId> {
    let x = node.input(0)?;
    let shape = node.shape(x)?;
    node.ints(1)?.into_iter().try_fold(x, |x, axis| {
        let axis = shape.axis(axis)?;
        node.add(View::Slice { axis, start: shape[axis].saturating_sub(1), count: shape[axis], step: -1 }, &[x])
    })
}

fn padded(node: &mut Node, x: TensorId, padding: Padding) -> Result<TensorId> {
    let (margins, mut before, mut after) = (node.margins(1)?, Position::default(), Position::default());
    if margins.len() != node.shape(x)?.rank() {
        return invalid("there must be two paddings for each axis");
    }
    margins.iter().enumerate().for_each(|(axis, margin)| [before[axis], after[axis]] = *margin);
    node.add(Pad::new(before, after, padding), &[x])
}

pub(super) fn pad(node: &mut Node) -> Result<TensorId> {
    let value = if node.has(2) { node.value(2)? } else { Value::Int(meaning(node.output()?).zero_point.into()) };
    let x = node.input(0)?;
    padded(node, x, Padding::Constant(value.cast(node.info(x)?.data_type())))
}

pub(super) fn mirror_pad(node: &mut Node) -> Result<TensorId> {
    let x = node.input(0)?;
    padded(node, x, if node.option::<i8>(0)? == 0 { Padding::Reflect } else { Padding::Symmetric })
}

pub(super) fn gather(node: &mut Node) -> Result<TensorId> {
    let (x, indices) = (node.input(0)?, node.input(1)?);
    let mut gather = Gather::along(node.shape(x)?.axis(node.option::<i32>(0)?.into())?);
    let batch_axes = i64::from(node.option::<i32>(1)?);
    gather.batch_axes =
        size(if batch_axes < 0 { batch_axes + node.shape(indices)?.rank() as i64 } else { batch_axes })?;
    // A loop's counter picks one slice, which needs no launch.
    let fixed = node.graph().known(indices).and_then(|mut values| usize::try_from(values.next()?.int()).ok());
    if let Some(index) = fixed.filter(|_| node.shape(indices).is_ok_and(|shape| shape.rank() == 0)) {
        let (picked, mut shape) = (node.slice(x, gather.axis, index, 1)?, node.shape(x)?.to_vec());
        shape.remove(gather.axis);
        return node.reshape(picked, &shape);
    }
    node.add(gather, &[x, indices])
}

pub(super) fn gather_nd(node: &mut Node) -> Result<TensorId> {
    let inputs = node.inputs()?;
    node.add(Gather::tuples(0), &inputs)
}

pub(super) fn embedding_lookup(node: &mut Node) -> Result<TensorId> {
    let operands = [node.input(1)?, node.input(0)?];
    let rows = node.add(Gather::along(0), &operands)?;
    if node.output()?.data_type() == DataType::F32 { node.real(rows) } else { Ok(rows) }
}

pub(super) fn tile(node: &mut Node) -> Result<TensorId> {
    let (x, repeats) = (node.input(0)?, node.sizes(1)?);
    Ok(node.graph().tile(x, &repeats)?)
}

pub(super) fn depth_and_space(node: &mut Node, to_space: bool) -> Result<TensorId> {
    let (x, block) = (node.input(0)?, size(node.option::<i32>(0)?)?);
    Ok(if to_space { node.graph().depth_to_space(x, block, false) } else { node.graph().space_to_depth(x, block) }?)
}

pub(super) fn batch_and_space(node: &mut Node, to_space: bool) -> Result<TensorId> {
    let (x, block, margins) = (node.input(0)?, node.sizes(1)?, node.margins(2)?);
    let graph = node.graph();
    Ok(if to_space { graph.batch_to_space(x, &block, &margins) } else { graph.space_to_batch(x, &block, &margins) }?)
}
