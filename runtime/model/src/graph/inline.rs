//! One graph as a part of another.

use bamako_kernels::Op;

use super::{Graph, Source, TensorId};
use crate::{Error, import::unsupported};

impl Graph {
    /// Adds all of `other`, with these tensors for its inputs, and gives its outputs.
    ///
    /// This puts your own layers before or behind an imported model, in one plan. The weights are not copied. `other`
    /// must have this graph's layout and fixed sizes, and no state.
    ///
    /// ```
    /// use bamako_model::{DataType, Graph, Layout, Unary};
    ///
    /// let mut negation = Graph::new(Layout::Nhwc);
    /// let x = negation.input("x", &[1], DataType::I32)?;
    /// let y = negation.add(Unary::Neg, &[x])?;
    /// negation.output("y", y)?;
    ///
    /// let mut graph = Graph::new(Layout::Nhwc);
    /// let x = graph.input("x", &[1], DataType::I32)?;
    /// let size = graph.add(Unary::Abs, &[x])?;
    /// let outputs = graph.inline(&negation, &[size])?;
    /// graph.output("y", outputs[0])?;
    /// assert_eq!(graph.run_on_host(&[&3i32.to_le_bytes()])?, [(-3i32).to_le_bytes()]);
    /// # Ok::<(), bamako_model::Error>(())
    /// ```
    pub fn inline(&mut self, other: &Graph, inputs: &[TensorId]) -> Result<Vec<TensorId>, Error> {
        self.check_inlining(other, inputs)?;
        self.budget.join(&other.budget);
        let mut new_ids = vec![TensorId(usize::MAX); other.nodes.len()];
        other.inputs.iter().zip(inputs).for_each(|(own, &given)| new_ids[own.0] = given);
        for (index, (node, uses)) in other.nodes.iter().zip(other.uses()).enumerate() {
            if uses == 0 || matches!(node.source, Source::Input) {
                continue;
            }
            let mut node = node.clone();
            if let Source::Computed(_, inputs) | Source::Control(_, inputs) = &mut node.source {
                inputs.iter_mut().for_each(|input| *input = new_ids[input.0]);
            }
            if let Source::Computed(Op::Random(random), _) = &mut node.source {
                self.generator.assign(random);
            }
            self.budget.add_tensors(1)?;
            new_ids[index] = TensorId(self.nodes.len());
            self.nodes.push(node);
        }
        Ok(other.outputs.iter().map(|(_, output)| new_ids[output.0]).collect())
    }

    fn check_inlining(&self, other: &Graph, inputs: &[TensorId]) -> Result<(), Error> {
        if !(other.sizes.is_empty() && other.states.is_empty() && other.compiled_inputs.is_empty()) {
            return Err(unsupported("a graph with run-time sizes, state or compiled-in inputs cannot be inlined"));
        }
        if other.layout != self.layout {
            return Err(Error::Invalid(format!("the graphs' layouts are {:?} and {:?}", self.layout, other.layout)));
        }
        if inputs.len() != other.inputs.len() {
            return Err(Error::Invalid(format!("the graph takes {} inputs, not {}", other.inputs.len(), inputs.len())));
        }
        for ((name, wanted), &input) in other.inputs().zip(inputs) {
            let given = self.info(input)?;
            if (given.shape(), given.element()) != (wanted.shape(), wanted.element()) || self.has_lengths(input) {
                let bounded = if self.has_lengths(input) { " or less" } else { "" };
                return Err(Error::Invalid(format!("`{name}` must be {wanted}, and not {given}{bounded}")));
            }
        }
        Ok(())
    }
}
