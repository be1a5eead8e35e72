//! The options of the detection stage.

use anyhow::Result;
use bamako_model::{Detector, Head, Model};
use clap::Args;

use crate::arguments::one_of;

const HEADS: &[(&str, Head)] =
    &[("raw", Head::Raw), ("objectness", Head::Objectness), ("end-to-end", Head::EndToEnd), ("ssd", Head::Ssd)];

#[derive(Args)]
#[command(next_help_heading = "Detection stage")]
pub struct Detection {
    /// Ends a detector in its best boxes, as rows of left, top, right, bottom, score and class
    #[arg(long)]
    pub detect: bool,
    /// What the model's outputs hold [default: what their shapes show]
    #[arg(long, requires = "detect", value_parser = one_of(HEADS))]
    head: Option<Head>,
    /// Whether its boxes are in pixels or in shares of the image [default: shares in TFLite, and pixels in ONNX]
    #[arg(long, value_name = "UNITS", requires = "detect", value_parser = one_of(&[("pixels", false), ("shares", true)]))]
    box_units: Option<bool>,
    /// How many of a raw head's values are scores, where key points or an angle follow them
    #[arg(long, value_name = "N", requires = "detect")]
    classes: Option<usize>,
    /// Keeps only boxes with a higher score [default: 0.25]
    #[arg(long, value_name = "SCORE", requires = "detect")]
    min_score: Option<f32>,
    /// Drops a box whose intersection over union with a better one of its class is higher [default: 0.7]
    #[arg(long, value_name = "SHARE", requires = "detect")]
    max_overlap: Option<f32>,
    /// Keeps at most so many boxes [default: 100]
    #[arg(long, value_name = "N", requires = "detect")]
    max_boxes: Option<usize>,
}

impl Detection {
    pub(super) fn detector(&self, model: &Model) -> Result<Option<Detector>> {
        if !self.detect {
            return Ok(None);
        }
        let mut detector = Detector::for_model(model, self.head)?;
        detector.classes = self.classes;
        detector.in_shares = self.box_units.unwrap_or(detector.in_shares);
        detector.min_score = self.min_score.unwrap_or(detector.min_score);
        detector.max_overlap = self.max_overlap.unwrap_or(detector.max_overlap);
        detector.max_boxes = self.max_boxes.unwrap_or(detector.max_boxes);
        Ok(Some(detector))
    }
}
