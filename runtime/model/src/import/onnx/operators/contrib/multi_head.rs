//! `MultiHeadAttention`, and the older `Attention`, which also projects its input.

use bamako_kernels::{Attention, Binary, Concat, Formula};

use super::{fused::plus_input, refuse_extras, rotary::positions_from, scale};
use crate::{
    DataType, Error, TensorId,
    graph::Extent,
    import::onnx::{
        Node, invalid,
        operators::{
            dynamic_quantization::scaled,
            integer_products::{Integers, integer_product},
        },
        require, tensors, unsupported,
    },
};

/// The input that is added to the scores.
const BIAS: usize = 5;

pub fn attention(n: &mut Node) -> Result<TensorId, Error> {
    refuse_extras(n, 8..n.inputs.len(), &[])?;
    let (heads, mut bias_start) = (n.attributes.positive("num_heads")?, 0);
    let mut operands = Vec::new();
    for index in 0..3 {
        // One input may hold several of the three, as [batch, positions, heads, several, depth].
        let holder = (0..=index).rev().find(|&holder| n.optional(holder).is_some()).unwrap_or(0);
        let (x, shape) = n.input_with_shape(holder)?;
        let mut x = match shape.rank() {
            3 if holder == index => x,
            // Keys and values that were split into heads before, as for cross-attention, have their bias already.
            4 if holder == index && index > 0 => {
                operands.push(x);
                continue;
            }
            5 => {
                let own = n.graph().pick(x, 3, index - holder)?;
                n.reshape(own, &[shape[0], shape[1], shape[2] * shape[4]])?
            }
            _ => return Err(invalid("queries, keys and values must have 3 dimensions, or be packed in 5")),
        };
        if let Some(bias) = n.optional(3) {
            let end = bias_start + n.shape(x)?[2];
            let own = n.graph().narrow(bias, 0, std::mem::replace(&mut bias_start, end)..end)?;
            x = n.add(Binary::Add, &[x, own])?;
        }
        operands.push(n.graph().split_heads(x, heads)?);
    }
    let new_keys = n.graph().extent(operands[1], 2)?;
    for (index, all) in operands.iter_mut().enumerate().skip(1) {
        *all = n.optional(5 + index).map_or(Ok(*all), |past| n.add(Concat::new(2), &[past, *all]))?;
        n.set_output(index, *all)?;
    }
    if n.attributes.flag("unidirectional", false) && new_keys != n.graph().extent(operands[0], 2)? {
        return Err(unsupported("`unidirectional` is supported only with a new key for each query"));
    }
    attend(n, [operands[0], operands[1], operands[2]], n.optional(4))
}

pub fn with_projections(n: &mut Node) -> Result<TensorId, Error> {
    refuse_extras(n, 6..n.inputs.len(), &[])?;
    let (x, weights) = (n.input(0)?, n.input(1)?);
    let product = n.graph().matmul(x, weights)?;
    let projected = plus_input(n, product, 2)?;
    attend_to_projected(n, projected)
}

/// `QAttention`, whose projection alone is in integers.
pub fn with_quantized_projections(n: &mut Node) -> Result<TensorId, Error> {
    let sums = integer_product(n, Integers::of(n, 0, 6)?, Integers::of(n, 1, 7)?)?;
    let projected = scaled(n, sums, [n.input(3)?, n.input(4)?], n.optional(2))?;
    // The mask and the past move to where `Attention` has them.
    n.inputs = vec![None, None, None, n.optional(5), n.optional(8)];
    attend_to_projected(n, projected)
}

/// `projected` holds the queries, keys and values side by side.
fn attend_to_projected(n: &mut Node, projected: TensorId) -> Result<TensorId, Error> {
    refuse_extras(n, [], &["do_rotary", "past_present_share_buffer", "rotary_embedding_dim"])?;
    let heads = n.attributes.positive("num_heads")?;
    let all = n.shape(projected)?.extent(2)?;
    let widths = n.attributes.ints("qkv_hidden_sizes").map_or(Ok(vec![all / 3; 3]), tensors::extents)?;
    let total = widths.iter().fold(0, |total: usize, &width| total.saturating_add(width));
    require(widths.len() == 3 && total == all, "the weights must give queries, keys and values")?;
    let [queries, keys, values] = [0, 1, 2].map(|index| {
        let start: usize = widths[..index].iter().sum();
        let part = n.graph().narrow(projected, 2, start..start + widths[index])?;
        n.graph().split_heads(part, heads)
    });
    // The past and the present hold the keys and then the values.
    let mut present = [keys?, values?];
    if let Some(past) = n.optional(4) {
        for (index, all) in present.iter_mut().enumerate() {
            let own = n.graph().pick(past, 0, index)?;
            *all = n.add(Concat::new(2), &[own, *all])?;
        }
    }
    if n.is_output_used(1) {
        let [keys, values] = present.map(|x| n.shape(x).and_then(|shape| n.reshape(x, &[&[1], &shape[..]].concat())));
        let both = n.add(Concat::new(0), &[keys?, values?])?;
        n.set_output(1, both)?;
    }
    attend(n, [queries?, present[0], present[1]], n.optional(3))
}

/// What both operators do once they have their heads.
fn attend(n: &mut Node, heads: [TensorId; 3], padding: Option<TensorId>) -> Result<TensorId, Error> {
    let mut attention = Attention::new(scale(n, n.shape(heads[0])?[3]));
    attention.causal = n.attributes.flag("unidirectional", false);
    attention.hidden_score = n.attributes.float("mask_filter_value").unwrap_or(-10000.0);
    attention.adds_hidden_score = true;
    let mask = match (padding.map(|padding| visible(n, padding, heads[1])).transpose()?, n.optional(BIAS)) {
        (Some(flags), Some(bias)) => {
            let (flags, lowered) = (n.cast(flags, DataType::Bool)?, n.with(Binary::Add, bias, attention.hidden_score)?);
            Some(n.add(Formula::Select, &[flags, bias, lowered])?)
        }
        (flags, bias) => flags.or(bias),
    };
    let mixed = n.graph().attention(attention, heads, mask)?;
    n.graph().join_heads(mixed)
}

/// A padding mask as flags for `[batch, heads, queries, keys]`.
fn visible(n: &mut Node, padding: TensorId, keys: TensorId) -> Result<TensorId, Error> {
    let (batch, padding) = (n.shape(keys)?[0], n.cast(padding, DataType::I32)?);
    match n.graph().extents(padding)?[..] {
        [batch, keys] => n.graph().regroup(padding, &[batch, Extent::ONE, Extent::ONE, keys]),
        [batch, queries, keys] => n.graph().regroup(padding, &[batch, Extent::ONE, queries, keys]),
        // Where each sequence ends, and perhaps where each starts.
        [Extent { bound, .. }] if bound == batch || bound == 2 * batch => {
            let positions = positions_from(n, None, keys, 2)?;
            let mut compared = |function: Binary, first: usize| {
                let limits = n.graph().narrow(padding, 0, first..first + batch)?;
                let limits = n.reshape(limits, &[batch, 1, 1, 1])?;
                n.add(function, &[positions, limits])
            };
            let before_end = compared(Binary::Less, 0)?;
            if bound == batch {
                return Ok(before_end);
            }
            let from_start = compared(Binary::GreaterOrEqual, batch)?;
            n.add(Binary::And, &[before_end, from_start])
        }
        _ => Err(unsupported(format!("a padding mask of {} is not supported", n.shape(padding)?))),
    }
}
