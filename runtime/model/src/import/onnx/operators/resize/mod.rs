//! Resize and Upsample. Nearest and bilinear sampling of an image has a kernel; the rest is a filter along each axis.

mod filter;
mod sized;

use bamako_kernels::{Activation, Coordinates, Resize, Sampling, Unary};

use self::filter::filter;
pub use self::sized::resize_with_lengths;
use crate::{
    DataType, Error, TensorId,
    import::onnx::{Node, invalid, node::axes, require, tensors::extents, unsupported},
};

/// An axis that changes.
#[derive(Clone, Copy)]
struct ResizeAxis {
    from: usize,
    to: usize,
    scale: f64,
    /// The part of the input that a crop covers, from 0 to 1.
    region: [f64; 2],
}

#[derive(Clone, Copy)]
struct Method {
    /// `None` crops.
    coordinates: Option<Coordinates>,
    sampling: Sampling,
    /// The coefficient of a cubic filter, which replaces the linear one.
    cubic: Option<f64>,
    antialias: bool,
    exclude_outside: bool,
    /// What a crop finds outside the input.
    outside: f32,
}

pub fn resize(n: &mut Node) -> Result<TensorId, Error> {
    let (x, method) = (n.input(0)?, method(n)?);
    let (resize_axes, data_type) = (resize_axes(n, method)?, n.data_type(x)?);
    let changed: Vec<_> = (0..resize_axes.len()).filter(|&axis| resize_axes[axis].changes()).collect();
    let blends = method.sampling == Sampling::Linear;
    if !blends || data_type.is_float() {
        return apply(n, x, &resize_axes, &changed, method);
    }
    let range = data_type.range().filter(|_| data_type.size() <= 2);
    let range = range.ok_or_else(|| unsupported(format!("blending {data_type} is not supported")))?;
    let x = n.cast(x, DataType::F32)?;
    let x = apply(n, x, &resize_axes, &changed, method)?;
    let x = n.add(Unary::Round, &[x])?;
    let x = n.add(Activation::Clamp { min: *range.start() as f32, max: *range.end() as f32 }, &[x])?;
    n.cast(x, data_type)
}

fn apply(
    n: &mut Node,
    x: TensorId,
    resize_axes: &[ResizeAxis],
    changed: &[usize],
    method: Method,
) -> Result<TensorId, Error> {
    // Opset 10's nearest sampling rounds up along an axis that shrinks.
    let is_old_nearest = is_old(n) && method.sampling == Sampling::Floor;
    let rounds_up = |axis: &usize| is_old_nearest && resize_axes[*axis].scale < 1.0;
    let along = |axis| if rounds_up(&axis) { Method { sampling: Sampling::Ceil, ..method } } else { method };
    let has_kernel = method.cubic.is_none() && !method.antialias && !changed.iter().any(rounds_up);
    let plain = has_kernel && resize_axes.len() == 4 && !changed.is_empty();
    // The height and width are where ONNX has them, or where a model that came from TensorFlow does.
    let orders = [([0, 1, 2, 3], [0, 1, 2, 3]), ([0, 3, 1, 2], [0, 2, 3, 1])];
    let orders = orders.into_iter().find(|(order, _)| plain && changed.iter().all(|axis| order[2..].contains(axis)));
    let (Some(coordinates), Some((order, back))) = (method.coordinates, orders) else {
        return changed.iter().try_fold(x, |x, &axis| filter(n, x, axis, resize_axes[axis], along(axis)));
    };
    let resize = kernel([resize_axes[order[2]], resize_axes[order[3]]], coordinates, method.sampling);
    if order == back {
        return n.add(resize, &[x]);
    }
    let image = n.transpose(x, &order)?;
    let resized = n.add(resize, &[image])?;
    n.transpose(resized, &back)
}

/// The operator for a height and a width.
fn kernel(plane: [ResizeAxis; 2], coordinates: Coordinates, sampling: Sampling) -> Resize {
    let mut resize = Resize::new(plane.map(|stretch| stretch.to), coordinates, sampling);
    resize.scale = Some(plane.map(|stretch| stretch.scale as f32)).filter(|_| coordinates != Coordinates::AlignCorners);
    resize
}

