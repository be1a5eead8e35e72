//! `bamako._native`, the extension module of the Python package. `docs/python.md` is the package's manual.
//!
//! The package in `bamako/` holds all that a user sees: signatures, docstrings, exception classes and the conversion
//! of arrays. This module takes plain bytes and shapes from it, and does its work with the GIL released.
//!
//! - `compile` turns a file and its `options` into a plan, and `ports` describes that plan.
//! - `backend` runs a plan, on OpenCL or on OpenGL ES.
//! - `network` holds the classes that Python calls, and `errors` lets neither an error nor a panic get lost on the way.
//!
//! The same library holds the command and both plugins, so that a wheel has one copy of the code that they all share.
#![cfg(feature = "extension")]
#![deny(unsafe_code)]

mod arrays;
mod backend;
mod compile;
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
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::network::{Job, Network};
    use crate::{
        backend::{self, APIS, Device},
        errors::without_gil,
        options::choose,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn devices(py: Python, api: &str) -> PyResult<Vec<Device>> {
        without_gil(py, || backend::devices(choose("api", api, &APIS)?))
    }

    #[pyfunction]
    fn command(py: Python, command_line: Vec<OsString>) -> PyResult<u8> {
        without_gil(py, || Ok(bamako_cli::run(command_line)))
    }
}
