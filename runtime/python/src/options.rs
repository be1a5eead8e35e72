//! The keyword arguments of `bamako.load`, whose docstring explains them.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use bamako::{Api, Priority, TuningMode};
use bamako_model::{GivenInput, ImportOptions, Precision, Weights};
use pyo3::prelude::*;

use crate::{
    arrays::View,
    backend::{self, APIS, Driver, Settings},
    errors::{ArgumentError, Error, Result},
    stages::{Detector, Frame},
};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    api: String,
    device: Option<String>,
    cache_dir: Option<PathBuf>,
    timeout: Option<f64>,
    priority: Option<String>,
    pub keep_plan: bool,

    signature: Option<String>,
    outputs: Vec<String>,
    shapes: BTreeMap<String, Vec<usize>>,
    dims: BTreeMap<String, usize>,
    bounds: BTreeMap<String, usize>,
    max_length: Option<usize>,
    max_rows: Option<usize>,
    max_turns: Option<usize>,
    state: Vec<(String, String)>,
    cache: bool,
    keep_state: bool,
    pub frame: Option<Frame>,
    pub detect: Option<Detector>,

    precision: String,
    keep_f32: Vec<String>,
    weight_bits: Option<u8>,
    winograd: bool,
    tune: Option<String>,
    pub tuning: Option<PathBuf>,
    tuning_budget: Option<f64>,
}

impl Options {
    /// Reads a dictionary. A value of the wrong type is an `ArgumentError` that names its option.
    pub fn of(options: &Bound<PyAny>) -> PyResult<Self> {
        options.extract().map_err(|mut error: PyErr| {
            // PyO3 wraps the reason in one exception for each struct, which ends in the field's name.
            let mut fields = Vec::new();
            while let Some(cause) = error.cause(options.py()) {
                fields.extend(error.value(options.py()).to_string().rsplit('.').next().map(String::from));
                error = cause;
            }
            ArgumentError::new_err(format!("the option `{}` is wrong: {}", fields.join("."), error.value(options.py())))
        })
    }

    pub fn api(&self) -> Result<Api> {
        choose("api", &self.api, &APIS)
    }

    pub fn open_driver(&self) -> Result<Arc<dyn Driver>> {
        let priorities = [("low", Priority::Low), ("medium", Priority::Medium), ("high", Priority::High)];
        let settings = Settings {
            device: self.device.clone(),
            cache_dir: self.cache_dir.clone(),
            timeout: duration("timeout", self.timeout)?,
            priority: self.priority.as_ref().map(|name| choose("priority", name, &priorities)).transpose()?,
        };
        backend::open(self.api()?, settings)
    }

    pub fn for_import(&self, examples: &[View]) -> Result<ImportOptions> {
        let mut options = ImportOptions::default();
        for example in examples {
            options.inputs.push(GivenInput::new(example.info()?).with_data(bamako::host_memory::copy(example.bytes)?));
        }
        options.signature = self.signature.clone();
        options.outputs = self.outputs.clone();
        options.shapes.extend(self.shapes.clone());
        options.dimensions.extend(self.dims.clone());
        options.bounds.extend(self.bounds.clone());
        (options.max_length, options.max_rows, options.max_turns) = (self.max_length, self.max_rows, self.max_turns);
        (options.state, options.cache, options.keep_state) = (self.state.clone(), self.cache, self.keep_state);
        Ok(options)
    }

    pub fn for_compiling(&self) -> Result<bamako_model::Options> {
        let mut options = bamako_model::Options::default();
        options.precision = choose("precision", &self.precision, &[("f32", Precision::F32), ("f16", Precision::F16)])?;
        options.keep_f32 = self.keep_f32.clone();
        options.no_winograd = !self.winograd;
        if let Some(bits) = self.weight_bits {
            options.weights = choose("weight_bits", &bits.to_string(), &[("8", Weights::Int8), ("4", Weights::Int4)])?;
        }
        Ok(options)
    }

    pub fn tuning_mode(&self) -> Result<TuningMode> {
        let modes: Vec<_> = TuningMode::ALL.iter().map(|&mode| (mode.name(), mode)).collect();
        self.tune.as_ref().map_or(Ok(TuningMode::None), |name| choose("tune", name, &modes))
    }

    pub fn tuning_budget(&self) -> Result<Option<Duration>> {
        duration("tuning_budget", self.tuning_budget)
    }
}

/// The value that an option's text names.
pub fn choose<T: Copy>(option: &str, given: &str, choices: &[(&str, T)]) -> Result<T> {
    choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(given)).map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        Error::argument(format!("{option} must be one of {}, and not `{given}`", names.join(", ")))
    })
}

/// An infinite time is no limit at all.
pub fn duration(option: &str, seconds: Option<f64>) -> Result<Option<Duration>> {
    match seconds {
        Some(seconds) if seconds >= 0.0 => Ok(Duration::try_from_secs_f64(seconds).ok()),
        Some(seconds) => Err(Error::argument(format!("{option} must be 0 seconds or more, and not {seconds}"))),
        None => Ok(None),
    }
}
