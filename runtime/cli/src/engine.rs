//! What runs a model: a network on a device, or the host reference.

use std::{borrow::Cow, time::Instant};

use anyhow::{Context as _, Result, ensure};
use bamako::{Context, ContextOptions, DeviceInfo, Network, Plan, Tuner, Tuning, TuningMode};
use bamako_model::{Graph, Options, Precision, Shape};
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    UsageError,
    arguments::Settings,
    workload::{Source, Workload},
};

impl Settings {
    pub fn on_host(&self) -> bool {
        self.device.as_deref().is_some_and(|device| device.eq_ignore_ascii_case("host"))
    }

    pub fn context(&self) -> Result<Context> {
        ensure!(!self.on_host(), UsageError("this command needs an OpenCL device, which `host` is not"));
        let mut options = ContextOptions::default();
        if let Some(device) = &self.device {
            options = options.device(device);
        }
        let cache = self.cache_dir.clone().or_else(|| Some(dirs::cache_dir()?.join("bamako")));
        if let Some(folder) = cache.filter(|_| !self.no_cache) {
            options = options.cache_dir(folder);
        }
        Ok(Context::with_options(&options)?)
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
    pub fn tuned_options(&self, graph: &Graph, context: &Context) -> Result<Options> {
        if !self.is_tuning() {
            return self.options_for(graph, context.device());
        }
        let mut options = self.options()?;
        // A file that cannot be written is found out before the long search.
        self.tuning.as_ref().map(|path| options.tuning.save(path)).transpose()?;
        let style = ProgressStyle::with_template("tuning {bar:30} {pos}/{len} {elapsed} {wide_msg}")?;
        let bar = ProgressBar::no_length().with_style(style);
        let mut tuner = Tuner::new(context, self.tune.unwrap_or_default()).progress(|progress| {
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
        self.report_coverage(graph, context.device(), &options).map(|()| options)
    }

    /// The plan that `source` is, or that it compiles to on the context's device.
    pub fn plan<'a>(&self, source: &'a Source, context: &Context) -> Result<Cow<'a, [u8]>> {
        Ok(match source {
            Source::Plan(bytes) => {
                if self.is_tuning() || self.tuning.is_some() || self.precision != Precision::F32 {
                    eprintln!("note: a plan keeps the precision and tuning that it was compiled with");
                }
                bytes.into()
            }
            Source::Model(model) => model.graph().plan(context, &self.tuned_options(model.graph(), context)?)?.into(),
        })
    }
}

pub fn load(context: &Context, plan: &Plan) -> Result<Network> {
    // SAFETY: the plan was just compiled, or the user named its file, and `docs/cli.md` says that it must be trusted.
    let network = unsafe { Network::load(context, plan) }?;
    if network.stale_binaries() > 0 {
        eprintln!(
            "note: {} of the plan's binaries are for another driver; their sources were built",
            network.stale_binaries()
        );
    }
    Ok(network)
}

/// A model that is ready to run on its inputs.
pub struct Engine<'a> {
    workload: &'a Workload,
    pub backend: Backend<'a>,
    /// The bytes of each output of the latest run. Room for its bound may follow.
    pub outputs: Vec<Vec<u8>>,
    /// The shape of each.
    pub shapes: Vec<Shape>,
    /// The message if the latest run left rows out.
    pub overflow: Option<String>,
    /// When it had a context, before it compiled or loaded anything.
    pub context_ready: Instant,
}

pub enum Backend<'a> {
    Host(&'a Graph),
    Device {
        network: Box<Network>,
        plan: Cow<'a, [u8]>,
        /// Of the network's dimensions, in each run.
        sizes: Vec<usize>,
    },
}

impl<'a> Engine<'a> {
    pub fn new(workload: &'a Workload, settings: &Settings) -> Result<Self> {
        if !settings.on_host() {
            let context = settings.context()?;
            let context_ready = Instant::now();
            return Ok(Self {
                context_ready,
                ..Self::on_device(workload, &context, settings.plan(&workload.source, &context)?)?
            });
        }
        let backend = Backend::Host(workload.source.graph("the host device")?);
        let (outputs, shapes, overflow) = Default::default();
        Ok(Self { workload, backend, outputs, shapes, overflow, context_ready: Instant::now() })
    }

    pub fn on_device(workload: &'a Workload, context: &Context, plan: Cow<'a, [u8]>) -> Result<Self> {
        let mut network = Box::new(load(context, &Plan::parse(&plan)?)?);
        if let Some(seed) = workload.seed {
            network.set_seed(seed);
        }
        let asked: Vec<_> = network.dimensions().map(|dimension| workload.sizes.size_of(dimension.name)).collect();
        for (index, size) in asked.into_iter().enumerate() {
            size.map_or(Ok(()), |size| network.set_dimension(index, size))?;
        }
        for (index, shape) in workload.shapes.iter().enumerate() {
            shape.map_or(Ok(()), |shape| network.input(index)?.set_shape(&shape).map(drop))?;
        }
        let sizes = network.dimensions().map(|dimension| dimension.size).collect();
        let outputs = network.outputs().map(|(_, info)| vec![0; info.packed_bytes()]).collect();
        Ok(Self {
            workload,
            backend: Backend::Device { network, plan, sizes },
            outputs,
            shapes: Vec::new(),
            overflow: None,
            context_ready: Instant::now(),
        })
    }

    pub fn device_name(&self) -> &str {
        match &self.backend {
            Backend::Host(_) => "host",
            Backend::Device { network, .. } => &network.context().device().name,
        }
    }

    /// Writes the inputs, runs, and reads the outputs.
    pub fn run(&mut self) -> Result<()> {
        match &mut self.backend {
            Backend::Host(graph) => {
                let run = graph.run_on_host_with_shapes(&self.workload.first_inputs(graph)?)?;
                (self.outputs, self.shapes, self.overflow) = (run.outputs, run.shapes, run.overflow);
            }
            Backend::Device { network, sizes, .. } => {
                // State grows in each run, and the next is to be like this one.
                sizes.iter().enumerate().try_for_each(|(index, &size)| network.set_dimension(index, size))?;
                for index in 0..self.workload.shapes.len() {
                    let mut input = network.input(index)?;
                    input.write_bytes(self.workload.input(index, input.name(), input.info(), input.shape())?)?;
                }
                network.run()?;
                self.shapes.clear();
                for (index, bytes) in self.outputs.iter_mut().enumerate() {
                    network.output(index)?.read_bytes(bytes)?;
                    self.shapes.push(network.output(index)?.shape()?);
                }
                self.overflow = network.overflow()?.map(String::from);
            }
        }
        Ok(())
    }
}
