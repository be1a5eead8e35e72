//! What an fp16 network keeps in fp32: by rule, by calibration and by name.

use bamako::{Context, DataType, DeviceInfo, Layout, Plan};
use bamako_model::{
    Activation, Binary, Graph, Misfit, Op, Options, Precision, TensorId, Unary,
    kernels::{ArgExtreme, AxisSet, NonMaxSuppression, Normalization, Normalize, Reduce, Reduction, Softmax},
};

use super::{both_sides, error, seeded};

fn in_halves() -> Options {
    let mut options = Options::default();
    options.precision = Precision::F16;
    options
}

/// A graph with one input of rows, which are `x`.
struct Net {
    graph: Graph,
    x: TensorId,
}

impl Net {
    fn new(shape: &[usize]) -> Self {
        let mut graph = Graph::new(Layout::Nhwc);
        let x = graph.input("x", shape, DataType::F32).unwrap();
        Self { graph, x }
    }

    fn add(&mut self, op: impl Into<Op>, inputs: &[TensorId]) -> TensorId {
        self.graph.add(op, inputs).unwrap()
    }

    fn with(&mut self, function: Binary, x: TensorId, value: f32) -> TensorId {
        let value = self.graph.floats(&[], &[value]).unwrap();
        self.add(function, &[x, value])
    }

    fn along_rows(&mut self, reduction: Reduction, x: TensorId) -> TensorId {
        self.add(Reduce::new(reduction, AxisSet::new([1])), &[x])
    }

    /// `x` times a factor, as a fully connected layer. It must store its input, and nothing fuses across it.
    fn scaled(&mut self, x: TensorId, factor: f32) -> TensorId {
        let width = *self.graph.info(x).unwrap().shape().last().unwrap();
        let diagonal: Vec<_> = (0..width * width).map(|i| if i % (width + 1) == 0 { factor } else { 0.0 }).collect();
        let weights = self.graph.floats(&[width, width], &diagonal).unwrap();
        self.graph.fully_connected(x, weights, None).unwrap()
    }

    fn giving(mut self, y: TensorId) -> Graph {
        self.graph.output("y", y).unwrap();
        self.graph
    }
}

fn noise(count: usize, size: f32) -> Vec<f32> {
    seeded(&mut fastrand::Rng::with_seed(1), count).into_iter().map(|value| value * size).collect()
}

fn device_error(graph: &Graph, options: &Options, input: Vec<f32>) -> f32 {
    let [actual, expected] = both_sides(&Context::new().unwrap(), graph, options, &[input]);
    assert!(expected[0].iter().all(|value| value.is_finite()));
    // The magnitude of a NaN sorts above all numbers, so it is the error.
    error(&actual[0], &expected[0])
}

#[track_caller]
fn check(graph: &Graph, input: Vec<f32>, tolerance: f32) {
    let error = device_error(graph, &in_halves(), input);
    assert!(error <= tolerance, "{error}");
}

fn operators(graph: &Graph) -> Vec<String> {
    let plan = graph.plan_for(&DeviceInfo::for_target("g610").unwrap(), &in_halves()).unwrap();
    Plan::parse(&plan).unwrap().steps().map(|step| step.operator.into()).collect()
}

#[test]
fn a_power_spectrum_and_its_logarithm_fit() {
    let mut net = Net::new(&[3, 8]);
    let bands = net.scaled(net.x, 8.0);
    let bands = net.graph.transpose(bands, &[1, 0]).unwrap();
    let power = net.with(Binary::Pow, bands, 2.0);
    let mel = net.scaled(power, 0.1);
    let mel = net.graph.transpose(mel, &[1, 0]).unwrap();
    let y = net.add(Unary::Log, &[mel]);
    let graph = net.giving(y);
    [3e4, 1e-5].into_iter().for_each(|size| check(&graph, noise(24, size), 1e-4));
}

#[test]
fn vectors_of_any_length_are_normalised() {
    let mut net = Net::new(&[4, 3]);
    let squares = net.add(Binary::Mul, &[net.x, net.x]);
    let sums = net.along_rows(Reduction::Sum, squares);
    let length = net.add(Unary::Sqrt, &[sums]);
    let guarded = net.with(Binary::Max, length, 1e-12);
    let y = net.add(Binary::Div, &[net.x, guarded]);
    let rows = [0.0, 1e-7, 1.0, 1e6].map(|size| noise(3, size)).concat();
    check(&net.giving(y), rows, 1e-4);
}

