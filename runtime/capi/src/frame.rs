//! Camera frames.

use bamako::{
    Fit, Rotation,
    kernels::{self, ColourMatrix, ColourRange, InputStage, Plane},
};
use strum::FromRepr;

use crate::{
    arguments::{self, enum_value, invalid, non_null, nonzero},
    status::Result,
};

/// A frame's samples.
#[repr(C)]
#[derive(FromRepr)]
pub enum PixelFormat {
    Nv12 = 1,
    Nv21 = 2,
    I420 = 3,
    Yuyv = 4,
    Rgb = 5,
    Bgr = 6,
    Rgba = 7,
    Grey = 8,
    Nv16 = 9,
    Nv24 = 10,
}

/// A camera's frames, and how each becomes an image. A frame is a tensor of bytes with one axis.
#[repr(C)]
pub struct Frame {
    pub struct_size: usize,
    /// A BamakoPixelFormat.
    pub format: u32,
    pub width: u32,
    pub height: u32,
    /// Turns the crop clockwise: by 0, 90, 180 or 270 degrees.
    pub rotation: u32,
    /// Unless all scales are 0, a channel of the image means `(pixel - mean) * scale`. Otherwise pixels are stored as
    /// they are: 0 to 255, or that less 128 in a signed byte.
    pub mean: [f32; 3],
    pub scale: [f32; 3],
    /// For YUV: BT.709 instead of BT.601, and the full range instead of the limited one.
    pub bt709: bool,
    pub full_range: bool,
    /// Gives the image's channels as blue, green, red.
    pub bgr: bool,
    /// Keeps the crop's proportions, between bars of this red, green and blue.
    pub letterbox: bool,
    pub bars: [u8; 3],
    /// Each plane's distance between rows, and its start, in bytes. Zeros follow from the first pitch as in V4L2.
    pub pitches: [usize; 3],
    pub offsets: [usize; 3],
}

arguments::growable!(Frame first ended with offsets: [usize; 3]);

impl Frame {
    /// # Safety
    /// The contract.
    pub unsafe fn at(start: *const Self) -> Result<Self> {
        // SAFETY: the contract.
        unsafe { arguments::options(non_null(nonzero(start), "frame")?) }
    }

    pub fn source(&self) -> Result<kernels::Frame> {
        let format = match enum_value(PixelFormat::from_repr, self.format, "pixel format")? {
            PixelFormat::Nv12 => kernels::PixelFormat::Nv12,
            PixelFormat::Nv21 => kernels::PixelFormat::Nv21,
            PixelFormat::I420 => kernels::PixelFormat::I420,
            PixelFormat::Yuyv => kernels::PixelFormat::Yuyv,
            PixelFormat::Rgb => kernels::PixelFormat::Rgb,
            PixelFormat::Bgr => kernels::PixelFormat::Bgr,
            PixelFormat::Rgba => kernels::PixelFormat::Rgba,
            PixelFormat::Grey => kernels::PixelFormat::Grey,
            PixelFormat::Nv16 => kernels::PixelFormat::Nv16,
            PixelFormat::Nv24 => kernels::PixelFormat::Nv24,
        };
        let packed = kernels::Frame::new(format, self.width, self.height);
        let mut frame = nonzero(self.pitches[0]).map_or(packed, |pitch| packed.with_pitch(pitch));
        for (index, Plane { offset, pitch }) in frame.planes.iter_mut().enumerate() {
            *pitch = nonzero(self.pitches[index]).unwrap_or(*pitch);
            *offset = nonzero(self.offsets[index]).unwrap_or(offset.saturating_add(self.offsets[0]));
        }
        frame.matrix = if self.bt709 { ColourMatrix::Bt709 } else { ColourMatrix::Bt601 };
        frame.range = if self.full_range { ColourRange::Full } else { ColourRange::Limited };
        Ok(frame)
    }

    pub fn configure(&self, stage: &mut InputStage) -> Result {
        stage.rotation = match self.rotation {
            0 => Rotation::None,
            90 => Rotation::Quarter,
            180 => Rotation::Half,
            270 => Rotation::ThreeQuarters,
            other => return Err(invalid(format!("a frame turns by 0, 90, 180 or 270 degrees, and not {other}"))),
        };
        stage.fit = if self.letterbox { Fit::Letterbox } else { Fit::Stretch };
        (stage.bars, stage.bgr) = (self.bars, self.bgr);
        if self.scale != [0.0; 3] {
            stage.normalize(self.mean, self.scale);
        }
        Ok(())
    }
}
