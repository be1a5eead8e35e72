//! What a run tells the host about sizes: the lengths of the outputs, and the checks that it failed.
//!
//! A run never stops early. A length that passes its bound is clamped so that every kernel stays inside its tensors,
//! and a word of the report says that the outputs mean nothing.

use std::collections::BTreeSet;

use bamako_core::{DataType, MAX_RANK, plan::SizeWord};
use bamako_kernels::{AxisSet, Binary, Value};

use super::{Sizes, symbols::MAX_ELEMENTS};
use crate::{Error, Graph, TensorId};

#[derive(Clone, Debug)]
pub(super) struct Check {
    /// A boolean scalar.
    happens: TensorId,
    message: String,
    is_failure: bool,
}

/// A vector of `I32` that a graph computes besides its outputs.
#[derive(Clone, Debug)]
pub(crate) struct Report {
    pub tensor: TensorId,
    /// The output and the axis of each of its first words. The checks follow.
    lengths: Vec<(usize, usize)>,
    checks: Vec<Check>,
}

impl Report {
    pub const NAME: &str = "run-time sizes";

    pub fn words<'a>(&'a self) -> impl Iterator<Item = SizeWord<'a>> {
        let check = |check: &'a Check| match check.is_failure {
            true => SizeWord::Failure(&check.message),
            false => SizeWord::Overflow(&check.message),
        };
        self.lengths
            .iter()
            .map(|&(output, axis)| SizeWord::Length { output, axis })
            .chain(self.checks.iter().map(check))
    }
}

impl Graph {
    /// The axes of the output with this number whose lengths each run decides. Its description has their bounds.
    pub fn bounded_axes(&self, output: usize) -> impl Iterator<Item = usize> {
        let lengths = self.report.iter().flat_map(|report| &report.lengths);
        lengths.filter(move |(own, _)| *own == output).map(|&(_, axis)| axis)
    }

    /// Fails each run in which a boolean holds. If it always holds, the model is invalid.
    pub(super) fn fail_if(&mut self, happens: TensorId, what: &str) -> Result<(), Error> {
        match self.exact_value(happens) {
            Some(1) => Err(Error::Invalid(what.into())),
            _ => self.check(happens, what, true),
        }
    }

    /// Tells the caller of each run in which a boolean holds that rows were left out.
    pub(super) fn overflow_if(&mut self, happens: TensorId, what: &str) -> Result<(), Error> {
        self.check(happens, what, false)
    }

    fn check(&mut self, happens: TensorId, what: &str, is_failure: bool) -> Result<(), Error> {
        if self.exact_value(happens) != Some(0) {
            let (happens, message) = (self.reshape(happens, &[])?, format!("node `{}`: {what}", self.current_layer()));
            self.sizes.checks.push(Check { happens, message, is_failure });
        }
        Ok(())
    }

    /// Marks where the checks of a branch will start.
    pub(crate) fn check_count(&self) -> usize {
        self.sizes.checks.len()
    }

    /// Lets the checks from `first` on count only in runs in which a boolean scalar holds.
    pub(crate) fn check_only_if(&mut self, first: usize, condition: TensorId) -> Result<(), Error> {
        for index in first..self.sizes.checks.len() {
            self.sizes.checks[index].happens = self.add(Binary::And, &[self.sizes.checks[index].happens, condition])?;
        }
        Ok(())
    }

    /// The lengths that shape arithmetic computes `x` from, which may include `x`.
    pub(crate) fn source_lengths(&self, x: TensorId) -> BTreeSet<TensorId> {
        let (mut seen, mut unvisited) = (BTreeSet::new(), vec![x]);
        while let Some(id) = unvisited.pop() {
            let node = &self.nodes[id.0];
            if node.info.elements() <= MAX_ELEMENTS && !self.has_lengths(id) && seen.insert(id) {
                unvisited.extend(node.inputs());
            }
        }
        seen.intersection(&self.sizes.lengths).copied().collect()
    }

    /// `x` at its bounds if its lengths follow from one of `counts`, with -1 in the padding, or 0 if it is unsigned.
    pub(crate) fn pad_out(&mut self, x: TensorId, counts: &[TensorId]) -> Result<TensorId, Error> {
        let (mut extents, data_type) = (self.extents(x)?, self.info(x)?.data_type());
        let follows = |length: TensorId| counts.iter().any(|count| self.source_lengths(length).contains(count));
        let axes = AxisSet::new((0..extents.len()).filter(|&axis| extents[axis].length.is_some_and(follows)));
        for axis in (0..MAX_RANK).filter(|&axis| axes.contains(axis)) {
            let length = self.length(extents[axis])?;
            extents[axis] = super::Extent::fixed(self.symbol(length)?.high as usize);
        }
        let fill = if matches!(data_type, DataType::U8 | DataType::Bool) { 0 } else { -1 };
        let filled = self.masked(x, axes, Value::Int(fill))?;
        self.with_extents(filled, &extents)
    }

    /// Ends an import: makes the report if there is anything to tell, and forgets all else about lengths.
    pub(crate) fn finish_sizes(&mut self) -> Result<(), Error> {
        let (mut lengths, mut words) = (Vec::new(), Vec::new());
        for (output, &(_, x)) in self.outputs.iter().enumerate() {
            for (axis, extent) in self.extents(x)?.into_iter().enumerate() {
                lengths.extend(extent.length.map(|_| (output, axis)));
                words.extend(extent.length);
            }
        }
        let checks = std::mem::take(&mut self.sizes.checks);
        if words.len() + checks.len() > 0 {
            self.layer(Report::NAME);
            for check in &checks {
                words.push(self.cast(check.happens, DataType::I32)?);
            }
            self.report = Some(Report { tensor: self.stack(&words)?, lengths, checks });
        }
        self.sizes = Sizes::default();
        Ok(())
    }
}
