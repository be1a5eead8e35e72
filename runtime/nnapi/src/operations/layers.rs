//! Operations that do arithmetic.

use bamako_model::{
    Activation, Binary, Border, Pooling, Sweep, TensorId,
    kernels::{
        AxisSet, Conv2d, Coordinates, Depthwise, Elementwise, Formula, FullyConnected, LocalResponse, Normalization,
        Normalize, Pool2d, Reduce, Reduction, Resize, Rounding, Sampling, Softmax,
    },
};

use super::Node;
use crate::error::{Result, bad_data, require};

pub const RELU1: Activation = Activation::Clamp { min: -1.0, max: 1.0 };

const SAME: i64 = 1;
const VALID: i64 = 2;

/// The padding starts at input `first` and ends at input `stride`.
fn sweep(node: &Node, first: usize, stride: usize, window: [usize; 2]) -> Result<Sweep> {
    let (sweep, [_, height, width, _]) = (Sweep::default().with_stride(node.height_width(stride)?), node.extents(0)?);
    if stride - first == 4 {
        let [left, right, top, bottom] = [0, 1, 2, 3].map(|side| node.size(first + side));
        return Ok(sweep.with_padding(Border { left: left?, right: right?, top: top?, bottom: bottom? }));
    }
    match node.int(first)? {
        SAME => Ok(sweep.same([height, width], window)),
        VALID => Ok(sweep),
        code => bad_data(format_args!("{code} is no padding code")),
    }
}

pub fn conv(node: &mut Node) -> Result<TensorId> {
    let [_, height, width, _] = node.extents(1)?;
    let mut conv = Conv2d::new(sweep(node, 3, node.last() - 2, [height, width])?);
    conv.output = Some(node.output);
    let y = node.add(conv, &[node.input(0)?, node.input(1)?, node.input(2)?])?;
    node.fused_activation(y)
}

pub fn depthwise(node: &mut Node) -> Result<TensorId> {
    let ([_, _, _, channels], [_, height, width, outputs]) = (node.extents(0)?, node.extents(1)?);
    let multiplied = channels.checked_mul(node.size(node.last() - 1)?);
    require(multiplied == Some(outputs), "the filter's depth must be the input's times the multiplier")?;
    let mut depthwise = Depthwise::new(sweep(node, 3, node.last() - 3, [height, width])?);
    depthwise.output = Some(node.output);
    let filter = node.graph.transpose(node.input(1)?, &[3, 1, 2, 0])?;
    let y = node.add(depthwise, &[node.input(0)?, filter, node.input(2)?])?;
    node.fused_activation(y)
}

pub fn fully_connected(node: &mut Node) -> Result<TensorId> {
    let [_, depth] = node.extents(1)?;
    let rows = node.reshape(node.input(0)?, &[node.shape(0)?.elements() / depth.max(1), depth])?;
    let mut layer = FullyConnected::default();
    layer.output = Some(node.output);
    let y = node.add(layer, &[rows, node.input(1)?, node.input(2)?])?;
    node.fused_activation(y)
}

pub fn pool(node: &mut Node, pooling: Pooling) -> Result<TensorId> {
    let window = node.height_width(node.last() - 2)?;
    let y = node.apply(Pool2d::new(pooling, window, sweep(node, 1, node.last() - 4, window)?))?;
    node.fused_activation(y)
}

pub fn resize(node: &mut Node) -> Result<TensorId> {
    node.apply(Resize::new(node.height_width(1)?, Coordinates::Asymmetric, Sampling::Linear))
}

pub fn arithmetic(node: &mut Node, function: Binary) -> Result<TensorId> {
    let y = node.graph.binary(function, [node.input(0)?, node.input(1)?], node.output)?;
    node.fused_activation(y)
}

/// A function that is the same in integers on every device, or that takes no quantized input.
pub fn unary(node: &mut Node, formula: impl Into<Formula>) -> Result<TensorId> {
    node.apply(Elementwise::giving(formula, node.output))
}

/// A function that is looked up for quantized tensors.
pub fn unary_lut(node: &mut Node, formula: impl Into<Formula>) -> Result<TensorId> {
    Ok(node.graph.map(formula, node.input(0)?, node.output)?)
}

pub fn dequantize(node: &mut Node) -> Result<TensorId> {
    unary(node, Formula::Convert(Rounding::Away))
}

pub fn softmax(node: &mut Node) -> Result<TensorId> {
    let mut softmax = Softmax::along(node.shape(0)?.axis(-1)?);
    softmax.beta = node.float(1)?;
    require(softmax.beta > 0.0, "beta must be positive")?;
    Ok(node.graph.on_reals(softmax, node.input(0)?, node.output)?)
}

pub fn l2_normalization(node: &mut Node) -> Result<TensorId> {
    let axes = AxisSet::new([node.shape(0)?.axis(-1)?]);
    node.apply(Normalize::new(Normalization::L2, axes, 1e-6))
}

pub fn local_response_normalization(node: &mut Node) -> Result<TensorId> {
    let (axis, reach) = (node.shape(0)?.axis(-1)?, [node.size(1)?; 2]);
    node.apply(LocalResponse::new(axis, reach, node.float(2)?, node.float(3)?, node.float(4)?))
}

pub fn mean(node: &mut Node) -> Result<TensorId> {
    let (shape, axes) = (node.shape(0)?, AxisSet::new(node.axes(1)?));
    let y = node.graph.reduce(node.input(0)?, Reduce::new(Reduction::Mean, axes), node.output)?;
    let kept: Vec<_> = (0..shape.rank()).filter(|&axis| !axes.contains(axis)).map(|axis| shape[axis]).collect();
    if node.int(2)? > 0 { Ok(y) } else { node.reshape(y, &kept) }
}
