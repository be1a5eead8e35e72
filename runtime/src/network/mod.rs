//! Running a plan.
//!
//! Inputs and outputs that are not bound move through pinned staging memory, with copies that are queued like any
//! launch, so a frame needs one wait. Each run's outputs get a place of their own, which its job holds until it is
//! dropped; that is how several jobs can be in flight without allocating.
//!
//! Large tensors skip the staging where that makes nobody wait: an input when no run is queued, and the outputs of
//! [`Network::run`], which stay in their buffers until they are read. `memory/direct.rs` says how.

mod access;
mod compiled;
mod dimensions;
mod inspect;
mod job;
mod load;
mod ports;
mod results;
mod sizes;
mod state;
mod timing;

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use bamako_core::{FrameGeometry, Framing, Rect, TensorInfo, plan::SEED_PARAMETER};

pub use access::{Input, Output};
pub use inspect::{LayerEnd, LayerOutput};
pub use job::Job;
pub use load::LoadOptions;
pub use ports::{PortKey, find_port};
pub use state::{State, Stream};

use crate::{Context, Event, Result, pipeline::Pipeline, profiler::Label};
use ports::{InputPort, Port};
use results::Results;

/// A loaded plan. Writing inputs, running and reading outputs allocate nothing, and wait for the device once.
///
/// ```no_run
/// use bamako::{Context, Network, Plan};
///
/// let bytes = std::fs::read("mobilenet.plan")?;
/// // SAFETY: our own build made this plan.
/// let mut network = unsafe { Network::load(&Context::new()?, &Plan::parse(&bytes)?) }?;
///
/// let (pixels, mut scores) = (vec![0.0f32; 224 * 224 * 3], vec![0.0f32; 1000]);
/// network.input(0)?.write(&pixels)?;
/// network.run()?;
/// network.output("scores")?.read(&mut scores)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Network {
    pipeline: Pipeline,
    inputs: Vec<InputPort>,
    /// The model's, and then the report of sizes if there is one.
    outputs: Vec<Port>,
    states: Vec<Port>,
    dimensions: dimensions::Dimensions,
    /// Places for the outputs of a run. A job holds its own; the rest are free.
    results: Vec<Arc<Results>>,
    latest: usize,
    /// The number of steps after which no input is read any more.
    inputs_read_after: usize,
    layers: Vec<LayerEnd>,
    label: Arc<Label>,
    last_wait: Option<Duration>,
}

impl Network {
    /// The context that it runs on.
    pub fn context(&self) -> &Context {
        &self.pipeline.context
    }

