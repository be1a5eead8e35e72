//! Branches whose condition is known while compiling.

use crate::{
    Error, TensorId,
    import::onnx::{Node, invalid},
};

pub fn branch(n: &mut Node) -> Result<TensorId, Error> {
    let holds = n.scalar(0)?.ok_or_else(|| invalid("the condition is missing"))?.int() != 0;
    let branches = [n.attributes.graph("else_branch"), n.attributes.graph("then_branch")];
    let taken = branches[usize::from(holds)].ok_or_else(|| invalid("a branch is missing"))?;
    let outputs: Vec<_> = taken.output.iter().map(|output| output.name.as_str()).collect();
    n.importer.declare_weights(taken);
    let results = n.importer.walk(taken, &outputs)?.into_iter().collect::<Option<Vec<_>>>();
    let results = results.filter(|results| !results.is_empty()).ok_or_else(|| invalid("the branch gives nothing"))?;
    results.iter().enumerate().try_for_each(|(index, &result)| n.give(index, result))?;
    Ok(results[0])
}
