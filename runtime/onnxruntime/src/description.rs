//! Describes the host's graph to the ONNX importer.

use std::collections::{HashMap, HashSet};

use bamako_model::source::SourceGraph;
use bamako_plugin::Result;

use crate::host::{Node, ValueInfo};

/// A graph, and what the provider itself needs to know of its tensors.
pub struct Description {
    pub graph: SourceGraph,
    pub outputs: HashSet<usize>,
    /// The model's inputs that have one shape, which the host checks before each run.
    pub fixed_inputs: HashSet<usize>,
    indices: HashMap<String, usize>,
}

impl Description {
    /// The nodes keep their indices.
    pub fn new(nodes: &[Node], opset: i64) -> Result<Self> {
        let (outputs, fixed_inputs, indices) = Default::default();
        let mut description = Self { graph: SourceGraph::onnx(opset), outputs, fixed_inputs, indices };
        for node in nodes {
            let mut source = node.describe()?;
            // What a loop or a branch captures orders it like any input.
            source.inputs = description.indices_of([node.inputs()?, node.captured()?].concat())?;
            source.outputs = description.indices_of(node.outputs()?)?;
            description.graph.nodes.push(source);
        }
        Ok(description)
    }

    fn indices_of(&mut self, values: Vec<Option<ValueInfo>>) -> Result<Vec<Option<usize>>> {
        values.into_iter().map(|value| value.map_or(Ok(None), |value| self.index_of(value))).collect()
    }

    fn index_of(&mut self, value: ValueInfo) -> Result<Option<usize>> {
        let name = value.name()?;
        if name.is_empty() || self.indices.contains_key(&name) {
            return Ok(self.indices.get(&name).copied());
        }
        let (tensor, index) = (value.describe()?, self.graph.tensors.len());
        if value.is_graph_output()? {
            self.outputs.insert(index);
        }
        // An input of unknown rank looks like a scalar.
        if value.is_graph_input()? && tensor.free_axes.is_empty() && !tensor.shape.is_empty() {
            self.fixed_inputs.insert(index);
        }
        self.indices.insert(name, index);
        self.graph.tensors.push(tensor);
        Ok(Some(index))
    }
}
