//! OpenCL and OpenGL ES behind one face. Nothing here knows of the GIL.

#[cfg(feature = "gles")]
mod gles;
mod opencl;
#[cfg(feature = "gles")]
mod worker;

use std::{os::fd::OwnedFd, path::PathBuf, sync::Arc, time::Duration};

use bamako::{
    Api, DeviceInfo, Plan, Priority, Profiler, Report, Shape, Tuner, TuningMode,
    core::{DeviceKind, FrameGeometry},
};
use pyo3::IntoPyObject;

use crate::{
    arrays::{Array, View},
    errors::{Error, Result},
};

const WARM_UP_RUNS: usize = 2;

/// The least and the most events that a profile has room for. The least is for loops, whose turns nobody knows yet.
const PROFILE_EVENTS: [usize; 2] = [1 << 18, 1 << 20];

/// What `api=` calls each back end.
pub const APIS: [(&str, Api); 2] = [("opencl", Api::OpenCl), ("gles", Api::Gles)];

/// The bytes of a plan, which another thread may need to see. It was just compiled, or the user gave it to
/// `bamako.load`, which says that it must be trusted.
pub type PlanBytes = Arc<Vec<u8>>;

/// The outputs of a run, and a message if `max_rows` has left boxes out.
pub type Outcome = (Vec<Array>, Option<String>);

/// How to open a device.
pub struct Settings {
    pub device: Option<String>,
    pub cache_dir: Option<PathBuf>,
    pub timeout: Option<Duration>,
    pub priority: Option<Priority>,
}

/// An open device.
pub trait Driver: Send + Sync {
    fn device(&self) -> &DeviceInfo;

    /// A `profiler` records this network's runs, and no others.
    fn load(&self, plan: &PlanBytes, profiler: Option<&Profiler>) -> Result<Box<dyn Engine>>;

    /// The plan with this driver's binaries.
    fn with_binaries(&self, plan: &PlanBytes) -> Result<Vec<u8>>;

    fn tuner(&self, mode: TuningMode) -> Result<Tuner<'_>>;
}

/// A loaded plan.
pub trait Engine: Send {
    fn stale_binaries(&self) -> usize;

    fn run(&mut self, inputs: &[View]) -> Result<Outcome>;

    fn submit(&mut self, inputs: &[View]) -> Result<Box<dyn QueuedRun>>;

    /// The name, the present size and the bound of each.
    fn dimensions(&self) -> Vec<(String, usize, usize)>;

    fn set_dimension(&mut self, name: &str, size: usize) -> Result;

    fn set_seed(&mut self, seed: u64);

    /// Returns the map from the image back to the frame.
    fn set_crop(&mut self, input: usize, crop: [u32; 4]) -> Result<[[f32; 3]; 2]>;

    fn set_frame(&mut self, input: usize, frame: FrameGeometry) -> Result;

    fn read_state(&mut self, index: usize) -> Result<Array>;

    fn write_state(&mut self, index: usize, array: &View) -> Result;

    fn reset_state(&mut self) -> Result;
}

pub trait QueuedRun: Send + Sync {
    /// A run that has failed is over too.
    fn is_over(&self) -> bool;

    /// It becomes readable when the run is over.
    fn descriptor(&self) -> Result<OwnedFd>;

    fn wait(&self, timeout: Option<Duration>) -> Result<Outcome>;
}

/// The fields of a `bamako.Device`.
#[derive(IntoPyObject)]
pub struct Device {
    name: String,
    target: String,
    platform: String,
    driver_version: String,
    library: Option<PathBuf>,
    compute_units: u64,
    capabilities: Vec<&'static str>,
    api: &'static str,
    is_software: bool,
}

impl Device {
    fn new(info: &DeviceInfo, platform: &str, driver_version: &str) -> Self {
        Self {
            name: info.name.to_string(),
            target: info.target.to_string(),
            platform: platform.into(),
            driver_version: driver_version.into(),
            library: None,
            compute_units: info.compute_units as u64,
            capabilities: info.capabilities.iter_names().map(|(name, _)| name).collect(),
            api: name_of(info.api()),
            is_software: info.kind == DeviceKind::Cpu,
        }
    }
}

pub fn name_of(api: Api) -> &'static str {
    APIS.iter().find(|(_, known)| *known == api).map_or("", |(name, _)| name)
}

pub fn devices(api: Api) -> Result<Vec<Device>> {
    if api == Api::Gles { gles::devices() } else { opencl::devices().map_err(with_advice) }
}

pub fn open(api: Api, settings: Settings) -> Result<Arc<dyn Driver>> {
    if api == Api::Gles { gles::open(settings) } else { opencl::open(settings).map_err(with_advice) }
}

/// Points to OpenGL ES, if only that has a device.
fn with_advice(error: bamako::Error) -> Error {
    if let bamako::Error::NoDevice(_) = error
        && let Some(Device { name, .. }) = gles::devices().unwrap_or_default().first()
    {
        return Error::no_device(format!("{error}\nOr try api=\"gles\", since OpenGL ES is there: {name}"));
    }
    error.into()
}

/// Times the layers of a network of its own, since a profiler slows every run down.
pub fn profile(driver: &dyn Driver, plan: &PlanBytes, inputs: &[View], runs: usize) -> Result<Report> {
    let events = (Plan::parse(plan)?.steps().count() + 1).saturating_mul(runs);
    let profiler = Profiler::new(events.clamp(PROFILE_EVENTS[0], PROFILE_EVENTS[1]));
    let mut engine = driver.load(plan, Some(&profiler))?;
    for run in 0..runs.saturating_add(WARM_UP_RUNS) {
        if run == WARM_UP_RUNS {
            profiler.clear();
        }
        engine.reset_state()?;
        engine.run(inputs)?;
    }
    Ok(profiler.report())
}

/// Equal numbers of bytes would hide a wrong shape, or that two inputs disagree about a dimension.
fn check_shape(name: &str, array: &View, present: Shape) -> Result {
    if array.shape == &present[..] {
        return Ok(());
    }
    let given = Shape::new(array.shape)?;
    Err(Error::shape(format!("`{name}` is given as {given}, but the dimensions make it {present}")))
}

#[cfg(not(feature = "gles"))]
mod gles {
    use super::*;

    const MISSING: &str = "this build has no OpenGL ES back end";

    pub fn devices() -> Result<Vec<Device>> {
        Err(Error::unsupported(MISSING))
    }

    pub fn open(_: Settings) -> Result<Arc<dyn Driver>> {
        Err(Error::unsupported(MISSING))
    }
}
