//! Decides which nodes a plugin takes.
//!
//! It starts from the nodes that the survey imported, and has the host's rules group them. Leaving a node to the host
//! changes the groups and what crosses their borders, so it goes round until nothing more is left. Nodes are only ever
//! left, so that ends.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use bamako_model::source::{SourceGraph, Subset, Support};

use crate::{Partition, Result, survey::survey};

/// What a partition must compute to be worth a wait for the device, and how much more for each value that it moves.
/// Neither has been measured on a Mali. They are low, so that only pieces with next to no arithmetic are left.
const OPERATIONS_PER_WAIT: u64 = 1 << 16;
const OPERATIONS_PER_VALUE: u64 = 2;

/// Nodes that can run as one: no path between two of them passes through any other node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Group {
    /// In the graph's order.
    pub nodes: Vec<usize>,
    /// Their results that other nodes read, or that the graph gives.
    pub outputs: Vec<usize>,
}

/// Which of the supported nodes are wanted.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// Takes partitions that do not pay for their transfers.
    pub small_partitions: bool,
    /// The graph may be the body of a loop or a branch, so that even all of it is only a piece of the model.
    pub is_nested: bool,
    /// The host may not run any node. Those whose sizes the data decides are then taken too.
    pub needs_all: bool,
}

/// The partitions that a plugin takes, and why it leaves the other nodes.
pub struct Assignment {
    /// The host's graph.
    pub graph: Arc<SourceGraph>,
    /// Each is one node of the host's from now on.
    pub partitions: Vec<Partition>,
    reasons: Vec<Option<String>>,
}

impl Assignment {
    /// `group` is told of each node whether it is taken, and makes groups of those that are.
    pub fn new(
        mut graph: SourceGraph,
        policy: Policy,
        mut group: impl FnMut(&SourceGraph, &[bool]) -> Result<Vec<Group>>,
    ) -> Result<Self> {
        let whole = group(&graph, &vec![true; graph.nodes.len()])?;
        let outputs: Vec<_> = whole.iter().flat_map(|group| group.outputs.iter().copied()).collect();
        let support = survey(&mut graph, &outputs)?;
        let mut search = Search::new(&graph, support, policy);
        // The survey was the trial of the whole graph.
        let mut passed: Vec<_> = whole.into_iter().filter(|it| it.nodes.len() == graph.nodes.len()).collect();
        loop {
            let taken: Vec<_> = search.reasons.iter().map(Option::is_none).collect();
            let groups = if taken.contains(&true) { group(&graph, &taken)? } else { Vec::new() };
            if search.leave_shared_weights(&groups) {
                continue;
            }
            let (mut partitions, count) = (Vec::new(), groups.len());
            let busiest = (0..count).max_by_key(|&index| search.operations(&groups[index].nodes));
            for (index, group) in groups.into_iter().enumerate() {
                let partition = Partition::new(&graph, group.clone(), &search.weights, &search.support.tensors);
                let is_wanted = search.is_wanted(&partition, Some(index) == busiest);
                if is_wanted && (passed.contains(&group) || search.passes_trial(&partition)?) {
                    passed.push(group);
                    partitions.push(partition);
                }
            }
            if partitions.len() == count {
                return Ok(Self { reasons: search.reasons, graph: graph.into(), partitions });
            }
        }
    }

    /// A line for each node that is left to the host, with the reason.
    pub fn nodes_left(&self) -> Vec<String> {
        let line = |(node, reason): (usize, &Option<String>)| {
            Some(format!("`{}` ({}): {}", self.graph.label(node), self.graph.nodes[node].operator, reason.as_ref()?))
        };
        self.reasons.iter().enumerate().filter_map(line).collect()
    }
}

struct Search<'a> {
    graph: &'a SourceGraph,
    support: Support,
    policy: Policy,
    /// Why each node is left to the host, if it is.
    reasons: Vec<Option<String>>,
    /// The node behind each tensor that supported nodes compute from constants alone.
    weights: HashMap<usize, usize>,
}

