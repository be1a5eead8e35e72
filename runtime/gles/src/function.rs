//! Operators on their own.

use std::{fmt, sync::Arc};

use bamako::{
    Label, TensorInfo,
    backend::check_length,
    core::{Choice, plan::Region},
    launch_list::SingleLayer,
};
use bamako_kernels::{Layer, Operand, Operator};

use crate::{Context, Result, Tensor, pipeline::Pipeline};

/// One operator, configured once and run many times. Running allocates and compiles nothing.
///
/// Inputs whose contents are given when it is configured, such as weights, are packed then, and are not passed to
/// [`run`](Self::run). [`bamako::Function::validate`] tells beforehand whether a device of this crate takes an operator.
/// The [crate's page](crate) has an example.
pub struct Function {
    pipeline: Pipeline,
    inputs: Vec<Region>,
    output: Region,
    works_in_place: bool,
    label: Arc<Label>,
}

impl Function {
    /// Builds the operator's shaders, unless the context has them. [`Operator::infer`] gives a suitable `output`.
    pub fn new(context: &Context, operator: &dyn Operator, inputs: &[Operand], output: TensorInfo) -> Result<Self> {
        Self::from_layer(context, &Layer::new(operator, inputs, output).map_err(bamako::Error::from)?, None)
    }

    /// A function for a layer, which may have fused work, with the untuned tile or the caller's choice.
    pub fn from_layer(context: &Context, layer: &Layer, choice: Option<&Choice>) -> Result<Self> {
        let lowered = SingleLayer::new(layer, context.device(), choice)?;
        let (programs, planned) = lowered.records();
        let region = |&(slot, info)| Region { slot, info };
        Ok(Self {
            pipeline: Pipeline::new(context, &programs, &planned.buffers(), &planned.steps()?, None)?,
            inputs: lowered.inputs.iter().map(region).collect(),
            output: region(&lowered.output),
            works_in_place: layer.operator().works_in_place(),
            label: Label::scope(layer.operator().name()),
        })
    }

    /// The output that it was configured for.
    pub fn output(&self) -> &TensorInfo {
        &self.output.info
    }

    /// Queues the operator and flushes. Reading the output waits for it.
    ///
    /// Each tensor must match the one configured, and start at its offset or a multiple of 16 bytes later. The output
    /// may be the very tensor that an element-wise operator reads; otherwise its bytes must lie apart from the inputs'.
    pub fn run(&mut self, inputs: &[&Tensor], output: &Tensor) -> Result<()> {
        self.enqueue(inputs, output).and_then(|()| self.pipeline.context.scheduler().flush())
    }

    /// [`run`](Self::run) without the flush, for all but the last function of a chain.
    pub fn enqueue(&mut self, inputs: &[&Tensor], output: &Tensor) -> Result<()> {
        check_length(self.inputs.len(), inputs.len(), "input tensors")?;
        let is_in_place =
            |input: &Tensor| self.works_in_place && bamako::backend::coincide(input.info(), output.info());
        if inputs.iter().any(|input| input.overlaps(output) && !is_in_place(input)) {
            return Err(bamako::Error::Overlap.into());
        }
        let mut all = self.inputs.iter().zip(inputs).chain([(&self.output, &output)]);
        all.try_for_each(|(region, tensor)| self.pipeline.slots.bind(region, tensor))?;
        self.pipeline.enqueue_all(&self.label)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Function").field(&self.label.name).finish()
    }
}
