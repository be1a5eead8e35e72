//! LSTM, GRU and plain recurrent layers, unrolled into fully connected layers and element-wise work.
//!
//! The input's product with its weights does not depend on the state, so it is one large layer over all steps. Each
//! step then adds the hidden state's product, with all gates stacked in one matrix, and slices the gates out of the
//! sum. Unrolling needs no kernel of its own and lets fusion join the gates' arithmetic, but the plan grows with the
//! sequence.

mod step;

use bamako_core::DataType;
use bamako_kernels::{Activation, Binary::Greater, Concat, Formula, Value};

use self::step::Step;
use super::{Extent, Graph, TensorId, sizes::no_rule_for_lengths};
use crate::Error;

/// What one step computes. The rows of the weights and biases hold its gates in the order given here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cell {
    /// One gate, which is the new state.
    Plain,
    /// Update, reset and candidate.
    Gru {
        /// The reset gate multiplies the state's product with its weights, and not the state.
        reset_after: bool,
    },
    /// Input, output, forget and candidate.
    Lstm(Coupling),
}

/// Whether one of an LSTM's gates is one minus another. Its rows must still be there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Coupling {
    /// Each has its own weights.
    Separate,
    /// As in ONNX.
    ForgetFromInput,
    /// As in TFLite.
    InputFromForget,
}

/// One direction of a recurrent layer over floats. Weights and biases are constants.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Recurrent {
    /// What one step computes.
    pub cell: Cell,
    /// (gates x units, features), and a bias.
    pub input_weights: (TensorId, Option<TensorId>),
    /// (gates x units, width of the hidden state), and a bias.
    pub hidden_weights: (TensorId, Option<TensorId>),
    /// For the gates, the candidate, and an LSTM's cell on its way out. A plain cell uses the first.
    pub activations: [Activation; 3],
    /// Bounds what goes into the gates and the candidate.
    pub gate_clip: Option<f32>,
    /// Bounds an LSTM's cell.
    pub cell_clip: Option<f32>,
    /// What an LSTM's input, output and forget gates see of its cell, each of (units).
    pub peepholes: [Option<TensorId>; 3],
    /// Weights and a bias that the hidden state goes through after each step.
    pub projection: Option<(TensorId, Option<TensorId>)>,
    /// Bounds the hidden state.
    pub hidden_clip: Option<f32>,
    /// Runs from the last step to the first.
    pub reverse: bool,
    /// The steps in each sequence of the batch. Past them the state rests and the output is 0.
    pub lengths: Option<TensorId>,
    /// The hidden state is rounded to 8 bits on its way into its weights.
    pub(crate) rounds_hidden: bool,
}

/// What passes from step to step, each of (batch, width). `None` stands for zeros.
#[derive(Clone, Copy, Debug, Default)]
pub struct RecurrentState {
    /// The step's output.
    pub hidden: Option<TensorId>,
    /// An LSTM's memory.
    pub cell: Option<TensorId>,
}

impl Recurrent {
    /// A forward layer with the usual activations and no biases.
    pub fn new(cell: Cell, input_weights: TensorId, hidden_weights: TensorId) -> Self {
        let tanh = Activation::Tanh { alpha: 1.0, beta: 1.0 };
        Self {
            cell,
            input_weights: (input_weights, None),
            hidden_weights: (hidden_weights, None),
            activations: [if cell == Cell::Plain { tanh } else { Activation::Sigmoid }, tanh, tanh],
            gate_clip: None,
            cell_clip: None,
            peepholes: [None; 3],
            projection: None,
            hidden_clip: None,
            reverse: false,
            lengths: None,
            rounds_hidden: false,
        }
    }
}

impl Cell {
    /// How many gates its weights hold.
    pub const fn gates(self) -> usize {
        match self {
            Self::Plain => 1,
            Self::Gru { .. } => 3,
            Self::Lstm(_) => 4,
        }
    }
}

