//! Turns element-wise work on a single 8-bit tensor into one look-up.
//!
//! However a file spells an activation, such as SiLU as `x * quantize(sigmoid(dequantize(x)))`, it has only 256
//! results. A table of them fits the tail of the layer before it, and all such layers then share their programs.

use std::collections::{BTreeMap, HashMap, HashSet};

use bamako_core::DataType;
use bamako_kernels::{Gather, Op, View};

use super::{Rewriter, fusion::as_lookup, rewrite, weights::Census};
use crate::{Error, Graph, TensorId};

/// The most operators that are searched for one chain.
const MAX_CHAIN: usize = 32;

pub(super) fn tabulate(old: Graph) -> Result<Graph, Error> {
    let (members, ends) = chains(&old);
    if ends.is_empty() {
        return Ok(old);
    }
    // For each member, the tensor that its chain starts from, and its own value for each byte of that.
    let mut tables = HashMap::<TensorId, (TensorId, TensorId)>::new();
    rewrite(&old, Census::default(), |rewriter, id, op, inputs| {
        if !members.contains(&id) {
            return rewriter.graph.add(op.clone(), inputs);
        }
        let (mut operands, mut start) = (inputs.to_vec(), inputs[0]);
        let variables = old.nodes[id.0].inputs().iter().zip(&mut operands).filter(|(x, _)| !old.is_constant(**x));
        for (input, operand) in variables {
            (start, *operand) = match tables.get(input) {
                Some(&known) => known,
                None => (*operand, rewriter.graph.every_byte(*operand)?),
            };
        }
        let table = rewriter.graph.add(op.clone(), &operands)?;
        if !ends.contains(&id) {
            tables.insert(id, (start, table));
            return rewriter.graph.add(op.clone(), inputs);
        }
        for (_, &member) in old.nodes[id.0].inputs().iter().zip(inputs).filter(|(x, _)| tables.contains_key(x)) {
            rewriter.inherit_layer_name(member);
        }
        let table = rewriter.graph.reshape(table, &[256])?;
        rewriter.look_up(table, start)
    })
}

impl Rewriter {
    /// Looks values up before any reshaping that nothing else needs, since only there can their producer do it.
    fn look_up(&mut self, table: TensorId, x: TensorId) -> Result<TensorId, Error> {
        let (mut source, mut views) = (x, Vec::new());
        while let Some((view @ Op::View(View::Reshape(_) | View::Transpose(_)), &[before])) = self.producer(source)
            && [source, before].iter().all(|&id| self.uses[id.0] == 1 && !self.graph.has_lengths(id))
            && self.producer(before).is_some()
        {
            views.push(view.clone());
            source = before;
        }
        let entries = self.graph.add(Gather::along(0), &[table, source])?;
        views.into_iter().rev().try_fold(entries, |y, view| self.graph.add(view, &[y]))
    }
}

/// The members of all chains, and the last of each.
fn chains(graph: &Graph) -> (HashSet<TensorId>, HashSet<TensorId>) {
    let (uses, mut members, mut ends) = (graph.uses(), HashSet::new(), HashSet::new());
    let (marks, _) = graph.marks(&uses);
    for end in (0..graph.nodes.len()).rev().map(TensorId) {
        if uses[end.0] == 0 || members.contains(&end) || !holds_bytes(graph, end) {
            continue;
        }
        let first = marks[..marks.partition_point(|&mark| mark < end.0)].last().copied().unwrap_or(0);
        let chain = longest_chain(graph, end, first, &uses);
        // A single operator, such as a clamp, is as quick as it is.
        if chain.iter().filter(|&&id| graph.without_renaming(id) == id).count() > 1 {
            members.extend(chain);
            ends.insert(end);
        }
    }
    (members, ends)
}

/// The operators from one tensor of bytes up to `end`, whose other results nothing else reads. None is before `first`.
fn longest_chain(graph: &Graph, end: TensorId, first: usize, uses: &[usize]) -> Vec<TensorId> {
    let (mut chain, mut length) = (Vec::new(), 0);
    let mut reads = BTreeMap::from([(end, uses[end.0])]);
    while let Some((id, count)) = reads.pop_last() {
        let node = &graph.nodes[id.0];
        if node.info.shape() != graph.nodes[end.0].info.shape() || node.lengths != graph.nodes[end.0].lengths {
            break;
        }
        if reads.is_empty() && holds_bytes(graph, id) {
            length = chain.len();
        }
        if count < uses[id.0] || id.0 < first || chain.len() == MAX_CHAIN || !is_uniform(graph, id) {
            break;
        }
        chain.push(id);
        node.inputs().iter().filter(|&&x| !graph.is_constant(x)).for_each(|&x| *reads.entry(x).or_default() += 1);
    }
    chain.truncate(length);
    chain
}

fn holds_bytes(graph: &Graph, id: TensorId) -> bool {
    matches!(graph.nodes[id.0].info.data_type(), DataType::I8 | DataType::U8)
}

/// Whether the node is element-wise, with the same constants at every position.
fn is_uniform(graph: &Graph, id: TensorId) -> bool {
    let (node, is_variable) = (&graph.nodes[id.0], |x: &TensorId| !graph.is_constant(*x));
    let is_uniform = |x: &TensorId| is_variable(x) || graph.nodes[x.0].info.elements() == 1;
    let is_elementwise = matches!(node.op(), Some(Op::Elementwise(_))) && node.inputs().iter().all(is_uniform);
    node.inputs().iter().any(is_variable) && (is_elementwise || as_lookup(graph, id).is_some())
}
