//! Reductions and running totals.

use bamako_core::MAX_RANK;
use bamako_kernels::{ArgExtreme, AxisSet, Binary, Reduce, Reduction, Unary};

use super::{elementwise::or_zero, high_rank, shapes::without};
use crate::{
    DataType, Error, TensorId,
    graph::Cumulative,
    import::onnx::{Node, invalid, node::axes},
};

pub fn plain(n: &mut Node, reduction: Reduction) -> Result<TensorId, Error> {
    along_axes(n, |n, x, axes| n.add(Reduce::new(reduction, axes), &[x]))
}

pub fn l1(n: &mut Node) -> Result<TensorId, Error> {
    along_axes(n, |n, x, axes| sum_of(n, Unary::Abs, x, axes))
}

pub fn log_sum(n: &mut Node) -> Result<TensorId, Error> {
    along_axes(n, |n, x, axes| {
        let x = n.cast(x, DataType::F32)?;
        let sum = n.add(Reduce::new(Reduction::Sum, axes), &[x])?;
        n.add(Unary::Log, &[sum])
    })
}

pub fn log_sum_exp(n: &mut Node) -> Result<TensorId, Error> {
    along_axes(n, |n, x, axes| {
        let x = n.cast(x, DataType::F32)?;
        let largest = n.add(Reduce::new(Reduction::Max, axes), &[x])?;
        let size = n.add(Unary::Abs, &[largest])?;
        let finite = n.with(Binary::Less, size, f32::INFINITY)?;
        let shift = or_zero(n, finite, largest)?;
        let shifted = n.add(Binary::Sub, &[x, shift])?;
        let sum = sum_of(n, Unary::Exp, shifted, axes)?;
        let logarithm = n.add(Unary::Log, &[sum])?;
        n.add(Binary::Add, &[logarithm, shift])
    })
}

pub fn sum_of(n: &mut Node, function: Unary, x: TensorId, axes: AxisSet) -> Result<TensorId, Error> {
    let terms = n.add(function, &[x])?;
    n.add(Reduce::new(Reduction::Sum, axes), &[terms])
}

fn along_axes(
    n: &mut Node,
    reduce: impl FnOnce(&mut Node, TensorId, AxisSet) -> Result<TensorId, Error>,
) -> Result<TensorId, Error> {
    let (x, shape) = (n.input(0)?, n.dimensions(n.input(0)?)?);
    let mut reduced = axes(&n.setting("axes", 1)?.unwrap_or_default(), shape.len())?;
    if !n.attributes.flag("noop_with_empty_axes", false) && reduced.is_empty() {
        reduced = (0..shape.len()).collect();
    }
    let is_reduced = |axis: usize| reduced.contains(&axis);
    let (x, set) = if shape.len() > MAX_RANK {
        let runs = high_rank::runs(&shape, is_reduced)?;
        let set = AxisSet::new((0..runs.len()).filter(|&run| is_reduced(runs[run][0])));
        (n.view(x, &high_rank::merged(&shape, &runs))?, set)
    } else {
        (x, AxisSet::new(reduced.iter().copied()))
    };
    let result = reduce(n, x, set)?;
    let result = n.cast(result, n.data_type(x)?)?;
    let kept: Vec<_> = (0..shape.len()).map(|axis| if is_reduced(axis) { 1 } else { shape[axis] }).collect();
    let result = n.view(result, &kept)?;
    keeping_dimensions(n, result, &reduced)
}

fn keeping_dimensions(n: &mut Node, x: TensorId, reduced: &[usize]) -> Result<TensorId, Error> {
    if n.attributes.flag("keepdims", true) { Ok(x) } else { n.view(x, &without(&n.dimensions(x)?, reduced)) }
}

pub fn arg_extreme(n: &mut Node, largest: bool) -> Result<TensorId, Error> {
    let (axis, last) = (n.axis(0)?, n.attributes.flag("select_last_index", false));
    let indices = n.add(ArgExtreme::new(axis, largest).preferring_last(last), &[n.input(0)?])?;
    let indices = n.cast(indices, DataType::I64)?;
    keeping_dimensions(n, indices, &[axis])
}

pub fn hardmax(n: &mut Node) -> Result<TensorId, Error> {
    let (x, shape) = n.input_with_shape(0)?;
    let row = super::normalize::softmax_axes(n)?;
    let parts = [&shape[..row.start], &shape[row.clone()], &shape[row.end..]].map(|part| part.iter().product());
    let rows = n.reshape(x, &parts)?;
    let best = n.add(ArgExtreme::new(1, true), &[rows])?;
    let places = n.graph().iota(parts[1], 1, DataType::I32)?;
    let hot = n.add(Binary::Equal, &[best, places])?;
    let hot = n.cast(hot, n.data_type(x)?)?;
    n.reshape(hot, &shape)
}

pub fn cumulative(n: &mut Node, function: Binary) -> Result<TensorId, Error> {
    let (x, shape) = n.input_with_shape(0)?;
    let axis = shape.axis(n.scalar(1)?.ok_or_else(|| invalid("the axis is missing"))?.int())?;
    let [exclusive, reverse] = ["exclusive", "reverse"].map(|name| n.attributes.flag(name, false));
    n.graph().cumulative(Cumulative { function, axis, exclusive, reverse }, x)
}
