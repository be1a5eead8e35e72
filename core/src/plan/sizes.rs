//! What a run finds out about sizes. Its steps write a vector of `I32`, the *report*, and the plan says what each word
//! of it means.

use super::{
    Port,
    codec::{Record, Sink, take},
};
use crate::Shape;

/// The meaning of one word of the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SizeWord<'a> {
    /// The present length of an output's axis. The output's port has the bound.
    Length {
        /// The output's number.
        output: usize,
        /// The axis.
        axis: usize,
    },
    /// Unless the word is 0, the run has failed with this message.
    Failure(&'a str),
    /// Unless the word is 0, the run has left rows out, as it was compiled to. The message says where.
    Overflow(&'a str),
}

/// A plan's report.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SizeReport<'a> {
    /// Where it lies, which is an output buffer that no output has.
    pub port: Port<'a>,
    /// The meaning of each word.
    pub words: &'a [SizeWord<'a>],
}

impl<'a> SizeReport<'a> {
    /// A report with these words.
    pub const fn new(port: Port<'a>, words: &'a [SizeWord<'a>]) -> Self {
        Self { port, words }
    }
}

/// What one run's report says about one output.
#[doc(hidden)] // For the runtime and the host reference.
#[derive(Clone, Copy, Debug)]
pub struct Findings<'a> {
    pub shape: Shape,
    pub failure: Option<&'a str>,
    pub overflow: Option<&'a str>,
}

impl<'a> Findings<'a> {
    /// `output` is its number, and `bound` the shape of its port.
    pub fn read(words: impl Iterator<Item = SizeWord<'a>>, report: &[u8], output: usize, bound: Shape) -> Self {
        let mut found = Self { shape: bound, failure: None, overflow: None };
        for (word, &bytes) in words.zip(report.as_chunks().0) {
            let value = u32::from_le_bytes(bytes) as usize;
            match word {
                SizeWord::Length { output: own, axis } if own == output && bound.get(axis) > Some(&value) => {
                    found.shape = found.shape.with_extent(axis, value).unwrap_or(bound);
                }
                SizeWord::Failure(message) if value != 0 => _ = found.failure.get_or_insert(message),
                SizeWord::Overflow(message) if value != 0 => _ = found.overflow.get_or_insert(message),
                _ => {}
            }
        }
        found
    }
}

impl<'a> Record<'a> for SizeWord<'a> {
    fn put(&self, sink: &mut Sink) {
        match *self {
            Self::Length { output, axis } => {
                0u8.put(sink);
                output.put(sink);
                axis.put(sink);
            }
            Self::Failure(message) | Self::Overflow(message) => {
                (if matches!(self, Self::Failure(_)) { 1u8 } else { 2 }).put(sink);
                message.put(sink);
            }
        }
    }

    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        match take::<u8>(bytes)? {
            0 => Some(Self::Length { output: take(bytes)?, axis: take(bytes)? }),
            1 => take(bytes).map(Self::Failure),
            2 => take(bytes).map(Self::Overflow),
            _ => None,
        }
    }
}
