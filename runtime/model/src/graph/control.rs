//! Loops that are decided at run time, and what branches share with them.
//!
//! The graph stays one list. *Marks* in it become the plan's [`Control`] steps, and the nodes between them are the
//! branch or the body. Values leave those only through *variables*, the one kind of tensor that is written more than
//! once. The last mark lists the others and the assignments as its inputs, and each result lists that mark. So to the
//! passes a branch is only some nodes that are no operators, and one whose results nobody reads is dead like any other.

use bamako_core::{DataType, Shape, TensorInfo, plan::Control};
use bamako_kernels::{Binary, Value};

use super::{
    Extent, Graph, Source, TensorId,
    sizes::{Scope, bounds},
};
use crate::{Error, import::unsupported};

/// Each takes a pass over the arena's blocks, and each decision a search among the others.
const MAX_BRANCHES_AND_LOOPS: usize = 8192;

/// A node that is part of a branch or a loop, and no operator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Flow {
    /// Memory for assignments to write.
    Variable,
    /// The variable that is the state with this index.
    State(usize),
    /// Its inputs are pairs of a variable and its new value, which goes to the start of each axis. All values are read
    /// before any variable is written.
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
    scope: Scope,
}

impl Graph {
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
            scope: self.open_scope(),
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
        self.close_scope(&open.scope);
        // A run reports its checks as if each were made just once.
        if self.checks_data_since(open.earlier_checks) {
            return Err(unsupported("a length that the data decides within a loop must be sure to fit"));
        }
        self.check_alike(&open.state, next)?;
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
        let result = |(&value, &is_variable)| {
            if is_variable { self.result(value, end, &self.extents(value)?) } else { Ok(value) }
        };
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

    pub(super) fn count_form(&mut self) -> Result<(), Error> {
        self.nesting.count += 1;
        if self.nesting.count <= MAX_BRANCHES_AND_LOOPS { Ok(()) } else { Err(Error::Limit("branches and loops")) }
    }

    pub(super) fn decide(&mut self, control: Control, condition: TensorId) -> Result<TensorId, Error> {
        if self.info(condition)?.elements() != 1 {
            return Err(Error::Invalid("the condition must be one value".into()));
        }
        let condition = self.cast(condition, DataType::Bool)?;
        match self.term_of_value(condition).filter(|_| control == Control::If) {
            Some(term) => self.effect(Flow::Mark(Control::IfSize { term: term.0 }), Vec::new()),
            None => self.effect(Flow::Mark(control), vec![condition]),
        }
    }

    /// Checks that a loop's values can be assigned to its variables.
    fn check_alike(&self, state: &[TensorId], next: &[TensorId]) -> Result<(), Error> {
        const SUBJECT: &str = "a turn starts and ends with";
        self.check_types(state, next, SUBJECT)?;
        for (&a, &b) in state.iter().zip(next) {
            if self.extents(a)? != self.extents(b)? {
                let (a, b) = (self.info(a)?, self.info(b)?);
                return Err(unsupported(format!("{SUBJECT} {a} and {b}, and a size that changes is not supported")));
            }
        }
        Ok(())
    }

    pub(super) fn check_types(&self, first: &[TensorId], second: &[TensorId], subject: &str) -> Result<(), Error> {
        if first.len() != second.len() {
            return Err(Error::Invalid(format!("{subject} {} and {} values", first.len(), second.len())));
        }
        for (&a, &b) in first.iter().zip(second) {
            let (a, b) = (self.info(a)?, self.info(b)?);
            if a.data_type() != b.data_type() {
                return Err(Error::Invalid(format!("{subject} {a} and {b}")));
            }
            if a.rank() != b.rank() {
                return Err(unsupported(format!("{subject} {a} and {b}, and a rank that changes is not supported")));
            }
        }
        Ok(())
    }

    pub(super) fn variable_like(&mut self, value: TensorId) -> Result<TensorId, Error> {
        let variable = self.push(self.info(value)?.contiguous()?, Source::Control(Flow::Variable, Vec::new()))?;
        self.set_extents(variable, &self.extents(value)?)
    }

    /// Enlarges a variable's memory, so that `value` fits at the start of each axis.
    pub(super) fn make_room(&mut self, variable: TensorId, value: TensorId) -> Result<(), Error> {
        let (state, info) = (self.state_index(variable), self.info(variable)?);
        let (room, needed) = (state.map_or(info.shape(), |index| self.states[index].room), self.info(value)?.shape());
        let room = Shape::collect(room.iter().zip(needed.iter()).map(|(&own, &other)| own.max(other)))?;
        let larger = TensorInfo::new(&room, info.element())?.with_layout(info.layout());
        match state {
            Some(index) => self.states[index].room = room,
            None => self.nodes[variable.0].info = larger,
        }
        Ok(())
    }

    pub(super) fn assign(&mut self, variables: &[TensorId], values: &[TensorId]) -> Result<TensorId, Error> {
        let mut pairs = Vec::new();
        for (&variable, &value) in variables.iter().zip(values) {
            pairs.extend([variable, self.cast(value, self.info(variable)?.element())?]);
        }
        self.effect(Flow::Assign, pairs)
    }

    /// The start of a variable after the mark `end`, as a tensor of these extents.
    pub(super) fn result(&mut self, variable: TensorId, end: TensorId, extents: &[Extent]) -> Result<TensorId, Error> {
        let info = TensorInfo::new(&bounds(extents)?, self.info(variable)?.element())?;
        let result = self.push(info, Source::Control(Flow::Result, vec![variable, end]))?;
        self.make_room(variable, result)?;
        self.set_extents(result, extents)
    }

    /// A node that has no value.
    pub(super) fn effect(&mut self, flow: Flow, inputs: Vec<TensorId>) -> Result<TensorId, Error> {
        self.push(TensorInfo::new(&[0], DataType::Bool)?, Source::Control(flow, inputs))
    }
}

fn picked(tensors: &[TensorId], is_wanted: &[bool]) -> Vec<TensorId> {
    tensors.iter().zip(is_wanted).filter(|(_, is_wanted)| **is_wanted).map(|(&tensor, _)| tensor).collect()
}
