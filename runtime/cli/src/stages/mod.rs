//! The stages that the command can add before and behind a model.

mod detection;
mod frames;

use anyhow::Result;
use bamako_model::Model;
pub use detection::Detection;
pub use frames::Frames;

use crate::{arguments::ModelArguments, files::Input};

pub fn add_to(model: &mut Model, arguments: &ModelArguments, inputs: &[Input]) -> Result<()> {
    let detector = arguments.detection.detector(model)?;
    // A detector sees the whole of a photo, so that its boxes can be mapped back.
    let photo = inputs.first().and_then(Input::photo_as_frame).filter(|_| detector.is_some());
    if let Some(frame) = arguments.frames.frame().or(photo) {
        frames::add_stage(model.graph_mut(), frame, detector.as_ref(), arguments)?;
    }
    Ok(detector.map_or(Ok(()), |detector| model.graph_mut().find_boxes(&detector))?)
}
