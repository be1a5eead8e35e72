//! A network as a list of tensors, each made by one operator from earlier ones.
//!
//! A node has one output, so a [`TensorId`] is a node's index. Nodes are only appended, which makes the list its own
//! topological order: a pass is one loop, and no cycle can be built. [`Graph::add`] infers the output's shape, and
//! folds the operator if its inputs are constants, so the shape arithmetic of an exported model never reaches a device.
//!
//! The graph holds only the operators of `bamako-kernels`. The other files here build larger ones from them (recurrent
//! layers, quantized functions, rearrangements), once for the builder and all importers. A *layer* is the name of the
//! source model's node that a tensor belongs to. It survives fusion, for errors and the profiler.

mod attention;
mod audio;
mod batches;
mod branches;
mod budget;
mod compiled_inputs;
mod constants;
mod control;
mod detection;
mod detector;
mod frame;
mod helpers;
mod inline;
mod layers;
#[cfg(any(feature = "onnx", feature = "tflite"))]
mod matrices;
mod quantized;
mod random;
mod rearrange;
mod rebatch;
mod recurrent;
mod sequences;
mod sizes;
mod state;
mod volumes;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub use audio::{MelFilters, MelScale};
use bamako::host_memory;
use bamako_core::{Element, Layout, TensorInfo, size::Lengths};
use bamako_kernels::{Follows, Op, Operand};
use bytes::Bytes;
pub(crate) use constants::joined;
pub(crate) use control::Flow;
pub use detector::{Detector, Head};
#[cfg(any(feature = "onnx", feature = "tflite"))]
pub(crate) use matrices::QuantizedMatrix;
#[cfg(feature = "tflite")]
pub(crate) use quantized::{is_quantized, quantization_of};
pub use recurrent::{Cell, Coupling, Recurrent, RecurrentState};
#[cfg(any(feature = "onnx", feature = "tflite"))]
pub(crate) use sequences::{Cumulative, column};
pub use sizes::Extent;
#[cfg(any(feature = "onnx", feature = "tflite"))]
pub(crate) use sizes::{Resized, Span, no_rule_for_lengths};

pub(crate) use state::State;

use self::{
    budget::Budget,
    sizes::{Dimensions, Report, Sizes},
};
use crate::Error;

/// Each of a layer's launches carries its name, so a longer one is cut short.
const MAX_LAYER_NAME_BYTES: usize = 1024;

/// A tensor of a [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TensorId(pub(crate) usize);

#[derive(Clone, Debug)]
pub(crate) enum Source {
    Input,
    /// A buffer that views share.
    Constant(Bytes),
    /// Integers that follow from the dimensions: the words of their table from this one on.
    Sizes(usize),
    Computed(Op, Vec<TensorId>),
    Control(Flow, Vec<TensorId>),
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// The tensor's name in the source model, or nothing if it has none there.
    pub name: String,
    /// The source model's node that it belongs to.
    pub layer: Arc<str>,
    /// Row-major with no gaps, unless it is a constant.
    pub info: TensorInfo,
    /// The lengths of its axes that the host knows in each run.
    pub lengths: Lengths,
    pub source: Source,
}

impl Node {
    pub fn sized_info(&self) -> TensorInfo {
        self.info.with_lengths(self.lengths)
    }

    pub fn inputs(&self) -> &[TensorId] {
        match &self.source {
            Source::Computed(_, inputs) | Source::Control(_, inputs) => inputs,
            _ => &[],
        }
    }

    pub fn op(&self) -> Option<&Op> {
        match &self.source {
            Source::Computed(op, _) => Some(op),
            _ => None,
        }
    }

    pub fn is_control(&self) -> bool {
        matches!(self.source, Source::Control(..))
    }

    pub fn operand(&self) -> Operand<'_> {
        match &self.source {
            Source::Constant(data) => Operand::constant(self.info, data),
            _ => self.info.into(),
        }
    }

    pub fn error(&self, cause: bamako_kernels::Error) -> Error {
        let operator = self.op().map_or("tensor", |op| op.operator().name());
        Error::Node { node: self.layer.to_string(), operator, cause }
    }
}

