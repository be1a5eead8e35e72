//! Loops and branches. Those whose conditions are known while compiling are resolved, such as the loop of a Keras GRU.

use super::variables::Carried;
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
const MAX_UNROLLED_PASSES: u32 = 4096;

/// The walk through a subgraph, up to the given outputs. It lies a layer above the mappings, so they are handed it.
pub(in crate::import::tflite) type ImportSubgraph =
    for<'a> fn(&mut Importer<'a>, &mut Scope<'a>, &[i32]) -> Result<Vec<&'a str>, Error>;

pub(super) fn subgraph<'a>(node: &Node<'_, 'a>, index: i32) -> Result<Scope<'a>> {
    let found = usize::try_from(index).ok().and_then(|index| node.importer.subgraphs.get(index));
    Ok(Scope::new(found.ok_or_else(|| damaged("a loop or a branch names a subgraph that does not exist"))?))
}

/// Adds one run of a subgraph to the graph, and gives its outputs.
pub(super) fn call<'a>(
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
    let layer = importer.graph.current_layer().to_owned();
    importer.depth += 1;
    let walked = import_subgraph(importer, scope, &subgraph.outputs);
    importer.depth -= 1;
    importer.graph.layer(&layer);
    walked?;
    if subgraph.outputs.iter().any(|&number| scope.is_poisoned(number)) {
        return invalid("an operator inside it failed");
    }
    subgraph.outputs.iter().map(|&number| scope.value(number, &mut importer.graph)).collect()
}

/// The first of `tensors` and, unless that is left to run time, whether it holds.
fn condition(node: &mut Node, tensors: &[TensorId]) -> Result<(TensorId, Option<bool>)> {
    let Some(&condition) = tensors.first() else { return invalid("there is no condition") };
    if node.importer.is_model_input(condition) && node.importer.conditions.defers() {
        return Ok((condition, None));
    }
    Ok((condition, node.importer.constant(condition)?.and_then(|known| node.importer.graph.known_truth(known))))
}

/// Imports only the branch that is taken, if that is known.
pub(super) fn branch(node: &mut Node, import_subgraph: ImportSubgraph) -> Result<Vec<TensorId>> {
    let (inputs, options) = (node.inputs()?, options!(node, IfOptions)?);
    let (then_index, else_index) = (options.then_subgraph_index()?, options.else_subgraph_index()?);
    let (condition, holds) = condition(node, &inputs)?;
    let run = |node: &mut Node, index| call(node, import_subgraph, &mut subgraph(node, index)?, &inputs[1..]);
    if let Some(holds) = holds {
        return run(node, if holds { then_index } else { else_index });
    }
    let carried = Carried::by(node)?;
    let before = carried.behind(node, Vec::new());
    let side = |node: &mut Node, index| {
        carried.take(node, before.clone());
        run(node, index).map(|results| carried.behind(node, results))
    };
    let mut branch = node.graph().begin_branch(condition)?;
    let first = side(node, then_index).and_then(|results| Ok(node.graph().begin_else(&mut branch, &results)?));
    // It is walked in any case, so that its unsupported operators are listed too.
    let second = side(node, else_index);
    let results = node.graph().end_branch(branch, &first.and(second)?)?;
    Ok(carried.take(node, results))
}

/// Unrolls the passes that are known to run, and makes the rest a loop of the plan.
pub(super) fn repeat(node: &mut Node, import_subgraph: ImportSubgraph) -> Result<Vec<TensorId>> {
    let options = options!(node, WhileOptions)?;
    let mut test = subgraph(node, options.cond_subgraph_index()?)?;
    let mut body = subgraph(node, options.body_subgraph_index()?)?;
    if !node.importer.live_assignments(test.subgraph)?.is_empty() {
        return unsupported("a loop whose condition assigns a variable");
    }
    let (mut state, first_node, mut passes) = (node.inputs()?, node.graph().nodes.len(), 0);
    loop {
        let results = call(node, import_subgraph, &mut test, &state)?;
        match condition(node, &results)?.1 {
            Some(false) => return Ok(state),
            Some(true) if passes < MAX_UNROLLED_PASSES => state = call(node, import_subgraph, &mut body, &state)?,
            _ => break,
        }
        passes += 1;
    }
    node.graph().forget_names(first_node);
    let (ports, limit) = (body.subgraph, node.importer.options.turn_limit());
    let (carried, count) = (Carried::by(node)?, state.len());
    let is_changed = |index: usize| index >= count || ports.inputs.get(index) != ports.outputs.get(index);
    let first = carried.behind(node, state);
    let mut open = node.graph().begin_loop(&first, is_changed, passes, limit)?;
    let state = carried.take(node, open.state.clone());
    let results = call(node, import_subgraph, &mut test, &state)?;
    let (goes_on, holds) = condition(node, &results)?;
    if holds == Some(true) {
        return unsupported("a loop that never ends");
    }
    node.graph().leave_unless(&mut open, goes_on)?;
    let next = call(node, import_subgraph, &mut body, &state)?;
    let next = carried.behind(node, next);
    let last = node.graph().end_loop(open, &next)?;
    Ok(carried.take(node, last))
}
