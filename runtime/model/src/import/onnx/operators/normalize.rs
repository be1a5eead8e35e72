//! Softmax and the normalisations.

use std::ops::Range;

use bamako_kernels::{AxisSet, Binary, LocalResponse, Normalization, Normalize, Reduce, Reduction, Softmax, Unary};

use super::reduce::sum_of;
use crate::{
    DataType, Error, TensorId,
    import::onnx::{Node, node::axes, require, unsupported},
};

/// Before opset 13, a row is everything from the axis on.
pub fn softmax_axes(n: &Node) -> Result<Range<usize>, Error> {
    if n.opset() < 13 { Ok(n.axis(1)?..n.input_with_shape(0)?.1.rank()) } else { n.axis(-1).map(|axis| axis..axis + 1) }
}

pub fn softmax(n: &mut Node, logarithm: bool) -> Result<TensorId, Error> {
    let mut softmax = Softmax::along(0);
    (softmax.axes, softmax.logarithm) = (AxisSet::new(softmax_axes(n)?), logarithm);
    n.add(softmax, &[n.input(0)?])
}

pub fn batch(n: &mut Node) -> Result<TensorId, Error> {
    n.attributes.ignore(&["momentum"]);
    // Before opset 14, further outputs are what asks for training.
    let has_statistics = n.opset() < 14 && n.source.output.iter().skip(1).any(|name| !name.is_empty());
    if n.attributes.flag("training_mode", false) || has_statistics || !n.attributes.flag("spatial", true) {
        return Err(unsupported("training and statistics for each pixel are not supported"));
    }
    let ((x, shape), epsilon) = (n.input_with_shape(0)?, epsilon(n));
    let mut vector = |index| n.cast(n.input(index)?, DataType::F32);
    let vectors = [vector(1)?, vector(2)?, vector(3)?, vector(4)?];
    // A vector is a batch of one channel.
    let x = if shape.rank() == 1 { n.reshape(x, &[shape[0], 1])? } else { x };
    let result = n.graph().batch_norm(x, 1, vectors, epsilon)?;
    n.reshape(result, &shape)
}

pub fn instance(n: &mut Node) -> Result<TensorId, Error> {
    let (x, shape) = n.input_with_shape(0)?;
    require(shape.rank() > 2, "there must be an axis after the channels")?;
    let standard = standardize(n, x, 2..shape.rank(), epsilon(n))?;
    affine(n, standard, shape.rank() - 2)
}

pub fn group(n: &mut Node) -> Result<TensorId, Error> {
    n.attributes.ignore(&["stash_type"]);
    let ((x, shape), groups) = (n.input_with_shape(0)?, n.attributes.positive("num_groups")?);
    require(shape.extent(1)?.is_multiple_of(groups), "the groups must divide the channels")?;
    // Axes with run-time lengths could not be parted again.
    let plane = if n.graph().has_lengths(x) { shape[2..].to_vec() } else { vec![shape[2..].iter().product()] };
    let grouped = n.reshape(x, &[&[shape[0], groups, shape[1] / groups], &plane[..]].concat())?;
    let standard = standardize(n, grouped, 2..3 + plane.len(), epsilon(n))?;
    // Before opset 21, the scale and the bias have a value for each group.
    if n.input_with_shape(1)?.1 == [groups] {
        let result = affine(n, standard, 1 + plane.len())?;
        return n.reshape(result, &shape);
    }
    let standard = n.reshape(standard, &shape)?;
    affine(n, standard, shape.rank() - 2)
}

pub fn layer(n: &mut Node) -> Result<TensorId, Error> {
    let (x, row, epsilon) = (n.input(0)?, trailing_axes(n)?, epsilon(n));
    if n.is_output_used(1) || n.is_output_used(2) {
        let (axes, x) = (AxisSet::new(row.clone()), n.cast(x, DataType::F32)?);
        let mean = n.add(Reduce::new(Reduction::Mean, axes), &[x])?;
        let centred = n.add(Binary::Sub, &[x, mean])?;
        let inverse = inverse_rms(n, centred, row.clone(), epsilon)?;
        n.set_output(1, mean)?;
        n.set_output(2, inverse)?;
    }
    let standard = standardize(n, x, row, epsilon)?;
    affine(n, standard, 0)
}

