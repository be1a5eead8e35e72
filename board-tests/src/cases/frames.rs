use bamako::kernels::{Binary, ColourMatrix, ColourRange, Frame, InputStage, PixelFormat, Regions};
use bamako_core::{DataType, Element, Fit, Rect, Rotation};

use super::{Case, Input, Size, quantized, tensor};

fn case(name: String, frame: Frame, shape: [usize; 4], element: Element, set: impl Fn(&mut InputStage)) -> Case {
    let mut stage = InputStage::new(frame, tensor(&shape, element).info).expect("the cases' frames are valid");
    set(&mut stage);
    Case::new(name, stage, [tensor(&frame.info().expect("so is this one").shape(), DataType::U8)])
}

pub(super) fn cases(size: Size) -> Vec<Case> {
    use PixelFormat::*;
    let rotations = [Rotation::None, Rotation::Quarter, Rotation::Half, Rotation::ThreeQuarters];
    let (bytes, floats) = (quantized(DataType::U8, 1.0 / 128.0, 128), DataType::F32.into());
    let mut cases = Vec::new();
    for (index, format) in [Nv12, Nv21, I420, Yuyv, Rgb, Bgr, Rgba, Grey, Nv16, Nv24].into_iter().enumerate() {
        let tight = Frame::new(format, 13, 9);
        cases.push(case(format!("{format:?} tight"), tight, size.pick([1, 11, 17, 3], [1, 2, 17, 3]), bytes, |_| ()));

        let mut padded = tight.with_pitch(59);
        padded.planes.iter_mut().zip([3, 10, 15]).for_each(|(plane, gap)| plane.offset += gap);
        padded.matrix = [ColourMatrix::Bt709, ColourMatrix::Bt601][index % 2];
        padded.range = [ColourRange::Full, ColourRange::Limited][index / 2 % 2];
        cases.push(case(format!("{format:?} padded"), padded, [1, 7, 6, 3], bytes, |stage| {
            (stage.rotation, stage.fit, stage.bars) = (rotations[index % 4], Fit::Letterbox, [114, 7, 250]);
            (stage.crop, stage.bgr) = (Some(Rect { x: 3, y: 5, width: 10, height: 4 }), index % 3 == 0);
            stage.normalize([120.0, 127.5, 104.0], [0.0078, 0.017, 0.004]);
        }));
    }
    let frame = Frame::new(Nv12, 31, 15).with_pitch(64);
    let imagenet = |stage: &mut InputStage| _ = stage.normalize([123.7, 116.3, 103.5], [0.0171, 0.0175, 0.0174]);
    cases.extend([
        case("to planar f32".into(), frame, [1, 3, 9, 5], floats, imagenet).scattered().in_every_variant(),
        case("to f16".into(), frame, [1, 5, 9, 3], DataType::F16.into(), imagenet),
        case("to grey i8".into(), frame, [1, 6, 7, 1], quantized(DataType::I8, 0.02, -7), |_| ()),
        case("wild crops".into(), frame, [1, 2, 3, 3], bytes, |_| ()).with_wild_parameters(),
        case("one pixel".into(), Frame::new(I420, 1, 1), [1, 2, 5, 3], floats, |_| ())
            .then(Binary::Mul, tensor(&[3], DataType::F32)),
    ]);
    cases.extend(crops(frame, rotations));
    cases
}

fn crops(frame: Frame, rotations: [Rotation; 4]) -> Vec<Case> {
    // Three in four seeded boxes are inside out, and show only bars.
    const COUNT: usize = 13;
    let case =
        |name: &str, frame: Frame, kind: Regions, regions: &dyn Fn(Input) -> Input, set: &dyn Fn(&mut InputStage)| {
            let images = tensor(&[COUNT, 3, 4, 3], DataType::F32).info;
            let mut stage = InputStage::for_crops(frame, images, kind).expect("the cases' frames are valid");
            stage.bars = [114, 7, 250];
            set(stage.normalize([0.0; 3], [1.0 / 255.0; 3]));
            let regions = regions(tensor(&[&[COUNT], kind.shape()].concat(), DataType::F32));
            Case::new(name, stage, [tensor(&frame.info().expect("so is this one").shape(), DataType::U8), regions])
        };
    let boxes = |regions: Input| regions.within(-4.0, 24.0);
    let mut cases = vec![
        case("boxes", frame, Regions::Boxes, &boxes, &|_| ()).scattered().with_wild_parameters(),
        case("wild boxes", frame, Regions::Detections, &Input::wild, &|_| ()),
        case("warps", frame, Regions::Warps, &|regions| regions, &|_| ())
            .then(Binary::Mul, tensor(&[3], DataType::F32)),
        case("wild warps", Frame::new(PixelFormat::Grey, 3, 2), Regions::Warps, &Input::wild, &|_| ()),
    ];
    cases.extend(rotations.map(|rotation| {
        let letterbox = |stage: &mut InputStage| (stage.rotation, stage.fit) = (rotation, Fit::Letterbox);
        case(&format!("boxes turned by {rotation:?}"), frame, Regions::Detections, &boxes, &letterbox)
    }));
    cases
}
