//! Bamako's C API. `include/bamako.h` is generated from these files, so their comments are written for C programmers.
//!
//! Every function trusts a pointer that is not null to be what the header says. The `SAFETY` comments call that the
//! contract.

mod arguments;
mod context;
#[cfg(feature = "operators")]
mod frame;
#[cfg(feature = "operators")]
mod function;
mod import;
mod info;
mod job;
mod log;
#[cfg(feature = "models")]
mod model;
mod network;
#[cfg(feature = "operators")]
mod operator;
mod ports;
mod profile;
mod queue;
mod status;
mod tensor;
#[cfg(feature = "operators")]
mod tuning;

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn bamako_version() -> *const std::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), '\0').as_ptr().cast()
}
