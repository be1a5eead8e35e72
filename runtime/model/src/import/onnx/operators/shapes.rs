//! Operators that rearrange, join and pad.

use bamako_core::MAX_RANK;
use bamako_kernels::{Concat, Pad, Padding, Value, View};

use super::high_rank;
use crate::{
    Error, Shape, TensorId,
    import::onnx::{Node, invalid, node::axes, require, structures::element_count, tensors::extents},
};

pub fn reshape(n: &mut Node) -> Result<TensorId, Error> {
    let ((x, old), wanted) = (first_input(n)?, n.required_ints(1)?);
    let copies_zeros = !n.attributes.flag("allowzero", false);
    let extent = |(axis, &extent): (usize, &i64)| match extent {
        0 if copies_zeros => old.get(axis).copied().ok_or_else(|| invalid(format!("there is no axis {axis} to copy"))),
        -1 => Ok(1),
        _ => Ok(extents(&[extent])?[0]),
    };
    let (mut shape, elements) =
        (wanted.iter().enumerate().map(extent).collect::<Result<Vec<_>, _>>()?, element_count(&old)?);
    require(wanted.iter().filter(|&&extent| extent == -1).count() <= 1, "only one size can be left open")?;
    if let Some(open) = wanted.iter().position(|&extent| extent == -1) {
        shape[open] = elements.checked_div(element_count(&shape)?).unwrap_or(1);
    }
    if element_count(&shape)? != elements {
        return Err(invalid(format!("a tensor of {old:?} cannot be reshaped to {wanted:?}")));
    }
    n.view(x, &shape)
}

/// The first input with its shape, which may have more than six dimensions.
fn first_input(n: &Node) -> Result<(TensorId, Vec<usize>), Error> {
    Ok((n.input(0)?, n.dimensions(n.input(0)?)?))
}

pub fn flatten(n: &mut Node) -> Result<TensorId, Error> {
    let ((x, shape), axis) = (first_input(n)?, n.attributes.int("axis").unwrap_or(1));
    let (outer, inner) =
        shape.split_at(if axis == shape.len() as i64 { shape.len() } else { axes(&[axis], shape.len())?[0] });
    n.view(x, &[outer.iter().product(), inner.iter().product()])
}

pub fn squeeze(n: &mut Node) -> Result<TensorId, Error> {
    let (x, shape) = first_input(n)?;
    let dropped = match n.setting("axes", 1)?.filter(|list| !list.is_empty()) {
        Some(list) => axes(&list, shape.len())?,
        None => (0..shape.len()).filter(|&axis| shape[axis] == 1).collect(),
    };
    require(dropped.iter().all(|&axis| shape[axis] == 1), "only an axis of one element can be dropped")?;
    n.view(x, &without(&shape, &dropped))
}

pub fn without(shape: &[usize], axes: &[usize]) -> Vec<usize> {
    (0..shape.len()).filter(|axis| !axes.contains(axis)).map(|axis| shape[axis]).collect()
}

pub fn unsqueeze(n: &mut Node) -> Result<TensorId, Error> {
    let ((x, mut shape), list) =
        (first_input(n)?, n.setting("axes", 1)?.ok_or_else(|| invalid("the axes are missing"))?);
    let mut added = axes(&list, shape.len() + list.len())?;
    added.sort_unstable();
    added.into_iter().for_each(|axis| shape.insert(axis, 1));
    n.view(x, &shape)
}

pub fn transpose(n: &mut Node) -> Result<TensorId, Error> {
    let (x, shape) = first_input(n)?;
    let reversed = Ok((0..shape.len()).rev().collect());
    let order = n.attributes.ints("perm").map_or(reversed, |order| axes(order, shape.len()))?;
    if shape.len() > MAX_RANK { high_rank::transpose(n, x, &order) } else { n.transpose(x, &order) }
}

pub fn concat(n: &mut Node) -> Result<TensorId, Error> {
    n.add(Concat::new(n.axis(1)?), &n.all_inputs()?)
}

pub fn expand(n: &mut Node) -> Result<TensorId, Error> {
    let wanted = extents(&n.required_ints(1)?)?;
    broadcast(n, n.input(0)?, wanted)
}

/// `x` repeated under NumPy's rule, as far as it and this shape need.
pub fn broadcast(n: &mut Node, x: TensorId, wanted: Vec<usize>) -> Result<TensorId, Error> {
    if n.dimensions(x)?.len().max(wanted.len()) > MAX_RANK {
        return high_rank::expand(n, x, wanted);
    }
    n.add(View::Broadcast(n.shape(x)?.broadcast(&Shape::new(&wanted)?)?), &[x])
}

