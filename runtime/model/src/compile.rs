//! From a graph to a plan or a loaded network.

use std::collections::HashSet;

use bamako::{Context, LoadOptions, Network, Tuner, Tuning, backend::Backend, host_memory};
use bamako_core::{Api, DeviceInfo, Features, Plan, TuningMode};
use bytes::Bytes;

use crate::{
    Error, Graph,
    graph::{Node, Source},
    lower::{self, OwnedTask, Task, separable},
    passes,
};

/// What the passes and the scheduler may allocate for each tensor, in pieces that cannot fail gently.
const WORKING_BYTES_PER_TENSOR: usize = 4 * size_of::<Task>() + 4 * size_of::<Node>();

/// How the inner float tensors and weights are stored. Inputs and outputs keep the model's own types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// As the model has them.
    #[default]
    F32,
    /// As halves, except for what may not fit one: squares, exponentials, floats cast from indices, constants beyond
    /// 65504, what is computed from those, divisors, and the boxes and scores that go into suppression.
    /// [`Graph::calibrate`] finds from sample inputs what else does not fit.
    ///
    /// Convolutions and fully connected layers multiply halves where the device can, and add short runs of products
    /// as halves. On a Mali the whole sum may be a half. Their weights are scaled so that no sum overflows on its way.
    /// All other arithmetic is fp32.
    F16,
}

/// Whether the large matrices of a float model are quantized while compiling.
///
/// That is done to the weights of fully connected layers and to embeddings, from 16,384 values on. Each 32 weights of a
/// row share a scale. Kernels unpack them as they multiply, so activations and sums stay floats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Weights {
    /// They are not. What the model has quantized itself stays so.
    #[default]
    Unchanged,
    /// To 8 bits.
    Int8,
    /// To 4 bits.
    Int4,
}

/// How to compile.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// How floats are stored.
    pub precision: Precision,
    /// The layers, by the name of a node or of its result, that stay in fp32 within an fp16 network. A fused layer also
    /// goes by the name that the profiler shows, such as `conv + relu`.
    pub keep_f32: Vec<String>,
    /// Quantizes large matrices of floats.
    pub weights: Weights,
    /// Computes every convolution directly. Winograd's is faster for most 3x3 layers, but makes their weights up to
    /// four times as large and needs scratch memory.
    pub no_winograd: bool,
    /// Lets networks with equal layers, such as those of a file's signatures, hold these weights on the device once.
    ///
    /// Each large constant gets a buffer of its own, and is packed alike for any batch or number of rows, even where
    /// tuning has chosen otherwise. [`Graph::compile`] then loads with [`LoadOptions::share_weights`].
    pub share_weights: bool,
    /// Measured choices, from [`Graph::tune`] or a tuning file. Layers without one get the device's defaults.
    pub tuning: Tuning,
    /// The application's own entries, which the plan carries.
    pub metadata: Vec<(String, Vec<u8>)>,
    /// Refuses, with [`Error::OverBudget`], a network whose [`Network::memory_needed`] would be above this many bytes.
    /// Where the model's weights alone are too large, that comes before anything is tuned or packed.
    pub memory_budget: Option<u64>,
}

impl Graph {
    /// Compiles the graph for a context's device, and loads it.
    pub fn compile(&self, context: &Context, options: &Options) -> Result<Network, Error> {
        Ok(load_own(context, &Plan::parse(&self.plan(context, options)?)?, options.share_weights)?)
    }

    /// Compiles the graph for the context of another back end, such as `bamako_gles::Context`, and loads it.
    pub fn compile_on<B: Backend>(&self, context: &B, options: &Options) -> Result<B::Network, Error> {
        let bytes = self.plan_for(context.device(), options)?;
        // SAFETY: the plan was made from our own kernels, for tensors that they have checked.
        #[expect(unsafe_code)]
        unsafe { context.load(&Plan::parse(&bytes)?) }.map_err(Error::Backend)
    }

    /// The bytes of a plan for a context's device.
    pub fn plan(&self, context: &Context, options: &Options) -> Result<Vec<u8>, Error> {
        self.plan_for(context.device(), options)
    }

    /// The bytes of a plan for a device that need not be present.
    pub fn plan_for(&self, device: &DeviceInfo, options: &Options) -> Result<Vec<u8>, Error> {
        lower::write_plan(self, self.tasks_for(device, options)?, device, options)
    }

    /// The same in less memory: each of the graph's constants is freed as soon as it is packed.
    pub fn into_plan_for(mut self, device: &DeviceInfo, options: &Options) -> Result<Vec<u8>, Error> {
        let tasks = self.tasks_for(device, options)?;
        // Only the inputs and outputs are looked at from here on.
        for node in &mut self.nodes {
            if let Source::Constant(data) = &mut node.source {
                *data = Bytes::new();
            }
        }
        lower::write_plan(&self, tasks, device, options)
    }

