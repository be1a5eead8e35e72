//! Slices and ranges whose ends a run decides.

use bamako_core::DataType;
use bamako_kernels::{Binary, Formula, Unary, Value, View};

use super::{Extent, LARGEST_BOUND};
use crate::{Error, Graph, TensorId};

/// Past the end of any axis, and small enough to add a length to.
pub(super) const FAR: i64 = 1 << 30;

/// A slice along one axis. Its ends are integer scalars, count from the end if they are negative, and are clamped.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: TensorId,
    pub end: TensorId,
    /// Not 0.
    pub step: i64,
    /// Going backwards, a start before the first element is taken as the first, as in ONNX, and not as an empty slice.
    pub starts_inside: bool,
}

impl Graph {
    pub(crate) fn slice_by(&mut self, x: TensorId, axis: usize, span: Span) -> Result<TensorId, Error> {
        let own = self.extent(x, axis)?;
        let (length, reach) = (self.length(own)?, own.bound.max(1) as i64);
        let (step, shift) = (span.step.clamp(-reach, reach), i64::from(span.step < 0));
        let last = self.with_integer(Binary::Sub, length, shift)?;
        let mut place = |given, lowest| {
            let given = self.clamped(given, -FAR, FAR)?;
            let counted = self.count_from_end(given, length)?;
            let above = self.with_integer(Binary::Max, counted, lowest)?;
            self.add(Binary::Min, &[above, last])
        };
        let (start, end) = (place(span.start, if span.starts_inside { 0 } else { -shift })?, place(span.end, -shift)?);
        let distance = self.add(Binary::Sub, &if step > 0 { [end, start] } else { [start, end] })?;
        let stride = self.int(step.abs())?;
        let count = self.steps_within(distance, stride)?;
        let extent = self.bounded_extent(count, own.bound)?;
        self.take(x, axis, start, step, extent)
    }

    /// How many strides start within a distance.
    fn steps_within(&mut self, distance: TensorId, stride: TensorId) -> Result<TensorId, Error> {
        if self.exact_value(stride) == Some(1) {
            return self.clamped(distance, 0, FAR);
        }
        let (distance, slack) = (self.clamped(distance, 0, FAR)?, self.with_integer(Binary::Sub, stride, 1)?);
        let rounded = self.add(Binary::Add, &[distance, slack])?;
        self.add(Binary::Div, &[rounded, stride])
    }

    /// So many elements along an axis, from an `I32` scalar on. The caller sees to it that they are true ones.
    pub(super) fn take(
        &mut self,
        x: TensorId,
        axis: usize,
        start: TensorId,
        step: i64,
        count: Extent,
    ) -> Result<TensorId, Error> {
        let mut extents = self.extents(x)?;
        let whole = 0..std::mem::replace(&mut extents[axis], count).bound as i64;
        let fits = |&first: &i64| whole.contains(&first) && whole.contains(&(first + (count.bound as i64 - 1) * step));
        if let Some(start) = self.exact_value(start).filter(fits) {
            let view = View::Slice { axis, start: start as usize, count: count.bound, step: step as isize };
            return self.add_giving(view.into(), &[x], &extents);
        }
        let offsets = self.generate(&[count.bound], DataType::I32, |index| Value::Int(index as i64 * step))?;
        let sources = self.add(Binary::Add, &[offsets, start])?;
        let taken = self.gather_padded(x, axis, sources)?;
        self.set_extents(taken, &extents)
    }

    /// `count` elements from `start` on, or with -1 all the rest. A run in which they are not all there fails.
    pub(crate) fn window(
        &mut self,
        x: TensorId,
        axis: usize,
        start: TensorId,
        count: TensorId,
    ) -> Result<TensorId, Error> {
        const OUTSIDE: &str = "a slice lies outside its axis";
        let own = self.extent(x, axis)?;
        let (length, start) = (self.length(own)?, self.clamped(start, -FAR, FAR)?);
        let is_before = self.with_integer(Binary::Less, start, 0)?;
        self.fail_if(is_before, OUTSIDE)?;
        let rest = self.add(Binary::Sub, &[length, start])?;
        let count = self.clamped(count, -FAR, FAR)?;
        let is_open = self.with_integer(Binary::Equal, count, -1)?;
        let count = self.add(Formula::Select, &[is_open, rest, count])?;
        let is_past = self.add(Binary::Greater, &[count, rest])?;
        self.fail_if(is_past, OUTSIDE)?;
        let extent = self.bounded_extent(count, own.bound)?;
        self.take(x, axis, start, 1, extent)
    }

