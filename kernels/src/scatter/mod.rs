//! Writing updates to places that are data.

mod launches;
mod unpool;

use core::{array, ops::Range};

use bamako_core::{DataType, MAX_RANK, Position, Shape, TensorInfo, heapless};
use launches::{Launches, ScatterShape};
pub use unpool::MaxUnpool;

use crate::{
    Error, Layer, Operand, Operator, Sink, Value, error::require, lowering::Lowering, operand::exactly, source::Axes,
};

/// What an update does to the value at its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Combine {
    /// It takes its place.
    Replace = 0,
    /// It is added.
    Add = 1,
    /// It multiplies it.
    Mul = 2,
    /// The smaller stays, or NaN.
    Min = 3,
    /// The larger stays, or NaN.
    Max = 4,
    /// The result is the mean of the first value and all its updates. Integers are rounded down.
    Mean = 5,
}

impl Combine {
    fn pair(self, total: Value, update: Value) -> Value {
        match (self, total, update) {
            (Self::Add | Self::Mean, Value::Float(a), Value::Float(b)) => Value::Float(a + b),
            (Self::Add | Self::Mean, Value::Int(a), Value::Int(b)) => Value::Int(a.wrapping_add(b)),
            (Self::Mul, Value::Float(a), Value::Float(b)) => Value::Float(a * b),
            (Self::Mul, Value::Int(a), Value::Int(b)) => Value::Int(a.wrapping_mul(b)),
            (Self::Min, Value::Float(a), Value::Float(b)) => Value::Float(if b < a || b.is_nan() { b } else { a }),
            (Self::Min, Value::Int(a), Value::Int(b)) => Value::Int(a.min(b)),
            (Self::Max, Value::Float(a), Value::Float(b)) => Value::Float(if b > a || b.is_nan() { b } else { a }),
            (Self::Max, Value::Int(a), Value::Int(b)) => Value::Int(a.max(b)),
            _ => update,
        }
    }

    /// The host's scattering to a row of slots, each a position with its first value. `updates` names slots by number.
    fn apply<Updates: Iterator<Item = (usize, Value)>>(
        self,
        slots: impl Iterator<Item = (Position, Value)>,
        updates: impl Fn() -> Updates,
        result: &TensorInfo,
        sink: &mut Sink,
    ) {
        // One pass over the updates serves a whole stretch of slots, whose totals fit on the stack.
        const STRETCH: usize = 1024;
        let (mut slots, mut first) = (slots.peekable(), 0);
        let mut totals = heapless::Vec::<(Position, Value, i64), STRETCH>::new();
        while slots.peek().is_some() {
            totals.extend(slots.by_ref().take(STRETCH).map(|(position, value)| (position, value, 1)));
            for (slot, update) in updates() {
                if let Some((_, total, count)) = slot.checked_sub(first).and_then(|slot| totals.get_mut(slot)) {
                    (*total, *count) = (self.pair(*total, update), *count + 1);
                }
            }
            for &(position, total, count) in &totals {
                let divisor = if self == Self::Mean { count } else { 1 };
                match total {
                    Value::Float(total) => sink(&position, Value::Float(total / divisor as f32)),
                    Value::Int(total) => {
                        sink(&position, Value::Int(total.div_euclid(divisor)).cast(result.data_type()))
                    }
                }
            }
            first += STRETCH;
            totals.clear();
        }
    }
}

/// The first input, with the updates in the third applied at the `I32` or `I64` indices in the second.
///
/// A negative index counts from the end, and an update whose index is still outside is ignored. Updates to one place are
/// applied in row-major order, so every device and every run gives the same result. All types can be replaced. The other
/// ways to combine take floats, `I32` and `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scatter {
    /// The axis along which single elements are scattered. Without one, the indices are tuples.
    pub axis: Option<usize>,
    /// What an update does.
    pub combine: Combine,
}

impl Scatter {
    /// Each update has an index, which stands for its own coordinate along `axis`.
    pub const fn elements(axis: usize, combine: Combine) -> Self {
        Self { axis: Some(axis), combine }
    }

    /// Scatter-nd: the indices' last axis holds coordinates for the first axes of the data, and each update is a slice.
    pub const fn tuples(combine: Combine) -> Self {
        Self { axis: None, combine }
    }

    /// The data's axes that an index has numbers for.
    fn indexed(&self, indices: &TensorInfo) -> Range<usize> {
        self.axis.map_or(0..indices.shape().last().copied().unwrap_or(0), |axis| axis..axis + 1)
    }
}

fn check_indices(indices: &TensorInfo) -> Result<(), Error> {
    require(matches!(indices.data_type(), DataType::I32 | DataType::I64), "the indices must be int32 or int64")
}

/// The place that an index names along an axis, if there is one.
fn place(index: Value, extent: usize) -> Option<usize> {
    usize::try_from(if index.int() < 0 { index.int() + extent as i64 } else { index.int() })
        .ok()
        .filter(|&at| at < extent)
}

