//! The TFLite importer. `schema` reads the file, `subgraph` walks its operators, and `operators` maps each.

mod control;
mod custom;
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
mod subgraph;
mod tensors;

use bamako_core::{TensorError, TensorInfo};

use self::{
    schema::{Tensor, damaged},
    scope::Scope,
    subgraph::Importer,
};
use crate::{Error, Format, GivenInput, ImportOptions, Model};

/// Why an operator cannot be added. The walk adds which one it is.
enum Refusal {
    /// It is valid, but Bamako has nothing for this.
    Unsupported(String),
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

impl From<TensorError> for Refusal {
    fn from(error: TensorError) -> Self {
        Self::Failed(error.into())
    }
}

fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(Refusal::Unsupported(what.into()))
}

fn invalid<T>(rule: impl Into<String>) -> Result<T> {
    Err(Error::Invalid(rule.into()).into())
}

pub(super) fn operator_names() -> impl Iterator<Item = &'static str> {
    operators::OPERATORS.iter().map(|(name, _)| *name)
}

pub(super) fn import(file: &[u8], options: &ImportOptions) -> Result<Model, Error> {
    let subgraphs = schema::parse(file)?;
    let main = subgraphs.first().ok_or_else(|| damaged("it holds no graph"))?;
    if options.inputs.len() > main.inputs.len() {
        return Err(Error::Invalid(format!(
            "the model takes {} inputs, not {}",
            main.inputs.len(),
            options.inputs.len()
        )));
    }
    let number_of = |name: &String| {
        let found = main.tensors.iter().position(|tensor| tensor.name == *name);
        found.map(|number| number as i32).ok_or_else(|| Error::Invalid(format!("there is no tensor `{name}`")))
    };
    let cut = options.outputs.iter().map(number_of).collect::<Result<Vec<_>, _>>()?;
    let outputs = if cut.is_empty() { &main.outputs } else { &cut };

    let (mut importer, mut scope) = (Importer::new(&subgraphs, options, file.len()), Scope::new(main));
    for (index, &number) in main.inputs.iter().enumerate() {
        let declared = scope.declared(number)?;
        let info = input_info(declared, options.inputs.get(index));
        let input = info.and_then(|info| Ok(importer.graph.input(&declared.name, &info.shape(), info.element())?));
        let input = importer.noting(&declared.name, "input", input);
        scope.set(number, input);
    }
    let operators = importer.walk(&mut scope, outputs)?;
    for &number in outputs {
        let name = &scope.declared(number)?.name;
        let output = scope.value(number, &mut importer.graph).and_then(|y| Ok(importer.graph.output(name, y)?));
        if !scope.is_doubtful(number) {
            importer.noting(name, "output", output);
        }
    }
    let graph = importer.finish()?;
    if outputs.is_empty() {
        return Err(damaged("its graph has no outputs"));
    }
    Ok(Model::new(Format::Tflite, graph, operators))
}

/// The file gives each dynamic axis an extent too, which holds unless an input is given.
fn input_info(declared: &Tensor, given: Option<&GivenInput>) -> Result<TensorInfo> {
    let info = TensorInfo::new(&declared.extents()?, declared.element()?)?;
    let Some(GivenInput { info: given, .. }) = given else { return Ok(info) };
    let is_dynamic = |axis: usize| declared.signature.get(axis) == Some(&-1);
    let agrees = |axis: usize| is_dynamic(axis) || given.shape()[axis] == info.shape()[axis];
    if given.data_type() != info.data_type() || given.rank() != info.rank() || !(0..info.rank()).all(agrees) {
        let extent = |axis: usize| if is_dynamic(axis) { "?".into() } else { info.shape()[axis].to_string() };
        let extents = (0..info.rank()).map(extent).collect::<Vec<_>>().join(", ");
        return invalid(format!("the model takes {}[{extents}], but {given} was given", info.data_type()));
    }
    Ok(TensorInfo::new(&given.shape(), info.element())?)
}
