//! Operations that take one step, from the state in their inputs to the state in their outputs.

use bamako_model::{
    Activation, Binary, Cell, Coupling, DataType, Recurrent, RecurrentState, TensorId,
    kernels::{AxisSet, Concat, Reduce, Reduction, Value},
};

use super::Node;
use crate::error::{Result, require};

/// A cell has two more activations than a layer.
fn activation(node: &Node, place: usize) -> Result<Activation> {
    match node.int(place)? {
        4 => Ok(Activation::Tanh { alpha: 1.0, beta: 1.0 }),
        6 => Ok(Activation::Sigmoid),
        _ => node.fuse_code(place),
    }
}

/// The output and the new state.
fn step(node: &mut Node, layer: &Recurrent, state: RecurrentState) -> Result<(TensorId, RecurrentState)> {
    let [batch, features] = node.extents(0)?;
    let x = node.reshape(node.input(0)?, &[1, batch, features])?;
    let (outputs, state) = node.graph.recurrent(layer, x, state)?;
    Ok((node.graph.pick(outputs, 0, 0)?, state))
}

pub fn rnn(node: &mut Node) -> Result<Vec<TensorId>> {
    let mut layer = Recurrent::new(Cell::Plain, node.input(1)?, node.input(2)?);
    layer.input_weights.1 = Some(node.input(3)?);
    layer.activations[0] = activation(node, 5)?;
    let (y, _) = step(node, &layer, RecurrentState { hidden: Some(node.input(4)?), cell: None })?;
    Ok(vec![y, y])
}

/// NNAPI's gates come as input, forget, candidate, output. With no input gate, the forget gate stands in its rows.
pub fn lstm(node: &mut Node) -> Result<Vec<TensorId>> {
    let is_coupled = node.inputs[1].is_none();
    require(node.inputs[5].is_none() == is_coupled, "the input gate needs both of its weights, or neither")?;
    let mut stacked = |first: usize| {
        let gates = [usize::from(is_coupled), 3, 1, 2].map(|gate| node.input(first + gate));
        node.add(Concat::new(0), &gates.into_iter().collect::<Result<Vec<_>>>()?)
    };
    let cell = Cell::Lstm(if is_coupled { Coupling::InputFromForget } else { Coupling::Separate });
    let mut layer = Recurrent::new(cell, stacked(1)?, stacked(5)?);
    layer.input_weights.1 = Some(stacked(12)?);
    layer.peepholes = [node.inputs[9], node.inputs[11], node.inputs[10]];
    layer.projection = node.inputs[16].map(|weights| (weights, node.inputs[17]));
    layer.activations = [Activation::Sigmoid, activation(node, 20)?, activation(node, 20)?];
    let clip = |place| node.float(place).map(|bound| (bound > 0.0).then_some(bound));
    (layer.cell_clip, layer.hidden_clip) = (clip(21)?, clip(22)?.filter(|_| layer.projection.is_some()));

    let (y, state) = step(node, &layer, RecurrentState { hidden: Some(node.input(18)?), cell: Some(node.input(19)?) })?;
    let [batch, units] = node.extents(19)?;
    let scratch = node.graph.filled(&[batch, units * (4 - usize::from(is_coupled))], DataType::F32, Value::Int(0))?;
    Ok(vec![scratch, y, state.cell.expect("an LSTM has a cell"), y])
}

/// The state holds each filter's past features, oldest first, and ends in a free place for the new one.
pub fn svdf(node: &mut Node) -> Result<Vec<TensorId>> {
    let ([batch, _], [filters, memory], rank) = (node.extents(0)?, node.extents(2)?, node.size(5)?);
    require(rank > 0 && filters.is_multiple_of(rank), "the rank must divide the number of filters")?;
    let features = node.graph.fully_connected(node.input(0)?, node.input(1)?, None)?;
    let features = node.reshape(features, &[batch, filters, 1])?;
    let state = node.reshape(node.input(4)?, &[batch, filters, memory])?;
    let past = node.graph.narrow(state, 2, 0..memory - 1)?;
    let history = node.add(Concat::new(2), &[past, features])?;

    let weighted = node.add(Binary::Mul, &[history, node.input(2)?])?;
    let by_unit = node.reshape(weighted, &[batch, filters / rank, rank * memory])?;
    let sums = node.add(Reduce::new(Reduction::Sum, AxisSet::new([2])), &[by_unit])?;
    let sums = node.reshape(sums, &[batch, filters / rank])?;
    let biased = node.inputs[3].map_or(Ok(sums), |bias| node.add(Binary::Add, &[sums, bias]))?;
    let y = node.add(activation(node, 6)?, &[biased])?;

    let kept = node.graph.narrow(history, 2, 1..memory)?;
    let free = node.graph.filled(&[batch, filters, 1], DataType::F32, Value::Int(0))?;
    let state = node.add(Concat::new(2), &[kept, free])?;
    Ok(vec![node.reshape(state, &[batch, filters * memory])?, y])
}
