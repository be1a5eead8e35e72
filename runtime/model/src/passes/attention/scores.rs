//! What lies between attention's two products: a scale, a softcap, masks, the softmax, and a guard against NaN.

use bamako_core::{DataType, size::Lengths};
use bamako_kernels::{Attention, AxisSet, Binary, Elementwise, Formula, Op, Unary};

use super::leading;
use crate::{
    Error, TensorId,
    passes::{Rewriter, norms::either},
};

/// The most operators between the first product and the softmax.
const MAX_STEPS: usize = 12;
/// Adding this much to a score gives the same float as replacing it.
const SWALLOWING: f32 = -1e30;

/// What a softmax is given.
pub(super) struct Scores {
    pub product: TensorId,
    pub attention: Attention,
    pub masks: Vec<Mask>,
    /// The scores where they are masked, which tells their leading axes.
    pub masked: Option<TensorId>,
    /// The nodes after the product.
    pub steps: Vec<TensorId>,
}

#[derive(Clone, Copy)]
pub(super) enum Mask {
    Added(TensorId),
    /// Where `flags` is `when`, `score` is added to the score or else replaces it.
    Hiding {
        flags: TensorId,
        when: bool,
        score: f32,
        adds: bool,
    },
}

impl Rewriter {
    /// The scores whose softmax is `weights`, unless something else reads that too.
    pub(super) fn softmax_scores(&self, weights: TensorId) -> Option<Scores> {
        let outer = self.ungrouped_if_unshared(weights)?;
        let guarded = self.without_nans(outer);
        let softmax = guarded.unwrap_or(outer);
        let (Op::Softmax(settings), &[x]) = self.producer(softmax)? else { return None };
        let is_plain = settings.axes == AxisSet::new(self.shape(x).rank().checked_sub(1)) && !settings.logarithm;
        let readers = if guarded.is_some() { 3 } else { 1 };
        let key_length = |id: TensorId| self.lengths(id).get(self.shape(id).rank().wrapping_sub(1));
        if key_length(x) != key_length(weights) {
            return None;
        }
        if !is_plain || settings.beta != 1.0 || self.uses[softmax.0] > readers {
            return None;
        }
        let mut scores = self.scores(x, MAX_STEPS)?;
        let is_additive = |mask: &Mask| !matches!(*mask, Mask::Hiding { adds: false, score, .. } if score > SWALLOWING);
        scores.attention.zeroes_blind_queries = guarded.is_some();
        scores.steps.push(softmax);
        (scores.masks.len() < 2 || scores.masks.iter().all(is_additive)).then_some(scores)
    }

    /// What [`ungrouped`](Self::ungrouped) gives, if nothing else reads a tensor on the way there. Scores that are stored
    /// anyway would be computed twice.
    fn ungrouped_if_unshared(&self, id: TensorId) -> Option<TensorId> {
        let source = self.ungrouped(id);
        let mut way = std::iter::successors(Some(id), |&id| (id != source).then(|| self.graph.nodes[id.0].inputs()[0]));
        way.all(|id| self.uses[id.0] <= 1).then_some(source)
    }

    /// `x`, if `id` is `where(isnan(x), 0, x)`.
    fn without_nans(&self, id: TensorId) -> Option<TensorId> {
        let &[is_nan, zero, x] = self.inputs_if_produced_by(id, Formula::Select)? else { return None };
        let compared = self.inputs_if_produced_by(self.unaliased(is_nan), Binary::NotEqual)?;
        let is_itself = compared.iter().all(|&side| self.unaliased(side) == self.unaliased(x));
        (is_itself && self.scalar(zero, x)? == 0.0).then(|| self.ungrouped(x))
    }

