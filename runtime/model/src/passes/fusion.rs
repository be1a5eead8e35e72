//! Gathers element-wise operators into the tail of the operator before them.
//!
//! The *tail* is what other libraries call an epilogue or post-ops: an expression that a kernel applies to each result
//! before it stores it, which saves a launch and a trip through memory. The *anchor* is the node whose kernel runs, and
//! the *sides* are the further tensors that the tail reads, such as a residual.
//!
//! Groups grow backwards from their result. A producer joins if it has the result's shape, nothing outside the group
//! reads it, and the expression still fits one kernel. At most one member is not element-wise. A smaller producer joins
//! too if it only casts or multiplies a single computed value, since repeating that costs less than a launch.

use std::collections::{BTreeMap, HashMap};

use bamako_core::Api;
use bamako_kernels::{Binary, Expression, Formula, Gather, Link, MAX_SHADER_SIDE_INPUTS, MAX_SIDE_INPUTS, Op};

use super::join_layers;
use crate::{Graph, TensorId};

/// Nodes that run as one layer.
#[derive(Clone, Debug)]
pub(crate) struct Fused {
    /// The node whose kernel runs.
    pub anchor: TensorId,
    /// The tensor that is stored.
    pub result: TensorId,
    pub tail: Expression,
    pub sides: Vec<TensorId>,
    pub layer: String,
}

impl Fused {
    fn suits(&self, api: Api) -> bool {
        match api {
            // A kernel counts only its own loops against what a driver allows.
            Api::Gles => self.sides.len() <= MAX_SHADER_SIDE_INPUTS && !self.tail.loops_in_shaders(),
            _ => self.sides.len() <= MAX_SIDE_INPUTS,
        }
    }
}

/// The live nodes as layers, in an order that they can run in.
pub(crate) fn fuse(graph: &Graph, api: Api) -> Vec<Fused> {
    let uses = graph.uses();
    let mut is_fused = vec![false; graph.nodes.len()];
    let (mut layers, (marks, _)) = (Vec::new(), graph.marks(&uses));
    for index in (0..graph.nodes.len()).rev() {
        if uses[index] > 0 && !is_fused[index] && graph.nodes[index].op().is_some() {
            // What is computed before a loop must not move into it.
            let first = marks[..marks.partition_point(|&mark| mark < index)].last().copied().unwrap_or(0);
            layers.push(grow_group(graph, TensorId(index), first, api, &uses, &mut is_fused));
        }
    }
    layers.reverse();
    layers
}

fn is_elementwise(graph: &Graph, id: TensorId) -> bool {
    matches!(graph.nodes[id.0].op(), Some(Op::Elementwise(_))) || as_lookup(graph, id).is_some()
}

/// Whether the node casts a single computed value or multiplies it by a constant, as a run-time quantization needs.
fn is_cheap_to_repeat(graph: &Graph, id: TensorId) -> bool {
    let node = &graph.nodes[id.0];
    let Some(Op::Elementwise(op)) = node.op() else { return false };
    let is_small = |&input: &TensorId| graph.is_constant(input) || graph.nodes[input.0].info.elements() == 1;
    matches!(op.formula, Formula::Cast | Formula::Binary(Binary::Mul)) && node.inputs().iter().all(is_small)
}

/// The node as an expression, if it looks integers up in a constant table, as the activation of a quantized tensor does.
pub(super) fn as_lookup(graph: &Graph, id: TensorId) -> Option<Expression> {
    let node = &graph.nodes[id.0];
    let is_plain_gather = matches!(node.op()?, Op::Gather(gather) if *gather == Gather::along(0));
    let [table, bytes] = is_plain_gather.then(|| graph.operands(node))?[..] else { return None };
    table.data.and(Expression::lookup(&table.info, &bytes.info))
}

