//! Rotary embedding that exporters spell out as `x * cos + swapped(x) * sin`, and its move into attention.

use bamako_kernels::{Attention, Binary, Op, Rotary, Unary, View};

use super::{Rewriter, norms::either, patterns::binary, views::behind_reshapes};
use crate::{Error, TensorId};

impl Rewriter {
    pub(super) fn fold_rotary(&mut self, op: &Op, inputs: &[TensorId]) -> Result<Option<TensorId>, Error> {
        let (Some(Binary::Add), &[a, b]) = (binary(op), inputs) else { return Ok(None) };
        let factors = |product: TensorId| match self.inputs_if_produced_by(self.unaliased(product), Binary::Mul)? {
            &[a, b] => Some((a, b)),
            _ => None,
        };
        let found = either(a, b, |straight, crossed| {
            let ((a, b), (c, d)) = (factors(straight)?, factors(crossed)?);
            let (rotary, source, sines) = either(c, d, |swapped, sines| {
                self.swapped_pairs(swapped).map(|(rotary, source)| (rotary, source, sines))
            })?;
            let operands = either(a, b, |x, cosines| (self.unaliased(x) == source).then_some([x, cosines, sines]))?;
            let keeps_shape = [straight, crossed].iter().all(|&product| self.shape(product) == self.shape(source));
            let is_whole = |id: TensorId| self.lengths(id).get(self.shape(id).rank() - 1).is_none();
            let fits =
                |&id: &TensorId| self.is_float(id) && self.shape(id).last() == Some(&rotary.width) && is_whole(id);
            (keeps_shape && operands.iter().all(fits)).then_some((rotary, operands))
        });
        let Some((rotary, operands)) = found else { return Ok(None) };
        [b, a].into_iter().for_each(|product| self.inherit_layer_name(product));
        let turned = self.graph.add(rotary, &operands)?;
        self.graph.cast(turned, self.graph.info(a)?.data_type()).map(Some)
    }

    /// The tensor whose pairs `(a, b)` are `(-b, a)` in `id`, and how they lie in it.
    fn swapped_pairs(&self, id: TensorId) -> Option<(Rotary, TensorId)> {
        let unshaped = |id: TensorId| behind_reshapes(&self.graph, id, |_, _| true);
        let (joined, shape) = (unshaped(id), self.shape(id));
        let (Op::Concat(concat), &[negated, first]) = self.producer(joined)? else { return None };
        let second = self.inputs_if_produced_by(unshaped(negated), Unary::Neg)?[0];
        let (&width, rows) = shape.split_last().filter(|&(&width, _)| width > 0 && width.is_multiple_of(2))?;
        let (rotary, second_start, step) = match self.shape(joined) {
            whole if concat.axis + 1 != whole.rank() => return None,
            whole if whole == shape => (Rotary::halves(width), width / 2, 1),
            whole if whole.last() == Some(&2) => (Rotary::neighbours(width), 1, 2),
            _ => return None,
        };
        let source = |part: TensorId, start: usize| match self.producer(unshaped(part))? {
            (Op::View(view), &[x]) if *view == View::Slice { axis: rows.len(), start, count: width / 2, step } => {
                Some(self.unaliased(x))
            }
            _ => None,
        };
        let x = source(first, 0).filter(|&x| source(second, second_start) == Some(x) && self.shape(x) == shape)?;
        Some((rotary, x))
    }

    pub(super) fn turn_queries_inside(&mut self, op: &Op, inputs: &[TensorId]) -> Result<Option<TensorId>, Error> {
        let &Op::Attention(attention) = op else { return Ok(None) };
        self.add_attention(attention, inputs.to_vec()).map(Some)
    }

    /// Adds attention, which takes over a rotary embedding of its queries that nothing else reads.
    pub(super) fn add_attention(
        &mut self,
        mut attention: Attention,
        mut inputs: Vec<TensorId>,
    ) -> Result<TensorId, Error> {
        let (queries, shape, lengths) = (self.unaliased(inputs[0]), self.shape(inputs[0]), self.lengths(inputs[0]));
        if let Some((&Op::Rotary(rotary), &[x, cosines, sines])) = self.producer(queries)
            && attention.rotary.is_none()
            && self.uses.get(queries.0) == Some(&1)
        {
            self.inherit_layer_name(queries);
            (attention.rotary, inputs[0]) = (Some(rotary), self.fitted(x, &shape, lengths)?);
            inputs.extend([self.fitted(cosines, &shape, lengths)?, self.fitted(sines, &shape, lengths)?]);
        }
        let mixed = self.graph.add(attention, &inputs)?;
        Ok(self.settle(mixed, lengths))
    }
}
