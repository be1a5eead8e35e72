//! Branches and loops that are decided at run time.
//!
//! The graph stays one list. *Marks* in it become the plan's [`Control`] steps, and the nodes between them are the
//! branch or the body. Values leave those only through *variables*, the one kind of tensor that is written more than
//! once. The last mark lists the others and the assignments as its inputs, and each result lists that mark. So to the
//! passes a branch is only some nodes that are no operators, and one whose results nobody reads is dead like any other.

use bamako_core::{DataType, TensorInfo, plan::Control};
use bamako_kernels::{Binary, Value};

use super::{Graph, Source, TensorId};
use crate::{Error, import::unsupported};

/// Each takes a pass over the arena's blocks, and each decision a search among the others.
const MAX_BRANCHES_AND_LOOPS: usize = 8192;

/// A node that is part of a branch or a loop, and no operator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Flow {
    /// Memory for assignments to write.
    Variable,
    /// Its inputs are pairs of a variable and its new value. All values are read before any variable is written.
    Assign,
    /// Its first input is the condition, if it has one.
    Mark(Control),
    /// The last value of its first input, a variable.
    Result,
}

/// What a graph keeps while its branches and loops are built.
#[derive(Clone, Debug, Default)]
pub(super) struct Nesting {
    /// The turn of each open loop, outermost first.
    pub turns: Vec<TensorId>,
    count: usize,
}

/// A branch under construction.
pub(crate) struct Branch {
    layer: String,
    variables: Vec<TensorId>,
    parts: Vec<TensorId>,
    earlier_checks: usize,
}

/// A loop under construction.
pub(crate) struct Loop {
    /// The values that it carries, as a turn sees them.
    pub state: Vec<TensorId>,
    /// The number of the turn, as a vector of one `I32`.
    pub turn: TensorId,
    layer: String,
    is_variable: Vec<bool>,
    first_values: TensorId,
    first_turn: TensorId,
    start: TensorId,
    exit: Option<TensorId>,
    earlier_checks: usize,
}

impl Graph {
    /// Starts the branch that runs if `condition` holds.
    pub(crate) fn begin_branch(&mut self, condition: TensorId) -> Result<Branch, Error> {
        self.count_form()?;
        let mark = self.decide(Control::If, condition)?;
        let (layer, earlier_checks) = (self.current_layer().into(), self.check_count());
        Ok(Branch { layer, variables: Vec::new(), parts: vec![mark], earlier_checks })
    }

    /// Ends that branch with its results, and starts the other.
    pub(crate) fn begin_else(&mut self, branch: &mut Branch, results: &[TensorId]) -> Result<(), Error> {
        self.layer(&branch.layer);
        branch.variables = results.iter().map(|&result| self.variable_like(result)).collect::<Result<_, _>>()?;
        let assigned = self.assign(&branch.variables, results)?;
        branch.parts.extend([assigned, self.effect(Flow::Mark(Control::Else), Vec::new())?]);
        Ok(())
    }

    /// Ends the other branch, and returns the results of whichever ran.
    pub(crate) fn end_branch(&mut self, mut branch: Branch, results: &[TensorId]) -> Result<Vec<TensorId>, Error> {
        self.layer(&branch.layer);
        self.refuse_lengths(branch.parts[0], branch.earlier_checks, results)?;
        self.check_alike(&branch.variables, results, "the branches give")?;
        branch.parts.push(self.assign(&branch.variables, results)?);
        let end = self.effect(Flow::Mark(Control::EndIf), branch.parts)?;
        branch.variables.iter().map(|&variable| self.result(variable, end)).collect()
    }

    /// Starts a loop at the turn `first_turn`. Values that no turn changes stay as they are, so weights stay constants.
    pub(crate) fn begin_loop(
        &mut self,
        state: &[TensorId],
        is_changed: impl Fn(usize) -> bool,
        first_turn: u32,
        max_turns: u32,
    ) -> Result<Loop, Error> {
        self.count_form()?;
        let (is_variable, mut inner): (Vec<_>, _) = ((0..state.len()).map(is_changed).collect(), state.to_vec());
        for (value, _) in inner.iter_mut().zip(&is_variable).filter(|(_, is_variable)| **is_variable) {
            *value = self.variable_like(*value)?;
        }
        let first_values = self.assign(&picked(&inner, &is_variable), &picked(state, &is_variable))?;
        let number = self.values(&[1], DataType::I32, &[Value::Int(first_turn.into())])?;
        let turn = self.variable_like(number)?;
        self.nesting.turns.push(turn);
        Ok(Loop {
            state: inner,
            turn,
            layer: self.current_layer().into(),
            is_variable,
            first_values,
            first_turn: self.assign(&[turn], &[number])?,
            start: self.effect(Flow::Mark(Control::Loop { first_turn, max_turns }), Vec::new())?,
            exit: None,
            earlier_checks: self.check_count(),
        })
    }

    /// Leaves the loop here unless `condition` holds. Each loop has one such place.
    pub(crate) fn leave_unless(&mut self, open: &mut Loop, condition: TensorId) -> Result<(), Error> {
        self.layer(&open.layer);
        open.exit = Some(self.decide(Control::While, condition)?);
        Ok(())
    }

    /// Makes the loop run so many turns instead, which is at least 1. Nothing then waits for its condition.
    pub(crate) fn fix_turns(&mut self, open: &mut Loop, turns: u32) {
        self.nodes[open.start.0].source = Source::Control(Flow::Mark(Control::Repeat { turns }), Vec::new());
        open.exit = None;
    }

