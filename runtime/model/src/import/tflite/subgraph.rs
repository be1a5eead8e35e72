//! The walk through a subgraph's operators.
//!
//! It goes on past an operator that fails, so that one import finds every unsupported one. The failed operator's
//! outputs become placeholders of their declared shapes. They and all that follows from them are *poisoned*: an
//! operator that reads one is still checked for support, but its other errors may be mere consequences, and are
//! dropped. That it needs a constant is an error of its own only if the poisoned tensor comes from data.

use super::{
    error::{ImportError, Result, invalid},
    importer::Importer,
    node::Node,
    operators::{Mapping, complex, sized},
    reader::Operator,
    scope::Scope,
    screening,
};
use crate::{Error, TensorId};

/// Adds the operators that `outputs` need, and returns their kinds. Their own errors are recorded, not returned.
pub(super) fn import_subgraph<'a>(
    importer: &mut Importer<'a>,
    scope: &mut Scope<'a>,
    outputs: &[i32],
) -> Result<Vec<&'a str>, Error> {
    let (subgraph, assignments) = (scope.subgraph, importer.live_assignments(scope.subgraph)?);
    let needed = scope.needed(outputs, &assignments);
    let links = subgraph.operators.iter().map(|operator| 1 + operator.inputs.len() + operator.outputs.len());
    importer.charge(1 + subgraph.inputs.len() + outputs.len() + links.sum::<usize>())?;
    subgraph.is_seen.set(true);
    for &(index, operator) in &needed {
        if importer.diagnostics.at_limit {
            screening::screen_operator(importer, subgraph, index);
            continue;
        }
        operator.outputs.first().map(|&number| scope.declared(number)).transpose()?;
        let label = screening::label(subgraph, index);
        importer.graph.layer(&label);
        visit(importer, scope, operator, &label);
        importer.charge_for_name(&label)?;
    }
    Ok(needed.iter().map(|(_, operator)| operator.name.as_str()).collect())
}

/// Adds an operator, or records why not and poisons its outputs.
fn visit<'a>(importer: &mut Importer<'a>, scope: &mut Scope<'a>, operator: &'a Operator<'a>, label: &str) {
    let is_poisoned = operator.inputs.iter().any(|&number| scope.is_poisoned(number));
    let outcome = import_operator(importer, scope, operator);
    let is_from_data = |&number: &i32| scope.is_from_data(number, &importer.graph);
    let is_unsupported = match &outcome {
        Ok(()) => false,
        Err(ImportError::NotConstant(input)) => !is_poisoned || operator.inputs.get(*input).is_some_and(is_from_data),
        Err(ImportError::UnknownValue { .. }) => true,
        Err(ImportError::Failed(error)) => error.is_unsupported(),
    };
    let is_added = outcome.is_ok();
    if is_added && !is_poisoned {
        return;
    }
    let gives_data = match &*operator.name {
        "RANK" | "SHAPE" | "ZEROS_LIKE" => false,
        "MULTINOMIAL" | "RANDOM_STANDARD_NORMAL" | "RANDOM_UNIFORM" | "READ_VARIABLE" => true,
        // With that input given, its result may be a constant.
        _ if matches!(outcome, Err(ImportError::Failed(Error::NeedsInput { .. }))) => false,
        _ => operator.inputs.iter().any(is_from_data),
    };
    if is_unsupported || !is_poisoned {
        importer.diagnostics.record(label, &operator.name, outcome);
    }
    // A branch that fails otherwise may have been resolved, and then its other subgraph is not needed.
    if is_unsupported || !is_added && operator.name == "WHILE" {
        screening::screen_subgraphs(importer, operator);
    }
    for &number in &operator.outputs {
        scope.poison(number);
        if gives_data {
            scope.mark_from_data(number);
        }
        if !is_added {
            let placeholder = placeholder(importer, scope, number).ok();
            scope.set(number, placeholder);
        }
    }
}

pub(super) fn import_operator<'a>(
    importer: &mut Importer<'a>,
    scope: &mut Scope<'a>,
    operator: &'a Operator<'a>,
) -> Result<()> {
    let mapping = screening::mapping(operator)?;
    let node = &mut Node { importer, scope, operator };
    let results = match sized::mapping(node, mapping) {
        Mapping::Complex(map) => return complex::import(node, map),
        Mapping::One(map) if complex::is_moved(node) => return complex::import(node, |node| complex::moved(node, map)),
        Mapping::One(map) => vec![map(node)?],
        Mapping::Many(map) => map(node)?,
        Mapping::ControlFlow(map) => map(node, import_subgraph)?,
    };
    if results.len() != operator.outputs.len() {
        return invalid(format!("it gives {} outputs, not {}", results.len(), operator.outputs.len()));
    }
    for (&number, result) in operator.outputs.iter().zip(results) {
        let (declared, computed) = (scope.declared(number)?, importer.graph.info(result)?.data_type());
        if declared.is_resource() {
            scope.set(number, Some(result));
            continue;
        }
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
