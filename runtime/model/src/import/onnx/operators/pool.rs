//! Pooling over windows and over whole images.

use bamako_kernels::{AxisSet, Binary, MaxPoolIndices, Pool2d, Pool3d, Pooling, Reduce, Reduction, Unary};

use super::conv::{AutoPad, WindowAxis, as_image, like_input, list, pair, sweep, sweep3d, triple};
use crate::{
    DataType, Error, TensorId,
    graph::no_rule_for_lengths,
    import::onnx::{Node, require, unsupported},
};

pub fn pool(n: &mut Node, pooling: Pooling) -> Result<TensorId, Error> {
    let (x, is_column_major) = (n.input(0)?, n.attributes.flag("storage_order", false));
    if pooling == Pooling::Max && n.is_output_used(1) {
        let (window_axes, mode) = WindowAxis::padded(n, &window(n)?)?;
        let mut indices =
            MaxPoolIndices::new(pool3d(pooling, triple(&window_axes, WindowAxis::FLAT)?, rounds_up(n, mode)));
        indices.column_major = is_column_major;
        let indices = n.add(indices, &[x])?;
        let indices = n.cast(indices, DataType::I64)?;
        n.set_output(1, indices)?;
    }
    sliding_window(n, x, pooling, n.attributes.flag("count_include_pad", false))
}

pub fn lp(n: &mut Node) -> Result<TensorId, Error> {
    if n.attributes.flag("ceil_mode", false) {
        return Err(unsupported("`ceil_mode` is not supported"));
    }
    let taps: f32 = window(n)?.iter().map(|&size| size as f32).product();
    norm(n, |n, powers| {
        let mean = sliding_window(n, powers, Pooling::Average, true)?;
        n.with(Binary::Mul, mean, taps)
    })
}

pub fn global(n: &mut Node, reduction: Reduction) -> Result<TensorId, Error> {
    over_image(n, n.input(0)?, reduction)
}

pub fn global_lp(n: &mut Node) -> Result<TensorId, Error> {
    norm(n, |n, powers| over_image(n, powers, Reduction::Sum))
}

fn over_image(n: &mut Node, x: TensorId, reduction: Reduction) -> Result<TensorId, Error> {
    n.add(Reduce::new(reduction, AxisSet::new(2..n.shape(x)?.rank())), &[x])
}

fn norm(n: &mut Node, sum: impl FnOnce(&mut Node, TensorId) -> Result<TensorId, Error>) -> Result<TensorId, Error> {
    let p = n.attributes.int("p").unwrap_or(2) as f32;
    require(p > 0.0, "`p` must be positive")?;
    let sizes = n.add(Unary::Abs, &[n.input(0)?])?;
    let powers = n.with(Binary::Pow, sizes, p)?;
    let total = sum(n, powers)?;
    n.with(Binary::Pow, total, p.recip())
}

fn window(n: &Node) -> Result<Vec<usize>, Error> {
    list(n, "kernel_shape", n.input_with_shape(0)?.1.rank().saturating_sub(2), 0)
}

fn rounds_up(n: &Node, mode: AutoPad) -> bool {
    n.attributes.flag("ceil_mode", false) && mode == AutoPad::Explicit
}

fn pool3d(pooling: Pooling, window_axes: [WindowAxis; 3], ceil: bool) -> Pool3d {
    let mut pool = Pool3d::new(pooling, window_axes.map(|window_axis| window_axis.window), sweep3d(window_axes));
    pool.ceil = ceil;
    pool
}

fn sliding_window(n: &mut Node, mut x: TensorId, pooling: Pooling, count_padding: bool) -> Result<TensorId, Error> {
    let (window_axes, mode) = WindowAxis::padded(n, &window(n)?)?;
    let ceil = rounds_up(n, mode);
    let over = |window_axes: [WindowAxis; 2]| {
        let mut pool = Pool2d::new(pooling, window_axes.map(|window_axis| window_axis.window), sweep(window_axes));
        (pool.ceil, pool.count_padding) = (ceil, count_padding);
        pool
    };
    if let Ok(window_axes) = pair(&window_axes, WindowAxis::FLAT) {
        let (mut image, mut pool) = (as_image(n, x)?, over(window_axes));
        if mode.is_same() {
            let odd_behind = mode == AutoPad::SameUpper;
            image = n.graph().keep_same_padding(image, &mut pool.sweep, pool.window, Some(pooling), odd_behind)?;
        }
        let pooled = n.add(pool, &[image])?;
        return like_input(n, pooled);
    }
    if let Ok(window_axes) = triple(&window_axes, WindowAxis::FLAT) {
        // ONNX's own test of this form counts what hangs over the padding, and ONNX Runtime does not.
        if ceil && count_padding && window_axes.iter().any(|window_axis| window_axis.dilation > 1) {
            return Err(unsupported("`ceil_mode` with `count_include_pad` is not supported in a dilated volume"));
        }
        let mut pool = pool3d(pooling, window_axes, ceil);
        pool.count_padding = count_padding;
        return n.add(pool, &[x]);
    }
    if n.graph().has_lengths(x) {
        return Err(no_rule_for_lengths());
    }
    if ceil && count_padding {
        return Err(unsupported("`ceil_mode` with `count_include_pad` is supported in at most three dimensions"));
    }
    // A maximum or a mean over a box can be taken along one axis after another.
    for (axis, window_axis) in (2..).zip(window_axes) {
        let shape = n.shape(x)?;
        let lines =
            n.reshape(x, &[1, shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()])?;
        let pooled = n.add(over([window_axis, WindowAxis::FLAT]), &[lines])?;
        x = n.reshape(pooled, &shape.with_extent(axis, n.shape(pooled)?[2])?)?;
    }
    Ok(x)
}
