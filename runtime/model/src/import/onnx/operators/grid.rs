//! Sampling an image at positions that are data, as gathers of the pixels around each.

use bamako_kernels::{Activation, Binary, Concat, Gather, Unary};

use super::elementwise::or_zero;
use crate::{
    DataType, Error, TensorId,
    import::onnx::{Node, require, unsupported},
};

#[derive(Clone, Copy, PartialEq)]
enum Outside {
    Zeros,
    Border,
    Reflection,
}

/// A line of pixels that is read: its index, and its weight, which is 0 outside the image.
type Tap = (TensorId, TensorId);

pub fn sample(n: &mut Node) -> Result<TensorId, Error> {
    let (x, shape) = n.input_with_shape(0)?;
    let ([_, _, height, width], [_, _, _, 2]) = (&*shape, &*n.input_with_shape(1)?.1) else {
        return Err(unsupported("only images of two dimensions are supported"));
    };
    require(*height > 0 && *width > 0, "the image must not be empty")?;
    if !n.data_type(x)?.is_float() {
        return Err(unsupported("only floats are supported"));
    }
    let (rows, columns, pixels) = (taps(n, 1, *height)?, taps(n, 0, *width)?, n.transpose(x, &[0, 2, 3, 1])?);
    let mut total = None;
    for (&(row, down), &(column, across)) in rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column)))
    {
        let place = n.add(Concat::new(3), &[row, column])?;
        let (pixel, weight) = (n.add(Gather::tuples(1), &[pixels, place])?, n.add(Binary::Mul, &[down, across])?);
        let term = n.add(Binary::Mul, &[pixel, weight])?;
        total = Some(total.map_or(Ok(term), |total| n.add(Binary::Add, &[total, term]))?);
    }
    n.transpose(total.unwrap_or(pixels), &[0, 3, 1, 2])
}

/// The lines that one coordinate of the grid falls between.
fn taps(n: &mut Node, coordinate: usize, extent: usize) -> Result<Vec<Tap>, Error> {
    let blends = n.attributes.choice("mode", &[("linear", true), ("bilinear", true), ("nearest", false)])?;
    let modes = [("zeros", Outside::Zeros), ("border", Outside::Border), ("reflection", Outside::Reflection)];
    let (outside, last) = (n.attributes.choice("padding_mode", &modes)?, extent as f32 - 1.0);
    // The grid's -1 and 1 are the centres of the outer pixels, or their outer edges.
    let span = if n.attributes.flag("align_corners", false) { last } else { extent as f32 };
    let grid = n.cast(n.input(1)?, DataType::F32)?;
    let mut at = n.graph().narrow(grid, 3, coordinate..coordinate + 1)?;
    if outside == Outside::Reflection {
        let shifted = n.with(Binary::Sub, at, 1.0)?;
        let phase = n.with(Binary::FloorRem, shifted, 4.0)?;
        let centred = n.with(Binary::Sub, phase, 2.0)?;
        let folded = n.add(Unary::Abs, &[centred])?;
        at = n.with(Binary::Sub, folded, 1.0)?;
    }
    let inside = Activation::Clamp { min: 0.0, max: last };
    at = n.add(Activation::Linear { alpha: span / 2.0, beta: last / 2.0 }, &[at])?;
    if outside != Outside::Zeros {
        at = n.add(inside, &[at])?;
    }
    let first = n.add(if blends { Unary::Floor } else { Unary::Round }, &[at])?;
    let mut lines = vec![(first, n.graph().floats(&[], &[1.0])?)];
    if blends {
        let past = n.add(Binary::Sub, &[at, first])?;
        lines[0].1 = n.add(Binary::Sub, &[lines[0].1, past])?;
        lines.push((n.with(Binary::Add, first, 1.0)?, past));
    }
    let tap = |(line, weight)| {
        let clamped = n.add(inside, &[line])?;
        let exists = n.add(Binary::Equal, &[clamped, line])?;
        Ok((n.cast(clamped, DataType::I32)?, or_zero(n, exists, weight)?))
    };
    lines.into_iter().map(tap).collect()
}
