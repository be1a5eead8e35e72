//! The TFLite importer.
//!
//! It reads the flatbuffer into plain structs, then walks the operators that the wanted outputs need, in the file's
//! order, and maps each onto the [`Graph`](crate::Graph). The graph infers the shapes, so those in the file matter only
//! for inputs and constants. An `IF` or a `WHILE` whose condition is known is resolved here, by importing the subgraphs
//! that would run.
//!
//! The modules are layers. Each imports only from those listed before it:
//!
//! | layer | modules | job |
//! |---|---|---|
//! | format | `schema`, `names`, `flexbuffer`, `error` | generated accessors, the names of codes, and errors |
//! | file | `reader`, `signatures`, `sparse`, `tensors` | subgraphs as structs; which is the model; a tensor's type, quantization and values |
//! | state | `scope`, `variables`, `importer` | the values of one subgraph's tensors, and of resource variables; the graph, the errors and the budget |
//! | node | `node` | one operator's inputs, options and output, as a mapping sees them |
//! | mappings | `operators` | a function for each operator, and their table |
//! | walk | `screening`, `subgraph` | calls the mappings, and collects their errors |
//! | entry | this file, `source` | the inputs and outputs of a file's model, and of a graph that is no file |
//!
//! Control flow has to re-enter the walk, so the walk passes itself to those mappings as an argument.

mod error;
mod flexbuffer;
mod importer;
mod matrices;
mod names;
mod node;
mod operators;
mod reader;
mod schema;
mod scope;
mod screening;
mod signatures;
mod source;
mod sparse;
mod subgraph;
mod tensors;
mod variables;

use bamako_core::TensorInfo;
use bytes::Bytes;
pub(super) use names::operator as operator_name;
pub(super) use source::with_mapper;

use self::{
    error::{Result, damaged, invalid},
    importer::Importer,
    reader::Tensor,
    scope::Scope,
    subgraph::import_subgraph,
    variables::Variables,
};
use super::{
    conditions::Conditions,
    sizes::{DeclaredAxis, DeclaredInput},
};
use crate::{Error, Format, Graph, ImportOptions, Model};

pub(super) fn operator_names() -> impl Iterator<Item = &'static str> {
    operators::OPERATORS.iter().map(|(name, _)| *name)
}

