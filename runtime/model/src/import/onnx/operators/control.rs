//! Branches, and what loops share with them.

use crate::{
    Error, TensorId,
    import::onnx::{Node, invalid, proto},
};

/// Imports only the branch that is taken, if that is known.
pub fn branch<'m>(n: &mut Node<'_, 'm>) -> Result<TensorId, Error> {
    let (then_graph, else_graph) = (graph(n, "then_branch")?, graph(n, "else_branch")?);
    let wanted: Vec<_> = (0..n.source.output.len()).filter(|&output| n.is_output_used(output)).collect();
    let condition = n.importer.settle(n.input(0)?, false)?;
    let results = match n.graph().known_truth(condition) {
        Some(holds) => n.importer.call(if holds { then_graph } else { else_graph }, &[], &wanted)?,
        None => {
            n.importer.compute_captured(n.source)?;
            let mut branch = n.graph().begin_branch(condition)?;
            let state = |&output: &usize| n.importer.state_written_by(n.source, &n.source.output[output]);
            branch.states = wanted.iter().map(state).collect();
            let side = |n: &mut Node<'_, 'm>, graph| {
                let results = n.importer.call(graph, &[], &wanted)?;
                n.importer.require_tensors(&results, "as the result of a branch on data").map(|()| results)
            };
            let first = side(n, then_graph);
            let first = first.and_then(|results| n.graph().begin_else(&mut branch, &results));
            // It is walked in any case, so that its unsupported nodes are listed too.
            let second = side(n, else_graph);
            n.graph().end_branch(branch, &first.and(second)?)?
        }
    };
    set_outputs(n, wanted.into_iter().zip(results))
}

pub fn graph<'m>(n: &Node<'_, 'm>, name: &str) -> Result<&'m proto::Graph, Error> {
    n.attributes.graph(name).ok_or_else(|| invalid(format!("the graph `{name}` is missing")))
}

/// Sets outputs by their indices, and gives what the mapping must return. If the first is not among them, nothing reads it.
pub fn set_outputs(n: &mut Node, results: impl Iterator<Item = (usize, TensorId)>) -> Result<TensorId, Error> {
    let mut first = None;
    for (index, result) in results {
        n.set_output(index, result)?;
        first = first.or(Some(result));
    }
    first.ok_or_else(|| invalid("it gives nothing"))
}