/// The first `count` coordinates of `outer`, and then those of `inner`.
fn joined(outer: &[usize], count: usize, inner: &[usize]) -> Position {
    array::from_fn(|axis| if axis < count { outer[axis] } else { inner.get(axis - count).copied().unwrap_or(0) })
}

impl Operator for Scatter {
    fn name(&self) -> &'static str {
        "scatter"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [data, indices, updates] = exactly(inputs)?.map(|input| input.info);
        let (shape, picks, data_type) = (data.shape(), indices.shape(), data.data_type());
        check_indices(&indices)?;
        let is_alike = data.element() == updates.element() || data_type.is_float() && updates.data_type().is_float();
        require(is_alike, "the data and the updates must have one type")?;
        let is_number = data_type.is_float() || [DataType::I32.into(), DataType::I64.into()].contains(&data.element());
        if self.combine != Combine::Replace && !is_number {
            return Err(Error::Type(data_type));
        }
        if let Some(axis) = self.axis {
            shape.extent(axis)?;
            require(picks == updates.shape() && picks.rank() == shape.rank(), "each update must have one index")?;
            let fits = (0..shape.rank()).all(|other| other == axis || picks[other] <= shape[other]);
            require(fits, "the updates must not be larger than the data on the other axes")?;
        } else {
            let (&depth, listed) = picks.split_last().ok_or(Error::Invalid("the indices must have an axis"))?;
            let slice =
                shape.get(depth..).ok_or(Error::Invalid("an index has more coordinates than there are axes"))?;
            require(
                listed.iter().chain(slice).eq(updates.shape().iter()),
                "each index must have one slice of updates",
            )?;
        }
        Ok(TensorInfo::new(&shape, data.element())?.with_layout(data.layout()))
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let [data, indices, updates] = exactly(inputs)?;
        let (shape, picks) = (result.shape(), indices.info.shape());
        if let Some(axis) = self.axis {
            for line in shape.with_extent(axis, 1)?.positions() {
                let along = |at: usize| -> Position { array::from_fn(|it| if it == axis { at } else { line[it] }) };
                let has_updates = (0..shape.rank()).all(|other| line[other] < picks[other]);
                let own = (0..if has_updates { picks[axis] } else { 0 }).map(along);
                let own =
                    || own.clone().filter_map(|at| Some((place(indices.get(&at), shape[axis])?, updates.get(&at))));
                self.combine.apply((0..shape[axis]).map(along).map(|at| (at, data.get(&at))), own, result, sink);
            }
            return Ok(());
        }
        let (depth, listed) = (self.indexed(&indices.info).end, picks.rank() - 1);
        let (slots, tuples) = (Shape::new(&shape[..depth])?, Shape::new(&picks[..listed])?);
        let slot_of = |tuple: &Position| {
            let coordinate = |axis: usize| place(indices.get(&joined(tuple, listed, &[axis])), shape[axis]);
            (0..depth).try_fold(0, |slot, axis| Some(slot * shape[axis] + coordinate(axis)?))
        };
        for within in Shape::new(&shape[depth..])?.positions() {
            let update = |tuple: Position| Some((slot_of(&tuple)?, updates.get(&joined(&tuple, listed, &within))));
            let positions = slots.positions().map(|slot| joined(&slot, depth, &within));
            let own = || tuples.positions().filter_map(update);
            self.combine.apply(positions.map(|at| (at, data.get(&at))), own, result, sink);
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let [data, indices, updates] = &exactly(layer.inputs)?.map(|input| input.info);
        let (indexed, rank) = (self.indexed(indices), data.rank());
        // The data's axes that count slots, and the updates' axes that count updates.
        let (depth, listed) = if self.axis.is_some() { (rank, rank) } else { (indexed.end, indices.rank() - 1) };
        let slots = TensorInfo::new(&data.shape()[..depth], DataType::U8)?;
        let places = match self.axis {
            Some(axis) => {
                let mut strides: heapless::Vec<isize, MAX_RANK> = slots.strides().iter().copied().collect();
                strides[axis] = 0;
                Axes::new(&TensorInfo::new(&updates.shape(), DataType::U8)?.with_strides(&strides, 0)?, 0..rank)
            }
            None => Axes::SCALAR,
        };
        let shape = ScatterShape {
            slots: slots.elements(),
            slice_length: data.elements() / slots.elements(),
            count: updates.shape()[..listed].iter().product(),
            indices: Axes::new(indices, 0..listed),
            coordinate_stride: indices.strides().get(listed).copied().unwrap_or(0),
            places,
            extents: array::from_fn(|i| indexed.clone().nth(i).map_or(0, |axis| data.shape()[axis])),
            strides: array::from_fn(|i| indexed.clone().nth(i).map_or(0, |axis| slots.strides()[axis])),
            updates: Axes::new(updates, 0..listed),
            update_slice: Axes::new(updates, listed..updates.rank()),
            data: Axes::new(data, 0..rank),
            zero: 0,
        };
        let (data, indices, updates) = (Some((0, data)), (1, indices), (2, updates));
        Launches { shape, coordinates: indexed.len(), combine: self.combine, data, indices, updates }
            .emit(layer, lowering)
    }
}
