//! The input stage and the detection stage of a model.

use bamako::kernels;
use strum::FromRepr;

use crate::{
    arguments::{self, enum_value, lock, nonzero},
    frame::Frame,
    model::{Model, failure},
    status::{Result, Status, with},
};

/// How a tensor of floats names the crops of a frame.
#[repr(C)]
#[derive(FromRepr)]
pub enum Regions {
    /// A row of left, top, right and bottom for each crop, in the frame's pixels.
    Boxes = 1,
    /// The same, followed by a score and a class, as `bamako_model_find_boxes` gives them.
    Detections = 2,
    /// A 2x3 matrix for each crop, which takes a point of the frame to the image, as for OpenCV's `warpAffine`.
    Warps = 3,
}

impl Regions {
    fn named(value: u32) -> Result<kernels::Regions> {
        Ok(match enum_value(Self::from_repr, value, "kind of regions")? {
            Self::Boxes => kernels::Regions::Boxes,
            Self::Detections => kernels::Regions::Detections,
            Self::Warps => kernels::Regions::Warps,
        })
    }
}

/// What a detector's outputs hold.
#[repr(C)]
#[derive(FromRepr)]
pub enum Head {
    /// What their shapes show.
    Automatic = 0,
    /// (1, 4 + classes, boxes), as YOLOv8 and YOLO11 give.
    Raw = 1,
    /// (1, boxes, 5 + classes), as YOLOv5 and YOLOv7 give.
    Objectness = 2,
    /// (1, boxes, 6), as YOLOv10, YOLO26 and exports with `nms=True` give.
    EndToEnd = 3,
    /// The four outputs of `TFLite_Detection_PostProcess`.
    Ssd = 4,
}

/// What a detector's boxes are measured in.
#[repr(C)]
#[derive(FromRepr)]
pub enum BoxUnits {
    /// Shares in a TFLite file, and pixels in an ONNX one.
    Automatic = 0,
    Pixels = 1,
    /// Shares of the image's sides.
    Shares = 2,
}

/// The settings of a detection stage.
#[repr(C)]
pub struct Detector {
    pub struct_size: usize,
    /// A BamakoHead.
    pub head: u32,
    /// A BamakoBoxUnits.
    pub box_units: u32,
    /// Only a box with a higher score counts. 0 means 0.25.
    pub min_score: f32,
    /// A box is dropped where its intersection over union with a better one of its class is above this. 0 means 0.7.
    pub max_overlap: f32,
    /// How many of a raw head's values behind the box are scores. 0 means all but a mask's coefficients.
    pub classes: usize,
    /// The most boxes that are kept. 0 means 100.
    pub max_boxes: usize,
}

arguments::growable!(Detector first ended with max_boxes: usize);

/// Makes a change to a model, which stays as it was if that fails.
fn change(model: Option<&Model>, apply: impl FnOnce(&mut bamako_model::Model) -> Result) -> Status {
    with(model, |model| {
        let mut imported = lock(&model.imported);
        let mut changed = imported.clone();
        apply(&mut changed).map(|()| *imported = changed)
    })
}

fn check_input(model: &bamako_model::Model, index: usize) -> Result {
    match index < model.graph().inputs().len() {
        true => Ok(()),
        false => Err(Status::NotFound.because(format!("the model has no input {index}"))),
    }
}

/// Makes the image input with this index take a camera's frames instead, under the same name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_model_read_frames(model: Option<&Model>, index: usize, frame: *const Frame) -> Status {
    change(model, |model| {
        // SAFETY: the contract.
        let frame = unsafe { Frame::at(frame) }?;
        check_input(model, index)?;
        frame.configure(model.graph_mut().read_frames(index, frame.source()?).map_err(failure)?)
    })
}

/// The same for a batch of up to `count` crops of each frame. A further input, "regions", says where they lie, in the
/// form that `regions`, a BamakoRegions, names. A model that takes one image gets the bounded dimension "crops".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_model_read_crops(
    model: Option<&Model>,
    index: usize,
    frame: *const Frame,
    regions: u32,
    count: usize,
) -> Status {
    change(model, |model| {
        // SAFETY: the contract.
        let frame = unsafe { Frame::at(frame) }?;
        check_input(model, index)?;
        let stage = model.graph_mut().read_crops(index, frame.source()?, Regions::named(regions)?, count);
        frame.configure(stage.map_err(failure)?)
    })
}

/// Replaces a detector's outputs with "detections": a row of left, top, right, bottom, score and class for each of its
/// best boxes, and then rows of zeros. After `bamako_model_read_frames`, they are in the frame's pixels. `detector` may be
/// null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_model_find_boxes(model: Option<&Model>, detector: *const Detector) -> Status {
    change(model, |model| {
        // SAFETY: the contract.
        let given: Detector = unsafe { arguments::options(detector) }?;
        let head = match enum_value(Head::from_repr, given.head, "head")? {
            Head::Automatic => None,
            Head::Raw => Some(bamako_model::Head::Raw),
            Head::Objectness => Some(bamako_model::Head::Objectness),
            Head::EndToEnd => Some(bamako_model::Head::EndToEnd),
            Head::Ssd => Some(bamako_model::Head::Ssd),
        };
        let mut detector = bamako_model::Detector::for_model(model, head).map_err(failure)?;
        detector.in_shares = match enum_value(BoxUnits::from_repr, given.box_units, "unit of boxes")? {
            BoxUnits::Automatic => detector.in_shares,
            BoxUnits::Pixels => false,
            BoxUnits::Shares => true,
        };
        detector.classes = nonzero(given.classes);
        detector.min_score = nonzero(given.min_score).unwrap_or(detector.min_score);
        detector.max_overlap = nonzero(given.max_overlap).unwrap_or(detector.max_overlap);
        detector.max_boxes = nonzero(given.max_boxes).unwrap_or(detector.max_boxes);
        model.graph_mut().find_boxes(&detector).map_err(failure)
    })
}
