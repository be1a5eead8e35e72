//! The transformer operators of opset 23, for the most part as the operators of the same names.

use bamako_core::MAX_RANK;
use bamako_kernels::{
    Activation, Attention, AxisSet, Binary, Concat, Formula, Gather, MatMul, Pad, Padding, Reduce, Reduction, Rotary,
    Softmax, Value,
};

use super::elementwise::or_zero;
use crate::{
    DataType, Error, TensorId,
    graph::{Extent, no_rule_for_lengths},
    import::onnx::{Node, invalid, require},
};

const MASKED: Value = Value::Float(f32::NEG_INFINITY);

pub fn attention(n: &mut Node) -> Result<TensorId, Error> {
    // Everything between the inputs and the outputs is fp32.
    n.attributes.ignore(&["softmax_precision"]);
    let data_type = n.data_type(n.input(0)?)?;
    let (queries, [batch, heads, length, depth]) = split_heads(n, 0, "q_num_heads")?;
    let (new_keys, new_values) = (split_heads(n, 1, "kv_num_heads")?.0, split_heads(n, 2, "kv_num_heads")?.0);
    let (keys, values) = (with_past(n, 1, new_keys)?, with_past(n, 2, new_values)?);
    let extents = [n.graph().extent(queries, 2)?, n.graph().extent(keys, 2)?];
    let (groups, span) = (n.shape(keys)?[1], n.shape(keys)?[2]);
    require(groups > 0 && heads.is_multiple_of(groups), "the heads of the keys must divide those of the queries")?;
    let mut fused = Attention::new(n.attributes.float("scale").unwrap_or((depth as f32).sqrt().recip()));
    fused.softcap = n.attributes.float("softcap").filter(|&cap| cap > 0.0);
    let stage = n.attributes.int("qk_matmul_output_mode").unwrap_or(0);
    require((0..4).contains(&stage), "`qk_matmul_output_mode` must be from 0 to 3")?;
    if !n.is_output_used(3) {
        // ONNX counts a query's position from the past, and the operator from the last key.
        let ends_together = n.optional(6).is_none() && n.graph().extent(new_keys, 2)? == extents[0];
        fused.causal = ends_together && n.attributes.flag("is_causal", false);
        let mask = mask(n, extents, fused.causal)?;
        let mixed = n.graph().attention(fused, [queries, keys, values], mask)?;
        return like_input(n, mixed);
    }

    // The scores are an output, so they must be stored. The heads that share keys are more rows of one product.
    if [queries, keys, values].into_iter().any(|x| n.graph().has_lengths(x)) {
        return Err(no_rule_for_lengths());
    }
    let rows = heads / groups * length;
    let (queries, keys) = (n.reshape(queries, &[batch, groups, rows, depth])?, n.transpose(keys, &[0, 1, 3, 2])?);
    let queries = n.cast(queries, DataType::F32)?;
    let products = n.add(MatMul::new(), &[queries, keys])?;
    let scaled = n.with(Binary::Mul, products, fused.scale)?;
    let scaled = n.reshape(scaled, &[batch, heads, length, span])?;
    let capped = match fused.softcap {
        Some(cap) => n.add(Activation::Tanh { alpha: cap, beta: cap.recip() }, &[scaled])?,
        None => scaled,
    };
    let bias = mask(n, extents, false)?.map(|mask| as_addend(n, mask)).transpose()?;
    let biased = bias.map_or(Ok(capped), |bias| n.add(Binary::Add, &[capped, bias]))?;
    let mut weights = n.add(Softmax::along(3), &[biased])?;
    if let Some(bias) = bias {
        // A query that may see nothing gives zeros.
        let axes = AxisSet::new(n.shape(bias)?.rank().checked_sub(1));
        let best = n.add(Reduce::new(Reduction::Max, axes), &[bias])?;
        let sees = n.with(Binary::NotEqual, best, MASKED.float())?;
        weights = or_zero(n, sees, weights)?;
    }
    let shown = n.cast([scaled, capped, biased, weights][stage as usize], data_type)?;
    n.set_output(3, shown)?;

    let weights = n.reshape(weights, &[batch, groups, rows, span])?;
    let mixed = n.add(MatMul::new(), &[weights, values])?;
    let mixed = n.cast(mixed, data_type)?;
    let mixed = n.reshape(mixed, &[batch, heads, length, n.shape(values)?[3]])?;
    like_input(n, mixed)
}

/// The keys or the values behind those of the past. They are also an output.
fn with_past(n: &mut Node, index: usize, new: TensorId) -> Result<TensorId, Error> {
    let all = n.optional(index + 3).map_or(Ok(new), |past| n.add(Concat::new(2), &[past, new]))?;
    n.set_output(index, all).map(|()| all)
}

/// What a mask adds to the scores.
fn as_addend(n: &mut Node, mask: TensorId) -> Result<TensorId, Error> {
    if n.data_type(mask)? != DataType::Bool {
        return n.cast(mask, DataType::F32);
    }
    let (zero, masked) = (n.graph().floats(&[], &[0.0])?, n.graph().scalar(DataType::F32, MASKED)?);
    n.add(Formula::Select, &[mask, zero, masked])
}

/// A mask that also hides the keys for which the boolean `rule` is false.
pub fn restricted(n: &mut Node, mask: Option<TensorId>, rule: TensorId) -> Result<TensorId, Error> {
    let Some(mask) = mask else { return Ok(rule) };
    if n.data_type(mask)? == DataType::Bool {
        return n.add(Binary::And, &[mask, rule]);
    }
    let masked = n.graph().scalar(DataType::F32, MASKED)?;
    n.add(Formula::Select, &[rule, mask, masked])
}

