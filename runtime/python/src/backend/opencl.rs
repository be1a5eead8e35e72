//! Running a plan on OpenCL. No other module touches [`bamako::Network`], and this one knows nothing of the GIL.

use std::{os::fd::OwnedFd, time::Duration};

use bamako::{Context, Network, Output, Plan, Profiler, Rect, Report, SchedulerOptions, Shape};

use crate::{
    arrays::{Array, View},
    errors::{Error, Result},
};

const WARM_UP_RUNS: usize = 2;

/// The least and the most events that a profile has room for. The least is for loops, whose turns nobody knows yet.
const PROFILE_EVENTS: [usize; 2] = [1 << 18, 1 << 20];

pub struct Engine(Network);

/// The outputs of a run, and a message if `max_rows` has left boxes out.
pub type Outcome = (Vec<Array>, Option<String>);

impl Engine {
    pub fn load(context: &Context, plan: &Plan) -> Result<Self> {
        // SAFETY: the plan was just compiled, or the user gave it to `bamako.load`, which says that it must be trusted.
        #[expect(unsafe_code)]
        Ok(Self(unsafe { Network::load(context, plan) }?))
    }

    pub fn stale_binaries(&self) -> usize {
        self.0.stale_binaries()
    }

    /// The plan with this driver's binaries.
    pub fn with_binaries(context: &Context, plan: &Plan) -> Result<Vec<u8>> {
        // SAFETY: as for `load`.
        #[expect(unsafe_code)]
        Ok(unsafe { context.programs().embed(plan) }?)
    }

    /// Times the layers of a network of its own, since a profiler slows every run of its scheduler down.
    pub fn profile(context: &Context, plan: &Plan, inputs: &[View], runs: usize) -> Result<Report> {
        let events = (plan.steps().count() + 1).saturating_mul(runs);
        let profiler = Profiler::new(events.clamp(PROFILE_EVENTS[0], PROFILE_EVENTS[1]));
        let mut engine = Self::load(&context.with_scheduler(&SchedulerOptions::default().profiler(&profiler))?, plan)?;
        for run in 0..runs.saturating_add(WARM_UP_RUNS) {
            if run == WARM_UP_RUNS {
                profiler.clear();
            }
            engine.reset_state()?;
            engine.run(inputs)?;
        }
        Ok(profiler.report())
    }

    pub fn run(&mut self, inputs: &[View]) -> Result<Outcome> {
        self.write(inputs)?;
        self.0.run()?;
        let outputs = (0..self.0.outputs().len()).map(|index| read(&self.0.output(index)?));
        Ok((outputs.collect::<Result<_>>()?, self.0.overflow()?.map(String::from)))
    }

    pub fn submit(&mut self, inputs: &[View]) -> Result<QueuedRun> {
        self.write(inputs)?;
        Ok(QueuedRun { job: self.0.submit()?, outputs: self.0.outputs().len() })
    }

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

    /// The name, the present size and the bound of each.
    pub fn dimensions(&self) -> Vec<(String, usize, usize)> {
        self.0.dimensions().map(|it| (it.name.into(), it.size, it.bound)).collect()
    }

    pub fn set_dimension(&mut self, name: &str, size: usize) -> Result {
        Ok(self.0.set_dimension(name, size)?)
    }

    pub fn set_seed(&mut self, seed: u64) {
        self.0.set_seed(seed);
    }

    /// Returns the map from the image back to the frame.
    pub fn set_crop(&mut self, input: usize, [x, y, width, height]: [u32; 4]) -> Result<[[f32; 3]; 2]> {
        Ok(self.0.set_crop(input, Rect { x, y, width, height })?.matrix())
    }

    pub fn read_state(&mut self, index: usize) -> Result<Array> {
        let state = self.0.state(index)?;
        Array::read(state.shape(), state.info().data_type(), |bytes| state.tensor()?.read_bytes(bytes))
    }

    pub fn write_state(&mut self, index: usize, array: &View) -> Result {
        let mut state = self.0.state(index)?;
        state.set_shape(array.shape)?;
        check_shape(state.name(), array, state.shape())?;
        Ok(state.tensor()?.write_bytes(array.bytes)?)
    }

    pub fn reset_state(&mut self) -> Result {
        Ok(self.0.reset_state()?)
    }
}

pub struct QueuedRun {
    job: bamako::Job,
    outputs: usize,
}

impl QueuedRun {
    /// A run that has failed is over too.
    pub fn is_over(&self) -> bool {
        self.job.done().is_complete().unwrap_or(true)
    }

    pub fn descriptor(&self) -> Result<OwnedFd> {
        Ok(self.job.done().file_descriptor()?)
    }

    pub fn wait(&self, timeout: Option<Duration>) -> Result<Outcome> {
        timeout.map_or_else(|| self.job.wait(), |timeout| self.job.wait_timeout(timeout))?;
        let outputs = (0..self.outputs).map(|index| read(&self.job.output(index)?));
        Ok((outputs.collect::<Result<_>>()?, self.job.overflow()?.map(String::from)))
    }
}

/// Equal numbers of bytes would hide that two inputs disagree about a dimension.
fn check_shape(name: &str, array: &View, present: Shape) -> Result {
    if array.shape == &present[..] {
        return Ok(());
    }
    let given = Shape::new(array.shape)?;
    Err(Error::shape(format!("`{name}` is given as {given}, but the dimensions make it {present}")))
}

fn read(output: &Output) -> Result<Array> {
    Array::read(output.shape()?, output.info().data_type(), |bytes| output.read_bytes(bytes))
}
