//! The graphs within a node, and the conditions that choose among them.

use super::{Importer, Value, invalid, order, proto};
use crate::{Error, TensorId};

/// The nodes of subgraphs that an import may visit in all, however loops unfold.
const MAX_SUBGRAPH_NODES: usize = 1 << 20;

impl<'m> Importer<'m> {
    /// Adds one run of a graph within a node, and gives those of its outputs whose indices are `wanted`. The graph's
    /// own names end with it, since the graph around it may use them too.
    pub(super) fn call(
        &mut self,
        source: &'m proto::Graph,
        arguments: &[TensorId],
        wanted: &[usize],
    ) -> Result<Vec<TensorId>, Error> {
        self.subgraph_nodes += 1 + source.node.len() + source.initializer.len();
        if self.subgraph_nodes > MAX_SUBGRAPH_NODES {
            return Err(Error::Limit("unrolled loops"));
        }
        if source.input.len() < arguments.len() {
            return Err(invalid(format!("its graph takes {} inputs, not {}", source.input.len(), arguments.len())));
        }
        let output = |&index: &usize| source.output.get(index).map(|output| &*output.name);
        let outputs: Option<Vec<_>> = wanted.iter().map(output).collect();
        let outputs = outputs.ok_or_else(|| invalid("its graph has too few outputs"))?;

        let own = || order::own_names(source);
        let hidden: Vec<_> = own().filter_map(|name| self.values.remove_entry(name)).collect();
        let hidden_consumers: Vec<_> = own().filter_map(|name| self.consumers.remove_entry(name)).collect();
        let layer = self.graph.current_layer().to_owned();
        self.declare_weights(source);
        self.values.extend(source.input.iter().zip(arguments).map(|(input, &x)| (&*input.name, Value::Tensor(x))));
        let results = self.walk(source, &outputs);
        for name in own() {
            self.values.remove(name);
            self.consumers.remove(name);
        }
        self.values.extend(hidden);
        self.consumers.extend(hidden_consumers);
        self.graph.layer(&layer);

        // As ONNX sees them, integers mean themselves.
        let plain = |result: Option<TensorId>| {
            let result = result.ok_or_else(|| invalid("a node within it failed"))?;
            self.graph.cast(result, self.graph.info(result)?.data_type())
        };
        results?.into_iter().map(plain).collect()
    }

    /// Computes what is put off of the tensors that a node's graphs read. Within a branch that does not run, it would
    /// be missing for the nodes behind.
    pub(super) fn compute_captured(&mut self, node: &'m proto::Node) -> Result<(), Error> {
        for name in order::reads(node) {
            if matches!(self.values.get(name), Some(Value::Dequantized(..))) {
                self.tensor(name)?;
            }
        }
        Ok(())
    }

    /// A condition or a count as a constant, unless it is left to run time. One that `is_needed` now is left only if it
    /// is computed from data.
    pub(super) fn settle(&mut self, tensor: TensorId, is_needed: bool) -> Result<TensorId, Error> {
        match self.steps_to(tensor) {
            Some(steps) if steps.is_empty() || is_needed || !self.conditions.defers() => self.bind(tensor),
            _ => Ok(tensor),
        }
    }
}