pub(super) fn import(file: &Bytes, options: &ImportOptions, conditions: &Conditions) -> Result<Model, Error> {
    let mut subgraphs = reader::read_subgraphs(file)?;
    let entry = signatures::choose(file, &mut subgraphs, options.signature.as_deref())?;
    let variables = Variables::number(&mut subgraphs);
    if options.state_ports && options.keep_state {
        return Err(Error::Invalid("recurrent state can be ports or be kept on the device, but not both".into()));
    }
    let main = subgraphs.get(entry.subgraph).ok_or_else(|| damaged("it holds no graph"))?;
    let variable_tensors = || (0..).zip(&main.tensors).filter(|(_, it)| it.is_variable).map(|(at, _)| at);
    let state = || variable_tensors().filter(|_| options.state_ports);
    let name_of = |&number: &i32| main.tensors.get(number as usize).map_or("", |tensor| &*tensor.name);
    let output_name = |(index, number)| entry.output_names.get(index).map_or(name_of(number), String::as_str);
    let output_names: Vec<_> = main.outputs.iter().enumerate().map(output_name).collect();
    let pairs = options.state_pairs(&main.inputs.iter().map(name_of).collect::<Vec<_>>(), &output_names)?;

    // The inputs and outputs that are paired come last.
    let unpaired = (0..main.inputs.len()).filter(|&index| pairs.iter().all(|pair| pair.input != index));
    let mut inputs: Vec<i32> = unpaired.map(|index| main.inputs[index]).chain(state()).collect();
    let input_ports = inputs.len();
    inputs.extend(pairs.iter().map(|pair| main.inputs[pair.input]));
    let number_of = |name: &String| {
        let found = main.tensors.iter().position(|tensor| tensor.name == *name);
        found.map(|number| number as i32).ok_or_else(|| Error::Invalid(format!("there is no tensor `{name}`")))
    };
    let cut = options.outputs.iter().map(number_of).collect::<Result<Vec<_>, _>>()?;
    let own = |index: usize| (main.outputs[index], output_names[index]);
    let unpaired = (0..main.outputs.len()).filter(|&index| pairs.iter().all(|pair| pair.output != index));
    let mut outputs: Vec<_> = unpaired.filter(|_| cut.is_empty()).map(own).collect();
    outputs.extend(cut.into_iter().chain(state()).map(|number| (number, name_of(&number))));
    let output_ports = outputs.len();
    outputs.extend(pairs.iter().map(|pair| own(pair.output)));

    let (mut importer, mut scope) = (Importer::new(&subgraphs, options, conditions, file.len()), Scope::new(main));
    let declare = |&number: &i32| {
        let tensor = scope.declared(number)?;
        importer.charge(tensor.shape.len()).map(|()| declared_input(tensor))
    };
    let declared = inputs.iter().map(declare).collect::<Result<Vec<_>, Error>>()?;
    let (shapes, mut paired) = (options.choose_shapes(&mut importer.graph, &declared, input_ports)?, Vec::new());
    for (index, (&number, chosen)) in inputs.iter().zip(shapes).enumerate() {
        let declared = scope.declared(number)?;
        importer.charge_for_name(&declared.name)?;
        let info = input_info(declared, options.given(index), chosen.extents.as_deref().unwrap_or_default());
        importer
            .graph
            .notes
            .extend(info.iter().filter_map(|info| super::dynamic_note(&declared.name, info, &chosen.assumed)));
        let add = if index < input_ports { Graph::sized_input } else { Graph::state };
        let input = info.and_then(|info| {
            Ok(add(&mut importer.graph, &declared.name, &chosen.with_lengths(&info.shape()), info.element())?)
        });
        let input = importer.diagnostics.record(&declared.name, "input", input);
        paired.extend((index >= input_ports).then_some(input));
        scope.set(number, input);
    }
    importer.model_inputs = importer.graph.inputs.len();
    (importer.variables, scope.states) = (variables, options.keep_state.then(Vec::new));
    let kept = variable_tensors().filter(|_| options.keep_state && options.outputs.is_empty());
    let numbers: Vec<_> = outputs.iter().map(|&(number, _)| number).chain(kept).collect();
    importer.find_live_variables(&scope, &numbers)?;
    let operators = import_subgraph(&mut importer, &mut scope, &numbers)?;
    importer.graph.notes.extend(entry.note.clone());
    for (index, &(number, name)) in outputs.iter().enumerate() {
        scope.declared(number)?;
        importer.charge_for_name(name)?;
        let output = scope.value(number, &mut importer.graph).and_then(|y| match index.checked_sub(output_ports) {
            Some(pair) => Ok(paired[pair].map_or(Ok(()), |state| importer.graph.set_next_state(state, y))?),
            None => Ok(importer.graph.push_output(name, y)?),
        });
        if !scope.is_poisoned(number) {
            importer.diagnostics.record(name, "output", output);
        }
    }
    std::mem::take(&mut importer.diagnostics).finish()?;
    importer.keep_variables()?;
    scope.keep_states(&mut importer.graph)?;
    if outputs.is_empty() {
        return Err(damaged("its graph has no outputs"));
    }
    Model::new(Format::Tflite, importer.graph, operators)
}

/// A state follows the batch.
fn is_dynamic(tensor: &Tensor, axis: usize) -> bool {
    tensor.is_variable && axis == 0 || tensor.signature.get(axis) == Some(&-1)
}

/// The file gives each dynamic axis an extent too, which holds unless the options give another.
fn declared_input(tensor: &Tensor) -> DeclaredInput<'_> {
    let axis = |(axis, &extent): (usize, &i32)| DeclaredAxis {
        extent: extent.try_into().unwrap_or(1),
        is_dynamic: is_dynamic(tensor, axis),
        name: "",
    };
    DeclaredInput { name: &tensor.name, axes: Some(tensor.shape.iter().enumerate().map(axis).collect()) }
}

fn input_info(declared: &Tensor, given: Option<&TensorInfo>, chosen: &[usize]) -> Result<TensorInfo> {
    let info = TensorInfo::new(&declared.extents()?, declared.element()?)?;
    let Some(given) = given else { return Ok(TensorInfo::new(chosen, info.element())?) };
    let is_dynamic = |axis: usize| is_dynamic(declared, axis);
    let agrees = |axis: usize| is_dynamic(axis) || given.shape()[axis] == info.shape()[axis];
    if given.data_type() != info.data_type() || given.rank() != info.rank() || !(0..info.rank()).all(agrees) {
        let extent = |axis: usize| if is_dynamic(axis) { "?".into() } else { info.shape()[axis].to_string() };
        let extents = (0..info.rank()).map(extent).collect::<Vec<_>>().join(", ");
        return invalid(format!("the model takes {}[{extents}], but {given} was given", info.data_type()));
    }
    Ok(TensorInfo::new(&given.shape(), info.element())?)
}
