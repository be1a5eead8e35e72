//! Draws what a detector finds in a photo into a PNG.
//!
//!     cargo run --release --example detect MODEL PHOTO OUTPUT.png [LABELS]
//!
//! MODEL is a YOLO in ONNX or TFLite, or a TFLite detector that ends in `TFLite_Detection_PostProcess`, such as SSD
//! MobileNet. The device resizes the photo, runs the model, suppresses its boxes and maps them back to the photo.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, bail};
use bamako::{
    Context,
    kernels::{Frame, PixelFormat},
};
use bamako_model::{Detector, Model, Options};
use image::{DynamicImage, ImageDecoder, ImageReader, Rgb, RgbImage};

const COLOURS: [[u8; 3]; 5] = [[0, 230, 0], [255, 60, 60], [0, 170, 255], [255, 220, 0], [255, 0, 255]];

fn main() -> Result<()> {
    let arguments: Vec<PathBuf> = env::args_os().skip(1).map(Into::into).collect();
    let [model, photo, output, labels @ ..] = &arguments[..] else {
        bail!("usage: detect MODEL PHOTO OUTPUT.png [LABELS]");
    };
    let labels = labels.first().map(fs::read).transpose().context("cannot read the labels")?;
    let labels = bamako_model::labels::parse(&labels.unwrap_or_default(), None)?;
    let mut photo = open(photo).with_context(|| photo.display().to_string())?;

    let model = Model::from_path(model)?;
    let mut detector = Detector::for_model(&model, None)?;
    detector.min_score = 0.5;
    let mut graph = model.into_graph();
    detector.prepare(graph.read_frames(0, Frame::new(PixelFormat::Rgb, photo.width(), photo.height()))?);
    graph.find_boxes(&detector)?;

    let mut network = graph.compile(&Context::new()?, &Options::default())?;
    network.input(0)?.write(photo.as_raw())?;
    network.run()?;

    let rows: Vec<f32> = network.output("detections")?.to_vec()?;
    for &[left, top, right, bottom, score, class] in rows.as_chunks().0.iter().take_while(|row| row[4] > 0.0) {
        let (edges @ [left, top, right, bottom], class) =
            ([left, top, right, bottom].map(|at| at as u32), class as usize);
        outline(&mut photo, edges, Rgb(COLOURS[class % COLOURS.len()]));
        let label = labels.get(class).map_or_else(|| format!("class {class}"), ToString::to_string);
        println!("{:3.0}%  {label}, from ({left}, {top}) to ({right}, {bottom})", score * 100.0);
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

fn outline(photo: &mut RgbImage, [left, top, right, bottom]: [u32; 4], colour: Rgb<u8>) {
    let thickness = (photo.width() / 200).max(2);
    for (x, y) in (top..bottom).flat_map(|y| (left..right).map(move |x| (x, y))) {
        if (x - left).min(right - 1 - x).min(y - top).min(bottom - 1 - y) < thickness {
            photo.put_pixel(x, y, colour);
        }
    }
}
