//! Inputs whose values an operator needs while compiling, such as a shape or a filter.
//!
//! That operator reads a constant instead. The input keeps its place, and its values go into the plan, so that a run
//! on other values is an error and not the old answer.

use bamako_core::plan::CompiledInput;
use bytes::Bytes;

use super::{Graph, TensorId};
use crate::Error;

impl Graph {
    /// A constant with these values, which the input with this index must have from now on.
    pub(crate) fn compile_input(&mut self, index: usize, values: Bytes) -> Result<TensorId, Error> {
        let node = &self.nodes[self.inputs[index].0];
        let (info, note) =
            (node.info, format!("the values of input `{}` are compiled in; others are an error", node.name));
        let constant = self.shared_constant(&info.shape(), info.element(), values.clone())?;
        self.notes.insert(note);
        if self.compiled_inputs.insert(index, values.clone()).is_none() {
            self.budget.add_file(values.len());
        }
        Ok(constant)
    }

    /// Those inputs, in the model's order.
    pub(crate) fn compiled_inputs(&self) -> impl Iterator<Item = CompiledInput<'_>> {
        self.compiled_inputs.iter().map(|(&index, values)| CompiledInput::new(index, values))
    }

    /// Fails if any of them is given other values. `inputs` has the bytes of each input.
    pub(crate) fn check_compiled_inputs(&self, inputs: &[&[u8]]) -> Result<(), Error> {
        let differs = |input: &CompiledInput| inputs[input.index] != input.values;
        let Some(input) = self.compiled_inputs().find(differs) else { return Ok(()) };
        Err(bamako::Error::CompiledInput { input: self.nodes[self.inputs[input.index].0].name.clone() }.into())
    }
}
