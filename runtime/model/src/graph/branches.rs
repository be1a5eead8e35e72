//! Branches that are decided at run time.
//!
//! Each result leaves through a variable that has room for that of either side. Where the sides differ in a size, the
//! result has a length there, which leaves through a variable too unless the host knows it.

use bamako_core::{DataType, plan::Control};
use bamako_kernels::{Formula, Unary};

use super::{Extent, Flow, Graph, Source, TensorId, sizes::Scope};
use crate::Error;

/// A branch under construction.
pub(crate) struct Branch {
    /// For each of the first results, the state that it is written straight into, if any. An empty one keeps a state
    /// of fixed size as it is.
    pub states: Vec<Option<TensorId>>,
    layer: String,
    /// A boolean scalar.
    condition: TensorId,
    scope: Scope,
    /// Where the checks of each side start.
    first_checks: [usize; 2],
    variables: Vec<TensorId>,
    first_results: Vec<TensorId>,
    /// For each axis of each of those, a variable in case the other side differs, and its length.
    first_lengths: Vec<Vec<[TensorId; 2]>>,
    /// Its marks and assignments.
    parts: Vec<TensorId>,
}

/// A size in which the two sides differ.
struct Difference {
    extents: [Extent; 2],
    /// The variable that holds it, unless the host knows it.
    variable: Option<TensorId>,
    result: Option<Extent>,
}

impl Graph {
    /// Starts the branch that runs if `condition` holds.
    pub(crate) fn begin_branch(&mut self, condition: TensorId) -> Result<Branch, Error> {
        self.count_form()?;
        if self.info(condition)?.elements() != 1 {
            return Err(Error::Invalid("the condition must be one value".into()));
        }
        let condition = self.cast(condition, DataType::Bool)?;
        let condition = self.reshape(condition, &[])?;
        Ok(Branch {
            states: Vec::new(),
            layer: self.current_layer().into(),
            condition,
            scope: self.open_scope(),
            first_checks: [self.check_count(); 2],
            variables: Vec::new(),
            first_results: Vec::new(),
            first_lengths: Vec::new(),
            parts: vec![self.decide(Control::If, condition)?],
        })
    }

    /// Ends that branch with its results, and starts the other.
    pub(crate) fn begin_else(&mut self, branch: &mut Branch, results: &[TensorId]) -> Result<(), Error> {
        self.layer(&branch.layer);
        branch.first_results = self.fit_states(branch, results)?;
        for (index, &result) in branch.first_results.iter().enumerate() {
            let state = branch.states.get(index).copied().flatten();
            branch.variables.push(state.map_or_else(|| self.variable_like(result), Ok)?);
            let extents = self.extents(result)?;
            let with_variable =
                |extent| self.length(extent).and_then(|length| Ok([self.variable_like(length)?, length]));
            branch.first_lengths.push(extents.into_iter().map(with_variable).collect::<Result<_, _>>()?);
        }
        let assigned = self.assign(&branch.variables, &branch.first_results)?;
        branch.parts.extend([assigned, self.effect(Flow::Mark(Control::Else), Vec::new())?]);
        branch.first_checks[1] = self.check_count();
        self.close_scope(&branch.scope);
        Ok(())
    }

    /// Ends the other branch, and returns the results of whichever ran.
    pub(crate) fn end_branch(&mut self, mut branch: Branch, results: &[TensorId]) -> Result<Vec<TensorId>, Error> {
        self.layer(&branch.layer);
        let results = self.fit_states(&branch, results)?;
        self.check_types(&branch.first_results, &results, "the branches give")?;
        let (mut variables, mut values) = (branch.variables.clone(), results.clone());
        let mut differences = self.differences(&branch, &results)?;
        for Difference { extents: [_, second], variable, .. } in &differences {
            variables.extend(*variable);
            values.extend(variable.map(|_| self.length(*second)).transpose()?);
        }
        branch.variables.iter().zip(&results).try_for_each(|(&variable, &result)| self.make_room(variable, result))?;
        branch.parts.push(self.assign(&variables, &values)?);
        let end = self.effect(Flow::Mark(Control::EndIf), std::mem::take(&mut branch.parts))?;
        self.close_scope(&branch.scope);
        self.check_only_where_taken(&branch)?;

        for difference in &mut differences {
            difference.result = Some(self.extent_after(difference, branch.condition, end)?);
        }
        let either = |(a, b): (Extent, Extent)| {
            differences.iter().find(|it| it.extents == [a, b]).and_then(|it| it.result).unwrap_or(a)
        };
        let result = |((&variable, &first), second): ((&TensorId, &TensorId), TensorId)| {
            let extents: Vec<_> = self.extents(first)?.into_iter().zip(self.extents(second)?).map(either).collect();
            self.result(variable, end, &extents)
        };
        branch.variables.iter().zip(&branch.first_results).zip(results).map(result).collect()
    }

    /// One side's results, with those that go into states made to fit them.
    fn fit_states(&mut self, branch: &Branch, results: &[TensorId]) -> Result<Vec<TensorId>, Error> {
        let fit = |(index, &result): (usize, &TensorId)| match branch.states.get(index).copied().flatten() {
            Some(state) if self.info(result)?.elements() == 0 => Ok(state),
            Some(state) => self.fit_state(state, result),
            None => Ok(result),
        };
        results.iter().enumerate().map(fit).collect()
    }

    /// Each pair of extents that differ, once. The first side is made to assign those that need a variable.
    fn differences(&mut self, branch: &Branch, results: &[TensorId]) -> Result<Vec<Difference>, Error> {
        let (mut found, is_on_host) = (Vec::<Difference>::new(), self.term_of_value(branch.condition).is_some());
        for ((&first, &second), lengths) in branch.first_results.iter().zip(results).zip(&branch.first_lengths) {
            for ((a, b), &[variable, length]) in
                self.extents(first)?.into_iter().zip(self.extents(second)?).zip(lengths)
            {
                if a == b || found.iter().any(|known| known.extents == [a, b]) {
                    continue;
                }
                let needs_variable = !is_on_host || self.is_decided_by_data(a) || self.is_decided_by_data(b);
                if let (true, Source::Control(_, pairs)) = (needs_variable, &mut self.nodes[branch.parts[1].0].source) {
                    pairs.extend([variable, length]);
                }
                found.push(Difference { extents: [a, b], variable: needs_variable.then_some(variable), result: None });
            }
        }
        Ok(found)
    }

    fn extent_after(&mut self, difference: &Difference, condition: TensorId, end: TensorId) -> Result<Extent, Error> {
        let [a, b] = difference.extents;
        let length = match difference.variable {
            Some(variable) => {
                self.result(variable, end, &[]).inspect(|&length| self.assume_at_most(length, a.bound.max(b.bound)))?
            }
            None => {
                let operands = [condition, self.length(a)?, self.length(b)?];
                self.add(Formula::Select, &operands)?
            }
        };
        self.bounded_extent(length, a.bound.max(b.bound))
    }

    /// What a side that did not run would have checked holds anything, and must not count.
    fn check_only_where_taken(&mut self, branch: &Branch) -> Result<(), Error> {
        let ([first, second], end) = (branch.first_checks, self.check_count());
        self.check_only_if(first..second, branch.condition)?;
        let fails = self.add(Unary::Not, &[branch.condition])?;
        self.check_only_if(second..end, fails)
    }
}
