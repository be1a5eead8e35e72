//! Operators that go between an image and its *columns*, which hold what each tap of each window covers.

use bamako_kernels::{AxisSet, Binary, Conv2d, Conv3d, Gather, Pad, Padding, Reduce, Reduction, Sweep, Sweep3d, Value};

use super::{
    conv::{WindowAxis, window_and_groups},
    sampling::{Interpolation, Outside, Sampler},
};
use crate::{
    DataType, Error, Shape, TensorId,
    import::onnx::{Node, invalid, require, structures::element_count, tensors::extents},
};

/// Adds the columns up into an image, along one axis after another.
pub fn col2im(n: &mut Node) -> Result<TensorId, Error> {
    let (mut x, shape) = n.input_with_shape(0)?;
    let (size, window) = (extents(&n.required_ints(1)?)?, extents(&n.required_ints(2)?)?);
    let image = Shape::new(&[&[1, 1], &size[..]].concat())?;
    let (axes, _) = WindowAxis::over(n, &image, &window)?;
    let counts = axes.iter().map(WindowAxis::count).collect::<Result<Vec<_>, _>>()?;
    let (mut taps, mut blocks) = (element_count(&window)?, element_count(&counts)?);
    let fits = matches!(*shape, [_, rows, columns] if rows.is_multiple_of(taps) && columns == blocks);
    require(fits, "the input must have a row for each channel and tap, and a column for each window")?;
    let (channels, mut planes) = (shape[1] / taps, shape[0] * (shape[1] / taps));
    for (axis, count) in axes.iter().zip(counts) {
        (taps, blocks) = (taps / axis.window, blocks / count);
        let parted = n.reshape(x, &[planes, axis.window, taps, count, blocks])?;
        let paired = n.transpose(parted, &[0, 1, 3, 2, 4])?;
        let pairs = n.reshape(paired, &[planes, axis.window * count, taps * blocks])?;
        x = sum_along(n, pairs, axis, count)?;
        planes = element_count(&[planes, axis.size])?;
    }
    n.reshape(x, &[&[shape[0], channels], &size[..]].concat())
}

/// For each pixel of an axis, the sum of the (tap, window) pairs that cover it. The second axis of `pairs` counts those.
fn sum_along(n: &mut Node, pairs: TensorId, axis: &WindowAxis, count: usize) -> Result<TensorId, Error> {
    let zero = Padding::Constant(Value::Int(0));
    let (with_zero, nothing) = (n.add(Pad::new([0; 6], [0, 1, 0, 0, 0, 0], zero), &[pairs])?, axis.window * count);
    // No more windows than this reach over one pixel, and the last of them is the last to start at or before it.
    let overlap = axis.dilated_window().div_ceil(axis.stride).min(count);
    let sources = n.graph().generate(&[axis.size, overlap], DataType::I32, |index| {
        let place = index / overlap + axis.padding[0];
        let window = (place / axis.stride).min(count - 1).checked_sub(index % overlap);
        let pair = window.and_then(|window| {
            let within = place - window * axis.stride;
            let is_tap = within.is_multiple_of(axis.dilation) && within / axis.dilation < axis.window;
            is_tap.then(|| within / axis.dilation * count + window)
        });
        Value::Int(pair.unwrap_or(nothing) as i64)
    })?;
    let terms = n.add(Gather::along(1), &[with_zero, sources])?;
    n.add(Reduce::new(Reduction::Sum, AxisSet::new([2])), &[terms])
}

/// Samples the columns at the shifted taps. An ordinary convolution, whose window is one column, does the rest.
pub fn deform_conv(n: &mut Node) -> Result<TensorId, Error> {
    let ((x, shape), (filter, filter_shape), (window, groups)) =
        (n.input_with_shape(0)?, n.input_with_shape(1)?, window_and_groups(n)?);
    let (axes, _) = WindowAxis::all(n, &window)?;
    let size = axes.iter().map(WindowAxis::count).collect::<Result<Vec<_>, _>>()?;
    let parts = n.attributes.int("offset_group").map_or(Ok(1), |_| n.attributes.positive("offset_group"))?;
    require(shape[1].is_multiple_of(parts), "`offset_group` must divide the channels")?;
    let (taps, pixels, images) = (element_count(&window)?, element_count(&size)?, element_count(&[shape[0], parts])?);
    let by_tap = |n: &mut Node, input: usize, numbers: usize| {
        let (tensor, own) = n.input_with_shape(input)?;
        if *own != [&[shape[0], element_count(&[parts, taps, numbers])?], &size[..]].concat() {
            return Err(invalid(format!(
                "input {input} must have {numbers} values for each group, tap and output pixel"
            )));
        }
        let parted = n.reshape(tensor, &[images, taps, numbers, pixels])?;
        n.transpose(parted, &[0, 3, 1, 2])
    };

    let offsets = by_tap(n, 2, axes.len())?;
    let offsets = n.cast(offsets, DataType::F32)?;
    let mut places = Vec::new();
    for (index, axis) in axes.iter().enumerate() {
        let along =
            |flat: usize, extents: &[usize]| flat / extents[index + 1..].iter().product::<usize>() % extents[index];
        let starts = n.graph().generate(&[pixels, 1, 1], DataType::F32, |pixel| {
            Value::Int((along(pixel, &size) * axis.stride) as i64 - axis.padding[0] as i64)
        })?;
        let steps = n
            .graph()
            .generate(&[taps, 1], DataType::F32, |tap| Value::Int((along(tap, &window) * axis.dilation) as i64))?;
        let offset = n.graph().narrow(offsets, 3, index..index + 1)?;
        let within = n.add(Binary::Add, &[offset, steps])?;
        places.push(n.add(Binary::Add, &[within, starts])?);
    }
    let x = n.reshape(x, &[&[images, shape[1] / parts], &shape[2..]].concat())?;
    let mut columns =
        Sampler { interpolation: Interpolation::Linear, outside: Outside::Zeros }.sample(n, x, &places)?;
    if n.optional(4).is_some() {
        let mask = by_tap(n, 4, 1)?;
        columns = n.add(Binary::Mul, &[columns, mask])?;
    }

    let parted = n.reshape(columns, &[shape[0], parts, pixels, taps, shape[1] / parts])?;
    let moved = n.transpose(parted, &[0, 2, 3, 1, 4])?;
    let joined = n.reshape(moved, &[shape[0], pixels, taps, shape[1]])?;
    let mut inputs =
        vec![n.transpose(joined, &[0, 3, 1, 2])?, n.reshape(filter, &[filter_shape[0], filter_shape[1], 1, taps])?];
    inputs.extend(n.optional(3));
    let result = if inputs[1..].iter().all(|&input| n.is_constant(input)) {
        let mut conv = Conv2d::new(Sweep::default());
        conv.groups = groups;
        n.graph().conv2d(conv, &inputs)?
    } else {
        let mut conv = Conv3d::new(Sweep3d::default());
        conv.groups = groups;
        n.add(conv, &inputs)?
    };
    n.reshape(result, &[&[shape[0], filter_shape[0]], &size[..]].concat())
}
