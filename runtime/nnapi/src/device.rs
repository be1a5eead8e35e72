//! The library's one context. NNAPI has no object that could own it, and sharing it builds each program once.

use std::{
    env,
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
};

use bamako::{Context, ContextOptions, Profiler, SchedulerOptions};

use crate::error::{Result, log};

const PROFILE_EVENTS: usize = 1 << 16;

static DEVICE: Mutex<Option<Device>> = Mutex::new(None);

struct Device {
    context: Context,
    trace: Option<(Profiler, PathBuf)>,
}

/// Locks something that no panic can leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn context() -> Result<Context> {
    let mut device = lock(&DEVICE);
    if let Some(device) = &*device {
        return Ok(device.context.clone());
    }
    let path = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    let mut options = ContextOptions::default();
    if let Some(folder) = path("BAMAKO_CACHE_DIR") {
        options = options.cache_dir(folder);
    }
    let trace = path("BAMAKO_TRACE").map(|path| (Profiler::new(PROFILE_EVENTS), path));
    if let Some((profiler, _)) = &trace {
        options = options.scheduler(SchedulerOptions::default().profiler(profiler));
    }
    Ok(device.insert(Device { context: Context::with_options(&options)?, trace }).context.clone())
}

/// Writes the profile so far, if one was asked for.
pub fn write_trace() {
    if let Some(Device { trace: Some((profiler, path)), .. }) = &*lock(&DEVICE)
        && let Err(cause) = bamako::write_atomically(path, profiler.report().to_chrome_trace().as_bytes())
    {
        log(format_args!("cannot write the trace to {}: {cause}", path.display()));
    }
}
