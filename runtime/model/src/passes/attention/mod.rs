//! Attention that exporters spell out as two products around a softmax.
//!
//! The match starts at the second product and walks back to the first. Exporters fold the heads into the batch and
//! take them out again at any step, so each step looks through reshapes that leave the matrices whole.

mod scores;

use bamako_core::{
    Shape,
    size::{Lengths, SizeId},
};
use bamako_kernels::{Op, View};

use super::{Rewriter, join_layers};
use crate::{Error, TensorId};

/// A deeper head needs more items than a work-group has, so its scores would be computed several times.
const MAX_VALUE_DEPTH: usize = 256;

/// An operand of a product, before what attention can do by itself.
struct Factor {
    tensor: TensorId,
    scale: f32,
    is_transposed: bool,
    /// How many of the product's matrices each of its own serves.
    repeats: usize,
}

impl Rewriter {
    pub(super) fn fold_attention(&mut self, op: &Op, inputs: &[TensorId]) -> Result<Option<TensorId>, Error> {
        let (Op::MatMul(_), &[weights, values]) = (op, inputs) else { return Ok(None) };
        let Some(scores) = self.softmax_scores(weights) else { return Ok(None) };
        let &[left, right] = self.graph.nodes[scores.product.0].inputs() else { return Ok(None) };
        let product = self.shape(scores.product);
        let factors = [(left, product), (right, product), (values, self.shape(weights))];
        let [Some(queries), Some(mut keys), Some(values)] = [0, 1, 2].map(|i| self.factor(factors[i], i < 2)) else {
            return Ok(None);
        };
        keys.is_transposed ^= true;
        let own_heads = Some(queries.tensor).filter(|&id| self.shape(id).rank() == 4 && queries.repeats == 1);
        let model = scores.masked.or(own_heads).unwrap_or(scores.product);
        let is_shared = keys.repeats > 1 || values.repeats > 1;
        // The lengths of the leading axes only save work, so they can be left out.
        let ([batch, heads], [batch_length, heads_length]) = match *leading(&self.shape(model)) {
            [batch, heads] if model != scores.product => ([batch, heads], [self.lengths(model).get(0), None]),
            [heads] if !is_shared => ([1, heads], [None, self.lengths(model).get(0)]),
            _ => ([1, matrices(&product)], [None; 2]),
        };
        let [(rows, row_length), (span, span_length)] = self.matrix_axes(weights);
        let [(depth, depth_length), (columns, column_length)] = [left, inputs[1]].map(|id| self.matrix_axes(id)[1]);
        let is_grouped = [&keys, &values].iter().all(|factor| heads.is_multiple_of(factor.repeats));
        let has_fixed_depths = depth_length.or(column_length).is_none();
        let keeps_matrices = matrices(&self.shape(weights)) == matrices(&product);
        if queries.repeats > 1 || !is_grouped || !has_fixed_depths || !keeps_matrices || columns > MAX_VALUE_DEPTH {
            return Ok(None);
        }

        let replaced = [scores.product].into_iter().chain(scores.steps.iter().copied());
        let layer = join_layers(replaced.map(|id| &*self.graph.nodes[id.0].layer).chain([self.graph.current_layer()]));
        self.graph.layer(&layer);
        let mut attention = scores.attention;
        attention.scale *= queries.scale * keys.scale;
        let lengths =
            |third, fourth| Lengths::from_fn(|axis| *[batch_length, heads_length, third, fourth].get(axis)?);
        let mut operands = vec![
            self.as_heads(&queries, [batch, heads, rows, depth], lengths(row_length, None))?,
            self.as_heads(&keys, [batch, heads, span, depth], lengths(span_length, None))?,
            self.as_heads(&values, [batch, heads, span, columns], lengths(span_length, None))?,
        ];
        let whole = (&[batch, heads, rows, span][..], lengths(row_length, span_length));
        operands.extend(self.one_mask(&scores.masks, whole, &mut attention)?);
        let mixed = self.add_attention(attention, operands)?;
        let mixed = self.reshaped(mixed, &[leading(&self.shape(weights)), &[rows, columns]].concat())?;
        self.graph.cast(mixed, self.graph.info(weights)?.data_type()).map(Some)
    }

