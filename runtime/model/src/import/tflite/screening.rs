//! Finds missing operators in what the walk does not reach: the subgraphs of a loop or a branch that cannot be
//! resolved, and whatever lies behind a limit.

use super::{
    error::{Result, unsupported},
    importer::Importer,
    operators::{self, Mapping},
    reader::{Operator, Subgraph},
};

pub(super) fn mapping(operator: &Operator) -> Result<Mapping> {
    operators::find(&operator.name).map_or_else(|| unsupported("this operator"), Ok)
}

/// TFLite's nodes have no names of their own, so one is named after its first output.
pub(super) fn label(subgraph: &Subgraph, index: usize) -> String {
    let operator = &subgraph.operators[index];
    let result = operator.outputs.first().and_then(|&number| subgraph.tensors.get(usize::try_from(number).ok()?));
    let name = result.map(|tensor| tensor.name.clone()).filter(|name| !name.is_empty());
    name.unwrap_or_else(|| format!("{}_{index}", operator.name))
}

/// Reports the operator with this index if it is missing.
pub(super) fn screen_operator(importer: &mut Importer, subgraph: &Subgraph, index: usize) {
    let operator = &subgraph.operators[index];
    if let Err(error) = mapping(operator) {
        importer.diagnostics.record(&label(subgraph, index), &operator.name, Err::<(), _>(error));
    }
}

/// Does that for each subgraph that `operator` leads to, unless it has been looked at before.
pub(super) fn screen_subgraphs(importer: &mut Importer, operator: &Operator) {
    let mut pending: Vec<usize> = operator.subgraphs().collect();
    while let Some(next) = pending.pop() {
        let Some(subgraph) = importer.subgraphs.get(next).filter(|subgraph| !subgraph.is_seen.replace(true)) else {
            continue;
        };
        (0..subgraph.operators.len()).for_each(|index| screen_operator(importer, subgraph, index));
        pending.extend(subgraph.operators.iter().flat_map(Operator::subgraphs));
    }
}
