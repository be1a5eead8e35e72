//! Outputs whose shapes a run decides.
//!
//! Such a plan has one more output, which the application does not see: the report, with the present lengths and with
//! flags for the bounds that were passed. It is copied back with the other outputs, so it costs no further wait.

use bamako_core::{Plan, plan::SizeWord};

use super::{Job, Network, PortKey};
use crate::Result;

/// A [`SizeWord`] that does not borrow the plan.
pub(super) enum OwnedWord {
    Length { output: usize, axis: usize },
    Failure(Box<str>),
    Overflow(Box<str>),
}

impl OwnedWord {
    pub fn all(plan: &Plan) -> Vec<Self> {
        let own = |word| match word {
            SizeWord::Length { output, axis } => Self::Length { output, axis },
            SizeWord::Failure(message) => Self::Failure(message.into()),
            SizeWord::Overflow(message) => Self::Overflow(message.into()),
            _ => Self::Failure("the plan reports a size that this runtime does not know".into()),
        };
        plan.size_words().map(own).collect()
    }

    pub fn borrowed(&self) -> SizeWord<'_> {
        match self {
            &Self::Length { output, axis } => SizeWord::Length { output, axis },
            Self::Failure(message) => SizeWord::Failure(message),
            Self::Overflow(message) => SizeWord::Overflow(message),
        }
    }

    /// The axis, if it is a length of this output.
    pub fn axis_of(&self, wanted: usize) -> Option<usize> {
        match *self {
            Self::Length { output, axis } if output == wanted => Some(axis),
            _ => None,
        }
    }
}

impl Network {
    /// The axes of an output whose lengths each run decides. Its description has their bounds, and
    /// [`Output::shape`](super::Output::shape) their present lengths.
    pub fn bounded_axes<K: PortKey>(&self, output: K) -> Result<impl Iterator<Item = usize> + use<'_, K>> {
        let index = output.find("output", &mut self.outputs().map(|(name, _)| name))?;
        let is_reported = move |axis| self.results[0].words.iter().any(|word| word.axis_of(index) == Some(axis));
        let port = &self.outputs[index];
        Ok((0..port.info.rank()).filter(move |&axis| port.lengths.get(axis).is_some() || is_reported(axis)))
    }

    /// A message if the latest run had more rows than `max_rows` allows, and so kept only the best.
    pub fn overflow(&self) -> Result<Option<&str>> {
        self.results[self.latest].check()
    }
}

impl Job {
    /// [`Network::overflow`] for this run, which it waits for.
    pub fn overflow(&self) -> Result<Option<&str>> {
        self.results.check()
    }
}
