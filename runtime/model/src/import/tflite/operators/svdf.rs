//! `SVDF`: filters over the features of one frame, and then over the last results of each filter, which are its state.

use bamako_core::DataType;
use bamako_kernels::{AxisSet, Binary, Concat, Reduce, Reduction};

use super::{
    recurrent::{set_state, state_input},
    weighted::Weighted,
};
use crate::{
    TensorId,
    graph::quantization_of,
    import::tflite::{
        error::{Result, invalid, unsupported},
        node::{Node, activation, options, size},
    },
};

const FEATURE_WEIGHTS: usize = 1;
const TIME_WEIGHTS: usize = 2;
const BIAS: usize = 3;
const STATE: usize = 4;

pub(super) fn svdf(node: &mut Node) -> Result<TensorId> {
    let (x, options, output) = (node.input(0)?, options!(node, SvdfOptions)?, node.output()?);
    let (rank, input) = (size(options.rank()?)?, node.info(x)?);
    let (&[batch, _], &[filters, memory @ 1..=usize::MAX]) =
        (&*input.shape(), &*node.declared(TIME_WEIGHTS)?.extents()?)
    else {
        return invalid("the input and the weights over time must be matrices");
    };
    if rank == 0 || !filters.is_multiple_of(rank) {
        return invalid("the rank must divide the number of filters");
    }
    let is_float = input.data_type().is_float();
    if !is_float && input.data_type() != DataType::I8 {
        return unsupported(format!("an input of {}", input.data_type()));
    }
    let mut weights = |input: usize| if is_float { node.float_constant(input) } else { node.constant(input) };
    let (features, times) = (weights(FEATURE_WEIGHTS)?, weights(TIME_WEIGHTS)?);
    let (past, bias) = (state_input(node, STATE, batch)?, node.optional(BIAS)?);
    let (state, summed) = (node.info(past)?.element(), if is_float { DataType::F32 } else { DataType::I32 });
    let [input_scale, feature_scale, time_scale, state_scale, output_scale] =
        [input.element(), node.info(features)?.element(), node.info(times)?.element(), state, output]
            .map(|element| f64::from(quantization_of(element).scale));

    let graph = node.graph();
    let mut latest = Weighted::FullyConnected.add(graph, &[x, features], summed)?;
    if !is_float {
        latest = graph.rescale(latest, input_scale * feature_scale / state_scale, state)?;
    }
    let (past, latest) =
        (graph.reshape(past, &[batch, filters, memory])?, graph.reshape(latest, &[batch, filters, 1])?);
    let kept = graph.narrow(past, 2, 1..memory)?;
    let history = graph.add(Concat::new(2), &[kept, latest])?;
    let operands =
        if is_float { [history, times] } else { [graph.subtract_zero_point(history)?, graph.cast(times, summed)?] };
    let products = graph.add(Binary::Mul, &operands)?;
    let products = graph.reshape(products, &[batch, filters / rank, rank * memory])?;
    let sums = graph.add(Reduce::new(Reduction::Sum, AxisSet::new([2])), &[products])?;
    let sums = graph.pick(sums, 2, 0)?;
    let sums = bias.map_or(Ok(sums), |bias| graph.add(Binary::Add, &[sums, bias]))?;
    let y = match is_float {
        true => graph.add(activation(options.fused_activation_function()?), &[sums])?,
        // TFLite's integer kernel applies no activation, and leaves a ReLU to the output's range.
        false => graph.rescale(sums, state_scale * time_scale / output_scale, output)?,
    };
    let next = graph.reshape(history, &[batch, filters * memory])?;
    set_state(node, STATE, Some(next)).map(|()| y)
}
