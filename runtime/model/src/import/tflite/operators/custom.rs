//! The custom operators that published models use.

use bamako_kernels::Detections;

use super::layers::{spatial_size, transposed_conv_to_size};
use crate::{
    TensorId,
    import::tflite::{
        error::{Result, invalid},
        flexbuffer,
        node::{Node, size},
    },
};

/// MediaPipe's transposed convolution. Its options are three words: the padding, of which 1 is SAME, and the strides.
pub(super) fn transposed_conv_with_bias(node: &mut Node) -> Result<TensorId> {
    let &[padding, across, down, ..] = node.operator.custom_options.as_chunks().0 else {
        return invalid("the options must be the padding and two strides");
    };
    let [padding, across, down] = [padding, across, down].map(i32::from_le_bytes);
    let (x, filter, stride) = (node.input(0)?, node.input(1)?, [size(down)?, size(across)?]);
    let (from, window) = (spatial_size(node, x)?, spatial_size(node, filter)?);
    let size = [0, 1].map(|axis| {
        let (from, window, stride) = (from[axis], window[axis], stride[axis].max(1));
        let cut = if padding == 1 { window.saturating_sub(from.saturating_sub(1) % stride + 1) } else { 0 };
        from.saturating_sub(1).saturating_mul(stride).saturating_add(window - cut)
    });
    transposed_conv_to_size(node, x, 2, stride, padding == 1, size)
}

/// Gives the boxes, their classes, their scores and their number.
pub(super) fn detection_post_process(node: &mut Node) -> Result<Vec<TensorId>> {
    let number = |key: &str| flexbuffer::number(node.operator.custom_options, key);
    let required =
        |key: &str| number(key).map_or_else(|| invalid(format!("the option `{key}` is missing or damaged")), Ok);
    let scale = |key: &str| required(key).map(|scale| scale as f32);
    let by_class = number("use_regular_nms").is_some_and(|flag| flag != 0.0);
    let (classes, limit) = (required("num_classes")? as u32, required("max_detections")? as u32);
    let mut detections = Detections::new(classes, limit, required("nms_iou_threshold")? as f32);
    detections.classes_per_box = required("max_classes_per_detection")? as u32;
    detections.limit_per_class = by_class.then(|| number("detections_per_class").unwrap_or(100.0) as u32);
    detections.score_threshold = required("nms_score_threshold")? as f32;
    detections.scales = [scale("y_scale")?, scale("x_scale")?, scale("h_scale")?, scale("w_scale")?];
    let inputs = node.inputs()?;
    let (packed, rows) = (node.add(detections, &inputs)?, detections.rows());
    let parts: [(usize, &[usize]); 4] = [(0, &[1, rows, 4]), (4, &[1, rows]), (5, &[1, rows]), (6, &[1])];
    let part = |(column, shape): (usize, &[usize])| {
        let values = node.slice(packed, 0, column * rows, shape.iter().product())?;
        node.reshape(values, shape)
    };
    parts.into_iter().map(part).collect()
}
