//! `bamako._native`, the extension module of the Python package. `docs/python.md` is the package's manual.
//!
//! The package in `bamako/` holds all that a user sees: signatures, docstrings, exception classes and the conversion
//! of arrays. This module takes plain bytes and shapes from it, and does its work with the GIL released.
//!
//! - `compile` turns a file and its `options` into a plan, and `ports` describes that plan.
//! - `engine` runs a plan. It alone touches [`bamako::Network`].
//! - `network` holds the classes that Python calls, and `errors` lets neither an error nor a panic get lost on the way.
//!
//! The same library holds the command and both plugins, so that a wheel has one copy of the code that they all share.
#![cfg(feature = "extension")]
#![deny(unsafe_code)]

mod arrays;
mod compile;
mod engine;
mod errors;
mod network;
mod options;
mod ports;
mod stages;

// Linking the plugins makes this library export their entry points.
use bamako_delegate as _;
use bamako_onnxruntime as _;
use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::{ffi::OsString, path::PathBuf};

    use pyo3::prelude::*;

    use crate::errors::without_gil;
    #[pymodule_export]
    use crate::network::{Job, Network};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The fields of a `bamako.Device`.
    #[derive(IntoPyObject)]
    struct Device {
        name: String,
        target: String,
        platform: String,
        driver_version: String,
        library: PathBuf,
        compute_units: u64,
        capabilities: Vec<&'static str>,
    }

    #[pyfunction]
    fn devices(py: Python) -> PyResult<Vec<Device>> {
        let describe = |device: &bamako::Device| Device {
            name: device.info().name.to_string(),
            target: device.info().target.to_string(),
            platform: device.platform().into(),
            driver_version: device.driver_version().into(),
            library: device.library().into(),
            compute_units: device.info().compute_units as u64,
            capabilities: device.info().capabilities.iter_names().map(|(name, _)| name).collect(),
        };
        without_gil(py, || Ok(bamako::devices()?.iter().map(describe).collect()))
    }

    #[pyfunction]
    fn command(py: Python, command_line: Vec<OsString>) -> PyResult<u8> {
        without_gil(py, || Ok(bamako_cli::run(command_line)))
    }
}
