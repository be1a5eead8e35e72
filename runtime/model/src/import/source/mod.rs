//! Graphs that are not files: those that another runtime has parsed already, and hands to a plugin.
//!
//! A [`SourceGraph`] describes such a graph in its own format's terms. [`SourceGraph::check`] says of each node whether
//! Bamako supports it, and [`SourceGraph::import`] makes a [`Model`] of some of them. Both send the nodes through the
//! operator mappings of that format's importer, so a node is supported here exactly as it is in a file. The exceptions
//! are control flow, variables and random operators, whose state the other runtime keeps, and float64.
//!
//! ```
//! use bamako_model::source::{SourceGraph, SourceInput, SourceNode, SourceTensor, Subset};
//!
//! const FLOAT: i32 = 1;
//! let mut graph = SourceGraph::onnx(17);
//! graph.tensors = ["x", "y", "z"].map(|name| SourceTensor::new(name, FLOAT, &[2, 3])).into();
//! graph.nodes.push(SourceNode::new("Relu", &[Some(0)], &[Some(1)]));
//! graph.nodes.push(SourceNode::new("Unheard", &[Some(1)], &[Some(2)]));
//!
//! let inputs = [SourceInput::new(0, &[2, 3])];
//! let support = graph.check(&Subset::new(&[0, 1], &inputs, &[2]))?;
//! assert!(support.nodes[0].refusal.is_none() && support.nodes[1].refusal.is_some());
//!
//! let model = graph.import(&Subset::new(&[0], &inputs, &[1]))?;
//! assert_eq!(model.graph().outputs().len(), 1);
//! # Ok::<(), bamako_model::Error>(())
//! ```

mod description;
mod walk;

use std::collections::HashMap;

pub use description::{Attribute, SourceGraph, SourceNode, SourceTensor};
pub(super) use walk::{Mapper, Walk};

use crate::{Error, Format, Model};

/// Some nodes of a [`SourceGraph`], and the tensors that enter and leave them. All are given by their indices.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Subset<'a> {
    /// Each comes after those whose results it reads.
    pub nodes: &'a [usize],
    /// What the nodes read, other than constants and each other's results.
    pub inputs: &'a [SourceInput],
    /// The results that are wanted.
    pub outputs: &'a [usize],
}

impl<'a> Subset<'a> {
    /// These nodes, between these inputs and outputs.
    pub fn new(nodes: &'a [usize], inputs: &'a [SourceInput], outputs: &'a [usize]) -> Self {
        Self { nodes, inputs, outputs }
    }
}

/// A tensor as it enters a [`Subset`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceInput {
    /// Its index in the graph.
    pub tensor: usize,
    /// Its extents, which may differ from the declared ones.
    pub shape: Vec<usize>,
    /// Its little-endian bytes. With them it is a constant, and no input of the imported model.
    pub values: Option<Vec<u8>>,
}

impl SourceInput {
    /// A tensor whose values each run gives.
    pub fn new(tensor: usize, shape: &[usize]) -> Self {
        Self { tensor, shape: shape.into(), values: None }
    }
}

/// What [`SourceGraph::check`] has found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Support {
    /// An entry for each of the subset's nodes, in its order.
    pub nodes: Vec<NodeSupport>,
    /// Each input and result as it would enter another subset, by its index. A short one that follows from shapes alone
    /// has its values. One that no network can take, such as a string, is left out.
    pub tensors: HashMap<usize, SourceInput>,
}

/// Whether Bamako supports a node.
#[derive(Debug)]
#[non_exhaustive]
pub struct NodeSupport {
    /// Why it does not.
    pub refusal: Option<Refusal>,
    /// Whether the data decides the size of one of its inputs or results.
    pub is_sized_by_data: bool,
    /// Its arithmetic operations, of which a multiply-add is two.
    pub operations: u64,
}

/// Why a node cannot be imported.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refusal {
    /// The cause, for people to read.
    pub reason: String,
    /// Whether the node's inputs do not fit it, so that it may be supported with other shapes.
    pub is_misfit: bool,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let is_misfit = !error.is_unsupported() && !matches!(error, Error::NeedsInput { .. });
        match error {
            Error::NeedsInput { input, .. } => {
                Self { reason: format!("it needs the values of `{input}` while compiling"), is_misfit }
            }
            _ => Self { reason: super::diagnostics::reason(&error), is_misfit },
        }
    }
}

impl SourceGraph {
    /// Says which of the nodes Bamako supports with these inputs. It fails only if the description is at fault.
    ///
    /// The results of a refused node are assumed to have their declared shapes, so that the nodes behind it get their own
    /// answers. A node is also refused if it gives one of the outputs in a form that cannot leave a network.
    pub fn check(&self, subset: &Subset) -> Result<Support, Error> {
        self.walk(subset, |walk| walk.check())
    }

    /// Imports the nodes. The model's inputs and outputs have the subset's order.
    pub fn import(&self, subset: &Subset) -> Result<Model, Error> {
        let graph = self.walk(subset, |walk| walk.import())?;
        Model::new(self.format, graph, subset.nodes.iter().map(|&node| &*self.nodes[node].operator).collect())
    }

    fn walk<T>(&self, subset: &Subset, finish: impl FnOnce(Walk) -> Result<T, Error>) -> Result<T, Error> {
        self.check_indices(subset)?;
        let finish = |mapper: &mut dyn Mapper| finish(Walk::new(self, subset, mapper));
        match self.format {
            #[cfg(feature = "onnx")]
            Format::Onnx => super::onnx::with_mapper(self, subset, finish),
            #[cfg(feature = "tflite")]
            Format::Tflite => super::tflite::with_mapper(self, subset, finish),
            #[allow(unreachable_patterns, reason = "it depends on the features")]
            format => Err(Error::FormatDisabled(format)),
        }
    }

    fn check_indices(&self, subset: &Subset) -> Result<(), Error> {
        let missing = |kind: &str, index: usize| Err(Error::Invalid(format!("the graph has no {kind} number {index}")));
        if let Some(&node) = subset.nodes.iter().find(|&&node| node >= self.nodes.len()) {
            return missing("node", node);
        }
        let ports = subset.inputs.iter().map(|input| input.tensor).chain(subset.outputs.iter().copied());
        let mut tensors = self.tensors_of(subset.nodes).chain(ports);
        tensors.find(|&tensor| tensor >= self.tensors.len()).map_or(Ok(()), |tensor| missing("tensor", tensor))
    }

    /// The tensors that these nodes read or give. Some come more than once.
    pub(super) fn tensors_of(&self, nodes: &[usize]) -> impl Iterator<Item = usize> {
        nodes.iter().flat_map(|&node| self.nodes[node].read().chain(self.nodes[node].results()))
    }

    /// The bytes of the constants that these nodes read, which take the place of a file's size in the budgets.
    pub(super) fn constant_bytes(&self, nodes: &[usize]) -> usize {
        self.tensors_of(nodes).filter_map(|tensor| self.tensors[tensor].data.as_ref()).map(|data| data.len()).sum()
    }
}