pub fn root_mean_square(n: &mut Node) -> Result<TensorId, Error> {
    let x = n.cast(n.input(0)?, DataType::F32)?;
    let axes = AxisSet::new(trailing_axes(n)?);
    let normal = n.add(Normalize::new(Normalization::RootMeanSquare, axes, epsilon(n)), &[x])?;
    let result = affine(n, normal, 0)?;
    n.cast(result, n.data_type(n.input(1)?)?)
}

pub fn mean_variance(n: &mut Node) -> Result<TensorId, Error> {
    let (x, shape) = n.input_with_shape(0)?;
    let axes = AxisSet::new(axes(n.attributes.ints("axes").unwrap_or(&[0, 2, 3]), shape.rank())?);
    let mean = n.add(Reduce::new(Reduction::Mean, axes), &[x])?;
    let (centred, squares) = (n.add(Binary::Sub, &[x, mean])?, n.add(Binary::SquaredDifference, &[x, mean])?);
    let variance = n.add(Reduce::new(Reduction::Mean, axes), &[squares])?;
    let deviation = n.add(Unary::Sqrt, &[variance])?;
    let divisor = n.with(Binary::Add, deviation, n.attributes.float("epsilon").unwrap_or(1e-9))?;
    n.add(Binary::Div, &[centred, divisor])
}

pub fn lp(n: &mut Node) -> Result<TensorId, Error> {
    let (x, axes) = (n.input(0)?, AxisSet::new([n.axis(-1)?]));
    // A row of zeros stays zeros.
    let epsilon = f32::MIN_POSITIVE;
    let p = n.attributes.int("p").unwrap_or(2);
    require(p == 1 || p == 2, "`p` must be 1 or 2")?;
    if p == 2 {
        return n.add(Normalize::new(Normalization::L2, axes, epsilon), &[x]);
    }
    let size = sum_of(n, Unary::Abs, x, axes)?;
    let is_zero = n.with(Binary::Equal, size, 0.0)?;
    let filler = n.cast(is_zero, DataType::F32)?;
    let divisor = n.add(Binary::Add, &[size, filler])?;
    n.add(Binary::Div, &[x, divisor])
}

pub fn local_response(n: &mut Node) -> Result<TensorId, Error> {
    let size = n.attributes.positive("size")?;
    let or = |name, default| n.attributes.float(name).unwrap_or(default);
    let (bias, alpha, beta) = (or("bias", 1.0), or("alpha", 1e-4) / size as f32, or("beta", 0.75));
    n.add(LocalResponse::new(1, [(size - 1) / 2, size / 2], bias, alpha, beta), &[n.input(0)?])
}

fn epsilon(n: &Node) -> f32 {
    n.attributes.float("epsilon").unwrap_or(1e-5)
}

fn trailing_axes(n: &Node) -> Result<Range<usize>, Error> {
    if n.attributes.int("stash_type").is_some_and(|code| code != 1) {
        return Err(unsupported("a `stash_type` other than float32 is not supported"));
    }
    Ok(n.axis(-1)?..n.input_with_shape(0)?.1.rank())
}

fn standardize(n: &mut Node, x: TensorId, row: Range<usize>, epsilon: f32) -> Result<TensorId, Error> {
    n.add(Normalize::new(Normalization::Standard, AxisSet::new(row), epsilon), &[x])
}

/// `1 / sqrt(mean(x^2) + epsilon)`. The squares are summed within one kernel, where they cannot overflow a half.
fn inverse_rms(n: &mut Node, x: TensorId, row: Range<usize>, epsilon: f32) -> Result<TensorId, Error> {
    let extents = n.extents(x)?;
    let length = n.graph().element_count(&extents[row.clone()])?;
    let length = n.cast(length, DataType::F32)?;
    let sum = n.add(Reduce::new(Reduction::SumOfSquares, AxisSet::new(row)), &[x])?;
    let mean = n.add(Binary::Div, &[sum, length])?;
    let padded = n.with(Binary::Add, mean, epsilon)?;
    n.add(Unary::Rsqrt, &[padded])
}

/// `x` times the second input plus the third, each with `axes_after` axes of one element appended.
fn affine(n: &mut Node, mut x: TensorId, axes_after: usize) -> Result<TensorId, Error> {
    for (index, function) in [(1, Binary::Mul), (2, Binary::Add)] {
        if let Some(values) = n.optional(index) {
            let values = n.reshape(values, &[&n.shape(values)?[..], &vec![1; axes_after]].concat())?;
            x = n.add(function, &[x, values])?;
        }
    }
    Ok(x)
}
