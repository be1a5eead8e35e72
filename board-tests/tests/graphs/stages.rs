//! The detection stage, batches of crops, and frames that change.

use bamako::{Context, ContextOptions, Fit, FrameGeometry, Network, Rect, Rotation, Tensor};
use bamako_board_tests::fake::{Device, Fake};
use bamako_model::{
    Activation, DataType, Detector, Element, Graph, Head, Layout, Options, Precision,
    kernels::{AxisSet, Concat, Frame, PixelFormat, Reduce, Reduction, Regions, Softmax},
};

/// A detector of 64x64 images, whose head is its second input.
fn detector(shape: &[usize], element: impl Into<Element>) -> Graph {
    let mut graph = Graph::new(Layout::Nchw);
    graph.input("image", &[1, 3, 64, 64], DataType::F32).unwrap();
    let head = graph.input("head", shape, element).unwrap();
    graph.output("head", head).unwrap();
    graph
}

/// A model of one grey image, which gives it back.
fn mirror(height: usize, width: usize) -> Graph {
    let mut graph = Graph::new(Layout::Nhwc);
    let image = graph.input("image", &[1, height, width, 1], DataType::U8).unwrap();
    graph.output("same", image).unwrap();
    graph
}

fn load(graph: &Graph) -> Network {
    graph.compile(&Context::new().unwrap(), &Options::default()).unwrap()
}

fn settings(head: Head) -> Detector {
    let mut settings = Detector::new(head);
    (settings.max_boxes, settings.max_overlap) = (4, 0.5);
    settings
}

fn result<T: bamako::Value>(network: &mut Network) -> Vec<T> {
    network.run().unwrap();
    network.output(0).unwrap().to_vec().unwrap()
}

#[track_caller]
fn assert_rows(found: &[f32], expected: &[[f32; 6]]) {
    let padded = expected.as_flattened().iter().chain(std::iter::repeat(&0.0));
    assert!(found.len() == 24 && found.iter().zip(padded).all(|(a, b)| (a - b).abs() < 1e-3), "{found:?}");
}

/// Centre, size, and the scores of two classes. The second box hides behind the first, and the third has another class.
const RAW: [[f32; 6]; 5] = [
    [20.0, 30.0, 10.0, 12.0, 0.1, 0.8],
    [21.0, 30.0, 10.0, 12.0, 0.0, 0.7],
    [21.0, 30.0, 10.0, 12.0, 0.9, 0.7],
    [62.0, 46.0, 8.0, 8.0, 0.3, 0.0],
    [40.0, 30.0, 8.0, 8.0, 0.2, 0.25],
];
const KEPT: [[f32; 6]; 3] =
    [[16.0, 24.0, 26.0, 36.0, 0.9, 0.0], [15.0, 24.0, 25.0, 36.0, 0.8, 1.0], [58.0, 42.0, 64.0, 50.0, 0.3, 0.0]];

fn raw_head() -> Vec<f32> {
    (0..6).flat_map(|value| RAW.map(|row| row[value])).collect()
}

#[test]
fn each_head_gives_the_same_boxes() {
    let with_objectness = RAW.map(|[x, y, width, height, a, b]| [x, y, width, height, 0.5, 2.0 * a, 2.0 * b]);
    let unsorted = [KEPT[2], [0.0; 6], KEPT[1], KEPT[0], [1.0, 1.0, 9.0, 9.0, 0.1, 1.0]];
    let heads = [
        (Head::Raw, [1, 6, 5], raw_head()),
        (Head::Objectness, [1, 5, 7], with_objectness.as_flattened().into()),
        (Head::EndToEnd, [1, 5, 6], unsorted.as_flattened().into()),
    ];
    for (head, shape, values) in heads {
        let mut graph = detector(&shape, DataType::F32);
        graph.find_boxes(&settings(head)).unwrap();
        let mut network = load(&graph);
        network.input("head").unwrap().write(&values).unwrap();
        assert_rows(&result(&mut network), &KEPT);
        network.input("head").unwrap().write(&vec![0f32; values.len()]).unwrap();
        assert_rows(&result(&mut network), &[]);
    }
}

