//! Rewrites that keep a graph's results and make it cheaper to run.
//!
//! [`simplify`] copies the graph node by node, and offers each operator to the rewrites before it is added. A rewrite
//! looks back at producers that are already simplified, so chains collapse in one pass and nothing is edited in place.
//! The nodes that it replaces stay behind, dead. [`fusion`] runs afterwards, and only groups the nodes.

mod affine;
mod attention;
pub(crate) mod fusion;
mod lookups;
mod norms;
mod patterns;
mod rotary;
mod siblings;
mod tables;
mod views;
pub(crate) mod weights;

use bamako_core::Api;
use bamako_kernels::{Op, View};

use crate::{
    Error, Graph, Options, TensorId,
    graph::{Node, Source, State},
};

/// Drops dead nodes, and replaces the patterns that the modules here know.
pub(crate) fn simplify(old: &Graph, options: &Options, api: Api) -> Result<Graph, Error> {
    let census = weights::Census::new(old, options);
    let rewritten = rewrite(old, census, |rewriter, _, op, inputs| rewriter.add(op, inputs, api))?;
    siblings::merge(lookups::tabulate(rewritten)?)
}

/// Copies the live nodes. `add` adds each operator, and gets its old id and its new inputs.
fn rewrite(
    old: &Graph,
    census: weights::Census,
    mut add: impl FnMut(&mut Rewriter, TensorId, &Op, &[TensorId]) -> Result<TensorId, Error>,
) -> Result<Graph, Error> {
    let mut rewriter =
        Rewriter { graph: old.emptied(), uses: Vec::new(), census, converted: Default::default(), settled: 0 };
    let old_uses = old.uses();
    let mut new_ids = vec![TensorId(usize::MAX); old.nodes.len()];
    for (index, node) in old.nodes.iter().enumerate() {
        let id = match &node.source {
            Source::Computed(..) | Source::Constant(_) | Source::Control(..) if old_uses[index] == 0 => continue,
            Source::Computed(op, inputs) => {
                rewriter.graph.layer(&node.layer);
                let first_new = rewriter.graph.nodes.len();
                let inputs: Vec<_> = inputs.iter().map(|input| new_ids[input.0]).collect();
                let id = add(&mut rewriter, TensorId(index), op, &inputs)?;
                rewriter.carry_lengths(node, first_new, id)?
            }
            _ => {
                let mut node = node.clone();
                if let Source::Control(_, inputs) = &mut node.source {
                    inputs.iter_mut().for_each(|input| *input = new_ids[input.0]);
                }
                rewriter.graph.nodes.push(node);
                TensorId(rewriter.graph.nodes.len() - 1)
            }
        };
        rewriter.graph.name(id, &node.name)?;
        rewriter.uses.resize(rewriter.graph.nodes.len(), 1);
        rewriter.uses[id.0] = old_uses[index];
        new_ids[index] = id;
    }
    rewriter.graph.inputs = old.inputs.iter().map(|id| new_ids[id.0]).collect();
    let state = |state: &State| State { tensor: new_ids[state.tensor.0], next: None, ..state.clone() };
    rewriter.graph.states = old.states.iter().map(state).collect();
    rewriter.graph.state_update = old.state_update.map(|id| new_ids[id.0]);
    rewriter.graph.outputs = old.results().map(|(name, id)| (name.into(), new_ids[id.0])).collect();
    Ok(rewriter.graph)
}

/// The new graph, while it is copied node by node. A rewrite adds a new node, and leaves the ones it replaces dead.
struct Rewriter {
    graph: Graph,
    /// How often the old graph reads each of the new tensors.
    uses: Vec<usize>,
    census: weights::Census,
    converted: weights::Converted,
    /// The nodes below this index have their lengths, since a rewrite has given them.
    settled: usize,
}

impl Rewriter {
    fn add(&mut self, op: &Op, inputs: &[TensorId], api: Api) -> Result<TensorId, Error> {
        let everywhere =
            [Self::fold_affine, Self::fold_padding, Self::global_pool, Self::fold_norm, Self::quantized_softmax];
        // What these make has no shader.
        let for_opencl = [
            Self::fold_rotary,
            Self::share_tables,
            Self::fold_attention,
            Self::turn_queries_inside,
            Self::pack_weights,
        ];
        for rewrite in everywhere.into_iter().chain(for_opencl.into_iter().filter(|_| api == Api::OpenCl)) {
            if let Some(id) = rewrite(self, op, inputs)? {
                return Ok(id);
            }
        }
        self.graph.add(op.clone(), inputs)
    }

    /// Gives the run-time lengths of `old` to `id`, which stands for it, and to the other new nodes of its shape.
    fn carry_lengths(&mut self, old: &Node, first_new: usize, mut id: TensorId) -> Result<TensorId, Error> {
        if id.0 < first_new && self.graph.nodes[id.0].lengths != old.lengths {
            id = self.graph.add(View::Reshape(old.info.shape()), &[id])?;
        }
        let alike = self.graph.nodes[first_new.max(self.settled)..]
            .iter_mut()
            .filter(|new| new.info.shape() == old.info.shape());
        alike.filter(|new| new.op().is_some()).for_each(|new| new.lengths = old.lengths);
        self.graph.nodes[id.0].lengths = old.lengths;
        Ok(id)
    }

    fn producer(&self, id: TensorId) -> Option<(&Op, &[TensorId])> {
        let node = &self.graph.nodes[id.0];
        Some((node.op()?, node.inputs()))
    }

    /// Lets what is added next carry the name of `earlier`'s layer too.
    fn inherit_layer_name(&mut self, earlier: TensorId) {
        let layer = join_layers([&*self.graph.nodes[earlier.0].layer, self.graph.current_layer()]);
        self.graph.layer(&layer);
    }
}

/// The names of fused layers as one, without repeats.
pub(crate) fn join_layers<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut parts: Vec<&str> = names.into_iter().flat_map(|name| name.split(" + ")).collect();
    parts.dedup();
    parts.join(" + ")
}
