use bamako::kernels::{
    Binary, Concat, Coordinates, FillBorder, Gather, Pad, Padding, Pool2d, Pooling, Resize, Sampling, Sweep, Value,
    View,
};
use bamako_core::{Border, DataType, Shape};

use super::{Case, Size, quantized, real_elements, tensor};

pub(super) fn cases(size: Size) -> Vec<Case> {
    let floats = |shape: &[usize]| tensor(shape, DataType::F32);
    let mut cases = Vec::new();
    for (element, channels) in real_elements().into_iter().zip([5, 8, 4, 7]) {
        let (image, name) =
            (tensor(&size.pick([3, 7, 6, channels], [2, 3, 2, channels]), element), element.data_type());
        for pooling in [Pooling::Max, Pooling::Average, Pooling::L2] {
            let mut pool = Pool2d::new(pooling, [3, 2], Sweep::new(2, 1));
            (pool.ceil, pool.count_padding) = (true, name == DataType::F32);
            if pooling != Pooling::L2 || name.is_float() {
                cases.push(Case::new(format!("{pooling:?} pool {name}"), pool, [image]));
            }
        }
        cases.push(Case::new(
            format!("bilinear {name}"),
            Resize::new(size.pick([9, 4], [4, 3]), Coordinates::HalfPixel, Sampling::Linear),
            [image],
        ));
    }
    let shorts = tensor(&size.pick([3, 7, 6, 5], [2, 3, 2, 5]), quantized(DataType::I16, 0.001, 0));
    cases.extend([
        Case::new("Average pool i16", Pool2d::new(Pooling::Average, [3, 2], Sweep::new(2, 1)), [shorts]),
        Case::new("bilinear i16", Resize::new([4, 3], Coordinates::HalfPixel, Sampling::Linear), [shorts]),
    ]);
    let nearest = Resize::new([5, 13], Coordinates::AlignCorners, Sampling::HalfUp);
    cases.push(Case::new("nearest", nearest, [floats(&[3, 2, 6, 5]).planar()]).then(Binary::Add, floats(&[5, 1, 1])));
    let mut stretched = Resize::new([5, 3], Coordinates::HalfPixel, Sampling::Linear);
    stretched.scale = Some([1e-30, 1e30]);
    cases.push(Case::new("wild scales", stretched, [floats(&[1, 3, 2, 5])]));

    let constant = Padding::Constant(Value::Int(-(1 << 40)));
    for padding in [constant, Padding::Edge, Padding::Reflect, Padding::Symmetric, Padding::Wrap] {
        let pad = Pad::new([0, 2, 7, 0, 0, 0], [1, 0, 3, 0, 0, 0], padding);
        cases.push(Case::new(format!("pad {padding:?}"), pad, [tensor(&[3, 1, 4], DataType::I64)]));
    }
    for padding in [Padding::Constant(Value::Float(0.5)), Padding::Edge] {
        let border = Border { top: 1, bottom: 2, left: 0, right: 3 };
        cases.push(Case::new(format!("border {padding:?}"), FillBorder::new(border, padding), [floats(&[3, 5, 6, 3])]));
    }

    // The indices reach far outside on both sides.
    let indices = |shape: &[usize], data_type| tensor(shape, data_type).within(-9.0, 9.0).wild();
    let mut batched = Gather::along(2);
    batched.batch_axes = 1;
    let reversed = floats(&[3, 5, 7]).viewed(|info| info.sliced(2, 6, 4, -2));
    let shape = |extents: &[usize]| Shape::new(extents).expect("the cases are small");
    cases.extend([
        Case::new("gather", Gather::along(1), [reversed, indices(&[2, 3], DataType::I64)]),
        Case::new("gather in batches", batched, [floats(&[3, 2, 5, 3]), indices(&[3, 4], DataType::I32)]).scattered(),
        Case::new("gather tuples", Gather::tuples(1), [floats(&[3, 4, 5, 2]), indices(&[3, 6, 2], DataType::I32)]),
        Case::new(
            "look-up",
            Gather::along(0),
            [tensor(&[256], DataType::U8).constant(), tensor(&[3, 43], DataType::I8)],
        ),
        Case::new(
            "look-up of shorts",
            Gather::along(0),
            [tensor(&[1 << 16], DataType::I16).constant(), tensor(&[3, 43], DataType::I16)],
        ),
        Case::new(
            "look-up in a short table",
            Gather::along(0),
            [tensor(&[5], DataType::U8), tensor(&[3, 43], DataType::I8)],
        ),
        Case::new("reshape", View::Reshape(shape(&[6, 10])), [reversed.viewed(|info| info.permuted(&[2, 0, 1]))]),
        Case::new("broadcast", View::Broadcast(shape(&[2, 3, 5, 4])), [reversed]),
        Case::new("16-way concat", Concat::new(1), (0..16).map(|length| floats(&[3, length % 4, 5]))),
    ]);
    cases
}