fn method(n: &Node) -> Result<Method, Error> {
    use {Coordinates::*, Sampling::*};
    let attributes = &n.attributes;
    let places = [
        ("half_pixel", Some(HalfPixel)),
        ("half_pixel_symmetric", Some(HalfPixelSymmetric)),
        ("pytorch_half_pixel", Some(PytorchHalfPixel)),
        ("align_corners", Some(AlignCorners)),
        ("asymmetric", Some(Asymmetric)),
        ("tf_half_pixel_for_nn", Some(TfHalfPixel)),
        ("tf_crop_and_resize", None),
    ];
    let roundings = [("round_prefer_floor", HalfDown), ("round_prefer_ceil", HalfUp), ("floor", Floor), ("ceil", Ceil)];
    let (coordinates, nearest) = match is_old(n) {
        true => (Some(Asymmetric), Floor),
        false => (
            attributes.choice("coordinate_transformation_mode", &places)?,
            attributes.choice("nearest_mode", &roundings)?,
        ),
    };
    let cubic = Some(attributes.float("cubic_coeff_a").unwrap_or(-0.75).into());
    let modes = [
        ("nearest", (nearest, None)),
        ("linear", (Linear, None)),
        ("bilinear", (Linear, None)),
        ("cubic", (Linear, cubic)),
    ];
    let (sampling, cubic) = attributes.choice("mode", &modes)?;
    Ok(Method {
        coordinates,
        sampling,
        cubic,
        antialias: attributes.flag("antialias", false) && sampling == Linear,
        exclude_outside: attributes.flag("exclude_outside", false),
        outside: attributes.float("extrapolation_value").unwrap_or(0.0),
    })
}

/// Before opset 11 there are only scales.
fn is_old(n: &Node) -> bool {
    n.opset() < 11 || n.source.op_type == "Upsample"
}

fn scales(n: &mut Node) -> Result<Vec<f32>, Error> {
    match n.attributes.floats("scales") {
        Some(scales) => Ok(scales.to_vec()),
        None => Ok(n.floats(if is_old(n) { 1 } else { 2 })?.unwrap_or_default()),
    }
}

fn resize_axes(n: &mut Node, method: Method) -> Result<Vec<ResizeAxis>, Error> {
    let shape = n.input_with_shape(0)?.1;
    let listed = n.attributes.ints("axes").map_or(Ok((0..shape.rank()).collect()), |list| axes(list, shape.rank()))?;
    let scales = scales(n)?;
    let sizes = extents(&n.ints(3)?.unwrap_or_default())?;
    let region = if method.coordinates.is_none() { n.floats(1)?.unwrap_or_default() } else { Vec::new() };
    require(scales.len().max(sizes.len()) == listed.len(), "there must be a scale or a size for each axis")?;
    require(scales.is_empty() || sizes.is_empty(), "there cannot be both scales and sizes")?;
    require(region.is_empty() || region.len() == 2 * listed.len(), "the region must have two bounds for each axis")?;

    let ratios = || listed.iter().zip(&sizes).map(|(&axis, &size)| size as f64 / shape[axis] as f64);
    let policies =
        [("stretch", None), ("not_larger", ratios().reduce(f64::min)), ("not_smaller", ratios().reduce(f64::max))];
    let common = n.attributes.choice("keep_aspect_ratio_policy", &policies)?;
    let mut all: Vec<_> =
        shape.iter().map(|&from| ResizeAxis { from, to: from, scale: 1.0, region: [0.0, 1.0] }).collect();
    for (index, &axis) in listed.iter().enumerate() {
        let (stretch, from) = (&mut all[axis], shape[axis] as f64);
        (stretch.scale, stretch.to) = match (sizes.get(index), common) {
            (_, Some(scale)) => (scale, (scale * from + 0.5) as usize),
            (Some(&size), None) => (if size == shape[axis] { 1.0 } else { size as f64 / from }, size),
            // In fp32, as exporters and ONNX's shape inference have it.
            (None, None) => (scales[index].into(), (scales[index] * from as f32) as usize),
        };
        if !(stretch.scale > 0.0 && stretch.scale.is_finite()) || stretch.changes() && stretch.from == 0 {
            return Err(invalid(format!("an axis of {} cannot be scaled by {}", stretch.from, stretch.scale)));
        }
        if method.coordinates == Some(Coordinates::AlignCorners) {
            // ONNX's releases disagree on where the last corner lies then, for the opsets that they share.
            let is_rounded =
                stretch.to > 1 && (stretch.scale * from - stretch.to as f64).abs() > 1e-6 * stretch.to as f64;
            if is_rounded && n.opset() < 19 {
                return Err(unsupported(
                    "before opset 19, `align_corners` needs `sizes`, or scales that give whole sizes",
                ));
            }
        }
        if !region.is_empty() {
            stretch.region = [region[index], region[listed.len() + index]].map(f64::from);
        }
    }
    Ok(all)
}
