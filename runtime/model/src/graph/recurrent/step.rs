//! One step of each kind of cell.

use bamako_kernels::{
    Activation,
    Binary::{Add, Mul, Sub},
};

use super::{Cell, Coupling, Recurrent};
use crate::{Error, Graph, TensorId};

pub(super) struct Step<'a> {
    pub graph: &'a mut Graph,
    pub layer: &'a Recurrent,
    pub units: usize,
}

impl Step<'_> {
    pub fn run(&mut self, from_input: TensorId, [hidden, mut cell]: [TensorId; 2]) -> Result<[TensorId; 2], Error> {
        let (weights, bias) = self.layer.hidden_weights;
        let seen = if self.layer.rounds_hidden { self.graph.rounded_to_bytes(hidden)? } else { hidden };
        let from_hidden = self.graph.fully_connected(seen, weights, bias)?;
        let sums = self.graph.add(Add, &[from_hidden, from_input])?;
        let mut hidden = match self.layer.cell {
            Cell::Plain => self.activate(0, sums)?,
            Cell::Gru { reset_after } => self.gru([from_input, from_hidden, sums], hidden, reset_after)?,
            Cell::Lstm(coupling) => {
                cell = self.lstm_cell(sums, cell, coupling)?;
                let (gate, activated_cell) =
                    (self.gate(sums, 1, cell)?, self.graph.add(self.layer.activations[2], &[cell])?);
                self.graph.add(Mul, &[gate, activated_cell])?
            }
        };
        if let Some((weights, bias)) = self.layer.projection {
            hidden = self.graph.fully_connected(hidden, weights, bias)?;
        }
        Ok([self.clip(hidden, self.layer.hidden_clip)?, cell])
    }

    fn gru(
        &mut self,
        [from_input, from_hidden, sums]: [TensorId; 3],
        hidden: TensorId,
        reset_after: bool,
    ) -> Result<TensorId, Error> {
        let (update, reset) = (self.gate(sums, 0, hidden)?, self.gate(sums, 1, hidden)?);
        let from_reset_hidden = if reset_after {
            let from_hidden = self.gate_slice(from_hidden, 1, 2)?;
            self.graph.add(Mul, &[from_hidden, reset])?
        } else {
            let (weights, bias) = self.layer.hidden_weights;
            let (weights, bias) =
                (self.gate_slice(weights, 0, 2)?, bias.map(|bias| self.gate_slice(bias, 0, 2)).transpose()?);
            let kept = self.graph.add(Mul, &[hidden, reset])?;
            self.graph.fully_connected(kept, weights, bias)?
        };
        let from_input = self.gate_slice(from_input, 1, 2)?;
        let sum = self.graph.add(Add, &[from_reset_hidden, from_input])?;
        let candidate = self.activate(1, sum)?;
        let distance = self.graph.add(Sub, &[hidden, candidate])?;
        let retained = self.graph.add(Mul, &[distance, update])?;
        self.graph.add(Add, &[candidate, retained])
    }

    fn lstm_cell(&mut self, sums: TensorId, cell: TensorId, coupling: Coupling) -> Result<TensorId, Error> {
        let (mut input, mut forget) = (self.gate(sums, 0, cell)?, self.gate(sums, 2, cell)?);
        let complement = Activation::Linear { alpha: -1.0, beta: 1.0 };
        match coupling {
            Coupling::Separate => {}
            Coupling::ForgetFromInput => forget = self.graph.add(complement, &[input])?,
            Coupling::InputFromForget => input = self.graph.add(complement, &[forget])?,
        }
        let sum = self.gate_slice(sums, 1, 3)?;
        let candidate = self.activate(1, sum)?;
        let terms = [self.graph.add(Mul, &[forget, cell])?, self.graph.add(Mul, &[input, candidate])?];
        let cell = self.graph.add(Add, &terms)?;
        self.clip(cell, self.layer.cell_clip)
    }

    fn gate(&mut self, sums: TensorId, gate: usize, cell: TensorId) -> Result<TensorId, Error> {
        let mut sum = self.gate_slice(sums, 1, gate)?;
        if let Some(peephole) = self.layer.peepholes[gate] {
            let from_cell = self.graph.add(Mul, &[cell, peephole])?;
            sum = self.graph.add(Add, &[sum, from_cell])?;
        }
        self.activate(0, sum)
    }

    fn gate_slice(&mut self, x: TensorId, axis: usize, gate: usize) -> Result<TensorId, Error> {
        self.graph.narrow(x, axis, gate * self.units..(gate + 1) * self.units)
    }

    fn activate(&mut self, activation: usize, sum: TensorId) -> Result<TensorId, Error> {
        let sum = self.clip(sum, self.layer.gate_clip)?;
        self.graph.add(self.layer.activations[activation], &[sum])
    }

    fn clip(&mut self, x: TensorId, bound: Option<f32>) -> Result<TensorId, Error> {
        bound.map_or(Ok(x), |bound| self.graph.add(Activation::Clamp { min: -bound, max: bound }, &[x]))
    }
}
