//! Resource variables, which keep their values from one run to the next.
//!
//! A variable is known by its name in every subgraph. Here it has a number, and its handle is that number as a constant,
//! so that loops and branches can pass it on. The walk tracks each variable's present value. One that a run assigns
//! becomes a state of the graph, and any other stays the constant that `CALL_ONCE` gave it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{
    error::{Result, unsupported},
    importer::Importer,
    reader::{Operator, Subgraph},
    schema::{BuiltinOptionsRef, defaults},
    scope::Scope,
};
use crate::{Error, TensorId};

/// Operators may share the bytes of a name, so without a limit a small file could unfold.
const MAX_NAME_BYTES: usize = 1024;

#[derive(Default)]
pub(super) struct Variables {
    pub names: Vec<String>,
    /// Those that the wanted outputs depend on, in this run or a later one.
    live: BTreeSet<usize>,
    /// Those that a run may assign, after `CALL_ONCE`.
    pub mutable: BTreeSet<usize>,
    /// What the next read would give.
    pub values: BTreeMap<usize, TensorId>,
    /// The graph's state for each variable that has one.
    pub states: BTreeMap<usize, TensorId>,
    /// A state that is false until the first run has ended, if any variable starts as other than zeros.
    pub has_run: Option<TensorId>,
}

/// The variables that an operator may touch, by itself or in the subgraphs that it runs.
#[derive(Default)]
pub(super) struct Accesses {
    reads: BTreeSet<usize>,
    pub writes: BTreeSet<usize>,
}

impl Variables {
    /// Numbers the file's variables, and notes in each operator which one its handle stands for.
    pub fn number(subgraphs: &mut [Subgraph]) -> Self {
        let (mut variables, mut numbers) = (Self::default(), HashMap::new());
        for subgraph in subgraphs {
            let mut handles = HashMap::new();
            for operator in &mut subgraph.operators {
                if operator.name != "VAR_HANDLE" {
                    operator.variable = operator.inputs.first().and_then(|input| handles.get(input).copied());
                } else if let Ok(key) = key(operator) {
                    let number = *numbers.entry(key).or_insert_with(|| {
                        variables.names.push(name(key));
                        variables.names.len() - 1
                    });
                    operator.variable = Some(number);
                    handles.extend(operator.outputs.iter().map(|&output| (output, number)));
                }
            }
        }
        variables
    }
}

/// A `VAR_HANDLE`'s container and name.
fn key<'a>(operator: &Operator<'a>) -> Result<[&'a [u8]; 2]> {
    let options = match operator.options {
        Some(BuiltinOptionsRef::VarHandleOptions(options)) => options,
        _ => defaults()?,
    };
    let key = [options.container()?, options.shared_name()?].map(Option::unwrap_or_default);
    if key.iter().any(|part| part.len() > MAX_NAME_BYTES) { unsupported("so long a name") } else { Ok(key) }
}

fn name(key: [&[u8]; 2]) -> String {
    let parts = key.into_iter().filter(|part| !part.is_empty()).map(String::from_utf8_lossy);
    parts.collect::<Vec<_>>().join("/")
}

impl Importer<'_> {
    /// Finds the variables that these outputs of the model depend on.
    pub fn find_live_variables(&mut self, scope: &Scope, outputs: &[i32]) -> Result<(), Error> {
        loop {
            let (assignments, known) = (self.live_assignments(scope.subgraph)?, self.variables.live.len());
            for (_, operator) in scope.needed(outputs, &assignments) {
                let Accesses { reads, writes } = self.accesses(operator)?;
                self.variables.live.extend(reads);
                self.variables.mutable.extend(writes.into_iter().filter(|_| operator.name != "CALL_ONCE"));
            }
            if self.variables.live.len() == known {
                return Ok(());
            }
        }
    }

    /// The indices of the operators that must run for the sake of a variable, even if nothing reads their outputs.
    pub fn live_assignments(&mut self, subgraph: &Subgraph) -> Result<HashSet<usize>, Error> {
        let mut indices = HashSet::new();
        for (index, operator) in subgraph.operators.iter().enumerate() {
            if !self.variables.live.is_empty() && !self.accesses(operator)?.writes.is_disjoint(&self.variables.live) {
                indices.insert(index);
            }
        }
        Ok(indices)
    }

    pub fn accesses(&mut self, operator: &Operator) -> Result<Accesses, Error> {
        let (mut accesses, count) = (Accesses::default(), self.variables.names.len());
        if count == 0 {
            return Ok(accesses);
        }
        let (mut pending, mut seen, subgraphs) = (vec![operator], HashSet::new(), self.subgraphs);
        while let Some(operator) = pending.pop() {
            // A handle that came from another subgraph may be that of any variable.
            let touched = operator.variable.map_or(0..count, |number| number..number + 1);
            let set = match &*operator.name {
                "READ_VARIABLE" => Some(&mut accesses.reads),
                "ASSIGN_VARIABLE" => Some(&mut accesses.writes),
                _ => None,
            };
            self.charge(if set.is_some() { touched.len() } else { 1 })?;
            set.into_iter().for_each(|set| set.extend(touched.clone()));
            let inner = operator.subgraphs().filter(|&index| seen.insert(index));
            pending.extend(inner.filter_map(|index| subgraphs.get(index)).flat_map(|inner| &inner.operators));
        }
        Ok(accesses)
    }
}
