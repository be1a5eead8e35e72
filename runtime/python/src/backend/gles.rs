//! Running a plan on OpenGL ES.
//!
//! A GL context and its networks must stay on one thread, so a [`Worker`] owns them, and Python holds their numbers.
//! A run is one task, from writing a copy of the inputs to reading the outputs, and a job is that task's reply. It is the
//! caller who gives up after a timeout, so that a job can be waited for again.

use std::{collections::HashMap, os::fd::OwnedFd, sync::Arc, time::Duration};

use bamako::{DeviceInfo, Plan, Profiler, Shape, Tuner, TuningMode, core::FrameGeometry, host_memory};
use bamako_gles::{Context, ContextOptions, Network, Tensor};

use super::{
    Device, Driver, Engine, Outcome, PlanBytes, QueuedRun, Settings, check_shape,
    worker::{Reply, Worker},
};
use crate::{
    arrays::{Array, View},
    errors::{Error, Result},
};

const NO_FRAMES: &str = "OpenGL ES has no input stage, so no input takes frames";

type Answer<R> = Reply<bamako_gles::Result<R>>;

/// All that the worker owns. The networks are a model's forms for different sizes, which share the context's programs.
struct Owned {
    context: Context,
    networks: HashMap<usize, Network>,
    loaded: usize,
}

struct GlesDriver {
    worker: Arc<Worker<Owned>>,
    device: DeviceInfo,
    timeout: Option<Duration>,
}

struct GlesEngine {
    worker: Arc<Worker<Owned>>,
    number: usize,
    stale_binaries: usize,
    states: Vec<(String, Shape)>,
    profiler: Option<Profiler>,
    timeout: Option<Duration>,
}

struct GlesRun {
    outputs: Answer<Vec<Array>>,
    timeout: Option<Duration>,
}

pub fn devices() -> Result<Vec<Device>> {
    // Listing makes contexts current, which is not for a thread of the application's.
    let found = Worker::<()>::start()?.send(|_| Some(bamako_gles::devices()))?.take(None)??;
    Ok(found.iter().map(|device| Device::new(device.info(), device.vendor(), device.version())).collect())
}

/// OpenGL ES takes no hint of priority.
pub fn open(Settings { device, cache_dir, timeout, priority: _ }: Settings) -> Result<Arc<dyn Driver>> {
    let options = device.into_iter().fold(ContextOptions::default(), ContextOptions::device);
    let options = cache_dir.into_iter().fold(options, ContextOptions::cache_dir);
    let worker = Worker::start()?;
    let opened = worker.send(move |owned| {
        let own =
            |context| owned.insert(Owned { context, networks: HashMap::new(), loaded: 0 }).context.device().clone();
        Some(Context::with_options(&options).map(own))
    });
    Ok(Arc::new(GlesDriver { device: opened?.take(None)??, worker: worker.into(), timeout }))
}

impl GlesDriver {
    /// Building shaders is no wait for the device, and has no timeout.
    fn build<R: Send + 'static>(
        &self,
        task: impl FnOnce(&mut Owned) -> bamako_gles::Result<R> + Send + 'static,
    ) -> Result<R> {
        Ok(self.worker.send(|owned| owned.as_mut().map(task))?.take(None)??)
    }
}

impl Driver for GlesDriver {
    fn device(&self) -> &DeviceInfo {
        &self.device
    }

    fn load(&self, plan: &PlanBytes, profiler: Option<&Profiler>) -> Result<Box<dyn Engine>> {
        let plan = plan.clone();
        let (number, stale_binaries, states) = self.build(move |owned| {
            // SAFETY: `PlanBytes` says where a plan comes from.
            #[expect(unsafe_code)]
            let network = unsafe { Network::load(&owned.context, &Plan::parse(&plan)?) }?;
            let states = network.states().map(|(name, info)| (name.into(), info.shape())).collect();
            let described = (owned.loaded, network.stale_binaries(), states);
            owned.networks.insert(owned.loaded, network);
            owned.loaded += 1;
            Ok(described)
        })?;
        let (worker, profiler, timeout) = (self.worker.clone(), profiler.cloned(), self.timeout);
        Ok(Box::new(GlesEngine { worker, number, stale_binaries, states, profiler, timeout }))
    }

