//! Bamako's C API. `include/bamako.h` is generated from these files, so their comments are written for C programmers.
//!
//! Each handle is a boxed Rust object that shares ownership of what it needs, so objects can be destroyed in any order.
//! A function that can fail runs its body through `status`, which turns an error or a panic into a status code and a
//! message for the thread; no panic reaches C. `arguments` checks the rest of what C passes. An enum comes as a number,
//! because an unknown value in a Rust enum is undefined behaviour, and an options struct starts with its size, so that
//! it can grow without breaking the ABI.
//!
//! Every function trusts a pointer that is not null to be what the header says. The `SAFETY` comments call that the
//! contract.

mod arguments;
mod context;
mod dimensions;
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
mod sizes;
#[cfg(feature = "models")]
mod stages;
mod state;
mod status;
mod tensor;
#[cfg(feature = "operators")]
mod tuning;

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn bamako_version() -> *const std::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), '\0').as_ptr().cast()
}
