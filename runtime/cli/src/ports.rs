//! The inputs and outputs of a model or a plan.

use bamako::{
    Plan, TensorInfo,
    core::plan::{self, SizeRole, SizeWord},
};
use bamako_model::Graph;

pub struct Port {
    pub name: String,
    /// A bounded axis has its bound here.
    pub info: TensorInfo,
    /// The axes whose lengths may change from run to run.
    pub bounded_axes: Vec<usize>,
}

impl Port {
    /// Whether the shape agrees on the fixed axes. The network checks the others, and can name their dimensions.
    pub fn may_have(&self, shape: &[usize]) -> bool {
        let agrees = |axis: usize| self.bounded_axes.contains(&axis) || shape[axis] == self.info.shape()[axis];
        shape.len() == self.info.rank() && (0..shape.len()).all(agrees)
    }

    /// The inputs and the outputs.
    pub fn of_graph(graph: &Graph) -> [Vec<Self>; 2] {
        let port = |(name, info): (&str, TensorInfo), bounded_axes| Self { name: name.into(), info, bounded_axes };
        [
            graph.inputs().enumerate().map(|(index, it)| port(it, graph.bounded_input_axes(index).collect())).collect(),
            graph.outputs().enumerate().map(|(index, it)| port(it, graph.bounded_axes(index).collect())).collect(),
        ]
    }

    /// The inputs and the outputs.
    pub fn of_plan(plan: &Plan) -> [Vec<Self>; 2] {
        let port = |it: plan::Port| Self { name: it.name.into(), info: it.region.info, bounded_axes: Vec::new() };
        let [mut inputs, mut outputs]: [Vec<_>; 2] =
            [plan.inputs().map(port).collect(), plan.outputs().map(port).collect()];
        for used in plan.size_uses() {
            match used.role {
                SizeRole::Input { port, axis } => inputs[port].bounded_axes.push(axis),
                SizeRole::Output { port, axis } => outputs[port].bounded_axes.push(axis),
                _ => {}
            }
        }
        for word in plan.size_words() {
            if let SizeWord::Length { output, axis } = word {
                outputs[output].bounded_axes.push(axis);
            }
        }
        outputs.iter_mut().for_each(|output| output.bounded_axes.sort());
        [inputs, outputs]
    }
}
