//! `GroupQueryAttention`: causal attention with a cache, and with rotary embedding if it asks for that.
//!
//! The node is told how many keys each sequence has, and writes the new ones right behind the valid part of the past.
//! For one sequence with a past of just that length, this is `Concat(past, new)`. Sequences of different lengths, and
//! a past that is a longer buffer, need a gather and a mask.

use bamako_kernels::{Attention, Binary, Concat, Formula, Gather, Value};

use super::{
    refuse_extras,
    rotary::{positions_from, table_width, turned},
    scale,
};
use crate::{
    DataType, Error, TensorId,
    graph::Extent,
    import::onnx::{
        Node,
        operators::attention::{restricted, rotary},
        require, unsupported,
    },
};

const PAST: usize = 3;
/// For each sequence, the position of its last key.
const LAST_KEYS: usize = 5;
const TOTAL_LENGTH: usize = 6;
const TABLES: usize = 7;
const POSITIONS: usize = 9;
const BIAS: usize = 10;

/// Where the new keys and values go.
#[derive(Clone, Copy)]
enum Cache {
    /// Behind the whole past.
    Appended,
    /// At each sequence's own start, in a result that is as long as the past and the new ones together.
    Inserted,
    /// The same in a result that is as long as the past, which has room for them.
    Overwritten,
}

pub fn attention(n: &mut Node) -> Result<TensorId, Error> {
    let extras = ["smooth_softmax", "qk_output", "sliding_window_cache", "kv_cache_bit_width"];
    refuse_extras(n, BIAS + 1..n.inputs.len(), &extras)?;
    accept_defaults(n)?;
    let [mut queries, mut keys, values] = heads(n)?;
    let (cache, starts) = cache(n, queries)?;
    let positions = positions_from(n, Some(starts), queries, 2)?;
    if n.attributes.flag("do_rotary", false) {
        let rotary = rotary(n, "rotary_interleaved", table_width(n, TABLES)?);
        [queries, keys] = turned(n, rotary, [queries, keys], n.optional(POSITIONS).unwrap_or(positions), TABLES)?;
    }
    n.attributes.ignore(&["rotary_interleaved"]);
    let mut with_past = |index: usize, new: TensorId| {
        let all = match (n.optional(PAST + index), cache) {
            (None, _) => new,
            (Some(past), Cache::Appended) => n.add(Concat::new(2), &[past, new])?,
            (Some(past), _) => inserted(n, [past, new], starts, cache)?,
        };
        n.set_output(1 + index, all).map(|()| all)
    };
    let (keys, values) = (with_past(0, keys)?, with_past(1, values)?);

    let mut attention = Attention::new(scale(n, n.shape(queries)?[3]));
    attention.softcap = n.attributes.float("softcap").filter(|&cap| cap > 0.0);
    attention.causal = matches!(cache, Cache::Appended);
    let window = n.attributes.int("local_window_size").filter(|&size| size >= 0);
    let mut mask = n.optional(BIAS);
    if window.is_some() || !attention.causal {
        let (batch, length) = (n.graph().extent(positions, 0)?, n.graph().extent(positions, 1)?);
        let own = n.graph().regroup(positions, &[batch, Extent::ONE, length, Extent::ONE])?;
        let others = positions_from(n, None, keys, 2)?;
        let behind = n.add(Binary::Sub, &[own, others])?;
        let limits = [(Binary::GreaterOrEqual, (!attention.causal).then_some(0)), (Binary::Less, window)];
        for (function, limit) in limits.into_iter().filter_map(|(function, limit)| Some((function, limit?))) {
            let rule = n.with(function, behind, (limit as f32).min(1e9))?;
            mask = Some(restricted(n, mask, rule)?);
        }
    }
    let mixed = n.graph().attention(attention, [queries, keys, values], mask)?;
    n.graph().join_heads(mixed)
}

/// The new queries, keys and values, which may all be in the first input.
fn heads(n: &mut Node) -> Result<[TensorId; 3], Error> {
    let (own, shared) = (n.attributes.positive("num_heads")?, n.attributes.positive("kv_num_heads")?);
    if n.optional(1).is_some() {
        let [queries, keys, values] = [(0, own), (1, shared), (2, shared)]
            .map(|(index, heads)| n.input(index).and_then(|x| n.graph().split_heads(x, heads)));
        return Ok([queries?, keys?, values?]);
    }
    let packed = n.input(0)?;
    let all = n.graph().split_heads(packed, own.saturating_add(shared.saturating_mul(2)))?;
    let [queries, keys, values] =
        [0..own, own..own + shared, own + shared..own + 2 * shared].map(|heads| n.graph().narrow(all, 1, heads));
    Ok([queries?, keys?, values?])
}

