//! `Loop`, and the body that `Scan` has too.
//!
//! Turns are unrolled for as long as it is known that they run, which lets shapes and constants change from one to the
//! next. The rest become a loop of the plan. A *scan output* has a row for each turn, so its turns must all be known,
//! or else have a bound, as `bounded_loop.rs` describes.

use bamako_kernels::{Binary, Value};

use super::{
    bounded_loop,
    control::{graph, set_outputs},
    sequences::stack,
};
use crate::{
    DataType, Error, TensorId,
    import::onnx::{Node, attributes::Attributes, node::axes, order, proto, require, tensors::Declared, unsupported},
};

/// Past so many nodes, the rest of a loop is not unrolled even if it could be.
const MAX_UNROLLED_NODES: usize = 256;
pub const IN_LOOP_ON_DATA: &str = "in a loop whose turns depend on data";

/// The graph that a loop repeats.
pub struct Body<'m> {
    graph: &'m proto::Graph,
    /// How many of its first outputs go to the next turn.
    pub carried: usize,
    /// The indices of those, and of the scan outputs that something reads.
    pub wanted: Vec<usize>,
    /// The rows so far of each such scan output.
    rows: Vec<Vec<TensorId>>,
    turns: usize,
}

impl<'m> Body<'m> {
    /// `hidden` of the carried values are no outputs of the node.
    pub fn new(n: &Node<'_, 'm>, carried: usize, hidden: usize) -> Result<Self, Error> {
        let graph = graph(n, "body")?;
        let is_wanted = |&index: &usize| index < carried || n.is_output_used(index - hidden);
        let wanted: Vec<_> = (0..carried.max(n.source.output.len() + hidden)).filter(is_wanted).collect();
        Ok(Self { graph, carried, rows: vec![Vec::new(); wanted.len() - carried], wanted, turns: 0 })
    }

    /// Adds a turn, and gives the carried values.
    pub fn turn(&mut self, n: &mut Node<'_, 'm>, arguments: &[TensorId]) -> Result<Vec<TensorId>, Error> {
        let counted = n.importer.operators.len();
        let mut results = n.importer.call(self.graph, arguments, &self.wanted)?;
        if self.turns > 0 {
            n.importer.operators.truncate(counted);
        }
        self.turns += 1;
        n.importer.require_tensors(&results[self.carried..], "as a scan output")?;
        self.rows.iter_mut().zip(results.drain(self.carried..)).for_each(|(rows, row)| rows.push(row));
        Ok(results)
    }

    /// The indices of the scan outputs among the graph's, each with its rows.
    pub fn take_rows(&mut self) -> Vec<(usize, Vec<TensorId>)> {
        self.wanted[self.carried..].iter().copied().zip(self.rows.iter_mut().map(std::mem::take)).collect()
    }

    /// Joins the rows of an output along a new axis.
    pub fn stack(&self, n: &mut Node, output: usize, rows: &[TensorId], axis: i64) -> Result<TensorId, Error> {
        let Some(&first) = rows.first() else {
            let declared = self.graph.output.get(output).and_then(|output| Declared::of(output).ok()?.exact());
            let info = declared.ok_or_else(|| unsupported("no turn runs, and the shape of a scan output is open"))?;
            let mut shape = info.shape().to_vec();
            shape.insert(axes(&[axis], info.rank() + 1)?[0], 0);
            return n.graph().filled(&shape, info.data_type(), Value::Int(0));
        };
        let axis = axes(&[axis], n.shape(first)?.rank() + 1)?[0];
        for &row in rows {
            require(n.shape(row)? == n.shape(first)?, "each turn must give a scan output the same shape")?;
        }
        stack(n, rows, axis)
    }

    /// The number of the next turn, as the body takes it.
    pub fn turn_number(&self, n: &mut Node) -> Result<TensorId, Error> {
        n.graph().scalar(DataType::I64, Value::Int(self.turns as i64))
    }

    /// The axis along which each turn of a `Loop` appends to a carried value, if that is all that it does with it.
    pub fn appends_along(&self, carried: usize) -> Option<i64> {
        let (input, output) = (&self.graph.input.get(carried + 1)?.name, &self.graph.output.get(carried)?.name);
        let reads = self.graph.node.iter().flat_map(order::reads).chain(self.graph.output.iter().map(|it| &*it.name));
        let is_otherwise_unused = reads.filter(|name| name == input || name == output).count() == 2;
        let joins = |node: &&proto::Node| {
            node.op_type == "Concat" && node.input.first() == Some(input) && node.output == [&**output]
        };
        Attributes::of(self.graph.node.iter().find(joins).filter(|_| is_otherwise_unused)?).int("axis")
    }

    /// Whether an output is just an input, as it is for weights that an exporter hands from turn to turn.
    fn passes_through(&self, input: usize, output: usize) -> bool {
        let (Some(input), Some(output)) = (self.graph.input.get(input), self.graph.output.get(output)) else {
            return false;
        };
        let copies = |node: &proto::Node| {
            node.op_type == "Identity" && node.input == [&*input.name] && node.output == [&*output.name]
        };
        input.name == output.name || self.graph.node.iter().any(copies)
    }
}

