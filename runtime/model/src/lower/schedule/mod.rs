//! Turns fused layers into the tasks that really run. Views and concatenations become copies only where they must.

mod control;
mod state;

use bamako_core::Api;
use bamako_kernels::{Expression, Follows, Formula, Op, View};

use super::{Place, Storage, Task, concat, placement::Placement};
use crate::{
    Error, Graph, Options, TensorId,
    graph::{Flow, Source},
    passes::fusion::{Fused, fuse},
};

pub(crate) fn schedule<'g>(graph: &'g Graph, options: &Options, api: Api) -> Result<Vec<Task<'g>>, Error> {
    let layers = fuse(graph, api);
    let mut scheduler = Scheduler {
        graph,
        placement: Placement::new(graph, &layers, options)?,
        places: (0..graph.nodes.len()).map(|index| first_place(graph, index)).collect::<Result<_, _>>()?,
        tasks: Vec::new(),
    };
    for (index, id) in graph.inputs.iter().enumerate() {
        scheduler.places[id.0].storage = Storage::Input(index);
    }
    let (uses, mut next_node) = (graph.uses(), 0);
    for layer in &layers {
        scheduler.steer(next_node..layer.result.0, &uses)?;
        scheduler.places[layer.result.0] = scheduler.run(layer)?;
        next_node = layer.result.0;
    }
    scheduler.steer(next_node..graph.nodes.len(), &uses)?;
    for (index, (name, id)) in graph.outputs.iter().enumerate() {
        let port = Place::new(Storage::Output(index), graph.nodes[id.0].info.contiguous()?);
        scheduler.copy(name, *id, scheduler.places[id.0], port);
    }
    // An output may be a view of a state, so states change last.
    if let Some(update) = graph.state_update {
        scheduler.update_states(update)?;
    }
    scheduler.tasks.retain(|task| task.output.info.elements() > 0 || task.control.is_some());
    for task in &mut scheduler.tasks {
        if let Op::Conv2d(conv) = &mut task.op {
            conv.winograd &= !options.no_winograd;
        }
    }
    Ok(scheduler.tasks)
}

/// Where a tensor is before any layer has run. The table of sizes is the input behind the model's own.
fn first_place(graph: &Graph, index: usize) -> Result<Place<'_>, Error> {
    let info = graph.nodes[index].info;
    Ok(match graph.nodes[index].source {
        Source::Constant(ref data) => Place::new(Storage::Constant(data), info),
        Source::Sizes(first) => {
            // A word is an `i64`, whose first bytes are its value in a narrower type too.
            let spacing = size_of::<i64>() / info.data_type().size();
            let strides: Vec<_> = info.strides().iter().map(|stride| stride * spacing as isize).collect();
            Place::new(Storage::Input(graph.inputs.len()), info.with_strides(&strides, first * spacing)?)
        }
        Source::Control(Flow::State(state), _) => {
            Place::new(Storage::State(state), graph.state_info(state).first_part(info.shape())?)
        }
        _ => Place::new(Storage::Block(index), info),
    })
}

struct Scheduler<'a> {
    graph: &'a Graph,
    placement: Placement<'a>,
    /// Where each tensor is, once its layer has run.
    places: Vec<Place<'a>>,
    tasks: Vec<Task<'a>>,
}

impl<'a> Scheduler<'a> {
    /// Appends what a layer needs, and returns where its result is.
    fn run(&mut self, layer: &Fused) -> Result<Place<'a>, Error> {
        let node = &self.graph.nodes[layer.anchor.0];
        let Source::Computed(op, inputs) = &node.source else { return Ok(self.places[layer.result.0]) };
        let places: Vec<_> = inputs.iter().chain(&layer.sides).map(|id| self.places[id.0]).collect();
        let pinned = self.placement.pinned[layer.result.0];
        if let Some(alias) = self.alias(layer, op, &places[0])? {
            let Some(target) = pinned else { return Ok(alias) };
            self.copy(&layer.layer, layer.result, alias, target);
            return Ok(target);
        }
        let operands: Vec<_> = places[..inputs.len()].iter().map(Place::operand).collect();
        let fresh = Place::new(Storage::Block(layer.result.0), self.placement.fresh(layer, &operands)?);
        let output = pinned.unwrap_or(fresh);
        match op {
            Op::Concat(concat) => {
                let parts = concat::parts(self.graph, &output, concat.axis, inputs)?;
                for ((&input, place), part) in inputs.iter().zip(places).zip(parts) {
                    self.copy(&layer.layer, input, place, part);
                }
            }
            // No strides express this reshape on either side, so it goes through a tensor with no gaps.
            Op::View(_) if output.info.reshaped(&places[0].info.shape()).is_none() => {
                let between = Place { storage: Storage::Block(self.places.len() + layer.result.0), ..fresh };
                self.push(layer, op, places, between);
                self.copy(&layer.layer, layer.result, between, output);
            }
            _ => self.push(layer, op, places, output),
        }
        Ok(output)
    }

    /// The layer's result as another description of its first input, if it is only that.
    fn alias(&self, layer: &Fused, op: &Op, input: &Place<'a>) -> Result<Option<Place<'a>>, Error> {
        let node = &self.graph.nodes[layer.result.0];
        let info = match op {
            Op::View(view) => view.of(&input.info).map_err(|cause| node.error(cause))?,
            Op::Elementwise(cast) if cast.formula == Formula::Cast && layer.anchor == layer.result => {
                let relabels = !node.info.data_type().is_float() && node.info.data_type() == input.info.data_type();
                relabels.then(|| input.info.with_element(node.info.element())).transpose()?
            }
            _ => None,
        };
        Ok(info.map(|info| input.with_info(info)))
    }

    fn push(&mut self, layer: &Fused, op: &Op, mut operands: Vec<Place<'a>>, mut output: Place<'a>) {
        if op.operator().follows() != Follows::Nothing {
            let nodes = &self.graph.nodes;
            let inputs = nodes[layer.anchor.0].inputs().iter().zip(&mut operands);
            inputs.for_each(|(input, place)| *place = place.with_lengths(nodes[input.0].lengths));
            output = output.with_lengths(nodes[layer.result.0].lengths);
        }
        let (arity, tensor) = (operands.len() - layer.sides.len(), self.graph.nodes[layer.result.0].name.clone());
        self.tasks.push(Task {
            layer: layer.layer.clone(),
            tensor,
            op: op.clone(),
            operands,
            arity,
            tail: layer.tail.clone(),
            output,
            control: None,
        });
    }

    fn copy(&mut self, layer: &str, tensor: TensorId, from: Place<'a>, to: Place<'a>) {
        if !from.coincides(&to) {
            let to = to.with_lengths(self.graph.nodes[tensor.0].lengths);
            self.tasks.push(Task {
                layer: layer.into(),
                tensor: self.graph.nodes[tensor.0].name.clone(),
                op: View::Broadcast(to.info.shape()).into(),
                tail: Expression::identity(from.info.element()),
                operands: vec![from],
                arity: 1,
                output: to,
                control: None,
            });
        }
    }
}
