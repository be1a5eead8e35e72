//! A loose bound for a length that is computed in floats, or picked from a large tensor, where symbols know nothing.
//!
//! All the elements of a tensor share one interval. That is enough to see that the side of a box is bounded once its
//! corners have been clipped to the image. A run still checks its length, so NaN and rounding do no harm.

use std::collections::HashMap;

use bamako_kernels::{Activation, Binary, Formula, Op, Reduction, Unary};

use crate::{Graph, TensorId};

/// A looser bound would take more memory than the caller expects, so they must give one.
const LARGEST_ESTIMATE: f64 = 8192.0;
/// How many operators are followed back from the length.
const MAX_DEPTH: usize = 256;

#[derive(Clone, Copy)]
struct Interval {
    low: f64,
    high: f64,
}

impl Interval {
    const ANY: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    /// The smallest that holds the values, apart from NaN. That of no values holds 0.
    fn around(values: impl IntoIterator<Item = f64>) -> Self {
        let points = values.into_iter().map(|value| Self { low: value, high: value });
        points.reduce(Self::union).unwrap_or(Self { low: 0.0, high: 0.0 })
    }

    fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The results of a function that never changes its direction.
    fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self::around([self.low, self.high].map(function))
    }

    /// The same for a function of two values, whose extremes then lie at the corners.
    fn combine(self, other: Self, function: fn(f64, f64) -> f64) -> Self {
        Self::around([self.low, self.high].into_iter().flat_map(|a| [other.low, other.high].map(|b| function(a, b))))
    }
}

impl Graph {
    /// A number that the integer `length` does not pass, if a small one follows from the operators before it.
    pub(super) fn estimate_bound(&self, length: TensorId) -> Option<usize> {
        let high = Search { graph: self, found: HashMap::new() }.interval(length, 0).high;
        // The one more is for a float that is rounded up to the next integer.
        (high <= LARGEST_ESTIMATE).then(|| high.max(0.0) as usize + 1)
    }
}

struct Search<'g> {
    graph: &'g Graph,
    found: HashMap<TensorId, Interval>,
}

impl Search<'_> {
    fn interval(&mut self, x: TensorId, depth: usize) -> Interval {
        if let Some(&known) = self.found.get(&x) {
            return known;
        }
        let (graph, info) = (self.graph, self.graph.nodes[x.0].info);
        let mut interval = match graph.known(x) {
            _ if depth > MAX_DEPTH || info.quantization().is_some() => Interval::ANY,
            Some(values) => Interval::around(values.map(|value| value.float().into())),
            None => self.derive(x, depth).unwrap_or(Interval::ANY),
        };
        if let Some(range) = info.data_type().range() {
            let (lowest, highest) = (*range.start() as f64, *range.end() as f64);
            let may_wrap = !(lowest <= interval.low && interval.high <= highest);
            interval = if may_wrap { Interval { low: lowest, high: highest } } else { interval.map(f64::trunc) };
        }
        self.found.insert(x, interval);
        interval
    }

    fn derive(&mut self, x: TensorId, depth: usize) -> Option<Interval> {
        let node = &self.graph.nodes[x.0];
        let mut input = |index: usize| self.interval(node.inputs()[index], depth + 1);
        Some(match node.op()? {
            Op::View(_) | Op::Gather(_) => input(0),
            Op::Reduce(reduce) if matches!(reduce.reduction, Reduction::Min | Reduction::Max) => input(0),
            Op::Concat(_) => (0..node.inputs().len()).map(input).reduce(Interval::union)?,
            Op::Elementwise(op) => match op.formula {
                Formula::Cast => input(0),
                Formula::Select => input(1).union(input(2)),
                Formula::Unary(Unary::Neg) => input(0).map(|a| -a),
                Formula::Unary(Unary::Floor) => input(0).map(f64::floor),
                Formula::Unary(Unary::Ceil) => input(0).map(f64::ceil),
                Formula::Unary(Unary::Round) => input(0).map(f64::round_ties_even),
                Formula::Activation(Activation::Relu) => input(0).map(|a| a.max(0.0)),
                Formula::Activation(Activation::Clamp { min, max }) => {
                    input(0).map(|a| a.max(min.into()).min(max.into()))
                }
                Formula::Binary(Binary::Add) => input(0).combine(input(1), |a, b| a + b),
                Formula::Binary(Binary::Sub) => input(0).combine(input(1), |a, b| a - b),
                Formula::Binary(Binary::Mul) => input(0).combine(input(1), |a, b| a * b),
                Formula::Binary(Binary::Div) if input(1).low > 0.0 => input(0).combine(input(1), |a, b| a / b),
                Formula::Binary(Binary::Min) => input(0).combine(input(1), f64::min),
                Formula::Binary(Binary::Max) => input(0).combine(input(1), f64::max),
                _ => return None,
            },
            _ => return None,
        })
    }
}
