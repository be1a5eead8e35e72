//! The classes behind `bamako.Network` and `bamako.Job`.
//!
//! A whole call, from writing the inputs to reading the outputs, holds the network's lock, so threads can share one.
//! That lock is only ever taken with the GIL released, and so the two cannot deadlock.

use std::{
    os::fd::{IntoRawFd, RawFd},
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use bamako::{Plan, core::DeviceKind};
use pyo3::prelude::*;

use crate::{
    arrays::{Array, Lent, views},
    backend::{self, Driver, Engine, Outcome, PlanBytes, QueuedRun, name_of},
    compile::{Compiled, Remarks, Request, Source},
    errors::{Error, Result, without_gil},
    options::{Options, duration},
    ports::Ports,
    stages::Frame,
};

#[pyclass(frozen, module = "bamako._native")]
pub struct Network {
    driver: Arc<dyn Driver>,
    engine: Mutex<Box<dyn Engine>>,
    /// For saving and profiling.
    plan: Option<PlanBytes>,
    #[pyo3(get)]
    ports: Ports,
    #[pyo3(get)]
    remarks: Remarks,
}

#[pymethods]
impl Network {
    /// A `sibling` is the same model at other sizes, whose context and built programs this one shares.
    #[new]
    fn new(
        source: Source,
        options: &Bound<PyAny>,
        examples: Vec<Lent>,
        samples: Vec<Vec<Lent>>,
        progress: Py<PyAny>,
        sibling: Option<&Self>,
    ) -> PyResult<Self> {
        let (py, options, examples) = (options.py(), &Options::of(options)?, &views(&examples)?);
        let samples = &samples.iter().map(|sample| views(sample)).collect::<PyResult<Vec<_>>>()?;
        let request = Request { source: &source, options, examples, samples, progress: &progress };
        without_gil(py, || {
            let Compiled { driver, plan, mut remarks } = request.compile(sibling.map(|it| it.driver.clone()))?;
            let plan = Arc::new(plan);
            let (engine, ports) = (driver.load(&plan, None)?, Ports::of(&Plan::parse(&plan)?)?);
            if let stale @ 1.. = engine.stale_binaries() {
                remarks
                    .warnings
                    .push(format!("{stale} of the plan's binaries are for another driver, and were rebuilt"));
            }
            Ok(Self { driver, engine: engine.into(), plan: options.keep_plan.then_some(plan), ports, remarks })
        })
    }

    #[getter]
    fn device(&self) -> &str {
        &self.driver.device().name
    }

    #[getter]
    fn api(&self) -> &str {
        name_of(self.driver.device().api())
    }

    #[getter]
    fn is_software(&self) -> bool {
        self.driver.device().kind == DeviceKind::Cpu
    }

    fn run(&self, py: Python, inputs: Vec<Lent>) -> PyResult<Outcome> {
        let inputs = views(&inputs)?;
        self.with_engine(py, |engine| engine.run(&inputs))
    }

    fn submit(&self, py: Python, inputs: Vec<Lent>) -> PyResult<Job> {
        let inputs = views(&inputs)?;
        self.with_engine(py, |engine| engine.submit(&inputs).map(Job))
    }

    fn dimensions(&self, py: Python) -> PyResult<Vec<(String, usize, usize)>> {
        self.with_engine(py, |engine| Ok(engine.dimensions()))
    }

    fn set_dimension(&self, py: Python, name: &str, size: usize) -> PyResult<()> {
        self.with_engine(py, |engine| engine.set_dimension(name, size))
    }

    fn set_seed(&self, py: Python, seed: u64) -> PyResult<()> {
        self.with_engine(py, |engine| {
            engine.set_seed(seed);
            Ok(())
        })
    }

    fn set_crop(&self, py: Python, input: usize, crop: [u32; 4]) -> PyResult<[[f32; 3]; 2]> {
        self.with_engine(py, |engine| engine.set_crop(input, crop))
    }

    /// Returns the bytes of such a frame.
    fn set_frame(&self, py: Python, input: usize, frame: Frame) -> PyResult<usize> {
        self.with_engine(py, |engine| {
            let source = frame.source()?;
            engine.set_frame(input, source.geometry())?;
            Ok(source.info().map_err(bamako::Error::from)?.packed_bytes())
        })
    }

    fn read_state(&self, py: Python, index: usize) -> PyResult<Array> {
        self.with_engine(py, |engine| engine.read_state(index))
    }

    fn write_state(&self, py: Python, index: usize, array: Lent) -> PyResult<()> {
        let array = array.view()?;
        self.with_engine(py, |engine| engine.write_state(index, &array))
    }

    fn reset_state(&self, py: Python) -> PyResult<()> {
        self.with_engine(py, |engine| engine.reset_state())
    }

    /// Returns the table, its JSON and the Chrome trace.
    fn profile(&self, py: Python, inputs: Vec<Lent>, runs: usize) -> PyResult<(String, String, String)> {
        let inputs = views(&inputs)?;
        without_gil(py, || {
            let report = backend::profile(&*self.driver, self.plan()?, &inputs, runs)?;
            Ok((report.to_string(), report.to_json(), report.to_chrome_trace()))
        })
    }

    fn save(&self, py: Python, path: PathBuf, binaries: bool) -> PyResult<()> {
        without_gil(py, || {
            let plan = self.plan()?;
            let embedded = binaries.then(|| self.driver.with_binaries(plan)).transpose()?;
            Ok(bamako::write_atomically(&path, embedded.as_deref().unwrap_or(plan))?)
        })
    }
}

impl Network {
    fn with_engine<T: Send>(&self, py: Python, work: impl FnOnce(&mut dyn Engine) -> Result<T> + Send) -> PyResult<T> {
        without_gil(py, || work(&mut **self.engine.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    fn plan(&self) -> Result<&PlanBytes> {
        self.plan.as_ref().ok_or_else(|| Error::argument("the network was loaded with keep_plan=False"))
    }
}

#[pyclass(frozen, module = "bamako._native")]
pub struct Job(Box<dyn QueuedRun>);

#[pymethods]
impl Job {
    fn is_over(&self, py: Python) -> PyResult<bool> {
        without_gil(py, || Ok(self.0.is_over()))
    }

    /// The caller closes it.
    fn open_descriptor(&self, py: Python) -> PyResult<RawFd> {
        without_gil(py, || Ok(self.0.descriptor()?.into_raw_fd()))
    }

    fn wait(&self, py: Python, timeout: Option<f64>) -> PyResult<Outcome> {
        without_gil(py, || self.0.wait(duration("timeout", timeout)?))
    }
}