impl<'a> Search<'a> {
    fn new(graph: &'a SourceGraph, support: Support, policy: Policy) -> Self {
        let mut search = Self { graph, support, policy, reasons: Vec::new(), weights: HashMap::new() };
        search.reasons = search.reasons_in(&search.support);
        for (index, node) in graph.nodes.iter().enumerate() {
            let is_known = |tensor: usize| graph.tensors[tensor].is_constant() || search.weights.contains_key(&tensor);
            if search.reasons[index].is_none() && node.read().all(is_known) {
                search.weights.extend(node.results().map(|result| (result, index)));
            }
        }
        search
    }

    fn reasons_in(&self, support: &Support) -> Vec<Option<String>> {
        let reasons = support.nodes.iter().map(|node| match &node.refusal {
            Some(refusal) => Some(refusal.reason.clone()),
            // The device would work on the largest possible size, or need a new network for nearly every run.
            None if node.is_sized_by_data && !self.policy.needs_all => Some("the data decides its size".into()),
            None => None,
        });
        reasons.collect()
    }

    /// Leaves the nodes whose weights would be copied out of a partition in every run, and says whether there were any.
    /// The partitions that read those weights compute them once, while compiling.
    fn leave_shared_weights(&mut self, groups: &[Group]) -> bool {
        let group_of: HashMap<_, _> = groups
            .iter()
            .enumerate()
            .flat_map(|(index, group)| group.nodes.iter().map(move |&node| (node, index)))
            .collect();
        let mut shared = HashSet::new();
        for (reader, node) in self.graph.nodes.iter().enumerate() {
            let producers = node.read().filter_map(|tensor| self.weights.get(&tensor));
            shared
                .extend(producers.filter(|it| group_of.get(it).is_some_and(|own| group_of.get(&reader) != Some(own))));
        }
        let shared: Vec<_> = shared.into_iter().copied().collect();
        self.leave(&shared, "it computes weights for a node elsewhere");
        !shared.is_empty()
    }

    fn operations(&self, nodes: &[usize]) -> u64 {
        nodes.iter().map(|&node| self.support.nodes[node].operations).fold(0, u64::saturating_add)
    }

    /// Leaves a partition that is not worth running. Whoever loads a plugin expects one wait, so the model's busiest
    /// partition need only pay for its copies.
    fn is_wanted(&mut self, partition: &Partition, is_busiest: bool) -> bool {
        let Policy { small_partitions, is_nested, needs_all } = self.policy;
        let moved = partition.inputs.iter().map(|port| &port.tensor).chain(&partition.outputs);
        let shapes = moved.filter_map(|tensor| Some(&self.support.tensors.get(tensor)?.shape));
        let copies = OPERATIONS_PER_VALUE * shapes.map(|shape| shape.iter().product::<usize>() as u64).sum::<u64>();
        let least = if needs_all || !is_nested && partition.nodes.len() == self.graph.nodes.len() {
            0
        } else if small_partitions {
            1
        } else if is_busiest && !is_nested {
            copies
        } else {
            copies + OPERATIONS_PER_WAIT
        };
        let reason = match self.operations(&partition.nodes) {
            _ if partition.outputs.is_empty() => "nothing reads its partition's results",
            total if total < least => "its partition is too small to pay for its transfers",
            _ => return true,
        };
        self.leave(&partition.nodes, reason);
        false
    }

    /// Imports a partition on its own, and leaves the nodes that fail then. One may have needed a value while compiling
    /// that now comes from the host, or its result may be of a kind that cannot leave a network.
    fn passes_trial(&mut self, partition: &Partition) -> Result<bool> {
        let examples = partition.inputs.iter().filter_map(|port| self.support.tensors.get(&port.tensor).cloned());
        let inputs: Vec<_> = examples.collect();
        let trial = self.graph.check(&Subset::new(&partition.imported, &inputs, &partition.outputs))?;
        let mut passes = true;
        for (node, reason) in partition.imported.iter().zip(self.reasons_in(&trial)) {
            let Some(reason) = reason else { continue };
            let is_own = partition.nodes.binary_search(node).is_ok();
            self.leave(if is_own { std::slice::from_ref(node) } else { &partition.nodes }, &reason);
            passes = false;
        }
        Ok(passes)
    }

    fn leave(&mut self, nodes: &[usize], reason: &str) {
        for &node in nodes {
            self.reasons[node].get_or_insert_with(|| reason.into());
        }
    }
}
