//! Which of a file's subgraphs is the model.

use bytes::Bytes;

use super::{
    error::{Result, damaged, invalid},
    reader::{Signature, Subgraph, read_signatures},
};

/// A message names at most so many signatures.
const MAX_LISTED: usize = 32;

/// Where an import starts.
#[derive(Default)]
pub(super) struct Entry {
    pub subgraph: usize,
    /// The names of its first outputs, where they are not those of the tensors.
    pub output_names: Vec<String>,
    /// What the user should know if the choice was not theirs.
    pub note: Option<String>,
}

/// Finds the signature that is `wanted`, and gives its subgraph its inputs and outputs. Without one, the first subgraph
/// is the model as it is.
pub(super) fn choose(file: &Bytes, subgraphs: &mut [Subgraph], wanted: Option<&str>) -> Result<Entry> {
    let Some(wanted) = wanted else {
        // The first subgraph can do without them, even if they are damaged.
        let all = read_signatures(file).unwrap_or_default();
        let note =
            || format!("the file has the signatures {}; none was chosen, so its first subgraph is used", list(&all));
        return Ok(Entry { note: (all.len() > 1).then(note), ..Entry::default() });
    };
    let all = read_signatures(file)?;
    let Some(signature) = all.iter().find(|signature| signature.name == wanted) else {
        let present = if all.is_empty() { "none".into() } else { list(&all) };
        return invalid(format!("there is no signature `{wanted}`; the file has {present}"));
    };
    let missing = |what: &str| damaged(format!("the signature `{wanted}` names a {what} that does not exist"));
    let subgraph = subgraphs.get_mut(signature.subgraph).ok_or_else(|| missing("subgraph"))?;
    for (name, number) in &signature.inputs {
        subgraph.tensors.get_mut(*number as usize).ok_or_else(|| missing("tensor"))?.name.clone_from(name);
    }
    subgraph.inputs = signature.inputs.iter().map(|&(_, number)| number).collect();
    let output_names;
    (output_names, subgraph.outputs) = signature.outputs.iter().cloned().unzip();
    Ok(Entry { subgraph: signature.subgraph, output_names, note: None })
}

fn list(signatures: &[Signature]) -> String {
    let names = signatures.iter().take(MAX_LISTED).map(|signature| format!("`{}`", signature.name));
    names.chain((signatures.len() > MAX_LISTED).then(|| "...".into())).collect::<Vec<_>>().join(", ")
}