#[test]
fn a_softmax_that_is_spelled_out_does_not_overflow() {
    let mut net = Net::new(&[2, 6]);
    let powers = net.add(Unary::Exp, &[net.x]);
    let sums = net.along_rows(Reduction::Sum, powers);
    let y = net.add(Binary::Div, &[powers, sums]);
    check(&net.giving(y), noise(12, 40.0), 1e-4);
}

#[test]
fn an_index_stays_exact_as_a_float() {
    let mut net = Net::new(&[1, 5000]);
    let index = net.add(ArgExtreme::new(1, true), &[net.x]);
    let place = net.graph.cast(index, DataType::F32).unwrap();
    let row = net.with(Binary::FloorDiv, place, 100.0);
    let rows = net.scaled(row, 100.0);
    let column = net.add(Binary::Sub, &[place, rows]);
    let peak = (0..5000).map(|at| f32::from(at == 4321)).collect();
    let [actual, _] = both_sides(&Context::new().unwrap(), &net.giving(column), &in_halves(), &[peak]);
    assert_eq!(actual, [[21.0]]);
}

#[test]
fn a_row_that_the_lowest_float_masks_wholly_stays_finite() {
    let mut net = Net::new(&[2, 2]);
    let mask = net.graph.floats(&[2, 2], &[f32::MIN, f32::MIN, 0.0, f32::MIN]).unwrap();
    let masked = net.add(Binary::Add, &[net.x, mask]);
    let y = net.add(Softmax::along(1), &[masked]);
    check(&net.giving(y), noise(4, 1.0), 1e-4);
}

#[test]
fn boxes_go_into_suppression_as_they_are() {
    let mut net = Net::new(&[1, 2, 4]);
    // Near 4096 a half has steps of 4, which would make these two boxes one.
    let boxes = net.with(Binary::Add, net.x, 4096.0);
    let scores = net.graph.floats(&[1, 1, 2], &[0.9, 0.8]).unwrap();
    let kept = net.add(NonMaxSuppression::new(2, 0.5), &[boxes, scores]);
    let corners = vec![0.0, 0.0, 2.1, 2.1, 1.9, 1.9, 4.0, 4.0];
    let [actual, _] = both_sides(&Context::new().unwrap(), &net.giving(kept), &in_halves(), &[corners]);
    assert_eq!(actual, [[0.0, 1.0]]);
}

#[test]
fn rms_normalisation_is_one_kernel_however_it_is_spelled() {
    let spellings: [fn(&mut Net, TensorId) -> TensorId; 3] = [
        |net, padded| {
            let root = net.add(Unary::Sqrt, &[padded]);
            net.add(Binary::Div, &[net.x, root])
        },
        |net, padded| {
            let (root, one) = (net.add(Unary::Sqrt, &[padded]), net.graph.floats(&[], &[1.0]).unwrap());
            let inverse = net.add(Binary::Div, &[one, root]);
            net.add(Binary::Mul, &[net.x, inverse])
        },
        |net, padded| {
            let inverse = net.add(Unary::Rsqrt, &[padded]);
            net.add(Binary::Mul, &[inverse, net.x])
        },
    ];
    for divide in spellings {
        let mut net = Net::new(&[2, 24]);
        let squares = net.with(Binary::Pow, net.x, 2.0);
        let mean = net.along_rows(Reduction::Mean, squares);
        let padded = net.with(Binary::Add, mean, 1e-5);
        let y = divide(&mut net, padded);
        let graph = net.giving(y);
        assert_eq!(operators(&graph), ["normalize"]);
        check(&graph, [noise(24, 1e3), noise(24, 1e-3)].concat(), 1e-4);
    }
}

#[test]
fn tensorflows_layer_normalisation_is_one_kernel() {
    for is_affine in [true, false] {
        let mut net = Net::new(&[2, 24]);
        let mean = net.along_rows(Reduction::Mean, net.x);
        let squares = net.add(Binary::SquaredDifference, &[net.x, mean]);
        let variance = net.along_rows(Reduction::Mean, squares);
        let padded = net.with(Binary::Add, variance, 1e-5);
        let mut factor = net.add(Unary::Rsqrt, &[padded]);
        let shift = if is_affine {
            let [scale, offset] = [2.0, 0.5].map(|size| net.graph.floats(&[24], &noise(24, size)).unwrap());
            factor = net.add(Binary::Mul, &[factor, scale]);
            let drift = net.add(Binary::Mul, &[mean, factor]);
            net.add(Binary::Sub, &[offset, drift])
        } else {
            let negated = net.add(Unary::Neg, &[mean]);
            net.add(Binary::Mul, &[negated, factor])
        };
        let scaled = net.add(Binary::Mul, &[net.x, factor]);
        let y = net.add(Binary::Add, &[scaled, shift]);
        let graph = net.giving(y);
        assert_eq!(operators(&graph), ["normalize"]);
        check(&graph, noise(48, 1e3), 1e-4);
    }
}

