//! Built programs: in memory, on disk and in a plan.
//!
//! A program is known by its source. It is looked for in this order: in memory, as the plan's own binary, and in the cache
//! folder. Only then is the source compiled. The folder's files are those of the OpenCL back end.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    path::PathBuf,
};

use bamako::{
    Plan,
    backend::{ProgramFolder, ProgramStore},
    core::plan::{Action, Program, Step},
    plan_parts::with_programs,
};

use crate::{
    Context, Device, Result,
    driver::{Current, ProgramName},
    network::check_api,
};

pub(crate) struct ProgramCache {
    built: RefCell<HashMap<String, ProgramName>>,
    folder: Option<ProgramFolder>,
    built_from_source: Cell<usize>,
}

impl ProgramCache {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { built: RefCell::default(), folder: folder.map(ProgramFolder), built_from_source: Cell::new(0) }
    }

    pub fn delete_all(&self, gl: &Current) {
        self.built.take().into_values().for_each(|program| gl.delete_program(program));
    }
}

/// A context's programs. Each source is compiled once.
#[derive(Clone, Copy, Debug)]
pub struct Programs<'a>(pub(crate) &'a Context);

/// The programs of a plan, in its order.
pub(crate) struct Built {
    pub programs: Vec<ProgramName>,
    /// How many came with a binary that this driver cannot use.
    pub stale_binaries: usize,
}

impl Programs<'_> {
    /// How many programs this context has compiled from source. A warm start has none.
    pub fn built_from_source(self) -> usize {
        self.0.0.programs.built_from_source.get()
    }

    /// The plan with this driver's binaries in it, so that loading it compiles nothing. The sources stay, as a fallback.
    ///
    /// # Safety
    /// As for [`Network::load`](crate::Network::load).
    #[expect(unsafe_code)]
    pub unsafe fn embed(self, plan_bytes: Vec<u8>) -> Result<Vec<u8>> {
        let (plan, gl, identity) = (Plan::parse(&plan_bytes)?, self.0.0.driver.enter()?, self.0.driver().identity());
        check_api(&plan)?;
        let built = self.build(&gl, &plan.programs().collect::<Vec<_>>(), &plan.steps().collect::<Vec<_>>())?;
        let with_binary = |(program, name): (Program, _)| (program.source.to_owned(), gl.binary_of(name));
        let parts: Vec<_> = plan.programs().zip(built.programs).map(with_binary).collect();
        let programs: Vec<_> = parts.iter().map(|(source, binary)| record(source, binary, &identity)).collect();
        Ok(with_programs(plan_bytes, &programs)?)
    }

    /// All builds are started before the first is waited for, so that a driver can use several cores.
    pub(crate) fn build(self, gl: &Current, wanted: &[Program], steps: &[Step]) -> Result<Built> {
        let (cache, device) = (&self.0.0.programs, self.0.driver());
        let (identity, mut built) = (device.identity(), cache.built.borrow_mut());
        let (mut building, mut stale_binaries) = (Vec::new(), 0);
        for (index, program) in wanted.iter().enumerate() {
            let is_for_us = program.built_by == identity;
            if built.contains_key(program.source) {
                stale_binaries += usize::from(!is_for_us && !program.binary.is_empty());
                continue;
            }
            let own = is_for_us.then(|| gl.program_from(program.binary)).flatten();
            stale_binaries += usize::from(own.is_none() && !program.binary.is_empty());
            let stored = || gl.program_from(&cache.folder.as_ref()?.read(&record(program.source, &[], &identity))?);
            match own.or_else(stored) {
                Some(name) => drop(built.insert(program.source.into(), name)),
                None => building.push((index, gl.start_building(&with_quirks(program.source, device)))),
            }
        }
        let mut failure = Ok(());
        for (index, started) in building {
            let source = wanted[index].source;
            match started.and_then(|started| gl.finish_building(started, shader_name(steps, index))) {
                Ok(name) => {
                    cache.built_from_source.set(cache.built_from_source.get() + 1);
                    built.insert(source.into(), name);
                    self.store(gl, source, name);
                }
                Err(cause) => failure = failure.and(Err(cause)),
            }
        }
        failure
            .map(|()| Built { programs: wanted.iter().map(|program| built[program.source]).collect(), stale_binaries })
    }

    /// The cache only saves time, so failures are ignored.
    fn store(self, gl: &Current, source: &str, name: ProgramName) -> Option<()> {
        let folder = self.0.0.programs.folder.as_ref()?;
        let binary = Some(gl.binary_of(name)).filter(|binary| !binary.is_empty())?;
        folder.write(&record(source, &binary, &self.0.driver().identity())).ok()
    }
}

fn record<'a>(source: &'a str, binary: &'a [u8], identity: &'a str) -> Program<'a> {
    let mut record = Program::new(source, "");
    (record.binary, record.built_by) = (binary, identity);
    record
}

/// The name under which a step launches the program with this index.
fn shader_name<'a>(steps: &[Step<'a>], index: usize) -> &'a str {
    let entry = |step: &Step<'a>| match &step.action {
        Action::Launch(program, kernel) if *program as usize == index => Some(kernel.entry),
        _ => None,
    };
    steps.iter().find_map(entry).unwrap_or_default()
}

/// A plan may be for any driver, so what only one needs is defined here, behind the line with the version.
fn with_quirks(source: &str, device: &Device) -> String {
    // llvmpipe's packHalf2x16 rounds toward zero, which shrinks every result of a deep network.
    if device.is_software() { source.replacen('\n', "\n#define TRUNCATES_HALVES\n", 1) } else { source.into() }
}