#[test]
fn a_quantized_head_in_shares_may_have_more_than_scores() {
    let mut graph = detector(&[1, 6, 1], Element::quantized(DataType::I8, 1.0 / 128.0, -10).unwrap());
    let mut settings = settings(Head::Raw);
    (settings.in_shares, settings.classes) = (true, Some(1));
    graph.find_boxes(&settings).unwrap();
    let mut network = load(&graph);
    network.input("head").unwrap().write(&[54i8, 22, 6, 6, 54, 118]).unwrap();
    assert_rows(&result(&mut network), &[[28.0, 12.0, 36.0, 20.0, 0.5, 0.0]]);
}

#[test]
fn boxes_follow_the_frame_and_its_crop_in_either_precision() {
    let (mut graph, settings) = (detector(&[1, 6, 5], DataType::F32), settings(Head::Raw));
    settings.prepare(graph.read_frames(0, Frame::new(PixelFormat::Grey, 4099, 2048).with_pitch(4100)).unwrap());
    graph.find_boxes(&settings).unwrap();
    let mapped = |scale: f32, [x, y]: [f32; 2], bottom: f32| {
        KEPT.map(|[l, t, r, b, score, class]| {
            [l * scale + x, t * scale + y, r * scale + x, (b * scale + y).min(bottom), score, class]
        })
    };
    for precision in [Precision::F32, Precision::F16] {
        let mut options = Options::default();
        options.precision = precision;
        let mut network = graph.compile(&Context::new().unwrap(), &options).unwrap();
        network.input("head").unwrap().write(&raw_head()).unwrap();
        network.set_crop(0, Rect { x: 3, y: 0, width: 4096, height: 2048 }).unwrap();
        assert_rows(&result(&mut network), &mapped(64.0, [3.0, -1024.0], 2048.0));
    }
}

#[test]
fn a_detection_stage_names_what_does_not_fit() {
    let refusal = |mut graph: Graph, change: fn(&mut Detector)| {
        let mut settings = settings(Head::Raw);
        change(&mut settings);
        graph.find_boxes(&settings).unwrap_err().to_string()
    };
    let raw = || detector(&[1, 6, 5], DataType::F32);
    let mut late = raw();
    late.find_boxes(&settings(Head::Raw)).unwrap();
    let refusals = [
        (refusal(raw(), |settings| settings.classes = Some(3)), "6 values for each box, but needs 7"),
        (refusal(raw(), |settings| settings.head = Head::EndToEnd), "5 values for each box, but needs 6"),
        (refusal(raw(), |settings| settings.head = Head::Ssd), "boxes, classes, scores"),
        (refusal(raw(), |settings| settings.min_score = f32::NAN), "lowest score"),
        (refusal(raw(), |settings| settings.max_boxes = 0), "from 1 to"),
        (refusal(detector(&[1, 1000], DataType::F32), |_| ()), "three axes"),
        (late.read_frames(0, Frame::new(PixelFormat::Grey, 8, 8)).unwrap_err().to_string(), "before the detection"),
    ];
    refusals.iter().for_each(|(message, cause)| assert!(message.contains(cause), "{message}"));
}

#[test]
fn a_box_inside_the_frame_is_the_single_stage_s_crop() {
    let (frame, crop) = (Frame::new(PixelFormat::Grey, 13, 9), Rect { x: 2, y: 1, width: 10, height: 3 });
    let pixels: Vec<u8> = (0..13 * 9).map(|at| (at * 89 % 251) as u8).collect();
    for rotation in [Rotation::None, Rotation::Quarter, Rotation::Half, Rotation::ThreeQuarters] {
        for fit in [Fit::Stretch, Fit::Letterbox] {
            let (mut single, mut batch) = (mirror(6, 5), mirror(6, 5));
            let stage = single.read_frames(0, frame).unwrap();
            (stage.rotation, stage.fit, stage.bars, stage.crop) = (rotation, fit, [9; 3], Some(crop));
            let stage = batch.read_crops(0, frame, Regions::Boxes, 1).unwrap();
            (stage.rotation, stage.fit, stage.bars) = (rotation, fit, [9; 3]);
            let edges = [2f32, 1.0, 12.0, 4.0].map(f32::to_le_bytes).concat();
            let (single, batch) =
                (single.run_on_host(&[&pixels]).unwrap(), batch.run_on_host(&[&pixels, &edges]).unwrap());
            assert!(single[0].iter().zip(&batch[0]).all(|(a, b)| a.abs_diff(*b) <= 1), "{rotation:?}, {fit:?}");
        }
    }
}