/// Where the new keys go, and the position of the first of them: one `I32`, or one for each sequence.
fn cache(n: &mut Node, queries: TensorId) -> Result<(Cache, TensorId), Error> {
    let new = n.graph().extent(queries, 2)?;
    let past = n.optional(PAST).map_or(Ok(Extent::fixed(0)), |past| n.graph().extent(past, 2))?;
    let (new_length, past_length) = (n.graph().length(new)?, n.graph().length(past)?);
    if past.bound == 0 {
        return Ok((Cache::Appended, past_length));
    }
    let last_keys = n.cast(n.input(LAST_KEYS)?, DataType::I32)?;
    require(n.shape(last_keys)?.elements() == n.shape(queries)?[0], "each sequence must have one length")?;
    let last_keys = n.reshape(last_keys, &[n.shape(queries)?[0]])?;
    let totals = n.with(Binary::Add, last_keys, 1.0)?;
    let starts = n.add(Binary::Sub, &[totals, new_length])?;
    // A prompt that is padded on the right has fewer keys than queries.
    let starts = n.with(Binary::Max, starts, 0.0)?;
    let total = n.short_list(n.input(TOTAL_LENGTH)?).and_then(|values| usize::try_from(values.first()?.int()).ok());
    if past.length.is_none() && total.is_some_and(|total| total <= past.bound) {
        return Ok((Cache::Overwritten, starts));
    }
    if n.shape(queries)?[0] > 1 {
        return Ok((Cache::Inserted, starts));
    }
    if is_first_to_read(n, LAST_KEYS) {
        let has_gap = n.add(Binary::NotEqual, &[starts, past_length])?;
        n.graph().fail_if(has_gap, "the past must hold just the keys that come before the new ones")?;
    }
    Ok((Cache::Appended, past_length))
}

/// All layers get the same lengths, so one check serves them.
fn is_first_to_read(n: &Node, index: usize) -> bool {
    let mut readers = n.importer.consumers.get(&*n.source.input[index]).into_iter().flatten().flatten();
    let first = readers.find(|reader| reader.op_type == n.source.op_type);
    first.is_none_or(|&first| std::ptr::eq(first, n.source))
}

/// The past up to each sequence's start, then the new positions, and then zeros.
fn inserted(n: &mut Node, [past, new]: [TensorId; 2], starts: TensorId, cache: Cache) -> Result<TensorId, Error> {
    let joined = n.add(Concat::new(2), &[past, new])?;
    let span = n.graph().extent(if matches!(cache, Cache::Overwritten) { past } else { joined }, 2)?;
    let [past_length, new_length] = [past, new].map(|x| n.graph().extent(x, 2).and_then(|it| n.graph().length(it)));
    let (batch, places) = (n.graph().extent(starts, 0)?, n.graph().places(span)?);
    let starts = n.graph().regroup(starts, &[batch, Extent::ONE])?;
    let among_new = n.add(Binary::Sub, &[places, starts])?;
    let (is_past, moved) = (n.with(Binary::Less, among_new, 0.0)?, n.add(Binary::Add, &[among_new, past_length?])?);
    let sources = n.add(Formula::Select, &[is_past, places, moved])?;
    let mut gather = Gather::along(2);
    gather.batch_axes = 1;
    let picked = n.add(gather, &[joined, sources])?;
    let is_valid = n.add(Binary::Less, &[among_new, new_length?])?;
    let is_valid = n.graph().regroup(is_valid, &[batch, Extent::ONE, span, Extent::ONE])?;
    let zero = n.graph().scalar(DataType::F32, Value::Float(0.0))?;
    n.add(Formula::Select, &[is_valid, picked, zero])
}

/// ONNX Runtime writes these into every node that it shows a provider.
fn accept_defaults(n: &Node) -> Result<(), Error> {
    for name in ["k_quant_type", "v_quant_type"] {
        n.attributes.choice(name, &[("NONE", ())])?;
    }
    // It belongs to inputs that are refused.
    n.attributes.ignore(&["qk_norm_epsilon"]);
    if n.attributes.flag("causal", true) { Ok(()) } else { Err(unsupported("`causal` = 0 is not supported")) }
}
