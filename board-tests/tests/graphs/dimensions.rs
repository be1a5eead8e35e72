//! Seeded random graphs with bounded axes, at random sizes, beside the same graphs built at those sizes. The second kind
//! shares no rule for lengths with what it checks.

use bamako::{Context, DataType, Layout, Network};
use bamako_model::{
    Activation, Binary, Error, Extent, Graph, Options, Pooling, Precision, Sweep, TensorId,
    kernels::{
        AxisSet, Concat, Conv2d, Coordinates, Normalization, Normalize, Pad, Padding, Reduce, Reduction, Resize,
        Sampling, Softmax, TransposedConv2d, Value,
    },
};
use fastrand::Rng;

use super::{error, seeded, weights};

/// Each graph builds several programs. `BAMAKO_GRAPHS` asks for more.
const GRAPHS_ON_A_DEVICE: u64 = 4;
const NAMES: [&str; 3] = ["batch", "height", "width"];
const BOUNDS: [usize; 3] = [3, 9, 12];
const LAYERS: usize = 6;

/// Adds one layer behind the image `x`. Its choices must not depend on the batch, the height or the width.
fn grow(graph: &mut Graph, random: &mut Rng, x: TensorId) -> Result<TensorId, Error> {
    let (layout, axis) = (graph.layout(), random.usize(0..4));
    let [batch, height, width, depth] = layout.axes();
    let (channels, outputs) = (graph.info(x)?.shape()[depth], [3, 4, 16][random.usize(0..3)]);
    match random.u8(0..16) {
        kind @ 0..=3 => {
            let side = if kind > 0 { 3 } else { 1 };
            let mut conv = Conv2d::new(Sweep::new(random.usize(1..3), side / 2));
            let (outputs, inputs) = if kind == 1 { (channels, 1) } else { (outputs, channels) };
            conv.groups = channels / inputs;
            let filter = weights(graph, random, &layout.arrange([outputs, side, side, inputs]));
            let y = graph.conv2d(conv, &[x, filter])?;
            graph.add(Activation::Tanh { alpha: 1.0, beta: 0.25 }, &[y])
        }
        4 => {
            let filter = weights(graph, random, &layout.arrange([outputs, 2, 2, channels]));
            graph.add(TransposedConv2d::new(Sweep::new(2, 0)), &[x, filter])
        }
        5 => {
            let scales = weights(graph, random, &layout.arrange([1, 1, 1, channels]));
            let scaled = graph.add(Binary::Mul, &[x, scales])?;
            graph.add(Binary::Max, &[x, scaled])
        }
        6 => {
            let other = graph.add(Activation::Sigmoid, &[x])?;
            graph.add(Concat::new(axis), &[x, other])
        }
        7 => {
            let mut moved = [batch, height, width];
            random.shuffle(&mut moved);
            graph.transpose(x, &layout.arrange([moved[0], moved[1], moved[2], depth]))
        }
        8 => {
            let modes = [Padding::Constant(Value::Float(0.5)), Padding::Edge, Padding::Symmetric, Padding::Wrap];
            let (mut before, mut after) = ([0; 6], [0; 6]);
            (before[height], before[width], after[axis]) = (1, 2, 1);
            graph.add(Pad::new(before, after, modes[random.usize(0..4)]), &[x])
        }
        9 => {
            graph.pool2d(x, [Pooling::Max, Pooling::Average][random.usize(0..2)], 3, Sweep::new(random.usize(1..3), 1))
        }
        10 => graph.add(Softmax::along(axis), &[x]),
        11 => {
            let reduction = [Reduction::Mean, Reduction::Max, Reduction::Sum][random.usize(0..3)];
            let total = graph.add(Reduce::new(reduction, AxisSet::new([axis, width])), &[x])?;
            graph.add(Binary::Add, &[x, total])
        }
        12 => graph.add(Normalize::new(Normalization::Standard, AxisSet::new([axis, depth]), 0.1), &[x]),
        13 => {
            let coordinates = [Coordinates::HalfPixel, Coordinates::Asymmetric, Coordinates::AlignCorners];
            let sampling = [Sampling::Linear, Sampling::Floor, Sampling::HalfDown][random.usize(0..3)];
            let size = [height, width].map(|axis| graph.info(x).map_or(0, |info| 2 * info.shape()[axis]));
            let mut resize = Resize::new(size, coordinates[random.usize(0..3)], sampling);
            resize.scale = Some([2.0; 2]);
            graph.add(resize, &[x])
        }
        14 => {
            let turned = graph.transpose(x, &[0, 1, 3, 2])?;
            let products = graph.matmul(x, turned)?;
            let shares = graph.add(Activation::Sigmoid, &[products])?;
            graph.matmul(shares, x)
        }
        _ => {
            let filter = weights(graph, random, &layout.arrange([8, 1, 1, channels]));
            let deep = graph.conv2d(Conv2d::new(Sweep::new(1, 0)), &[x, filter])?;
            graph.depth_to_space(deep, 2, random.bool())
        }
    }
}

