//! A queue's tuning results and their file.

use std::{path::PathBuf, sync::Mutex, time::Duration};

use bamako::Tuner;

use crate::{
    arguments::{enum_value, lock, nonzero, path},
    log::LogLevel,
    queue::{Queue, QueueOptions, TuningMode},
    status::Result,
};

/// cbindgen:ignore
pub struct Tuning {
    mode: bamako::TuningMode,
    budget: Option<Duration>,
    file: Option<PathBuf>,
    results: Mutex<bamako::Tuning>,
}

impl Tuning {
    /// # Safety
    /// The contract.
    pub unsafe fn new(options: &QueueOptions) -> Result<Self> {
        let mode = match enum_value(TuningMode::from_repr, options.tuning_mode, "tuning mode")? {
            TuningMode::None => bamako::TuningMode::None,
            TuningMode::Rapid => bamako::TuningMode::Rapid,
            TuningMode::Normal => bamako::TuningMode::Normal,
            TuningMode::Exhaustive => bamako::TuningMode::Exhaustive,
        };
        // SAFETY: the contract.
        let file = unsafe { path(options.tuning_file) }.map(PathBuf::from);
        let results = file.as_ref().map(bamako::Tuning::load_or_default).transpose()?.unwrap_or_default();
        Ok(Self {
            mode,
            budget: nonzero(options.tuning_budget_ms).map(Duration::from_millis),
            file,
            results: results.into(),
        })
    }

    #[cfg(feature = "models")]
    pub fn has_file(&self) -> bool {
        self.file.is_some()
    }
}

impl Queue {
    /// Lets `search` add to the results, each of which goes to the file as soon as it is found.
    pub fn tune<T>(&self, search: impl FnOnce(&mut Tuner, &mut bamako::Tuning) -> Result<T>) -> Result<T> {
        let Tuning { mode, budget, file, results } = &self.tuning;
        let mut tuner = Tuner::new(&self.inner, *mode).progress(|step| {
            if !step.task.is_empty() {
                self.log.write(LogLevel::Info, format_args!("tuning {}/{}: {}", step.done + 1, step.total, step.task));
            }
        });
        tuner = budget.iter().copied().fold(tuner, Tuner::budget);
        tuner = file.iter().fold(tuner, Tuner::save_to);
        let mut results = lock(results);
        let mut extended = results.clone();
        let found = search(&mut tuner, &mut extended)?;
        *results = extended;
        Ok(found)
    }
}
