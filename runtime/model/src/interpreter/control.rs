//! Branches and loops on the host.

use std::borrow::Cow;

use bamako_core::plan::{Control, OpenLoops, TurnLimit};
use bamako_kernels::Operand;

use crate::{
    Error, Graph, TensorId,
    graph::{Flow, Source},
};

/// Where a run stands among a graph's marks.
pub(super) struct Cursor<'g> {
    graph: &'g Graph,
    /// The index of each mark's node.
    marks: Vec<usize>,
    controls: Vec<Control>,
    open_loops: OpenLoops,
    /// The values of the graph's terms.
    sizes: &'g [i64],
}

impl<'g> Cursor<'g> {
    pub fn new(graph: &'g Graph, uses: &[usize], sizes: &'g [i64]) -> Self {
        let (marks, controls) = graph.marks(uses);
        Self { graph, marks, controls, open_loops: OpenLoops::default(), sizes }
    }

    pub fn is_in_loop(&self) -> bool {
        !self.open_loops.is_empty()
    }

    /// Carries out a live node if it steers the run, and returns the index of the node that comes next.
    pub fn pass(&mut self, index: usize, buffers: &mut [Cow<[u8]>]) -> Result<usize, Error> {
        let node = &self.graph.nodes[index];
        match &node.source {
            Source::Control(Flow::Assign, pairs) => {
                let pairs = pairs.as_chunks().0;
                let fit = |[variable, value]: &[TensorId; 2]| {
                    self.graph.packed_part(*value, &buffers[value.0], self.graph.nodes[variable.0].info.shape())
                };
                let values = pairs.iter().map(fit);
                for ([variable, _], bytes) in pairs.iter().zip(values.collect::<Result<Vec<_>, _>>()?) {
                    buffers[variable.0] = bytes.into();
                }
            }
            Source::Control(Flow::Result, inputs) => {
                buffers[index] = self.graph.packed_part(inputs[0], &buffers[inputs[0].0], node.info.shape())?.into();
            }
            Source::Control(Flow::Mark(control), inputs) => {
                let holds = control.holds_for(self.sizes)
                    || control.waits() && {
                        let condition = Operand::constant(self.graph.nodes[inputs[0].0].info, &buffers[inputs[0].0]);
                        condition.get(&[0; bamako_core::MAX_RANK]).int() != 0
                    };
                let at = self.marks.partition_point(|&mark| mark < index);
                return match self.open_loops.pass(&self.controls, at, holds) {
                    Ok(behind) => Ok(self.marks[behind] + 1),
                    Err(TurnLimit(limit)) => {
                        Err(bamako::Error::TooManyTurns { layer: node.layer.to_string(), limit }.into())
                    }
                };
            }
            _ => {}
        }
        Ok(index + 1)
    }
}
