//! Frames from a camera or a file go through a detector, and each box through a classifier. The CPU touches no pixel,
//! and waits once for each frame.
//!
//!     ffmpeg -i clip.mp4 -s 640x480 -pix_fmt nv12 -f rawvideo - |
//!         cargo run --release --example camera yolo.onnx mobilenet.tflite labels.txt 640 480 last.png

mod ring;
mod stages;
#[cfg(feature = "v4l2")]
mod v4l2;

use std::{fs, path::PathBuf};

use anyhow::{Context as _, Result};
use bamako::{
    Context, DataType, Function, Rect, Tensor, TensorInfo,
    kernels::{Frame, InputStage},
};
use bamako_model::labels;
use clap::Parser;
use image::{Rgb, RgbImage};
use stages::{Found, Stages};

/// The buffers of a source. Two are with the GPU, while the others are filled.
const BUFFERS: usize = 4;

#[derive(Parser)]
struct Arguments {
    /// A YOLO, or a model that ends in TFLite_Detection_PostProcess
    detector: PathBuf,
    /// A model whose output is a score for each class
    classifier: PathBuf,
    /// The classifier's classes, as text, CSV, JSON or YAML
    labels: PathBuf,
    width: u32,
    height: u32,
    /// The PNG to draw the last frame into
    picture: PathBuf,
    /// Reads the NV12 frames from this file, and not from the standard input
    #[arg(long)]
    frames: Option<PathBuf>,
    /// Takes the buffers for those from a dma-buf heap, such as /dev/dma_heap/system
    #[arg(long)]
    heap: Option<PathBuf>,
    /// Captures from this V4L2 device instead, such as /dev/video0
    #[cfg(feature = "v4l2")]
    #[arg(long, conflicts_with_all = ["frames", "heap"])]
    video: Option<PathBuf>,
    /// Stops after so many frames
    #[arg(long)]
    count: Option<usize>,
    /// The most boxes of a frame. The classifier always runs on so many
    #[arg(long, default_value_t = 4)]
    boxes: usize,
}

/// Where frames come from. Each is in one of a few buffers, which the GPU reads in place.
trait Source {
    fn frame(&self) -> Frame;

    /// Waits for the next frame, and gives the number of its buffer and its bytes.
    fn take(&mut self) -> Result<Option<(usize, Tensor)>>;

    /// Lets a buffer be filled again.
    fn give_back(&mut self, buffer: usize) -> Result<()>;
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let labels = labels::parse(&fs::read(&arguments.labels).context("cannot read the labels")?, None)?;
    let context = Context::new()?;
    let mut source = open_source(&context, &arguments)?;
    let mut stages = Stages::new(&context, &arguments, source.frame())?;

    // While the device works on one frame, the next is taken and queued.
    let (mut running, mut last) = (None, None);
    for number in 0.. {
        let mut next = None;
        if arguments.count.is_none_or(|count| number < count)
            && let Some((buffer, pixels)) = source.take()?
        {
            next = Some((number, buffer, stages.submit(&pixels)?, pixels));
        }
        if let Some((number, buffer, job, pixels)) = std::mem::replace(&mut running, next) {
            let found = stages::results(&job)?;
            println!("frame {number}");
            for Found { area: Rect { x, y, width, height }, class } in &found {
                println!("  {width}x{height} at ({x}, {y}): {}", labels.get(*class).map_or("no label", String::as_str));
            }
            // The last frame keeps its buffer, for the picture.
            match running {
                Some(_) => source.give_back(buffer)?,
                None => last = Some((pixels, found)),
            }
        }
        if running.is_none() {
            break;
        }
    }
    let (pixels, found) = last.context("there was no frame")?;
    draw(&context, source.frame(), &pixels, &found)?.save(&arguments.picture).context("cannot write the picture")
}

fn open_source(context: &Context, arguments: &Arguments) -> Result<Box<dyn Source>> {
    #[cfg(feature = "v4l2")]
    if let Some(path) = &arguments.video {
        let camera = v4l2::Camera::open(context, path, [arguments.width, arguments.height]);
        return Ok(Box::new(camera.with_context(|| path.display().to_string())?));
    }
    Ok(Box::new(ring::Ring::open(context, arguments)?))
}

/// The input stage also works on its own: here it makes an RGB picture of the frame's size.
fn draw(context: &Context, frame: Frame, pixels: &Tensor, found: &[Found]) -> Result<RgbImage> {
    let [width, height] = frame.size;
    let info = TensorInfo::new(&[1, height as usize, width as usize, 3], DataType::U8)?;
    let rgb = Tensor::new(context, info)?;
    Function::new(context, &InputStage::new(frame, info)?, &[frame.info()?.into()], info)?.run(&[pixels], &rgb)?;
    let mut picture = RgbImage::from_raw(width, height, rgb.to_vec()?).context("the picture has the wrong size")?;
    for Rect { x, y, width, height } in found.iter().map(|found| found.area) {
        let rows = (x..x + width).flat_map(|column| [(column, y), (column, y + height - 1)]);
        let columns = (y..y + height).flat_map(|row| [(x, row), (x + width - 1, row)]);
        rows.chain(columns).for_each(|(x, y)| picture.put_pixel(x, y, Rgb([0, 255, 0])));
    }
    Ok(picture)
}
