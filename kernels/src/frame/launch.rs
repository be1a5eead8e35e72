//! The launch of the input stage, for one image or for a batch of crops.

use bamako_core::{Fit, Framing, GeometryParameter, kernel_struct, size::Size};

use super::{InputStage, PixelFormat, Regions};
use crate::{
    Error, Layer,
    lowering::Lowering,
    source::{LaunchBuilder, Tail, planned},
};

const PIXELS: &str = include_str!("pixels.cl");

kernel_struct! {
    /// The shape of `frame.cl` and `crops.cl`.
    struct InputStageShape {
        width: usize,
        height: usize,
        images: Size,
        /// Of the frame's buffer.
        last_byte: usize,
        region_strides: [isize; 3],
        /// Affine maps, from the components to red, green and blue, and from those to the stored values.
        to_rgb: [[f32; 4]; 3],
        to_stored: [[f32; 4]; 3],
        bars: [i32; 3],
        lowest: i32,
        highest: i32,
    }
}

pub(super) fn lower(stage: &InputStage, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
    let (frame, regions) = (&layer.inputs[0].info, layer.inputs.get(1).map(|regions| &regions.info));
    let [height, width, channels] = stage.extents.map(|extent| extent as usize);
    let [lowest, highest] = stage.limits().unwrap_or_default();
    let shape = InputStageShape {
        width,
        height,
        images: layer.result.size(0),
        last_byte: frame.elements() - 1,
        region_strides: [0, 1, 2].map(|axis| regions.and_then(|it| it.strides().get(axis).copied()).unwrap_or(0)),
        to_rgb: stage.frame.to_rgb(),
        to_stored: stage.to_stored(channels),
        bars: stage.bars.map(i32::from),
        lowest,
        highest,
    };
    let (framing_key, framing) = (Framing::parameter_name(stage.input), stage.framing()?.to_argument());
    let (geometry_key, geometry) = (GeometryParameter::name(stage.input), stage.frame.to_parameter(frame.elements())?);
    let (entry, files) = match regions {
        Some(_) => ("crops", &[PIXELS, include_str!("crops.cl")]),
        None => ("input_stage", &[PIXELS, include_str!("frame.cl")]),
    };
    let mut launch = LaunchBuilder::new(entry, files, lowering.variant).with_tail(Tail::of_image(layer)?);
    launch.input("frame", 0, frame);
    if let Some(regions) = regions {
        launch.input("regions", 1, regions).flag("WARPS", stage.regions == Some(Regions::Warps));
        launch.define("TURNS", stage.rotation as u8).flag("LETTERBOX", stage.fit == Fit::Letterbox);
    } else {
        launch.parameter("framing", &framing_key, &framing);
    }
    launch.parameter("geometry", &geometry_key, &geometry);
    launch.define("CHANNELS", channels).flag("GREY_FRAME", stage.frame.format == PixelFormat::Grey);
    launch.flag("INTEGER", stage.limits().is_some());
    let grid = [width.into(), height.into(), shape.images];
    launch.emit(&shape, grid, lowering.device.default_work_group(planned(&grid)), lowering)
}
