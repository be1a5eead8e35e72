//! Draws what a detector finds in a photo into a PNG.
//!
//!     cargo run --release --example detect MODEL PHOTO OUTPUT.png [LABELS]
//!
//! MODEL is a TFLite detector that ends in `TFLite_Detection_PostProcess`, such as SSD MobileNet or EfficientDet-Lite.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, bail};
use bamako::{Context, DataType, Network};
use bamako_model::{Model, Options};
use image::{DynamicImage, ImageDecoder, ImageReader, Rgb, RgbImage, imageops};

const LOWEST_SCORE: f32 = 0.5;
const COLOURS: [[u8; 3]; 5] = [[0, 230, 0], [255, 60, 60], [0, 170, 255], [255, 220, 0], [255, 0, 255]];

fn main() -> Result<()> {
    let arguments: Vec<PathBuf> = env::args_os().skip(1).map(Into::into).collect();
    let [model, photo, output, labels @ ..] = &arguments[..] else {
        bail!("usage: detect MODEL PHOTO OUTPUT.png [LABELS]");
    };
    let labels = labels.first().map(fs::read).transpose().context("cannot read the labels")?;
    let labels = bamako_model::labels::parse(&labels.unwrap_or_default(), None)?;
    let mut photo = open(photo).with_context(|| photo.display().to_string())?;

    let mut network = Model::from_path(model)?.compile(&Context::new()?, &Options::default())?;
    feed(&mut network, &photo)?;
    network.run()?;

    // Models from TensorFlow 1 and 2 list the same four outputs in different orders.
    let order = match network.outputs().map(|(_, info)| info.rank()).collect::<Vec<_>>()[..] {
        [3, 2, 2, 1] => [0, 1, 2],
        [2, 3, 1, 2] => [1, 3, 0],
        _ => bail!("the model's outputs are not boxes, classes, scores and a count"),
    };
    let [boxes, classes, scores] = order.map(|index: usize| network.output(index)?.to_vec::<f32>());
    for ((&corners, class), score) in boxes?.as_chunks().0.iter().zip(classes?).zip(scores?) {
        if score >= LOWEST_SCORE {
            let class = class as usize;
            let [top, left, bottom, right] = outline(&mut photo, corners, Rgb(COLOURS[class % COLOURS.len()]));
            let label = labels.get(class).map_or_else(|| format!("class {class}"), ToString::to_string);
            println!("{:3.0}%  {label}, from ({left}, {top}) to ({right}, {bottom})", score * 100.0);
        }
    }
    photo.save(output).with_context(|| output.display().to_string())
}

fn open(path: &Path) -> Result<RgbImage> {
    let mut decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder()?;
    let orientation = decoder.orientation()?;
    let mut photo = DynamicImage::from_decoder(decoder)?;
    photo.apply_orientation(orientation);
    Ok(photo.into_rgb8())
}

/// The photo is stretched to the input, so the boxes come as shares of its height and width.
fn feed(network: &mut Network, photo: &RgbImage) -> Result<()> {
    let mut input = network.input(0)?;
    let [1, height, width, 3] = input.info().shape()[..] else { bail!("the model's input is not one RGB image") };
    let pixels = imageops::resize(photo, width as u32, height as u32, imageops::FilterType::Triangle).into_raw();
    Ok(match input.info().data_type() {
        DataType::U8 => input.write(&pixels),
        DataType::I8 => input.write(&pixels.iter().map(|&pixel| (pixel ^ 0x80) as i8).collect::<Vec<_>>()),
        _ => input.write(&pixels.iter().map(|&pixel| f32::from(pixel) / 127.5 - 1.0).collect::<Vec<_>>()),
    }?)
}

/// Draws a box of (top, left, bottom, right), and returns those in pixels.
fn outline(photo: &mut RgbImage, corners: [f32; 4], colour: Rgb<u8>) -> [u32; 4] {
    let extents = [photo.height(), photo.width()];
    let pixels @ [top, left, bottom, right] =
        [0, 1, 2, 3].map(|i| ((corners[i] * extents[i % 2] as f32) as u32).min(extents[i % 2] - 1));
    let thickness = (photo.width() / 200).max(2);
    for (x, y) in (top..=bottom).flat_map(|y| (left..=right).map(move |x| (x, y))) {
        if (x - left).min(right - x).min(y - top).min(bottom - y) < thickness {
            photo.put_pixel(x, y, colour);
        }
    }
    pixels
}