    /// So many parts of `x` along an axis, of these sizes, or else of one size except for the last.
    #[cfg(feature = "onnx")]
    pub(crate) fn split_by(
        &mut self,
        x: TensorId,
        axis: usize,
        parts: usize,
        sizes: Option<&[TensorId]>,
    ) -> Result<Vec<TensorId>, Error> {
        let (length, count) = (self.length(self.extent(x, axis)?)?, self.int(parts as i64)?);
        let (even, mut start, mut pieces) = (self.steps_within(length, count)?, self.int(0)?, Vec::new());
        for part in 0..parts {
            let rest = self.add(Binary::Sub, &[length, start])?;
            let size = match sizes {
                Some(sizes) => self.clamped(sizes[part], 0, FAR)?,
                None => self.add(Binary::Min, &[even, rest])?,
            };
            pieces.push(self.window(x, axis, start, size)?);
            start = self.add(Binary::Add, &[start, size])?;
        }
        let differs = self.add(Binary::NotEqual, &[start, length])?;
        self.fail_if(differs, "the parts must add up to the axis").map(|()| pieces)
    }

    /// The positions along an axis: 0, 1, 2 and so on, as a vector of `I32`.
    pub fn places(&mut self, extent: Extent) -> Result<TensorId, Error> {
        let places = self.iota(extent.bound, 0, DataType::I32)?;
        self.with_extents(places, &[extent])
    }

    /// The numbers from a start up to a limit, from three tensors with one element each.
    pub(crate) fn range_by(&mut self, [start, limit, step]: [TensorId; 3]) -> Result<TensorId, Error> {
        let [start, limit, step] = [self.reshape(start, &[])?, self.reshape(limit, &[])?, self.reshape(step, &[])?];
        let (data_type, stands_still) = (self.info(start)?.data_type(), self.with_integer(Binary::Equal, step, 0)?);
        self.fail_if(stands_still, "the step must not be 0")?;
        let extent = if data_type.is_float() {
            let distance = self.add(Binary::Sub, &[limit, start])?;
            let steps = self.add(Binary::Div, &[distance, step])?;
            let steps = self.add(Unary::Ceil, &[steps])?;
            let count = self.clamped(steps, 0, FAR)?;
            self.extent_within_max_length(count)?
        } else {
            let ends =
                [self.cast(limit, DataType::I64)?, self.cast(start, DataType::I64)?, self.cast(step, DataType::I64)?];
            let (distance, direction) = (self.add(Binary::Sub, &ends[..2])?, self.add(Unary::Sign, &ends[2..])?);
            let (distance, stride) =
                (self.add(Binary::Mul, &[distance, direction])?, self.add(Unary::Abs, &ends[2..])?);
            let stride = self.clamped(stride, 1, FAR)?;
            let count = self.steps_within(distance, stride)?;
            // The count is found in 32 bits, since some drivers cannot divide 64.
            let is_far = self.with_integer(Binary::Greater, distance, FAR)?;
            self.fail_if(is_far, "the ends of a range are more than 2^30 apart")?;
            match self.symbol(distance)?.high <= LARGEST_BOUND {
                true => self.computed_extent(count)?,
                false => self.extent_within_max_length(count)?,
            }
        };
        let places = self.places(extent)?;
        let places = self.cast(places, if data_type.is_float() { DataType::F32 } else { data_type })?;
        let offsets = self.add(Binary::Mul, &[places, step])?;
        self.add(Binary::Add, &[start, offsets])
    }
}
