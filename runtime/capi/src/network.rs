//! Loading and running plans.

use std::{
    ffi::{CString, c_char, c_void},
    fs,
    io::ErrorKind,
    mem::MaybeUninit,
    sync::{Mutex, MutexGuard},
};

use bamako::Plan;

use crate::{
    arguments::{self, array, c_string, lock, non_null, nonzero, path, text},
    log::{Log, LogLevel},
    queue::Queue,
    status::{Handle, Result, Status, create, destroy, guard, with},
};

/// A loaded plan. Writing inputs, binding, running and reading outputs allocate nothing.
pub struct Network {
    inner: Mutex<bamako::Network>,
    pub inputs: Vec<(CString, bamako::TensorInfo)>,
    pub outputs: Vec<(CString, bamako::TensorInfo)>,
    pub states: Vec<(CString, bamako::TensorInfo)>,
    pub dimensions: Vec<CString>,
    log: Log,
}

impl Handle for Network {
    const NAME: &str = "network";

    fn log(&self) -> Log {
        self.log
    }
}

/// How to load a plan.
#[repr(C)]
pub struct LoadOptions {
    pub struct_size: usize,
    /// Refuses a plan that lacks a binary for this driver, instead of compiling its sources.
    pub strict: bool,
    /// Names the network's runs in a profile.
    pub name: *const c_char,
    /// Refuses a network that needs more bytes than this, before anything is allocated.
    pub memory_budget: u64,
    /// Holds equal buffers of weights once among the context's networks that have this option. Different plans must also
    /// have been compiled with it.
    pub share_weights: bool,
    /// Room for later options. It must be zeros.
    pub reserved: [u8; 7],
}

arguments::growable!(LoadOptions first ended with memory_budget: u64);

impl Network {
    /// # Safety
    /// The contract, and the plan must be trusted.
    pub unsafe fn load(queue: &Queue, plan: &[u8], given: &LoadOptions) -> Result<Self> {
        arguments::refuse_later_options(&given.reserved)?;
        let mut options = bamako::LoadOptions::default().strict(given.strict).share_weights(given.share_weights);
        options = nonzero(given.memory_budget).into_iter().fold(options, bamako::LoadOptions::memory_budget);
        // SAFETY: the contract.
        options = unsafe { text(given.name) }?.into_iter().fold(options, bamako::LoadOptions::name);
        // SAFETY: the caller's promise.
        let inner = unsafe { bamako::Network::load_with(&queue.inner, &Plan::parse(plan)?, &options) }?;
        if let Some(stale) = nonzero(inner.stale_binaries()) {
            let message = format_args!("{stale} of the plan's binaries are for another driver; their sources stand in");
            queue.log.write(LogLevel::Warning, message);
        }
        let port = |(name, info): (&str, &bamako::TensorInfo)| (c_string(name), *info);
        let (inputs, outputs) = (inner.inputs().map(port).collect(), inner.outputs().map(port).collect());
        let states = inner.states().map(port).collect();
        let dimensions = inner.dimensions().map(|dimension| c_string(dimension.name)).collect();
        Ok(Self { inner: inner.into(), inputs, outputs, states, dimensions, log: queue.log })
    }

    pub fn lock(&self) -> MutexGuard<'_, bamako::Network> {
        lock(&self.inner)
    }
}

/// Loads a plan's bytes. A plan holds code, so it must come from a source that you trust. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_network_load(
    queue: Option<&Queue>,
    plan: *const c_void,
    bytes: usize,
    options: *const LoadOptions,
    network: Option<&mut MaybeUninit<*mut Network>>,
) -> Status {
    // SAFETY: the contract.
    create(queue, network, |queue| unsafe {
        Network::load(queue, array(plan.cast(), bytes, "plan")?, &arguments::options(options)?)
    })
}

/// The same for a plan's file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_network_load_file(
    queue: Option<&Queue>,
    file: *const c_char,
    options: *const LoadOptions,
    network: Option<&mut MaybeUninit<*mut Network>>,
) -> Status {
    create(queue, network, |queue| {
        // SAFETY: the contract.
        let (file, options) = unsafe { (non_null(path(file), "file")?, arguments::options(options)?) };
        let plan = fs::read(file).map_err(|error| {
            let status = if error.kind() == ErrorKind::OutOfMemory { Status::OutOfMemory } else { Status::Io };
            status.because(format!("{}: {error}", file.display()))
        })?;
        // SAFETY: the contract.
        unsafe { Network::load(queue, &plan, &options) }
    })
}

/// Finds an entry of the application's own in a plan. `value` then points into the plan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_plan_metadata(
    plan: *const c_void,
    bytes: usize,
    name: *const c_char,
    value: Option<&mut MaybeUninit<*const c_void>>,
    value_bytes: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard(Log::default(), || {
        let (value, value_bytes) = non_null(value.zip(value_bytes), "result")?;
        // SAFETY: the contract.
        let (plan, name) = unsafe { (array(plan.cast(), bytes, "plan")?, non_null(text(name)?, "name")?) };
        let found = Plan::parse(plan)?.metadata_value(name);
        let found = found.ok_or_else(|| Status::NotFound.because(format!("the plan has no entry `{name}`")))?;
        value.write(found.as_ptr().cast());
        value_bytes.write(found.len());
        Ok(())
    })
}

/// Seeds the random operators of the runs that follow, if there are any. A seed gives the same values on every run.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_set_seed(network: Option<&Network>, seed: u64) -> Status {
    with(network, |network| {
        network.lock().set_seed(seed);
        Ok(())
    })
}

/// Runs it on its present inputs, and waits for the outputs.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_run(network: Option<&Network>) -> Status {
    with(network, |network| Ok(network.lock().run()?))
}

/// Its submitted jobs still finish.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_destroy(network: Option<Box<Network>>) {
    destroy(network);
}
