//! An operation of a model, and how it becomes part of a graph.

mod host;
mod layers;
mod movement;
mod node;
mod recurrent;
mod table;

use std::{collections::HashMap, fmt};

use bamako_model::{Graph, TensorId};

use self::{node::Node, table::Role};
use crate::{
    error::{Result, bad_data, require},
    model::{Definition, Operand, Value},
    operand::Tensor,
    stage::Values,
};

type HostFunction = fn(&[Option<Tensor>]) -> Result<Vec<Tensor<'static>>>;

#[derive(Clone, Copy, Debug)]
pub enum Mapping {
    One(fn(&mut Node) -> Result<TensorId>),
    Many(fn(&mut Node) -> Result<Vec<TensorId>>),
    Host(HostFunction),
}

#[derive(Clone, Debug)]
pub struct Operation {
    name: &'static str,
    /// How many operations were added before it.
    number: usize,
    roles: Vec<Role>,
    pub mapping: Mapping,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
}

impl Operation {
    pub fn new(
        code: i32,
        number: usize,
        inputs: Vec<usize>,
        outputs: Vec<usize>,
        operands: &[Operand],
    ) -> Result<Self> {
        let Some(entry) = table::find(code, inputs.len()) else {
            return bad_data(format_args!("{code} is no operation of feature level 1 or 2"));
        };
        let name = entry.name;
        let kind = |index: usize| operands[index].declared.kind;
        for (side, roles, indices) in [("input", &entry.inputs[..], &inputs), ("output", entry.outputs, &outputs)] {
            require(roles.len() == indices.len(), format_args!("{name} cannot have {} {side}s", indices.len()))?;
        }
        let roles = || entry.inputs.iter().chain(entry.outputs).zip(inputs.iter().chain(&outputs));
        let data =
            roles().find(|(role, _)| matches!(role, Role::Data)).map_or(entry.kinds[0], |(_, &index)| kind(index));
        require(entry.kinds.contains(&data), format_args!("{name} does not take {data:?}"))?;
        for (role, &index) in roles() {
            let (expected, found) = (role.kind(data), kind(index));
            require(expected == found, format_args!("{name} needs {expected:?} as operand {index}, not {found:?}"))?;
        }
        Ok(Self { name, number, roles: entry.inputs, mapping: entry.mapping, inputs, outputs })
    }

    /// The operands whose values must be known to compile it.
    pub fn fixed_inputs(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().zip(&self.roles).filter(|(_, role)| role.is_fixed()).map(|(&index, _)| index)
    }

    /// Adds it to a graph, and its results to `tensors`, which holds all its inputs that are not omitted.
    pub fn add_to(&self, graph: &mut Graph, model: &Definition, tensors: &mut HashMap<usize, TensorId>) -> Result {
        graph.layer(&self.to_string());
        let inputs = self.inputs.iter().map(|index| tensors.get(index).copied()).collect();
        let mut node = Node { graph, inputs, output: model.operands[self.outputs[0]].declared.element };
        let results = match self.mapping {
            Mapping::One(map) => map(&mut node).map(|result| vec![result]),
            Mapping::Many(map) => map(&mut node),
            Mapping::Host(_) => unreachable!("a host operation is a stage of its own"),
        };
        for (&index, mut result) in self.outputs.iter().zip(results.map_err(|error| error.within(self))?) {
            let declared = &model.operands[index].declared;
            // NNAPI's tensors have at least one dimension.
            if graph.info(result)?.rank() == 0 {
                result = graph.reshape(result, &[1])?;
            }
            declared.check_shape(&graph.info(result)?.shape()).map_err(|error| error.within(self))?;
            tensors.insert(index, graph.cast(result, declared.element)?);
        }
        Ok(())
    }

    pub fn run_on_host(&self, model: &Definition, values: &mut Values) -> Result {
        let Mapping::Host(function) = self.mapping else { unreachable!("only host operations are host stages") };
        let input = |index: &usize| match &model.operands[*index] {
            Operand { declared, value: Value::Constant(bytes) } => Some((&declared.shape, &bytes[..])),
            _ => values.get(index).map(|value| (&value.shape, &value.bytes[..])),
        };
        let borrowed = |index| input(index).map(|(shape, bytes)| Tensor { shape: shape.clone(), bytes: bytes.into() });
        let results = function(&self.inputs.iter().map(borrowed).collect::<Vec<_>>());
        for (&index, result) in self.outputs.iter().zip(results.map_err(|error| error.within(self))?) {
            model.operands[index].declared.check_shape(&result.shape).map_err(|error| error.within(self))?;
            values.insert(index, result);
        }
        Ok(())
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.name, self.number)
    }
}