/// Takes in the producers that nothing outside the group reads, from the latest backwards, and one kernel among them.
/// None has an index below `first`.
fn grow_group(graph: &Graph, result: TensorId, first: usize, api: Api, uses: &[usize], is_fused: &mut [bool]) -> Fused {
    let build = |members: &[TensorId], anchor| build_layer(graph, members, anchor).filter(|it| it.suits(api));
    let node = &graph.nodes[result.0];
    let tail = Expression::identity(node.info.element());
    let mut fused = Fused { anchor: result, result, tail, sides: Vec::new(), layer: node.layer.to_string() };
    let (mut members, mut kernel) = (vec![result], None);
    let (mut reads, mut smaller) = (Reads::new(), Reads::new());
    note_reads(graph, &mut reads, result);
    while let Some((id, count)) = reads.pop_last() {
        let candidate = &graph.nodes[id.0];
        if candidate.info.shape() != node.info.shape() {
            smaller.insert(id, count);
            continue;
        }
        // A view costs nothing by itself, so it would only take the place of a real kernel.
        let can_anchor = |op: &Op| {
            kernel.is_none()
                && candidate.lengths == node.lengths
                && op.operator().takes_tail()
                && !matches!(op, Op::View(_))
        };
        let joins = candidate.op().is_some_and(|op| is_elementwise(graph, id) || can_anchor(op));
        if !joins || id.0 < first || count < uses[id.0] {
            continue;
        }
        let next_kernel = if is_elementwise(graph, id) { kernel } else { Some(id) };
        members.push(id);
        match build(&members, next_kernel.unwrap_or(id)) {
            Some(larger) => (fused, kernel, is_fused[id.0]) = (larger, next_kernel, true),
            None => {
                members.pop();
                continue;
            }
        }
        note_reads(graph, &mut reads, id);
    }
    // These take what room is left. An element-wise anchor might read one itself, which must then be stored.
    while let (Some(kernel), Some((id, count))) = (kernel, smaller.pop_last()) {
        if id.0 < first || count < uses[id.0] || !is_cheap_to_repeat(graph, id) {
            continue;
        }
        let mut more = members.clone();
        more.insert(members.partition_point(|&member| member > id), id);
        if let Some(larger) = build(&more, kernel) {
            (fused, members, is_fused[id.0]) = (larger, more, true);
            note_reads(graph, &mut smaller, id);
        }
    }
    fused
}

/// How often a group's element-wise members read each tensor.
type Reads = BTreeMap<TensorId, usize>;

fn note_reads(graph: &Graph, reads: &mut Reads, member: TensorId) {
    let inputs = graph.nodes[member.0].inputs().iter().filter(|_| is_elementwise(graph, member));
    inputs.for_each(|&input| *reads.entry(input).or_default() += 1);
}

/// `members`, latest first, as one layer, unless they are too much for one expression.
fn build_layer(graph: &Graph, members: &[TensorId], anchor: TensorId) -> Option<Fused> {
    let mut tail = Expression::identity(graph.nodes[anchor.0].info.element());
    let mut links = HashMap::from([(anchor, tail.value())]);
    let mut sides = Vec::new();
    let own_expression = |id: TensorId| match graph.nodes[id.0].op()? {
        Op::Elementwise(op) => op.expression(&graph.operands(&graph.nodes[id.0])).ok(),
        _ => as_lookup(graph, id),
    };
    for &member in members.iter().rev().filter(|&&member| member != anchor) {
        let inputs = graph.nodes[member.0].inputs();
        let link = |input: usize| {
            *links.entry(inputs[input]).or_insert_with(|| {
                sides.push(inputs[input]);
                Link::input(sides.len())
            })
        };
        tail = tail.then(&own_expression(member)?, link).ok()?;
        links.insert(member, tail.value());
    }
    // An element-wise anchor's own terms share the kernel's one expression with the tail.
    if let Some(own) = own_expression(anchor) {
        own.then(&tail, Link::input).ok()?;
    }
    let layer = join_layers(members.iter().rev().map(|member| &*graph.nodes[member.0].layer));
    let is_ambiguous = (1..=sides.len()).any(|side| tail.reads(side) && tail.looks_up(side));
    (!is_ambiguous).then(|| Fused { anchor, result: members[0], tail, sides, layer })
}
