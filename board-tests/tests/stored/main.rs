//! Plans, tuning files and cache entries: damaged, half written, and shared between processes.

#[path = "../../../runtime/tests/common/mod.rs"]
mod common;
mod mutation;
mod parsers;
mod processes;