#[test]
fn crops_may_be_warps_pass_the_edge_and_change_in_number() {
    let mut graph = mirror(2, 2);
    graph.read_crops(0, Frame::new(PixelFormat::Grey, 3, 2), Regions::Warps, 5).unwrap().bars = [100; 3];
    let mut network = load(&graph);
    network.input("image").unwrap().write(&[10u8, 20, 30, 40, 50, 60]).unwrap();
    let (transposed, shifted) = ([0f32, 1.0, 0.0, 1.0, 0.0, 0.0], [1.0, 0.0, -1.5, 0.0, 1.0, 0.0]);
    let warps = [transposed, shifted, [0.0; 6]];
    network.input("regions").unwrap().set_shape(&[3, 2, 3]).unwrap().write(warps.as_flattened()).unwrap();
    assert_eq!(result::<u8>(&mut network), [10, 40, 20, 50, 25, 65, 55, 80, 100, 100, 100, 100]);
    network.set_dimension("crops", 0).unwrap();
    network.input("regions").unwrap().write::<f32>(&[]).unwrap();
    assert!(result::<u8>(&mut network).is_empty());
}

/// A small classifier with a class token, whose shapes all name a batch of 1.
fn classifier() -> Graph {
    let mut graph = Graph::new(Layout::Nhwc);
    let image = graph.input("image", &[1, 4, 4, 3], DataType::F32).unwrap();
    let wave: Vec<_> = (0..36).map(|at| (at as f32).sin() / 200.0).collect();
    let (weights, token) =
        (graph.floats(&[3, 12], &wave).unwrap(), graph.floats(&[1, 1, 3], &[1.0, 2.0, 0.0]).unwrap());
    let patches = graph.reshape(image, &[1, 4, 12]).unwrap();
    let tokens = graph.fully_connected(patches, weights, None).unwrap();
    let tokens = graph.add(Concat::new(1), &[token, tokens]).unwrap();
    let tokens = graph.add(Activation::Relu, &[tokens]).unwrap();
    let mean = graph.add(Reduce::new(Reduction::Mean, AxisSet::new([1])), &[tokens]).unwrap();
    let mean = graph.reshape(mean, &[1, 3]).unwrap();
    let scores = graph.add(Softmax::along(1), &[mean]).unwrap();
    graph.output("scores", scores).unwrap();
    graph
}

#[test]
fn a_model_of_one_image_gives_each_crop_its_own_result() {
    let frame = Frame::new(PixelFormat::Rgb, 9, 7);
    let pixels: Vec<u8> = (0..9 * 7 * 3).map(|at| (at * 89 % 251) as u8).collect();
    let (mut single, mut batch) = (classifier(), classifier());
    single.read_frames(0, frame).unwrap();
    batch.read_crops(0, frame, Regions::Boxes, 4).unwrap();
    let (mut single, mut batch) = (load(&single), load(&batch));
    [&mut single, &mut batch].into_iter().for_each(|network| network.input(0).unwrap().write(&pixels).unwrap());

    let boxes = [[0, 0, 9, 7], [5, 1, 8, 3], [2, 2, 6, 7]];
    let edges: Vec<f32> = boxes.as_flattened().iter().map(|&edge| edge as f32).collect();
    batch.input(1).unwrap().set_shape(&[3, 4]).unwrap().write(&edges).unwrap();
    let together = result::<f32>(&mut batch);
    assert_eq!(together.len(), 9);
    for ([x, y, right, bottom], scores) in boxes.into_iter().zip(together.chunks(3)) {
        single.set_crop(0, Rect { x, y, width: right - x, height: bottom - y }).unwrap();
        assert!(result::<f32>(&mut single).iter().zip(scores).all(|(a, b)| (a - b).abs() < 1e-4), "{together:?}");
    }
}

