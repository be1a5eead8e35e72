//! Decides where tensors should be written so that concatenations, reshapes and outputs need no copy.
//!
//! Going forwards, each operator says which order in memory it prefers. Going backwards, each reader that needs a
//! tensor in a certain place pins it there, if that does not slow the tensor's other readers.

use bamako_core::{DataType, TensorInfo};
use bamako_kernels::{Follows, Op, Operand, View};

use super::{Place, Storage, concat};
use crate::{
    Error, Graph, Options, TensorId,
    graph::{Flow, Source},
    passes::fusion::Fused,
    precision::halved,
};

pub(super) struct Placement<'a> {
    graph: &'a Graph,
    uses: Vec<usize>,
    /// For each tensor, whether a float is stored as a half.
    halved: Vec<bool>,
    preferred: Vec<TensorInfo>,
    pub pinned: Vec<Option<Place<'a>>>,
}

impl<'a> Placement<'a> {
    pub fn new(graph: &'a Graph, layers: &[Fused], options: &Options) -> Result<Self, Error> {
        let mut placement = Self {
            graph,
            uses: graph.uses(),
            halved: halved(graph, layers, options)?,
            preferred: graph.nodes.iter().map(|node| node.info).collect(),
            pinned: vec![None; graph.nodes.len()],
        };
        for layer in layers {
            let node = &graph.nodes[layer.anchor.0];
            let operand = |id: &TensorId| graph.nodes[id.0].operand().with_info(placement.preferred[id.0]);
            let operands: Vec<_> = node.inputs().iter().map(operand).collect();
            let view = match node.op() {
                Some(Op::View(view)) => view.of(&operands[0].info).map_err(|cause| node.error(cause))?,
                _ => None,
            };
            placement.preferred[layer.result.0] = view.map_or_else(|| placement.fresh(layer, &operands), Ok)?;
        }
        placement.pin_growing_states()?;
        for (index, (_, id)) in graph.outputs.iter().enumerate() {
            placement.pin(*id, Place::new(Storage::Output(index), graph.nodes[id.0].info.contiguous()?));
        }
        layers.iter().rev().try_for_each(|layer| placement.pin_inputs(layer))?;
        Ok(placement)
    }

    /// A new tensor for a layer's result, in the order that its operator prefers for these inputs.
    pub fn fresh(&self, layer: &Fused, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let (anchor, result) = (&self.graph.nodes[layer.anchor.0], self.graph.nodes[layer.result.0].info);
        let inferred =
            anchor.op().map_or(Ok(result), |op| op.operator().infer(inputs)).map_err(|cause| anchor.error(cause))?;
        let half = self.halved[layer.result.0] && result.data_type() == DataType::F32;
        Ok(inferred
            .with_element(if half { DataType::F16.into() } else { result.element() })?
            .with_layout(result.layout()))
    }

    /// A state whose next value is itself with one part joined to its end grows in place: the join lies in its memory.
    fn pin_growing_states(&mut self) -> Result<(), Error> {
        let graph = self.graph;
        let assignments = graph.nodes.iter().zip(&self.uses).filter_map(|(node, &uses)| match &node.source {
            Source::Control(Flow::Assign, pairs) if uses > 0 => Some(pairs.as_chunks().0),
            _ => None,
        });
        for &[variable, value] in assignments.flatten() {
            let (joined, Some(state)) = (self.without_aliases(value), graph.state_index(variable)) else { continue };
            let node = &graph.nodes[joined.0];
            if let (Some(Op::Concat(concat)), &[past, _]) = (node.op(), node.inputs())
                && self.without_aliases(past) == variable
                && graph.nodes[variable.0].lengths.get(concat.axis).is_some()
            {
                let info = graph.state_info(state).first_part(node.info.shape())?;
                self.pinned[joined.0] = Some(Place::new(Storage::State(state), info));
            }
        }
        Ok(())
    }

    /// The tensor of which `id` is only another name.
    fn without_aliases(&self, id: TensorId) -> TensorId {
        let node = &self.graph.nodes[id.0];
        match (node.op(), node.inputs()) {
            (Some(Op::View(View::Reshape(shape))), &[source]) if *shape == self.graph.nodes[source.0].info.shape() => {
                self.without_aliases(source)
            }
            _ => id,
        }
    }

    fn pin_inputs(&mut self, layer: &Fused) -> Result<(), Error> {
        let (node, id) = (&self.graph.nodes[layer.anchor.0], layer.result.0);
        match (node.op(), node.inputs()) {
            (Some(Op::Concat(concat)), inputs) => {
                let whole = *self.pinned[id].get_or_insert(Place::new(Storage::Block(id), self.preferred[id]));
                // A part's padding lies over the next part, so those that move are copied, in order. A state is not.
                let is_state = matches!(whole.storage, Storage::State(_));
                if is_state || !concat::has_moving_parts(self.graph, concat.axis, inputs) {
                    let parts = concat::parts(self.graph, &whole, concat.axis, inputs)?;
                    inputs.iter().zip(parts).for_each(|(&input, part)| self.pin(input, part));
                }
            }
            (Some(Op::View(view)), &[input]) => {
                let source = self.preferred[input.0];
                match self.pinned[id] {
                    Some(target) => undo(view, &target.info, &source)
                        .into_iter()
                        .for_each(|info| self.pin(input, target.with_info(info))),
                    None if matches!(view.of(&source), Ok(None)) => {
                        self.pin(input, Place::new(Storage::Block(input.0), source.contiguous()?));
                    }
                    None => {}
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn pin(&mut self, id: TensorId, place: Place<'a>) {
        let preferred = &self.preferred[id.0];
        let harmless = self.uses[id.0] == 1 || vector_axis(&place.info) == vector_axis(preferred);
        let keeps_precision = place.info.data_type().size() >= preferred.data_type().size();
        let node = &self.graph.nodes[id.0];
        let can_be_there = match node.op() {
            // Its own parts may move too, and a place has only one shift.
            Some(Op::Concat(concat)) if concat::has_moving_parts(self.graph, concat.axis, node.inputs()) => {
                place.shift.is_none() && !matches!(place.storage, Storage::State(_))
            }
            Some(op) => place.shift.is_none() || op.operator().follows() != Follows::Nothing,
            None => false,
        };
        if can_be_there && self.pinned[id.0].is_none() && harmless && keeps_precision {
            self.pinned[id.0] = Some(place);
        }
    }
}

/// Where a view's input must lie for its result to be `target`.
fn undo(view: &View, target: &TensorInfo, input: &TensorInfo) -> Option<TensorInfo> {
    match view {
        View::Reshape(_) => target.reshaped(&input.shape()),
        View::Transpose(order) => {
            let inverse: Option<Vec<_>> =
                (0..order.len()).map(|axis| order.iter().position(|&from| from == axis)).collect();
            target.permuted(&inverse?).ok()
        }
        _ => None,
    }
}

/// The axis that is adjacent in memory, and whether it starts at a multiple of four everywhere.
fn vector_axis(info: &TensorInfo) -> Option<(usize, bool)> {
    let mut long = (0..info.rank()).filter(|&axis| info.shape()[axis] > 1);
    let axis = long.clone().find(|&axis| info.strides()[axis] == 1)?;
    Some((axis, info.offset().is_multiple_of(4) && long.all(|other| other == axis || info.strides()[other] % 4 == 0)))
}
