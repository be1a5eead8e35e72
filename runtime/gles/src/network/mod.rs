//! Running a plan.

mod inspect;
mod ports;

use std::{fmt, sync::Arc};

use bamako::{
    Api, Label, Plan,
    backend::LayerEnd,
    core::plan::{self, BufferKind},
};
pub use inspect::LayerOutput;
use ports::{CompiledInput, Port};

use crate::{Context, Error, Fence, MemoryGroup, Result, Tensor, pipeline::Pipeline};

/// How to load a plan.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct LoadOptions {
    memory_group: Option<MemoryGroup>,
    name: Option<String>,
}

impl LoadOptions {
    /// Takes the arena from this group.
    pub fn memory_group(self, group: &MemoryGroup) -> Self {
        Self { memory_group: Some(group.clone()), ..self }
    }

    /// Names the network's runs in a profile.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }
}

/// A loaded plan. Writing inputs, running and reading outputs allocate nothing, and wait for the device once.
///
/// `bamako_model::Graph::compile_on` makes one from a model, and this from a plan's file:
///
/// ```no_run
/// use bamako::Plan;
/// use bamako_gles::{Context, Network};
///
/// let bytes = std::fs::read("mobilenet.plan")?;
/// // SAFETY: the plan was made by `bamako compile --api gles`, and ships with this program.
/// let mut network = unsafe { Network::load(&Context::new()?, &Plan::parse(&bytes)?) }?;
/// network.input(0)?.write(&vec![0f32; 224 * 224 * 3])?;
/// network.run()?;
/// let scores: Vec<f32> = network.output(0)?.to_vec()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Network {
    pipeline: Pipeline,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    states: Vec<Port>,
    compiled_inputs: Vec<CompiledInput>,
    layers: Vec<LayerEnd>,
    label: Arc<Label>,
}

pub(crate) fn check_api(plan: &Plan) -> Result<()> {
    if plan.api() == Api::Gles { Ok(()) } else { Err(Error::WrongApi(plan.api())) }
}

impl Network {
    /// Builds the plan's programs and allocates its memory. The network does not borrow the plan.
    ///
    /// # Safety
    /// A plan holds code, and nothing checks what that code does. It must have been made by Bamako's compiler and come
    /// from a trusted source.
    #[expect(unsafe_code)]
    pub unsafe fn load(context: &Context, plan: &Plan) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::load_with(context, plan, &LoadOptions::default()) }
    }

    /// [`load`](Self::load) with options.
    ///
    /// # Safety
    /// As for [`load`](Self::load).
    #[expect(unsafe_code)]
    pub unsafe fn load_with(context: &Context, plan: &Plan, options: &LoadOptions) -> Result<Self> {
        check_api(plan)?;
        if plan.dimensions().next().is_some() || plan.size_port().is_some() {
            return Err(Error::Unsupported("run-time sizes"));
        }
        let (programs, buffers): (Vec<_>, Vec<_>) = (plan.programs().collect(), plan.buffers().collect());
        let steps: Vec<_> = plan.steps().collect();
        let mut pipeline = Pipeline::new(context, &programs, &buffers, &steps, options.memory_group.as_ref())?;

        let states = plan.states().map(|port| Ok(Port::new(&port, pipeline.slots.tensor_at(&port.region)?)));
        let states = states.collect::<Result<_>>()?;
        let mut with_own_buffer = |port: plan::Port| {
            let own = Tensor::new(context, port.region.info)?;
            pipeline.slots.bind(&port.region, &own).map(|()| Port::new(&port, own))
        };
        let inputs: Vec<_> = plan.inputs().map(&mut with_own_buffer).collect::<Result<_>>()?;
        let outputs = plan.outputs().map(&mut with_own_buffer).collect::<Result<_>>()?;
        let compiled_inputs =
            plan.compiled_inputs().map(|it| CompiledInput::new(it, &inputs)).collect::<Result<_>>()?;
        let (layers, label) = (LayerEnd::of(&steps), Label::scope(options.name.as_deref().unwrap_or("network")));
        Ok(Self { pipeline, inputs, outputs, states, compiled_inputs, layers, label })
    }

    /// The context that it runs in.
    pub fn context(&self) -> &Context {
        &self.pipeline.context
    }

    /// How many of the plan's binaries were for another driver, so that their sources were built.
    pub fn stale_binaries(&self) -> usize {
        self.pipeline.stale_binaries
    }

    /// Runs on the present inputs, and waits for the outputs.
    pub fn run(&mut self) -> Result<()> {
        self.submit()?.wait()
    }

    /// Queues a run and flushes. Reading an output waits for the latest run, so bind other outputs to have several
    /// runs in flight.
    pub fn submit(&mut self) -> Result<Fence> {
        self.check_ports()?;
        self.pipeline.enqueue_all(&self.label)?;
        self.context().scheduler().fence()
    }

    /// Sets all state to zeros, as it was before the first run.
    pub fn reset_state(&mut self) -> Result<()> {
        self.pipeline.slots.fill(BufferKind::State, 0)
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network").field("name", &self.label.name).field("steps", &self.pipeline.steps.len()).finish()
    }
}
