use bamako_core::{MAX_RANK, TensorError, TensorInfo, kernel_struct, size::Size};

kernel_struct! {
    /// Several axes of a tensor that one index counts through, outermost first, merged where the strides allow.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Axes {
        /// At least 1.
        pub rank: usize,
        pub extents: [Size; MAX_RANK],
        pub strides: [isize; MAX_RANK],
    }
}

impl Axes {
    /// One element.
    pub const SCALAR: Self = Self { rank: 1, extents: [Size::fixed(1); MAX_RANK], strides: [0; MAX_RANK] };

    pub fn new(info: &TensorInfo, axes: impl IntoIterator<Item = usize>) -> Self {
        let mut merged = Self { rank: 0, ..Self::SCALAR };
        for axis in axes.into_iter().filter(|&axis| info.is_long(axis)) {
            let (extent, stride) = (info.size(axis), info.strides()[axis]);
            // An axis that is shorter than its bound leaves a gap.
            let span = stride.checked_mul(extent.planned() as isize).filter(|_| extent.is_fixed());
            let continues = merged.rank > 0 && Some(merged.strides[merged.rank - 1]) == span;
            merged.rank += usize::from(!continues);
            merged.extents[merged.rank - 1] = merged.extents[merged.rank - 1] * extent;
            merged.strides[merged.rank - 1] = stride;
        }
        Self { rank: merged.rank.max(1), ..merged }
    }

    /// How many elements the index counts through.
    pub fn count(&self) -> Size {
        self.extents[..self.rank].iter().copied().product()
    }

    /// The same at the bounds.
    pub fn len(&self) -> usize {
        self.count().planned()
    }

    /// The distance between consecutive elements, if it is always the same.
    pub fn stride(&self) -> Option<isize> {
        (self.rank == 1).then_some(self.strides[0])
    }
}

/// Whether `axis` can be read in aligned vectors of `width` elements, given an aligned buffer.
pub(crate) fn is_aligned(info: &TensorInfo, axis: usize, width: usize) -> bool {
    let steps_evenly = |other: usize| info.shape()[other] == 1 || info.strides()[other] % width as isize == 0;
    info.strides()[axis] == 1
        && info.shape()[axis].is_multiple_of(width)
        && info.lengths().get(axis).is_none()
        && info.offset().is_multiple_of(width)
        && (0..info.rank()).filter(|&other| other != axis).all(steps_evenly)
}

/// A tensor that is read element by element, broadcast to the shape and the lengths of `output`.
pub(crate) fn stretched_like(info: &TensorInfo, output: &TensorInfo) -> Result<TensorInfo, TensorError> {
    Ok(info.broadcast_to(&output.shape())?.with_lengths(output.lengths()))
}
