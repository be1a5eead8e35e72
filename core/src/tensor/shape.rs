use core::{fmt, ops::Deref};

use super::{MAX_RANK, MAX_TENSOR_BYTES, TensorError};

/// The coordinates of one element, outermost first. Entries past the tensor's rank are 0.
pub type Position = [usize; MAX_RANK];

/// Up to six extents, outermost first. It dereferences to a slice, and its element count cannot overflow.
///
/// ```
/// use bamako_core::Shape;
///
/// let sum = Shape::new(&[2, 1, 4])?.broadcast(&Shape::new(&[3, 1])?)?;
/// assert_eq!(sum, [2, 3, 4]);
/// assert_eq!(sum.elements(), 24);
/// # Ok::<(), bamako_core::TensorError>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    extents: [usize; MAX_RANK],
    rank: u8,
}

impl Shape {
    /// The shape of one value.
    pub const SCALAR: Self = Self { extents: [0; MAX_RANK], rank: 0 };

    /// Checks the rank and the size.
    pub fn new(extents: &[usize]) -> Result<Self, TensorError> {
        Self::collect(extents.iter().copied())
    }

    /// [`Shape::new`] from an iterator.
    pub fn collect(extents: impl IntoIterator<Item = usize>) -> Result<Self, TensorError> {
        let mut extents = extents.into_iter();
        let mut shape = Self::SCALAR;
        // An empty axis counts as 1 here, so that no partial product of the extents can overflow either.
        let mut product = 1usize;
        for (slot, extent) in shape.extents.iter_mut().zip(&mut extents) {
            product = product.saturating_mul(extent.max(1));
            *slot = extent;
            shape.rank += 1;
        }
        match extents.count() {
            0 if product <= MAX_TENSOR_BYTES => Ok(shape),
            0 => Err(TensorError::TooLarge),
            more => Err(TensorError::Rank(MAX_RANK + more)),
        }
    }

    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.rank.into()
    }

    /// The number of elements: 1 for a scalar, 0 if any axis is empty.
    pub fn elements(&self) -> usize {
        self.iter().product()
    }

    /// Resolves an axis that may count from the end, as -1 does.
    pub fn axis(&self, axis: i64) -> Result<usize, TensorError> {
        let resolved = if axis < 0 { axis + i64::from(self.rank) } else { axis };
        let found = usize::try_from(resolved).ok().filter(|&resolved| resolved < self.rank());
        found.ok_or(TensorError::Axis { axis, rank: self.rank() })
    }

    /// The extent of `axis`, or an error if there is no such axis.
    pub fn extent(&self, axis: usize) -> Result<usize, TensorError> {
        self.get(axis).copied().ok_or(TensorError::Axis { axis: axis as i64, rank: self.rank() })
    }

    /// This shape with one extent replaced.
    pub fn with_extent(&self, axis: usize, extent: usize) -> Result<Self, TensorError> {
        self.extent(axis)?;
        Self::collect(self.iter().enumerate().map(|(i, &old)| if i == axis { extent } else { old }))
    }

    /// The shape that both stretch to under NumPy's rule.
    pub fn broadcast(&self, other: &Self) -> Result<Self, TensorError> {
        let rank = self.rank().max(other.rank());
        let aligned = |shape: &Self, axis: usize| (axis + shape.rank()).checked_sub(rank).map_or(1, |i| shape[i]);
        let mut extents = [0; MAX_RANK];
        for (axis, extent) in extents[..rank].iter_mut().enumerate() {
            *extent = match (aligned(self, axis), aligned(other, axis)) {
                (a, b) if a == b || b == 1 => a,
                (1, b) => b,
                (a, b) => return Err(TensorError::Broadcast(a, b)),
            };
        }
        Self::new(&extents[..rank])
    }

    /// Every position, the last axis changing fastest.
    pub fn positions(&self) -> impl Iterator<Item = Position> + use<> {
        let shape = *self;
        let mut next = [0; MAX_RANK];
        (0..shape.elements()).map(move |_| {
            let current = next;
            for axis in (0..shape.rank()).rev() {
                next[axis] += 1;
                if next[axis] < shape[axis] {
                    break;
                }
                next[axis] = 0;
            }
            current
        })
    }
}

impl Deref for Shape {
    type Target = [usize];

    #[inline]
    fn deref(&self) -> &[usize] {
        &self.extents[..self.rank()]
    }
}

impl<const N: usize> PartialEq<[usize; N]> for Shape {
    fn eq(&self, other: &[usize; N]) -> bool {
        **self == *other
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", &**self)
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
