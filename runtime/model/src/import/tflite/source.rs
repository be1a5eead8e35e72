//! Presents a [`SourceGraph`] to the mappings as if it had been read from a file.

use std::cell::Cell;

use bamako_core::Element;

use super::{
    error::{Result, unsupported},
    importer::Importer,
    names,
    operators::Mapping,
    reader::{Operator, Subgraph, Tensor},
    schema::EMPTY_TABLE,
    scope::Scope,
    screening,
    subgraph::import_operator,
};
use crate::{
    Error, Graph, ImportOptions, TensorId,
    import::{
        conditions::Conditions,
        source::{Mapper, SourceGraph, SourceNode, SourceTensor, Subset},
    },
};

pub(in crate::import) fn with_mapper<T>(
    source: &SourceGraph,
    subset: &Subset,
    walk: impl FnOnce(&mut dyn Mapper) -> T,
) -> T {
    let subgraphs = [Subgraph {
        tensors: source.tensors.iter().map(tensor).collect(),
        inputs: Vec::new(),
        outputs: subset.outputs.iter().map(|&output| output as i32).collect(),
        operators: subset.nodes.iter().map(|&node| operator(&source.nodes[node])).collect(),
        is_seen: Cell::new(true),
    }];
    let (options, conditions) = (ImportOptions::default(), Conditions::default());
    let importer = Importer::new(&subgraphs, &options, &conditions, source.constant_bytes(subset.nodes));
    walk(&mut TfliteMapper { importer, scope: Scope::new(&subgraphs[0]) })
}

struct TfliteMapper<'a> {
    importer: Importer<'a>,
    scope: Scope<'a>,
}

impl TfliteMapper<'_> {
    /// Refuses what needs more of the model than this one subgraph.
    fn require_self_contained(&self, operator: &Operator) -> Result<()> {
        let is_resource = |&number: &i32| self.scope.declared(number).is_ok_and(Tensor::is_resource);
        match screening::mapping(operator)? {
            Mapping::ControlFlow(_) => unsupported("running the interpreter's other subgraphs"),
            _ if operator.inputs.iter().chain(&operator.outputs).any(is_resource) => {
                unsupported("the interpreter's variables")
            }
            _ => Ok(()),
        }
    }
}

impl Mapper for TfliteMapper<'_> {
    fn graph(&mut self) -> &mut Graph {
        &mut self.importer.graph
    }

    fn element(&self, tensor: usize) -> Result<Element, Error> {
        Ok(self.scope.declared(tensor as i32)?.element()?)
    }

    fn define(&mut self, tensor: usize, value: TensorId) {
        self.importer.model_inputs = self.importer.graph.inputs.len();
        self.scope.set(tensor as i32, Some(value));
    }

    fn add(&mut self, position: usize) -> Result<(), Error> {
        let operator = &self.scope.subgraph.operators[position];
        self.require_self_contained(operator)?;
        Ok(import_operator(&mut self.importer, &mut self.scope, operator)?)
    }

    fn peek(&self, tensor: usize) -> Option<TensorId> {
        self.scope.computed(tensor as i32)
    }

    fn result(&mut self, tensor: usize) -> Result<TensorId, Error> {
        Ok(self.scope.value(tensor as i32, &mut self.importer.graph)?)
    }
}

fn tensor(source: &SourceTensor) -> Tensor {
    Tensor {
        name: source.name.clone(),
        // What does not fit becomes -1, which the mappings refuse as an extent and as a type.
        shape: source.shape.iter().map(|&extent| extent.try_into().unwrap_or(-1)).collect(),
        type_code: source.type_code.try_into().unwrap_or(-1),
        data: source.data.clone().unwrap_or_default(),
        scales: source.scales.clone(),
        zero_points: source.zero_points.clone(),
        quantized_axis: source.quantized_axis,
        ..Tensor::default()
    }
}

fn operator(source: &SourceNode) -> Operator<'_> {
    let numbers = |tensors: &[Option<usize>]| tensors.iter().map(|it| it.map_or(-1, |it| it as i32)).collect();
    let custom = source.custom_options.as_deref();
    // An application may register an operator of its own under any name.
    let is_namesake = custom.is_some() && names::is_builtin(&source.operator);
    Operator {
        name: if is_namesake { "CUSTOM".into() } else { source.operator.clone() },
        inputs: numbers(&source.inputs),
        outputs: numbers(&source.outputs),
        intermediates: Vec::new(),
        options: None,
        other_options: if custom.is_some() { EMPTY_TABLE } else { &source.options },
        custom_options: custom.unwrap_or_default(),
        variable: None,
    }
}
