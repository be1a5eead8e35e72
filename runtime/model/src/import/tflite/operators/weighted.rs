//! What convolutions and fully connected layers share: their operands, and their form for each type.

use bamako_core::{DataType, Element};
use bamako_kernels::{Binary, Conv2d, Depthwise, FullyConnected, TransposedConv2d, Value};

use super::int16::{
    is_int16,
    products::{Rounding, matmul_sums, requantize, sums},
};
use crate::{
    Error, Graph, TensorId,
    graph::quantization_of,
    import::tflite::{
        error::{Result, invalid, unsupported},
        node::Node,
        schema::TensorType,
    },
};

/// A layer whose result has no type yet.
#[derive(Clone, Copy)]
pub(super) enum Weighted {
    Conv(Conv2d),
    Depthwise(Depthwise),
    Transposed(TransposedConv2d),
    FullyConnected,
}

impl Weighted {
    pub fn add(self, graph: &mut Graph, operands: &[TensorId], output: impl Into<Element>) -> Result<TensorId, Error> {
        let output = Some(output.into());
        match self {
            Self::Conv(mut layer) => {
                layer.output = output;
                graph.conv2d(layer, operands)
            }
            Self::Depthwise(mut layer) => {
                layer.output = output;
                graph.add(layer, operands)
            }
            Self::Transposed(mut layer) => {
                layer.output = output;
                graph.add(layer, operands)
            }
            Self::FullyConnected => {
                let mut layer = FullyConnected::default();
                (layer.output, layer.round_once) = (output, true);
                graph.add(layer, operands)
            }
        }
    }
}

/// `x`, the filter, the bias and the scales, as the convolutions take them. The filter's `axis` holds its outputs.
/// A float input makes all of them floats, however the weights are stored.
pub(super) fn operands(node: &mut Node, x: TensorId, [filter, bias]: [usize; 2], axis: usize) -> Result<Vec<TensorId>> {
    let (declared, is_float) = (node.declared(filter)?, node.info(x)?.data_type().is_float());
    let per_channel = !is_float && declared.is_per_channel()? && !declared.data.is_empty();
    let weights = if per_channel {
        if declared.channel_axis()? != axis {
            return invalid(format!("the filter's scales must run along its output channels, axis {axis}"));
        }
        if declared.zero_points.iter().any(|&zero_point| zero_point != declared.zero_points[0]) {
            return unsupported("a filter with a zero point for each channel");
        }
        declared.stored(node.graph(), Element::quantized(declared.data_type()?, 1.0, declared.zero_point(0)?)?)?
    } else if is_float {
        node.float_constant(filter)?
    } else {
        node.constant(filter)?
    };
    let (mut operands, outputs) = (vec![x, weights], node.shape(weights)?.extent(axis)?);
    if node.has(bias) {
        let bias = node.constant(bias)?;
        operands.push(node.reshape(bias, &[outputs])?);
    } else if per_channel {
        operands.push(node.graph().values(&[outputs], DataType::I32, &vec![Value::Int(0); outputs])?);
    }
    if per_channel {
        operands.push(node.graph().floats(&[outputs], &declared.scales)?);
    }
    Ok(operands)
}

/// Adds the layer over its [`operands`]. With 16-bit activations, its sums have the type of the input `bias` or, where
/// there is none, the `bias_type` of its options.
pub(super) fn weighted(
    node: &mut Node,
    layer: Weighted,
    operands: &[TensorId],
    bias: usize,
    bias_type: i8,
) -> Result<TensorId> {
    let [x, filter] = [node.info(operands[0])?.element(), node.info(operands[1])?.element()];
    let output = node.output()?;
    if !is_int16(x) && !is_int16(output) {
        return Ok(layer.add(node.graph(), operands, output)?);
    }
    let bias_type = if node.has(bias) { node.declared(bias)?.type_code } else { bias_type };
    let rounding = match layer {
        Weighted::FullyConnected => Rounding::Once,
        _ if is_int16(x) && bias_type != TensorType::Int32 as i8 => Rounding::Wide,
        _ => Rounding::Twice,
    };
    let graph = node.graph();
    let mut total = match layer {
        Weighted::FullyConnected if is_int16(filter) => {
            let columns = graph.transpose(operands[1], &[1, 0])?;
            matmul_sums(graph, operands[0], columns)?
        }
        _ => sums(graph, operands[0], |graph, bytes| layer.add(graph, &[bytes, operands[1]], DataType::I32))?,
    };
    if let Some(&bias) = operands.get(2) {
        let bias = graph.cast(bias, DataType::I64)?;
        total = graph.add(Binary::Add, &[total, bias])?;
    }
    let scales = operands.get(3).and_then(|&scales| graph.known(scales));
    let scales = scales.map_or(vec![quantization_of(filter).scale], |scales| scales.map(Value::float).collect());
    let [from, to] = [x, output].map(|element| f64::from(quantization_of(element).scale));
    let factors: Vec<_> = scales.into_iter().map(|scale| from * f64::from(scale) / to).collect();
    Ok(requantize(graph, total, &factors, rounding, output)?)
}
