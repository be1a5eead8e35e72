//! Chooses the nodes of a subgraph, and makes a kernel for each partition of them.

use std::{
    collections::{HashMap, HashSet},
    ffi::c_int,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use bamako_model::source::{SourceGraph, SourceNode};
use bamako_plugin::{Assignment, Contexts, Engine, Error, Group, Policy, Result, Runner, lock};

use crate::{
    host::{Subgraph, Subset},
    kernel::Kernel,
    options::Options,
};

/// LiteRT has no object that outlasts a delegate, and applications make a delegate for each model.
static CONTEXTS: Contexts = Contexts::new();

pub struct Delegate {
    engine: Arc<Engine>,
    needs_all: bool,
    /// LiteRT does not say what a subgraph is for. Those that come after a loop or a branch may be its bodies.
    has_seen_control_flow: AtomicBool,
    /// The subgraphs that the log has told of. A resize can make the interpreter apply its delegates again.
    announced: Mutex<HashSet<usize>>,
    /// The kernels that wait for their nodes to be made, by their subgraph and the lowest of the nodes that they replace.
    waiting: Mutex<HashMap<(usize, c_int), Kernel>>,
}

impl Delegate {
    pub fn new(options: Options) -> Result<Self> {
        let engine = Engine::new(&CONTEXTS, options.settings)?.into();
        let (has_seen_control_flow, announced, waiting) = Default::default();
        Ok(Self { engine, needs_all: options.needs_all, has_seen_control_flow, announced, waiting })
    }

    /// Gives the numbers of the nodes to replace, whose kernels [`take_kernel`](Self::take_kernel) then has.
    pub fn choose_nodes(&self, subgraph: &mut Subgraph) -> Result<Vec<c_int>> {
        let plan = subgraph.execution_plan()?;
        let graph = describe(subgraph, &plan)?;
        // When LiteRT undoes its delegates after a resize, their results stay marked as theirs. It would then refuse any
        // other division of the nodes than the last.
        for node in graph.nodes.iter().filter(|node| node.operator != "DELEGATE") {
            node.results().try_for_each(|result| subgraph.disown(result))?;
        }
        let has_control_flow = graph.nodes.iter().any(|node| matches!(&*node.operator, "CALL_ONCE" | "IF" | "WHILE"));
        let policy = Policy {
            small_partitions: self.engine.settings().small_partitions.unwrap_or(false),
            is_nested: self.has_seen_control_flow.fetch_or(has_control_flow, Ordering::Relaxed) && !has_control_flow,
            needs_all: self.needs_all,
        };
        let assignment = Assignment::new(graph, policy, |_, taken| groups(subgraph, &plan, taken))?;
        if self.needs_all && !assignment.nodes_left().is_empty() {
            return Err(Error::NodesLeft(assignment.nodes_left()));
        }
        let is_news = !policy.is_nested || !assignment.partitions.is_empty();
        if is_news && lock(&self.announced).insert(subgraph.id()) {
            self.engine.announce(&assignment);
        }
        let mut chosen = Vec::new();
        for partition in assignment.partitions {
            let numbers: Vec<_> = partition.nodes.iter().map(|&node| plan[node]).collect();
            let kernel = Kernel::new(Runner::new(self.engine.clone(), assignment.graph.clone(), partition));
            lock(&self.waiting).insert(key(subgraph, &numbers), kernel);
            chosen.extend(numbers);
        }
        Ok(chosen)
    }

    /// The kernel that replaces these nodes.
    pub fn take_kernel(&self, subgraph: &Subgraph, nodes: &[c_int]) -> Result<Kernel> {
        let kernel =
            lock(&self.waiting).remove(&key(subgraph, nodes)).filter(|kernel| kernel.node_count() == nodes.len());
        kernel.ok_or_else(|| Error::Host("the interpreter grouped the nodes otherwise than it had said".into()))
    }
}

fn key(subgraph: &Subgraph, nodes: &[c_int]) -> (usize, c_int) {
    (subgraph.id(), nodes.iter().copied().min().unwrap_or(-1))
}

/// The graph has the interpreter's numbers for its tensors, and its nodes in the order of the execution plan.
fn describe(subgraph: &Subgraph, plan: &[c_int]) -> Result<SourceGraph> {
    let mut graph = SourceGraph::tflite();
    for index in 0..subgraph.tensor_count() {
        // SAFETY: only this subgraph's kernels keep the graph, and they read it only when the interpreter calls them.
        graph.tensors.push(unsafe { subgraph.tensor(index)?.describe() });
    }
    for &number in plan {
        let mut source = subgraph.node(number)?;
        if rounds_by_unread_option(subgraph, &source) {
            source.obstacle = Some("it is a 16-bit layer without a bias".into());
        }
        graph.nodes.push(source);
    }
    Ok(graph)
}

/// Such a layer rounds as its `quantized_bias_type` says, which lies past the end of the options in older releases.
fn rounds_by_unread_option(subgraph: &Subgraph, node: &SourceNode) -> bool {
    let bias = match &*node.operator {
        "CONV_2D" | "FULLY_CONNECTED" => 2,
        "TRANSPOSE_CONV" => 3,
        _ => return false,
    };
    let is_int16 = node.results().any(|result| subgraph.tensor(result).is_ok_and(|tensor| tensor.is_int16()));
    is_int16 && node.inputs.get(bias).copied().flatten().is_none()
}

/// The interpreter does the grouping itself, so it is asked what it would do.
fn groups(subgraph: &Subgraph, plan: &[c_int], taken: &[bool]) -> Result<Vec<Group>> {
    let positions: HashMap<c_int, usize> = plan.iter().copied().zip(0..).collect();
    let numbers: Vec<_> =
        plan.iter().zip(taken).filter_map(|(&number, &is_taken)| is_taken.then_some(number)).collect();
    let group = |subset: Subset| {
        let mut nodes: Vec<_> = subset.nodes.iter().filter_map(|number| positions.get(number).copied()).collect();
        nodes.sort_unstable();
        Group { nodes, outputs: subset.outputs.iter().filter_map(|&number| number.try_into().ok()).collect() }
    };
    Ok(subgraph.preview(&numbers)?.into_iter().map(group).collect())
}
