//! Whether the constants of an operator fit a half.

use std::collections::HashMap;

use bamako_kernels::{Activation, Binary, Formula, Op, Padding, Value};

use super::{LARGEST_HALF, SMALLEST_NORMAL_HALF};
use crate::{Graph, graph::Node};

/// The lowest and the highest of some finite values and 0. An infinity fits a half.
#[derive(Clone, Copy, Default)]
struct Span {
    lowest: f32,
    highest: f32,
}

impl Span {
    fn of(values: impl IntoIterator<Item = f32>) -> Self {
        let widen = |span: Self, value: f32| Self { lowest: span.lowest.min(value), highest: span.highest.max(value) };
        values.into_iter().filter(|value| value.is_finite()).fold(Self::default(), widen)
    }

    fn largest(self) -> f32 {
        self.highest.max(-self.lowest)
    }
}

/// Looks through a graph's constants, once for each buffer however many views share it.
pub(super) struct Constants<'g> {
    graph: &'g Graph,
    spans: HashMap<*const [u8], Span>,
}

impl<'g> Constants<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        Self { graph, spans: HashMap::new() }
    }

    /// Whether a constant or a setting beyond the largest half can reach the node's result.
    pub fn are_huge(&mut self, node: &Node) -> bool {
        let mut operands = Span::default();
        for input in node.inputs() {
            let span = self.span(&self.graph.nodes[input.0]);
            operands = Span::of([operands.lowest, operands.highest, span.lowest, span.highest]);
        }
        let reaching = match node.op() {
            // Exporters write the largest float for a bound that is absent.
            Some(Op::Elementwise(op)) => match op.formula {
                Formula::Binary(Binary::Min) => -operands.lowest,
                Formula::Binary(Binary::Max) => operands.highest,
                Formula::Activation(Activation::Clamp { min, max }) => min.max(-max),
                Formula::Activation(Activation::Linear { alpha, beta }) => Span::of([alpha, beta]).largest(),
                _ => operands.largest(),
            },
            Some(Op::Pad(pad)) => match pad.padding {
                Padding::Constant(value) => Span::of([value.float()]).largest(),
                _ => 0.0,
            },
            _ => operands.largest(),
        };
        reaching > LARGEST_HALF
    }

    /// Whether the node is element-wise and has a scalar that a half would lose, such as an epsilon.
    pub fn has_tiny_scalar(&mut self, node: &Node) -> bool {
        let is_tiny = |value: f32| value != 0.0 && value.abs() < SMALLEST_NORMAL_HALF;
        let Some(Op::Elementwise(op)) = node.op() else { return false };
        if let Formula::Activation(Activation::Clamp { min, .. }) = op.formula {
            return is_tiny(min);
        }
        let graph = self.graph;
        let mut scalars = node.inputs().iter().map(|id| &graph.nodes[id.0]).filter(|input| input.info.elements() == 1);
        scalars.any(|scalar| is_tiny(self.span(scalar).largest()))
    }

    /// What a constant holds, or what a quantized tensor can mean.
    fn span(&mut self, node: &Node) -> Span {
        let data_type = node.info.data_type();
        if let (Some(quantization), Some(range)) = (node.info.quantization(), data_type.range()) {
            return Span::of([*range.start(), *range.end()].map(|stored| quantization.dequantize(stored as i32)));
        }
        let Some(data) = node.operand().data.filter(|_| data_type.is_float()) else { return Span::default() };
        let values = (0..data.len() / data_type.size()).map(|index| Value::read(data_type, data, index).float());
        *self.spans.entry(data).or_insert_with(|| Span::of(values))
    }
}
