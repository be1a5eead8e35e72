//! Photos as the input of an image model.

use std::io::Cursor;

use anyhow::{Result, bail, ensure};
use bamako::{DataType, Layout, TensorInfo, kernels::Value};
use image::{DynamicImage, ImageDecoder, ImageReader, imageops::FilterType};

use crate::UsageError;

/// ImageNet's statistics, which nearly all models from PyTorch expect.
const IMAGENET_MEAN: [f32; 3] = [123.675, 116.28, 103.53];
const IMAGENET_STD: [f32; 3] = [58.395, 57.12, 57.375];

const MAX_PIXELS: u64 = 1 << 28;
/// How many times larger than the input a photo may be once it covers it.
const MAX_OVERHANG: u64 = 100;

/// Decodes a photo and turns it upright.
pub fn decode(bytes: &[u8]) -> Result<DynamicImage> {
    ensure!(!is_cut_jpeg(bytes), "the JPEG file is cut short");
    let mut decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
    let (width, height) = decoder.dimensions();
    ensure!(u64::from(width) * u64::from(height) <= MAX_PIXELS, "{width} x {height} is over the limit of 2^28 pixels");
    let orientation = decoder.orientation()?;
    let mut photo = DynamicImage::from_decoder(decoder)?;
    photo.apply_orientation(orientation);
    Ok(photo)
}

/// The decoder paints a missing part grey, and says nothing. Headers are skipped, since a thumbnail has an end too.
fn is_cut_jpeg(bytes: &[u8]) -> bool {
    let [0xff, 0xd8, rest @ ..] = bytes else { return false };
    let mut rest = rest;
    while let &[0xff, 0xc0..=0xcf | 0xdb..=0xfe, high, low, ..] = rest {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    !rest.windows(2).any(|marker| marker == [0xff, 0xd9])
}

/// What is subtracted from each channel of a pixel, and what it is then divided by.
pub struct Normalization {
    pub mean: [f32; 3],
    pub std: [f32; 3],
}

impl Normalization {
    /// The given one, or else the usual one for such an input. An 8-bit input usually takes the pixels as they are.
    pub fn for_image(info: &TensorInfo, mean: &[f32], std: &[f32]) -> Result<Option<Self>> {
        let (layout, [.., channels]) = as_images(info).unwrap_or((Layout::Nhwc, [3; 4]));
        let counts_fit = [mean, std].iter().all(|values| values.len() <= 1 || values.len() == channels);
        ensure!(counts_fit, UsageError("--mean and --std take one number, or one for each of the input's channels"));
        ensure!(!std.contains(&0.0), UsageError("--std cannot be 0"));
        let (usual_mean, usual_std) = match layout {
            _ if !(mean.is_empty() && std.is_empty()) => ([0.0; 3], [1.0; 3]),
            _ if !info.data_type().is_float() => return Ok(None),
            Layout::Nchw if channels == 3 => (IMAGENET_MEAN, IMAGENET_STD),
            _ => ([127.5; 3], [127.5; 3]),
        };
        let or =
            |given: &[f32], usual: [f32; 3]| [0, 1, 2].map(|at| *given.get(at).or(given.first()).unwrap_or(&usual[at]));
        Ok(Some(Self { mean: or(mean, usual_mean), std: or(std, usual_std) }))
    }
}

/// The layout in which an input is grey or RGB images, and their number, height, width and channels.
fn as_images(info: &TensorInfo) -> Option<(Layout, [usize; 4])> {
    let in_layout = |layout: Layout| match info.with_layout(layout).viewed_as(Layout::Nhwc).ok()?.shape()[..] {
        [images, height @ (2..), width @ (2..), channels @ (1 | 3)] => {
            Some((layout, [images, height, width, channels]))
        }
        _ => None,
    };
    // Converters often keep the other framework's order at a model's input.
    [info.layout(), Layout::Nchw, Layout::Nhwc].into_iter().find_map(in_layout)
}

/// Scales the photo to cover the input, cuts off what hangs over, and normalises it.
pub fn to_tensor(photo: &DynamicImage, info: &TensorInfo, mean: &[f32], std: &[f32]) -> Result<Vec<u8>> {
    let Some((layout, [1, height, width, channels])) = as_images(info) else {
        bail!("the input is {info}, which is not one grey or RGB image of a fixed size; give a .npy file");
    };
    let normalization = Normalization::for_image(info, mean, std)?;
    let (across, down) = (u64::from(photo.width()) * height as u64, u64::from(photo.height()) * width as u64);
    ensure!(across.max(down) / MAX_OVERHANG <= across.min(down), "the photo is too narrow a strip to fill {info}");

    let plain: DynamicImage = if channels == 1 { photo.to_luma8().into() } else { photo.to_rgb8().into() };
    let pixels = plain.resize_to_fill(width as u32, height as u32, FilterType::Triangle).into_bytes();
    let (view, mut bytes) =
        (info.contiguous()?.with_layout(layout).viewed_as(Layout::Nhwc)?, vec![0; info.packed_bytes()]);
    for (position, pixel) in view.shape().positions().zip(pixels) {
        let real = normalization.as_ref().map(|it| (f32::from(pixel) - it.mean[position[3]]) / it.std[position[3]]);
        let value = match (real, info.data_type().range()) {
            (None, _) if info.data_type() == DataType::I8 => Value::Int(i64::from(pixel) - 128),
            (None, _) => Value::Int(pixel.into()),
            (Some(real), Some(range)) => {
                let stored = info.quantization().map_or(real, |q| real / q.scale + q.zero_point as f32);
                Value::Int((stored.round() as i64).clamp(*range.start(), *range.end()))
            }
            (Some(real), None) => Value::Float(real),
        };
        value.write(info.data_type(), &mut bytes, view.index(&position));
    }
    Ok(bytes)
}