    /// Ends the body with the values for the next turn, and returns those after the last.
    pub(crate) fn end_loop(&mut self, open: Loop, next: &[TensorId]) -> Result<Vec<TensorId>, Error> {
        self.layer(&open.layer);
        self.nesting.turns.pop();
        self.refuse_lengths(open.first_values, open.earlier_checks, next)?;
        self.check_alike(&open.state, next, "a turn starts and ends with")?;
        let (mut variables, mut values) = (picked(&open.state, &open.is_variable), picked(next, &open.is_variable));
        let mut parts: Vec<_> = [open.first_values, open.start].into_iter().chain(open.exit).collect();
        let reads_turn = self.nodes[open.start.0..].iter().any(|node| node.inputs().contains(&open.turn));
        if reads_turn || values.contains(&open.turn) {
            parts.push(open.first_turn);
            variables.push(open.turn);
            values.push(self.with_scalar(Binary::Add, open.turn, 1.0)?);
        }
        parts.push(self.assign(&variables, &values)?);
        let end = self.effect(Flow::Mark(Control::EndLoop), parts)?;
        let result = |(&value, &is_variable)| if is_variable { self.result(value, end) } else { Ok(value) };
        open.state.iter().zip(&open.is_variable).map(result).collect()
    }

    /// Takes the names of the tensors from this index on, which are a loop's unrolled turns. The rest of the loop gets
    /// the same names, and `verify` can compare only a tensor whose name is its own.
    pub(crate) fn forget_names(&mut self, first: usize) {
        self.nodes[first..].iter_mut().filter(|node| node.op().is_some()).for_each(|node| node.name.clear());
    }

    /// Whether a condition holds, if that is known.
    pub(crate) fn known_truth(&self, condition: TensorId) -> Option<bool> {
        Some(self.known(condition)?.next()?.float() != 0.0)
    }

    /// The marks that an output needs, in order, each with the index of its node.
    pub(crate) fn marks(&self, uses: &[usize]) -> (Vec<usize>, Vec<Control>) {
        let live = self.nodes.iter().enumerate().filter(|&(index, _)| uses[index] > 0);
        let mark = |(index, node): (usize, &super::Node)| match node.source {
            Source::Control(Flow::Mark(control), _) => Some((index, control)),
            _ => None,
        };
        live.filter_map(mark).unzip()
    }

    fn count_form(&mut self) -> Result<(), Error> {
        self.nesting.count += 1;
        if self.nesting.count <= MAX_BRANCHES_AND_LOOPS { Ok(()) } else { Err(Error::Limit("branches and loops")) }
    }

    fn decide(&mut self, control: Control, condition: TensorId) -> Result<TensorId, Error> {
        if self.info(condition)?.elements() != 1 {
            return Err(Error::Invalid("the condition must be one value".into()));
        }
        let condition = self.cast(condition, DataType::Bool)?;
        self.effect(Flow::Mark(control), vec![condition])
    }

    /// A variable carries no length, and a run reports its lengths and checks as if each were computed just once. So
    /// neither the nodes from `first` on nor their `results` may have to do with any.
    fn refuse_lengths(&self, first: TensorId, earlier_checks: usize, results: &[TensorId]) -> Result<(), Error> {
        let mut operands = self.nodes[first.0..].iter().flat_map(|node| node.inputs()).chain(results);
        let makes_lengths = (first.0..self.nodes.len()).any(|index| self.is_sized_at_run_time(TensorId(index)));
        if makes_lengths || operands.any(|&x| self.has_lengths(x)) || self.check_count() > earlier_checks {
            return Err(unsupported("run-time lengths within a branch or a loop are not supported"));
        }
        Ok(())
    }

    fn check_alike(&self, first: &[TensorId], second: &[TensorId], subject: &str) -> Result<(), Error> {
        if first.len() != second.len() {
            return Err(Error::Invalid(format!("{subject} {} and {} values", first.len(), second.len())));
        }
        for (&a, &b) in first.iter().zip(second) {
            let (a, b) = (self.info(a)?, self.info(b)?);
            if a.data_type() != b.data_type() {
                return Err(Error::Invalid(format!("{subject} {a} and {b}")));
            }
            if a.shape() != b.shape() {
                return Err(unsupported(format!(
                    "{subject} {a} and {b}, and a size that depends on data is not supported"
                )));
            }
        }
        Ok(())
    }

    fn variable_like(&mut self, value: TensorId) -> Result<TensorId, Error> {
        self.push(self.info(value)?.contiguous()?, Source::Control(Flow::Variable, Vec::new()))
    }

    fn assign(&mut self, variables: &[TensorId], values: &[TensorId]) -> Result<TensorId, Error> {
        let mut pairs = Vec::new();
        for (&variable, &value) in variables.iter().zip(values) {
            pairs.extend([variable, self.cast(value, self.info(variable)?.element())?]);
        }
        self.effect(Flow::Assign, pairs)
    }

    fn result(&mut self, variable: TensorId, end: TensorId) -> Result<TensorId, Error> {
        self.push(self.info(variable)?, Source::Control(Flow::Result, vec![variable, end]))
    }

    /// A node that has no value.
    fn effect(&mut self, flow: Flow, inputs: Vec<TensorId>) -> Result<TensorId, Error> {
        self.push(TensorInfo::new(&[0], DataType::Bool)?, Source::Control(flow, inputs))
    }
}

fn picked(tensors: &[TensorId], is_wanted: &[bool]) -> Vec<TensorId> {
    tensors.iter().zip(is_wanted).filter(|(_, is_wanted)| **is_wanted).map(|(&tensor, _)| tensor).collect()
}
