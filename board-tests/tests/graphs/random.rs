//! Seeded random graphs, which mix what fusion, folding and placement act on.

use bamako::{Context, DataType, Layout};
use bamako_model::{
    Activation, Binary, Error, Graph, Options, Pooling, Precision, Sweep, TensorId,
    kernels::{Concat, Conv2d, Pad, Padding, Softmax, Value, View},
};
use fastrand::Rng;

use super::{both_sides, error, seeded, weights};

/// Each graph builds several programs. `BAMAKO_GRAPHS` asks for more.
const GRAPHS: u64 = 8;

/// Adds one layer behind `x`. `alike` is an earlier tensor of the same shape.
fn grow(graph: &mut Graph, random: &mut Rng, x: TensorId, alike: TensorId) -> Result<TensorId, Error> {
    let (shape, layout) = (graph.info(x)?.shape(), graph.layout());
    let [_, height, width, channel_axis] = layout.axes();
    let (channels, axis) = (shape[channel_axis], random.usize(0..4));
    match random.u8(0..14) {
        kind @ 0..=2 => {
            let (mut conv, side) =
                (Conv2d::new(Sweep::new(random.usize(1..3), usize::from(kind > 0))), if kind > 0 { 3 } else { 1 });
            let (outputs, depth) = if kind == 2 { (channels, 1) } else { ([3, 4, 8][random.usize(0..3)], channels) };
            conv.groups = channels / depth;
            let filter = weights(graph, random, &layout.arrange([outputs, side, side, depth]));
            graph.conv2d(conv, &[x, filter])
        }
        3 => {
            let constant = weights(graph, random, &layout.arrange([1, 1, 1, channels]));
            graph.add([Binary::Add, Binary::Mul, Binary::Sub][random.usize(0..3)], &[x, constant])
        }
        4 => graph.add([Activation::RELU6, Activation::Sigmoid][random.usize(0..2)], &[x]),
        5 | 6 => graph.add([Binary::Add, Binary::Max][random.usize(0..2)], &[alike, x]),
        7 => graph.add(Concat::new(axis), &[x, alike]),
        8 => {
            let mut order = [0, 1, 2, 3];
            random.shuffle(&mut order);
            graph.transpose(x, &order)
        }
        9 => {
            let mut extents = shape.to_vec();
            random.shuffle(&mut extents);
            graph.reshape(x, &extents)
        }
        10 => graph.add(View::Slice { axis, start: shape[axis] - 1, count: shape[axis].div_ceil(2), step: -2 }, &[x]),
        11 => {
            let mut before = [0; 6];
            (before[height], before[width]) = (1, 2);
            graph.add(Pad::new(before, [0; 6], Padding::Constant(Value::Float(0.0))), &[x])
        }
        12 => graph.pool2d(x, Pooling::Max, 2, Sweep::new(1, 1)),
        _ => graph.add(Softmax::along(axis), &[x]),
    }
}

fn random_graph(random: &mut Rng) -> Result<Graph, Error> {
    let mut graph = Graph::new([Layout::Nhwc, Layout::Nchw][random.usize(0..2)]);
    let shape = graph.layout().arrange([random.usize(1..4), 5, 4, [3, 4, 8][random.usize(0..3)]]);
    let mut tensors = vec![graph.input("x", &shape, DataType::F32)?];
    for _ in 0..12 {
        let x = tensors[tensors.len() - 1 - random.usize(0..tensors.len()) / 6];
        let same_shape = |&&other: &&TensorId| graph.info(other).unwrap().shape() == graph.info(x).unwrap().shape();
        let alike: Vec<_> = tensors.iter().filter(same_shape).copied().collect();
        let alike = alike[random.usize(0..alike.len())];
        tensors.push(grow(&mut graph, random, x, alike)?);
    }
    // Outputs that also feed other nodes, repeat each other or are the input.
    for (index, tensor) in
        [tensors[12], tensors[random.usize(0..13)], tensors[random.usize(0..13)]].into_iter().enumerate()
    {
        graph.output(&format!("y{index}"), tensor)?;
    }
    Ok(graph)
}

#[test]
fn random_graphs_keep_their_results() {
    let context = Context::new().unwrap();
    for seed in 0..std::env::var("BAMAKO_GRAPHS").map_or(GRAPHS, |count| count.parse().unwrap()) {
        let mut random = Rng::with_seed(seed);
        let graph = random_graph(&mut random).unwrap();
        let input = seeded(&mut random, graph.inputs().next().unwrap().1.elements());
        let mut options = Options::default();
        let tolerance;
        (options.precision, tolerance) = if seed % 4 == 3 { (Precision::F16, 3e-2) } else { (Precision::F32, 1e-4) };
        let [actual, expected] = both_sides(&context, &graph, &options, &[input]);
        for (index, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
            let error = error(actual, expected);
            assert!(error <= tolerance, "seed {seed}, output {index}: off by {error}");
        }
    }
}
