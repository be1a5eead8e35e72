//! Operators that pick or place elements.

use bamako_kernels::{Binary, Formula, Gather, Value, View};

use super::{elementwise::or_zero, high_rank};
use crate::{
    DataType, Error, TensorId,
    import::onnx::{Node, invalid, node::axes, require, tensors::extents},
};

pub fn slice(n: &mut Node) -> Result<TensorId, Error> {
    let (mut x, shape) = (n.input(0)?, n.dimensions(n.input(0)?)?);
    let (Some(starts), Some(ends)) = (n.setting("starts", 1)?, n.setting("ends", 2)?) else {
        return Err(invalid("the starts or the ends are missing"));
    };
    let (list, steps) = slice_axes_and_steps(n, [starts.len(), ends.len()])?;
    for (index, axis) in axes(&list, shape.len())?.into_iter().enumerate().filter(|&(_, axis)| shape[axis] > 0) {
        let extent = shape[axis] as i64;
        let (step, from_end) = (steps[index].clamp(-extent, extent), |at: i64| if at < 0 { at + extent } else { at });
        let shift = i64::from(step < 0);
        let start = from_end(starts[index]).clamp(0, extent - shift);
        let end = from_end(ends[index]).clamp(-shift, extent - shift);
        let count = (((end - start) * step.signum()).max(0) as usize).div_ceil(step.unsigned_abs() as usize);
        x = high_rank::slice(n, x, axis, |axis| View::Slice {
            axis,
            start: start as usize,
            count,
            step: step as isize,
        })?;
    }
    Ok(x)
}

/// The axes and the steps of a `Slice` with so many starts and ends.
pub fn slice_axes_and_steps(n: &mut Node, [starts, ends]: [usize; 2]) -> Result<(Vec<i64>, Vec<i64>), Error> {
    let list = n.setting("axes", 3)?.unwrap_or_else(|| (0..starts as i64).collect());
    let steps = n.ints(4)?.unwrap_or_else(|| vec![1; starts]);
    require([ends, list.len(), steps.len()] == [starts; 3], "the lists must have one length")?;
    require(!steps.contains(&0), "a step must not be 0")?;
    Ok((list, steps))
}

pub fn split(n: &mut Node) -> Result<TensorId, Error> {
    let ((x, shape), axis, parts) = (n.input_with_shape(0)?, n.axis(0)?, n.source.output.len());
    require(n.attributes.int("num_outputs").is_none_or(|count| count == parts as i64), "`num_outputs` is wrong")?;
    let even = shape[axis].div_ceil(parts);
    let sizes = match n.setting("split", 1)?.filter(|sizes| !sizes.is_empty()) {
        Some(sizes) => extents(&sizes)?,
        None => (0..parts).map(|part| even.min(shape[axis].saturating_sub(part * even))).collect(),
    };
    let total = sizes.iter().try_fold(0usize, |total, &size| total.checked_add(size));
    require(sizes.len() == parts && total == Some(shape[axis]), "the parts must add up to the axis")?;
    let (mut start, mut first) = (0, None);
    for (output, size) in sizes.into_iter().enumerate() {
        let part = n.graph().narrow(x, axis, start..start + size)?;
        n.set_output(output, part)?;
        (start, first) = (start + size, first.or(Some(part)));
    }
    Ok(first.unwrap_or(x))
}

pub fn gather(n: &mut Node) -> Result<TensorId, Error> {
    let ((x, shape), (indices, picks), axis) = (n.input_with_shape(0)?, n.input_with_shape(1)?, n.axis(0)?);
    let known = n.short_list(indices).unwrap_or_default();
    let known = known.into_iter().map(|index| position(index.int(), shape[axis])).collect::<Result<Vec<_>, _>>()?;
    // One known index is a view, which costs nothing.
    let [index] = known[..] else { return n.add(Gather::along(axis), &[x, indices]) };
    let slice = n.graph().narrow(x, axis, index..index + 1)?;
    n.reshape(slice, &[&shape[..axis], &picks, &shape[axis + 1..]].concat())
}

pub fn position(index: i64, extent: usize) -> Result<usize, Error> {
    let at = usize::try_from(if index < 0 { index + extent as i64 } else { index }).ok().filter(|&at| at < extent);
    at.ok_or_else(|| invalid(format!("index {index} is outside an axis of {extent}")))
}

pub fn gather_nd(n: &mut Node) -> Result<TensorId, Error> {
    let batch_axes = extents(&[n.attributes.int("batch_dims").unwrap_or(0)])?[0];
    n.add(Gather::tuples(batch_axes), &n.all_inputs()?)
}

pub fn gather_elements(n: &mut Node) -> Result<TensorId, Error> {
    let ((mut x, shape), (indices, picks), axis) = (n.input_with_shape(0)?, n.input_with_shape(1)?, n.axis(0)?);
    require(shape.rank() == picks.rank(), "the data and the indices must have one rank")?;
    for other in (0..shape.rank()).filter(|&other| other != axis && picks[other] != shape[other]) {
        x = n.graph().narrow(x, other, 0..picks[other])?;
    }
    n.graph().gather_elements(x, indices, axis)
}

pub fn one_hot(n: &mut Node) -> Result<TensorId, Error> {
    let ((indices, shape), depth) = (n.input_with_shape(0)?, n.scalar(1)?.map_or(0, Value::int));
    require(depth > 0, "the depth must be positive")?;
    let axis = axes(&[n.attributes.int("axis").unwrap_or(-1)], shape.rank() + 1)?[0];
    let indices = n.reshape(indices, &[&shape[..axis], &[1], &shape[axis..]].concat())?;
    let classes = n.graph().iota(extents(&[depth])?[0], shape.rank() - axis, DataType::I64)?;
    let (indices, depth) = (n.cast(indices, DataType::I64)?, n.graph().scalar(DataType::I64, Value::Int(depth))?);
    let from_end = n.add(Binary::Sub, &[classes, depth])?;
    let matches = [n.add(Binary::Equal, &[indices, classes])?, n.add(Binary::Equal, &[indices, from_end])?];
    let (hot, values) = (n.add(Binary::Or, &matches)?, n.input(2)?);
    let inputs = [hot, n.graph().pick(values, 0, 1)?, n.graph().pick(values, 0, 0)?];
    n.add(Formula::Select, &inputs)
}

pub fn trilu(n: &mut Node) -> Result<TensorId, Error> {
    let (x, shape) = n.input_with_shape(0)?;
    let [.., rows, columns] = *shape else { return Err(invalid("the input must have at least 2 dimensions")) };
    let diagonal = n.scalar(1)?.map_or(0, Value::int).clamp(-(rows as i64), columns as i64);
    let edges = n.graph().generate(&[rows, 1], DataType::I32, |row| Value::Int(row as i64 + diagonal))?;
    let across = n.graph().iota(columns, 0, DataType::I32)?;
    let side = if n.attributes.flag("upper", true) { Binary::GreaterOrEqual } else { Binary::LessOrEqual };
    let kept = n.add(side, &[across, edges])?;
    or_zero(n, kept, x)
}

pub fn reverse_sequence(n: &mut Node) -> Result<TensorId, Error> {
    let ((x, shape), lengths) = (n.input_with_shape(0)?, n.input(1)?);
    let axis = |name, default| shape.axis(n.attributes.int(name).unwrap_or(default));
    let (time_axis, batch_axis) = (axis("time_axis", 0)?, axis("batch_axis", 1)?);
    n.graph().reverse_sequences([x, lengths], time_axis, batch_axis)
}
