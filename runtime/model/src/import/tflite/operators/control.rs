//! Loops and branches whose conditions are known while compiling. Keras spells a GRU as such a loop.

use crate::{
    Error, TensorId,
    import::tflite::{
        error::{Result, damaged, invalid, unsupported},
        importer::Importer,
        node::{Node, options},
        scope::Scope,
    },
};

const MAX_DEPTH: usize = 8;
const MAX_PASSES: usize = 4096;

/// The walk through a subgraph, up to the given outputs. It lies a layer above the mappings, so they are handed it.
pub(in crate::import::tflite) type ImportSubgraph =
    for<'a> fn(&mut Importer<'a>, &mut Scope<'a>, &[i32]) -> Result<Vec<&'a str>, Error>;

fn subgraph<'a>(node: &Node<'_, 'a>, index: i32) -> Result<Scope<'a>> {
    let found = usize::try_from(index).ok().and_then(|index| node.importer.subgraphs.get(index));
    Ok(Scope::new(found.ok_or_else(|| damaged("a loop or a branch names a subgraph that does not exist"))?))
}

/// Adds one run of a subgraph to the graph, and gives its outputs.
fn call<'a>(
    node: &mut Node<'_, 'a>,
    import_subgraph: ImportSubgraph,
    scope: &mut Scope<'a>,
    arguments: &[TensorId],
) -> Result<Vec<TensorId>> {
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
    let walked = import_subgraph(importer, scope, &subgraph.outputs);
    importer.depth -= 1;
    walked?;
    if subgraph.outputs.iter().any(|&number| scope.is_poisoned(number)) {
        return invalid("an operator inside it failed");
    }
    subgraph.outputs.iter().map(|&number| scope.value(number, &mut importer.graph)).collect()
}

fn is_true(node: &mut Node, condition: Option<&TensorId>) -> Result<bool> {
    let Some(&condition) = condition else { return invalid("there is no condition") };
    let known = node.importer.constant(condition)?.and_then(|known| node.importer.graph.known(known)?.next());
    known.map_or_else(|| unsupported("a condition that depends on data"), |value| Ok(value.int() != 0))
}

/// Imports only the branch that is taken.
pub(super) fn inline_if(node: &mut Node, import_subgraph: ImportSubgraph) -> Result<Vec<TensorId>> {
    let inputs = node.inputs()?;
    let options = options!(node, IfOptions)?;
    let taken =
        if is_true(node, inputs.first())? { options.then_subgraph_index() } else { options.else_subgraph_index() };
    call(node, import_subgraph, &mut subgraph(node, taken?)?, &inputs[1..])
}

pub(super) fn unroll_while(node: &mut Node, import_subgraph: ImportSubgraph) -> Result<Vec<TensorId>> {
    let options = options!(node, WhileOptions)?;
    let mut condition = subgraph(node, options.cond_subgraph_index()?)?;
    let mut body = subgraph(node, options.body_subgraph_index()?)?;
    let mut state = node.inputs()?;
    for _ in 0..=MAX_PASSES {
        let results = call(node, import_subgraph, &mut condition, &state)?;
        if !is_true(node, results.first())? {
            return Ok(state);
        }
        state = call(node, import_subgraph, &mut body, &state)?;
    }
    unsupported(format!("a loop of more than {MAX_PASSES} passes"))
}
