//! Built programs: in memory, on disk and as bytes.
//!
//! A program is known by its source and options. It is looked for in this order: in memory, as the plan's own binary,
//! among the imported binaries, and in the cache folder. Only then is the source compiled. Each program has a lock of
//! its own, so different programs build in parallel, and threads that need the same one sleep.

mod bytes;
mod entry;
mod folder;

use std::{
    fmt,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use bamako_core::{Quirks, plan};

pub use folder::{Folder, Store};

use crate::{
    Error, Result,
    driver::{ClContext, Kernel, Program, Trust},
    sync::{lock, parallel_map},
};

/// A context's programs. Each source is compiled once for each set of options, however many threads ask for it.
pub struct Programs {
    context: Arc<ClContext>,
    store: Option<Arc<dyn Store>>,
    cached: Mutex<Vec<Arc<CachedProgram>>>,
    built_from_source: AtomicUsize,
    /// Held for each build, on a driver that cannot do two at once.
    build_lock: Option<Mutex<()>>,
}

struct CachedProgram {
    source: String,
    options: String,
    /// Locked while the program builds, so that other threads that need it sleep.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    program: Option<Program>,
    /// A binary from [`Programs::import`] that has not been needed yet.
    imported: Vec<u8>,
    /// The kernels that the stored binary covers, if the program was built from source.
    stored: Option<Vec<String>>,
}

/// Kernels of one program.
pub(crate) struct Kernels {
    pub kernels: Vec<Kernel>,
    /// Whether the program came with a binary that this driver cannot use.
    pub stale: bool,
}

impl Programs {
    pub(crate) fn new(context: &Arc<ClContext>, store: Option<Arc<dyn Store>>) -> Self {
        let build_lock = context.device.info().quirks.contains(Quirks::PARALLEL_BUILDS_CRASH).then(Mutex::default);
        Self {
            context: context.clone(),
            store,
            build_lock,
            cached: Mutex::default(),
            built_from_source: AtomicUsize::new(0),
        }
    }

    /// How many programs this context has compiled from source. A warm start has none.
    pub fn built_from_source(&self) -> usize {
        self.built_from_source.load(Ordering::Relaxed)
    }

    /// Forgets the programs in memory. Networks and functions keep theirs.
    pub fn clear(&self) {
        lock(&self.cached).clear();
    }

    /// For each program, the kernels of the steps that launch from it, in order. The programs build in parallel.
    pub(crate) fn kernels_of(
        &self,
        programs: &[plan::Program],
        steps: &[plan::Step],
        strict: bool,
        trust: Trust,
    ) -> Result<Vec<Kernels>> {
        let mut wanted: Vec<_> = programs.iter().map(|&program| (program, Vec::new())).collect();
        for step in steps {
            if let plan::Action::Launch(index, descriptor) = &step.action {
                wanted.get_mut(*index as usize).ok_or(Error::not_found("program", index))?.1.push(descriptor.entry);
            }
        }
        parallel_map(&wanted, |(program, entries)| self.kernels(program, entries, strict, trust)).into_iter().collect()
    }

    /// A new kernel for each of `entries`. If `strict`, the program's own binary must be usable.
    pub(crate) fn kernels(
        &self,
        wanted: &plan::Program,
        entries: &[&str],
        strict: bool,
        trust: Trust,
    ) -> Result<Kernels> {
        let Some(name) = entries.first() else { return Ok(Kernels { kernels: Vec::new(), stale: false }) };
        let cached = self.find_or_add(wanted);
        let mut state = lock(&cached.state);
        let _building = self.build_lock.as_ref().map(lock);
        // Every binary here has passed its checksum, and names this driver.
        let load = |binary: &[u8]| Program::from_binary(&self.context, name, binary, wanted.options, trust).ok();

        let mut own_is_usable = self.can_use(wanted);
        if own_is_usable && state.program.is_none() {
            state.program = load(wanted.binary);
            own_is_usable = state.program.is_some();
        }
        if strict && !own_is_usable {
            return Err(Error::StaleBinary { built_by: wanted.built_by.into() });
        }
        let imported = std::mem::take(&mut state.imported);
        let known = state.program.take().or_else(|| load(&self.saved_binary(wanted, imported)?));
        let program = match known {
            Some(program) => program,
            None => {
                let program = Program::from_source(&self.context, name, wanted.source, wanted.options)?;
                self.built_from_source.fetch_add(1, Ordering::Relaxed);
                state.stored = Some(Vec::new());
                program
            }
        };
        let program = state.program.insert(program);
        let kernels = entries.iter().map(|entry| program.kernel(entry)).collect::<Result<_>>()?;
        self.keep(wanted, entries, &mut state);
        Ok(Kernels { kernels, stale: !own_is_usable && !wanted.binary.is_empty() })
    }

    /// The imported binary if there is one, or else that in the cache folder.
    fn saved_binary(&self, wanted: &plan::Program, imported: Vec<u8>) -> Option<Vec<u8>> {
        if !imported.is_empty() {
            return Some(imported);
        }
        self.store.as_ref()?.read(&self.record(wanted.source, wanted.options, &[]))
    }

    fn find_or_add(&self, program: &plan::Program) -> Arc<CachedProgram> {
        let mut cached = lock(&self.cached);
        if let Some(known) = cached.iter().find(|it| it.options == program.options && it.source == program.source) {
            return known.clone();
        }
        let (source, options) = (program.source.into(), program.options.into());
        let new = Arc::new(CachedProgram { source, options, state: Mutex::default() });
        cached.push(new.clone());
        new
    }

    fn can_use(&self, program: &plan::Program) -> bool {
        !program.binary.is_empty() && program.built_by == self.context.device.identity()
    }

    fn record<'a>(&'a self, source: &'a str, options: &'a str, binary: &'a [u8]) -> plan::Program<'a> {
        let mut record = plan::Program::new(source, options);
        (record.binary, record.built_by) = (binary, self.context.device.identity());
        record
    }

    /// Writes the binary if it has gained kernels. The cache only saves time, so failures are ignored.
    fn keep(&self, wanted: &plan::Program, entries: &[&str], state: &mut State) -> Option<()> {
        let (store, stored) = (self.store.as_ref()?, state.stored.as_mut()?);
        let known = stored.len();
        for entry in entries {
            if !stored.iter().any(|name| name == entry) {
                stored.push(entry.to_string());
            }
        }
        let binary = (stored.len() > known).then(|| state.binary())?.ok()?;
        store.write(&self.record(wanted.source, wanted.options, &binary)).ok()
    }
}

impl State {
    fn binary(&self) -> Result<Vec<u8>> {
        self.program.as_ref().map_or_else(|| Ok(self.imported.clone()), Program::binary)
    }
}

impl fmt::Debug for Programs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Programs").field("built_from_source", &self.built_from_source).finish_non_exhaustive()
    }
}
