//! The functions that ONNX Runtime calls. Each of its three objects is a struct of callbacks with our own state behind it,
//! so a pointer to the one is a pointer to the whole.

mod factory;
mod session;

use std::ffi::CStr;

const NAME: &CStr = c"BamakoExecutionProvider";
