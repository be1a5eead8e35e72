//! The options of the input stage.

use anyhow::{Context, Result};
use bamako::{Fit, Rotation};
use bamako_model::{
    Detector, Graph,
    kernels::{ColourMatrix, ColourRange, Frame, PixelFormat, Regions},
};
use clap::Args;

use crate::{
    arguments::{ModelArguments, one_of},
    files::Normalization,
};

const FORMATS: &[(&str, PixelFormat)] = &[
    ("nv12", PixelFormat::Nv12),
    ("nv21", PixelFormat::Nv21),
    ("nv16", PixelFormat::Nv16),
    ("nv24", PixelFormat::Nv24),
    ("i420", PixelFormat::I420),
    ("yuyv", PixelFormat::Yuyv),
    ("rgb", PixelFormat::Rgb),
    ("bgr", PixelFormat::Bgr),
    ("rgba", PixelFormat::Rgba),
    ("grey", PixelFormat::Grey),
];
const ROTATIONS: &[(&str, Rotation)] =
    &[("0", Rotation::None), ("90", Rotation::Quarter), ("180", Rotation::Half), ("270", Rotation::ThreeQuarters)];
const FITS: &[(&str, Fit)] = &[("stretch", Fit::Stretch), ("letterbox", Fit::Letterbox)];
const REGIONS: &[(&str, Regions)] =
    &[("boxes", Regions::Boxes), ("detections", Regions::Detections), ("warps", Regions::Warps)];

#[derive(Args)]
#[command(next_help_heading = "Input stage")]
pub struct Frames {
    /// Makes the first input take a camera's frames, such as nv12:1920x1080
    #[arg(long, value_name = "FORMAT:WxH", value_parser = frame)]
    frame: Option<Frame>,
    /// The bytes from one row of a frame to the next
    #[arg(long, value_name = "BYTES", requires = "frame")]
    pitch: Option<usize>,
    /// Reads YUV by BT.709, and not by BT.601
    #[arg(long, requires = "frame")]
    bt709: bool,
    /// Reads YUV from 0 to 255, and not in the limited range
    #[arg(long, requires = "frame")]
    full_range: bool,
    /// Turns the frame clockwise
    #[arg(long, value_name = "DEGREES", requires = "frame", value_parser = one_of(ROTATIONS))]
    rotate: Option<Rotation>,
    /// How the frame is fitted to the image [default: stretch, and letterbox for a YOLO with --detect]
    #[arg(long, requires = "frame", value_parser = one_of(FITS))]
    fit: Option<Fit>,
    /// Gives the model blue, green and red
    #[arg(long, requires = "frame")]
    bgr: bool,
    /// Makes a batch of up to N crops of each frame, at the regions that a further input names
    #[arg(long, value_name = "N", requires = "frame", conflicts_with = "detect")]
    crops: Option<usize>,
    /// What that input holds [default: boxes]
    #[arg(long, value_name = "KIND", requires = "crops", value_parser = one_of(REGIONS))]
    regions: Option<Regions>,
}

impl Frames {
    pub fn frame(&self) -> Option<Frame> {
        let mut frame = self.frame?;
        frame.matrix = if self.bt709 { ColourMatrix::Bt709 } else { ColourMatrix::Bt601 };
        frame.range = if self.full_range { ColourRange::Full } else { ColourRange::Limited };
        Some(self.pitch.map_or(frame, |pitch| frame.with_pitch(pitch)))
    }

    /// Whether the last input holds regions, and is none of the model's own.
    pub fn adds_regions(&self) -> bool {
        self.crops.is_some()
    }
}

pub(super) fn add_stage(
    graph: &mut Graph,
    frame: Frame,
    detector: Option<&Detector>,
    arguments: &ModelArguments,
) -> Result<()> {
    let (options, (_, image)) = (&arguments.frames, graph.inputs().next().context("the model has no input")?);
    let stage = match options.crops {
        Some(count) => graph.read_crops(0, frame, options.regions.unwrap_or(Regions::Boxes), count)?,
        None => graph.read_frames(0, frame)?,
    };
    if let Some(detector) = detector {
        detector.prepare(stage);
    }
    let is_given = !(arguments.mean.is_empty() && arguments.std.is_empty());
    if (is_given || detector.is_none())
        && let Some(Normalization { mean, std }) = Normalization::for_image(&image, &arguments.mean, &arguments.std)?
    {
        stage.normalize(mean, std.map(f32::recip));
    }
    stage.fit = options.fit.unwrap_or(stage.fit);
    (stage.rotation, stage.bgr) = (options.rotate.unwrap_or_default(), options.bgr);
    Ok(())
}

fn frame(text: &str) -> Result<Frame, String> {
    let parsed = text.split_once(':').and_then(|(name, size)| {
        let &(_, format) = FORMATS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        let (width, height) = size.split_once('x')?;
        Some(Frame::new(format, width.parse().ok()?, height.parse().ok()?))
    });
    let names: Vec<_> = FORMATS.iter().map(|&(name, _)| name).collect();
    parsed.ok_or_else(|| format!("expected FORMAT:WIDTHxHEIGHT, where FORMAT is one of {}", names.join(", ")))
}
