//! Operators that run along one axis.

use bamako_core::{DataType, Position};
use bamako_kernels::{AxisSet, Binary, Formula, Pad, Padding, Value, View};

use super::{Graph, TensorId};
use crate::Error;

/// A running sum or product.
#[derive(Clone, Copy)]
pub(crate) struct Cumulative {
    pub function: Binary,
    pub axis: usize,
    /// An element's own value is left out.
    pub exclusive: bool,
    pub reverse: bool,
}

impl Graph {
    /// Each step doubles the stretch that an element covers.
    pub(crate) fn cumulative(&mut self, settings: Cumulative, mut x: TensorId) -> Result<TensorId, Error> {
        let Cumulative { function, axis, exclusive, reverse } = settings;
        let length = self.info(x)?.shape().extent(axis)?;
        if self.has_lengths(x) {
            let (extents, neutral) = (self.extents(x)?, Value::Int((function == Binary::Mul).into()));
            let whole = self.masked(x, AxisSet::new(0..extents.len()), neutral)?;
            let totals = self.cumulative(settings, whole)?;
            return self.with_extents(totals, &extents);
        }
        let delayed = |graph: &mut Self, x, steps: usize| {
            let neutral = Padding::Constant(Value::Int((function == Binary::Mul).into()));
            let mut pad = Pad::new(Position::default(), Position::default(), neutral);
            (if reverse { &mut pad.after } else { &mut pad.before })[axis] = steps;
            let rest = graph.narrow(x, axis, if reverse { steps..length } else { 0..length - steps })?;
            graph.add(pad, &[rest])
        };
        if exclusive && length > 0 {
            x = delayed(self, x, 1)?;
        }
        for steps in (0..usize::BITS).map(|power| 1 << power).take_while(|&steps| steps < length) {
            let earlier = delayed(self, x, steps)?;
            x = self.add(function, &[x, earlier])?;
        }
        Ok(x)
    }

    /// Reverses the first `lengths[i]` steps of each sequence `i`.
    pub(crate) fn reverse_sequences(
        &mut self,
        [x, lengths]: [TensorId; 2],
        time_axis: usize,
        batch_axis: usize,
    ) -> Result<TensorId, Error> {
        if time_axis == batch_axis {
            return Err(Error::Invalid("the steps and the batch must have an axis each".into()));
        }
        let shape = self.info(x)?.shape();
        let (steps, batch) = (shape.extent(time_axis)?, shape.extent(batch_axis)?);
        let now = self.iota(steps, shape.rank() - time_axis - 1, DataType::I32)?;
        let lengths = self.reshape(lengths, &column(batch, shape.rank() - batch_axis - 1))?;
        let lengths = self.cast(lengths, DataType::I32)?;
        let (inside, last) = (self.add(Binary::Less, &[now, lengths])?, self.with_scalar(Binary::Sub, lengths, 1.0)?);
        let mirrored = self.add(Binary::Sub, &[last, now])?;
        let sources = self.add(Formula::Select, &[inside, mirrored, now])?;
        let sources = self.add(View::Broadcast(shape), &[sources])?;
        self.gather_elements(x, sources, time_axis)
    }

    /// 0, 1, 2 and so on along the first axis, which `axes_after` axes of one element follow.
    pub(crate) fn iota(&mut self, count: usize, axes_after: usize, data_type: DataType) -> Result<TensorId, Error> {
        self.generate(&column(count, axes_after), data_type, |index| Value::Int(index as i64))
    }
}

/// The shape of a vector that broadcasts over `axes_after` further axes.
pub(crate) fn column(length: usize, axes_after: usize) -> Vec<usize> {
    [vec![length], vec![1; axes_after]].concat()
}
