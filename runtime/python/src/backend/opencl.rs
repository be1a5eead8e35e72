//! Running a plan on OpenCL.

use std::{os::fd::OwnedFd, sync::Arc, time::Duration};

use bamako::{
    Context, ContextOptions, DeviceInfo, Network, Output, Plan, Profiler, Rect, SchedulerOptions, Tuner, TuningMode,
    core::FrameGeometry,
};

use super::{Device, Driver, Engine, Outcome, PlanBytes, QueuedRun, Settings, check_shape};
use crate::{
    arrays::{Array, View},
    errors::Result,
};

struct OpenClEngine(Network);

struct OpenClRun {
    job: bamako::Job,
    outputs: usize,
}

pub fn devices() -> bamako::Result<Vec<Device>> {
    let describe = |device: &bamako::Device| Device {
        library: Some(device.library().into()),
        ..Device::new(device.info(), device.platform(), device.driver_version())
    };
    Ok(bamako::devices()?.iter().map(describe).collect())
}

pub fn open(Settings { device, cache_dir, timeout, priority }: Settings) -> bamako::Result<Arc<dyn Driver>> {
    let options = device.into_iter().fold(ContextOptions::default(), ContextOptions::device);
    let options = cache_dir.into_iter().fold(options, ContextOptions::cache_dir);
    let options = timeout.into_iter().fold(options, ContextOptions::timeout);
    let scheduler = priority.into_iter().fold(SchedulerOptions::default(), SchedulerOptions::priority);
    Ok(Arc::new(Context::with_options(&options.scheduler(scheduler))?))
}

impl Driver for Context {
    fn device(&self) -> &DeviceInfo {
        self.device()
    }

    fn load(&self, plan: &PlanBytes, profiler: Option<&Profiler>) -> Result<Box<dyn Engine>> {
        let recording =
            profiler.map(|it| self.with_scheduler(&SchedulerOptions::default().profiler(it))).transpose()?;
        // SAFETY: `PlanBytes` says where a plan comes from.
        #[expect(unsafe_code)]
        let network = unsafe { Network::load(recording.as_ref().unwrap_or(self), &Plan::parse(plan)?) }?;
        Ok(Box::new(OpenClEngine(network)))
    }

    fn with_binaries(&self, plan: &PlanBytes) -> Result<Vec<u8>> {
        // SAFETY: as for `load`.
        #[expect(unsafe_code)]
        Ok(unsafe { self.programs().embed(&Plan::parse(plan)?) }?)
    }

    fn tuner(&self, mode: TuningMode) -> Result<Tuner<'_>> {
        Ok(Tuner::new(self, mode))
    }
}

impl OpenClEngine {
    fn write(&mut self, arrays: &[View]) -> Result {
        // One input's shape may follow from that of a later one.
        for (index, array) in arrays.iter().enumerate() {
            self.0.input(index)?.set_shape(array.shape)?;
        }
        for (index, array) in arrays.iter().enumerate() {
            let mut input = self.0.input(index)?;
            check_shape(input.name(), array, input.shape())?;
            input.write_bytes(array.bytes)?;
        }
        Ok(())
    }
}

impl Engine for OpenClEngine {
    fn stale_binaries(&self) -> usize {
        self.0.stale_binaries()
    }

    fn run(&mut self, inputs: &[View]) -> Result<Outcome> {
        self.write(inputs)?;
        self.0.run()?;
        let outputs = (0..self.0.outputs().len()).map(|index| read(&self.0.output(index)?));
        Ok((outputs.collect::<Result<_>>()?, self.0.overflow()?.map(String::from)))
    }

    fn submit(&mut self, inputs: &[View]) -> Result<Box<dyn QueuedRun>> {
        self.write(inputs)?;
        Ok(Box::new(OpenClRun { job: self.0.submit()?, outputs: self.0.outputs().len() }))
    }

    fn dimensions(&self) -> Vec<(String, usize, usize)> {
        self.0.dimensions().map(|it| (it.name.into(), it.size, it.bound)).collect()
    }

    fn set_dimension(&mut self, name: &str, size: usize) -> Result {
        Ok(self.0.set_dimension(name, size)?)
    }

    fn set_seed(&mut self, seed: u64) {
        self.0.set_seed(seed);
    }

    fn set_crop(&mut self, input: usize, [x, y, width, height]: [u32; 4]) -> Result<[[f32; 3]; 2]> {
        Ok(self.0.set_crop(input, Rect { x, y, width, height })?.matrix())
    }

    fn set_frame(&mut self, input: usize, frame: FrameGeometry) -> Result {
        Ok(self.0.set_frame(input, frame)?)
    }

    fn read_state(&mut self, index: usize) -> Result<Array> {
        let state = self.0.state(index)?;
        Ok(Array::read(state.shape(), state.info().data_type(), |bytes| state.tensor()?.read_bytes(bytes))?)
    }

    fn write_state(&mut self, index: usize, array: &View) -> Result {
        let mut state = self.0.state(index)?;
        state.set_shape(array.shape)?;
        check_shape(state.name(), array, state.shape())?;
        Ok(state.tensor()?.write_bytes(array.bytes)?)
    }

    fn reset_state(&mut self) -> Result {
        Ok(self.0.reset_state()?)
    }
}

impl QueuedRun for OpenClRun {
    fn is_over(&self) -> bool {
        self.job.done().is_complete().unwrap_or(true)
    }

    fn descriptor(&self) -> Result<OwnedFd> {
        Ok(self.job.done().file_descriptor()?)
    }

    fn wait(&self, timeout: Option<Duration>) -> Result<Outcome> {
        timeout.map_or_else(|| self.job.wait(), |timeout| self.job.wait_timeout(timeout))?;
        let outputs = (0..self.outputs).map(|index| read(&self.job.output(index)?));
        Ok((outputs.collect::<Result<_>>()?, self.job.overflow()?.map(String::from)))
    }
}

fn read(output: &Output) -> Result<Array> {
    Ok(Array::read(output.shape()?, output.info().data_type(), |bytes| output.read_bytes(bytes))?)
}
