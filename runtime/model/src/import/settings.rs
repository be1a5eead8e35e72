//! Whether the ends of a slice, a `k` or a scatter's indices stay inputs, or are compiled in.
//!
//! They stay inputs if the operators behind them can all work with the run-time lengths that this gives. Only a walk
//! can tell, so a model that fails is imported once more with their values compiled in.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use crate::{Error, ImportOptions, Model};

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    are_compiled_in: bool,
    /// Whether a walk has asked, without which a second one would end alike.
    matter: Arc<AtomicBool>,
}

impl Settings {
    pub fn stay_inputs(&self) -> bool {
        self.matter.store(true, Ordering::Relaxed);
        !self.are_compiled_in
    }
}

pub(super) fn in_either_way(
    options: &ImportOptions,
    import: impl Fn(&ImportOptions) -> Result<Model, Error>,
) -> Result<Model, Error> {
    let mut options = ImportOptions { settings: Settings::default(), ..options.clone() };
    match import(&options) {
        Err(error) if !error.is_out_of_memory() && options.settings.matter.load(Ordering::Relaxed) => {
            options.settings.are_compiled_in = true;
            import(&options)
        }
        outcome => outcome,
    }
}
