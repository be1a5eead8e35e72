use core::fmt;

use super::{DataType, Element, Layout, Lengths, MAX_RANK, MAX_TENSOR_BYTES, Quantization, Shape, TensorError};

/// A strided array in some buffer: element `p` lies at `offset + Σ p[i] * strides[i]`, counted in elements.
///
/// Every constructor checks that all elements lie between 0 and [`MAX_TENSOR_BYTES`].
///
/// ```
/// use bamako_core::{DataType, TensorInfo};
///
/// // 5 rows of 7 floats, with a row pitch of 64 bytes, starting 32 bytes into the buffer.
/// let frame = TensorInfo::new(&[5, 7], DataType::F32)?.with_strides(&[16, 1], 8)?;
/// assert_eq!(frame.index(&[1, 2]), 8 + 16 + 2);
/// assert_eq!(frame.buffer_bytes(), 32 + 4 * 64 + 28);
/// # Ok::<(), bamako_core::TensorError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TensorInfo {
    pub(super) shape: Shape,
    pub(super) element: Element,
    pub(super) layout: Layout,
    pub(super) strides: [isize; MAX_RANK],
    pub(super) offset: usize,
    pub(super) lengths: Lengths,
}

impl TensorInfo {
    /// A contiguous row-major tensor with the layout `Nhwc`.
    pub fn new(shape: &[usize], element: impl Into<Element>) -> Result<Self, TensorError> {
        let shape = Shape::new(shape)?;
        let (element, lengths) = (element.into(), Lengths::FIXED);
        Self { shape, element, layout: Layout::Nhwc, strides: [0; MAX_RANK], offset: 0, lengths }
            .packed_in_order(0..shape.rank())
            .checked()
    }

    /// The same memory, with its axes read as `layout` says.
    pub fn with_layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// The same shape, strides and offset for another kind of element.
    pub fn with_element(self, element: impl Into<Element>) -> Result<Self, TensorError> {
        Self { element: element.into(), ..self }.checked()
    }

    /// The same tensor at the caller's strides and offset, both in elements. A stride may be 0 or negative.
    pub fn with_strides(mut self, strides: &[isize], offset: usize) -> Result<Self, TensorError> {
        if strides.len() != self.rank() {
            return Err(TensorError::Strides);
        }
        self.strides[..strides.len()].copy_from_slice(strides);
        Self { offset, ..self }.checked()
    }

    /// The extents.
    #[inline]
    pub const fn shape(&self) -> Shape {
        self.shape
    }

    /// The number of dimensions.
    #[inline]
    pub fn rank(&self) -> usize {
        self.shape.rank()
    }

    /// The number of elements.
    pub fn elements(&self) -> usize {
        self.shape.elements()
    }

    /// The data type and its quantization.
    pub const fn element(&self) -> Element {
        self.element
    }

    /// How a value is stored.
    #[inline]
    pub const fn data_type(&self) -> DataType {
        self.element.data_type()
    }

    /// What a stored value means, if not itself.
    pub const fn quantization(&self) -> Option<Quantization> {
        self.element.quantization()
    }

    /// How operators on images read the axes.
    pub const fn layout(&self) -> Layout {
        self.layout
    }

    /// The distance between neighbours along each axis, in elements.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides[..self.rank()]
    }

    /// Where the first element lies, in elements.
    pub const fn offset(&self) -> usize {
        self.offset
    }

    /// Where the element at `position` lies, in elements. The position must be inside the shape.
    #[inline]
    pub fn index(&self, position: &[usize]) -> usize {
        let distance: isize = self.strides.iter().zip(position).map(|(&stride, &at)| stride * at as isize).sum();
        self.offset.wrapping_add_signed(distance)
    }

    /// The size of the elements alone, without gaps. It saturates for a huge broadcast view.
    pub fn packed_bytes(&self) -> usize {
        self.elements().saturating_mul(self.data_type().size())
    }

    /// The size of the smallest buffer that holds this tensor at its offset and strides.
    pub fn buffer_bytes(&self) -> usize {
        self.reach().map_or(0, |(_, last)| (last as usize + 1) * self.data_type().size())
    }

    /// The bytes of its buffer from its lowest element to the end of its highest.
    #[doc(hidden)] // For Bamako's other crates.
    pub fn span(&self) -> core::ops::Range<usize> {
        self.reach().map_or(0, |(first, _)| first as usize * self.data_type().size())..self.buffer_bytes()
    }

    /// Whether the elements follow one another in row-major order, with no gaps.
    pub fn is_contiguous(&self) -> bool {
        let packed = self.packed_in_order(0..self.rank());
        self.elements() == 0 || (0..self.rank()).all(|i| self.shape[i] == 1 || self.strides[i] == packed.strides[i])
    }

    /// Whether the strides show that no two positions share memory, as an output needs.
    pub fn is_writable(&self) -> bool {
        let mut covered = 1;
        let mut long_axes = self.axis_order().into_iter().rev().filter(|&axis| self.shape[axis] > 1);
        self.elements() == 0
            || long_axes.all(|axis| {
                let stride = self.strides[axis].unsigned_abs();
                let clear = stride >= covered;
                covered += stride * (self.shape[axis] - 1);
                clear
            })
    }

    /// The axes from the largest stride to the smallest.
    pub fn axis_order(&self) -> heapless::Vec<usize, MAX_RANK> {
        let mut order: heapless::Vec<usize, MAX_RANK> = (0..self.rank()).collect();
        order.sort_unstable_by_key(|&axis| (core::cmp::Reverse(self.strides[axis].unsigned_abs()), axis));
        order
    }

    /// A tensor of this shape with no gaps, whose axes lie in memory in `order`, outermost first.
    pub fn packed(&self, order: &[usize]) -> Result<Self, TensorError> {
        self.permuted(order)?;
        self.packed_in_order(order.iter().copied()).checked()
    }

    /// A tensor of this shape in row-major order, with no gaps.
    pub fn contiguous(&self) -> Result<Self, TensorError> {
        self.packed_in_order(0..self.rank()).checked()
    }

    fn packed_in_order(mut self, order: impl DoubleEndedIterator<Item = usize>) -> Self {
        let mut stride = 1;
        for axis in order.rev() {
            self.strides[axis] = stride;
            stride *= self.shape[axis].max(1) as isize;
        }
        Self { offset: 0, ..self }
    }

    /// The lowest and highest index of any element, unless there are none.
    fn reach(&self) -> Option<(i128, i128)> {
        let start = self.offset as i128;
        let spans = self.shape.iter().zip(self.strides).map(|(&extent, stride)| (extent as i128 - 1) * stride as i128);
        (self.elements() > 0).then(|| spans.fold((start, start), |(low, high), s| (low + s.min(0), high + s.max(0))))
    }

    pub(super) fn checked(self) -> Result<Self, TensorError> {
        let small = |distance: usize| distance <= MAX_TENSOR_BYTES;
        if !(small(self.offset) && self.strides.iter().all(|stride| small(stride.unsigned_abs()))) {
            return Err(TensorError::TooLarge);
        }
        match self.reach() {
            Some((..0, _)) => Err(TensorError::Strides),
            Some((_, last)) if (last + 1) * self.data_type().size() as i128 > MAX_TENSOR_BYTES as i128 => {
                Err(TensorError::TooLarge)
            }
            _ => Ok(self),
        }
    }
}

impl fmt::Display for TensorInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.data_type(), self.shape)
    }
}
