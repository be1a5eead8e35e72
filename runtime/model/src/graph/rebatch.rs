//! Rebuilding a model that takes one image, so that it takes a batch.
//!
//! Each tensor that follows from the image must start with an axis of 1, and each operator must leave that axis alone.
//! The axis can then be any size, and the images still cannot affect each other.

use bamako_kernels::{Gather, Op, View};

use super::{Extent, Graph, Node, Source, TensorId};
use crate::{Error, import::unsupported};

const ADVICE: &str = "export the model with a dynamic batch";

impl Graph {
    /// The same graph with a dimension of this name and bound as the first axis of an input.
    pub(super) fn batched(&self, input: usize, dimension: &str, bound: usize) -> Result<Graph, Error> {
        let is_plain = self.report.is_none() && self.dimensions.declared.is_empty() && self.states.is_empty();
        if !is_plain || self.nodes.iter().any(Node::is_control) {
            return Err(unsupported(format!("run-time sizes, state and branches cannot be given a batch; {ADVICE}")));
        }
        let mut new = self.emptied();
        (new.notes, new.compiled_inputs) = (self.notes.clone(), self.compiled_inputs.clone());
        new.generator = self.generator;
        let batch = new.dimension(dimension, bound)?;
        let mut new_ids = vec![TensorId(usize::MAX); self.nodes.len()];
        for (index, (node, uses)) in self.nodes.iter().zip(self.uses()).enumerate() {
            let inputs: Vec<_> = node.inputs().iter().map(|input| new_ids[input.0]).collect();
            new.layer(&node.layer);
            new_ids[index] = match &node.source {
                Source::Input if TensorId(index) == self.inputs[input] => {
                    new.sized_input(&node.name, &with_batch(node, batch), node.info.element())?
                }
                Source::Computed(..) | Source::Constant(_) if uses == 0 => continue,
                Source::Computed(op, old_inputs) => {
                    let batched: Vec<_> = inputs.iter().map(|&input| new.has_lengths(input)).collect();
                    if !batched.contains(&true) {
                        new.add(op.clone(), &inputs)?
                    } else if self.keeps_images_apart(node, op, old_inputs, &batched) {
                        new.add_batched(node, op, inputs, batch)?
                    } else {
                        return Err(unsupported(format!("the layer `{}` takes only one image; {ADVICE}", node.layer)));
                    }
                }
                source => new.push(node.info, source.clone())?,
            };
            new.name(new_ids[index], &node.name)?;
        }
        new.inputs = self.inputs.iter().map(|id| new_ids[id.0]).collect();
        new.outputs = self.outputs.iter().map(|(name, id)| (name.clone(), new_ids[id.0])).collect();
        new.finish().map(|()| new)
    }

    /// Whether the first axis of the `batched` inputs becomes that of the result, and nothing else.
    fn keeps_images_apart(&self, node: &Node, op: &Op, inputs: &[TensorId], batched: &[bool]) -> bool {
        let (rank, rank_of) = (node.info.rank(), |input: usize| self.nodes[inputs[input].0].info.rank());
        let only_first = !batched[1..].contains(&true);
        let line_up = (0..inputs.len()).all(|input| !batched[input] || rank_of(input) == rank);
        let keeps_axis = match op {
            Op::Elementwise(_) | Op::View(View::Broadcast(_)) => line_up,
            Op::View(View::Reshape(_)) | Op::Pool2d(_) | Op::Resize(_) => true,
            Op::View(View::Transpose(order)) => order[0] == 0,
            &Op::View(View::Slice { axis, .. }) => axis > 0,
            Op::Conv2d(_) | Op::Depthwise(_) | Op::TransposedConv2d(_) => only_first,
            Op::FullyConnected(_) | Op::PackedMatMul(_) => only_first && rank > 1,
            Op::MatMul(_) => line_up && (rank > 2 || only_first),
            Op::Reduce(reduce) => !reduce.axes.contains(0),
            Op::Softmax(softmax) => !softmax.axes.contains(0),
            Op::Normalize(normalize) => !normalize.axes.contains(0),
            Op::LocalResponse(response) => response.axis > 0,
            Op::ArgExtreme(search) => search.axis > 0,
            Op::TopK(top) => top.axis > 0,
            Op::Concat(concat) => concat.axis > 0,
            Op::Pad(pad) => pad.before[0] == 0 && pad.after[0] == 0,
            // The second is a look-up in a table.
            Op::Gather(gather) if only_first => gather.axis > 0 && gather.batch_axes == 0,
            Op::Gather(gather) => !batched[0] && *gather == Gather::along(0),
            _ => false,
        };
        keeps_axis && node.info.shape().first() == Some(&1)
    }

    fn add_batched(
        &mut self,
        old: &Node,
        op: &Op,
        mut inputs: Vec<TensorId>,
        batch: Extent,
    ) -> Result<TensorId, Error> {
        match op {
            Op::View(View::Reshape(_)) => {
                self.reshape_to(inputs[0], &with_batch(old, batch).into_iter().map(Some).collect::<Vec<_>>())
            }
            Op::View(View::Broadcast(_)) => self.expand_to(inputs[0], with_batch(old, batch)),
            Op::Concat(_) => {
                // A constant part, such as a class token, is repeated for each image.
                for part in &mut inputs {
                    if !self.has_lengths(*part) {
                        *part = self.expand_to(*part, with_batch(&self.nodes[part.0], batch))?;
                    }
                }
                self.add(op.clone(), &inputs)
            }
            _ => self.add(op.clone(), &inputs),
        }
    }
}

fn with_batch(node: &Node, batch: Extent) -> Vec<Extent> {
    [batch].into_iter().chain(node.info.shape()[1..].iter().map(|&extent| extent.into())).collect()
}