    fn with_binaries(&self, plan: &PlanBytes) -> Result<Vec<u8>> {
        let plan = host_memory::copy(plan)?;
        // SAFETY: as for `load`.
        #[expect(unsafe_code)]
        self.build(|owned| unsafe { owned.context.programs().embed(plan) })
    }

    fn tuner(&self, _: TuningMode) -> Result<Tuner<'_>> {
        Err(Error::unsupported("only OpenCL's kernels can be tuned; leave `tune` out with api=\"gles\""))
    }
}

impl GlesEngine {
    fn send<R: Send + 'static>(
        &self,
        task: impl FnOnce(&mut Network) -> bamako_gles::Result<R> + Send + 'static,
    ) -> Result<Answer<R>> {
        let number = self.number;
        self.worker.send(move |owned| owned.as_mut()?.networks.get_mut(&number).map(task))
    }

    fn send_run(&self, inputs: &[View]) -> Result<Answer<Vec<Array>>> {
        let inputs = inputs.iter().map(|input| host_memory::copy(input.bytes)).collect::<Result<Vec<_>, _>>()?;
        let profiler = self.profiler.clone();
        self.send(move |network| {
            network.context().scheduler().set_profiler(profiler.as_ref());
            inputs.iter().enumerate().try_for_each(|(index, bytes)| network.input(index)?.write_bytes(bytes))?;
            network.run()?;
            (0..network.outputs().len()).map(|index| read(network.output(index)?)).collect()
        })
    }
}

impl Engine for GlesEngine {
    fn stale_binaries(&self) -> usize {
        self.stale_binaries
    }

    fn run(&mut self, inputs: &[View]) -> Result<Outcome> {
        Ok((self.send_run(inputs)?.take(self.timeout)??, None))
    }

    fn submit(&mut self, inputs: &[View]) -> Result<Box<dyn QueuedRun>> {
        Ok(Box::new(GlesRun { outputs: self.send_run(inputs)?, timeout: self.timeout }))
    }

    fn dimensions(&self) -> Vec<(String, usize, usize)> {
        Vec::new()
    }

    fn set_dimension(&mut self, name: &str, _: usize) -> Result {
        Err(Error::unsupported(format!("OpenGL ES takes no run-time sizes, so there is no dimension `{name}`")))
    }

    /// No network with a random operator compiles for OpenGL ES, so no seed can matter.
    fn set_seed(&mut self, _: u64) {}

    fn set_crop(&mut self, _: usize, _: [u32; 4]) -> Result<[[f32; 3]; 2]> {
        Err(Error::unsupported(NO_FRAMES))
    }

    fn set_frame(&mut self, _: usize, _: FrameGeometry) -> Result {
        Err(Error::unsupported(NO_FRAMES))
    }

    fn read_state(&mut self, index: usize) -> Result<Array> {
        Ok(self.send(move |network| read(network.state(index)?))?.take(self.timeout)??)
    }

    fn write_state(&mut self, index: usize, array: &View) -> Result {
        self.states.get(index).map_or(Ok(()), |(name, shape)| check_shape(name, array, *shape))?;
        let bytes = host_memory::copy(array.bytes)?;
        Ok(self.send(move |network| network.state(index)?.write_bytes(&bytes))?.take(self.timeout)??)
    }

    fn reset_state(&mut self) -> Result {
        Ok(self.send(Network::reset_state)?.take(self.timeout)??)
    }
}

impl Drop for GlesEngine {
    /// The jobs that are queued come first.
    fn drop(&mut self) {
        let number = self.number;
        let _ = self.worker.send(move |owned| owned.as_mut()?.networks.remove(&number).map(drop));
    }
}

impl QueuedRun for GlesRun {
    fn is_over(&self) -> bool {
        self.outputs.is_over()
    }

    fn descriptor(&self) -> Result<OwnedFd> {
        self.outputs.descriptor()
    }

    fn wait(&self, timeout: Option<Duration>) -> Result<Outcome> {
        // Several threads may wait for one job.
        Ok((self.outputs.wait(timeout.or(self.timeout), |outputs| outputs.clone())??, None))
    }
}

fn read(tensor: &Tensor) -> bamako_gles::Result<Array> {
    Array::read(tensor.info().shape(), tensor.info().data_type(), |bytes| tensor.read_bytes(bytes))
}