impl Graph {
    /// Runs a layer over `x` of (steps, batch, features). Returns each step's hidden state, as (steps, batch, width),
    /// and the last state.
    pub fn recurrent(
        &mut self,
        layer: &Recurrent,
        x: TensorId,
        first: RecurrentState,
    ) -> Result<(TensorId, RecurrentState), Error> {
        if self.has_lengths(x) {
            return self.recurrent_with_lengths(layer, x, first);
        }
        let (input, weights) = (self.info(x)?, self.info(layer.hidden_weights.0)?.shape());
        let (&[steps @ 1..=usize::MAX, batch, _], &[rows, width]) = (&*input.shape(), &*weights) else {
            return Err(Error::Invalid(format!("a recurrent layer cannot run over {input} with weights of {weights}")));
        };
        let units = rows / layer.cell.gates();
        let mut zeros = |width| self.filled(&[batch, width], input.data_type(), Value::Int(0));
        let rest = zeros(width)?;
        let mut state = [first.hidden.unwrap_or(rest), first.cell.unwrap_or(zeros(units)?)];
        // The input's share of every step is one large product.
        let from_inputs = self.fully_connected(x, layer.input_weights.0, layer.input_weights.1)?;
        let mut outputs = Vec::new();
        for step in (0..steps).map(|step| if layer.reverse { steps - 1 - step } else { step }) {
            let from_input = self.pick(from_inputs, 0, step)?;
            let mut next = Step { graph: self, layer, units }.run(from_input, state)?;
            let mut output = next[0];
            if let Some(lengths) = layer.lengths {
                let (column, now) =
                    (self.reshape(lengths, &[batch, 1])?, self.scalar(DataType::I32, Value::Int(step as i64))?);
                let column = self.cast(column, DataType::I32)?;
                let live = self.add(Greater, &[column, now])?;
                let mut keep = |new, old| self.add(Formula::Select, &[live, new, old]);
                (output, next) = (keep(output, rest)?, [keep(next[0], state[0])?, keep(next[1], state[1])?]);
            }
            outputs.push(self.reshape(output, &[1, batch, width])?);
            state = next;
        }
        if layer.reverse {
            outputs.reverse();
        }
        let last =
            RecurrentState { hidden: Some(state[0]), cell: matches!(layer.cell, Cell::Lstm(_)).then_some(state[1]) };
        Ok((self.add(Concat::new(0), &outputs)?, last))
    }

    /// Runs all the steps of the bound, of which those past the length leave the state alone.
    fn recurrent_with_lengths(
        &mut self,
        layer: &Recurrent,
        x: TensorId,
        first: RecurrentState,
    ) -> Result<(TensorId, RecurrentState), Error> {
        let [steps, batch, Extent { length: None, .. }] = self.extents(x)?[..] else {
            return Err(no_rule_for_lengths());
        };
        let mut layer = *layer;
        let all_steps = self.length(steps)?;
        let lengths = layer.lengths.map_or_else(|| self.expand_to(all_steps, vec![batch]), Ok)?;
        layer.lengths = Some(self.padded(lengths)?).filter(|_| layer.lengths.or(steps.length).is_some());
        let mut whole = |state: Option<TensorId>| state.map(|state| self.padded(state)).transpose();
        let first = RecurrentState { hidden: whole(first.hidden)?, cell: whole(first.cell)? };
        let x = self.padded(x)?;
        let (sequence, last) = self.recurrent(&layer, x, first)?;
        let mut present = |x: TensorId, leading: &[Extent]| {
            let width = self.extent(x, leading.len())?;
            self.with_extents(x, &[leading, &[width]].concat())
        };
        let sequence = present(sequence, &[steps, batch])?;
        let [hidden, cell] = [last.hidden, last.cell].map(|state| state.map(|x| present(x, &[batch])).transpose());
        Ok((sequence, RecurrentState { hidden: hidden?, cell: cell? }))
    }
}
