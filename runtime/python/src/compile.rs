//! From a file, or its contents, to the bytes of a plan.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use bamako::{Plan, Progress, Tuner, Tuning, TuningMode, core::plan::MAGIC, host_memory};
use bamako_model::{Graph, Model, Precision};
use pyo3::{prelude::*, pybacked::PyBackedBytes};

use crate::{
    arrays::View,
    backend::{Driver, name_of},
    errors::{Error, Result, abandon},
    options::Options,
    stages,
};

#[derive(FromPyObject)]
pub enum Source {
    Contents(PyBackedBytes),
    Path(PathBuf),
}

/// All that `bamako.load` was given.
pub struct Request<'a> {
    pub source: &'a Source,
    pub options: &'a Options,
    /// The model's first inputs, which fix its dynamic dimensions.
    pub examples: &'a [View<'a>],
    /// Each holds all the inputs of one run.
    pub samples: &'a [Vec<View<'a>>],
    /// Is called with the tuner's `done`, `total` and `task`.
    pub progress: &'a Py<PyAny>,
}

pub struct Compiled {
    pub driver: Arc<dyn Driver>,
    pub plan: Vec<u8>,
    pub remarks: Remarks,
}

/// What the user may want to hear about a network.
#[derive(Clone, Default, IntoPyObject)]
pub struct Remarks {
    /// Whether the source was a plan already, so that most options had no effect.
    was_plan: bool,
    notes: Vec<String>,
    pub warnings: Vec<String>,
}

impl Request<'_> {
    /// Without a `driver`, it opens one. What is wrong with a model comes first, since that needs no device.
    pub fn compile(&self, driver: Option<Arc<dyn Driver>>) -> Result<Compiled> {
        let Self { source, options, .. } = *self;
        let driver = || driver.map_or_else(|| options.open_driver(), Ok);
        let (mut compiling, mode) = (options.for_compiling()?, options.tuning_mode()?);
        if let Some(plan) = source.plan()? {
            // This comes first, since the other back end's driver may well be missing.
            let (needed, given) = (Plan::parse(&plan)?.api(), options.api()?);
            if needed != given {
                let advice = format!("load it with api=\"{}\"", name_of(needed));
                return Err(Error::unsupported(format!("the plan is for {needed}, not {given}; {advice}")));
            }
            return Ok(Compiled { driver: driver()?, plan, remarks: Remarks { was_plan: true, ..Remarks::default() } });
        }

        let import = options.for_import(self.examples)?;
        let mut model = match source {
            Source::Contents(bytes) => Model::parse(host_memory::copy(bytes)?, &import)?,
            Source::Path(path) => Model::open(path, &import)?,
        };
        stages::add(&mut model, options.frame.as_ref(), options.detect.as_ref())?;
        let mut remarks = Remarks { notes: model.notes().map(String::from).collect(), ..Remarks::default() };
        let (graph, driver) = (model.into_graph(), driver()?);
        remarks.notes.extend(self.calibrate(&graph, &mut compiling)?);

        if mode != TuningMode::None {
            self.tune(&graph, driver.tuner(mode)?, &mut compiling)?;
        } else if let Some(file) = &options.tuning {
            compiling.tuning = Tuning::load(file)?;
        }
        if options.tuning.is_some() {
            let coverage = graph.tuning_coverage(driver.device(), &compiling)?;
            // After a search, it only means that the budget was short.
            let is_for_another = coverage.matches_nothing() && mode == TuningMode::None;
            let list = if is_for_another { &mut remarks.warnings } else { &mut remarks.notes };
            list.push(format!("on {}, {coverage}", driver.device().name));
        }
        Ok(Compiled { plan: graph.into_plan_for(driver.device(), &compiling)?, driver, remarks })
    }

    /// Returns a sentence for each layer that the samples keep in fp32.
    fn calibrate(&self, graph: &Graph, compiling: &mut bamako_model::Options) -> Result<Vec<String>> {
        if self.samples.is_empty() {
            return Ok(Vec::new());
        }
        if compiling.precision != Precision::F16 {
            return Err(Error::argument("calibrate needs precision=\"f16\""));
        }
        for sample in self.samples {
            for (array, ((name, bound), shape)) in sample.iter().zip(graph.inputs().zip(graph.input_shapes())) {
                let (given, wanted) = (array.info()?, bound.first_part(shape)?);
                if (given.data_type(), given.shape()) != (wanted.data_type(), wanted.shape()) {
                    return Err(Error::argument(format!("a sample for input `{name}` is {given}, and not {wanted}")));
                }
            }
        }
        let bytes: Vec<Vec<_>> = self.samples.iter().map(|sample| sample.iter().map(|it| it.bytes).collect()).collect();
        let kept = graph.calibrate(&bytes.iter().map(Vec::as_slice).collect::<Vec<_>>(), compiling)?;
        Ok(kept.iter().map(ToString::to_string).collect())
    }

    fn tune<'t>(&'t self, graph: &Graph, tuner: Tuner<'t>, compiling: &mut bamako_model::Options) -> Result {
        let mut tuner = tuner.progress(|Progress { done, total, task, .. }| {
            // Python looks at its signals in this call, so Ctrl-C ends the search too.
            if let Err(exception) = Python::attach(|py| self.progress.call1(py, (done, total, task)).map(drop)) {
                abandon(exception);
            }
        });
        if let Some(budget) = self.options.tuning_budget()? {
            tuner = tuner.budget(budget);
        }
        if let Some(file) = &self.options.tuning {
            compiling.tuning = Tuning::load_or_default(file)?;
            // A file that cannot be written is found out before the long search.
            compiling.tuning.save(file)?;
            tuner = tuner.save_to(file);
        }
        Ok(graph.tune(&mut tuner, compiling)?)
    }
}

impl Source {
    /// Its bytes, if it is a plan.
    fn plan(&self) -> Result<Option<Vec<u8>>> {
        Ok(match self {
            Self::Contents(bytes) if bytes.starts_with(MAGIC) => Some(host_memory::copy(bytes)?),
            Self::Path(path) if starts_like_a_plan(path) => {
                Some(fs::read(path).map_err(|cause| bamako_model::Error::Read { path: path.clone(), cause })?)
            }
            _ => None,
        })
    }
}

/// The importer reports a file that cannot be read. It also gets any pipe, which cannot be read twice.
fn starts_like_a_plan(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && &start == MAGIC
}
