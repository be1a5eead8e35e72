//! The TFLite importer. `schema` reads the file, `subgraph` walks its operators, and `operators` maps each.

mod control;
mod custom;
mod detection;
mod flexbuffer;
mod hard_swish;
mod layers;
mod maths;
mod movement;
mod names;
mod node;
mod operators;
mod recurrent;
mod schema;
mod scope;
mod shapes;
mod slices;
mod sparse;
mod subgraph;
mod tensors;

use bamako_core::{TensorError, TensorInfo};
use bytes::Bytes;

use self::{
    schema::{Tensor, damaged},
    scope::Scope,
    subgraph::Importer,
};
use super::findings;
use crate::{Error, Format, ImportOptions, Model};

/// Why an operator cannot be added. The walk adds which one it is.
enum Refusal {
    /// The input with this index is computed at run time, and is needed now.
    NotConstant(usize),
    Failed(Error),
}

type Result<T, E = Refusal> = std::result::Result<T, E>;

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::NotConstant(input) => {
                findings::unsupported(format!("input {input} is computed at run time, and must be a constant"))
            }
            Refusal::Failed(error) => error,
        }
    }
}

impl From<TensorError> for Refusal {
    fn from(error: TensorError) -> Self {
        Self::Failed(error.into())
    }
}

fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(findings::unsupported(format!("there is no support for {}", what.into())).into())
}

fn invalid<T>(rule: impl Into<String>) -> Result<T> {
    Err(Error::Invalid(rule.into()).into())
}

pub(super) fn operator_names() -> impl Iterator<Item = &'static str> {
    operators::OPERATORS.iter().map(|(name, _)| *name)
}

pub(super) fn import(file: &Bytes, options: &ImportOptions) -> Result<Model, Error> {
    let subgraphs = schema::parse(file)?;
    let main = subgraphs.first().ok_or_else(|| damaged("it holds no graph"))?;
    let state = || (0..).zip(&main.tensors).filter(|(_, it)| options.state_ports && it.is_variable).map(|(at, _)| at);
    let inputs: Vec<i32> = main.inputs.iter().copied().chain(state()).collect();
    options.check_count(inputs.len())?;
    let number_of = |name: &String| {
        let found = main.tensors.iter().position(|tensor| tensor.name == *name);
        found.map(|number| number as i32).ok_or_else(|| Error::Invalid(format!("there is no tensor `{name}`")))
    };
    let cut = options.outputs.iter().map(number_of).collect::<Result<Vec<_>, _>>()?;
    let outputs: Vec<i32> = if cut.is_empty() { &main.outputs } else { &cut }.iter().copied().chain(state()).collect();

    let (mut importer, mut scope) = (Importer::new(&subgraphs, options, file.len()), Scope::new(main));
    for (index, &number) in inputs.iter().enumerate() {
        let declared = scope.declared(number)?;
        importer.pay_for_name(&declared.name)?;
        let info = input_info(declared, options.given(index));
        let is_assumed = |axis| options.given(index).is_none() && declared.signature.get(axis) == Some(&-1);
        importer
            .graph
            .notes
            .extend(info.iter().filter_map(|info| super::dynamic_note(&declared.name, info, is_assumed)));
        let input = info.and_then(|info| Ok(importer.graph.input(&declared.name, &info.shape(), info.element())?));
        let input = importer.findings.note(&declared.name, "input", input);
        scope.set(number, input);
    }
    let operators = importer.walk(&mut scope, &outputs)?;
    for &number in &outputs {
        let name = &scope.declared(number)?.name;
        importer.pay_for_name(name)?;
        let output = scope.value(number, &mut importer.graph).and_then(|y| Ok(importer.graph.output(name, y)?));
        if !scope.is_doubtful(number) {
            importer.findings.note(name, "output", output);
        }
    }
    importer.findings.finish()?;
    if outputs.is_empty() {
        return Err(damaged("its graph has no outputs"));
    }
    Model::new(Format::Tflite, importer.graph, operators)
}

/// The file gives each dynamic axis an extent too, which holds unless an input is given. A state follows the batch.
fn input_info(declared: &Tensor, given: Option<&TensorInfo>) -> Result<TensorInfo> {
    let info = TensorInfo::new(&declared.extents()?, declared.element()?)?;
    let Some(given) = given else { return Ok(info) };
    let is_dynamic = |axis: usize| declared.is_variable && axis == 0 || declared.signature.get(axis) == Some(&-1);
    let agrees = |axis: usize| is_dynamic(axis) || given.shape()[axis] == info.shape()[axis];
    if given.data_type() != info.data_type() || given.rank() != info.rank() || !(0..info.rank()).all(agrees) {
        let extent = |axis: usize| if is_dynamic(axis) { "?".into() } else { info.shape()[axis].to_string() };
        let extents = (0..info.rank()).map(extent).collect::<Vec<_>>().join(", ");
        return invalid(format!("the model takes {}[{extents}], but {given} was given", info.data_type()));
    }
    Ok(TensorInfo::new(&given.shape(), info.element())?)
}