    fn tasks_for(&self, device: &DeviceInfo, options: &Options) -> Result<Vec<OwnedTask>, Error> {
        self.check_budget(options)?;
        self.check_working_memory()?;
        let graph = passes::simplify(self, options, device.api())?;
        let tasks = separable::join_tuned(lower::schedule(&graph, options, device.api())?, &options.tuning, device)?;
        if device.api() == Api::Gles {
            lower::check_for_gles(self, &tasks, device, options)?;
        }
        Ok(OwnedTask::all(&graph, tasks))
    }

    fn check_working_memory(&self) -> Result<(), Error> {
        Ok(host_memory::check_room(self.nodes.len().saturating_mul(WORKING_BYTES_PER_TENSOR))?)
    }

    /// The most bytes of inner tensors that are alive at once, untuned. No arena for them can be smaller.
    pub fn live_bytes(&self, options: &Options) -> Result<u64, Error> {
        lower::live_bytes(&lower::schedule(&passes::simplify(self, options, Api::OpenCl)?, options, Api::OpenCl)?)
    }

    /// The same for a device's plan, with its tuning and the scratch memory of its kernels.
    pub fn live_bytes_for(&self, device: &DeviceInfo, options: &Options) -> Result<u64, Error> {
        lower::live_bytes_for(self, self.tasks_for(device, options)?, device, options)
    }

    /// Measures the layers that `options.tuning` has no choice for, and adds the results to it. From the mode `Normal`
    /// on, each depthwise layer is also tried in one kernel with the pointwise layer behind it. Last, where the driver
    /// has command buffers, the whole network is timed with and without them.
    ///
    /// Layers with run-time lengths are measured at the present [dimensions](Graph::set_dimension). A plan finds those
    /// results only if it is compiled at the same ones.
    pub fn tune(&self, tuner: &mut Tuner, options: &mut Options) -> Result<(), Error> {
        self.check_budget(options)?;
        self.check_working_memory()?;
        let graph = passes::simplify(self, options, Api::OpenCl)?;
        let mut tasks = lower::schedule(&graph, options, Api::OpenCl)?;
        tasks.retain(|task| task.control.is_none());
        let tasks = lower::at_tuned_size(&graph, tasks);
        let pairs = if tuner.mode() >= TuningMode::Normal { separable::candidates(&tasks) } else { Vec::new() };
        let all: Vec<&Task> = tasks.iter().chain(pairs.iter().map(|(_, joined)| joined)).collect();
        let operands: Vec<_> = all.iter().map(|task| task.operands()).collect();
        let layers = all.iter().zip(&operands).map(|(task, operands)| task.as_layer(operands));
        let layers = layers.collect::<Result<Vec<_>, _>>()?;
        let tuned = tuner.tune_layers_provisionally(&layers, tasks.len(), &mut options.tuning)?;

        let time = |index: usize| tuner.time_layer(&layers[index], Some(&tuned[index].choice));
        let mut decided = HashSet::new();
        for (joined, &(first, _)) in (tasks.len()..).zip(&pairs) {
            let (key, mut choice) = (layers[joined].key().to_string(), tuned[joined].choice);
            if tuned[joined].time.is_some() && decided.insert(key.clone()) {
                if time(joined)? >= time(first)? + time(first + 1)? {
                    choice.variant = choice.variant.with(Features::APART);
                }
                tuner.record(&mut options.tuning, &key, choice)?;
            }
        }
        // A budget may have ended the search early.
        let is_whole = layers.iter().all(|layer| options.tuning.get(tuner.context().device(), layer.key()).is_some());
        // Launches that follow a dimension are never replayed.
        if is_whole && self.dimensions().len() == 0 && tuner.can_tune_replay() {
            self.tune_replay(tuner, options)
        } else {
            Ok(())
        }
    }

    fn tune_replay(&self, tuner: &mut Tuner, options: &mut Options) -> Result<(), Error> {
        let bytes = self.plan(tuner.context(), options)?;
        let plan = Plan::parse(&bytes)?;
        match tuner.tune_replay(&plan, |context| load_own(context, &plan, false), &mut options.tuning) {
            // It runs on zeros, for which a loop need not end.
            Err(bamako::Error::TooManyTurns { .. }) => Ok(()),
            outcome => Ok(outcome?),
        }
    }
}

/// Loads a plan that this module has just made.
fn load_own(context: &Context, plan: &Plan, share_weights: bool) -> bamako::Result<Network> {
    // SAFETY: the plan was made from our own kernels, for tensors that they have checked.
    #[expect(unsafe_code)]
    unsafe {
        Network::load_with(context, plan, &LoadOptions::default().share_weights(share_weights))
    }
}
