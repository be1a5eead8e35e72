//! Loops and branches whose conditions are known while compiling. Keras spells a GRU as such a loop.

use super::{Result, invalid, node::Node, schema::damaged, scope::Scope, unsupported};
use crate::TensorId;

const MAX_DEPTH: usize = 8;
const MAX_PASSES: usize = 4096;

/// The subgraph whose index is the option in this slot.
fn subgraph<'a>(node: &Node<'_, 'a>, slot: usize) -> Result<Scope<'a>> {
    let found = node.importer.subgraphs.get(node.option::<u32>(slot)? as usize);
    Ok(Scope::new(found.ok_or_else(|| damaged("a loop or a branch names a subgraph that does not exist"))?))
}

fn call<'a>(node: &mut Node<'_, 'a>, scope: &mut Scope<'a>, arguments: &[TensorId]) -> Result<Vec<TensorId>> {
    let (importer, subgraph) = (&mut *node.importer, scope.subgraph);
    if arguments.len() != subgraph.inputs.len() {
        return invalid(format!("its subgraph takes {} inputs, not {}", subgraph.inputs.len(), arguments.len()));
    }
    if importer.depth == MAX_DEPTH {
        return Err(damaged(format!("loops and branches are nested more than {MAX_DEPTH} deep")).into());
    }
    scope.restart();
    subgraph.inputs.iter().zip(arguments).for_each(|(&number, &argument)| scope.set(number, Some(argument)));
    importer.depth += 1;
    let walked = importer.walk(scope, &subgraph.outputs);
    importer.depth -= 1;
    walked?;
    if subgraph.outputs.iter().any(|&number| scope.is_doubtful(number)) {
        return invalid("an operator inside it failed");
    }
    subgraph.outputs.iter().map(|&number| scope.value(number, &mut importer.graph)).collect()
}

fn holds(node: &mut Node, condition: Option<&TensorId>) -> Result<bool> {
    let Some(&condition) = condition else { return invalid("there is no condition") };
    let known = node.importer.constant(condition)?.and_then(|known| node.importer.graph.known(known)?.next());
    known.map_or_else(|| unsupported("a condition that depends on data"), |value| Ok(value.int() != 0))
}

pub(super) fn branch(node: &mut Node) -> Result<Vec<TensorId>> {
    let inputs = node.inputs()?;
    let slot = if holds(node, inputs.first())? { 0 } else { 1 };
    call(node, &mut subgraph(node, slot)?, &inputs[1..])
}

/// Unrolls the loop.
pub(super) fn repeat(node: &mut Node) -> Result<Vec<TensorId>> {
    let (mut condition, mut body, mut state) = (subgraph(node, 0)?, subgraph(node, 1)?, node.inputs()?);
    for _ in 0..=MAX_PASSES {
        let verdict = call(node, &mut condition, &state)?;
        if !holds(node, verdict.first())? {
            return Ok(state);
        }
        state = call(node, &mut body, &state)?;
    }
    unsupported(format!("a loop of more than {MAX_PASSES} passes"))
}
