//! What only images have.

/// How operators on images read the four axes of a tensor. It says nothing about memory: strides do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// Batch, height, width, channels, as in TFLite.
    #[default]
    Nhwc = 0,
    /// Batch, channels, height, width, as in ONNX.
    Nchw = 1,
}

impl Layout {
    /// Which axes hold the batch, the height, the width and the channels.
    pub const fn axes(self) -> [usize; 4] {
        match self {
            Self::Nhwc => [0, 1, 2, 3],
            Self::Nchw => [0, 2, 3, 1],
        }
    }

    /// Puts (batch, height, width, channels) in this layout's order.
    pub const fn arrange<T: Copy>(self, [n, h, w, c]: [T; 4]) -> [T; 4] {
        match self {
            Self::Nhwc => [n, h, w, c],
            Self::Nchw => [n, c, h, w],
        }
    }
}

/// Pixels on each side of an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Border {
    /// Rows above.
    pub top: usize,
    /// Rows below.
    pub bottom: usize,
    /// Columns before.
    pub left: usize,
    /// Columns after.
    pub right: usize,
}

impl Border {
    /// The same width on all four sides.
    pub const fn uniform(width: usize) -> Self {
        Self { top: width, bottom: width, left: width, right: width }
    }
}
