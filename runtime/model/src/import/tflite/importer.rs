//! The state that all subgraphs of one import share.

use bamako_core::Layout;

use super::{error::Result, reader::Subgraph, variables::Variables};
use crate::{
    Error, Graph, ImportOptions, TensorId,
    import::{conditions::Conditions, diagnostics::Diagnostics},
};

/// The links, names and settings that a walk may read, and one more for each byte of the file, however loops unfold.
const FREE_STEPS: usize = 1 << 20;
const NAME_BYTES_PER_STEP: usize = 32;

pub(super) struct Importer<'a> {
    pub graph: Graph,
    pub subgraphs: &'a [Subgraph<'a>],
    /// How many loops and branches are open.
    pub depth: usize,
    /// How many of the graph's inputs are the model's. The rest stand in for the results of failed operators.
    pub model_inputs: usize,
    pub options: &'a ImportOptions,
    pub conditions: &'a Conditions,
    pub variables: Variables,
    steps_left: usize,
    pub diagnostics: Diagnostics,
}

impl<'a> Importer<'a> {
    pub fn new(
        subgraphs: &'a [Subgraph<'a>],
        options: &'a ImportOptions,
        conditions: &'a Conditions,
        file_bytes: usize,
    ) -> Self {
        let (mut graph, steps_left) = (Graph::new(Layout::Nhwc), file_bytes.saturating_add(FREE_STEPS));
        graph.budget.add_file(file_bytes);
        graph.sizes.max_length = options.max_length;
        Self {
            graph,
            subgraphs,
            depth: 0,
            model_inputs: 0,
            options,
            conditions,
            variables: Variables::default(),
            steps_left,
            diagnostics: Diagnostics::default(),
        }
    }

    pub fn is_model_input(&self, x: TensorId) -> bool {
        self.graph.inputs[..self.model_inputs].binary_search(&x).is_ok()
    }

    /// `x` as a constant, if it is one or is an input of the model.
    pub fn constant(&mut self, x: TensorId) -> Result<Option<TensorId>> {
        if self.is_model_input(x) {
            return Ok(Some(self.options.bind(&mut self.graph, x)?));
        }
        Ok(self.graph.is_constant(x).then_some(x))
    }

    /// Takes steps from the budget that bounds how far loops unroll.
    pub fn charge(&mut self, steps: usize) -> Result<(), Error> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(Error::Limit("unrolled loops"))?;
        Ok(())
    }

    pub fn charge_for_name(&mut self, name: &str) -> Result<(), Error> {
        self.charge(name.len() / NAME_BYTES_PER_STEP)
    }
}
