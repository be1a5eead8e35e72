//! What runs a model: a network on a device, or the host reference.

use std::{borrow::Cow, time::Instant};

use anyhow::{Context as _, Result};
use bamako::{DeviceInfo, Plan, TensorInfo, Tuning, TuningMode};
use bamako_model::{Graph, Options, Precision};
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    arguments::Settings,
    drivers::{Driver, Loaded, Results, load},
    workload::{Source, Workload},
};

impl Settings {
    pub fn on_host(&self) -> bool {
        self.device.as_deref().is_some_and(|device| device.eq_ignore_ascii_case("host"))
    }

    pub fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.precision = self.precision;
        options.keep_f32 = self.keep_f32.clone();
        options.weights = self.weights.unwrap_or_default();
        options.no_winograd = self.no_winograd;
        options.share_weights = self.share_weights;
        if let Some(path) = &self.tuning {
            let tuning = if self.is_tuning() { Tuning::load_or_default(path) } else { Tuning::load(path) };
            options.tuning = tuning.context("--tuning")?;
        }
        Ok(options)
    }

    /// The options for a device, with a note of how much the tuning file has for it.
    pub fn options_for(&self, graph: &Graph, device: &DeviceInfo) -> Result<Options> {
        let options = self.options()?;
        self.report_coverage(graph, device, &options).map(|()| options)
    }

    fn report_coverage(&self, graph: &Graph, device: &DeviceInfo, options: &Options) -> Result<()> {
        if self.tuning.is_some() {
            let coverage = graph.tuning_coverage(device, options)?;
            let level = if coverage.matches_nothing() { "warning" } else { "note" };
            eprintln!("{level}: on {}, {coverage}", device.name);
        }
        Ok(())
    }

    pub fn is_tuning(&self) -> bool {
        self.tune.unwrap_or_default() != TuningMode::None
    }

    /// The options, after whatever search `--tune` asks for. Each result goes to the tuning file at once.
    pub fn tuned_options(&self, graph: &Graph, driver: &dyn Driver) -> Result<Options> {
        if !self.is_tuning() {
            return self.options_for(graph, driver.device());
        }
        let mut options = self.options()?;
        // A file that cannot be written is found out before the long search.
        self.tuning.as_ref().map(|path| options.tuning.save(path)).transpose()?;
        let style = ProgressStyle::with_template("tuning {bar:30} {pos}/{len} {elapsed} {wide_msg}")?;
        let bar = ProgressBar::no_length().with_style(style);
        let mut tuner = driver.tuner(self.tune.unwrap_or_default())?.progress(|progress| {
            bar.set_length(progress.total as u64);
            bar.set_position(progress.done as u64);
            bar.set_message(progress.task.to_string());
        });
        if let Some(path) = &self.tuning {
            tuner = tuner.save_to(path);
        }
        let searched = graph.tune(&mut tuner, &mut options);
        bar.finish_and_clear();
        searched?;
        self.report_coverage(graph, driver.device(), &options).map(|()| options)
    }

    /// The plan that `source` is, or that it compiles to on the driver's device.
    pub fn plan<'a>(&self, source: &'a Source, driver: &dyn Driver) -> Result<Cow<'a, [u8]>> {
        Ok(match source {
            Source::Plan(bytes) => {
                if self.is_tuning() || self.tuning.is_some() || self.precision != Precision::F32 {
                    eprintln!("note: a plan keeps the precision and tuning that it was compiled with");
                }
                bytes.into()
            }
            Source::Model(model) => {
                model.graph().plan_for(driver.device(), &self.tuned_options(model.graph(), driver)?)?.into()
            }
        })
    }
}

/// A model that is ready to run on its inputs.
pub struct Engine<'a> {
    workload: &'a Workload,
    pub backend: Backend<'a>,
    /// Those of the latest run.
    pub results: Results,
    /// When it had a context, before it compiled or loaded anything.
    pub context_ready: Instant,
}

pub enum Backend<'a> {
    Host(&'a Graph),
    Device {
        network: Box<dyn Loaded>,
        plan: Cow<'a, [u8]>,
        /// Of the network's dimensions, in each run.
        sizes: Vec<usize>,
    },
}

impl<'a> Engine<'a> {
    pub fn new(workload: &'a Workload, settings: &Settings) -> Result<Self> {
        if !settings.on_host() {
            let driver = &*settings.driver(&workload.source)?;
            let context_ready = Instant::now();
            let plan = settings.plan(&workload.source, driver)?;
            return Ok(Self { context_ready, ..Self::on_device(workload, driver, plan)? });
        }
        let backend = Backend::Host(workload.source.graph("the host device")?);
        Ok(Self { workload, backend, results: Results::default(), context_ready: Instant::now() })
    }

    pub fn on_device(workload: &'a Workload, driver: &dyn Driver, plan: Cow<'a, [u8]>) -> Result<Self> {
        let parsed = Plan::parse(&plan)?;
        let mut network = load(driver, &parsed)?;
        let sizes = network.prepare(workload)?;
        let room = |info: TensorInfo| (vec![0; info.packed_bytes()], info.shape());
        let (outputs, shapes) = parsed.outputs().map(|port| room(port.region.info)).unzip();
        let (backend, results) =
            (Backend::Device { network, plan, sizes }, Results { outputs, shapes, overflow: None });
        Ok(Self { workload, backend, results, context_ready: Instant::now() })
    }

    pub fn device_name(&self) -> &str {
        match &self.backend {
            Backend::Host(_) => "host",
            Backend::Device { network, .. } => &network.device().name,
        }
    }

    /// Writes the inputs, runs, and reads the outputs.
    pub fn run(&mut self) -> Result<()> {
        match &mut self.backend {
            Backend::Host(graph) => {
                let run = graph.run_on_host_with_shapes(&self.workload.first_inputs(graph)?)?;
                self.results = Results { outputs: run.outputs, shapes: run.shapes, overflow: run.overflow };
                Ok(())
            }
            Backend::Device { network, sizes, .. } => network.run_once(self.workload, sizes, &mut self.results),
        }
    }
}
