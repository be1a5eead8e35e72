//! A first import of the whole graph, which finds what each node needs and an example of each tensor.
//!
//! The importers need shapes, which a model may leave open until it runs. So this tries a few, and keeps those that the
//! most nodes accept. They only decide which nodes are taken: a network is always compiled for its true inputs.

use std::collections::BTreeSet;

use bamako_model::source::{SourceGraph, SourceInput, Subset, Support};

use crate::Result;

/// Extents for the free axes after the batch. The first suits an image that is halved six times, and most sentences.
const GUESSES: [usize; 3] = [64, 224, 1];

pub(crate) fn survey(graph: &mut SourceGraph, outputs: &[usize]) -> Result<Support> {
    let nodes: Vec<_> = (0..graph.nodes.len()).collect();
    let results: BTreeSet<_> = graph.nodes.iter().flat_map(|node| node.results()).collect();
    let read: BTreeSet<_> = graph.nodes.iter().flat_map(|node| node.read()).collect();
    let entering: Vec<_> = read.difference(&results).copied().filter(|&it| !graph.tensors[it].is_constant()).collect();
    // Both hosts describe a tensor of unknown rank as they do a scalar.
    let maybe_scalars: Vec<_> = results.into_iter().filter(|&it| graph.tensors[it].shape.is_empty()).collect();

    let mut guesses =
        GUESSES.map(|guess| entering.iter().map(|&it| example(graph, it, guess)).collect::<Vec<_>>()).to_vec();
    guesses.dedup();
    let free_ranks: &[bool] = if maybe_scalars.is_empty() { &[false] } else { &[false, true] };
    let mut best: Option<Support> = None;
    for inputs in &guesses {
        for &has_free_rank in free_ranks {
            maybe_scalars.iter().for_each(|&tensor| graph.tensors[tensor].has_free_rank = has_free_rank);
            let support = graph.check(&Subset::new(&nodes, inputs, outputs))?;
            if support.nodes.iter().flat_map(|node| &node.refusal).all(|refusal| !refusal.is_misfit) {
                return Ok(support);
            }
            best = best.into_iter().chain([support]).min_by_key(refusals);
        }
    }
    Ok(best.unwrap_or_default())
}

fn refusals(support: &Support) -> usize {
    support.nodes.iter().filter(|node| node.refusal.is_some()).count()
}

/// A free axis that is declared as 1 says nothing of the true sizes, so it gets the guess.
fn example(graph: &SourceGraph, tensor: usize, guess: usize) -> SourceInput {
    let declared = &graph.tensors[tensor];
    let mut input = SourceInput::new(tensor, &declared.shape);
    for (axis, extent) in input.shape.iter_mut().enumerate().skip(1) {
        if *extent == 1 && declared.free_axes.contains(&axis) {
            *extent = guess;
        }
    }
    input
}