/// The seed's graph, with the axes that it bounds fixed at `sizes` if those are given.
fn random_graph(seed: u64, sizes: Option<[usize; 3]>) -> Result<Graph, Error> {
    let mut random = Rng::with_seed(seed);
    let mut graph = Graph::new([Layout::Nhwc, Layout::Nchw][random.usize(0..2)]);
    let (bounded, mut extents) = (random.u8(1..8), [Extent::from([3, 4, 16][random.usize(0..3)]); 4]);
    for axis in 0..3 {
        extents[graph.layout().axes()[axis]] = match sizes {
            _ if bounded >> axis & 1 == 0 => BOUNDS[axis].into(),
            Some(sizes) => sizes[axis].into(),
            None => graph.dimension(NAMES[axis], BOUNDS[axis])?,
        };
    }
    let (mut x, early) = (graph.sized_input("x", &extents, DataType::F32)?, random.usize(0..LAYERS));
    for layer in 0..LAYERS {
        if layer == early {
            graph.output("early", x)?;
        }
        x = grow(&mut graph, &mut random, x)?;
    }
    graph.output("last", x).map(|()| graph)
}

/// A run of the fixed graph on the host.
struct Expected {
    sizes: [usize; 3],
    input: Vec<f32>,
    run: bamako_model::HostRun,
}

impl Expected {
    fn at_random_sizes(seed: u64, random: &mut Rng) -> Self {
        let sizes =
            BOUNDS.map(|bound| [1, bound, random.usize(1..=bound), random.usize(1..=bound)][random.usize(0..4)]);
        let graph = random_graph(seed, Some(sizes)).unwrap();
        let input = seeded(random, graph.input_shapes()[0].elements());
        let run = graph.run_on_host_with_shapes(&[&bytes_of(&input)]).unwrap();
        Self { sizes, input, run }
    }

    fn size_of(&self, name: &str) -> usize {
        self.sizes[NAMES.iter().position(|&other| other == name).unwrap()]
    }

    #[track_caller]
    fn assert_matches(&self, output: usize, shape: &[usize], values: &[f32], tolerance: f32) {
        let error = error(values, &floats_in(&self.run.outputs[output]));
        assert_eq!(shape, &self.run.shapes[output][..], "at {:?}", self.sizes);
        assert!(error <= tolerance, "output {output} at {:?} is off by {error}", self.sizes);
    }
}

fn bytes_of(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn floats_in(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect()
}

fn run_at(network: &mut Network, size_of: impl Fn(&str, usize) -> usize, input: &[f32]) {
    let sizes: Vec<_> = network.dimensions().map(|dimension| size_of(dimension.name, dimension.bound)).collect();
    sizes.into_iter().enumerate().for_each(|(index, size)| network.set_dimension(index, size).unwrap());
    network.input(0).unwrap().write(input).unwrap();
    network.run().unwrap();
}

#[test]
fn the_host_follows_the_dimensions() {
    for seed in 0..60 {
        println!("seed {seed}");
        let (mut graph, expected) =
            (random_graph(seed, None).unwrap(), Expected::at_random_sizes(seed, &mut Rng::with_seed(seed)));
        let names: Vec<_> = graph.dimensions().map(|dimension| dimension.name.to_owned()).collect();
        names.iter().for_each(|name| graph.set_dimension(name, expected.size_of(name)).unwrap());
        let run = graph.run_on_host_with_shapes(&[&bytes_of(&expected.input)]).unwrap();
        (0..2).for_each(|output| {
            expected.assert_matches(output, &run.shapes[output], &floats_in(&run.outputs[output]), 1e-4)
        });
    }
}

#[test]
fn a_device_sees_nothing_of_a_run_on_nan_at_the_bounds() {
    let context = Context::new().unwrap();
    for seed in 0..std::env::var("BAMAKO_GRAPHS").map_or(GRAPHS_ON_A_DEVICE, |count| count.parse().unwrap()) {
        println!("seed {seed}");
        let (graph, mut random, mut options) =
            (random_graph(seed, None).unwrap(), Rng::with_seed(seed), Options::default());
        let tolerance;
        (options.precision, tolerance) = if seed % 4 == 3 { (Precision::F16, 3e-2) } else { (Precision::F32, 1e-4) };
        let mut network = graph.compile(&context, &options).unwrap();
        let (built, poison) =
            (context.programs().built_from_source(), vec![f32::NAN; graph.input_shapes()[0].elements()]);
        network.fill_arena(0xff).unwrap();
        run_at(&mut network, |_, bound| bound, &poison);
        for _ in 0..3 {
            let expected = Expected::at_random_sizes(seed, &mut random);
            run_at(&mut network, |name, _| expected.size_of(name), &expected.input);
            for index in 0..2 {
                let output = network.output(index).unwrap();
                expected.assert_matches(index, &output.shape().unwrap(), &output.to_vec().unwrap(), tolerance);
            }
            network.fill_arena(0xff).unwrap();
        }
        assert_eq!(context.programs().built_from_source(), built);
    }
}
