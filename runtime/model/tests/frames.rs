//! The input stage against values that are known from elsewhere, within a plan, and on bad input.

use bamako::{Context, Fit, Function, HostTensor, Rect, Rotation, Tensor};
use bamako_model::{
    DataType, Element, Graph, Layout, Options, TensorInfo,
    kernels::{ColourMatrix, ColourRange, Frame, InputStage, Operator, PixelFormat, PixelFormat::*},
};

fn stage(frame: Frame, shape: &[usize], element: impl Into<Element>) -> InputStage {
    InputStage::new(frame, TensorInfo::new(shape, element).unwrap()).unwrap()
}

fn on_host<T: bamako::Value>(stage: &InputStage, bytes: &[u8]) -> Vec<T> {
    let frame = HostTensor::from_values(&[bytes.len()], bytes).unwrap();
    let mut image = HostTensor::new(stage.infer(&[frame.operand()]).unwrap());
    image.compute(stage, &[frame.operand()]).unwrap();
    image.to_vec().unwrap()
}

#[test]
fn colour_bars_have_the_values_of_the_standards() {
    use {ColourMatrix::*, ColourRange::*};
    let primaries = [
        (Bt601, Limited, [[81, 90, 240], [145, 54, 34], [41, 240, 110]]),
        (Bt709, Limited, [[63, 102, 240], [173, 42, 26], [32, 240, 118]]),
        (Bt601, Full, [[76, 85, 255], [150, 44, 21], [29, 255, 107]]),
        (Bt709, Full, [[54, 99, 255], [182, 30, 12], [18, 255, 116]]),
    ];
    for (matrix, range, colours) in primaries {
        for (primary, [y, u, v]) in colours.into_iter().enumerate() {
            let (planar, swapped) = ([y, y, y, y, u, v], [y, y, y, y, v, u]);
            let formats: [(PixelFormat, &[u8]); 4] =
                [(Nv12, &planar), (Nv21, &swapped), (I420, &planar), (Yuyv, &[y, u, y, v, y, u, y, v])];
            for (format, bytes) in formats {
                let mut frame = Frame::new(format, 2, 2);
                (frame.matrix, frame.range) = (matrix, range);
                let rgb = on_host::<u8>(&stage(frame, &[1, 1, 1, 3], DataType::U8), bytes);
                let near = |channel: usize| rgb[channel].abs_diff(if channel == primary { 255 } else { 0 }) <= 1;
                assert!((0..3).all(near), "{frame:?} gives {rgb:?} for primary {primary}");
            }
        }
    }
}

#[test]
fn packed_formats_are_normalised_and_quantized() {
    let formats: [(PixelFormat, &[u8]); 3] = [(Rgb, &[10, 20, 200]), (Bgr, &[200, 20, 10]), (Rgba, &[10, 20, 200, 9])];
    for (format, bytes) in formats {
        let frame = Frame::new(format, 1, 1);
        let mut signed = stage(frame, &[1, 1, 1, 3], Element::quantized(DataType::I8, 0.5, 3).unwrap());
        assert_eq!(on_host::<i8>(&signed, bytes), [-118, -108, 72]);
        assert_eq!(on_host::<i8>(signed.normalize([20.0, 0.0, 0.0], [1.0, 0.25, 1.0]), bytes), [-17, 13, 127]);
        assert_eq!(on_host::<u8>(&stage(frame, &[1, 1, 1, 1], DataType::U8), bytes), [38]);
    }
}

#[test]
fn rotations_are_clockwise_and_map_back() {
    let turned = [
        (Rotation::None, [2, 3], [1, 2, 3, 4, 5, 6]),
        (Rotation::Quarter, [3, 2], [4, 1, 5, 2, 6, 3]),
        (Rotation::Half, [2, 3], [6, 5, 4, 3, 2, 1]),
        (Rotation::ThreeQuarters, [3, 2], [3, 6, 2, 5, 1, 4]),
    ];
    for (rotation, [height, width], expected) in turned {
        let mut stage = stage(Frame::new(Grey, 3, 2), &[1, height, width, 1], DataType::U8);
        stage.rotation = rotation;
        assert_eq!(on_host::<u8>(&stage, &[1, 2, 3, 4, 5, 6]), expected);
        let first = u32::from(expected[0] - 1);
        let found = stage.framing().unwrap().box_to_frame([-5.0, 0.0], [1.0, 1.0]);
        assert_eq!(found, Some(Rect { x: first % 3, y: first / 3, width: 1, height: 1 }));
    }
}

