//! The tasks of branches and loops: their marks, and the copies into their variables.

use std::ops::Range;

use bamako_kernels::{Expression, View};

use super::{Place, Scheduler, Storage, Task};
use crate::{
    TensorId,
    graph::{Flow, Source},
};

impl Scheduler<'_> {
    /// Appends what the live nodes with these indices need, of those that are no operators.
    pub(super) fn steer(&mut self, nodes: Range<usize>, uses: &[usize]) {
        for index in nodes.filter(|&index| uses[index] > 0) {
            let node = &self.graph.nodes[index];
            match &node.source {
                Source::Control(Flow::Assign, pairs) => self.assign(&node.layer, pairs.as_chunks().0),
                Source::Control(Flow::Result, inputs) => self.places[index] = self.places[inputs[0].0],
                Source::Control(Flow::Mark(control), inputs) => {
                    let nothing = Place { storage: Storage::Output(0), info: node.info };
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
    }

    /// A value that is a view of one of the variables, as when two swap places, is put aside first.
    fn assign(&mut self, layer: &str, pairs: &[[TensorId; 2]]) {
        let first_task = self.tasks.len();
        let is_assigned = |block: usize| pairs.iter().any(|[variable, _]| variable.0 == block);
        let mut sources = Vec::new();
        for &[variable, value] in pairs {
            let (mut from, to) = (self.places[value.0], self.places[variable.0]);
            if matches!(from.storage, Storage::Block(block) if is_assigned(block)) && !from.coincides(&to) {
                let aside = Place { storage: Storage::Block(self.places.len() + variable.0), ..to };
                self.copy(layer, variable, from, aside);
                from = aside;
            }
            sources.push(from);
        }
        for (&[variable, _], from) in pairs.iter().zip(sources) {
            self.copy(layer, variable, from, self.places[variable.0]);
        }
        // A variable has no one value that a name could stand for.
        self.tasks[first_task..].iter_mut().for_each(|task| task.tensor.clear());
    }
}
