//! LSTMs and plain recurrent layers. Their state, which TFLite keeps in variables, starts as zeros, is an input or is kept.

use bamako_kernels::{Activation, Concat, Value, View};

use super::quantized_lstm;
use crate::{
    Cell, Coupling, Recurrent, RecurrentState, TensorId,
    graph::quantization_of,
    import::tflite::{
        error::{Result, invalid, unsupported},
        node::{Node, activation, options},
        schema::{ActivationFunctionType, LstmKernelType},
    },
};

/// One direction of a layer, and the inputs that hold its hidden state and its cell.
struct Direction(Recurrent, Vec<usize>);

/// The options that the three LSTM operators share. A clip of 0 is none.
#[derive(Clone, Copy)]
pub(super) struct CellOptions {
    activation: ActivationFunctionType,
    pub cell_clip: f32,
    pub projection_clip: f32,
}

/// The 17 inputs from `first` on: the input's and the state's weights, three peepholes, the biases, and a projection
/// with its bias. The gates come as input, forget, candidate, output.
fn lstm_direction(node: &mut Node, first: usize, state: usize, options: CellOptions) -> Result<Direction> {
    let is_coupled = !node.has(first);
    let mut stacked = |first: usize| {
        let gates = [usize::from(is_coupled), 3, 1, 2].map(|gate| node.float_constant(first + gate));
        node.add(Concat::new(0), &gates.into_iter().collect::<Result<Vec<_>>>()?)
    };
    let cell = Cell::Lstm(if is_coupled { Coupling::InputFromForget } else { Coupling::Separate });
    let mut layer = Recurrent::new(cell, stacked(first)?, stacked(first + 4)?);
    layer.input_weights.1 = Some(stacked(first + 11)?);

    let mut optional = |input: usize| node.has(first + input).then(|| node.float_constant(first + input)).transpose();
    layer.peepholes = [optional(8)?, optional(10)?, optional(9)?];
    let (projection, bias) = (optional(15)?, optional(16)?);
    layer.projection = projection.map(|weights| (weights, bias));
    layer.activations = [Activation::Sigmoid, activation(options.activation), activation(options.activation)];
    let clip = |bound: f32| (bound > 0.0).then_some(bound);
    layer.cell_clip = clip(options.cell_clip);
    layer.hidden_clip = clip(options.projection_clip).filter(|_| projection.is_some());
    Ok(Direction(layer, vec![state, state + 1]))
}

/// The 4 inputs from `first` on: the input's and the state's weights, the bias and the state.
fn rnn_direction(node: &mut Node, first: usize, function: ActivationFunctionType) -> Result<Direction> {
    let mut layer = Recurrent::new(Cell::Plain, node.float_constant(first)?, node.float_constant(first + 1)?);
    layer.input_weights.1 = Some(node.float_constant(first + 2)?);
    layer.activations[0] = activation(function);
    Ok(Direction(layer, vec![first + 3]))
}

/// The value of an input that holds a layer's state, as (batch, width).
pub(super) fn state_input(node: &mut Node, input: usize, batch: usize) -> Result<TensorId> {
    let declared = node.declared(input)?;
    if declared.is_variable && node.importer.options.keep_state {
        if node.scope.states.is_none() {
            return unsupported("keeping the state of a recurrent layer inside a loop or a branch");
        }
        if let [_, width] = declared.extents()?[..] {
            node.scope.begin_state(node.operator.inputs[input], &[batch, width], &mut node.importer.graph)?;
        }
    }
    let value = node.input(input)?;
    let (shape, element) = (node.shape(value)?, node.info(value)?.element());
    // A variable is declared for the batch that the model was converted with.
    match shape[..] {
        [rows, width] if rows != batch && declared.is_variable && node.graph().is_constant(value) => {
            let zero = node.graph().values(&[], element, &[Value::Int(quantization_of(element).zero_point.into())])?;
            node.add(View::Broadcast(bamako_core::Shape::new(&[batch, width])?), &[zero])
        }
        _ => node.reshape(value, &[batch, shape.elements() / batch.max(1)]),
    }
}

/// Gives that input its next value, if it is a variable.
pub(super) fn set_state(node: &mut Node, input: usize, value: Option<TensorId>) -> Result<()> {
    if node.declared(input)?.is_variable {
        node.scope.set(node.operator.inputs[input], value);
    }
    Ok(())
}

fn run(node: &mut Node, Direction(layer, state): Direction, time_major: bool) -> Result<TensorId> {
    if !node.declared(0)?.data_type()?.is_float() {
        return unsupported("this recurrent layer on quantized inputs");
    }
    over_steps(node, &state, time_major, |node, x, first| Ok(node.graph().recurrent(&layer, x, first)?))
}

