//! Operators that take or replace a range along each axis.

use bamako_kernels::{Concat, View};

use crate::{
    TensorId,
    import::tflite::{
        error::{Result, invalid},
        node::{Node, options, size},
    },
};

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
    let options = options!(node, StridedSliceOptions)?;
    let (begin_mask, end_mask) = (options.begin_mask()?, options.end_mask()?);
    let (ellipsis_mask, new_axis_mask) = (options.ellipsis_mask()?, options.new_axis_mask()?);
    let (shrink_axis_mask, ends_are_lengths) = (options.shrink_axis_mask()?, options.offset()?);
    let given = node.shape(x)?;
    if begins.len() > 32 || ends.len() != begins.len() || steps.len() != begins.len() {
        return invalid("the begins, ends and strides must be equally many, and at most 32");
    }
    let is_set = |mask: i32, entry: usize| mask >> entry & 1 == 1;
    let (mut axis, mut shape) = (0, Vec::new());
    for entry in 0..begins.len() {
        if is_set(ellipsis_mask, entry) {
            let later = (entry + 1..begins.len()).filter(|&entry| !is_set(new_axis_mask, entry)).count();
            let end = given.rank().saturating_sub(later).max(axis);
            shape.extend(&given[axis..end]);
            axis = end;
            continue;
        } else if is_set(new_axis_mask, entry) {
            shape.push(1);
            continue;
        }
        let [open_begin, open_end, single] = [begin_mask, end_mask, shrink_axis_mask].map(|mask| is_set(mask, entry));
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
    let (whole, part, element) = (node.shape(x)?, node.shape(block)?, node.info(x)?.element());
    if node.info(block)?.data_type() == element.data_type() {
        block = node.graph().cast(block, element)?;
    }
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

pub(super) fn reverse_sequence(node: &mut Node) -> Result<TensorId> {
    let inputs = [node.input(0)?, node.input(1)?];
    let options = options!(node, ReverseSequenceOptions)?;
    let (time_axis, batch_axis) = (size(options.seq_dim()?)?, size(options.batch_dim()?)?);
    Ok(node.graph().reverse_sequences(inputs, time_axis, batch_axis)?)
}
