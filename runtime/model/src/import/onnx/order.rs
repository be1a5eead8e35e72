//! Which nodes a graph's outputs need, and in what order.

use std::collections::{BTreeSet, HashMap};

use super::proto::{self, damaged};
use crate::Error;

/// The nodes that `outputs` depend on, each after its producers and otherwise in the file's order.
pub fn needed<'m>(graph: &'m proto::Graph, outputs: &[&str]) -> Result<Vec<&'m proto::Node>, Error> {
    let mut producers = HashMap::new();
    for (index, node) in graph.node.iter().enumerate() {
        for name in node.output.iter().filter(|name| !name.is_empty()) {
            if producers.insert(name.as_str(), index).is_some() {
                return Err(damaged(format!("two nodes produce `{name}`")));
            }
        }
    }
    let producers_of =
        |names: &[&str]| names.iter().filter_map(|name| producers.get(name).copied()).collect::<Vec<_>>();

    let mut waits_for = vec![None; graph.node.len()];
    let mut consumers = vec![Vec::new(); graph.node.len()];
    let mut unvisited = producers_of(outputs);
    while let Some(index) = unvisited.pop() {
        if waits_for[index].is_none() {
            let earlier = producers_of(&reads(&graph.node[index]));
            earlier.iter().for_each(|&producer| consumers[producer].push(index));
            waits_for[index] = Some(earlier.len());
            unvisited.extend(earlier);
        }
    }

    let mut ready: BTreeSet<_> = (0..graph.node.len()).filter(|&index| waits_for[index] == Some(0)).collect();
    let mut order = Vec::new();
    while let Some(index) = ready.pop_first() {
        order.push(&graph.node[index]);
        for &reader in &consumers[index] {
            waits_for[reader] = waits_for[reader].map(|count| count - 1);
            ready.extend((waits_for[reader] == Some(0)).then_some(reader));
        }
    }
    match waits_for.iter().position(|count| count.is_some_and(|count| count > 0)) {
        Some(index) => Err(damaged(format!("node `{}` depends on a cycle", label(&graph.node[index])))),
        None => Ok(order),
    }
}

/// The tensors that a node or the graphs inside it read.
pub fn reads(node: &proto::Node) -> Vec<&str> {
    let mut names: Vec<&str> = node.input.iter().map(String::as_str).filter(|name| !name.is_empty()).collect();
    for graph in node.attribute.iter().filter_map(|attribute| attribute.g.as_deref()) {
        let own: BTreeSet<&str> = own_names(graph).collect();
        let read = graph.node.iter().flat_map(reads).chain(graph.output.iter().map(|output| output.name.as_str()));
        names.extend(read.filter(|name| !own.contains(name)));
    }
    names
}

/// The tensors that a graph takes, stores or computes.
pub fn own_names(graph: &proto::Graph) -> impl Iterator<Item = &str> {
    let stored = graph.initializer.iter().map(|tensor| &tensor.name);
    let taken = graph.input.iter().map(|input| &input.name);
    taken.chain(stored).chain(graph.node.iter().flat_map(|node| &node.output)).map(String::as_str)
}

/// A node's name or, since that is optional, its result's.
pub fn label(node: &proto::Node) -> &str {
    std::iter::once(&node.name).chain(&node.output).find(|name| !name.is_empty()).unwrap_or(&node.op_type)
}
