//! Operators that join, cut, pad and pick elements.

use bamako_core::{DataType, Position};
use bamako_kernels::{Combine, Concat, Gather, Pad, Padding, Scatter, Value};

use super::shapes::with_new_axis;
use crate::{
    TensorId,
    graph::{is_quantized, quantization_of},
    import::tflite::{
        error::{Result, invalid},
        node::{Node, options, size},
        schema::MirrorPadMode,
    },
};

fn concat(node: &mut Node, parts: &[TensorId], axis: usize) -> Result<TensorId> {
    let output = node.output()?;
    let mut on_one_scale = |&x: &TensorId| -> Result<TensorId> {
        let element = node.info(x)?.element();
        if element == output || !(is_quantized(element) && is_quantized(output)) {
            return Ok(x);
        }
        // TFLite rescales the parts in floats, unlike its QUANTIZE.
        let (scale, zero) = (
            quantization_of(element).scale * (1.0 / quantization_of(output).scale),
            quantization_of(element).zero_point,
        );
        let rescaled = |steps: i32| ((steps + zero) as f32 * scale - zero as f32 * scale).round() as i32;
        Ok(node.graph().lookup_table(x, output, rescaled)?)
    };
    let parts = parts.iter().map(&mut on_one_scale).collect::<Result<Vec<_>>>()?;
    node.add(Concat::new(axis), &parts)
}

pub(super) fn concatenation(node: &mut Node) -> Result<TensorId> {
    let (first, parts) = (node.input(0)?, node.inputs()?);
    let options = options!(node, ConcatenationOptions)?;
    let axis = node.shape(first)?.axis(options.axis()?.into())?;
    let y = concat(node, &parts, axis)?;
    node.fused_activation(y, options.fused_activation_function()?)
}

pub(super) fn pack(node: &mut Node) -> Result<TensorId> {
    let axis = options!(node, PackOptions)?.axis()?.into();
    let raised = node.inputs()?.into_iter().map(|x| with_new_axis(node, x, axis));
    let (parts, axes): (Vec<_>, Vec<_>) = raised.collect::<Result<_>>()?;
    concat(node, &parts, axes.first().copied().unwrap_or(0))
}

fn split_along(node: &mut Node, x: TensorId, axis: usize, lengths: &[usize]) -> Result<Vec<TensorId>> {
    if lengths.iter().fold(0, |sum: usize, &length| sum.saturating_add(length)) != node.shape(x)?[axis] {
        return invalid("the parts must add up to the axis that is cut");
    }
    let mut end = 0;
    let part = |&length: &usize| {
        end += length;
        node.slice(x, axis, end - length, length)
    };
    lengths.iter().map(part).collect()
}

pub(super) fn unpack(node: &mut Node) -> Result<Vec<TensorId>> {
    let x = node.input(0)?;
    let axis = node.shape(x)?.axis(options!(node, UnpackOptions)?.axis()?.into())?;
    let mut shape = node.shape(x)?.to_vec();
    shape.remove(axis);
    split_along(node, x, axis, &vec![1; node.operator.outputs.len()])?
        .into_iter()
        .map(|part| node.reshape(part, &shape))
        .collect()
}

pub(super) fn split(node: &mut Node) -> Result<Vec<TensorId>> {
    let (x, parts) = (node.input(1)?, node.operator.outputs.len());
    let axis = node.axis(0, x)?;
    split_along(node, x, axis, &vec![node.shape(x)?[axis] / parts.max(1); parts])
}

pub(super) fn split_v(node: &mut Node) -> Result<Vec<TensorId>> {
    let x = node.input(0)?;
    let (lengths, axis) = (node.ints(1)?, node.axis(2, x)?);
    let rest = lengths.iter().flat_map(|&length| size(length)).fold(node.shape(x)?[axis], usize::saturating_sub);
    let lengths = lengths.iter().map(|&length| if length == -1 { Ok(rest) } else { size(length) });
    split_along(node, x, axis, &lengths.collect::<Result<Vec<_>>>()?)
}

fn padded(node: &mut Node, x: TensorId, padding: Padding) -> Result<TensorId> {
    let (paddings, mut before, mut after) = (node.paddings(1)?, Position::default(), Position::default());
    if paddings.len() != node.shape(x)?.rank() {
        return invalid("there must be two paddings for each axis");
    }
    paddings.iter().enumerate().for_each(|(axis, margin)| [before[axis], after[axis]] = *margin);
    node.add(Pad::new(before, after, padding), &[x])
}

