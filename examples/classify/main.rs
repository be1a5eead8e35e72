//! Names what a photo shows, with a ResNet-18 that is built in code from downloaded weights.
//!
//!     cargo run --release --example classify [PHOTO]

mod hub;
mod resnet;

use std::{env, fs, io::Cursor, time::Instant};

use anyhow::{Context as _, Result};
use bamako::Context;
use bamako_model::{Graph, Options};
use image::{DynamicImage, ImageDecoder, ImageReader, imageops::FilterType};

/// A small copy of scikit-image's `coffee.png`, by Rachel Michetti (CC0).
const COFFEE: &[u8] = include_bytes!("coffee.jpg");

fn main() -> Result<()> {
    let pixels = match env::args_os().nth(1) {
        Some(path) => {
            fs::read(&path).map_err(Into::into).and_then(|file| pixels(&file)).context(path.display().to_string())?
        }
        None => pixels(COFFEE)?,
    };
    let graph = resnet::build(&hub::fetch("timm/resnet18.a1_in1k", "model.safetensors")?)?;
    let config: serde_json::Value = serde_json::from_slice(&hub::fetch("microsoft/resnet-50", "config.json")?)?;

    let on_host_by_choice = env::var("BAMAKO_DEVICE").is_ok_and(|device| device == "host");
    let scores = match Context::new() {
        _ if on_host_by_choice => on_host(&graph, &pixels)?,
        Err(error @ bamako::Error::NoDevice(_)) => {
            eprintln!("{error}\nFor now, the slow reference on the CPU stands in.");
            on_host(&graph, &pixels)?
        }
        context => on_device(&context?, &graph, &pixels)?,
    };

    let mut ranked: Vec<_> = scores.into_iter().enumerate().collect();
    ranked.retain(|(_, score)| !score.is_nan());
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    for (class, score) in ranked.iter().take(5) {
        println!("{:5.1}%  {}", score * 100.0, config["id2label"][class.to_string()].as_str().unwrap_or("?"));
    }
    Ok(())
}

fn on_device(context: &Context, graph: &Graph, pixels: &[f32]) -> Result<Vec<f32>> {
    let mut network = graph.compile(context, &Options::default())?;
    // Drivers finish their own set-up during the first run.
    network.input(0)?.write(pixels)?;
    network.run()?;

    let start = Instant::now();
    network.input(0)?.write(pixels)?;
    network.run()?;
    let scores = network.output(0)?.to_vec()?;
    println!("{}: {:.1?}", context.device().name, start.elapsed());
    Ok(scores)
}

fn on_host(graph: &Graph, pixels: &[f32]) -> Result<Vec<f32>> {
    let (start, bytes) = (Instant::now(), pixels.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>());
    let outputs = graph.run_on_host(&[&bytes])?;
    println!("host: {:.1?}", start.elapsed());
    Ok(outputs[0].as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
}

/// The photo's middle as the network was trained to see it: three planes, normalised by ImageNet's statistics.
fn pixels(file: &[u8]) -> Result<Vec<f32>> {
    const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
    const STD: [f32; 3] = [0.229, 0.224, 0.225];
    let mut decoder = ImageReader::new(Cursor::new(file)).with_guessed_format()?.into_decoder()?;
    let orientation = decoder.orientation()?;
    let mut photo = DynamicImage::from_decoder(decoder)?;
    photo.apply_orientation(orientation);

    let side = resnet::SIDE as u32;
    let square = photo.resize_to_fill(side, side, FilterType::CatmullRom).into_rgb32f();
    Ok((0..3).flat_map(|c| square.pixels().map(move |pixel| (pixel[c] - MEAN[c]) / STD[c])).collect())
}
