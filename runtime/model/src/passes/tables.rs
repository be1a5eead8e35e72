//! Lets rotary embeddings share their cosines and sines.
//!
//! ONNX Runtime's operators each look up the rows for their positions, which would take three launches in every layer.

use bamako_kernels::Op;

use super::Rewriter;
use crate::{Error, TensorId, graph::Source};

/// The most operators between a table's rows and what they are computed from.
const MAX_DEPTH: usize = 10;

impl Rewriter {
    pub(super) fn share_tables(&mut self, op: &Op, inputs: &[TensorId]) -> Result<Option<TensorId>, Error> {
        let (Op::Rotary(_), &[x, cosines, sines]) = (op, inputs) else { return Ok(None) };
        // What lies before a branch or a loop's edge may not have run, or may have changed since.
        let mut earlier = self.graph.nodes.iter().rev().take_while(|node| !node.is_control());
        let previous = earlier.find(|node| matches!(node.op(), Some(Op::Rotary(_))));
        let Some(&[_, old_cosines, old_sines]) = previous.map(|node| node.inputs()) else { return Ok(None) };
        let are_same = self.are_same(cosines, old_cosines, MAX_DEPTH) && self.are_same(sines, old_sines, MAX_DEPTH);
        are_same.then(|| self.graph.add(op.clone(), &[x, old_cosines, old_sines])).transpose()
    }

    /// Whether both are computed in the same way from the same tensors.
    fn are_same(&self, a: TensorId, b: TensorId, depth: usize) -> bool {
        let [first, second] = [a, b].map(|id| &self.graph.nodes[id.0]);
        if a == b || depth == 0 || first.sized_info() != second.sized_info() {
            return a == b;
        }
        match (&first.source, &second.source) {
            (Source::Constant(a), Source::Constant(b)) => std::ptr::eq(&**a, &**b) || a == b,
            (Source::Sizes(a), Source::Sizes(b)) => a == b,
            (
                Source::Computed(op @ (Op::Elementwise(_) | Op::Gather(_) | Op::View(_)), a),
                Source::Computed(other, b),
            ) => op == other && a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| self.are_same(a, b, depth - 1)),
            _ => false,
        }
    }
}
