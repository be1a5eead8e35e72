//! The sizes that the caller decides, and what in a plan follows from them.

use super::{
    Action, BufferKind, Plan, PlanError, Port, Section,
    codec::{Record, Sink, take},
};
use crate::{
    Argument, MAX_TENSOR_BYTES, Slot,
    size::{Operation, SizeId, SizeTerm},
};

/// A size that may change from run to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dimension<'a> {
    /// What the model calls it.
    pub name: &'a str,
    /// The most that it can be. Memory is planned for this.
    pub bound: usize,
    /// Its present size. In a plan, that is the one with which a network starts.
    pub size: usize,
}

impl<'a> Dimension<'a> {
    /// A dimension that is `size` at present.
    pub const fn new(name: &'a str, bound: usize, size: usize) -> Self {
        Self { name, bound, size }
    }
}

/// What the value of a term decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)] // For the runtime and the plan writer.
pub enum SizeRole<'a> {
    /// The work-items of a launch along an axis of its grid.
    Grid { step: usize, axis: usize },
    /// A 32-bit word of a launch's scalar argument.
    Word { step: usize, argument: usize, word: usize },
    /// Bytes that are added to a launch's offset argument.
    Offset { step: usize, argument: usize },
    /// The length of an axis of an input.
    Input { port: usize, axis: usize },
    /// That of an output.
    Output { port: usize, axis: usize },
    /// That of a state tensor before a run.
    State { port: usize, axis: usize },
    /// The next `i64` of an input buffer that the runtime fills, and from which kernels read sizes as data.
    Table { slot: Slot },
    /// The size of a dimension after the run, which is how state grows.
    Next { dimension: usize },
    /// Unless it is 0, the run is refused with this message.
    Failure(&'a str),
}

/// One place at which a plan uses a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)] // For the runtime and the plan writer.
pub struct SizeUse<'a> {
    pub term: SizeId,
    pub role: SizeRole<'a>,
}

impl SizeRole<'_> {
    /// The step that it changes, if any.
    pub fn step(&self) -> Option<usize> {
        match *self {
            Self::Grid { step, .. } | Self::Word { step, .. } | Self::Offset { step, .. } => Some(step),
            _ => None,
        }
    }
}

impl<'a> Plan<'a> {
    /// The sizes that may change from run to run.
    pub fn dimensions(&self) -> impl Iterator<Item = Dimension<'a>> + use<'a> {
        self.records(Section::Dimensions)
    }

    /// The tensors that pass from one run to the next, each with room for its bounds.
    pub fn states(&self) -> impl Iterator<Item = Port<'a>> + use<'a> {
        self.records(Section::States)
    }

