//! Axes whose present lengths are terms of a plan's table of sizes.
//!
//! Only the tensors of a layer that is being lowered have them. Such a tensor keeps the strides of its bound, and the
//! elements past a length are padding, which a kernel may read or write but must keep out of its result.

use super::{MAX_RANK, Shape, TensorError, TensorInfo};
use crate::size::{Size, SizeId};

/// For each axis, the term that is its present length, unless it is fixed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lengths([u32; MAX_RANK]);

impl Lengths {
    /// No axis has a length.
    pub const FIXED: Self = Self([0; MAX_RANK]);

    /// From the term of each axis.
    pub fn from_fn(term: impl Fn(usize) -> Option<SizeId>) -> Self {
        Self(core::array::from_fn(|axis| term(axis).map_or(0, |id| id.0 + 1)))
    }

    /// The term of an axis.
    pub fn get(&self, axis: usize) -> Option<SizeId> {
        self.0.get(axis)?.checked_sub(1).map(SizeId)
    }

    /// The same with another term for one axis.
    pub fn with(self, axis: usize, term: Option<SizeId>) -> Self {
        Self::from_fn(|other| if other == axis { term } else { self.get(other) })
    }

    /// The axes that have lengths, each with its term.
    pub fn iter(self) -> impl Iterator<Item = (usize, SizeId)> {
        (0..MAX_RANK).filter_map(move |axis| Some((axis, self.get(axis)?)))
    }

    /// Whether no axis has one.
    pub fn are_fixed(&self) -> bool {
        *self == Self::FIXED
    }
}

#[doc(hidden)] // For Bamako's other crates.
impl TensorInfo {
    /// The terms that are the present lengths of its axes.
    pub const fn lengths(&self) -> Lengths {
        self.lengths
    }

    /// The same tensor with other terms.
    pub const fn with_lengths(self, lengths: Lengths) -> Self {
        Self { lengths, ..self }
    }

    /// The present length of an axis.
    pub fn size(&self, axis: usize) -> Size {
        let extent = self.shape[axis];
        self.lengths.get(axis).map_or(Size::fixed(extent), |term| Size::of_term(term, extent))
    }

    /// Whether an axis is anything but a fixed single element.
    pub fn is_long(&self, axis: usize) -> bool {
        self.shape[axis] != 1 || self.lengths.get(axis).is_some()
    }

    /// The part of this shape at the start of each axis.
    pub fn first_part(&self, shape: Shape) -> Result<Self, TensorError> {
        let mut others = (0..shape.rank()).filter(|&axis| self.shape.get(axis) != Some(&shape[axis]));
        others.try_fold(*self, |part, axis| part.narrowed(axis, 0..shape[axis]))
    }

    /// The part that is present where the table has these values. It keeps its terms.
    pub fn present(&self, values: &[i64]) -> Self {
        let narrow = |part: Self, (axis, term): (usize, SizeId)| {
            let extent = part.shape.get(axis).map(|&bound| term.extent(values, bound));
            Self { shape: extent.and_then(|it| part.shape.with_extent(axis, it).ok()).unwrap_or(part.shape), ..part }
        };
        self.lengths.iter().fold(*self, narrow)
    }
}
