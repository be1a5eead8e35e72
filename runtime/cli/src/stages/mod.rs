//! The stages that the command can add before and behind a model.

mod detection;
mod frames;

use anyhow::Result;
use bamako_model::Model;
pub use detection::Detection;
pub use frames::Frames;

use crate::{arguments::ModelArguments, files::Input};

const CROPS: &str = "crops";

pub fn add_to(model: &mut Model, arguments: &ModelArguments, inputs: &[Input]) -> Result<()> {
    let detector = arguments.detection.detector(model)?;
    // A detector sees the whole of a photo, so that its boxes can be mapped back.
    let photo = inputs.first().and_then(Input::photo_as_frame).filter(|_| detector.is_some());
    if let Some(frame) = arguments.frames.frame().or(photo) {
        frames::add_stage(model.graph_mut(), frame, detector.as_ref(), arguments)?;
    }
    // The regions that are given set the size of a batch that the stage has added, as any array sets its dimensions.
    let has_crops = arguments.frames.adds_regions() && model.graph().dimensions().any(|it| it.name == CROPS);
    if has_crops
        && let [_, .., Input::Array(regions)] = inputs
        && let Some(&count) = regions.info.shape().first()
    {
        model.graph_mut().set_dimension(CROPS, count)?;
    }
    Ok(detector.map_or(Ok(()), |detector| model.graph_mut().find_boxes(&detector))?)
}
