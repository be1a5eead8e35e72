//! Pooling over boxes.

use bamako_kernels::{Pooling, RoiAlign, RoiPool};

use super::conv::list;
use crate::{
    DataType, Error, TensorId,
    import::onnx::{Node, require, tensors::extents},
};

pub fn align(n: &mut Node) -> Result<TensorId, Error> {
    let setting = |name, default| Ok::<_, Error>(extents(&[n.attributes.int(name).unwrap_or(default)])?[0]);
    let mut align = RoiAlign::new([setting("output_height", 1)?, setting("output_width", 1)?], scale(n));
    align.samples = setting("sampling_ratio", 0)?;
    align.pooling = n.attributes.choice("mode", &[("avg", Pooling::Average), ("max", Pooling::Max)])?;
    // The attribute came with opset 16, and changed the default.
    let modes = [("", n.opset() >= 16), ("half_pixel", true), ("output_half_pixel", false)];
    align.half_pixel = n.attributes.choice("coordinate_transformation_mode", &modes)?;
    n.add(align, &n.all_inputs()?)
}

/// Each row starts with the number of its image.
pub fn max_pool(n: &mut Node) -> Result<TensorId, Error> {
    let (size, (rows, shape)) = (list(n, "pooled_shape", 2, 0)?, n.input_with_shape(1)?);
    require(matches!(*shape, [_, 5]), "a region must be a row of five numbers")?;
    let (numbers, boxes) = (n.graph().pick(rows, 1, 0)?, n.graph().narrow(rows, 1, 1..5)?);
    let numbers = n.cast(numbers, DataType::I32)?;
    n.add(RoiPool::new([size[0], size[1]], scale(n)), &[n.input(0)?, boxes, numbers])
}

fn scale(n: &Node) -> f32 {
    n.attributes.float("spatial_scale").unwrap_or(1.0)
}
