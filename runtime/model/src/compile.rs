//! From a graph to a plan or a loaded network.

use bamako::{Context, Network, Tuner, Tuning};
use bamako_core::{DeviceInfo, Plan};

use crate::{
    Error, Graph,
    lower::{self, Task},
    passes,
};

/// How the inner float tensors and weights are stored. Inputs and outputs keep the model's own types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// As the model has them.
    #[default]
    F32,
    /// As halves. Products are halves too where the device can do that; long sums stay in fp32.
    F16,
}

/// How to compile.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// How floats are stored.
    pub precision: Precision,
    /// The layers, by the name of a node or of its result, that stay in fp32 within an fp16 network.
    pub keep_f32: Vec<String>,
    /// Measured choices, from [`Graph::tune`] or a tuning file. Layers without one get the device's defaults.
    pub tuning: Tuning,
    /// The application's own entries, which the plan carries.
    pub metadata: Vec<(String, Vec<u8>)>,
}

impl Graph {
    /// Compiles the graph for a context's device, and loads it.
    pub fn compile(&self, context: &Context, options: &Options) -> Result<Network, Error> {
        let bytes = self.plan(context, options)?;
        // SAFETY: the plan was just made from our own kernels, for tensors that they have checked.
        #[expect(unsafe_code)]
        Ok(unsafe { Network::load(context, &Plan::parse(&bytes)?) }?)
    }

    /// The bytes of a plan for a context's device.
    pub fn plan(&self, context: &Context, options: &Options) -> Result<Vec<u8>, Error> {
        self.plan_for(context.device(), options)
    }

    /// The bytes of a plan for a device that need not be present.
    pub fn plan_for(&self, device: &DeviceInfo, options: &Options) -> Result<Vec<u8>, Error> {
        let graph = passes::simplify(self)?;
        let tasks = lower::schedule(&graph, options)?;
        let choose = |task: &Task| Ok(options.tuning.get(device, task.as_layer(&task.operands())?.key()));
        let choices = tasks.iter().map(choose).collect::<Result<Vec<_>, Error>>()?;
        lower::write_plan(&graph, &tasks, &choices, device, options)
    }

    /// Measures the layers that `options.tuning` has no choice for, and adds the results to it.
    pub fn tune(&self, tuner: &mut Tuner, options: &mut Options) -> Result<(), Error> {
        let tasks = lower::schedule(&passes::simplify(self)?, options)?;
        let operands: Vec<_> = tasks.iter().map(Task::operands).collect();
        let layers = tasks.iter().zip(&operands).map(|(task, operands)| task.as_layer(operands));
        tuner.tune_layers(&layers.collect::<Result<Vec<_>, _>>()?, &mut options.tuning)?;
        Ok(())
    }
}
