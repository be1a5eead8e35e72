//! What the LiteRT delegate and the ONNX Runtime provider share. The runtime that loads a plugin is its *host*.
//!
//! A plugin describes its host's graph as a [`SourceGraph`](bamako_model::source::SourceGraph), and then has three steps:
//!
//! 1. [`Engine::new`] opens the device, with [`Settings`] from the host's options and the environment.
//! 2. [`Assignment::new`] decides which nodes to take. A host cannot take a node back, so each partition is imported once
//!    on trial, and whatever fails there is left to the host.
//! 3. A [`Runner`] compiles its partition for the shapes that it meets, and keeps the last few networks. So every network
//!    has fixed shapes, and a run is what it is in any application: write the inputs, wait once, read the outputs.
#![deny(unsafe_code)]

mod assignment;
mod engine;
mod error;
pub mod layout;
mod partition;
mod runner;
mod settings;
mod survey;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use assignment::{Assignment, Group, Policy};
pub use engine::{Contexts, Engine};
pub use error::{Error, Result, catch_panic, free};
pub use partition::{Partition, Port};
pub use runner::{HostInputs, Runner};
pub use settings::{Settings, Verbosity, choice, flag};

/// Locks something that stays usable after a panic, which [`catch_panic`] has reported by then.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