/// Runs `layer` over input 0, which is one step of (batch, features) or a sequence. It gets (steps, batch, features).
fn over_steps(
    node: &mut Node,
    state: &[usize],
    time_major: bool,
    layer: impl FnOnce(&mut Node, TensorId, RecurrentState) -> Result<(TensorId, RecurrentState)>,
) -> Result<TensorId> {
    let x = node.input(0)?;
    let (info, swapped) = (node.info(x)?, [1, 0, 2]);
    let x = match info.shape()[..] {
        [batch, features] => node.reshape(x, &[1, batch, features])?,
        [_, _, _] if time_major => x,
        [_, _, _] => node.graph().transpose(x, &swapped)?,
        _ => return invalid("the input must have 2 or 3 dimensions"),
    };
    let batch = node.shape(x)?[1];
    let mut initial = |input: Option<&usize>| input.map(|&input| state_input(node, input, batch)).transpose();
    let first = RecurrentState { hidden: initial(state.first())?, cell: initial(state.get(1))? };
    let (y, last) = layer(node, x, first)?;
    for (&input, value) in state.iter().zip([last.hidden, last.cell]) {
        set_state(node, input, value)?;
    }
    Ok(match info.rank() {
        2 => node.graph().pick(y, 0, 0)?,
        _ if time_major => y,
        _ => node.graph().transpose(y, &swapped)?,
    })
}

fn bidirectional(
    node: &mut Node,
    [forward, mut backward]: [Direction; 2],
    time_major: bool,
    merge: bool,
) -> Result<Vec<TensorId>> {
    backward.0.reverse = true;
    let outputs = vec![run(node, forward, time_major)?, run(node, backward, time_major)?];
    if merge { Ok(vec![node.add(Concat::new(2), &outputs)?]) } else { Ok(outputs) }
}

/// Refuses an operator that has any input from `first` on.
fn refuse_inputs_from(node: &Node, first: usize, what: &str) -> Result<()> {
    let is_given = |input: usize| node.declared(input).is_ok_and(|tensor| !tensor.shape.contains(&0));
    if (first..node.operator.inputs.len()).any(is_given) { unsupported(what) } else { Ok(()) }
}

fn unidirectional_lstm(node: &mut Node, cell: CellOptions, time_major: bool) -> Result<TensorId> {
    refuse_inputs_from(node, 20, "layer normalisation inside an LSTM")?;
    if !node.declared(0)?.data_type()?.is_float() {
        return over_steps(node, &[18, 19], time_major, |node, x, first| quantized_lstm::run(node, cell, x, first));
    }
    let direction = lstm_direction(node, 1, 18, cell)?;
    run(node, direction, time_major)
}

pub(super) fn lstm(node: &mut Node) -> Result<TensorId> {
    let options = options!(node, UnidirectionalSequenceLstmOptions)?;
    if options.diagonal_recurrent_tensors()? {
        return unsupported("diagonal recurrent weights");
    }
    let cell = CellOptions {
        activation: options.fused_activation_function()?,
        cell_clip: options.cell_clip()?,
        projection_clip: options.proj_clip()?,
    };
    unidirectional_lstm(node, cell, options.time_major()?)
}

pub(super) fn lstm_step(node: &mut Node) -> Result<TensorId> {
    let options = options!(node, LstmOptions)?;
    if options.kernel_type()? == LstmKernelType::Basic {
        return unsupported("the basic LSTM kernel");
    }
    let cell = CellOptions {
        activation: options.fused_activation_function()?,
        cell_clip: options.cell_clip()?,
        projection_clip: options.proj_clip()?,
    };
    unidirectional_lstm(node, cell, true)
}

pub(super) fn bidirectional_lstm(node: &mut Node) -> Result<Vec<TensorId>> {
    refuse_inputs_from(node, 39, "an auxiliary input")?;
    let options = options!(node, BidirectionalSequenceLstmOptions)?;
    let cell = CellOptions {
        activation: options.fused_activation_function()?,
        cell_clip: options.cell_clip()?,
        projection_clip: options.proj_clip()?,
    };
    let directions = [lstm_direction(node, 1, 35, cell)?, lstm_direction(node, 18, 37, cell)?];
    bidirectional(node, directions, options.time_major()?, options.merge_outputs()?)
}

pub(super) fn rnn(node: &mut Node) -> Result<TensorId> {
    let options = options!(node, SequenceRnnOptions)?;
    let direction = rnn_direction(node, 1, options.fused_activation_function()?)?;
    run(node, direction, options.time_major()?)
}

pub(super) fn rnn_step(node: &mut Node) -> Result<TensorId> {
    let direction = rnn_direction(node, 1, options!(node, RnnOptions)?.fused_activation_function()?)?;
    run(node, direction, true)
}

pub(super) fn bidirectional_rnn(node: &mut Node) -> Result<Vec<TensorId>> {
    refuse_inputs_from(node, 9, "an auxiliary input")?;
    let options = options!(node, BidirectionalSequenceRnnOptions)?;
    let function = options.fused_activation_function()?;
    let directions = [rnn_direction(node, 1, function)?, rnn_direction(node, 5, function)?];
    bidirectional(node, directions, options.time_major()?, options.merge_outputs()?)
}
