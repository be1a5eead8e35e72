//! The input stage and the detection stage, as `bamako/_stages.py` describes them.

use bamako::{
    Fit, Rotation,
    kernels::{self, ColourMatrix, ColourRange, InputStage, PixelFormat, Regions},
};
use bamako_model::{Head, Model};
use pyo3::prelude::*;

use crate::{
    errors::{Error, Result},
    options::choose,
};

#[derive(FromPyObject)]
pub struct Frame {
    format: String,
    width: u32,
    height: u32,
    pitch: Option<usize>,
    bt709: bool,
    full_range: bool,
    rotate: u32,
    fit: Option<String>,
    bgr: bool,
    mean: Option<PerChannel>,
    std: Option<PerChannel>,
    crops: Option<usize>,
    regions: String,
}

#[derive(FromPyObject)]
enum PerChannel {
    #[pyo3(annotation = "three numbers")]
    Each([f32; 3]),
    #[pyo3(annotation = "one number")]
    All(f32),
}

#[derive(FromPyObject)]
pub struct Detector {
    min_score: f32,
    max_overlap: f32,
    max_boxes: usize,
    head: Option<String>,
    box_units: Option<String>,
    classes: Option<usize>,
}

pub fn add(model: &mut Model, frame: Option<&Frame>, detector: Option<&Detector>) -> Result {
    let detector = detector.map(|detector| detector.for_model(model)).transpose()?;
    let graph = model.graph_mut();
    if let Some(frame) = frame {
        let stage = match frame.crops {
            Some(count) => graph.read_crops(0, frame.source()?, frame.regions()?, count)?,
            None => graph.read_frames(0, frame.source()?)?,
        };
        // What the frame states overrides what such a detector usually wants.
        detector.iter().for_each(|detector| detector.prepare(stage));
        frame.configure(stage)?;
    }
    Ok(detector.map_or(Ok(()), |detector| graph.find_boxes(&detector))?)
}

impl Frame {
    pub fn source(&self) -> Result<kernels::Frame> {
        use PixelFormat::*;
        let yuv = [("nv12", Nv12), ("nv21", Nv21), ("nv16", Nv16), ("nv24", Nv24), ("i420", I420), ("yuyv", Yuyv)];
        let plain = [("rgb", Rgb), ("bgr", Bgr), ("rgba", Rgba), ("grey", Grey)];
        let format = choose("a frame's format", &self.format, &[&yuv[..], &plain].concat())?;
        let mut source = kernels::Frame::new(format, self.width, self.height);
        if let Some(pitch) = self.pitch {
            source = source.with_pitch(pitch);
        }
        source.matrix = if self.bt709 { ColourMatrix::Bt709 } else { ColourMatrix::Bt601 };
        source.range = if self.full_range { ColourRange::Full } else { ColourRange::Limited };
        Ok(source)
    }

    fn regions(&self) -> Result<Regions> {
        let kinds = [("boxes", Regions::Boxes), ("detections", Regions::Detections), ("warps", Regions::Warps)];
        choose("regions", &self.regions, &kinds)
    }

    fn configure(&self, stage: &mut InputStage) -> Result {
        use Rotation::{Half, Quarter, ThreeQuarters};
        let turns = [("0", Rotation::None), ("90", Quarter), ("180", Half), ("270", ThreeQuarters)];
        (stage.rotation, stage.bgr) = (choose("rotate", &self.rotate.to_string(), &turns)?, self.bgr);
        if let Some(fit) = &self.fit {
            stage.fit = choose("fit", fit, &[("stretch", Fit::Stretch), ("letterbox", Fit::Letterbox)])?;
        }
        if self.mean.is_some() || self.std.is_some() {
            let (mean, scale) = (channels(&self.mean, 0.0), channels(&self.std, 1.0).map(f32::recip));
            if !mean.iter().chain(&scale).all(|value| value.is_finite()) {
                return Err(Error::argument("a frame's mean must be finite, and its std cannot be 0"));
            }
            stage.normalize(mean, scale);
        }
        Ok(())
    }
}

fn channels(given: &Option<PerChannel>, default: f32) -> [f32; 3] {
    match *given {
        Some(PerChannel::Each(values)) => values,
        Some(PerChannel::All(value)) => [value; 3],
        None => [default; 3],
    }
}

impl Detector {
    fn for_model(&self, model: &Model) -> Result<bamako_model::Detector> {
        let heads =
            [("raw", Head::Raw), ("objectness", Head::Objectness), ("end-to-end", Head::EndToEnd), ("ssd", Head::Ssd)];
        let head = self.head.as_ref().map(|name| choose("head", name, &heads)).transpose()?;
        let mut detector = bamako_model::Detector::for_model(model, head)?;
        if let Some(units) = &self.box_units {
            detector.in_shares = choose("box_units", units, &[("pixels", false), ("shares", true)])?;
        }
        (detector.min_score, detector.max_overlap) = (self.min_score, self.max_overlap);
        (detector.max_boxes, detector.classes) = (self.max_boxes, self.classes);
        Ok(detector)
    }
}