#[test]
fn a_model_that_would_mix_its_images_gets_no_batch() {
    let mut graph = Graph::new(Layout::Nhwc);
    let image = graph.input("image", &[1, 2, 2, 3], DataType::F32).unwrap();
    let sum = graph.layer("total").add(Reduce::new(Reduction::Sum, AxisSet::new(0..4)), &[image]).unwrap();
    graph.output("sum", sum).unwrap();
    let refusal = graph.read_crops(0, Frame::new(PixelFormat::Rgb, 9, 7), Regions::Boxes, 4).unwrap_err();
    assert!(refusal.is_unsupported() && refusal.to_string().contains("`total` takes only one image"), "{refusal}");
    assert_eq!(graph.inputs().next().unwrap().1.shape(), [1, 2, 2, 3]);
}

#[test]
fn a_frame_changes_its_size_and_planes_between_runs() {
    let image = |frame: Frame| {
        let mut graph = mirror(3, 4);
        graph.read_frames(0, frame).unwrap();
        graph
    };
    let mut network = load(&image(Frame::new(PixelFormat::Nv12, 16, 12)));
    let bytes: Vec<u8> = (0..288).map(|at| (at * 89 % 251) as u8).collect();
    network.input(0).unwrap().write(&bytes).unwrap();
    let mut apart = Frame::new(PixelFormat::Nv12, 7, 5).with_pitch(11);
    apart.planes[1].offset += 100;
    let frames = [apart, Frame::new(PixelFormat::Nv12, 4, 48), Frame::new(PixelFormat::Nv12, 16, 12)];
    let jobs = frames.map(|frame| network.set_frame(0, frame.geometry()).and_then(|()| network.submit()).unwrap());
    for (frame, job) in frames.into_iter().zip(jobs) {
        let expected = image(frame).run_on_host(&[&bytes[..frame.info().unwrap().elements()]]).unwrap();
        assert_eq!(job.output(0).unwrap().to_vec::<u8>().unwrap(), expected[0]);
    }

    let before = result::<u8>(&mut network);
    let refused = [
        (Frame::new(PixelFormat::Nv12, 16, 13).geometry(), "288 bytes"),
        (FrameGeometry::new([2, 2], [0, usize::MAX, 0], [2; 3]), "288 bytes"),
        (FrameGeometry::new([3, 2], [0; 3], [3; 3]), "pitch"),
        (FrameGeometry::new([0, 2], [0; 3], [3; 3]), "width and height"),
    ];
    for (frame, cause) in refused {
        assert!(network.set_frame(0, frame).unwrap_err().to_string().contains(cause), "{frame:?}");
    }
    assert_eq!(result::<u8>(&mut network), before);
}

#[test]
fn two_stages_take_one_wait_and_move_no_pixel() {
    let fake = Fake::dry(Device::g610());
    let context = Context::with_options(&ContextOptions::default().library(fake.path())).unwrap();
    let frame = Frame::new(PixelFormat::Nv12, 64, 48);
    let (mut first, mut second) = (detector(&[1, 6, 5], DataType::F32), classifier());
    first.read_frames(0, frame).unwrap();
    first.find_boxes(&settings(Head::Raw)).unwrap();
    second.read_crops(0, frame, Regions::Detections, 4).unwrap();
    let [mut first, mut second] = [first, second].map(|graph| graph.compile(&context, &Options::default()).unwrap());
    let pixels = Tensor::new(&context, frame.info().unwrap()).unwrap();
    let boxes = Tensor::new(&context, *first.output(0).unwrap().info()).unwrap();
    first.bind_output(0, &boxes).unwrap();
    second.bind_input("regions", &boxes).unwrap();

    let mut one_frame = || {
        [&mut first, &mut second].into_iter().for_each(|network| network.bind_input(0, &pixels).unwrap());
        first.submit().unwrap();
        let job = second.submit().unwrap();
        let lengths = ["scores", "regions"].map(|name| job.output(name).unwrap().to_vec::<f32>().unwrap().len());
        assert_eq!(lengths, [12, 24]);
        let stats = fake.stats();
        let calls = |name: &str| stats.calls.get(name).copied().unwrap_or(0);
        [calls("clWaitForEvents") + calls("clFinish") + stats.blocking_transfers, calls("clEnqueueWriteBuffer")]
    };
    let [_, _, before, after] = [(); 4].map(|()| one_frame());
    assert_eq!(after, [before[0] + 1, before[1]]);
}
