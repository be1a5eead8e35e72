//! LSTM, GRU and RNN.

use bamako_kernels::{Binary, Concat};

use super::elementwise::activation_named;
use crate::{
    Cell, Coupling, DataType, Error, Recurrent, RecurrentState, TensorId,
    graph::no_rule_for_lengths,
    import::onnx::{Node, invalid, require},
};

pub fn recurrent(n: &mut Node, cell: Cell) -> Result<TensorId, Error> {
    run(n, cell, false)
}

/// `DynamicQuantizeLSTM`. Its products are of floats, from the values that ONNX Runtime's bytes stand for.
pub fn quantized_lstm(n: &mut Node) -> Result<TensorId, Error> {
    let x = n.input(0)?;
    // The padding of a batch would take part in fitting the state's quantization.
    if n.extents(x)?.get(1).is_some_and(|batch| batch.length.is_some()) {
        return Err(no_rule_for_lengths());
    }
    let operands = [n.graph().rounded_to_bytes(x)?, dequantized_weights(n, 1, 8)?, dequantized_weights(n, 2, 10)?];
    n.inputs[..3].copy_from_slice(&operands.map(Some));
    run(n, Cell::Lstm(Coupling::Separate), true)
}

/// Weights of (directions, inputs, gates) as an `LSTM` has them. Each direction, or each row of it, has a scale.
fn dequantized_weights(n: &mut Node, weights: usize, scales: usize) -> Result<TensorId, Error> {
    let mut real = n.constant(weights)?;
    require(n.shape(real)?.rank() == 3, "the weights must have 3 dimensions")?;
    let directions = n.shape(real)?[0];
    real = n.cast(real, DataType::F32)?;
    for (function, input) in [(Binary::Sub, scales + 1), (Binary::Mul, scales)] {
        let values = n.constant(input)?;
        let values = n.reshape(values, &[directions, 1, n.shape(values)?.elements() / directions.max(1)])?;
        let values = n.cast(values, DataType::F32)?;
        real = n.add(function, &[real, values])?;
    }
    n.transpose(real, &[0, 2, 1])
}

fn run(n: &mut Node, cell: Cell, rounds_hidden: bool) -> Result<TensorId, Error> {
    let cell = match cell {
        Cell::Gru { .. } => Cell::Gru { reset_after: n.attributes.flag("linear_before_reset", false) },
        Cell::Lstm(_) if n.attributes.flag("input_forget", false) => Cell::Lstm(Coupling::ForgetFromInput),
        other => other,
    };
    let batch_first = n.attributes.flag("layout", false);
    let swapped = |n: &mut Node, x| if batch_first { n.transpose(x, &[1, 0, 2]) } else { Ok(x) };
    let x = swapped(n, n.input(0)?)?;
    let (mut sequences, mut last) = (Vec::new(), [Vec::new(), Vec::new()]);
    for (direction, layer) in layers(n, cell)?.iter_mut().enumerate() {
        layer.rounds_hidden = rounds_hidden;
        let mut first = |index| {
            let Some(both) = n.optional(index) else { return Ok(None) };
            n.graph().pick(both, batch_first.into(), direction).map(Some)
        };
        let first = RecurrentState { hidden: first(5)?, cell: first(6)? };
        let (sequence, state) = n.graph().recurrent(layer, x, first)?;
        sequences.push(sequence);
        last[0].extend(state.hidden);
        last[1].extend(state.cell);
    }
    for (output, states) in (1..).zip(last).filter(|(_, states)| !states.is_empty()) {
        let both = stack(n, &states, batch_first.into())?;
        n.set_output(output, both)?;
    }
    let sequence = stack(n, &sequences, 1)?;
    if batch_first { n.transpose(sequence, &[2, 0, 1, 3]) } else { Ok(sequence) }
}

/// A layer for each direction.
fn layers(n: &mut Node, cell: Cell) -> Result<Vec<Recurrent>, Error> {
    let directions: [(_, &[bool]); 3] =
        [("forward", &[false]), ("reverse", &[true]), ("bidirectional", &[false, true])];
    let directions = n.attributes.choice("direction", &directions)?;
    let [_, rows, units] = *n.input_with_shape(2)?.1 else { return Err(invalid("the weights must have 3 dimensions")) };
    let agrees = n.attributes.int("hidden_size").is_none_or(|size| size == units as i64);
    require(agrees && rows / cell.gates() == units, "the weights must match `hidden_size`")?;

    let names = n.attributes.texts("activations").unwrap_or_default();
    let each = cell.gates().saturating_sub(1).max(1);
    require(names.is_empty() || names.len() >= each * directions.len(), "there are too few activations")?;
    let [mut alphas, mut betas] =
        ["activation_alpha", "activation_beta"].map(|name| n.attributes.floats(name).unwrap_or_default().iter());
    let mut parameter = |name: &str| if name == "alpha" { alphas.next() } else { betas.next() }.copied();
    let activations = names.iter().map(|name| activation_named(name, &mut parameter)).collect::<Result<Vec<_>, _>>()?;

    let (input_weights, hidden_weights, biases) = (n.constant(1)?, n.constant(2)?, n.optional_constant(3)?);
    let layer = |(direction, &reverse): (usize, &bool)| {
        let (peepholes, lengths, gate_clip) = (n.optional(7), n.optional(4), n.attributes.float("clip"));
        let graph = n.graph();
        let mut layer =
            Recurrent::new(cell, graph.pick(input_weights, 0, direction)?, graph.pick(hidden_weights, 0, direction)?);
        let mut part = |all: Option<TensorId>, index: usize, length: usize| {
            let own = all.map(|all| graph.pick(all, 0, direction)).transpose()?;
            own.map(|own| graph.narrow(own, 0, index * length..(index + 1) * length)).transpose()
        };
        (layer.input_weights.1, layer.hidden_weights.1) = (part(biases, 0, rows)?, part(biases, 1, rows)?);
        layer.peepholes = [part(peepholes, 0, units)?, part(peepholes, 1, units)?, part(peepholes, 2, units)?];
        if let Some(own) = activations.get(direction * each..(direction + 1) * each) {
            layer.activations[..each].copy_from_slice(own);
        }
        (layer.reverse, layer.lengths, layer.gate_clip) = (reverse, lengths, gate_clip);
        Ok(layer)
    };
    directions.iter().enumerate().map(layer).collect()
}

/// Joins tensors along a new axis.
fn stack(n: &mut Node, parts: &[TensorId], axis: usize) -> Result<TensorId, Error> {
    let raised = |&part: &TensorId| {
        let shape = n.shape(part)?;
        n.reshape(part, &[&shape[..axis], &[1], &shape[axis..]].concat())
    };
    match parts.iter().map(raised).collect::<Result<Vec<_>, _>>()?[..] {
        [only] => Ok(only),
        ref parts => n.add(Concat::new(axis), parts),
    }
}
