//! Branches whose condition is known while compiling.

use crate::{
    Error, TensorId,
    import::onnx::{Node, invalid},
};

pub fn branch(n: &mut Node) -> Result<TensorId, Error> {
    let holds = n.scalar(0)?.ok_or_else(|| invalid("the condition is missing"))?.int() != 0;
    let branches = [n.attributes.graph("else_branch"), n.attributes.graph("then_branch")];
    let taken = branches[usize::from(holds)].ok_or_else(|| invalid("a branch is missing"))?;
    let results = n.importer.walk_subgraph(taken)?.into_iter().collect::<Option<Vec<_>>>();
    let results = results.filter(|results| !results.is_empty()).ok_or_else(|| invalid("the branch gives nothing"))?;
    results.iter().enumerate().try_for_each(|(index, &result)| n.set_output(index, result))?;
    Ok(results[0])
}
