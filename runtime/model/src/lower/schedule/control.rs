//! The tasks of branches and loops: their marks, and the copies into their variables.

use std::ops::Range;

use bamako_kernels::{Expression, View};

use super::{Place, Scheduler, Storage, Task};
use crate::{
    Error, TensorId,
    graph::{Flow, Source},
};

impl<'a> Scheduler<'a> {
    /// Appends what the live nodes with these indices need, of those that are no operators.
    pub(super) fn steer(&mut self, nodes: Range<usize>, uses: &[usize]) -> Result<(), Error> {
        for index in nodes.filter(|&index| uses[index] > 0 && self.graph.state_update != Some(TensorId(index))) {
            let node = &self.graph.nodes[index];
            match &node.source {
                Source::Control(Flow::Assign, pairs) => self.assign(&node.layer, pairs.as_chunks().0)?,
                Source::Control(Flow::Result, inputs) => {
                    self.places[index] = self.start_of(inputs[0], TensorId(index))?
                }
                Source::Control(Flow::Mark(control), inputs) => {
                    let nothing = Place::new(Storage::Output(0), node.info);
                    self.tasks.push(Task {
                        layer: node.layer.to_string(),
                        tensor: String::new(),
                        op: View::Broadcast(node.info.shape()).into(),
                        operands: vec![if control.waits() { self.places[inputs[0].0] } else { nothing }],
                        arity: 1,
                        tail: Expression::identity(node.info.element()),
                        output: nothing,
                        control: Some(*control),
                    });
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The part of a variable's memory that has the shape of `value`.
    fn start_of(&self, variable: TensorId, value: TensorId) -> Result<Place<'a>, Error> {
        let place = self.places[variable.0];
        let whole = self.graph.state_index(variable).map_or(place.info, |state| self.graph.state_info(state));
        Ok(place.with_info(whole.first_part(self.graph.nodes[value.0].info.shape())?))
    }

    /// A value that is a view of one of the variables, as when two swap places, is put aside first.
    pub(super) fn assign(&mut self, layer: &str, pairs: &[[TensorId; 2]]) -> Result<(), Error> {
        let (first_task, mut copies) = (self.tasks.len(), Vec::new());
        for &[variable, value] in pairs {
            let (mut from, to) = (self.places[value.0], self.start_of(variable, value)?);
            let is_assigned = pairs.iter().any(|[variable, _]| from.shares_storage(&self.places[variable.0]));
            if is_assigned && !from.coincides(&to) {
                let aside = Place::new(Storage::Block(self.places.len() + variable.0), to.info);
                self.copy(layer, value, from, aside);
                from = aside;
            }
            copies.push((value, from, to));
        }
        copies.into_iter().for_each(|(value, from, to)| self.copy(layer, value, from, to));
        // A variable has no one value that a name could stand for.
        self.tasks[first_task..].iter_mut().for_each(|task| task.tensor.clear());
        Ok(())
    }
}