    /// The bound and the length of the last two axes.
    fn matrix_axes(&self, id: TensorId) -> [(usize, Option<SizeId>); 2] {
        let shape = self.shape(id);
        [2, 1].map(|from_end| shape.rank() - from_end).map(|axis| (shape[axis], self.lengths(id).get(axis)))
    }

    /// The operand `tensor` of a product whose result has the leading axes of `product`. Unless it `may_scale`, a
    /// factor before it stays where it is.
    fn factor(&self, (tensor, product): (TensorId, Shape), may_scale: bool) -> Option<Factor> {
        let mut factor =
            Factor { tensor, scale: 1.0, is_transposed: false, repeats: repeats(&self.shape(tensor), &product)? };
        loop {
            let id = self.ungrouped(factor.tensor);
            factor.tensor = match (self.producer(id), self.scaling(id).filter(|_| may_scale)) {
                (_, Some((x, scale))) => {
                    factor.scale *= scale;
                    x
                }
                (Some((_, &[x])), _) if self.uncut(id).is_some() => x,
                (Some((Op::View(View::Transpose(order)), &[x])), _) if **order == swapping(order.len()) => {
                    factor.is_transposed ^= true;
                    x
                }
                (Some((Op::View(View::Broadcast(shape)), &[x])), _) if self.shape(x).ends_with(matrix(shape)) => {
                    let Some(repeats) = repeats(&self.shape(x), shape) else {
                        return Some(Factor { tensor: id, ..factor });
                    };
                    factor.repeats *= repeats;
                    x
                }
                _ => {
                    let info = self.graph.nodes[id.0].info;
                    return (info.data_type().is_float() && info.elements() > 0)
                        .then_some(Factor { tensor: id, ..factor });
                }
            };
        }
    }

    /// The factor as `[batch, heads, positions, depth]`, with each head once.
    fn as_heads(&mut self, factor: &Factor, mut shape: [usize; 4], lengths: Lengths) -> Result<TensorId, Error> {
        shape[1] /= factor.repeats;
        let x = self.reshaped(factor.tensor, &[&shape[..2], matrix(&self.shape(factor.tensor))].concat())?;
        let x = if factor.is_transposed { self.graph.transpose(x, &swapping(4))? } else { x };
        self.fitted(x, &shape, lengths)
    }
}

/// The last two extents.
fn matrix(shape: &Shape) -> &[usize] {
    &shape[shape.rank().saturating_sub(2)..]
}

/// The others.
fn leading(shape: &Shape) -> &[usize] {
    &shape[..shape.rank().saturating_sub(2)]
}

/// How many matrices the leading axes count.
fn matrices(shape: &Shape) -> usize {
    leading(shape).iter().product()
}

/// How often each matrix of `own` is repeated when it is broadcast to the leading axes of `whole`, if its copies are
/// neighbours there.
fn repeats(own: &Shape, whole: &Shape) -> Option<usize> {
    let [own_axes, whole_axes] = [own, whole].map(|shape| shape.iter().rev().skip(2).copied());
    let pairs = own_axes.chain(std::iter::repeat(1)).zip(whole_axes);
    let is_inner = pairs.skip_while(|&(own, _)| own == 1).all(|(own, whole)| own == whole);
    matrices(whole)
        .checked_div(matrices(own))
        .filter(|&repeats| is_inner && repeats > 0 && matrices(own) * repeats == matrices(whole))
}

/// The order of axes that transposes each matrix.
fn swapping(rank: usize) -> Vec<usize> {
    (0..rank.saturating_sub(2)).chain((rank.saturating_sub(2)..rank).rev()).collect()
}
