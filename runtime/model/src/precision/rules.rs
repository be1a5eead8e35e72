//! What stays in fp32 without being asked, judged from the graph alone.
//!
//! Going forwards, some operators give values that no half can be trusted with, and arithmetic hands that on until a
//! function brings them back into range. Going backwards, some operators need exact operands, and so does the
//! arithmetic that makes those. Layers with weights end both, which keeps the convolutions of a network in fp16.

use bamako_core::DataType;
use bamako_kernels::{Activation, Binary, Formula, Normalization, Op, Reduction, Unary};

use super::constants::Constants;
use crate::{Graph, TensorId, graph::Node};

/// A sum of more values than this can overflow though each is ordinary, as one over a whole image does.
const LONGEST_HALF_SUM: usize = 64;

/// How far a tensor's values may lie from those that fit a half. Only the first is stored as halves.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Range {
    /// An activation.
    Ordinary,
    /// A statistic, such as a norm or a logarithm. Combined with an activation, it gives an activation again.
    Statistic,
    /// What one layer with weights made of unbounded values, such as a mel spectrum. A second gives activations.
    Weighted,
    /// Squares, exponentials, indices, huge constants, and what is computed from them.
    Unbounded,
}

/// For each tensor, whether no rule keeps it in fp32.
pub(super) fn fits_half(graph: &Graph) -> Vec<bool> {
    let (uses, mut constants) = (graph.uses(), Constants::new(graph));
    let live = || graph.nodes.iter().enumerate().filter(|&(index, _)| uses[index] > 0);
    let mut ranges = vec![Range::Ordinary; graph.nodes.len()];
    // A variable may hold anything, such as a sum over many turns.
    live().filter(|(_, node)| node.is_control()).for_each(|(index, _)| ranges[index] = Range::Unbounded);
    for (index, node) in live().filter(|(_, node)| node.op().is_some() && node.info.data_type().is_float()) {
        // Only its values reach the result of attention, however huge its mask is.
        if let Some(Op::Attention(_)) = node.op() {
            ranges[index] = ranges[node.inputs()[2].0];
            continue;
        }
        let range = if constants.are_huge(node) { Range::Unbounded } else { range(graph, node, &ranges) };
        ranges[index] = if constants.has_tiny_scalar(node) { range.max(Range::Statistic) } else { range };
    }
    let mut is_exact = vec![false; graph.nodes.len()];
    for (index, node) in live().rev() {
        let hands_on = is_exact[index] && node.info.data_type().is_float() && !ends_exactness(node);
        let needed = if hands_on { node.inputs() } else { exact_operands(graph, node) };
        needed.iter().for_each(|input| is_exact[input.0] = true);
    }
    ranges.into_iter().zip(is_exact).map(|(range, is_exact)| range == Range::Ordinary && !is_exact).collect()
}

/// The range of a node's float result, from those of its inputs.
fn range(graph: &Graph, node: &Node, ranges: &[Range]) -> Range {
    let computed = || node.inputs().iter().filter(|&&id| !graph.is_constant(id)).map(|id| ranges[id.0]);
    let widest = computed().max().unwrap_or(Range::Ordinary);
    let combined = if widest == Range::Statistic { computed().min().unwrap_or(widest) } else { widest };
    match node.op() {
        Some(Op::Elementwise(op)) => formula_range(graph, op.formula, node.inputs(), ranges).unwrap_or(combined),
        Some(Op::Reduce(reduce)) => {
            let length = graph.nodes[node.inputs()[0].0].info.elements() / node.info.elements().max(1);
            match reduce.reduction {
                Reduction::SumOfSquares | Reduction::Product => Range::Unbounded,
                Reduction::L2 => Range::Statistic,
                Reduction::Sum if length > LONGEST_HALF_SUM => widest.max(Range::Statistic),
                _ => widest,
            }
        }
        Some(Op::Softmax(softmax)) if softmax.logarithm => widest,
        Some(Op::Softmax(_) | Op::Normalize(_)) => Range::Ordinary,
        // As a half, a uniform value could round to its bound.
        Some(Op::Random(_)) => Range::Statistic,
        Some(Op::FitQuantization(_)) => Range::Statistic,
        Some(Op::Fft(_) | Op::Stft(_)) => Range::Unbounded,
        Some(Op::MatMul(_) | Op::Conv3d(_)) => combined,
        // Boxes only say where to look.
        Some(Op::RoiAlign(_) | Op::RoiPool(_) | Op::CropAndResize(_)) => ranges[node.inputs()[0].0],
        Some(op) if op.operator().has_filter() => match widest {
            Range::Unbounded => Range::Weighted,
            _ => Range::Ordinary,
        },
        _ => widest,
    }
}