/// A network under construction. Each operator is checked as it is added, and one whose inputs are all constants is
/// computed at once. See the [crate's example](crate).
#[derive(Clone, Debug)]
pub struct Graph {
    layout: Layout,
    pub(crate) nodes: Vec<Node>,
    pub(crate) inputs: Vec<TensorId>,
    pub(crate) outputs: Vec<(String, TensorId)>,
    /// What a run finds out about sizes, if it decides any.
    pub(crate) report: Option<Report>,
    pub(crate) sizes: Sizes,
    pub(crate) dimensions: Dimensions,
    pub(crate) states: Vec<State>,
    /// The node that gives the states their next values.
    pub(crate) state_update: Option<TensorId>,
    layer: Option<Arc<str>>,
    pub(crate) budget: Budget,
    pub(crate) notes: BTreeSet<String>,
    /// The values that are compiled in, by the index of their input.
    compiled_inputs: BTreeMap<usize, Bytes>,
    generator: random::Generator,
    nesting: control::Nesting,
}

impl Graph {
    /// An empty graph whose images and filters have their axes in `layout`.
    pub fn new(layout: Layout) -> Self {
        let (budget, notes, compiled_inputs) = Default::default();
        Self {
            layout,
            nodes: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            report: None,
            sizes: Sizes::default(),
            dimensions: Dimensions::default(),
            states: Vec::new(),
            state_update: None,
            layer: None,
            budget,
            notes,
            compiled_inputs,
            generator: Default::default(),
            nesting: Default::default(),
        }
    }

    /// How operators on images read the axes.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Declares the next input.
    pub fn input(&mut self, name: &str, shape: &[usize], element: impl Into<Element>) -> Result<TensorId, Error> {
        let id = self.push(TensorInfo::new(shape, element)?, Source::Input)?;
        self.nodes[id.0].name = name.into();
        self.inputs.push(id);
        Ok(id)
    }

    /// Declares the next output.
    pub fn output(&mut self, name: &str, tensor: TensorId) -> Result<(), Error> {
        self.push_output(name, tensor)?;
        self.finish()
    }

    /// The same for an importer, which finishes the graph once.
    pub(crate) fn push_output(&mut self, name: &str, tensor: TensorId) -> Result<(), Error> {
        self.name(tensor, name)?;
        self.outputs.push((name.into(), tensor));
        Ok(())
    }

    /// Names the layer that the operators added from now on belong to, for errors and the profiler.
    pub fn layer(&mut self, name: &str) -> &mut Self {
        self.layer = Some(name[..name.floor_char_boundary(MAX_LAYER_NAME_BYTES)].into());
        self
    }

    /// Names a tensor that has no name yet, so that it can be found, compared or made an output.
    pub fn name(&mut self, tensor: TensorId, name: &str) -> Result<(), Error> {
        if self.node(tensor)?.name.is_empty() {
            self.nodes[tensor.0].name = name.into();
        }
        Ok(())
    }

    /// Applies an operator.
    pub fn add(&mut self, op: impl Into<Op>, inputs: &[TensorId]) -> Result<TensorId, Error> {
        if inputs.iter().any(|&input| self.has_lengths(input)) {
            return self.add_with_lengths(op.into(), inputs);
        }
        let result = self.add_at_bounds(op.into(), inputs)?;
        self.follow_values(result)
    }

    /// Applies an operator to whole tensors, whatever run-time lengths they have.
    fn add_at_bounds(&mut self, op: Op, inputs: &[TensorId]) -> Result<TensorId, Error> {
        // Each part of a long concatenation may become a launch, so it counts as a tensor.
        self.budget.add_tensors(inputs.len().saturating_sub(4))?;
        let operands =
            inputs.iter().map(|&input| Ok(self.node(input)?.operand())).collect::<Result<Vec<_>, Error>>()?;
        let refuse =
            |cause| Error::Node { node: self.layer_name(Some(&op)).to_string(), operator: op.operator().name(), cause };
        let info = op.operator().infer(&operands).map_err(refuse)?.contiguous()?;
        let has_lengths = inputs.iter().any(|input| !self.nodes[input.0].lengths.are_fixed());
        let depends_on_run = has_lengths && op.operator().follows() == Follows::Inputs;
        let folded = if depends_on_run { None } else { self.fold(&op, inputs, &operands, info, refuse)? };
        let Some((info, data, cost)) = folded else {
            return self.push(info, Source::Computed(op, inputs.to_vec()));
        };
        self.budget.spend(cost)?;
        self.push(info, Source::Constant(data))
    }

