//! The walk through a subset's nodes, which is the same for both formats.

use std::collections::HashSet;

use bamako_core::{Element, Layout};
use bamako_kernels::Op;

use super::{NodeSupport, Refusal, SourceGraph, SourceInput, Subset, Support};
use crate::{
    Error, Graph, TensorId,
    import::{diagnostics::Diagnostics, unsupported},
};

/// A constant with more elements is data, and no shape or list of settings.
const MAX_SETTING_ELEMENTS: usize = 64;

/// An importer that has been set up for a subset. Tensors are given by their indices in the source graph.
pub(in crate::import) trait Mapper {
    fn graph(&mut self) -> &mut Graph;

    /// The type with which a tensor enters or leaves a network.
    fn element(&self, tensor: usize) -> Result<Element, Error>;

    /// Gives a tensor a value that no node has computed.
    fn define(&mut self, tensor: usize, value: TensorId);

    /// Adds the node at this position of the subset.
    fn add(&mut self, position: usize) -> Result<(), Error>;

    /// A tensor as far as it has been computed, if it is a plain one. Nothing is added to the graph.
    fn peek(&self, tensor: usize) -> Option<TensorId>;

    /// A result in the form in which it leaves a network.
    fn result(&mut self, tensor: usize) -> Result<TensorId, Error>;
}