/// The given mask together with the rules for which keys a query sees. It is boolean, or else added to the scores.
fn mask(n: &mut Node, [length, span]: [Extent; 2], is_causal_already: bool) -> Result<Option<TensorId>, Error> {
    let mut given = n.optional(3);
    if let Some(mask) = &mut given {
        let shape = n.shape(*mask)?;
        let covered = n.graph().extents(*mask)?.pop().filter(|covered| covered.length.or(span.length).is_none());
        let is_short = covered.is_some_and(|covered| covered.bound < span.bound);
        if is_short || n.data_type(*mask)? != DataType::Bool {
            *mask = as_addend(n, *mask)?;
        }
        if is_short {
            let mut pad = Pad::new([0; MAX_RANK], [0; MAX_RANK], Padding::Constant(MASKED));
            pad.after[shape.rank() - 1] = span.bound - shape[shape.rank() - 1];
            *mask = n.add(pad, &[*mask])?;
        }
    }
    let (keys, queries) = (n.graph().places(span)?, n.graph().places(length)?);
    let queries = n.graph().regroup(queries, &[length, Extent::ONE])?;
    let mut rules = Vec::new();
    let past = if let Some(counts) = n.optional(6) {
        let counts = n.reshape(counts, &[n.shape(counts)?.elements(), 1, 1, 1])?;
        let counts = n.cast(counts, DataType::I32)?;
        rules.push(n.add(Binary::Less, &[keys, counts])?);
        let length = n.graph().length(length)?;
        n.add(Binary::Sub, &[counts, length])?
    } else {
        let past = n.optional(4).map_or(Ok(Extent::fixed(0)), |past| n.graph().extent(past, 2))?;
        n.graph().length(past)?
    };
    let positions = n.add(Binary::Add, &[queries, past])?;
    let [left, right] =
        ["left_window_size", "right_window_size"].map(|name| n.attributes.int(name).filter(|&size| size >= 0));
    let right = if n.attributes.flag("is_causal", false) { (!is_causal_already).then_some(0) } else { right };
    for (function, limit) in [(Binary::GreaterOrEqual, left.map(|size| -size)), (Binary::LessOrEqual, right)] {
        if let Some(limit) = limit {
            let furthest = n.with(Binary::Add, positions, (limit as f32).clamp(-1e9, 1e9))?;
            rules.push(n.add(function, &[keys, furthest])?);
        }
    }
    rules.into_iter().try_fold(given, |mask, rule| restricted(n, mask, rule).map(Some))
}

pub fn rotary_embedding(n: &mut Node) -> Result<TensorId, Error> {
    let (x, [.., depth]) = split_heads(n, 0, "num_heads")?;
    let turned = n.attributes.int("rotary_embedding_dim").filter(|&size| size != 0).map_or(Ok(depth), usize::try_from);
    let turned = turned.map_err(|_| invalid("`rotary_embedding_dim` is not a size"))?;
    require(turned <= depth && turned.is_multiple_of(2), "an even part of each head must be rotated")?;
    let mut table = |index| {
        let rows = n.input(index)?;
        let rows = n.optional(3).map_or(Ok(rows), |positions| n.add(Gather::along(0), &[rows, positions]))?;
        require(n.shape(rows)?.last() == Some(&(turned / 2)), "the tables must have an entry for each turned pair")?;
        for_all_heads(n, rows)
    };
    let (cosines, sines) = (table(1)?, table(2)?);
    let rotary = rotary(n, "interleaved", turned);
    let whole = n.graph().rotary_embedding(rotary, x, cosines, sines)?;
    like_input(n, whole)
}

/// Cosines or sines of `[batch, positions, pairs]`, with an axis that broadcasts over the heads.
pub fn for_all_heads(n: &mut Node, rows: TensorId) -> Result<TensorId, Error> {
    let [batch, length, pairs] = n.graph().extents(rows)?[..] else {
        return Err(invalid("there must be cosines and sines for each batch and position"));
    };
    n.graph().regroup(rows, &[batch, Extent::ONE, length, pairs])
}

/// The embedding that pairs neighbours if the attribute `interleaved` is set.
pub fn rotary(n: &Node, interleaved: &str, width: usize) -> Rotary {
    if n.attributes.flag(interleaved, false) { Rotary::neighbours(width) } else { Rotary::halves(width) }
}

/// An input as (batch, heads, length, depth). One of three dimensions holds its heads side by side.
fn split_heads(n: &mut Node, index: usize, count: &str) -> Result<(TensorId, [usize; 4]), Error> {
    let (x, shape) = n.input_with_shape(index)?;
    n.attributes.ignore(&[count]);
    match *shape {
        [batch, heads, length, depth] => Ok((x, [batch, heads, length, depth])),
        [batch, length, width] => {
            let heads = n.attributes.positive(count)?;
            Ok((n.graph().split_heads(x, heads)?, [batch, heads, length, width / heads]))
        }
        _ => Err(invalid("an input must have 3 or 4 dimensions")),
    }
}

/// Undoes [`split_heads`], if the first input has three dimensions.
pub fn like_input(n: &mut Node, x: TensorId) -> Result<TensorId, Error> {
    if n.input_with_shape(0)?.1.rank() == 4 { Ok(x) } else { n.graph().join_heads(x) }
}
