//! How a filter or a pooling window moves over an image.

use core::fmt;

use bamako_core::{Border, Element, Layout, MAX_TENSOR_BYTES, TensorInfo, kernel_struct, size::Size};

use crate::{Error, error::require};

/// Strides, dilations and padding. Pairs are (height, width).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sweep {
    /// The distance between windows.
    pub stride: [usize; 2],
    /// The distance between a window's taps.
    pub dilation: [usize; 2],
    /// Pixels added around the input.
    pub padding: Border,
}

impl Default for Sweep {
    fn default() -> Self {
        Self::new(1, 0)
    }
}

impl Sweep {
    /// The same stride and padding on both axes, with no dilation.
    pub const fn new(stride: usize, padding: usize) -> Self {
        Self { stride: [stride; 2], dilation: [1; 2], padding: Border::uniform(padding) }
    }

    /// This sweep with a stride for each axis.
    pub const fn with_stride(self, stride: [usize; 2]) -> Self {
        Self { stride, ..self }
    }

    /// This sweep with a dilation for each axis.
    pub const fn with_dilation(self, dilation: [usize; 2]) -> Self {
        Self { dilation, ..self }
    }

    /// This sweep with a padding for each side.
    pub const fn with_padding(self, padding: Border) -> Self {
        Self { padding, ..self }
    }

    /// This sweep padded so that the output has `ceil(size / stride)` pixels. An odd pixel goes after the image.
    pub fn same(self, size: [usize; 2], window: [usize; 2]) -> Self {
        let [rows, columns] = [0, 1].map(|axis| {
            let stride = self.stride[axis].max(1);
            let last_start = size[axis].saturating_sub(1) / stride * stride;
            last_start.saturating_add(self.reach(window, axis)).saturating_sub(size[axis])
        });
        let padding = Border { top: rows / 2, bottom: rows.div_ceil(2), left: columns / 2, right: columns.div_ceil(2) };
        self.with_padding(padding)
    }

    /// The pixels from a window's first tap to its last.
    pub(crate) fn reach(&self, window: [usize; 2], axis: usize) -> usize {
        window[axis].saturating_sub(1).saturating_mul(self.dilation[axis]).saturating_add(1)
    }

    pub(crate) fn before(&self) -> [usize; 2] {
        [self.padding.top, self.padding.left]
    }

    pub(crate) fn after(&self) -> [usize; 2] {
        [self.padding.bottom, self.padding.right]
    }

    /// Bounds every setting, so that no sum of a few of them overflows here or in a kernel.
    pub(crate) fn check(&self, window: [usize; 2]) -> Result<(), Error> {
        let positive = [self.stride, self.dilation, window].as_flattened().iter().all(|&value| value > 0);
        require(positive, "strides, dilations and window sizes must be positive")?;
        let lengths =
            [self.stride, self.dilation, self.before(), self.after(), [0, 1].map(|axis| self.reach(window, axis))];
        let small = lengths.as_flattened().iter().all(|&length| length <= MAX_TENSOR_BYTES >> 7);
        require(small, "a stride, padding or window is longer than 2^24 pixels")
    }

    /// How many windows fit in an image.
    pub(crate) fn output_size(&self, size: [usize; 2], window: [usize; 2]) -> Result<[usize; 2], Error> {
        self.check(window)?;
        let room =
            |axis: usize| (size[axis] + self.before()[axis] + self.after()[axis]).checked_sub(self.reach(window, axis));
        let (rows, columns) = room(0).zip(room(1)).ok_or(Error::Invalid("the window must fit in the padded input"))?;
        Ok([rows / self.stride[0] + 1, columns / self.stride[1] + 1])
    }

    /// The input pixel under a tap of an output pixel's window, unless it is padding.
    pub(crate) fn source(&self, axis: usize, output: usize, tap: usize, size: usize) -> Option<usize> {
        (output * self.stride[axis] + tap * self.dilation[axis])
            .checked_sub(self.before()[axis])
            .filter(|&at| at < size)
    }

    pub(crate) fn describe(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        let ([sy, sx], [dy, dx]) = (self.stride, self.dilation);
        write!(out, " s{sy}x{sx} d{dy}x{dx}")
    }
}

kernel_struct! {
    /// The distances between an image's elements.
    pub(crate) struct ImageStrides {
        pub batch: isize,
        pub row: isize,
        pub pixel: isize,
        pub channel: isize,
    }
}

impl ImageStrides {
    /// In elements, for a tensor of (batch, height, width, channels).
    pub fn of(image: &TensorInfo) -> Self {
        Self::scaled(image, 1)
    }

    /// The same in bytes.
    pub fn in_bytes(image: &TensorInfo) -> Self {
        Self::scaled(image, image.data_type().size() as isize)
    }

    fn scaled(image: &TensorInfo, factor: isize) -> Self {
        let [batch, row, pixel, channel] = [0, 1, 2, 3].map(|axis| image.strides()[axis].wrapping_mul(factor));
        Self { batch, row, pixel, channel }
    }
}

/// A four-dimensional tensor as (batch, height, width, channels).
pub(crate) fn image(info: &TensorInfo) -> Result<(TensorInfo, [usize; 4]), Error> {
    require(info.rank() == 4, "an image or a filter must have 4 dimensions")?;
    let view = info.viewed_as(Layout::Nhwc)?;
    Ok((view, [0, 1, 2, 3].map(|axis| view.shape()[axis])))
}

/// The present batch, height and width of a four-dimensional tensor.
pub(crate) fn image_sizes(info: &TensorInfo) -> [Size; 3] {
    let [batch, height, width, _] = info.layout().axes();
    [batch, height, width].map(|axis| info.size(axis))
}

/// A new image of (batch, height, width, channels) with its axes in `layout` and its channels adjacent in memory.
pub(crate) fn new_image(extents: [usize; 4], element: Element, layout: Layout) -> Result<TensorInfo, Error> {
    Ok(TensorInfo::new(&extents, element)?.viewed_as(layout)?)
}

/// A position in an image of `layout`, from (batch, y, x, channel).
pub(crate) fn pixel(layout: Layout, at: [usize; 4]) -> bamako_core::Position {
    let [a, b, c, d] = layout.arrange(at);
    [a, b, c, d, 0, 0]
}