    /// A tensor's shape and type.
    pub fn info(&self, tensor: TensorId) -> Result<TensorInfo, Error> {
        Ok(self.node(tensor)?.info)
    }

    /// The inputs, with their names. An axis that is a dimension has its bound.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = (&str, TensorInfo)> {
        self.inputs.iter().map(|id| (self.nodes[id.0].name.as_str(), self.nodes[id.0].info))
    }

    /// The outputs, with their names. An axis whose length each run decides has its bound.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = (&str, TensorInfo)> {
        let plain = |info: TensorInfo| info.contiguous().unwrap_or(info);
        self.outputs.iter().map(move |(name, id)| (name.as_str(), plain(self.nodes[id.0].info)))
    }

    /// The outputs and then the report of sizes, which a plan and the host compute like one.
    pub(crate) fn results(&self) -> impl Iterator<Item = (&str, TensorId)> {
        let report = self.report.iter().map(|report| (Report::NAME, report.tensor));
        self.outputs.iter().map(|(name, id)| (name.as_str(), *id)).chain(report)
    }

    pub(crate) fn node(&self, tensor: TensorId) -> Result<&Node, Error> {
        self.nodes.get(tensor.0).ok_or_else(|| Error::Invalid("a tensor belongs to another graph".into()))
    }

    /// A graph with the same settings and no tensors.
    pub(crate) fn emptied(&self) -> Self {
        let mut empty = Self { budget: self.budget, dimensions: self.dimensions.clone(), ..Self::new(self.layout) };
        empty.budget.tensors = 0;
        empty
    }

    pub(crate) fn current_layer(&self) -> &str {
        self.layer.as_deref().unwrap_or_default()
    }

    /// How often each tensor is read by an output or by a node that an output or a state needs. Dead tensors have 0.
    pub(crate) fn uses(&self) -> Vec<usize> {
        let mut uses = vec![0; self.nodes.len()];
        let states = self.states.iter().map(|state| state.tensor).chain(self.state_update);
        self.results().map(|(_, id)| id).chain(states).for_each(|id| uses[id.0] += 1);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if uses[index] > 0 {
                node.inputs().iter().for_each(|input| uses[input.0] += 1);
            }
        }
        uses
    }

    pub(crate) fn operands(&self, node: &Node) -> Vec<Operand<'_>> {
        node.inputs().iter().map(|input| self.nodes[input.0].operand()).collect()
    }

    fn layer_name(&self, op: Option<&Op>) -> Arc<str> {
        let kind = op.map_or("tensor", |op| op.operator().name());
        self.layer.clone().unwrap_or_else(|| format!("{kind}_{}", self.nodes.len()).into())
    }

    fn push(&mut self, info: TensorInfo, source: Source) -> Result<TensorId, Error> {
        self.budget.add_tensors(1)?;
        if self.nodes.len() == self.nodes.capacity() {
            let more = self.nodes.len().max(16);
            host_memory::reserve(&mut self.nodes, more)?;
            // The names and the lists of the nodes to come, and what an importer notes about each.
            host_memory::check_room(more * size_of::<Node>())?;
        }
        let layer = self.layer_name(if let Source::Computed(op, _) = &source { Some(op) } else { None });
        let (info, lengths) = (info.with_layout(self.layout), Lengths::FIXED);
        self.nodes.push(Node { name: String::new(), layer, info, lengths, source });
        Ok(TensorId(self.nodes.len() - 1))
    }
}
