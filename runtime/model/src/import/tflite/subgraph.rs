//! The walk through a subgraph's operators, which goes on past errors so that every unsupported one is found.

use bamako_core::Layout;

use super::{
    Refusal, Result, invalid,
    node::Node,
    operators::{self, Mapping},
    schema::{Operator, Subgraph},
    scope::Scope,
    unsupported,
};
use crate::{Error, Graph, ImportOptions, TensorId, import::findings::Findings};

/// The links, names and settings that a walk may read, and one more for each byte of the file, however loops unfold.
const FREE_STEPS: usize = 1 << 20;
const NAME_BYTES_PER_STEP: usize = 32;

pub(super) struct Importer<'a> {
    pub graph: Graph,
    pub subgraphs: &'a [Subgraph<'a>],
    /// How many loops and branches are open.
    pub depth: usize,
    options: &'a ImportOptions,
    steps_left: usize,
    pub findings: Findings,
}

impl<'a> Importer<'a> {
    pub fn new(subgraphs: &'a [Subgraph<'a>], options: &'a ImportOptions, file_bytes: usize) -> Self {
        let (mut graph, steps_left) = (Graph::new(Layout::Nhwc), file_bytes.saturating_add(FREE_STEPS));
        graph.budget.add_file(file_bytes);
        Self { graph, subgraphs, depth: 0, options, steps_left, findings: Findings::default() }
    }

    /// Adds the operators that `outputs` need, and returns their kinds. Their own errors are noted, not returned.
    pub fn walk(&mut self, scope: &mut Scope<'a>, outputs: &[i32]) -> Result<Vec<&'a str>, Error> {
        let (needed, subgraph) = (scope.needed(outputs), scope.subgraph);
        let links = subgraph.operators.iter().map(|operator| 1 + operator.inputs.len() + operator.outputs.len());
        self.pay(1 + subgraph.inputs.len() + outputs.len() + links.sum::<usize>())?;
        for &(index, operator) in &needed {
            if self.findings.at_limit {
                break;
            }
            let result = operator.outputs.first().map(|&number| scope.declared(number)).transpose()?;
            // TFLite's nodes have no names of their own.
            let label = result.map(|tensor| tensor.name.clone()).filter(|name| !name.is_empty());
            let label = label.unwrap_or_else(|| format!("{}_{index}", operator.name));
            self.graph.layer(&label);

            let in_doubt = operator.inputs.iter().any(|&number| scope.is_doubtful(number));
            let added = match self.add(scope, operator) {
                Err(Refusal::NotConstant(_)) if in_doubt => None,
                Err(Refusal::Failed(error)) if in_doubt && !error.is_unsupported() => None,
                outcome => self.findings.note(&label, &operator.name, outcome),
            };
            for &number in operator.outputs.iter().filter(|_| in_doubt || added.is_none()) {
                scope.doubt(number);
                if added.is_none() {
                    let stand_in = self.stand_in(scope, number).ok();
                    scope.set(number, stand_in);
                }
            }
            self.pay_for_name(&label)?;
        }
        Ok(needed.iter().map(|(_, operator)| operator.name.as_str()).collect())
    }

    fn add(&mut self, scope: &mut Scope<'a>, operator: &'a Operator<'a>) -> Result<()> {
        let Some(mapping) = operators::find(&operator.name) else { return unsupported("this operator") };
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
            self.pay_for_name(&declared.name)?;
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
        if self.graph.inputs.binary_search(&x).is_ok() && self.findings.is_empty() {
            return Ok(Some(self.options.bind(&mut self.graph, x)?));
        }
        Ok(self.graph.is_constant(x).then_some(x))
    }

    pub fn pay(&mut self, steps: usize) -> Result<(), Error> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(Error::Limit("unrolled loops"))?;
        Ok(())
    }

    pub fn pay_for_name(&mut self, name: &str) -> Result<(), Error> {
        self.pay(name.len() / NAME_BYTES_PER_STEP)
    }
}
