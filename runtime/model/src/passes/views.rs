//! Looking through nodes that change no value, or only scale them all.

use bamako_core::{Shape, size::Lengths};
use bamako_kernels::{Binary, Formula, Op, View};

use super::{Rewriter, norms::either};
use crate::{Error, Graph, TensorId};

/// The first tensor behind `id` that is not a reshape between shapes which `keeps` accepts.
pub(super) fn behind_reshapes(graph: &Graph, mut id: TensorId, keeps: impl Fn(&[usize], &[usize]) -> bool) -> TensorId {
    let shape = |id: TensorId| graph.nodes[id.0].info.shape();
    while let (Some(Op::View(View::Reshape(_))), &[x]) = (graph.nodes[id.0].op(), graph.nodes[id.0].inputs())
        && keeps(&shape(x), &shape(id))
    {
        id = x;
    }
    id
}

/// The tensor that `id` is just another name of.
pub(super) fn unaliased(graph: &Graph, id: TensorId) -> TensorId {
    behind_reshapes(graph, id, |from, to| from == to)
}

impl Rewriter {
    pub(super) fn shape(&self, id: TensorId) -> Shape {
        self.graph.nodes[id.0].info.shape()
    }

    pub(super) fn unaliased(&self, id: TensorId) -> TensorId {
        unaliased(&self.graph, id)
    }

    /// The tensor with the same matrices in the same order as `id`, before any regrouping of the leading axes and any
    /// cast between floats.
    pub(super) fn ungrouped(&self, mut id: TensorId) -> TensorId {
        let keeps_matrices = |from: &[usize], to: &[usize]| from.last_chunk::<2>().is_some_and(|it| to.ends_with(it));
        loop {
            id = behind_reshapes(&self.graph, id, keeps_matrices);
            match self.inputs_if_produced_by(id, Formula::Cast) {
                Some(&[x]) if self.is_float(x) && self.is_float(id) => id = x,
                _ => return id,
            }
        }
    }

    /// The floats that `id` is a multiple of, and the constant factor.
    pub(super) fn scaling(&self, id: TensorId) -> Option<(TensorId, f32)> {
        let (x, factor) =
            match (self.inputs_if_produced_by(id, Binary::Mul), self.inputs_if_produced_by(id, Binary::Div)) {
                (Some(&[a, b]), _) => either(a, b, |x, factor| Some((x, self.scalar(factor, x)?)))?,
                (_, Some(&[x, divisor])) => (x, self.scalar(divisor, x)?.recip()),
                _ => return None,
            };
        let are_floats = self.graph.nodes[id.0].inputs().iter().all(|&input| self.is_float(input));
        (are_floats && factor.is_normal()).then_some((x, factor))
    }

    pub(super) fn is_float(&self, id: TensorId) -> bool {
        self.graph.nodes[id.0].info.data_type().is_float()
    }

    pub(super) fn lengths(&self, id: TensorId) -> Lengths {
        self.graph.nodes[id.0].lengths
    }

    /// Gives a new node its lengths. They stay, as do those of all earlier nodes.
    pub(super) fn settle(&mut self, id: TensorId, lengths: Lengths) -> TensorId {
        (self.graph.nodes[id.0].lengths, self.settled) = (lengths, self.graph.nodes.len());
        id
    }

    /// The part of `x` that broadcasts to `shape`, with the lengths of the axes that it fills.
    pub(super) fn fitted(&mut self, mut x: TensorId, shape: &[usize], lengths: Lengths) -> Result<TensorId, Error> {
        let added = shape.len().saturating_sub(self.shape(x).rank());
        for (axis, &bound) in shape[added..].iter().enumerate() {
            if self.shape(x)[axis] > bound {
                x = self.graph.narrow(x, axis, 0..bound)?;
            }
        }
        let own = self.shape(x);
        let lengths =
            Lengths::from_fn(|axis| lengths.get(added + axis).filter(|_| own.get(axis) == shape.get(added + axis)));
        let x = if self.lengths(x) == lengths { x } else { self.graph.reshape(x, &own)? };
        Ok(self.settle(x, lengths))
    }

    /// The matrices that those of `id` are the first rows or columns of, as where two bounds of one length differ.
    pub(super) fn uncut(&self, id: TensorId) -> Option<TensorId> {
        let (&Op::View(View::Slice { axis, start: 0, step: 1, .. }), &[x]) = self.producer(id)? else { return None };
        (axis + 2 >= self.shape(x).rank()).then_some(x)
    }

    /// `x` in a shape, with no new node if it has that one.
    pub(super) fn reshaped(&mut self, x: TensorId, shape: &[usize]) -> Result<TensorId, Error> {
        if *self.shape(x) == *shape { Ok(x) } else { self.graph.reshape(x, shape) }
    }
}
