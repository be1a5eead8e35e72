use std::{fmt, sync::Arc};

use bamako_core::{
    Choice, DataType, KernelDescriptor, Slot, TensorInfo,
    plan::{self, Action, BufferKind, Named, Port, Program, Region, Step},
};

use crate::{
    Context, Error, Label, Result, Tensor,
    driver::Trust,
    pipeline::{Pipeline, Recipe},
};

/// The application's own OpenCL kernel, run through Bamako's program cache, scheduler, tuner and profiler.
///
/// In the descriptor, `Slot(i)` is the tensor with index `i`, and `Argument::Offset(slot, 0)` is where its first
/// element lies in its buffer, in bytes.
///
/// ```
/// use bamako::core::{Argument, KernelDescriptor, Slot, Window, plan::Program};
/// use bamako::{Context, Kernel, Tensor};
///
/// let context = Context::new()?;
/// let values = Tensor::from_values(&context, &[3], &[1, 2, 3])?;
/// let program = Program::new("kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }", "");
/// let mut descriptor = KernelDescriptor::new("twice", Window::covering(&values.info().shape()));
/// descriptor.push(Argument::Buffer(Slot(0)))?;
///
/// // SAFETY: the kernel takes one buffer, and touches one element for each point of the window.
/// let mut twice = unsafe { Kernel::new(&context, &program, &descriptor, &[&values], &[]) }?;
/// twice.run()?;
/// assert_eq!(values.to_vec::<i32>()?, [2, 4, 6]);
/// # Ok::<(), bamako::Error>(())
/// ```
pub struct Kernel {
    pub(crate) pipeline: Pipeline,
    /// The tensors that it was made for.
    pub(crate) infos: Vec<TensorInfo>,
    pub(crate) key: String,
}

impl Kernel {
    /// Builds the program, unless the context has it, and sets the arguments. `parameters` names the descriptor's
    /// `Argument::Parameter`s and gives their first values.
    ///
    /// # Safety
    /// The kernel must take exactly the descriptor's arguments. It must touch nothing but its tensors, in any
    /// work-group that the descriptor allows, whatever the tensors and parameters hold. A binary in `program` must be
    /// what the driver that it names made of the source.
    #[expect(unsafe_code)]
    pub unsafe fn new(
        context: &Context,
        program: &Program,
        descriptor: &KernelDescriptor,
        tensors: &[&Tensor],
        parameters: &[Named],
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        let trust = unsafe { Trust::promised() };
        // The kernel may write any of its tensors.
        let slot = |tensor: &&Tensor| {
            plan::Buffer::new(
                BufferKind::Output,
                tensor.info().buffer_bytes().saturating_sub(byte_offset(tensor.info())),
            )
        };
        let output = Port::new("", Region { slot: Slot(0), info: TensorInfo::new(&[0], DataType::U8)? });
        let recipe = Recipe {
            programs: &[*program],
            buffers: &tensors.iter().map(slot).collect::<Vec<_>>(),
            parameters,
            steps: &[Step::new(descriptor.entry, "kernel", output, Action::Launch(0, descriptor.clone()))],
            strict: false,
            group: None,
            trust,
        };
        let mut pipeline = Pipeline::new(context, &recipe, &mut |_| Ok(None))?;
        for (slot, tensor) in (0..).map(Slot).zip(tensors) {
            pipeline.bind(slot, tensor.buffer(), byte_offset(tensor.info()))?;
        }
        pipeline.refresh()?;
        let [x, y, z] = descriptor.window.items()?;
        let hash = fingerprint(program.source.bytes().chain(program.options.bytes()));
        let key = format!("kernel {} {x}x{y}x{z} {:08x}", descriptor.entry, hash);
        Ok(Self { pipeline, infos: tensors.iter().map(|tensor| *tensor.info()).collect(), key })
    }

    /// Puts another tensor in a slot. It must match the first one, and start at its offset or a multiple of 16 bytes
    /// later.
    pub fn bind(&mut self, slot: Slot, tensor: &Tensor) -> Result<()> {
        tensor.offset_from(self.infos.get(slot.index()).ok_or_else(|| Error::not_found("slot", slot.0))?)?;
        self.pipeline.bind(slot, tensor.buffer(), byte_offset(tensor.info()))
    }

    /// Changes a parameter for the launches that follow.
    pub fn set_parameter(&mut self, name: &str, value: &[u8]) -> Result<()> {
        self.pipeline.set_parameter(name, value)
    }

    /// Tells the profiler what one launch does, so that it can work out rates.
    pub fn set_cost(&mut self, operations: u64, traffic: u64) {
        let label = &mut self.pipeline.steps[0].label;
        *label = Arc::new(Label { operations, traffic, ..Label::clone(label) });
    }

    /// What a [`Tuning`](crate::Tuning) knows it by: its name, its window and a hash of its program.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Takes over a work-group and batch modifier, as the tuner chooses them. One that does not fit is shrunk.
    pub fn apply(&mut self, choice: &Choice) -> Result<()> {
        let present = self.pipeline.kernels().kernels()[0].descriptor().work_group;
        self.pipeline.regroup(0, choice.work_group.or(present), choice.batch_modifier)
    }

    /// Queues a launch. The device may not see it before the scheduler's next flush.
    #[inline]
    pub fn enqueue(&mut self) -> Result<()> {
        self.pipeline.begin()?.enqueue(0..1).map(drop)
    }

    /// Queues a launch and flushes. Reading a tensor waits for it.
    pub fn run(&mut self) -> Result<()> {
        self.enqueue()?;
        self.pipeline.context.scheduler().flush()
    }
}

fn byte_offset(info: &TensorInfo) -> usize {
    info.offset() * info.data_type().size()
}

/// FNV-1a, which unlike the standard library's hash stays the same from release to release.
pub(crate) fn fingerprint(bytes: impl Iterator<Item = u8>) -> u32 {
    bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.key).finish()
    }
}
