//! Tasks that own their constants, so that the graph can go before anything is packed.
//!
//! A pass may have made a copy of each filter, as folding a batch normalisation does. Each copy is then freed as soon
//! as its layer is packed, so the copies and the plan are never whole at the same time.

use std::collections::HashMap;

use bytes::Bytes;

use super::{Place, Storage, Task};
use crate::{Graph, graph::Source};

pub(crate) struct OwnedTask {
    /// Its constants are empty.
    task: Task<'static>,
    /// For each operand, its contents if it is a constant.
    constants: Vec<Option<Bytes>>,
}

impl OwnedTask {
    /// Takes a share in the constants of the graph that `tasks` were made from.
    pub fn all(graph: &Graph, tasks: Vec<Task>) -> Vec<Self> {
        let buffers: HashMap<_, _> = graph
            .nodes
            .iter()
            .filter_map(|node| if let Source::Constant(data) = &node.source { Some(data) } else { None })
            .map(|data| (data.as_ptr_range(), data))
            .collect();
        let share = |place: &Place| match place.storage {
            Storage::Constant(data) => Some(buffers[&data.as_ptr_range()].clone()),
            _ => None,
        };
        let own = |task: Task| {
            let constants = task.operands.iter().map(share).collect();
            let Task { layer, tensor, op, operands, arity, tail, output, control } = task;
            let (operands, output) = (operands.iter().map(emptied).collect(), emptied(&output));
            Self { task: Task { layer, tensor, op, operands, arity, tail, output, control }, constants }
        };
        tasks.into_iter().map(own).collect()
    }

    /// Lends the task to `work`, and then gives up its constants.
    pub fn consume<T>(self, work: impl FnOnce(&Task) -> T) -> T {
        let mut task: Task = self.task;
        for (place, constant) in task.operands.iter_mut().zip(&self.constants) {
            place.storage = constant.as_deref().map_or(place.storage, Storage::Constant);
        }
        work(&task)
    }
}

fn emptied(place: &Place) -> Place<'static> {
    let storage = match place.storage {
        Storage::Input(index) => Storage::Input(index),
        Storage::Output(index) => Storage::Output(index),
        Storage::State(index) => Storage::State(index),
        Storage::Block(id) => Storage::Block(id),
        Storage::Constant(_) => Storage::Constant(&[]),
    };
    Place { storage, info: place.info, shift: place.shift }
}
