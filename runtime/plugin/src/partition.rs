//! The nodes that become one network.

use std::collections::{BTreeSet, HashMap};

use bamako_model::source::{SourceGraph, SourceInput};

use crate::Group;

/// A tensor that the host gives to a partition.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    /// Its index in the graph.
    pub tensor: usize,
    /// Whether it is a short list that follows from shapes, such as a `Reshape`'s. Its values are compiled in.
    pub is_setting: bool,
}

/// A part of the host's graph that the host runs as one node.
#[derive(Clone, Debug)]
pub struct Partition {
    /// The nodes that it replaces, in the graph's order.
    pub nodes: Vec<usize>,
    /// What each run needs of the host.
    pub inputs: Vec<Port>,
    /// What each run gives back.
    pub outputs: Vec<usize>,
    /// The nodes to import: its own, and those that compute its weights, wherever else they run.
    pub(crate) imported: Vec<usize>,
}

impl Partition {
    /// `weights` has the node behind each tensor that is computed from constants alone.
    pub(crate) fn new(
        graph: &SourceGraph,
        group: Group,
        weights: &HashMap<usize, usize>,
        examples: &HashMap<usize, SourceInput>,
    ) -> Self {
        let mut imported: BTreeSet<_> = group.nodes.iter().copied().collect();
        let mut unvisited = group.nodes.clone();
        while let Some(node) = unvisited.pop() {
            let producers = graph.nodes[node].read().filter_map(|tensor| weights.get(&tensor).copied());
            unvisited.extend(producers.filter(|&producer| imported.insert(producer)));
        }
        let results: BTreeSet<_> = imported.iter().flat_map(|&node| graph.nodes[node].results()).collect();
        let read: BTreeSet<_> = imported.iter().flat_map(|&node| graph.nodes[node].read()).collect();
        let entering = read.difference(&results).filter(|&&tensor| !graph.tensors[tensor].is_constant());
        let port =
            |&tensor: &usize| Port { tensor, is_setting: examples.get(&tensor).is_some_and(|it| it.values.is_some()) };
        Self {
            nodes: group.nodes,
            inputs: entering.map(port).collect(),
            outputs: group.outputs,
            imported: imported.into_iter().collect(),
        }
    }

    /// Whether it has inputs whose values are compiled in.
    pub fn has_settings(&self) -> bool {
        self.inputs.iter().any(|port| port.is_setting)
    }
}
