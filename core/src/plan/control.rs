//! Branches and loops: steps that mark which of the others run, and how often.
//!
//! They nest like brackets, in one of three forms:
//!
//! ```text
//! If ... Else ... EndIf        Loop ... While ... EndLoop        Repeat ... EndLoop
//! ```
//!
//! No step names a target, so no plan can jump out of its structure. Values leave a branch or a turn through ordinary
//! launches that copy them.

/// How deep branches and loops may nest.
const MAX_DEPTH: usize = 32;

/// A step that steers the run. A condition is the step's output: one `Bool`, which the host waits for and reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Control {
    /// Goes on if its condition holds, and otherwise behind its `Else`.
    If,
    /// An `If` whose condition follows from the dimensions, so that it needs no wait.
    IfSize {
        /// The index of the term that is not 0 if it holds.
        term: u32,
    },
    /// Ends the first branch.
    Else,
    /// Ends the second.
    EndIf,
    /// Starts a loop that its `While` ends.
    Loop {
        /// The number of its first turn. Those before it were unrolled.
        first_turn: u32,
        /// Starting the turn with this number, counted from 0, is an error.
        max_turns: u32,
    },
    /// Leaves the loop unless its condition holds.
    While,
    /// Starts a loop of a fixed length, which needs no wait.
    Repeat {
        /// At least 1.
        turns: u32,
    },
    /// Goes back to the start of the loop.
    EndLoop,
}

impl Control {
    /// Whether it has a condition, for which the host waits.
    pub const fn waits(self) -> bool {
        matches!(self, Self::If | Self::While)
    }

    /// Whether it is a branch on sizes that holds where the plan's terms have these values.
    #[doc(hidden)] // For the runtime and the host reference.
    pub fn holds_for(self, values: &[i64]) -> bool {
        matches!(self, Self::IfSize { term } if crate::size::SizeId(term).value(values) != 0)
    }

    /// What the step's operator is called.
    pub const fn name(self) -> &'static str {
        match self {
            Self::If | Self::IfSize { .. } => "if",
            Self::Else => "else",
            Self::EndIf => "end_if",
            Self::Loop { .. } => "loop",
            Self::While => "while",
            Self::Repeat { .. } => "repeat",
            Self::EndLoop => "end_loop",
        }
    }

    const fn opens(self) -> bool {
        matches!(self, Self::If | Self::IfSize { .. } | Self::Loop { .. } | Self::Repeat { .. })
    }

    /// The next step of the same branch or loop.
    const fn successor(self) -> Option<Self> {
        match self {
            Self::If | Self::IfSize { .. } => Some(Self::Else),
            Self::Else => Some(Self::EndIf),
            Self::Loop { .. } => Some(Self::While),
            Self::While | Self::Repeat { .. } => Some(Self::EndLoop),
            Self::EndIf | Self::EndLoop => None,
        }
    }

    /// Whether these are whole forms, each within at most one part of another.
    pub(super) fn are_nested(controls: &mut dyn Iterator<Item = Self>) -> bool {
        let mut expected = heapless::Vec::<Self, MAX_DEPTH>::new();
        for control in controls {
            let is_due = control.opens() || expected.pop() == Some(control);
            let has_room = control.successor().is_none_or(|next| expected.push(next).is_ok());
            if !is_due || !has_room || control == (Self::Repeat { turns: 0 }) {
                return false;
            }
        }
        expected.is_empty()
    }
}

/// A loop has come to its limit, which this holds, and its condition still holds.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)] // For the runtime.
pub struct TurnLimit(pub u32);

/// The loops that a run is in. Devices and the host reference both follow a plan's controls with it.
#[derive(Debug, Default)]
#[doc(hidden)] // For the runtime.
pub struct OpenLoops(heapless::Vec<OpenLoop, MAX_DEPTH>);

#[derive(Debug)]
struct OpenLoop {
    start: usize,
    turn: u32,
    limit: u32,
}

impl OpenLoops {
    /// Whether the run is in no loop.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Passes the control with the index `at`, whose condition, if it has one, `holds`. Returns the index of the control
    /// behind which the run goes on. `controls` are all of them in order, and are nested as a plan's are.
    pub fn pass(&mut self, controls: &[Control], at: usize, holds: bool) -> Result<usize, TurnLimit> {
        match (controls[at], self.0.last_mut()) {
            (Control::If | Control::IfSize { .. }, _) if !holds => return Ok(next_of_its_form(controls, at)),
            (Control::Else, _) => return Ok(next_of_its_form(controls, at)),
            (Control::Loop { first_turn, max_turns }, _) => self.enter(at, first_turn, max_turns),
            (Control::Repeat { turns }, _) => self.enter(at, 0, turns),
            (Control::While, _) if !holds => {
                self.0.pop();
                return Ok(next_of_its_form(controls, at));
            }
            (Control::While, Some(open)) if open.turn >= open.limit => return Err(TurnLimit(open.limit)),
            (Control::EndLoop, Some(open)) => {
                open.turn += 1;
                if open.turn < open.limit || matches!(controls[open.start], Control::Loop { .. }) {
                    return Ok(open.start);
                }
                self.0.pop();
            }
            _ => {}
        }
        Ok(at)
    }

    fn enter(&mut self, start: usize, turn: u32, limit: u32) {
        // There is room for as many as may nest.
        let _ = self.0.push(OpenLoop { start, turn, limit });
    }
}

/// The index of the next control of the same branch or loop.
fn next_of_its_form(controls: &[Control], at: usize) -> usize {
    let mut depth = 0;
    for (index, control) in controls.iter().enumerate().skip(at + 1) {
        if control.opens() {
            depth += 1;
        } else if depth == 0 {
            return index;
        } else if control.successor().is_none() {
            depth -= 1;
        }
    }
    at
}

#[cfg(test)]
mod tests {
    use super::Control::{self, *};

    #[test]
    fn only_whole_forms_are_nested() {
        let are_nested = |controls: &[Control]| Control::are_nested(&mut controls.iter().copied());
        let start = Loop { first_turn: 0, max_turns: 9 };
        assert!(are_nested(&[start, If, Else, Repeat { turns: 1 }, EndLoop, EndIf, While, EndLoop]));
        for broken in [
            &[If, EndIf][..],
            &[If, Else],
            &[EndLoop],
            &[start, EndLoop],
            &[start, If, While, Else, EndIf, EndLoop],
            &[Repeat { turns: 0 }, EndLoop],
            &[Repeat { turns: 2 }, While, EndLoop],
        ] {
            assert!(!are_nested(broken), "{broken:?}");
        }
        let deep: [Control; 66] = core::array::from_fn(|at| if at < 33 { Repeat { turns: 1 } } else { EndLoop });
        assert!(!are_nested(&deep) && are_nested(&deep[1..65]));
    }
}