/// The range of a formula's result, unless it is just that of its operands.
fn formula_range(graph: &Graph, formula: Formula, inputs: &[TensorId], ranges: &[Range]) -> Option<Range> {
    let is_wide = |input: usize| ranges[inputs[input].0] > Range::Statistic;
    let first = graph.nodes[inputs[0].0].info;
    match formula {
        _ if squares(graph, formula, inputs) => Some(Range::Unbounded),
        Formula::Cast | Formula::Convert(_) => {
            let is_index = matches!(first.data_type(), DataType::I32 | DataType::I64);
            is_index.then_some(Range::Unbounded)
        }
        Formula::Binary(Binary::Pow) => match exponent(graph, inputs) {
            Some(1.0) => None,
            Some(-0.5..=0.5) => Some(Range::Statistic),
            _ => Some(Range::Unbounded),
        },
        Formula::Unary(Unary::Exp | Unary::Expm1 | Unary::Sinh | Unary::Cosh) => Some(Range::Unbounded),
        Formula::Unary(Unary::Log | Unary::Log1p | Unary::Sqrt | Unary::Rsqrt | Unary::Reciprocal) => {
            Some(Range::Statistic)
        }
        Formula::Binary(Binary::Div) if is_wide(1) || graph.is_constant(inputs[0]) => Some(Range::Statistic),
        Formula::Unary(Unary::Sigmoid | Unary::Tanh | Unary::Erf | Unary::Sin | Unary::Cos | Unary::Sign)
        | Formula::Activation(Activation::Sigmoid | Activation::HardSigmoid { .. } | Activation::Tanh { .. }) => {
            Some(Range::Ordinary)
        }
        _ => None,
    }
}

/// The inputs of a node whose rounding, overflow or underflow it would magnify.
fn exact_operands<'g>(graph: &Graph, node: &'g Node) -> &'g [TensorId] {
    let inputs = node.inputs();
    match node.op() {
        Some(Op::RoiAlign(_) | Op::RoiPool(_) | Op::CropAndResize(_)) => &inputs[1..],
        Some(Op::NonMaxSuppression(_) | Op::Detections(_) | Op::PickBoxes(_)) => inputs,
        // The rounding of a loud signal would drown its quiet frequencies.
        Some(Op::Fft(_) | Op::Stft(_)) => inputs,
        // A loop would round the values that it carries once in each turn.
        None => inputs,
        Some(Op::Reduce(reduce)) if matches!(reduce.reduction, Reduction::SumOfSquares | Reduction::L2) => inputs,
        // The residual stream of a language model, which only such norms read, grows beyond a half's range.
        Some(Op::Normalize(norm)) if norm.normalization != Normalization::Standard => inputs,
        Some(Op::Elementwise(op)) => match op.formula {
            formula if squares(graph, formula, inputs) => inputs,
            Formula::Cast if matches!(node.info.data_type(), DataType::I32 | DataType::I64) => inputs,
            Formula::Unary(Unary::Log | Unary::Rsqrt | Unary::Reciprocal) => inputs,
            Formula::Binary(Binary::Div) => &inputs[1..],
            _ => &[],
        },
        _ => &[],
    }
}

/// Whether an exact result of this node does without exact inputs.
fn ends_exactness(node: &Node) -> bool {
    node.op().is_some_and(|op| {
        op.operator().has_filter()
            || matches!(
                op,
                Op::MatMul(_)
                    | Op::Conv3d(_)
                    | Op::Attention(_)
                    | Op::Softmax(_)
                    | Op::Normalize(_)
                    | Op::FitQuantization(_)
            )
    })
}

fn squares(graph: &Graph, formula: Formula, inputs: &[TensorId]) -> bool {
    match formula {
        Formula::Activation(Activation::Square) | Formula::Binary(Binary::SquaredDifference) => true,
        Formula::Binary(Binary::Mul) => inputs[0] == inputs[1],
        Formula::Binary(Binary::Pow) => exponent(graph, inputs) == Some(2.0),
        _ => false,
    }
}

/// The second input's value, if it is a constant scalar.
fn exponent(graph: &Graph, inputs: &[TensorId]) -> Option<f32> {
    let first = graph.known(inputs[1])?.next()?;
    (graph.nodes[inputs[1].0].info.elements() == 1).then(|| first.float())
}
