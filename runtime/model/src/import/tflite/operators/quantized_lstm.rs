//! TFLite's integer LSTM: 8-bit inputs, weights and hidden state, with 16-bit gates and cell. It is unrolled.
//!
//! Sums go into the gates with three integer bits, and come out with none. The activation in the options has no effect.

use bamako_core::{DataType, Element};
use bamako_kernels::{Binary, Concat, Gather};

use super::{
    fixed_point::{logistic, tanh},
    int16::{clamp, functions::power_of_two, rounding_shift_right, saturate},
    recurrent::CellOptions,
    weighted::Weighted,
};
use crate::{
    Error, Graph, RecurrentState, TensorId,
    graph::quantization_of,
    import::tflite::{
        error::{Result, invalid, unsupported},
        node::Node,
    },
};

/// The first of the operator's inputs of each kind. The gates come as input, forget, candidate, output.
const INPUT_WEIGHTS: usize = 1;
const HIDDEN_WEIGHTS: usize = 5;
const PEEPHOLES: [Option<usize>; 4] = [Some(9), Some(10), None, Some(11)];
const BIASES: usize = 12;
const PROJECTION: usize = 16;

/// The step of what goes into a gate.
const GATE_SCALE: f32 = 1.0 / 4096.0;

/// What takes a gate's sums to its own scale.
struct Gate {
    /// Which part of the stacked sums it has.
    place: usize,
    from_input: f32,
    from_hidden: f32,
    /// `I32` weights, and their product's factor.
    peephole: Option<(TensorId, f32)>,
}

struct Layer {
    units: usize,
    /// The first is missing where the input gate is one minus the forget gate.
    gates: [Option<Gate>; 4],
    hidden_weights: TensorId,
    /// The tables for the gates, the candidate, and the cell on its way out.
    activations: [TensorId; 3],
    /// The cell's scale is 2 to this power.
    cell_exponent: i32,
    cell_clip: i64,
    /// The type of the hidden state before any projection.
    unprojected: Element,
    /// Its weights and perhaps a bias, its factor, and its clip.
    projection: Option<(Vec<TensorId>, f32, i64)>,
}

/// Gives each step's hidden state, and the last state, for `x` of (steps, batch, features).
pub(super) fn run(
    node: &mut Node,
    options: CellOptions,
    x: TensorId,
    first: RecurrentState,
) -> Result<(TensorId, RecurrentState)> {
    let (Some(hidden), Some(cell)) = (first.hidden, first.cell) else { return invalid("it has no state") };
    let elements = [node.info(x)?.element(), node.info(hidden)?.element(), node.info(cell)?.element()];
    if elements.map(Element::data_type) != [DataType::I8, DataType::I8, DataType::I16]
        || node.operator.intermediates.len() != 5
    {
        return unsupported("a quantized LSTM other than one of int8 with an int16 cell and five intermediate tensors");
    }
    let layer = Layer::read(node, options, elements)?;
    let operands = [x, stacked(node, INPUT_WEIGHTS)?, stacked(node, BIASES)?];
    let (shape, graph) = (node.shape(x)?, node.graph());
    // The input's share of every step is one large product.
    let from_inputs = Weighted::FullyConnected.add(graph, &operands, DataType::I32)?;
    let (mut state, mut outputs) = ([hidden, cell], Vec::new());
    for step in 0..shape[0] {
        let from_input = graph.pick(from_inputs, 0, step)?;
        state = layer.step(graph, from_input, state)?;
        outputs.push(graph.reshape(state[0], &[&[1], &graph.info(state[0])?.shape()[..]].concat())?);
    }
    Ok((graph.add(Concat::new(0), &outputs)?, RecurrentState { hidden: Some(state[0]), cell: Some(state[1]) }))
}

/// The stored values of each gate's weights or biases, one after another.
fn stacked(node: &mut Node, first: usize) -> Result<TensorId> {
    let mut parts = Vec::new();
    for input in first + usize::from(!node.has(INPUT_WEIGHTS))..first + 4 {
        let part = node.constant(input)?;
        parts.push(node.graph().cast(part, if first == BIASES { DataType::I32 } else { DataType::I8 })?);
    }
    node.add(Concat::new(0), &parts)
}