#[test]
fn a_plan_takes_a_new_crop_for_each_run() {
    let mut graph = Graph::new(Layout::Nchw);
    let images = ["left", "right"].map(|name| graph.input(name, &[1, 1, 2, 2], DataType::F32).unwrap());
    let sum = graph.add(bamako_model::Binary::Add, &images).unwrap();
    graph.output("sum", sum).unwrap();
    graph.read_frames(0, Frame::new(Grey, 1, 1)).unwrap();
    let right = graph.read_frames(1, Frame::new(Grey, 4, 2)).unwrap();
    (right.fit, right.bars) = (Fit::Letterbox, [9; 3]);

    let mut network = graph.compile(&Context::new().unwrap(), &Options::default()).unwrap();
    network.input("left").unwrap().write(&[100u8]).unwrap();
    network.input("right").unwrap().write(&[0u8, 2, 4, 6, 20, 22, 24, 26]).unwrap();
    let whole = network.submit().unwrap();
    let framing = network.set_crop("right", Rect { x: 2, y: 0, width: 2, height: 2 }).unwrap();
    let part = network.submit().unwrap();
    let rounded = |job: bamako::Job| job.output(0).unwrap().to_vec::<f32>().unwrap().into_iter().map(f32::round);
    assert!(rounded(whole).eq([111.0, 115.0, 109.0, 109.0]));
    assert!(rounded(part).eq([104.0, 106.0, 124.0, 126.0]));
    assert_eq!(framing.to_frame([1.0, 1.0]), [3.0, 1.0]);

    let refusal = network.set_crop(1, Rect { x: 3, y: 0, width: u32::MAX, height: 1 }).unwrap_err();
    assert_eq!(refusal.to_string(), "the crop of 4294967295x1 at (3, 0) reaches outside the 4x2 frame");
    assert!(network.set_crop(1, Rect { x: 0, y: 0, width: 0, height: 1 }).unwrap_err().to_string().contains("empty"));
    assert_eq!(network.framing(1), Ok(framing));
}

#[test]
fn no_parameter_makes_the_kernel_read_outside_the_frame() {
    let (context, mut frame) = (Context::new().unwrap(), Frame::new(Grey, 3, 3).with_pitch(8));
    frame.planes[0].offset = 64;
    let inside = |at: usize| (64..88).contains(&at) && at % 8 < 3;
    let bytes: Vec<u8> = (0..256).map(|at| if inside(at) { 0 } else { 255 }).collect();
    let bytes = Tensor::from_values(&context, &[256], &bytes).unwrap();
    let image = Tensor::from_values(&context, &[1, 4, 4, 1], &[1f32; 16]).unwrap();
    let stage = InputStage::new(frame, *image.info()).unwrap();
    let mut function = Function::new(&context, &stage, &[(*bytes.info()).into()], *image.info()).unwrap();
    let valid = function.set_crop(Rect { x: 1, y: 1, width: 2, height: 2 }).unwrap().to_parameter();
    let valid = valid.as_chunks::<4>().0;
    let name = function.parameters().next().unwrap().0.to_owned();
    let wild = [i32::MAX, i32::MIN, -1, 4, 1e9f32.to_bits() as i32, f32::NEG_INFINITY.to_bits() as i32];
    for (first, value) in (0..valid.len()).flat_map(|word| wild.map(|value| (word, value))) {
        for last in [first, valid.len() - 1] {
            let mut parameter = valid.to_vec();
            parameter[first..=last].fill(value.to_le_bytes());
            function.set_parameter(&name, parameter.as_flattened()).unwrap();
            function.run(&[&bytes], &image).unwrap();
            assert_eq!(image.to_vec::<f32>().unwrap(), [0.0; 16], "words {first} to {last} are {value}");
        }
    }
}

#[test]
fn bad_frames_are_refused_by_name() {
    let (frame, floats) = (Frame::new(Nv12, 5, 3), |shape: &[usize]| TensorInfo::new(shape, DataType::F32).unwrap());
    assert_eq!(frame.info().unwrap().elements(), 15 + 2 * 6);
    let refusal = |frame: Frame, shape: &[usize], bytes: usize, change: fn(&mut InputStage)| {
        let checked = InputStage::new(frame, floats(shape)).and_then(|mut stage| {
            change(&mut stage);
            stage.infer(&[TensorInfo::new(&[bytes], DataType::U8)?.into()])
        });
        checked.unwrap_err().to_string()
    };
    let (image, mut far) = ([1, 4, 4, 3], frame);
    far.planes[1].offset = usize::MAX;
    let refusals = [
        (refusal(frame, &image, 26, |_| ()), "does not fit its buffer"),
        (refusal(frame.with_pitch(4), &image, 99, |_| ()), "pitch is shorter"),
        (refusal(frame.with_pitch(usize::MAX), &image, 99, |_| ()), "too large"),
        (refusal(far, &image, 99, |_| ()), "too large"),
        (refusal(Frame::new(Rgba, u32::MAX, u32::MAX), &image, 99, |_| ()), "width and height"),
        (refusal(Frame::new(Yuyv, 0, 2), &image, 99, |_| ()), "width and height"),
        (refusal(frame, &[2, 4, 4, 3], 99, |_| ()), "one image"),
        (refusal(frame, &[1, 4, 4, 2], 99, |_| ()), "1 or 3 channels"),
        (refusal(frame, &image, 99, |stage| stage.crop = Some(Rect { x: 5, y: 0, width: 1, height: 1 })), "crop"),
        (refusal(frame, &image, 99, |stage| _ = stage.normalize([f32::NAN; 3], [1.0; 3])), "finite"),
    ];
    refusals.iter().for_each(|(message, cause)| assert!(message.contains(cause), "{message}"));
}
