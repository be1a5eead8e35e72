//! The device, and compiling for it.

use std::{
    env,
    ffi::OsString,
    io::{self, Write},
    path::PathBuf,
    sync::Mutex,
};

use bamako::{Context, ContextOptions, Network, SchedulerOptions, Tuner, Tuning, TuningMode};
use bamako_model::{Model, Options};

use crate::{Assignment, Result, Settings, Verbosity, lock};

/// The contexts that a plugin has opened. Its sessions share them, so that each program is built once.
#[derive(Default)]
pub struct Contexts(Mutex<Vec<(ContextKey, Context)>>);

/// All that decides how a context is opened.
#[derive(PartialEq)]
struct ContextKey {
    library: Option<OsString>,
    device: Option<String>,
    cache_dir: Option<PathBuf>,
}

impl Contexts {
    /// None so far.
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    fn open(&self, settings: &Settings) -> Result<Context> {
        let (device, cache_dir) = (settings.device.clone(), settings.cache_dir.clone());
        let key = ContextKey { library: env::var_os("BAMAKO_OPENCL_LIBRARY"), device, cache_dir };
        let mut contexts = lock(&self.0);
        if let Some((_, context)) = contexts.iter().find(|(other, _)| *other == key) {
            return Ok(context.clone());
        }
        let mut options = ContextOptions::default().device(key.device.as_deref().unwrap_or_default());
        if let Some(folder) = &key.cache_dir {
            options = options.cache_dir(folder);
        }
        let context = Context::with_options(&options)?;
        contexts.push((key, context.clone()));
        Ok(context)
    }
}

/// One session's settings and queue.
pub struct Engine {
    context: Context,
    settings: Settings,
}

impl Engine {
    /// Opens the device. It fails if there is none, or if the tuning file is not one.
    pub fn new(contexts: &Contexts, settings: Settings) -> Result<Self> {
        // With a queue of its own, a session does not wait for another thread's.
        let context = contexts.open(&settings)?.with_scheduler(&SchedulerOptions::default())?;
        let engine = Self { context, settings };
        engine.tuning()?;
        Ok(engine)
    }

    /// What it was opened with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Says on the standard error what the plugin takes, as far as the settings ask for that.
    pub fn announce(&self, assignment: &Assignment) {
        if self.settings.log == Verbosity::Quiet {
            return;
        }
        let left = assignment.nodes_left();
        let (total, partitions) = (assignment.graph.nodes.len(), assignment.partitions.len());
        let (taken, plural) = (total - left.len(), if partitions == 1 { "" } else { "s" });
        let device = &self.context.device().name;
        let mut text =
            format!("Bamako runs {taken} of {total} nodes on {device}, in {partitions} partition{plural}.\n");
        if self.settings.log == Verbosity::Nodes {
            text.extend(left.iter().map(|node| format!("  It leaves {node}\n")));
        }
        // A daemon may have no standard error, which is no reason to fail.
        let _ = io::stderr().write_all(text.as_bytes());
    }

    pub(crate) fn compile(&self, model: &Model, share_weights: bool) -> Result<Network> {
        let mut options = Options::default();
        options.precision = self.settings.precision;
        options.no_winograd = !self.settings.winograd;
        options.share_weights = share_weights;
        options.tuning = self.tuning()?;
        if self.settings.tune != TuningMode::None {
            let mut tuner = Tuner::new(&self.context, self.settings.tune);
            if let Some(file) = &self.settings.tuning {
                tuner = tuner.save_to(file);
            }
            model.graph().tune(&mut tuner, &mut options)?;
        }
        Ok(model.compile(&self.context, &options)?)
    }

    /// It is read for each network, since tuning an earlier one adds to the file.
    fn tuning(&self) -> Result<Tuning> {
        Ok(self.settings.tuning.as_ref().map(Tuning::load_or_default).transpose()?.unwrap_or_default())
    }
}
