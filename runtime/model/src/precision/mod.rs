//! Which tensors of an fp16 network are halves.
//!
//! A half has 11 bits of precision, is at most 65504, and loses those bits below 2^-14. `rules.rs` finds from the graph
//! alone what cannot be trusted to fit, `calibrate.rs` finds from sample inputs what else does not, and the user may
//! name further layers. Kernels compute in fp32 and a tail never stores its steps, so only the results of whole layers
//! matter. The exception is a layer with weights, which multiplies halves if its input is halves.

mod calibrate;
mod constants;
mod rules;

use bamako_kernels::Op;
pub use calibrate::{KeptLayer, Misfit};

use crate::{Error, Graph, Options, Precision, TensorId, passes::fusion::Fused};

pub(crate) const LARGEST_HALF: f32 = 65504.0;
pub(crate) const SMALLEST_NORMAL_HALF: f32 = 1.0 / 16384.0;

/// For each tensor, whether a float is stored as a half.
pub(crate) fn halved(graph: &Graph, layers: &[Fused], options: &Options) -> Result<Vec<bool>, Error> {
    let mut halved = match options.precision {
        Precision::F16 => rules::fits_half(graph),
        Precision::F32 => vec![false; graph.nodes.len()],
    };
    for name in &options.keep_f32 {
        let kept = named(graph, layers, name);
        if kept.is_empty() {
            return Err(Error::Invalid(format!("there is no layer `{name}` to keep in fp32")));
        }
        // The inputs too, since their type chooses the arithmetic.
        for layer in kept {
            for &id in graph.nodes[layer.anchor.0].inputs().iter().chain(&layer.sides).chain([&layer.result]) {
                std::iter::successors(Some(id), |&id| viewed(graph, id)).for_each(|id| halved[id.0] = false);
            }
        }
    }
    // A view that needs a copy must not round what was kept.
    for layer in layers {
        if let Some(source) = viewed(graph, layer.result) {
            halved[layer.result.0] &= halved[source.0];
        }
    }
    Ok(halved)
}

/// The tensor that `id` is a view of.
fn viewed(graph: &Graph, id: TensorId) -> Option<TensorId> {
    let node = &graph.nodes[id.0];
    matches!(node.op(), Some(Op::View(_))).then(|| node.inputs()[0])
}

/// The layers that go by a name: that of a node, of a tensor, or of several nodes as the profiler joins them.
fn named<'a>(graph: &Graph, layers: &'a [Fused], name: &str) -> Vec<&'a Fused> {
    let holding = |nodes: &str| -> Vec<_> {
        let nodes = format!(" + {nodes} + ");
        layers.iter().filter(|layer| format!(" + {} + ", layer.layer).contains(&nodes)).collect()
    };
    let mut found = holding(name);
    found.extend(layers.iter().filter(|layer| graph.nodes[layer.result.0].name == name));
    if !found.is_empty() {
        return found;
    }
    // A tensor that a pass or fusion did away with lives on in its node's layer.
    if let Some(node) = graph.nodes.iter().find(|node| node.op().is_some() && node.name == name) {
        return holding(&node.layer);
    }
    // Tuning joins layers that are still apart here.
    let parts: Vec<_> = name.split(" + ").map(holding).collect();
    if parts.iter().any(Vec::is_empty) { Vec::new() } else { parts.concat() }
}
