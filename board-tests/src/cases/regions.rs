use bamako::kernels::{Binary, CropAndResize, Op, Pooling, RoiAlign, RoiPool};
use bamako_core::DataType;

use super::{Case, Input, Size, tensor};

pub(super) fn cases(size: Size) -> Vec<Case> {
    let (count, bins) = (size.pick(23, 5), size.pick([3, 4], [2, 2]));
    let images = |channels, data_type| tensor(&size.pick([3, 9, 11, channels], [3, 3, 4, channels]), data_type);
    // The boxes reach past each edge, and half of them are upside down.
    let (pixels, shares) =
        (tensor(&[count, 4], DataType::F32).within(-6.0, 26.0), tensor(&[count, 4], DataType::F32).within(-0.2, 1.2));
    let case = |name: &str, op: Op, image: Input, boxes: Input| {
        Case::new(name, op, [image, boxes, tensor(&[count], DataType::I64).within(-1.0, 3.0).wild()])
    };
    let (adaptive, pool, crop) = (RoiAlign::new(bins, 0.5), RoiPool::new(bins, 0.5), CropAndResize::new(bins));
    let (mut sampled, mut largest, mut nearest) = (adaptive, adaptive, CropAndResize::new([1, 3]));
    (sampled.samples, sampled.half_pixel, largest.pooling) = (2, false, Pooling::Max);
    (nearest.nearest, nearest.outside) = (true, -7.0);
    let floats = images(5, DataType::F32);
    vec![
        case("roi align", adaptive.into(), floats, pixels).then(Binary::Add, tensor(&[5], DataType::F32)),
        case("roi align of halves", sampled.into(), images(8, DataType::F16), pixels),
        case("roi align by maxima", largest.into(), floats.planar(), pixels).scattered(),
        case("roi align of huge boxes", largest.into(), floats, pixels.within(-900.0, 900.0)),
        case("roi align of wild boxes", adaptive.into(), floats, pixels.wild()),
        case("roi pool", pool.into(), floats, pixels),
        case("roi pool of wild boxes", pool.into(), images(4, DataType::F16), pixels.wild()),
        case("crop and resize", crop.into(), floats, shares.wild()),
        case("crop and resize of bytes", nearest.into(), images(4, DataType::U8), shares),
    ]
}
