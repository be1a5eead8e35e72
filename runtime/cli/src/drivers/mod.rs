//! The back ends behind one face, so that each command is written once.

#[cfg(feature = "gles")]
pub mod gles;
pub mod opencl;

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use bamako::{Api, DeviceInfo, Plan, Profiler, Tuner, TuningMode};
use bamako_model::{Shape, Subject};
use serde_json::Value as Json;

use crate::{
    UsageError,
    arguments::Settings,
    workload::{Source, Workload},
};

/// A context of either back end.
pub trait Driver {
    fn device(&self) -> &DeviceInfo;

    /// The plan must have just been compiled, or be one whose file the user has named: `docs/cli.md` says that it must be
    /// trusted.
    fn load(&self, plan: &Plan) -> Result<Box<dyn Loaded>>;

    /// A plan that has just been compiled, with this driver's binaries in it.
    fn embed(&self, plan: Vec<u8>) -> Result<Vec<u8>>;

    /// Records the networks that are loaded from now on.
    fn record_with(&mut self, profiler: &Profiler) -> Result<()>;

    fn tuner(&self, mode: TuningMode) -> Result<Tuner<'_>>;
}

/// A network of either back end.
pub trait Loaded: Subject {
    fn device(&self) -> &DeviceInfo;

    fn stale_binaries(&self) -> usize;

    fn programs_built(&self) -> usize;

    /// Gives it the workload's seed and sizes, and returns the size of each of its dimensions.
    fn prepare(&mut self, workload: &Workload) -> Result<Vec<usize>>;

    /// Writes the inputs, runs at those `sizes`, and reads the outputs.
    fn run_once(&mut self, workload: &Workload, sizes: &[usize], results: &mut Results) -> Result<()>;

    fn time_on_device(&mut self, runs: usize) -> Result<Vec<Duration>>;
}

/// What a run gives.
#[derive(Default)]
pub struct Results {
    /// The bytes of each output. Room for its bound may follow.
    pub outputs: Vec<Vec<u8>>,
    /// The shape of each.
    pub shapes: Vec<Shape>,
    /// The message if the run left rows out.
    pub overflow: Option<String>,
}

/// A device, as the command `devices` shows it.
pub struct Listed {
    pub name: String,
    /// Each line's title and text.
    pub lines: Vec<(&'static str, String)>,
    pub json: Json,
}

/// Why there is no device.
pub struct NoDevice {
    pub error: anyhow::Error,
    pub tried: Vec<String>,
}

#[cfg(not(feature = "gles"))]
const NO_GLES: UsageError = UsageError("this build has no OpenGL ES back end");

impl Settings {
    /// Opens the device that `source` is to run on.
    pub fn driver(&self, source: &Source) -> Result<Box<dyn Driver>> {
        ensure!(
            !self.on_host(),
            UsageError("this command needs an OpenCL device or one of OpenGL ES, which `host` is not")
        );
        // This comes first, since the other back end's driver may well be missing.
        if let Source::Plan(bytes) = source {
            let (api, flag) = Plan::parse(bytes).map(|plan| (plan.api(), flag_of(plan.api())))?;
            ensure!(api == self.api, "the plan is for {api}, not {}; run it with --api {flag}", self.api);
        }
        match self.api {
            #[cfg(feature = "gles")]
            Api::Gles => gles::open(self),
            #[cfg(not(feature = "gles"))]
            Api::Gles => Err(NO_GLES.into()),
            _ => opencl::open(self),
        }
    }

    pub fn list_devices(&self) -> Result<Vec<Listed>, NoDevice> {
        match self.api {
            #[cfg(feature = "gles")]
            Api::Gles => gles::list(),
            #[cfg(not(feature = "gles"))]
            Api::Gles => Err(NoDevice { error: NO_GLES.into(), tried: Vec::new() }),
            _ => opencl::list(),
        }
    }

    /// A Mali that `--target` names, under the chosen back end.
    pub fn target(&self, named: &DeviceInfo) -> DeviceInfo {
        if self.api == Api::Gles { named.clone().under_gles() } else { named.clone() }
    }

    fn cache_folder(&self) -> Option<PathBuf> {
        self.cache_dir.clone().or_else(|| Some(dirs::cache_dir()?.join("bamako"))).filter(|_| !self.no_cache)
    }
}

/// What `--api` calls a back end.
pub fn flag_of(api: Api) -> &'static str {
    if api == Api::Gles { "gles" } else { "opencl" }
}

/// Loads a plan, and says if its binaries were of no use.
pub fn load(driver: &dyn Driver, plan: &Plan) -> Result<Box<dyn Loaded>> {
    let network = driver.load(plan)?;
    let stale = network.stale_binaries();
    if stale > 0 {
        eprintln!("note: {stale} of the plan's binaries are for another driver; their sources were built");
    }
    Ok(network)
}