#[test]
fn ordinary_activations_stay_halves() {
    let activations: [fn(&mut Net, TensorId) -> TensorId; 4] = [
        |net, x| net.add(Activation::Clamp { min: 0.0, max: f32::MAX }, &[x]),
        |net, x| net.with(Binary::Max, x, f32::MIN),
        // SiLU and the gate of GELU, spelled out.
        |net, x| {
            let power = net.add(Unary::Exp, &[x]);
            let divisor = net.with(Binary::Add, power, 1.0);
            let gate = net.add(Unary::Reciprocal, &[divisor]);
            net.add(Binary::Mul, &[x, gate])
        },
        |net, x| {
            let cube = net.with(Binary::Pow, x, 3.0);
            let gate = net.add(Unary::Tanh, &[cube]);
            net.add(Binary::Mul, &[x, gate])
        },
    ];
    for activation in activations {
        let mut net = Net::new(&[64, 16]);
        let mut x = net.x;
        for _ in 0..3 {
            let y = net.scaled(x, 0.5);
            x = activation(&mut net, y);
        }
        let graph = net.giving(x);
        assert_eq!(2 * graph.live_bytes(&in_halves()).unwrap(), graph.live_bytes(&Options::default()).unwrap());
    }
}

/// Four layers, which multiply by 1000, divide by it twice, and multiply by it again.
fn up_and_down() -> Graph {
    let mut net = Net::new(&[1, 4]);
    let mut x = net.x;
    for (name, factor) in [("up", 1e3), ("back", 1e-3), ("down", 1e-3), ("again", 1e3)] {
        net.graph.layer(name);
        x = net.scaled(x, factor);
        net.graph.name(x, &format!("{name}:0")).unwrap();
        net.graph.layer(&format!("{name}_abs"));
        x = net.add(Unary::Abs, &[x]);
    }
    net.giving(x)
}

fn bytes(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

#[test]
fn calibration_keeps_what_would_overflow_or_vanish_and_says_so() {
    let (graph, mut options) = (up_and_down(), in_halves());
    let samples = [2.0, 500.0, 2e-3].map(|size| noise(4, size));
    let [ordinary, large, small] = samples.each_ref().map(|values| bytes(values));
    assert_eq!(graph.calibrate(&[&[&ordinary]], &mut options).unwrap(), []);
    assert!(samples[1..].iter().all(|sample| device_error(&graph, &options, sample.clone()).total_cmp(&2e-3).is_gt()));

    let kept = graph.calibrate(&[&[&ordinary], &[&large], &[&small]], &mut options).unwrap();
    let kept: Vec<_> = kept.iter().map(|kept| (kept.layer.as_str(), kept.misfit)).collect();
    assert_eq!(kept, [("up + up_abs", Misfit::Overflows), ("down + down_abs", Misfit::Vanishes)]);
    assert!(samples.iter().all(|sample| device_error(&graph, &options, sample.clone()) < 1e-3));
    assert_eq!(graph.calibrate(&[&[&large]], &mut options).unwrap(), []);
}

#[test]
fn calibration_keeps_short_rows_that_are_normalised() {
    let mut net = Net::new(&[2, 4]);
    let rows = net.graph.layer("rows").add(Unary::Neg, &[net.x]).unwrap();
    let normalize = Normalize::new(Normalization::Standard, AxisSet::new([1]), 0.0);
    let y = net.graph.layer("norm").add(normalize, &[rows]).unwrap();
    let (graph, mut options, sample) = (net.giving(y), in_halves(), [noise(4, 1.0), noise(4, 1e-7)].concat());
    graph.calibrate(&[&[&bytes(&sample)]], &mut options).unwrap();
    assert_eq!(options.keep_f32, ["rows"]);
    assert!(device_error(&graph, &options, sample) < 1e-4);
}

#[test]
fn a_fused_layer_goes_by_each_of_its_names() {
    let (graph, mut options) = (up_and_down(), in_halves());
    for name in ["up + up_abs", "up", "up_abs", "up:0", "up_abs + back"] {
        options.keep_f32 = vec![name.into()];
        assert!(device_error(&graph, &options, noise(4, 500.0)) < 2e-3, "{name}");
    }
    for name in ["up + absent", "u"] {
        options.keep_f32 = vec![name.into()];
        assert!(graph.live_bytes(&options).unwrap_err().to_string().contains("there is no layer"), "{name}");
    }
}