impl Layer {
    /// The elements are those of the input, the hidden state and the cell.
    fn read(node: &mut Node, options: CellOptions, elements: [Element; 3]) -> Result<Self> {
        let [input_scale, hidden_scale, cell_scale] = elements.map(|element| quantization_of(element).scale);
        let Some(cell_exponent @ -15..=-9) = power_of_two(cell_scale) else {
            return unsupported("a cell whose scale is not a power of two from 2^-15 to 2^-9");
        };
        let scale =
            |node: &Node, input: usize| Ok(quantization_of(node.declared(input)?.element()?).scale) as Result<f32>;
        let (first, mut gates) = (usize::from(!node.has(INPUT_WEIGHTS)), [const { None }; 4]);
        for (index, gate) in gates.iter_mut().enumerate().skip(first) {
            let mut peephole = None;
            if let Some(input) = PEEPHOLES[index].filter(|&input| node.has(input)) {
                let (weights, factor) =
                    (node.constant(input)?, 2f32.powi(cell_exponent) * scale(node, input)? / GATE_SCALE);
                peephole = Some((node.graph().cast(weights, DataType::I32)?, factor));
            }
            let from_input = scale(node, INPUT_WEIGHTS + index)? * input_scale / GATE_SCALE;
            let from_hidden = scale(node, HIDDEN_WEIGHTS + index)? * hidden_scale / GATE_SCALE;
            *gate = Some(Gate { place: index - first, from_input, from_hidden, peephole });
        }
        let unprojected = node.scope.declared(node.operator.intermediates[4])?;
        let unprojected_scale = unprojected.scales.first().copied().unwrap_or(0.0);
        let unprojected = Element::quantized(DataType::I8, unprojected_scale, unprojected.zero_point(0)?)?;
        let mut projection = None;
        if node.has(PROJECTION) {
            let operands = [node.constant(PROJECTION)?].into_iter().chain(node.optional(PROJECTION + 1)?).collect();
            let clip = (options.projection_clip / quantization_of(node.output()?).scale) as i8;
            projection = Some((operands, scale(node, PROJECTION)? * unprojected_scale / hidden_scale, clip.into()));
        }
        let (units, hidden_weights) =
            (node.declared(INPUT_WEIGHTS + 1)?.extents()?.extent(0)?, stacked(node, HIDDEN_WEIGHTS)?);
        let index = Element::quantized(DataType::I16, 1.0, 0)?;
        let mut table = |function: &dyn Fn(i32) -> i32| node.graph().table(index, DataType::I16.into(), function);
        let activations = [table(&logistic)?, table(&|x| tanh(x, 3))?, table(&|x| tanh(x, 15 + cell_exponent))?];
        let cell_clip = ((options.cell_clip / cell_scale) as i16).into();
        Ok(Self { units, gates, hidden_weights, activations, cell_exponent, cell_clip, unprojected, projection })
    }

    fn step(
        &self,
        graph: &mut Graph,
        from_input: TensorId,
        [hidden, cell]: [TensorId; 2],
    ) -> Result<[TensorId; 2], Error> {
        let (hidden_element, cell_element) = (graph.info(hidden)?.element(), graph.info(cell)?.element());
        let sums = [from_input, Weighted::FullyConnected.add(graph, &[hidden, self.hidden_weights], DataType::I32)?];
        let (forget, candidate) = (self.gate(graph, 1, sums, cell)?, self.gate(graph, 2, sums, cell)?);
        let input = match self.gates[0] {
            Some(_) => self.gate(graph, 0, sums, cell)?,
            // Gates are not negative, so this is 32767 less the gate.
            None => graph.with_int(Binary::Xor, forget, i16::MAX)?,
        };
        let (kept, added) = (product(graph, forget, cell)?, product(graph, input, candidate)?);
        let kept = rounding_shift_right(graph, kept, 15, DataType::I32.into())?;
        let added = rounding_shift_right(graph, added, 30 + self.cell_exponent, DataType::I32.into())?;
        let sum = graph.add(Binary::Add, &[kept, added])?;
        let cell = clip(graph, sum, self.cell_clip, cell_element)?;

        let (gate, activated) =
            (self.gate(graph, 3, sums, cell)?, graph.add(Gather::along(0), &[self.activations[2], cell])?);
        let fine = product(graph, gate, activated)?;
        let factor = (2f64.powi(-30) / f64::from(quantization_of(self.unprojected).scale)) as f32;
        let hidden = graph.rescale(fine, factor.into(), self.unprojected)?;
        let Some((weights, factor, bound)) = &self.projection else {
            return Ok([graph.cast(hidden, hidden_element)?, cell]);
        };
        let sums = Weighted::FullyConnected.add(graph, &[&[hidden], &weights[..]].concat(), DataType::I32)?;
        let steps = graph.rescale(sums, (*factor).into(), DataType::I32.into())?;
        let stored = graph.with_int(Binary::Add, steps, quantization_of(hidden_element).zero_point)?;
        Ok([clip(graph, stored, *bound, hidden_element)?, cell])
    }

    /// A gate's activated value, from the sums of the input and of the hidden state. Each term saturates the total.
    fn gate(&self, graph: &mut Graph, index: usize, sums: [TensorId; 2], cell: TensorId) -> Result<TensorId, Error> {
        let gate = self.gates[index].as_ref().ok_or_else(|| Error::Invalid("a gate has no weights".into()))?;
        let mut own = |sums: TensorId| graph.narrow(sums, 1, gate.place * self.units..(gate.place + 1) * self.units);
        let (from_input, mut terms) = (own(sums[0])?, vec![(own(sums[1])?, gate.from_hidden)]);
        if let Some((weights, factor)) = gate.peephole {
            terms.push((product(graph, cell, weights)?, factor));
        }
        let mut total = graph.rescale(from_input, gate.from_input.into(), DataType::I16.into())?;
        for (term, factor) in terms {
            let operands =
                [graph.cast(total, DataType::I32)?, graph.rescale(term, factor.into(), DataType::I32.into())?];
            let sum = graph.add(Binary::Add, &operands)?;
            total = saturate(graph, sum, DataType::I16)?;
        }
        graph.add(Gather::along(0), &[self.activations[usize::from(index == 2)], total])
    }
}

/// The `I32` product of stored values.
fn product(graph: &mut Graph, a: TensorId, b: TensorId) -> Result<TensorId, Error> {
    let operands = [graph.cast(a, DataType::I32)?, graph.cast(b, DataType::I32)?];
    graph.add(Binary::Mul, &operands)
}

/// `x` saturated in `output`, and within `bound` of 0 if that is positive.
fn clip(graph: &mut Graph, x: TensorId, bound: i64, output: Element) -> Result<TensorId, Error> {
    if bound <= 0 {
        return saturate(graph, x, output);
    }
    let clipped = clamp(graph, x, [-bound, bound])?;
    graph.cast(clipped, output)
}
