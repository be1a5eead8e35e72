//! Merges the projections of one input into queries, keys and values, by joining their weights.
//!
//! Each of them becomes a slice of one product. That saves a launch only if the slice is read where it lies, so a
//! product takes part only if attention or a rotary embedding is all that reads it, or the join with a cache, which
//! copies its heads anyway. One with element-wise work behind it stays by itself.

use std::collections::BTreeMap;

use bamako_core::Shape;
use bamako_kernels::{Concat, Op, Value, View};

use super::{Rewriter, join_layers, rewrite, views::unaliased, weights::Census};
use crate::{Error, Graph, TensorId, graph::Node};

/// A slice that starts at a multiple of this can still be read in vectors.
const ALIGNMENT: usize = 4;

/// Whether a node is a product of floats that can be merged. Its inputs after the first must be constants whose first
/// axis counts the outputs or broadcasts to them. Where one sibling lacks the bias of another, zeros stand in.
fn can_merge(node: &Node) -> bool {
    matches!(node.op(), Some(Op::FullyConnected(_) | Op::PackedMatMul(_))) && node.info.data_type().is_float()
}

pub(super) fn merge(old: Graph) -> Result<Graph, Error> {
    let families = families(&old);
    if families.is_empty() {
        return Ok(old);
    }
    let family_of: BTreeMap<_, _> =
        families.iter().flat_map(|family| family.iter().map(move |&id| (id, family))).collect();
    // The merged product of each family that has one, by its first member.
    let mut merged = BTreeMap::new();
    rewrite(&old, Census::default(), |rewriter, id, op, inputs| {
        let Some(&family) = family_of.get(&id) else { return rewriter.graph.add(op.clone(), inputs) };
        if id == family[0] {
            merged.extend(rewriter.merged_product(&old, family, op, inputs[0])?.map(|product| (id, product)));
        }
        let Some(&product) = merged.get(&family[0]) else { return rewriter.graph.add(op.clone(), inputs) };
        let start: usize = family.iter().take_while(|&&other| other != id).map(|&other| outputs(&old, other)).sum();
        rewriter.graph.narrow(product, old.nodes[id.0].info.rank() - 1, start..start + outputs(&old, id))
    })
}

fn outputs(graph: &Graph, product: TensorId) -> usize {
    graph.nodes[product.0].info.shape().last().copied().unwrap_or(1)
}

/// The sets of products to merge, each in the order of the graph.
fn families(graph: &Graph) -> Vec<Vec<TensorId>> {
    let uses = graph.uses();
    let (marks, _) = graph.marks(&uses);
    let mut by_input = BTreeMap::<_, Vec<TensorId>>::new();
    for (node, _) in graph.nodes.iter().zip(&uses).filter(|&(_, &uses)| uses > 0) {
        let read_in_place = match node.op() {
            Some(Op::Attention(_)) => node.inputs()[..3].iter().flat_map(|&heads| parts(graph, heads)).collect(),
            Some(Op::Rotary(_)) => node.inputs()[..1].to_vec(),
            _ => Vec::new(),
        };
        for product in read_in_place.iter().filter_map(|&id| projection(graph, id, &uses)) {
            // Products in different branches or loops do not run together.
            let stretch = marks.partition_point(|&mark| mark < product.0);
            by_input.entry((unaliased(graph, graph.nodes[product.0].inputs()[0]), stretch)).or_default().push(product);
        }
    }
    let mut families: Vec<_> = by_input.into_values().collect();
    for family in &mut families {
        family.sort_unstable();
        family.dedup();
        let first = family[0];
        family.retain(|&other| are_alike(graph, first, other));
    }
    families.retain(|family| family.len() > 1);
    families
}

/// What is joined to make these heads, or else they themselves.
fn parts(graph: &Graph, heads: TensorId) -> Vec<TensorId> {
    let node = &graph.nodes[unaliased(graph, heads).0];
    if matches!(node.op(), Some(Op::Concat(_))) { node.inputs().to_vec() } else { vec![heads] }
}

/// The product that `id` is a view of, if nothing else reads it.
fn projection(graph: &Graph, mut id: TensorId, uses: &[usize]) -> Option<TensorId> {
    while uses[id.0] == 1 {
        let node = &graph.nodes[id.0];
        if !matches!(node.op()?, Op::View(View::Reshape(_) | View::Transpose(_))) {
            let has_weights = node.inputs()[1..].iter().all(|&weights| graph.is_constant(weights));
            return (can_merge(node) && has_weights && outputs(graph, id).is_multiple_of(ALIGNMENT)).then_some(id);
        }
        id = node.inputs()[0];
    }
    None
}

fn are_alike(graph: &Graph, a: TensorId, b: TensorId) -> bool {
    let [a, b] = [a, b].map(|id| &graph.nodes[id.0]);
    let element = |id: &TensorId| graph.nodes[id.0].info.element();
    let lacks_only_bias = a.inputs().len() == b.inputs().len() || matches!(a.op(), Some(Op::FullyConnected(_)));
    let have_like_inputs = a.inputs().iter().zip(b.inputs()).all(|(a, b)| element(a) == element(b));
    a.op() == b.op() && a.lengths == b.lengths && lacks_only_bias && have_like_inputs
}

impl Rewriter {
    /// The product of `x` with the joined constants of a family in `old`, if the budget allows joining them.
    fn merged_product(
        &mut self,
        old: &Graph,
        family: &[TensorId],
        op: &Op,
        x: TensorId,
    ) -> Result<Option<TensorId>, Error> {
        let members = || family.iter().map(|id| &old.nodes[id.0]);
        let fullest = members().map(Node::inputs).max_by_key(|inputs| inputs.len()).unwrap_or_default();
        let mut inputs = vec![x];
        for (index, model) in fullest.iter().enumerate().skip(1) {
            let (model, mut parts) = (old.nodes[model.0].info, Vec::new());
            for &member in family {
                let rows = outputs(old, member);
                let shape = match op {
                    Op::PackedMatMul(product) if index > 1 => Shape::new(&[rows, product.format.blocks()])?,
                    _ => model.shape().with_extent(0, rows)?,
                };
                parts.push(match old.nodes[member.0].inputs().get(index) {
                    // A later member's constants may not have been copied yet.
                    Some(constant) => {
                        self.graph.nodes.push(old.nodes[constant.0].clone());
                        self.graph.add(View::Broadcast(shape), &[TensorId(self.graph.nodes.len() - 1)])?
                    }
                    None => self.graph.filled(&shape, model.data_type(), Value::Int(0))?,
                });
            }
            inputs.push(self.graph.add(Concat::new(0), &parts)?);
        }
        if !inputs[1..].iter().all(|&joined| self.graph.is_constant(joined)) {
            return Ok(None);
        }
        self.graph.layer(&join_layers(members().map(|member| &*member.layer)));
        let product = self.graph.add(op.clone(), &inputs)?;
        Ok(Some(self.settle(product, old.nodes[family[0].0].lengths)))
    }
}