    /// The name and description of each input, in the model's order.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = (&str, &TensorInfo)> {
        self.inputs.iter().map(|input| (&*input.port.name, &input.port.info))
    }

    /// The name and description of each output, in the model's order. An axis whose length each run decides has its
    /// bound.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = (&str, &TensorInfo)> {
        self.results[0].outputs().iter().map(|output| (&*output.name, &output.info))
    }

    /// The name and present value of each per-run parameter.
    pub fn parameters(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.pipeline.kernels().parameters()
    }

    /// Changes a per-run parameter for the runs that follow. Queued runs keep their value.
    pub fn set_parameter(&mut self, name: &str, value: &[u8]) -> Result<()> {
        self.pipeline.set_parameter(name, value)
    }

    /// The seed of its random operators, if it has any.
    pub fn seed(&self) -> Option<u64> {
        let (_, value) = self.parameters().find(|(name, _)| *name == SEED_PARAMETER)?;
        value.try_into().ok().map(u64::from_le_bytes)
    }

    /// Seeds the random operators of the runs that follow, if there are any. Queued runs keep their seed.
    ///
    /// A seed gives the same values on every run, so set a new one for each run that should differ.
    pub fn set_seed(&mut self, seed: u64) {
        // It fails only if there is no such parameter, and then no seed can matter.
        let _ = self.set_parameter(SEED_PARAMETER, &seed.to_le_bytes());
    }

    /// How an input that takes frames is cropped at present, with the map from the network's image back to the frame.
    pub fn framing(&self, input: impl PortKey) -> Result<Framing> {
        self.pipeline.framing(input.find("input", &mut self.inputs().map(|(name, _)| name))?)
    }

    /// Makes the runs that follow look at this part of an input's frame. Queued runs keep their crop.
    pub fn set_crop(&mut self, input: impl PortKey, crop: Rect) -> Result<Framing> {
        let input = input.find("input", &mut self.inputs().map(|(name, _)| name))?;
        self.pipeline.set_crop(input, crop)
    }

    /// Makes the runs that follow take frames of another size or with other planes, and look at the whole of each.
    ///
    /// The input keeps its pixel format and its number of bytes, which the frame must fit in.
    pub fn set_frame(&mut self, input: impl PortKey, frame: FrameGeometry) -> Result<()> {
        let input = input.find("input", &mut self.inputs().map(|(name, _)| name))?;
        self.pipeline.set_frame(input, frame)
    }

    /// How many of the plan's binaries this driver could not use, so that their sources stood in.
    pub fn stale_binaries(&self) -> usize {
        self.pipeline.stale_binaries
    }

    /// How many launches of a run are recorded in command buffers; see [`LoadOptions::replay`].
    pub fn replayed_launches(&self) -> usize {
        self.pipeline.recorded_launches()
    }

    pub(crate) fn set_replay(&mut self, replays: bool) {
        self.pipeline.set_replay(replays);
    }

    /// Runs the network on the present inputs, and waits for the outputs. A length that passes its bound is an
    /// [`Error::Size`](crate::Error::Size).
    pub fn run(&mut self) -> Result<()> {
        self.run_unchecked()?;
        self.results[self.latest].check().map(drop)
    }

    /// A run whose lengths may pass their bounds, as they can on the tuner's made-up inputs.
    pub(crate) fn run_unchecked(&mut self) -> Result<()> {
        let scheduler = self.context().scheduler().clone();
        let _scope = scheduler.profiler().map(|profiler| profiler.open(&self.label));
        let done = self.enqueue(0, false)?.done;
        let start = Instant::now();
        done.wait_expecting(self.context().cl().timeout, self.last_wait)?;
        // One slow run must not make the next one oversleep.
        let waited = start.elapsed();
        self.last_wait =
            Some(self.last_wait.map_or(waited, |last| waited.min(last + last / 4 + Duration::from_millis(1))));
        scheduler.after_wait();
        Ok(())
    }

    /// Queues a run on the present inputs and returns at once, unless the plan has a host step or a condition, a
    /// compiled-in input is bound, or the scheduler has an in-flight limit. Inputs, bindings and parameters can be
    /// changed for the next run straight away.
    pub fn submit(&mut self) -> Result<Job> {
        let scheduler = self.context().scheduler().clone();
        let _scope = scheduler.profiler().map(|profiler| profiler.open(&self.label));
        let Enqueued { done, inputs_released } = self.enqueue(0, true)?;
        Ok(Job::new(done, inputs_released, self.results[self.latest].clone()))
    }

    /// Enqueues the steps from `first` on and the copying of the outputs, and flushes.
    fn enqueue(&mut self, first: usize, as_job: bool) -> Result<Enqueued> {
        self.prepare_bindings()?;
        self.latest = self.free_results()?;
        let steps = self.pipeline.steps.len();
        let mut run = self.pipeline.begin()?;
        for output in &mut self.outputs {
            // A job's outputs must outlast the runs that follow it.
            output.holds_result = output.moves_directly && output.bound.is_none() && !as_job;
        }
        let mut inputs_released = None;
        if as_job && self.inputs.iter().any(|input| input.port.bound.is_some()) {
            run.enqueue(first..self.inputs_read_after)?;
            let marker = run.queue().marker()?;
            run.release_inputs(inputs_released.insert(marker));
            run.enqueue(self.inputs_read_after..steps)?;
        } else {
            run.enqueue(first..steps)?;
        }
        let done = self.results[self.latest].download(run.queue(), &self.outputs, &run.pipeline.size_values)?;
        run.pipeline.context.scheduler().flush_queue(run.queue())?;
        run.finish(&done);
        self.advance_sizes();
        Ok(Enqueued { done, inputs_released })
    }

    fn free_results(&mut self) -> Result<usize> {
        if let Some(free) = self.results.iter().position(|results| Arc::strong_count(results) == 1) {
            return Ok(free);
        }
        self.results.push(Arc::new(Results::new(self.context(), &self.outputs, self.results[0].words.clone())?));
        Ok(self.results.len() - 1)
    }
}

struct Enqueued {
    done: Event,
    inputs_released: Option<Event>,
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network").field("steps", &self.pipeline.steps.len()).finish_non_exhaustive()
    }
}