/// `Loop`. Its state is the condition and then the carried values.
pub fn repeat(n: &mut Node) -> Result<TensorId, Error> {
    let condition = n.optional(1).map_or_else(|| n.graph().scalar(DataType::Bool, Value::Int(1)), Ok)?;
    let mut state = vec![condition];
    state.extend((2..n.inputs.len()).map(|index| n.input(index)).collect::<Result<Vec<_>, _>>()?);
    let (mut body, first_node) = (Body::new(n, state.len(), 1)?, n.graph().nodes.len());
    let has_rows = !body.rows.is_empty();
    // Neither rows nor a structure can pass through a loop of the plan.
    let must_unroll = has_rows || state.iter().any(|&value| n.structure(value).is_some());
    let count = n.optional(0).map(|count| n.importer.settle(count, must_unroll)).transpose()?;
    let known_count = count.map_or(Some(i64::MAX), |count| Some(n.graph().known(count)?.next()?.int()));
    let collects = has_rows || (1..state.len()).any(|carried| body.appends_along(carried).is_some());
    if let Some(count) = count.filter(|_| known_count.is_none() && collects)
        && n.importer.steps_to(count).is_none()
        && n.graph().known_truth(state[0]) == Some(true)
    {
        let results = bounded_loop::repeat(n, &mut body, &state, count)?;
        return set_outputs(n, results.into_iter());
    }
    while known_count.is_none_or(|count| (body.turns as i64) < count) {
        state[0] = n.importer.settle(state[0], must_unroll)?;
        let holds = n.graph().known_truth(state[0]);
        if holds == Some(false) {
            break;
        }
        // A loop that is known to be long keeps one turn, in which its values may still change their shapes.
        let turns = known_count.filter(|&count| count <= n.importer.options.turn_limit().into()).unwrap_or(0);
        let is_long = (turns as usize).max(body.turns).saturating_mul(body.graph.node.len() + 1) > MAX_UNROLLED_NODES;
        let is_known = holds.is_some() && known_count.is_some();
        // Unrolling could not help a loop that is sure to pass the limit.
        let is_endless = turns == 0 && body.passes_through(1, 0);
        if !is_known || is_long && body.turns > 0 && !must_unroll && (is_endless || n.importer.conditions.defers()) {
            if has_rows {
                return Err(unsupported("a scan output of a loop whose turns depend on data is not supported"));
            }
            n.graph().forget_names(first_node);
            state = roll(n, &mut body, &state, count, known_count)?;
            break;
        }
        let turn = body.turn_number(n)?;
        state = body.turn(n, &[&[turn], &state[..]].concat())?;
    }
    let mut results: Vec<_> = state.into_iter().skip(1).enumerate().collect();
    for (output, rows) in body.take_rows() {
        results.push((output - 1, body.stack(n, output, &rows, 0)?));
    }
    set_outputs(n, results.into_iter())
}

/// Adds the turns that are left as a loop of the plan, and gives the state after it.
fn roll<'m>(
    n: &mut Node<'_, 'm>,
    body: &mut Body<'m>,
    state: &[TensorId],
    count: Option<TensorId>,
    known_count: Option<i64>,
) -> Result<Vec<TensorId>, Error> {
    n.importer.require_tensors(state, IN_LOOP_ON_DATA)?;
    n.importer.compute_captured(n.source)?;
    let (first_turn, limit) = (body.turns as u32, n.importer.options.turn_limit());
    let mut state = state.to_vec();
    state[0] = as_flag(n, state[0])?;
    let is_changed = |index: usize| !body.passes_through(index + 1, index);
    let mut open = n.graph().begin_loop(&state, is_changed, first_turn, limit)?;
    let turn = n.reshape(open.turn, &[])?;
    let (turn, mut goes_on) = (n.cast(turn, DataType::I64)?, open.state[0]);
    if let Some(count) = count {
        let count = n.cast(count, DataType::I64)?;
        let is_within = n.add(Binary::Less, &[turn, count])?;
        goes_on = n.add(Binary::And, &[goes_on, is_within])?;
    }
    n.graph().leave_unless(&mut open, goes_on)?;

    // Within a turn, the condition holds.
    let holds = n.graph().scalar(DataType::Bool, Value::Int(1))?;
    let mut next = body.turn(n, &[&[turn, holds], &open.state[1..]].concat())?;
    n.importer.require_tensors(&next, IN_LOOP_ON_DATA)?;
    next[0] = as_flag(n, next[0])?;
    let always_holds = [state[0], next[0]].iter().all(|&flag| n.graph().known_truth(flag) == Some(true));
    if let Some(count) = known_count.filter(|_| always_holds) {
        if count > limit.into() {
            return Err(unsupported(format!("the loop takes more than the limit of {limit} turns")));
        }
        n.graph().fix_turns(&mut open, count as u32 - first_turn);
        next[0] = open.state[0];
    }
    n.graph().end_loop(open, &next)
}

/// A condition as a scalar. Exporters give it any rank.
fn as_flag(n: &mut Node, condition: TensorId) -> Result<TensorId, Error> {
    let condition = n.reshape(condition, &[])?;
    n.cast(condition, DataType::Bool)
}
