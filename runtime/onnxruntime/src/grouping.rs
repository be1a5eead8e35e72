//! Groups the nodes that the provider takes, so that fusing each group leaves the graph without a cycle.
//!
//! Every node gets a stage. Within a stage the host's nodes run first and ours second, so a node of the host's that reads
//! one of ours is in a later stage, and no other edge needs one. Each stage's nodes of ours are a group. A path that leaves
//! a group thus only reaches later stages, and can never come back.

use std::collections::{BTreeMap, HashSet};

use bamako_model::source::SourceGraph;
use bamako_plugin::Group;

/// The graph's nodes must each come after those whose results they read.
pub fn groups(graph: &SourceGraph, outputs: &HashSet<usize>, taken: &[bool]) -> Vec<Group> {
    let mut readers = vec![Vec::new(); graph.tensors.len()];
    for (index, node) in graph.nodes.iter().enumerate() {
        node.read().for_each(|tensor| readers[tensor].push(index));
    }
    let stages = stages(graph, &readers, taken);
    let mut groups = BTreeMap::<usize, Group>::new();
    for (index, node) in graph.nodes.iter().enumerate().filter(|&(index, _)| taken[index]) {
        let is_outside = |&reader: &usize| !taken[reader] || stages[reader] != stages[index];
        let group = groups.entry(stages[index]).or_default();
        group.nodes.push(index);
        group.outputs.extend(
            node.results().filter(|result| outputs.contains(result) || readers[*result].iter().any(is_outside)),
        );
    }
    groups.into_values().collect()
}

fn stages(graph: &SourceGraph, readers: &[Vec<usize>], taken: &[bool]) -> Vec<usize> {
    let readers_of = |node: usize| graph.nodes[node].results().flat_map(|result| readers[result].iter().copied());
    let gap = |node: usize, reader: usize| usize::from(taken[node] && !taken[reader]);
    let mut stages = vec![0; graph.nodes.len()];
    let mut is_weights: Vec<_> = graph.tensors.iter().map(|tensor| tensor.is_constant()).collect();
    let mut makes_weights = Vec::new();
    for (index, node) in graph.nodes.iter().enumerate() {
        for reader in readers_of(index) {
            stages[reader] = stages[reader].max(stages[index] + gap(index, reader));
        }
        if taken[index] && node.read().all(|tensor| is_weights[tensor]) {
            node.results().for_each(|result| is_weights[result] = true);
            makes_weights.push(index);
        }
    }
    // So far each node is as early as it can be. One that only unpacks weights belongs with their first reader.
    for &node in makes_weights.iter().rev() {
        stages[node] = readers_of(node).map(|reader| stages[reader] - gap(node, reader)).min().unwrap_or(stages[node]);
    }
    stages
}

#[cfg(test)]
mod tests {
    use bamako_model::source::{SourceNode, SourceTensor};

    use super::*;

    /// Tensor 0 is the input and tensor 1 a constant. Node `n` gives tensor `n + 2`, and the last one's is the output.
    fn grouped(nodes: &[(bool, &[usize])]) -> Vec<(Vec<usize>, Vec<usize>)> {
        let mut graph = SourceGraph::onnx(17);
        graph.tensors = vec![SourceTensor::default(); nodes.len() + 2];
        graph.tensors[1] = SourceTensor::default().with_data([0]);
        for (index, (_, inputs)) in nodes.iter().enumerate() {
            let inputs: Vec<_> = inputs.iter().copied().map(Some).collect();
            graph.nodes.push(SourceNode::new("Add", &inputs, &[Some(index + 2)]));
        }
        let taken: Vec<_> = nodes.iter().map(|&(is_taken, _)| is_taken).collect();
        groups(&graph, &[nodes.len() + 1].into(), &taken).into_iter().map(|it| (it.nodes, it.outputs)).collect()
    }

    #[test]
    fn neighbours_are_split_if_a_foreign_node_also_lies_between_them() {
        let groups = grouped(&[(true, &[0]), (false, &[2]), (true, &[2, 3])]);
        assert_eq!(groups, [(vec![0], vec![2]), (vec![2], vec![4])]);
    }

    #[test]
    fn a_foreign_node_to_the_side_splits_nothing() {
        assert_eq!(grouped(&[(true, &[0]), (false, &[0]), (true, &[2, 3])]), [(vec![0, 2], vec![4])]);
    }

    #[test]
    fn two_crossing_branches_make_no_cycle_between_their_groups() {
        let groups =
            grouped(&[(true, &[0]), (true, &[0]), (false, &[2]), (false, &[3]), (true, &[2, 5]), (true, &[3, 4, 6])]);
        assert_eq!(groups, [(vec![0, 1], vec![2, 3]), (vec![4, 5], vec![7])]);
    }

    #[test]
    fn weights_are_unpacked_where_they_are_read() {
        let groups = grouped(&[(true, &[1]), (true, &[0]), (false, &[3]), (true, &[4, 2])]);
        assert_eq!(groups, [(vec![1], vec![3]), (vec![0, 3], vec![5])]);
    }
}
