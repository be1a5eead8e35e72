//! The sizes that the caller decides.
//!
//! Setting one only evaluates the plan's table of terms. The next run checks the values, and tells the launches.

use bamako_core::{
    Plan, Shape, Slot, TensorInfo,
    plan::{Dimension, SizeRole, SizeUse},
    size::{self, SizeId, SizeTerm},
};

use super::{Network, PortKey, ports::InputPort};
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Dimensions {
    /// The name and the bound of each.
    declared: Vec<(Box<str>, usize)>,
    sizes: Vec<usize>,
    terms: Vec<SizeTerm>,
    /// The dimensions that belong to state, each with its size after a run.
    growth: Vec<(usize, SizeId)>,
    /// The terms that must be 0, each with what to say if it is not.
    failures: Vec<(SizeId, Box<str>)>,
    /// The terms that kernels read as data, and room for their values.
    table_terms: Vec<SizeId>,
    table_values: Vec<i64>,
    pub table: Option<InputPort>,
    /// Whether the launches and the table have yet to hear of a change.
    have_changed: bool,
}

impl Dimensions {
    /// Also gives the slot of the table, if there is one, and its description.
    pub fn of(plan: &Plan, uses: &[SizeUse]) -> Result<(Self, Option<(Slot, TensorInfo)>)> {
        let (mut own, mut table_slot) = (Self { terms: plan.size_terms().collect(), ..Self::default() }, None);
        for Dimension { name, bound, size, .. } in plan.dimensions() {
            own.declared.push((name.into(), bound));
            own.sizes.push(size);
        }
        for &SizeUse { term, role } in uses {
            match role {
                SizeRole::Next { dimension } => own.growth.push((dimension, term)),
                SizeRole::Failure(message) => own.failures.push((term, message.into())),
                SizeRole::Table { slot } => {
                    table_slot = Some(slot);
                    own.table_terms.push(term);
                }
                _ => {}
            }
        }
        own.table_values = vec![0; own.table_terms.len()];
        let table = TensorInfo::new(&[own.table_terms.len()], bamako_core::DataType::I64)?;
        Ok((own, table_slot.map(|slot| (slot, table))))
    }

    pub fn term_count(&self) -> usize {
        self.terms.len()
    }

    /// Brings the terms' values up to date.
    pub fn evaluate(&mut self, values: &mut [i64]) {
        size::evaluate(&self.terms, &self.sizes, values);
        self.have_changed = !self.terms.is_empty();
    }

    /// The indices of those that belong to state.
    pub fn of_state(&self) -> impl Iterator<Item = usize> {
        self.growth.iter().map(|&(dimension, _)| dimension)
    }

    pub fn empty_state(&mut self) {
        self.growth.iter().for_each(|&(index, _)| self.sizes[index] = 0);
    }

    /// Exchanges the sizes of those that belong to state with `others`.
    pub fn swap_state(&mut self, others: &mut [usize]) {
        self.growth.iter().zip(others).for_each(|(&(index, _), other)| std::mem::swap(&mut self.sizes[index], other));
    }

    fn check_bound(&self, index: usize, size: usize) -> Result<()> {
        match &self.declared[index] {
            (name, bound) if size > *bound => {
                Err(Error::Size { message: format!("the dimension `{name}` is {size}, above its bound of {bound}") })
            }
            _ => Ok(()),
        }
    }

    fn set(&mut self, index: usize, size: usize, values: &mut [i64]) {
        if std::mem::replace(&mut self.sizes[index], size) != size {
            self.evaluate(values);
        }
    }

    /// Sets the dimensions that are axes of a port. Those of state change only if the port `is_state`.
    pub fn set_shape(
        &mut self,
        name: &str,
        port: &TensorInfo,
        shape: &[usize],
        is_state: bool,
        values: &mut [i64],
    ) -> Result<()> {
        let dimension_of = |own: &Self, axis: usize| match own.terms[port.lengths().get(axis)?.0 as usize] {
            SizeTerm::Dimension(index) if is_state || own.of_state().all(|other| other != index) => Some(index),
            _ => None,
        };
        let mut fits = shape.len() == port.rank();
        for (axis, (&size, &bound)) in shape.iter().zip(port.shape().iter()).enumerate() {
            dimension_of(self, axis).map_or(Ok(()), |index| self.check_bound(index, size))?;
            fits &= if port.lengths().get(axis).is_some() { size <= bound } else { size == bound };
        }
        if !fits {
            return Err(misfit(name, Shape::new(shape)?, "takes at most", port.shape()));
        }
        for (axis, &size) in shape.iter().enumerate() {
            if let Some(index) = dimension_of(self, axis) {
                self.set(index, size, values);
            }
        }
        Ok(())
    }
}

pub(super) fn misfit(name: &str, given: Shape, relation: &str, expected: Shape) -> Error {
    Error::Size { message: format!("`{name}` is given as {given}, but the network {relation} {expected}") }
}

impl Network {
    /// The sizes that may change from run to run. At first each is as it was while compiling, which is its bound unless
    /// another was set then. One that belongs to [state](Self::states) starts at 0.
    pub fn dimensions(&self) -> impl ExactSizeIterator<Item = Dimension<'_>> {
        let Dimensions { declared, sizes, .. } = &self.dimensions;
        declared.iter().zip(sizes).map(|((name, bound), &size)| Dimension::new(name, *bound, size))
    }

    /// Sets a dimension, by number or name, for the runs that follow. A size past its bound is an [`Error::Size`].
    ///
    /// The inputs whose shapes this changes must then be written again. [`Input::set_shape`](super::Input::set_shape)
    /// does the same by an input's shape. Making a dimension of state smaller forgets the end of that state.
    pub fn set_dimension(&mut self, key: impl PortKey, size: usize) -> Result<()> {
        let index = key.find("dimension", &mut self.dimensions().map(|dimension| dimension.name))?;
        self.dimensions.check_bound(index, size)?;
        self.dimensions.set(index, size, &mut self.pipeline.size_values);
        Ok(())
    }

    /// Checks the sizes for a run, and passes on those that have changed.
    pub(super) fn prepare_sizes(&mut self) -> Result<()> {
        let (own, values) = (&mut self.dimensions, &self.pipeline.size_values);
        if values.is_empty() {
            return Ok(());
        }
        (0..own.sizes.len()).try_for_each(|index| own.check_bound(index, own.sizes[index]))?;
        for InputPort { port, written, .. } in &self.inputs {
            let present = port.present(values).shape();
            if let Some(written) = written.filter(|&written| written != present && port.bound.is_none()) {
                return Err(misfit(&port.name, written, "now needs", present));
            }
        }
        if let Some((_, message)) = own.failures.iter().find(|(term, _)| term.value(values) != 0) {
            return Err(Error::Size { message: message.to_string() });
        }
        if own.have_changed {
            own.table_values.iter_mut().zip(&own.table_terms).for_each(|(value, term)| *value = term.value(values));
            if let Some(table) = &mut own.table {
                table.write(&self.pipeline.context, table.port.info, bytemuck::cast_slice(&own.table_values))?;
            }
            self.pipeline.resize()?;
            own.have_changed = false;
        }
        Ok(())
    }

    /// Lets the state grow by what the run that has just been enqueued adds to it.
    pub(super) fn advance_sizes(&mut self) {
        let (own, values) = (&mut self.dimensions, &mut self.pipeline.size_values);
        if !own.growth.is_empty() {
            own.growth.iter().for_each(|&(index, next)| own.sizes[index] = next.extent(values, i32::MAX as usize));
            own.evaluate(values);
        }
    }
}
