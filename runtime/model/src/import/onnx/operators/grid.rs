//! Grids of places in an image, whose coordinates run from -1 to 1 and name the innermost axis first.

use bamako_kernels::{Activation, Binary, Value};

use super::sampling::{Interpolation, Outside, Sampler};
use crate::{
    DataType, Error, TensorId,
    graph::column,
    import::onnx::{Node, require, tensors::extents},
};

pub fn sample(n: &mut Node) -> Result<TensorId, Error> {
    use Interpolation::*;
    let ((x, shape), (grid, grid_shape)) = (n.input_with_shape(0)?, n.input_with_shape(1)?);
    let (last, rank) = (shape.rank().saturating_sub(1), shape.rank().saturating_sub(2));
    let fits = rank > 0 && grid_shape.rank() == shape.rank() && grid_shape[last] == rank;
    require(fits, "the grid must have a coordinate for each axis after the channels")?;
    // The grid's -1 and 1 are the centres of the outer pixels, or their outer edges.
    let margin = if n.attributes.flag("align_corners", false) { 0.0 } else { 0.5 };
    let modes = [("linear", Linear), ("bilinear", Linear), ("nearest", Nearest), ("cubic", Cubic), ("bicubic", Cubic)];
    let edges =
        [("zeros", Outside::Zeros), ("border", Outside::Border), ("reflection", Outside::Reflection { margin })];
    let sampler = Sampler {
        interpolation: n.attributes.choice("mode", &modes)?,
        outside: n.attributes.choice("padding_mode", &edges)?,
    };

    let (grid, mut places) = (n.cast(grid, DataType::F32)?, Vec::new());
    for (coordinate, &extent) in (0..rank).rev().zip(&shape[2..]) {
        let (given, centre) = (n.graph().narrow(grid, last, coordinate..coordinate + 1)?, (extent as f32 - 1.0) / 2.0);
        places.push(n.add(Activation::Linear { alpha: centre + margin, beta: centre }, &[given])?);
    }
    let samples = sampler.sample(n, x, &places)?;
    n.transpose(samples, &[0, last].into_iter().chain(1..last).collect::<Vec<_>>())
}

/// Each axis adds its coordinates times a column of the matrix, so fusion makes the whole grid in one launch.
pub fn affine(n: &mut Node) -> Result<TensorId, Error> {
    let ((theta, shape), size) = (n.input_with_shape(0)?, extents(&n.required_ints(1)?)?);
    let (rank, has_corners) = (size.len().saturating_sub(2), n.attributes.flag("align_corners", false));
    require(rank > 0 && shape == [size[0], rank, rank + 1], "there must be an affine matrix for each image")?;
    let (data_type, theta) = (n.data_type(theta)?, n.cast(theta, DataType::F32)?);
    let matrix_column = |n: &mut Node, index: usize| {
        let numbers = n.graph().pick(theta, 2, index)?;
        n.reshape(numbers, &[&column(size[0], rank)[..], &[rank]].concat())
    };
    let mut grid = matrix_column(n, rank)?;
    for (coordinate, &extent) in size[2..].iter().rev().enumerate() {
        let places = n.graph().generate(&column(extent, coordinate + 1), DataType::F32, |at| {
            let (at, extent) = (at as f32, extent as f32);
            Value::Float(if has_corners { 2.0 * at / (extent - 1.0).max(1.0) } else { (2.0 * at + 1.0) / extent } - 1.0)
        })?;
        let factors = matrix_column(n, coordinate)?;
        let term = n.add(Binary::Mul, &[places, factors])?;
        grid = n.add(Binary::Add, &[term, grid])?;
    }
    n.cast(grid, data_type)
}
