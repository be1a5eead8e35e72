//! The files that users bring: arrays, photos and labels.

pub mod labels;
mod npy;
mod photo;

use std::{fs, path::Path};

use anyhow::{Result, bail, ensure};
use bamako::{
    TensorInfo,
    kernels::{Frame, PixelFormat},
};
use bamako_model::Shape;
use image::DynamicImage;

use crate::arguments::ModelArguments;
pub use npy::Array;
pub use photo::Normalization;

/// The largest tensor takes this much as float64.
const MAX_FILE_BYTES: u64 = 4 << 30;

/// The contents of an `--input`.
pub enum Input {
    Array(Array),
    Photo(DynamicImage),
}

impl Input {
    /// The kind of file is told by its content.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read(path)?;
        if bytes.starts_with(npy::MAGIC) {
            Array::parse(&bytes).map(Self::Array)
        } else if image::guess_format(&bytes).is_ok() {
            photo::decode(&bytes).map(Self::Photo)
        } else {
            bail!("not a .npy file, nor a JPEG or PNG photo")
        }
    }

    /// An array's own shape. A photo is scaled to any.
    pub fn shape(&self) -> Option<Shape> {
        if let Self::Array(array) = self { Some(array.info.shape()) } else { None }
    }

    /// A photo's pixels as the frame of an input stage.
    pub fn photo_as_frame(&self) -> Option<Frame> {
        if let Self::Photo(photo) = self {
            Some(Frame::new(PixelFormat::Rgb, photo.width(), photo.height()))
        } else {
            None
        }
    }

    /// The bytes that the model's input of this name and description takes.
    pub fn into_bytes(self, name: &str, wanted: &TensorInfo, arguments: &ModelArguments) -> Result<Vec<u8>> {
        let own_frame = self.photo_as_frame();
        let takes_frame = arguments.detection.detect || arguments.frames.frame().is_some();
        match self {
            Self::Array(Array { info, bytes }) => {
                let fits = (info.data_type(), info.shape()) == (wanted.data_type(), wanted.shape());
                ensure!(fits, "the file holds {info}, but the input `{name}` is {wanted}");
                Ok(bytes)
            }
            Self::Photo(photo) if takes_frame => {
                let fits = arguments.frames.frame().is_none_or(|frame| Some(frame) == own_frame);
                let pixels = photo.into_rgb8().into_raw();
                ensure!(
                    fits && wanted.shape() == [pixels.len()],
                    "the input `{name}` does not take an RGB frame of this photo's size; give a .npy file of {wanted}"
                );
                Ok(pixels)
            }
            Self::Photo(photo) => photo::to_tensor(&photo, wanted, &arguments.mean, &arguments.std),
        }
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    ensure!(fs::metadata(path)?.len() <= MAX_FILE_BYTES, "the file is larger than the limit of 4 GiB");
    Ok(fs::read(path)?)
}

/// Says which file an error is about.
pub fn path_context(path: &Path) -> impl Fn() -> String {
    move || path.display().to_string()
}
