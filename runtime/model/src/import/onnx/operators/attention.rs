//! The transformer operators of opset 23, as matrix products and element-wise work.

use bamako_core::MAX_RANK;
use bamako_kernels::{
    Activation, AxisSet, Binary, Concat, Formula, Gather, MatMul, Pad, Padding, Reduce, Reduction, Softmax, Value, View,
};

use super::elementwise::or_zero;
use crate::{
    DataType, Error, TensorId,
    import::onnx::{Node, invalid, require},
};

const MASKED: Value = Value::Float(f32::NEG_INFINITY);

pub fn attention(n: &mut Node) -> Result<TensorId, Error> {
    // Everything between the inputs and the outputs is fp32.
    n.attributes.ignore(&["softmax_precision"]);
    let data_type = n.data_type(n.input(0)?)?;
    let (queries, [batch, heads, length, depth]) = split_heads(n, 0, "q_num_heads")?;
    let (keys, values) = (with_past(n, 1)?, with_past(n, 2)?);
    let (groups, span) = (n.shape(keys)?[1], n.shape(keys)?[2]);
    require(groups > 0 && heads.is_multiple_of(groups), "the heads of the keys must divide those of the queries")?;

    // The heads that share keys are more rows of one product.
    let rows = heads / groups * length;
    let (queries, keys) = (n.reshape(queries, &[batch, groups, rows, depth])?, n.transpose(keys, &[0, 1, 3, 2])?);
    let queries = n.cast(queries, DataType::F32)?;
    let products = n.add(MatMul::new(), &[queries, keys])?;
    let scaled = n.with(Binary::Mul, products, n.attributes.float("scale").unwrap_or((depth as f32).sqrt().recip()))?;
    let scaled = n.reshape(scaled, &[batch, heads, length, span])?;
    let capped = match n.attributes.float("softcap").filter(|&cap| cap > 0.0) {
        Some(cap) => n.add(Activation::Tanh { alpha: cap, beta: cap.recip() }, &[scaled])?,
        None => scaled,
    };
    let bias = bias(n, length, span)?;
    let biased = bias.map_or(Ok(capped), |bias| n.add(Binary::Add, &[capped, bias]))?;
    let mut weights = n.add(Softmax::along(3), &[biased])?;
    if let Some(bias) = bias {
        // A query that may see nothing gives zeros.
        let axes = AxisSet::new(n.shape(bias)?.rank().checked_sub(1));
        let best = n.add(Reduce::new(Reduction::Max, axes), &[bias])?;
        let sees = n.with(Binary::NotEqual, best, MASKED.float())?;
        weights = or_zero(n, sees, weights)?;
    }
    let stage = usize::try_from(n.attributes.int("qk_matmul_output_mode").unwrap_or(0)).ok();
    let shown = stage.and_then(|stage| [scaled, capped, biased, weights].get(stage).copied());
    let shown = n.cast(shown.ok_or_else(|| invalid("`qk_matmul_output_mode` must be from 0 to 3"))?, data_type)?;
    n.set_output(3, shown)?;

    let weights = n.reshape(weights, &[batch, groups, rows, span])?;
    let mixed = n.add(MatMul::new(), &[weights, values])?;
    let mixed = n.cast(mixed, data_type)?;
    let mixed = n.reshape(mixed, &[batch, heads, length, n.shape(values)?[3]])?;
    like_input(n, mixed)
}

/// The keys or the values behind those of the past. They are also an output.
fn with_past(n: &mut Node, index: usize) -> Result<TensorId, Error> {
    let (new, _) = split_heads(n, index, "kv_num_heads")?;
    let all = n.optional(index + 3).map_or(Ok(new), |past| n.add(Concat::new(2), &[past, new]))?;
    n.set_output(index, all).map(|()| all)
}

