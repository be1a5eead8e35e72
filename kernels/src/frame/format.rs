//! How a frame's pixels lie in its buffer, and what colours they mean.

use bamako_core::{DataType, FrameComponent, FrameGeometry, GeometryParameter, MAX_TENSOR_BYTES, TensorInfo};

use crate::{Error, error::require};

/// A frame's samples, all of 8 bits. Where chroma is subsampled, an odd size is rounded up to whole samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PixelFormat {
    /// A plane of Y, and one of U, V pairs for each 2x2 pixels.
    Nv12,
    /// A plane of Y, and one of V, U pairs for each 2x2 pixels.
    Nv21,
    /// A plane of Y, then one of U and one of V for each 2x2 pixels.
    I420,
    /// Y, U, Y, V for each two pixels.
    Yuyv,
    /// Red, green, blue.
    Rgb,
    /// Blue, green, red.
    Bgr,
    /// Red, green, blue, and a byte that is ignored.
    Rgba,
    /// One byte, from black at 0 to white at 255.
    Grey,
    /// A plane of Y, and one of U, V pairs for each two pixels of a row.
    Nv16,
    /// A plane of Y, and one of U, V pairs for each pixel.
    Nv24,
}

/// The standard that relates Y, U and V to colours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColourMatrix {
    /// Standard definition, most webcams, and JPEG.
    #[default]
    Bt601,
    /// High definition.
    Bt709,
}

/// The values that Y, U and V span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ColourRange {
    /// 16 to 235 for Y, and 16 to 240 for U and V.
    #[default]
    Limited,
    /// 0 to 255.
    Full,
}

/// Where a plane lies in the frame's buffer, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Plane {
    /// The start of its first row.
    pub offset: usize,
    /// The distance between rows.
    pub pitch: usize,
}

/// Describes the frames that a camera or decoder delivers. All planes lie in one buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// Its samples.
    pub format: PixelFormat,
    /// Its width and height in pixels.
    pub size: [u32; 2],
    /// Its planes, in the format's order. Those that the format lacks are ignored.
    pub planes: [Plane; 3],
    /// Applies to the YUV formats.
    pub matrix: ColourMatrix,
    /// Applies to the YUV formats.
    pub range: ColourRange,
}

/// Where the samples of Y, U or V (or of red, green or blue) are.
#[derive(Clone, Copy)]
pub(super) struct Component {
    pub plane: usize,
    /// Bytes from the start of a row to the first sample, and from one sample to the next.
    pub first: usize,
    pub step: usize,
    /// A sample covers `1 << shift` pixels across and down.
    pub shift: [usize; 2],
}

impl PixelFormat {
    pub(super) fn components(self) -> [Component; 3] {
        let part = |plane, first, step, shift| Component { plane, first, step, shift };
        let (luma, quarter) = (part(0, 0, 1, [0, 0]), [1, 1]);
        match self {
            Self::Nv12 => [luma, part(1, 0, 2, quarter), part(1, 1, 2, quarter)],
            Self::Nv21 => [luma, part(1, 1, 2, quarter), part(1, 0, 2, quarter)],
            Self::I420 => [luma, part(1, 0, 1, quarter), part(2, 0, 1, quarter)],
            Self::Yuyv => [part(0, 0, 2, [0, 0]), part(0, 1, 4, [1, 0]), part(0, 3, 4, [1, 0])],
            Self::Rgb => [0, 1, 2].map(|first| part(0, first, 3, [0, 0])),
            Self::Bgr => [2, 1, 0].map(|first| part(0, first, 3, [0, 0])),
            Self::Rgba => [0, 1, 2].map(|first| part(0, first, 4, [0, 0])),
            Self::Grey => [luma; 3],
            Self::Nv16 => [luma, part(1, 0, 2, [1, 0]), part(1, 1, 2, [1, 0])],
            Self::Nv24 => [luma, part(1, 0, 2, [0, 0]), part(1, 1, 2, [0, 0])],
        }
    }
}

impl Frame {
    /// A frame with no gaps between rows or planes, in BT.601's limited range.
    pub fn new(format: PixelFormat, width: u32, height: u32) -> Self {
        let (planes, matrix, range) = Default::default();
        let mut frame = Self { format, size: [width, height], planes, matrix, range };
        frame.lay_out(frame.extents().map(|extent| extent.0));
        frame
    }

