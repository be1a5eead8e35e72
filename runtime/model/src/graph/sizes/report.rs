//! What a run tells the host about sizes: the lengths of the outputs, and the checks that it failed.
//!
//! A run never stops early. A length that passes its bound is clamped so that every kernel stays inside its tensors,
//! and a word of the report says that the outputs mean nothing.

use std::{collections::BTreeSet, ops::Range};

use bamako_core::{DataType, MAX_RANK, plan::SizeWord};
use bamako_kernels::{AxisSet, Binary, Value};

use super::symbols::MAX_ELEMENTS;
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
        let followed = self.outputs.get(output).map(|(_, id)| self.nodes[id.0].lengths).unwrap_or_default();
        let is_reported = move |axis| self.report.iter().any(|report| report.lengths.contains(&(output, axis)));
        (0..MAX_RANK).filter(move |&axis| followed.get(axis).is_some() || is_reported(axis))
    }

    /// The axes of the input with this number that may change from run to run. Its description has their bounds.
    pub fn bounded_input_axes(&self, input: usize) -> impl Iterator<Item = usize> {
        let lengths = self.inputs.get(input).map(|id| self.nodes[id.0].lengths).unwrap_or_default();
        lengths.iter().map(|(axis, _)| axis)
    }

    /// Fails each run in which a boolean holds. If it always holds, the model is invalid.
    pub(crate) fn fail_if(&mut self, happens: TensorId, what: &str) -> Result<(), Error> {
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

    /// Whether the device decides any of the checks from `first` on.
    pub(crate) fn checks_data_since(&mut self, first: usize) -> bool {
        (first..self.check_count()).any(|index| self.term_of_value(self.sizes.checks[index].happens).is_none())
    }

    /// Lets some checks count only in runs in which a boolean scalar holds.
    pub(crate) fn check_only_if(&mut self, checks: Range<usize>, condition: TensorId) -> Result<(), Error> {
        for index in checks {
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

    /// Sorts the checks into those of the host and those of the device, and makes the report if there is anything to
    /// tell. It can be done again when the graph has grown.
    pub(crate) fn finish_sizes(&mut self) -> Result<(), Error> {
        let (mut lengths, mut words, mut checks) = (Vec::new(), Vec::new(), Vec::new());
        for output in 0..self.outputs.len() {
            for (axis, extent) in self.extents(self.outputs[output].1)?.into_iter().enumerate() {
                if self.is_decided_by_data(extent) {
                    lengths.push((output, axis));
                    words.extend(extent.length);
                }
            }
        }
        self.dimensions.failures.clear();
        let mut known = BTreeSet::new();
        for check in self.sizes.checks.clone() {
            match self.term_of_value(check.happens).filter(|_| check.is_failure) {
                Some(term) if known.insert(term) => self.dimensions.failures.push((term, check.message)),
                Some(_) => {}
                None => checks.push(check),
            }
        }
        if words.len() + checks.len() > 0 {
            let layer = self.layer.replace(Report::NAME.into());
            for check in &checks {
                words.push(self.cast(check.happens, DataType::I32)?);
            }
            self.report = Some(Report { tensor: self.stack(&words)?, lengths, checks });
            self.layer = layer;
        }
        Ok(())
    }
}