/// What is added to the scores: the given mask, and minus infinity for the keys that a query may not see.
fn bias(n: &mut Node, length: usize, span: usize) -> Result<Option<TensorId>, Error> {
    let (zero, masked) = (n.graph().floats(&[], &[0.0])?, n.graph().scalar(DataType::F32, MASKED)?);
    let mut bias = n.optional(3);
    if let Some(mask) = &mut bias {
        let shape = n.shape(*mask)?;
        *mask = match n.data_type(*mask)? {
            DataType::Bool => n.add(Formula::Select, &[*mask, zero, masked])?,
            _ => n.cast(*mask, DataType::F32)?,
        };
        if let Some(&short) = shape.last().filter(|&&covered| covered < span) {
            let mut pad = Pad::new([0; MAX_RANK], [0; MAX_RANK], Padding::Constant(MASKED));
            pad.after[shape.rank() - 1] = span - short;
            *mask = n.add(pad, &[*mask])?;
        }
    }
    let (keys, queries) = (n.graph().iota(span, 0, DataType::I32)?, n.graph().iota(length, 1, DataType::I32)?);
    let mut rules = Vec::new();
    let positions = if let Some(counts) = n.optional(6) {
        let counts = n.reshape(counts, &[n.shape(counts)?.elements(), 1, 1, 1])?;
        let counts = n.cast(counts, DataType::I32)?;
        rules.push(n.add(Binary::Less, &[keys, counts])?);
        let past = n.with(Binary::Sub, counts, length as f32)?;
        n.add(Binary::Add, &[queries, past])?
    } else {
        n.with(Binary::Add, queries, n.optional(4).map_or(Ok(0), |past| n.shape(past).map(|shape| shape[2]))? as f32)?
    };
    let ahead = n.add(Binary::Sub, &[keys, positions])?;
    let [left, right] =
        ["left_window_size", "right_window_size"].map(|name| n.attributes.int(name).filter(|&size| size >= 0));
    let right = if n.attributes.flag("is_causal", false) { Some(0) } else { right };
    for (function, limit) in [(Binary::GreaterOrEqual, left.map(|size| -size)), (Binary::LessOrEqual, right)] {
        rules.extend(limit.map(|limit| n.with(function, ahead, (limit as f32).clamp(-1e9, 1e9))).transpose()?);
    }
    rules
        .into_iter()
        .try_fold(bias, |bias, rule| n.add(Formula::Select, &[rule, bias.unwrap_or(zero), masked]).map(Some))
}

pub fn rotary_embedding(n: &mut Node) -> Result<TensorId, Error> {
    let (x, [batch, heads, length, depth]) = split_heads(n, 0, "num_heads")?;
    let turned = n.attributes.int("rotary_embedding_dim").filter(|&size| size != 0).map_or(Ok(depth), usize::try_from);
    let turned = turned.map_err(|_| invalid("`rotary_embedding_dim` is not a size"))?;
    require(turned <= depth && turned.is_multiple_of(2), "an even part of each head must be rotated")?;
    let mut table = |index| {
        let rows = n.input(index)?;
        let rows = n.optional(3).map_or(Ok(rows), |positions| n.add(Gather::along(0), &[rows, positions]))?;
        n.reshape(rows, &[n.shape(rows)?.extent(0)?, 1, length, turned / 2, 1])
    };
    let (cos, sin, interleaved) = (table(1)?, table(2)?, n.attributes.flag("interleaved", false));
    let mut half = |which: usize| {
        let (start, step) = if interleaved { (which, 2) } else { (which * turned / 2, 1) };
        let half = n.add(View::Slice { axis: 3, start, count: turned / 2, step }, &[x])?;
        n.reshape(half, &[batch, heads, length, turned / 2, 1])
    };
    let (real, imaginary) = (half(0)?, half(1)?);
    let mut mix = |function, first, second| {
        let terms = [n.add(Binary::Mul, &[real, first])?, n.add(Binary::Mul, &[imaginary, second])?];
        n.add(function, &terms)
    };
    let halves = [mix(Binary::Sub, cos, sin)?, mix(Binary::Add, sin, cos)?];
    let joined = n.add(Concat::new(if interleaved { 4 } else { 3 }), &halves)?;
    let parts = [n.reshape(joined, &[batch, heads, length, turned])?, n.graph().narrow(x, 3, turned..depth)?];
    let whole = if turned == depth { parts[0] } else { n.add(Concat::new(3), &parts)? };
    like_input(n, whole)
}

/// An input as (batch, heads, length, depth). One of three dimensions holds its heads side by side.
fn split_heads(n: &mut Node, index: usize, count: &str) -> Result<(TensorId, [usize; 4]), Error> {
    let (x, shape) = n.input_with_shape(index)?;
    n.attributes.ignore(&[count]);
    match *shape {
        [batch, heads, length, depth] => Ok((x, [batch, heads, length, depth])),
        [batch, length, width] => {
            let heads = n.attributes.positive(count)?;
            let split = n.reshape(x, &[batch, length, heads, width / heads])?;
            Ok((n.transpose(split, &[0, 2, 1, 3])?, [batch, heads, length, width / heads]))
        }
        _ => Err(invalid("an input must have 3 or 4 dimensions")),
    }
}

/// Undoes [`split_heads`], if the first input has three dimensions.
fn like_input(n: &mut Node, x: TensorId) -> Result<TensorId, Error> {
    if n.input_with_shape(0)?.1.rank() == 4 {
        return Ok(x);
    }
    let (shape, x) = (n.shape(x)?, n.transpose(x, &[0, 2, 1, 3])?);
    n.reshape(x, &[shape[0], shape[2], shape[1] * shape[3]])
}