pub fn tile(n: &mut Node) -> Result<TensorId, Error> {
    let (x, repeats) = (n.input(0)?, extents(&n.required_ints(1)?)?);
    n.graph().tile(x, &repeats)
}

pub fn depth_to_space(n: &mut Node) -> Result<TensorId, Error> {
    let (x, block, channel_first) = (n.input(0)?, n.attributes.positive("blocksize")?, is_channel_first(n)?);
    n.graph().depth_to_space(x, block, channel_first)
}

pub fn space_to_depth(n: &mut Node) -> Result<TensorId, Error> {
    let ((x, old), block) = (n.input_with_shape(0)?, n.attributes.positive("blocksize")?);
    let deep = n.graph().space_to_depth(x, block)?;
    if !is_channel_first(n)? {
        return Ok(deep);
    }
    let shape = n.shape(deep)?;
    let split = n.reshape(deep, &[shape[0], block.saturating_mul(block), old[1], shape[2], shape[3]])?;
    let swapped = n.transpose(split, &[0, 2, 1, 3, 4])?;
    n.reshape(swapped, &shape)
}

fn is_channel_first(n: &Node) -> Result<bool, Error> {
    n.attributes.choice("mode", &[("DCR", false), ("CRD", true)])
}

pub fn pad(n: &mut Node) -> Result<TensorId, Error> {
    let (mut x, shape) = n.input_with_shape(0)?;
    let widths = n.setting("pads", 1)?.ok_or_else(|| invalid("the pads are missing"))?;
    let padded = n.ints(3)?.map_or(Ok((0..shape.rank()).collect()), |list| axes(&list, shape.rank()))?;
    require(widths.len() == 2 * padded.len(), "there must be two pads for each axis")?;
    let given = n.list(2)?.and_then(|values| values.first().copied());
    let constant = Padding::Constant(n.attributes.float("value").map(Value::Float).or(given).unwrap_or(Value::Int(0)));
    let modes =
        [("constant", constant), ("edge", Padding::Edge), ("reflect", Padding::Reflect), ("wrap", Padding::Wrap)];
    let mut pad = Pad::new([0; MAX_RANK], [0; MAX_RANK], n.attributes.choice("mode", &modes)?);
    for (index, &axis) in padded.iter().enumerate() {
        let (extent, [before, after]) =
            (shape[axis] as i128, [index, padded.len() + index].map(|at| i128::from(widths[at])));
        let total =
            usize::try_from(extent + before + after).map_err(|_| invalid("the pads cut off more than there is"))?;
        // A negative pad cuts, and may reach into the padding of the other side.
        let kept = (-before).clamp(0, extent) as usize..(extent + after).clamp(0, extent) as usize;
        pad.before[axis] = before.clamp(0, total as i128) as usize;
        pad.after[axis] = total - pad.before[axis] - kept.len();
        if kept.len() < shape[axis] {
            x = n.graph().narrow(x, axis, kept)?;
        }
    }
    if [pad.before, pad.after] == [[0; MAX_RANK]; 2] { Ok(x) } else { n.add(pad, &[x]) }
}

/// An odd element is cut from the end, or added there.
pub fn center_crop_pad(n: &mut Node) -> Result<TensorId, Error> {
    let ((mut x, shape), sizes) = (n.input_with_shape(0)?, extents(&n.required_ints(1)?)?);
    let listed = n.attributes.ints("axes").map_or(Ok((0..shape.rank()).collect()), |list| axes(list, shape.rank()))?;
    require(sizes.len() == listed.len(), "there must be a size for each axis")?;
    let mut pad = Pad::new([0; MAX_RANK], [0; MAX_RANK], Padding::Constant(Value::Int(0)));
    for (axis, size) in listed.into_iter().zip(sizes) {
        let (cut, added) = (shape[axis].saturating_sub(size), size.saturating_sub(shape[axis]));
        (pad.before[axis], pad.after[axis]) = (added / 2, added.div_ceil(2));
        if cut > 0 {
            x = n.graph().narrow(x, axis, cut / 2..cut / 2 + size)?;
        }
    }
    if pad.after == [0; MAX_RANK] { Ok(x) } else { n.add(pad, &[x]) }
}
