use bamako_core::{MAX_RANK, TensorInfo, kernel_struct};

kernel_struct! {
    /// Several axes of a tensor that one index counts through, outermost first, merged where the strides allow.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Axes {
        /// At least 1.
        pub rank: usize,
        pub extents: [usize; MAX_RANK],
        pub strides: [isize; MAX_RANK],
    }
}

impl Axes {
    /// One element.
    pub const SCALAR: Self = Self { rank: 1, extents: [1; MAX_RANK], strides: [0; MAX_RANK] };

    pub fn new(info: &TensorInfo, axes: impl IntoIterator<Item = usize>) -> Self {
        let mut merged = Self { rank: 0, ..Self::SCALAR };
        for axis in axes.into_iter().filter(|&axis| info.shape()[axis] != 1) {
            let (extent, stride) = (info.shape()[axis], info.strides()[axis]);
            let continues =
                merged.rank > 0 && Some(merged.strides[merged.rank - 1]) == stride.checked_mul(extent as isize);
            merged.rank += usize::from(!continues);
            merged.extents[merged.rank - 1] *= extent;
            merged.strides[merged.rank - 1] = stride;
        }
        Self { rank: merged.rank.max(1), ..merged }
    }

    /// How many elements the index counts through.
    pub fn len(&self) -> usize {
        self.extents.iter().product()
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
        && info.offset().is_multiple_of(width)
        && (0..info.rank()).filter(|&other| other != axis).all(steps_evenly)
}
