//! The walk through a subgraph's operators, which goes on past errors so that every unsupported one is found.

use std::collections::HashSet;

use bamako_core::Layout;

use super::{
    Refusal, Result, invalid,
    node::Node,
    operators::{self, Mapping},
    schema::{Operator, Subgraph, damaged},
    scope::Scope,
};
use crate::{Error, Graph, ImportOptions, TensorId, UnsupportedNode, graph::Source};

/// Importing may take this much memory, and more for each byte of the file, however loops and shared weights unfold.
const FREE_BYTES: usize = 96 << 20;
const BYTES_PER_FILE_BYTE: usize = 64;

/// About what a tensor of the graph takes.
const TENSOR_BYTES: usize = 512;

pub(super) struct Importer<'a> {
    pub graph: Graph,
    pub subgraphs: &'a [Subgraph<'a>],
    /// How many loops and branches are open.
    pub depth: usize,
    options: &'a ImportOptions,
    budget: usize,
    /// How many of the graph's tensors have been paid for, and the addresses of their buffers.
    paid: (usize, HashSet<usize>),
    unsupported: Vec<UnsupportedNode>,
    /// The first error of another kind.
    failure: Option<Error>,
}

impl<'a> Importer<'a> {
    pub fn new(subgraphs: &'a [Subgraph<'a>], options: &'a ImportOptions, file_bytes: usize) -> Self {
        Self {
            graph: Graph::new(Layout::Nhwc),
            subgraphs,
            depth: 0,
            options,
            budget: file_bytes.saturating_mul(BYTES_PER_FILE_BYTE).saturating_add(FREE_BYTES),
            paid: Default::default(),
            unsupported: Vec::new(),
            failure: None,
        }
    }

    /// Adds the operators that `outputs` need, and returns their kinds. Their own errors are noted, not returned.
    pub fn walk(&mut self, scope: &mut Scope<'a>, outputs: &[i32]) -> Result<Vec<&'a str>, Error> {
        let (needed, subgraph) = (scope.needed(outputs), scope.subgraph);
        let links = subgraph.operators.iter().map(|operator| 1 + operator.inputs.len() + operator.outputs.len());
        self.pay((1 + subgraph.inputs.len() + outputs.len() + links.sum::<usize>()).saturating_mul(64))?;
        for &(index, operator) in &needed {
            let result = operator.outputs.first().map(|&number| scope.declared(number)).transpose()?;
            // TFLite's nodes have no names of their own.
            let label = result.map(|tensor| tensor.name.clone()).filter(|name| !name.is_empty());
            let label = label.unwrap_or_else(|| format!("{}_{index}", operator.name));
            self.graph.layer(&label);

            let in_doubt = operator.inputs.iter().any(|&number| scope.is_doubtful(number));
            let added = match self.add(scope, operator) {
                Err(Refusal::NotConstant(_)) if in_doubt => None,
                Err(Refusal::Failed(error)) if in_doubt && !error.is_unsupported() => None,
                outcome => self.noting(&label, &operator.name, outcome),
            };
            for &number in operator.outputs.iter().filter(|_| in_doubt || added.is_none()) {
                scope.doubt(number);
                if added.is_none() {
                    let stand_in = self.stand_in(scope, number).ok();
                    scope.set(number, stand_in);
                }
            }
            self.pay(2 * label.len())?;
        }
        Ok(needed.iter().map(|(_, operator)| operator.name.as_str()).collect())
    }

    fn add(&mut self, scope: &mut Scope<'a>, operator: &'a Operator<'a>) -> Result<()> {
        let mapping = operators::find(&operator.name).ok_or(Refusal::Unsupported("this operator".into()))?;
        let node = &mut Node { importer: self, scope, operator };
        let results = match mapping {
            Mapping::One(map) => vec![map(node)?],
            Mapping::Many(map) => map(node)?,
        };
        if results.len() != operator.outputs.len() {
            return invalid(format!("it gives {} outputs, not {}", results.len(), operator.outputs.len()));
        }
        for (&number, result) in operator.outputs.iter().zip(results) {
            let (declared, computed) = (scope.declared(number)?, self.graph.info(result)?.data_type());
            let element = declared.element()?;
            if computed != element.data_type() && !(computed.is_float() && element.data_type().is_float()) {
                return invalid(format!("it gives {computed}, but `{}` is {}", declared.name, element.data_type()));
            }
            // An operator that only moves values ignores their scale, so they may come to mean something else.
            let result = self.graph.cast(result, element)?;
            self.graph.name(result, &declared.name)?;
            scope.set(number, Some(result));
        }
        Ok(())
    }

    fn stand_in(&mut self, scope: &Scope, number: i32) -> Result<TensorId> {
        let declared = scope.declared(number)?;
        Ok(self.graph.input("", &declared.extents()?, declared.element()?)?)
    }

    /// `x` as a constant, if it is one or is an input of the model.
    pub fn constant(&mut self, x: TensorId) -> Result<Option<TensorId>> {
        let Some(index) = self.graph.inputs.iter().position(|&input| input == x).filter(|_| !self.has_errors()) else {
            return Ok(self.graph.is_constant(x).then_some(x));
        };
        let (input, data) = (self.graph.node(x)?, self.options.inputs.get(index).and_then(|given| given.data.clone()));
        let missing = || Error::NeedsInput { input: input.name.clone(), node: self.graph.current_layer().into() };
        let (info, data) = (input.info, data.ok_or_else(missing)?);
        Ok(Some(self.graph.constant(&info.shape(), info.element(), data)?))
    }

    /// Takes `bytes` from the budget, and what the graph has grown by.
    fn pay(&mut self, mut bytes: usize) -> Result<(), Error> {
        let (count, buffers) = &mut self.paid;
        for node in &self.graph.nodes[std::mem::replace(count, self.graph.nodes.len())..] {
            let buffer = match &node.source {
                Source::Constant(data) if buffers.insert(data.as_ptr().addr()) => data.len(),
                _ => 0,
            };
            bytes = bytes.saturating_add(TENSOR_BYTES + node.name.len()).saturating_add(buffer);
        }
        self.budget = self.budget.saturating_sub(bytes);
        if self.budget == 0 {
            Err(damaged("its loops or constants unfold beyond the importer's limit"))
        } else {
            Ok(())
        }
    }

    pub fn has_errors(&self) -> bool {
        self.failure.is_some() || !self.unsupported.is_empty()
    }

    /// Notes an error as that of a node.
    pub fn noting<T>(&mut self, node: &str, operator: &str, outcome: Result<T>) -> Option<T> {
        let reason = match outcome {
            Ok(value) => return Some(value),
            Err(Refusal::Unsupported(what)) => format!("there is no support for {what}"),
            Err(Refusal::NotConstant(input)) => {
                format!("input {input} is computed at run time, and must be a constant")
            }
            Err(Refusal::Failed(error)) => {
                let reason = if let Error::Node { cause, .. } = &error { cause.to_string() } else { error.to_string() };
                if !error.is_unsupported() {
                    self.failure.get_or_insert(match error {
                        Error::Damaged { .. } | Error::NeedsInput { .. } => error,
                        _ if matches!(operator, "input" | "output") => {
                            Error::Invalid(format!("{operator} `{node}`: {reason}"))
                        }
                        _ => Error::Invalid(format!("node `{node}` ({operator}): {reason}")),
                    });
                    return None;
                }
                reason
            }
        };
        self.unsupported.push(UnsupportedNode { node: node.into(), operator: operator.into(), reason });
        None
    }

    pub fn finish(self) -> Result<Graph, Error> {
        if !self.unsupported.is_empty() {
            return Err(Error::Unsupported(self.unsupported));
        }
        self.failure.map_or(Ok(self.graph), Err)
    }
}
