//! Whether a branch or a loop is decided while compiling or at run time, where both are possible.
//!
//! A condition that follows from a small input can be compiled in, and a long loop of a known length can be unrolled.
//! Run time is better, since the input stays free and the plan small. But it asks more of the model: both branches
//! must be supported, their results must have one shape, and nothing may need those as constants. That shows only
//! later, so an import that has made such a choice and fails is done once more, deciding all that it can.

use std::cell::Cell;

use super::ImportOptions;
use crate::{Error, Model};

const DEFAULT_MAX_TURNS: u32 = 100_000;

#[derive(Default)]
pub(super) struct Conditions {
    decides_early: bool,
    had_choice: Cell<bool>,
}

impl Conditions {
    /// Calls `import` once or twice.
    pub fn import(import: impl Fn(&Self) -> Result<Model, Error>) -> Result<Model, Error> {
        let late = Self::default();
        match import(&late) {
            Err(_) if late.had_choice.get() => import(&Self { decides_early: true, ..Self::default() }),
            outcome => outcome,
        }
    }

    /// Whether something that could be decided now is left to run time.
    pub fn defers(&self) -> bool {
        self.had_choice.set(true);
        !self.decides_early
    }
}

impl ImportOptions {
    /// Turns are counted in an `I32` on the device.
    pub(super) fn turn_limit(&self) -> u32 {
        self.max_turns.map_or(DEFAULT_MAX_TURNS, |turns| turns.min(i32::MAX as usize) as u32)
    }
}