pub(in crate::import) struct Walk<'a> {
    source: &'a SourceGraph,
    subset: &'a Subset<'a>,
    mapper: &'a mut dyn Mapper,
    /// The tensors, other than constants, that a node may read by now.
    defined: HashSet<usize>,
    sized_by_data: HashSet<usize>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(source: &'a SourceGraph, subset: &'a Subset, mapper: &'a mut dyn Mapper) -> Self {
        Self { source, subset, mapper, defined: HashSet::new(), sized_by_data: HashSet::new() }
    }

    pub(super) fn import(mut self) -> Result<Graph, Error> {
        let (source, subset) = (self.source, self.subset);
        for input in subset.inputs {
            named(&source.tensors[input.tensor].name, "input", self.define(input))?;
        }
        for (position, &node) in subset.nodes.iter().enumerate() {
            named(source.label(node), &source.nodes[node].operator, self.add(position))?;
        }
        for &output in subset.outputs {
            let name = &source.tensors[output].name;
            let result = named(name, "output", self.output(output))?;
            self.mapper.graph().push_output(name, result)?;
        }
        Ok(std::mem::replace(self.mapper.graph(), Graph::new(Layout::Nhwc)))
    }

    pub(super) fn check(mut self) -> Result<Support, Error> {
        let (source, subset) = (self.source, self.subset);
        // An input that cannot be defined is a reason to refuse its readers, and no failure.
        subset.inputs.iter().for_each(|input| drop(self.define(input)));
        let nodes = (0..subset.nodes.len()).map(|position| self.check_node(position)).collect();
        let is_plain = |tensor: &usize| source.tensors[*tensor].obstacle.is_none();
        let defined: Vec<_> = self.defined.iter().copied().filter(is_plain).collect();
        let tensors = defined.into_iter().filter_map(|tensor| Some((tensor, self.as_input(tensor)?))).collect();
        Ok(Support { nodes, tensors })
    }

    fn check_node(&mut self, position: usize) -> NodeSupport {
        let node = &self.source.nodes[self.subset.nodes[position]];
        let (first_new, wanted) = (self.mapper.graph().nodes.len(), self.subset.outputs);
        let mut outputs = node.results().filter(|result| wanted.contains(result));
        let added = self.add(position);
        if added.is_err() {
            node.results().for_each(|result| self.stand_in(result, node.read().next()));
        }
        let refusal = added.and_then(|()| outputs.try_for_each(|output| self.output(output).map(drop))).err();

        let reads_such_sizes = node.read().any(|tensor| self.sized_by_data.contains(&tensor));
        for result in node.results() {
            let has_lengths = self.mapper.peek(result).is_some_and(|value| self.mapper.graph().has_lengths(value));
            let declared = &self.source.tensors[result];
            // A stand-in has no lengths, but what it stands for would.
            if has_lengths || reads_such_sizes && (declared.has_free_rank || !declared.free_axes.is_empty()) {
                self.sized_by_data.insert(result);
            }
        }
        let graph = &*self.mapper.graph();
        let added = graph.nodes[first_new..].iter();
        let operations = added.filter_map(|it| Some(it.op()?.operator().operations(&graph.operands(it), &it.info)));
        NodeSupport {
            operations: operations.fold(0, u64::saturating_add),
            is_sized_by_data: reads_such_sizes || node.results().any(|result| self.sized_by_data.contains(&result)),
            refusal: refusal.map(Refusal::from),
        }
    }

    fn define(&mut self, input: &SourceInput) -> Result<(), Error> {
        let (element, graph) = (self.mapper.element(input.tensor)?, self.mapper.graph());
        let value = match &input.values {
            Some(values) => graph.shared_constant(&input.shape, element, values.clone().into())?,
            None => graph.input(&self.source.tensors[input.tensor].name, &input.shape, element)?,
        };
        self.mapper.define(input.tensor, value);
        self.defined.insert(input.tensor);
        Ok(())
    }

    fn add(&mut self, position: usize) -> Result<(), Error> {
        let (source, index) = (self.source, self.subset.nodes[position]);
        let node = &source.nodes[index];
        let of_tensors = node.read().chain(node.results()).map(|tensor| &source.tensors[tensor].obstacle);
        if let Some(obstacle) = std::iter::once(&node.obstacle).chain(of_tensors).flatten().next() {
            return Err(unsupported(obstacle));
        }
        let is_missing = |tensor: &usize| !self.defined.contains(tensor) && !source.tensors[*tensor].is_constant();
        if let Some(missing) = node.read().find(is_missing) {
            self.mapper.element(missing)?;
            return Err(unsupported(format!("`{}` cannot be given to a network", source.tensors[missing].name)));
        }
        let first_new = self.mapper.graph().layer(source.label(index)).nodes.len();
        self.mapper.add(position)?;
        if self.mapper.graph().nodes[first_new..].iter().any(|it| matches!(it.op(), Some(Op::Random(_)))) {
            return Err(unsupported("its random values would be the same in every run"));
        }
        self.defined.extend(node.results());
        Ok(())
    }

    fn output(&mut self, tensor: usize) -> Result<TensorId, Error> {
        let (declared, result) = (self.mapper.element(tensor)?.data_type(), self.mapper.result(tensor)?);
        match self.mapper.graph().info(result)?.data_type() {
            computed if computed == declared => Ok(result),
            computed => Err(unsupported(format!("its result would be {computed}, and not {declared}"))),
        }
    }

    /// Makes up a refused node's result. Most operators keep the free axes of their first input, so this does too.
    fn stand_in(&mut self, tensor: usize, first_input: Option<usize>) {
        let declared = &self.source.tensors[tensor];
        let like = first_input.and_then(|input| self.as_input(input)).map(|input| input.shape);
        let shape = match like {
            Some(like) if declared.has_free_rank => like,
            Some(like) if like.len() == declared.shape.len() => {
                let extent = |axis| if declared.free_axes.contains(&axis) { like[axis] } else { declared.shape[axis] };
                (0..like.len()).map(extent).collect()
            }
            _ => declared.shape.clone(),
        };
        // If it fails, the tensor stays undefined, and its readers are refused.
        drop(self.define(&SourceInput::new(tensor, &shape)));
    }

    fn as_input(&mut self, tensor: usize) -> Option<SourceInput> {
        let (value, data_type) = (self.mapper.peek(tensor)?, self.mapper.element(tensor).ok()?.data_type());
        let graph = self.mapper.graph();
        let info = graph.info(value).ok()?;
        let is_setting = info.data_type() == data_type && info.elements() <= MAX_SETTING_ELEMENTS;
        let values = graph.known(value).filter(|_| is_setting).map(|values| {
            let mut bytes = vec![0; info.packed_bytes()];
            values.enumerate().for_each(|(index, value)| value.write(data_type, &mut bytes, index));
            bytes
        });
        Some(SourceInput { values, ..SourceInput::new(tensor, &info.shape()) })
    }
}

/// Adds to an error which node or port it is about.
fn named<T>(name: &str, operator: &str, outcome: Result<T, Error>) -> Result<T, Error> {
    let mut diagnostics = Diagnostics::default();
    let value = diagnostics.record(name, operator, outcome);
    diagnostics.finish()?;
    value.ok_or_else(|| Error::Invalid(format!("`{name}` cannot be imported")))
}