    /// The frame with V4L2's `bytesperline`: its planes follow one another. I420's chroma has half the pitch, and
    /// NV24's twice.
    pub fn with_pitch(mut self, pitch: usize) -> Self {
        let chroma = match self.format {
            PixelFormat::I420 => pitch.div_ceil(2),
            PixelFormat::Nv24 => pitch.saturating_mul(2),
            _ => pitch.max(self.extents()[1].0),
        };
        self.lay_out([pitch, chroma, chroma]);
        self
    }

    /// Checks the frame, and describes the bytes from the start of its buffer to the end of its last row of pixels.
    pub fn info(&self) -> Result<TensorInfo, Error> {
        let sized = self.size.iter().all(|side| (1..=FrameGeometry::MAX_SIDE).contains(side));
        require(sized, "a frame's width and height must be from 1 to 32768")?;
        let mut bytes = 0;
        for (plane, (row, rows)) in self.planes.iter().zip(self.extents()).filter(|(_, (_, rows))| *rows > 0) {
            require(plane.pitch >= row, "a plane's pitch is shorter than its row of pixels")?;
            let end = plane.pitch.saturating_mul(rows - 1).saturating_add(row).saturating_add(plane.offset);
            require(end.max(plane.pitch) <= MAX_TENSOR_BYTES, "a plane's offset or pitch is too large for any buffer")?;
            bytes = bytes.max(end);
        }
        Ok(TensorInfo::new(&[bytes], DataType::U8)?)
    }

    /// Its size and planes, which a network can change between runs.
    pub fn geometry(&self) -> FrameGeometry {
        FrameGeometry::new(self.size, self.planes.map(|plane| plane.offset), self.planes.map(|plane| plane.pitch))
    }

    /// The geometry as the kernels take it, for an input of `capacity` bytes.
    pub(super) fn to_parameter(self, capacity: usize) -> Result<GeometryParameter, Error> {
        let components = self.format.components().map(|Component { plane, first, step, shift }| {
            let ([plane, first, step], shift) = ([plane, first, step].map(|it| it as u32), shift.map(|it| it as u32));
            FrameComponent { plane, first, step, shift, offset: 0, pitch: 0 }
        });
        GeometryParameter::new(components, capacity as u32, self.geometry())
            .map_err(|_| Error::Invalid("a plane of the frame does not fit its buffer"))
    }

    /// For red, green and blue: the weights of the three components, and a constant.
    pub(super) fn to_rgb(self) -> [[f32; 4]; 3] {
        if matches!(self.format, PixelFormat::Rgb | PixelFormat::Bgr | PixelFormat::Rgba | PixelFormat::Grey) {
            return [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];
        }
        let [red, green, blue] = self.matrix.luma_weights();
        let (black, luma, chroma) = match self.range {
            ColourRange::Limited => (16.0, 255.0 / 219.0, 255.0 / 224.0),
            ColourRange::Full => (0.0, 1.0, 1.0),
        };
        let (v_to_red, u_to_blue) = (2.0 * (1.0 - red) * chroma, 2.0 * (1.0 - blue) * chroma);
        [[0.0, v_to_red], [-u_to_blue * blue / green, -v_to_red * red / green], [u_to_blue, 0.0]]
            .map(|[u, v]| [luma, u, v, -luma * black - 128.0 * (u + v)])
    }

    /// For each plane, the bytes of a row and the number of rows.
    fn extents(&self) -> [(usize, usize); 3] {
        let mut extents = [(0, 0); 3];
        for Component { plane, step, shift, .. } in self.format.components() {
            let [columns, rows] = [0, 1].map(|axis| (self.size[axis] as usize).div_ceil(1 << shift[axis]));
            extents[plane] = (columns.saturating_mul(step).max(extents[plane].0), rows);
        }
        extents
    }

    fn lay_out(&mut self, pitches: [usize; 3]) {
        let mut offset = 0;
        for (index, (_, rows)) in self.extents().into_iter().enumerate() {
            self.planes[index] = Plane { offset, pitch: pitches[index] };
            offset = offset.saturating_add(pitches[index].saturating_mul(rows));
        }
    }
}

impl ColourMatrix {
    /// The shares of red, green and blue in brightness.
    pub(super) fn luma_weights(self) -> [f32; 3] {
        match self {
            Self::Bt601 => [0.299, 0.587, 0.114],
            Self::Bt709 => [0.2126, 0.7152, 0.0722],
        }
    }
}
