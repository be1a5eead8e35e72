//! Turns fused layers into the tasks that really run. Views and concatenations become copies only where they must.

mod control;

use bamako_kernels::{Expression, Formula, Op, View};

use super::{Place, Storage, Task, placement::Placement};
use crate::{
    Error, Graph, Options, TensorId,
    graph::Source,
    passes::fusion::{Fused, fuse},
};

pub(crate) fn schedule<'g>(graph: &'g Graph, options: &Options) -> Result<Vec<Task<'g>>, Error> {
    let layers = fuse(graph);
    let start = |(index, node): (usize, &'g crate::graph::Node)| Place {
        storage: if let Source::Constant(data) = &node.source {
            Storage::Constant(data)
        } else {
            Storage::Block(index)
        },
        info: node.info,
    };
    let mut scheduler = Scheduler {
        graph,
        placement: Placement::new(graph, &layers, options)?,
        places: graph.nodes.iter().enumerate().map(start).collect(),
        tasks: Vec::new(),
    };
    for (index, id) in graph.inputs.iter().enumerate() {
        scheduler.places[id.0].storage = Storage::Input(index);
    }
    let (uses, mut next_node) = (graph.uses(), 0);
    for layer in &layers {
        scheduler.steer(next_node..layer.result.0, &uses);
        scheduler.places[layer.result.0] = scheduler.run(layer)?;
        next_node = layer.result.0;
    }
    scheduler.steer(next_node..graph.nodes.len(), &uses);
    for (index, (name, id)) in graph.outputs.iter().enumerate() {
        let port = Place { storage: Storage::Output(index), info: graph.nodes[id.0].info.contiguous()? };
        scheduler.copy(name, *id, scheduler.places[id.0], port);
    }
    scheduler.tasks.retain(|task| task.output.info.elements() > 0 || task.control.is_some());
    for task in &mut scheduler.tasks {
        if let Op::Conv2d(conv) = &mut task.op {
            conv.winograd &= !options.no_winograd;
        }
    }
    Ok(scheduler.tasks)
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
        let fresh = Place { storage: Storage::Block(layer.result.0), info: self.placement.fresh(layer, &operands)? };
        let output = pinned.unwrap_or(fresh);
        match op {
            Op::Concat(concat) => {
                let mut start = 0;
                for (&input, place) in inputs.iter().zip(places) {
                    let end = start + place.info.shape()[concat.axis];
                    self.copy(
                        &layer.layer,
                        input,
                        place,
                        output.with_info(output.info.narrowed(concat.axis, start..end)?),
                    );
                    start = end;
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

    fn push(&mut self, layer: &Fused, op: &Op, operands: Vec<Place<'a>>, output: Place<'a>) {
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
