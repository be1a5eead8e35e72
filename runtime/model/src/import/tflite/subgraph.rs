//! The walk through a subgraph's operators.
//!
//! It goes on past an operator that fails, so that one import finds every unsupported one. The failed operator's
//! outputs become placeholders of their declared shapes. They and all that follows from them are *poisoned*: an
//! operator that reads one is still checked for support, but its other errors may be mere consequences, and are
//! dropped.

use super::{
    error::{ImportError, Result, invalid, unsupported},
    importer::Importer,
    node::Node,
    operators::{self, Mapping},
    reader::Operator,
    scope::Scope,
};
use crate::{Error, TensorId};

/// Adds the operators that `outputs` need, and returns their kinds. Their own errors are recorded, not returned.
pub(super) fn import_subgraph<'a>(
    importer: &mut Importer<'a>,
    scope: &mut Scope<'a>,
    outputs: &[i32],
) -> Result<Vec<&'a str>, Error> {
    let (needed, subgraph) = (scope.needed(outputs), scope.subgraph);
    let links = subgraph.operators.iter().map(|operator| 1 + operator.inputs.len() + operator.outputs.len());
    importer.charge(1 + subgraph.inputs.len() + outputs.len() + links.sum::<usize>())?;
    for &(index, operator) in &needed {
        if importer.diagnostics.at_limit {
            break;
        }
        let result = operator.outputs.first().map(|&number| scope.declared(number)).transpose()?;
        // TFLite's nodes have no names of their own.
        let label = result.map(|tensor| tensor.name.clone()).filter(|name| !name.is_empty());
        let label = label.unwrap_or_else(|| format!("{}_{index}", operator.name));
        importer.graph.layer(&label);

        let is_poisoned = operator.inputs.iter().any(|&number| scope.is_poisoned(number));
        let added = match import_operator(importer, scope, operator) {
            Err(ImportError::NotConstant(_)) if is_poisoned => None,
            Err(ImportError::Failed(error)) if is_poisoned && !error.is_unsupported() => None,
            outcome => importer.diagnostics.record(&label, &operator.name, outcome),
        };
        for &number in operator.outputs.iter().filter(|_| is_poisoned || added.is_none()) {
            scope.poison(number);
            if added.is_none() {
                let placeholder = placeholder(importer, scope, number).ok();
                scope.set(number, placeholder);
            }
        }
        importer.charge_for_name(&label)?;
    }
    Ok(needed.iter().map(|(_, operator)| operator.name.as_str()).collect())
}

fn import_operator<'a>(importer: &mut Importer<'a>, scope: &mut Scope<'a>, operator: &'a Operator<'a>) -> Result<()> {
    let Some(mapping) = operators::find(&operator.name) else { return unsupported("this operator") };
    let node = &mut Node { importer, scope, operator };
    let results = match mapping {
        Mapping::One(map) => vec![map(node)?],
        Mapping::Many(map) => map(node)?,
        Mapping::ControlFlow(map) => map(node, import_subgraph)?,
    };
    if results.len() != operator.outputs.len() {
        return invalid(format!("it gives {} outputs, not {}", results.len(), operator.outputs.len()));
    }
    for (&number, result) in operator.outputs.iter().zip(results) {
        let (declared, computed) = (scope.declared(number)?, importer.graph.info(result)?.data_type());
        let element = declared.element()?;
        if computed != element.data_type() && !(computed.is_float() && element.data_type().is_float()) {
            return invalid(format!("it gives {computed}, but `{}` is {}", declared.name, element.data_type()));
        }
        // An operator that only moves values ignores their scale, so they may come to mean something else.
        let result = importer.graph.cast(result, element)?;
        importer.charge_for_name(&declared.name)?;
        importer.graph.name(result, &declared.name)?;
        scope.set(number, Some(result));
    }
    Ok(())
}

fn placeholder(importer: &mut Importer, scope: &Scope, number: i32) -> Result<TensorId> {
    let declared = scope.declared(number)?;
    Ok(importer.graph.input("", &declared.extents()?, declared.element()?)?)
}
