//! Raw NV12 frames go into a ring of imported buffers. A detector looks at each frame, and a classifier at the whole
//! of it and at each box. The CPU converts and resizes no pixel.
//!
//!     ffmpeg -i clip.mp4 -s 640x480 -pix_fmt nv12 -f rawvideo - |
//!         cargo run --release --example camera ssd.tflite mobilenet.tflite labels.txt 640 480 last.png

mod ring;

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, ensure};
use bamako::{
    Context, DataType, Framing, Function, Job, Network, Rect, Tensor, TensorInfo,
    kernels::{Frame, InputStage, PixelFormat, Value},
};
use bamako_model::{Model, Options, labels};
use clap::Parser;
use image::{Rgb, RgbImage};
use ring::Slot;

const LOWEST_SCORE: f32 = 0.5;

#[derive(Parser)]
struct Arguments {
    /// A model whose outputs are boxes, classes, scores and a count, such as SSD MobileNet
    detector: PathBuf,
    /// A model whose output is a score for each class
    classifier: PathBuf,
    /// The classifier's classes, as text, CSV, JSON or YAML
    labels: PathBuf,
    width: u32,
    height: u32,
    /// The PNG to draw the last frame into
    picture: PathBuf,
    /// Reads the frames from this file, and not from the standard input
    #[arg(long)]
    frames: Option<PathBuf>,
    /// Takes the ring's buffers from a dma-buf heap, such as /dev/dma_heap/system
    #[arg(long)]
    heap: Option<PathBuf>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let open = |path: &PathBuf| File::open(path).with_context(|| path.display().to_string());
    let mut source: Box<dyn BufRead> = match &arguments.frames {
        Some(path) => Box::new(BufReader::new(open(path)?)),
        None => Box::new(io::stdin().lock()),
    };
    let labels = labels::parse(&fs::read(&arguments.labels).context("cannot read the labels")?, None)?;
    let label = |class: usize| labels.get(class).map_or("no label", String::as_str);

    let (context, frame) = (Context::new()?, Frame::new(PixelFormat::Nv12, arguments.width, arguments.height));
    let heap = arguments.heap.as_ref().map(open).transpose()?;
    let mut ring = (0..4).map(|_| Slot::new(&context, frame.info()?, heap.as_ref())).collect::<Result<Vec<_>>>()?;
    let mut detector = load(&context, &arguments.detector, frame)?;
    let mut classifier = load(&context, &arguments.classifier, frame)?;
    let framing = detector.framing(0)?;

    // While the device looks for the boxes of one frame, the next is read and queued.
    let (mut running, mut last) = (None, None);
    for number in 0.. {
        let (slot, mut next) = (&mut ring[number % 4], None);
        if slot.fill(&mut source)? {
            detector.bind_input(0, &slot.tensor)?;
            next = Some((number, slot.tensor.clone(), detector.submit()?));
        }
        if let Some((number, pixels, job)) = std::mem::replace(&mut running, next) {
            classifier.bind_input(0, &pixels)?;
            println!("frame {number}: {}", label(classify(&mut classifier, framing.crop())?));
            let boxes = boxes(&job, &framing)?;
            for &crop @ Rect { x, y, width, height } in &boxes {
                println!("  {width}x{height} at ({x}, {y}): {}", label(classify(&mut classifier, crop)?));
            }
            last = Some((pixels, boxes));
        }
        if running.is_none() {
            break;
        }
    }
    let (pixels, boxes) = last.context("there was no frame")?;
    draw(&context, frame, &pixels, &boxes)?.save(&arguments.picture).context("cannot write the picture")
}

/// A quantized model takes the pixels as they are, and a float one from -1 to 1, as MobileNets do.
fn load(context: &Context, path: &Path, frame: Frame) -> Result<Network> {
    let mut graph = Model::from_path(path)?.graph().clone();
    let takes_floats = graph.inputs().any(|(_, info)| info.data_type().is_float());
    let stage = graph.read_frames(0, frame)?;
    if takes_floats {
        stage.normalize([127.5; 3], [1.0 / 127.5; 3]);
    }
    Ok(graph.compile(context, &Options::default())?)
}

/// The confident boxes, in the frame. The model gives (top, left, bottom, right) as shares of its image.
fn boxes(job: &Job, framing: &Framing) -> Result<Vec<Rect>> {
    let (corners, scores) = (job.output(0)?.to_vec::<f32>()?, job.output(2)?.to_vec::<f32>()?);
    ensure!(corners.len() == 4 * scores.len(), "the detector's outputs are not boxes, classes and scores");
    let [width, height] = framing.image_size().map(|side| side as f32);
    let in_frame = |(&[top, left, bottom, right], _): (&[f32; 4], f32)| {
        framing.box_to_frame([left * width, top * height], [right * width, bottom * height])
    };
    Ok(corners
        .as_chunks()
        .0
        .iter()
        .zip(scores)
        .filter(|&(_, score)| score >= LOWEST_SCORE)
        .filter_map(in_frame)
        .collect())
}

fn classify(network: &mut Network, crop: Rect) -> Result<usize> {
    network.set_crop(0, crop)?;
    network.run()?;
    let output = network.output(0)?;
    let mut bytes = vec![0; output.info().packed_bytes()];
    output.read_bytes(&mut bytes)?;
    let score = |class| Value::read(output.info().data_type(), &bytes, class).float();
    let scored = (0..output.info().elements()).filter(|&class| !score(class).is_nan());
    scored.max_by(|&a, &b| score(a).total_cmp(&score(b))).context("no class has a score")
}

/// The input stage also works on its own: here it makes an RGB picture of the frame's size.
fn draw(context: &Context, frame: Frame, pixels: &Tensor, boxes: &[Rect]) -> Result<RgbImage> {
    let [width, height] = frame.size;
    let info = TensorInfo::new(&[1, height as usize, width as usize, 3], DataType::U8)?;
    let rgb = Tensor::new(context, info)?;
    Function::new(context, &InputStage::new(frame, info)?, &[frame.info()?.into()], info)?.run(&[pixels], &rgb)?;
    let mut picture = RgbImage::from_raw(width, height, rgb.to_vec()?).context("the picture has the wrong size")?;
    for &Rect { x, y, width, height } in boxes {
        let rows = (x..x + width).flat_map(|column| [(column, y), (column, y + height - 1)]);
        let columns = (y..y + height).flat_map(|row| [(x, row), (x + width - 1, row)]);
        rows.chain(columns).for_each(|(x, y)| picture.put_pixel(x, y, Rgb([0, 255, 0])));
    }
    Ok(picture)
}
