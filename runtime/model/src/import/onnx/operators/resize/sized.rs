//! Resizing that meets run-time lengths, in its input or in its sizes.

use bamako_kernels::{Coordinates, Resize, Sampling};

use super::{is_old, method};
use crate::{
    Error, TensorId,
    graph::{Resized, no_rule_for_lengths},
    import::onnx::{Node, node::axes, require},
};

pub fn resize_with_lengths(n: &mut Node) -> Result<TensorId, Error> {
    let ((x, shape), method) = (n.input_with_shape(0)?, method(n)?);
    n.attributes.choice("keep_aspect_ratio_policy", &[("stretch", ())])?;
    let coordinates = method.coordinates.filter(|_| method.cubic.is_none() && !method.antialias);
    let coordinates = coordinates.ok_or_else(no_rule_for_lengths)?;
    let listed = n.attributes.ints("axes").map_or(Ok((0..shape.rank()).collect()), |list| axes(list, shape.rank()))?;
    let scales = super::scales(n)?;
    // Opset 10's nearest sampling rounds up along an axis that shrinks.
    if is_old(n) && method.sampling != Sampling::Linear && scales.iter().any(|&scale| scale < 1.0) {
        return Err(no_rule_for_lengths());
    }
    // Such a scale gives no whole size at some lengths, and ONNX's releases disagree on the last corner then.
    if coordinates == Coordinates::AlignCorners && n.opset() < 19 && scales.iter().any(|scale| scale.fract() != 0.0) {
        return Err(no_rule_for_lengths());
    }
    let sizes = n.optional(3).map_or(Ok(Vec::new()), |sizes| n.graph().extents_in(sizes))?;
    let wanted: Vec<_> = scales.into_iter().map(Resized::By).chain(sizes.into_iter().map(Resized::To)).collect();
    require(wanted.len() == listed.len(), "there must be a scale or a size for each axis")?;
    let changes: Vec<_> = listed.into_iter().zip(wanted).collect();
    n.graph().resize_to(x, &changes, Resize::new([0; 2], coordinates, method.sampling))
}