    fn scores(&self, id: TensorId, steps_left: usize) -> Option<Scores> {
        let id = self.ungrouped_if_unshared(id)?;
        let (op, inputs) = self.producer(id).filter(|_| self.graph.nodes[id.0].info.data_type().is_float())?;
        if matches!(op, Op::MatMul(_)) {
            let (masks, steps) = Default::default();
            return Some(Scores { product: id, attention: Attention::new(1.0), masks, masked: None, steps });
        }
        if let Some(whole) = self.uncut(id) {
            return self.scores(whole, steps_left.checked_sub(1)?);
        }
        let shape = self.shape(id);
        let before = |x: TensorId| self.scores(x, steps_left.checked_sub(1).filter(|_| self.shape(x) == shape)?);
        let unmasked = |x: TensorId| before(x).filter(|scores| scores.masks.is_empty());
        let masked = |x: TensorId, mask: Mask| {
            let is_alike = |earlier: TensorId| leading(&self.shape(earlier)) == leading(&shape);
            let mut scores = before(x).filter(|scores| scores.masked.is_none_or(is_alike))?;
            scores.masks.push(mask);
            (shape.rank() <= 4).then_some(Scores { masked: Some(id), ..scores })
        };
        let mut scores = if let Some((x, factor)) = self.scaling(id) {
            let mut scores = unmasked(x).filter(|scores| factor > 0.0 || scores.attention.softcap.is_none())?;
            scores.attention.scale *= factor;
            scores.attention.softcap = scores.attention.softcap.map(|cap| cap * factor);
            scores.attention.softcap.is_none_or(f32::is_normal).then_some(scores)?
        } else if self.inputs_if_produced_by(id, Unary::Tanh).is_some() {
            let mut scores = unmasked(inputs[0])?;
            scores.attention.softcap.replace(1.0).is_none().then_some(scores)?
        } else if let Some(&[a, b]) = self.inputs_if_produced_by(id, Binary::Add) {
            either(a, b, |x, addend| masked(x, self.added_mask(addend)?))?
        } else {
            let &[flags, a, b] = self.inputs_if_produced_by(id, Formula::Select)? else { return None };
            either(a, b, |x, hidden| {
                masked(x, Mask::Hiding { flags, when: hidden == a, score: self.scalar(hidden, x)?, adds: false })
            })?
        };
        scores.steps.push(id);
        Some(scores)
    }

    /// An addend that only chooses between 0 and a constant needs no launch of its own.
    fn added_mask(&self, addend: TensorId) -> Option<Mask> {
        let hiding = || {
            let &[flags, a, b] = self.inputs_if_produced_by(self.unaliased(addend), Formula::Select)? else {
                return None;
            };
            either(a, b, |zero, hidden| {
                let score = self.scalar(hidden, addend).filter(|_| self.scalar(zero, addend) == Some(0.0))?;
                Some(Mask::Hiding { flags, when: hidden == a, score, adds: true })
            })
        };
        self.graph.nodes[addend.0].info.data_type().is_float().then(|| hiding().unwrap_or(Mask::Added(addend)))
    }

    /// The mask to pass for scores of this shape and these lengths, with its meaning set in `attention`. Several masks
    /// become one sum.
    pub(super) fn one_mask(
        &mut self,
        masks: &[Mask],
        (shape, lengths): (&[usize], Lengths),
        attention: &mut Attention,
    ) -> Result<Option<TensorId>, Error> {
        if let &[Mask::Hiding { flags, when, score, adds }] = masks {
            (attention.hides_where, attention.hidden_score, attention.adds_hidden_score) = (when, score, adds);
            return self.fitted(flags, shape, lengths).map(Some);
        }
        let mut sum = None;
        for &mask in masks {
            let addend = match mask {
                Mask::Added(addend) => addend,
                Mask::Hiding { flags, when, score, .. } => {
                    let [a, b] = if when { [score, 0.0] } else { [0.0, score] }.map(|it| self.graph.floats(&[], &[it]));
                    self.graph.add(Formula::Select, &[flags, a?, b?])?
                }
            };
            let (addend, total) =
                (self.fitted(addend, shape, lengths)?, Elementwise::giving(Binary::Add, DataType::F32));
            let total = sum.map_or(Ok(addend), |sum| self.graph.add(total, &[sum, addend]))?;
            sum = Some(self.fitted(total, shape, lengths)?);
        }
        Ok(sum)
    }
}