    /// The table of what is computed from the dimensions.
    #[doc(hidden)] // For the runtime and the command.
    pub fn size_terms(&self) -> impl Iterator<Item = SizeTerm> + use<'a> {
        self.records(Section::SizeTerms)
    }

    /// The uses of those terms. Those that change steps are in the order of the steps.
    #[doc(hidden)] // For the runtime and the command.
    pub fn size_uses(&self) -> impl Iterator<Item = SizeUse<'a>> + use<'a> {
        self.records(Section::SizeUses)
    }

    /// Returns the number of terms.
    pub(super) fn check_dimensions(&self) -> Result<u32, PlanError> {
        let is_in_range = |it: &Dimension| it.size <= it.bound && it.bound <= MAX_TENSOR_BYTES;
        let dimensions = self.count(Section::Dimensions, "dimension", is_in_range)? as usize;
        self.count(Section::States, "state", |port: &Port| self.holds(&port.region, &[BufferKind::State]))?;
        let mut earlier = 0;
        let terms = self.count(Section::SizeTerms, "size", |term: &SizeTerm| {
            earlier += 1;
            match *term {
                SizeTerm::Constant(_) => true,
                SizeTerm::Dimension(index) => index < dimensions,
                SizeTerm::Apply(_, a, b) => a.0.max(b.0) < earlier - 1,
            }
        })?;
        let (mut steps, mut table_bytes) = (self.steps().enumerate().peekable(), 0);
        self.count(Section::SizeUses, "use of a size", |used: &SizeUse| {
            while steps.next_if(|(index, _)| Some(*index) < used.role.step()).is_some() {}
            let kernel = match steps.peek() {
                Some((index, super::Step { action: Action::Launch(_, kernel), .. })) => {
                    Some(kernel).filter(|_| Some(*index) == used.role.step())
                }
                _ => None,
            };
            let argument_at = |index: usize| kernel.and_then(|kernel| kernel.arguments.get(index));
            let has_axis = |port: Option<Port>, axis: usize| port.is_some_and(|port| axis < port.region.info.rank());
            let exists = match used.role {
                SizeRole::Grid { axis, .. } => kernel.is_some() && axis < 3,
                SizeRole::Word { argument, word, .. } => {
                    matches!(argument_at(argument), Some(Argument::Scalar(bytes)) if word < bytes.len() / 4)
                }
                SizeRole::Offset { argument, .. } => matches!(argument_at(argument), Some(Argument::Offset(..))),
                SizeRole::Input { port, axis } => has_axis(self.inputs().nth(port), axis),
                SizeRole::Output { port, axis } => has_axis(self.outputs().nth(port), axis),
                SizeRole::State { port, axis } => has_axis(self.states().nth(port), axis),
                SizeRole::Table { slot } => {
                    table_bytes += size_of::<i64>();
                    self.buffer(slot).is_some_and(|it| it.kind == BufferKind::Input && it.bytes >= table_bytes)
                }
                SizeRole::Next { dimension } => dimension < dimensions,
                SizeRole::Failure(_) => true,
            };
            exists && used.term.0 < terms
        })?;
        Ok(terms)
    }
}

impl Record<'_> for SizeTerm {
    fn put(&self, sink: &mut Sink) {
        match *self {
            Self::Constant(value) => {
                0u8.put(sink);
                value.put(sink);
            }
            Self::Dimension(index) => {
                1u8.put(sink);
                index.put(sink);
            }
            Self::Apply(operation, a, b) => {
                (2 + operation as u8).put(sink);
                a.put(sink);
                b.put(sink);
            }
        }
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(match u8::take(bytes)? {
            0 => Self::Constant(take(bytes)?),
            1 => Self::Dimension(take(bytes)?),
            code => Self::Apply(*Operation::ALL.get(usize::from(code - 2))?, take(bytes)?, take(bytes)?),
        })
    }
}

impl<'a> Record<'a> for SizeRole<'a> {
    fn put(&self, sink: &mut Sink) {
        let (code, numbers): (u8, &[usize]) = match *self {
            Self::Grid { step, axis } => (0, &[step, axis]),
            Self::Word { step, argument, word } => (1, &[step, argument, word]),
            Self::Offset { step, argument } => (2, &[step, argument]),
            Self::Input { port, axis } => (3, &[port, axis]),
            Self::Output { port, axis } => (4, &[port, axis]),
            Self::State { port, axis } => (5, &[port, axis]),
            Self::Table { slot } => (6, &[slot.index()]),
            Self::Next { dimension } => (7, &[dimension]),
            Self::Failure(_) => (8, &[]),
        };
        code.put(sink);
        numbers.iter().for_each(|number| number.put(sink));
        if let Self::Failure(message) = self {
            message.put(sink);
        }
    }

    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        Some(match u8::take(bytes)? {
            0 => Self::Grid { step: take(bytes)?, axis: take(bytes)? },
            1 => Self::Word { step: take(bytes)?, argument: take(bytes)?, word: take(bytes)? },
            2 => Self::Offset { step: take(bytes)?, argument: take(bytes)? },
            3 => Self::Input { port: take(bytes)?, axis: take(bytes)? },
            4 => Self::Output { port: take(bytes)?, axis: take(bytes)? },
            5 => Self::State { port: take(bytes)?, axis: take(bytes)? },
            6 => Self::Table { slot: take(bytes)? },
            7 => Self::Next { dimension: take(bytes)? },
            8 => Self::Failure(take(bytes)?),
            _ => return None,
        })
    }
}