pub(super) fn pad(node: &mut Node) -> Result<TensorId> {
    let value =
        if node.has(2) { node.value(2)? } else { Value::Int(quantization_of(node.output()?).zero_point.into()) };
    let x = node.input(0)?;
    padded(node, x, Padding::Constant(value.cast(node.info(x)?.data_type())))
}

pub(super) fn mirror_pad(node: &mut Node) -> Result<TensorId> {
    let x = node.input(0)?;
    let padding = match options!(node, MirrorPadOptions)?.mode()? {
        MirrorPadMode::Reflect => Padding::Reflect,
        MirrorPadMode::Symmetric => Padding::Symmetric,
    };
    padded(node, x, padding)
}

pub(super) fn gather(node: &mut Node) -> Result<TensorId> {
    let (x, indices) = (node.input(0)?, node.input(1)?);
    let options = options!(node, GatherOptions)?;
    let mut gather = Gather::along(node.shape(x)?.axis(options.axis()?.into())?);
    let batch_axes = i64::from(options.batch_dims()?);
    gather.batch_axes =
        size(if batch_axes < 0 { batch_axes + node.shape(indices)?.rank() as i64 } else { batch_axes })?;
    // A loop's counter picks one slice, which needs no launch.
    let fixed = node.graph().known(indices).and_then(|mut values| usize::try_from(values.next()?.int()).ok());
    let has_length = node.graph().extent(x, gather.axis)?.length.is_some();
    if let Some(index) = fixed.filter(|_| !has_length && node.shape(indices).is_ok_and(|shape| shape.rank() == 0)) {
        return Ok(node.graph().pick(x, gather.axis, index)?);
    }
    node.add(gather, &[x, indices])
}

pub(super) fn gather_nd(node: &mut Node) -> Result<TensorId> {
    let inputs = node.inputs()?;
    node.add(Gather::tuples(0), &inputs)
}

/// Adds the updates to zeros. TFLite adds stored values, whatever their quantization is.
pub(super) fn scatter_nd(node: &mut Node) -> Result<TensorId> {
    let (indices, updates, shape, output) = (node.input(0)?, node.input(1)?, node.sizes(2)?, node.output()?);
    let (graph, data_type) = (node.graph(), output.data_type());
    let (zeros, updates) = (graph.filled(&shape, data_type, Value::Int(0))?, graph.cast(updates, data_type)?);
    let sums = graph.scatter(Scatter::tuples(Combine::Add), [zeros, indices, updates])?;
    Ok(graph.cast(sums, output)?)
}

pub(super) fn embedding_lookup(node: &mut Node) -> Result<TensorId> {
    let small = if node.output()?.data_type() == DataType::F32 { node.small_matrix(1, 0)? } else { None };
    let operands = [small.map_or_else(|| node.input(1), Ok)?, node.input(0)?];
    let rows = node.add(Gather::along(0), &operands)?;
    if node.output()?.data_type() == DataType::F32 { node.dequantize(rows) } else { Ok(rows) }
}

pub(super) fn tile(node: &mut Node) -> Result<TensorId> {
    let (x, repeats) = (node.input(0)?, node.sizes(1)?);
    Ok(node.graph().tile(x, &repeats)?)
}

pub(super) fn depth_to_space(node: &mut Node) -> Result<TensorId> {
    let x = node.input(0)?;
    let block = size(options!(node, DepthToSpaceOptions)?.block_size()?)?;
    Ok(node.graph().depth_to_space(x, block, false)?)
}

pub(super) fn space_to_depth(node: &mut Node) -> Result<TensorId> {
    let x = node.input(0)?;
    let block = size(options!(node, SpaceToDepthOptions)?.block_size()?)?;
    Ok(node.graph().space_to_depth(x, block)?)
}

pub(super) fn batch_and_space(node: &mut Node, to_space: bool) -> Result<TensorId> {
    let (x, block, paddings) = (node.input(0)?, node.sizes(1)?, node.paddings(2)?);
    let graph = node.graph();
    Ok(if to_space { graph.batch_to_space(x, &block, &paddings) } else { graph.space_to_batch(x, &block, &paddings) }?)
}
