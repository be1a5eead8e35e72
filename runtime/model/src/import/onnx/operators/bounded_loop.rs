//! A `Loop` that collects a row in each turn, and whose number of turns is data with a bound.
//!
//! Mask R-CNN pastes each detection's mask into the image this way. Every turn up to the bound is unrolled and runs. The
//! rows of the turns past the true count become padding, and their checks do not count.

use bamako_kernels::{Binary, Concat};

use super::loops::{Body, IN_LOOP_ON_DATA};
use crate::{
    Error, Extent, TensorId,
    import::onnx::{Node, unsupported},
};

/// Gives the node's outputs by their indices. `initial` is the condition, which holds, and then the carried values.
pub fn repeat<'m>(
    n: &mut Node<'_, 'm>,
    body: &mut Body<'m>,
    initial: &[TensorId],
    count: TensorId,
) -> Result<Vec<(usize, TensorId)>, Error> {
    n.importer.require_tensors(initial, IN_LOOP_ON_DATA)?;
    let count = n.graph().clamped(count, 0, i32::MAX.into())?;
    let turns = n.graph().computed_extent(count)?;
    let (count, limit) = (n.graph().length(turns)?, n.importer.options.turn_limit());
    if turns.bound > limit as usize {
        return Err(unsupported(format!("the loop may take more than the limit of {limit} turns")));
    }
    // A value that only grows is handed in empty, so what comes back is the turn's own part.
    let (mut state, mut grown) = (initial.to_vec(), Vec::new());
    for (index, value) in state.iter_mut().enumerate().skip(1) {
        if let Some(axis) = body.appends_along(index) {
            let axis = n.shape(*value)?.axis(axis)?;
            *value = n.graph().narrow(*value, axis, 0..0)?;
            grown.push((index, axis, Vec::new()));
        }
    }
    for turn in 0..turns.bound {
        let (is_taken, first_check) =
            (n.graph().with_integer(Binary::Greater, count, turn as i64)?, n.graph().check_count());
        let number = body.turn_number(n)?;
        let next = body.turn(n, &[&[number], &state[..]].concat())?;
        if n.graph().known_truth(next[0]) != Some(true) {
            return Err(unsupported("a loop that collects rows and ends on a condition is not supported"));
        }
        n.importer.require_tensors(&next, IN_LOOP_ON_DATA)?;
        let end = n.graph().check_count();
        n.graph().check_only_if(first_check..end, is_taken)?;
        for index in 1..state.len() {
            match grown.iter_mut().find(|(own, ..)| *own == index) {
                Some((.., parts)) => parts.push(next[index]),
                None if next[index] == state[index] => {}
                None => state[index] = n.graph().choose(is_taken, [next[index], state[index]])?,
            }
        }
    }
    for (index, axis, parts) in grown.into_iter().filter(|(.., parts)| !parts.is_empty()) {
        require_alike(n, &parts)?;
        let joined = n.add(Concat::new(axis), &parts)?;
        let taken = first_turns(n, joined, axis, turns)?;
        let was_empty = n.shape(initial[index])?[axis] == 0;
        state[index] = if was_empty { taken } else { n.add(Concat::new(axis), &[initial[index], taken])? };
    }
    let state = if turns.bound == 0 { initial.to_vec() } else { state };
    let mut results: Vec<_> = state.into_iter().skip(1).enumerate().collect();
    for (output, rows) in body.take_rows() {
        require_alike(n, &rows)?;
        let stacked = body.stack(n, output, &rows, 0)?;
        results.push((output - 1, first_turns(n, stacked, 0, turns)?));
    }
    Ok(results)
}

fn require_alike(n: &Node, rows: &[TensorId]) -> Result<(), Error> {
    for &row in rows {
        if n.extents(row)?.iter().any(|extent| extent.length.is_some()) || n.shape(row)? != n.shape(rows[0])? {
            return Err(unsupported("a loop whose turns depend on data must collect rows of one fixed shape"));
        }
    }
    Ok(())
}

/// The part of `joined` that the true turns have made.
fn first_turns(n: &mut Node, joined: TensorId, axis: usize, turns: Extent) -> Result<TensorId, Error> {
    let mut extents = n.extents(joined)?;
    let length = n.graph().element_count(&[turns, Extent::fixed(extents[axis].bound / turns.bound.max(1))])?;
    extents[axis] = n.graph().bounded_extent(length, extents[axis].bound)?;
    n.graph().with_extents(joined, &extents)
}
