//! Operators on their own.

mod host;

use std::{fmt, sync::Arc};

use bamako_core::{Choice, DeviceInfo, FrameGeometry, Framing, Rect, Slot, TensorInfo};
use bamako_kernels::{Layer, Operand, Operator, lowering::Discard};

pub use host::HostTensor;

use crate::{
    Buffer, Context, Error, Label, Result, Tensor, error::check_length, launch_list::SingleLayer,
    memory::packing::coincide, pipeline::Pipeline,
};

/// One operator, configured once and run many times. Running allocates and compiles nothing.
///
/// Inputs whose contents are given when it is configured, such as weights, are packed then, and are not passed to
/// [`run`](Self::run). A program that names only the operators it needs links only their kernels.
///
/// ```
/// use bamako::kernels::{Activation, Elementwise};
/// use bamako::{Context, Function, Tensor};
///
/// let context = Context::new()?;
/// let x = Tensor::from_values(&context, &[3], &[-1.0f32, 0.0, 2.0])?;
/// let mut relu = Function::new(&context, &Elementwise::from(Activation::Relu), &[(*x.info()).into()], *x.info())?;
/// relu.run(&[&x], &x)?;
/// assert_eq!(x.to_vec::<f32>()?, [0.0, 0.0, 2.0]);
/// # Ok::<(), bamako::Error>(())
/// ```
pub struct Function {
    pipeline: Pipeline,
    inputs: Vec<(Slot, TensorInfo)>,
    output: (Slot, TensorInfo),
    works_in_place: bool,
    label: Arc<Label>,
}

impl Function {
    /// Whether [`new`](Self::new) would accept these arguments. It needs no driver, and allocates nothing.
    pub fn validate(
        device: &DeviceInfo,
        operator: &dyn Operator,
        inputs: &[Operand],
        output: TensorInfo,
    ) -> Result<()> {
        Ok(Layer::new(operator, inputs, output)?.lower(device, None, &mut Discard)?)
    }

    /// Builds the untuned kernel, unless the context has it. [`Operator::infer`] gives a suitable `output`.
    pub fn new(context: &Context, operator: &dyn Operator, inputs: &[Operand], output: TensorInfo) -> Result<Self> {
        Self::from_layer(context, &Layer::new(operator, inputs, output)?, None)
    }

    /// A function for a layer, which may have fused work, with a [`Tuner`](crate::Tuner)'s choice or the caller's own.
    pub fn from_layer(context: &Context, layer: &Layer, choice: Option<&Choice>) -> Result<Self> {
        let lowered = SingleLayer::new(layer, context.device(), choice)?;
        Ok(Self {
            pipeline: lowered.pipeline(context, None, &mut |contents| Buffer::constant(context, contents))?,
            inputs: lowered.inputs,
            output: lowered.output,
            works_in_place: layer.operator().works_in_place(),
            label: Label::scope(layer.operator().name()),
        })
    }

    /// The output that it was configured for.
    pub fn output(&self) -> &TensorInfo {
        &self.output.1
    }

    /// The name and present value of each per-run parameter.
    pub fn parameters(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.pipeline.kernels().parameters()
    }

    /// Changes a per-run parameter for the runs that follow.
    pub fn set_parameter(&mut self, name: &str, value: &[u8]) -> Result<()> {
        self.pipeline.set_parameter(name, value)
    }

    /// Makes the following runs of an [`InputStage`](bamako_kernels::InputStage) look at this part of the frame, and
    /// returns the map from their image back to the frame.
    pub fn set_crop(&mut self, crop: Rect) -> Result<Framing> {
        self.pipeline.set_crop(0, crop)
    }

    /// Makes them take other frames, as [`Network::set_frame`](crate::Network::set_frame) does.
    pub fn set_frame(&mut self, frame: FrameGeometry) -> Result<()> {
        self.pipeline.set_frame(0, frame)
    }

    /// Queues the operator and flushes. Reading the output waits for it.
    ///
    /// Each tensor must match the one configured, and start at its offset or a multiple of 16 bytes later. The output
    /// may be the very tensor that an element-wise operator reads; otherwise its bytes must lie apart from the inputs'.
    pub fn run(&mut self, inputs: &[&Tensor], output: &Tensor) -> Result<()> {
        self.enqueue(inputs, output)?;
        self.pipeline.context.scheduler().flush()
    }

    /// [`run`](Self::run) without the flush, for all but the last function of a chain.
    pub fn enqueue(&mut self, inputs: &[&Tensor], output: &Tensor) -> Result<()> {
        check_length(self.inputs.len(), inputs.len(), "input tensors")?;
        if inputs
            .iter()
            .any(|input| input.overlaps(output) && !(self.works_in_place && coincide(input.info(), output.info())))
        {
            return Err(Error::Overlap);
        }
        for ((slot, info), tensor) in self.inputs.iter().zip(inputs).chain([(&self.output, &output)]) {
            self.pipeline.bind(*slot, tensor.buffer(), tensor.offset_from(info)?)?;
        }
        let profiler = self.pipeline.context.scheduler().profiler().cloned();
        let _scope = profiler.as_ref().map(|profiler| profiler.open(&self.label));
        let steps = self.pipeline.steps.len();
        self.pipeline.begin()?.enqueue(0..steps).map(drop)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Function").field(&self.label.name).finish()
    }
}
