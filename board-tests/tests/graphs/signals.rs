//! Packed matrices, fitted quantizations and Fourier transforms at lengths that the caller decides.

use bamako::{
    Context, DataType, DeviceInfo, Plan,
    core::plan::{Action, BufferKind},
};
use bamako_model::{
    Error, Extent, Graph, Layout, Options, TensorId, Weights,
    kernels::{Binary, Fft, FitQuantization, Gather, MatrixFormat, PackedGather, PackedMatMul, Stft},
};

use crate::{error, seeded, weights};

const WORDS: usize = 70;
const DEPTH: usize = 64;

/// The layers from the input `x` to the one output.
type Layers<'a> = &'a dyn Fn(&mut Graph, TensorId) -> Result<TensorId, Error>;

/// A graph whose input has this shape, in which 0 stands for the axis that varies.
fn graph(shape: &[usize], length: usize, is_bound: bool, layers: Layers) -> Result<Graph, Error> {
    let mut graph = Graph::new(Layout::Nhwc);
    let varying = if is_bound { graph.dimension("length", length)? } else { length.into() };
    let extents: Vec<Extent> = shape.iter().map(|&extent| if extent == 0 { varying } else { extent.into() }).collect();
    let x = graph.sized_input("x", &extents, DataType::F32)?;
    let y = layers(&mut graph, x)?;
    graph.output("y", y).map(|()| graph)
}

/// At each of `lengths`, one network and the host must give what a graph of that fixed size does. The first is the bound.
#[track_caller]
fn check(shape: &[usize], lengths: &[usize], layers: Layers) {
    let (mut bounded, mut random) = (graph(shape, lengths[0], true, layers).unwrap(), fastrand::Rng::with_seed(0));
    let mut network = bounded.compile(&Context::new().unwrap(), &Options::default()).unwrap();
    let per_step: usize = shape.iter().filter(|&&extent| extent > 0).product();
    let on_host = |graph: &Graph, x: &[f32]| -> Vec<f32> {
        let y = graph.run_on_host(&[&x.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>()]).unwrap();
        y[0].as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
    };
    for &length in lengths {
        // Padding that were read would spoil a sum or an extreme.
        network.set_dimension("length", lengths[0]).unwrap();
        network.input(0).unwrap().write(&vec![f32::INFINITY; per_step * lengths[0]]).unwrap();
        network.fill_arena(0xff).unwrap();

        let (x, fixed) = (seeded(&mut random, per_step * length), graph(shape, length, false, layers).unwrap());
        network.set_dimension("length", length).unwrap();
        network.input(0).unwrap().write(&x).unwrap();
        network.run().unwrap();
        bounded.set_dimension("length", length).unwrap();
        let expected = on_host(&fixed, &x);
        for actual in [network.output(0).unwrap().to_vec().unwrap(), on_host(&bounded, &x)] {
            assert_eq!(actual.len(), expected.len(), "at {length}");
            assert!(error(&actual, &expected) < 1e-5, "{} at {length}", error(&actual, &expected));
        }
    }
}

/// A 4-bit matrix of (`WORDS`, `DEPTH`) behind `x`.
fn with_matrix(graph: &mut Graph, x: TensorId) -> Result<(MatrixFormat, [TensorId; 4]), Error> {
    let (mut random, mut stored) = (fastrand::Rng::with_seed(1), vec![0; WORDS * DEPTH / 2]);
    random.fill(&mut stored);
    let stored = graph.constant(&[WORDS, DEPTH / 2], DataType::U8, stored)?;
    let (scales, zero) = (weights(graph, &mut random, &[WORDS, 2]), graph.floats(&[], &[8.0])?);
    Ok((MatrixFormat::new(DEPTH).in_blocks(32).with_nibbles(true), [x, stored, scales, zero]))
}

#[test]
fn a_packed_matrix_is_looked_up_and_multiplied_for_any_number_of_rows() {
    check(&[2, 0], &[40, 1, 0, 3, 16, 17], &|graph, x| {
        let count = graph.floats(&[], &[WORDS as f32])?;
        let words = graph.add(Binary::Mul, &[x, count])?;
        let words = graph.cast(words, DataType::I32)?;
        let (format, inputs) = with_matrix(graph, words)?;
        let rows = graph.add(PackedGather::new(format, DataType::F32), &inputs)?;
        graph.add(PackedMatMul::new(format), &[&[rows], &inputs[1..]].concat())
    });
}

#[test]
fn a_bounded_plan_has_kernels_for_one_row_and_for_many_over_one_copy_of_the_weights() {
    let tied: Layers = &|graph, x| {
        let (table, words) =
            (weights(graph, &mut fastrand::Rng::with_seed(0), &[512, DEPTH]), graph.cast(x, DataType::I32)?);
        let rows = graph.add(Gather::along(0), &[table, words])?;
        graph.fully_connected(rows, table, None)
    };
    let (device, mut options) = (DeviceInfo::for_target("g610").unwrap(), Options::default());
    options.weights = Weights::Int4;
    let bytes = graph(&[0], 256, true, tied).unwrap().plan_for(&device, &options).unwrap();
    let plan = Plan::parse(&bytes).unwrap();
    let has = |name: &str| {
        plan.steps().any(|step| matches!(step.action, Action::Launch(_, kernel) if kernel.entry.starts_with(name)))
    };
    assert!(has("packed_product_1x4") && has("packed_product_3x4"));
    assert!(plan.bytes_of(BufferKind::Weights) as usize * 8 < 5 * 512 * DEPTH);
}

#[test]
fn a_product_with_a_residual_has_a_kernel_for_one_row_too() {
    let residual: Layers = &|graph, x| {
        let matrix = weights(graph, &mut fastrand::Rng::with_seed(0), &[DEPTH, DEPTH]);
        let change = graph.fully_connected(x, matrix, None)?;
        graph.add(Binary::Add, &[x, change])
    };
    let entries = |length, is_bound| -> Vec<String> {
        let graph = graph(&[0, DEPTH], length, is_bound, residual).unwrap();
        let bytes = graph.plan_for(&DeviceInfo::for_target("g610").unwrap(), &Options::default()).unwrap();
        let entry = |action| if let Action::Launch(_, kernel) = action { Some(kernel.entry.into()) } else { None };
        Plan::parse(&bytes).unwrap().steps().filter_map(|step| entry(step.action)).collect()
    };
    let (bounded, single) = (entries(2048, true), entries(1, false));
    assert!(bounded.contains(&single[0]) && bounded.len() > 1, "{bounded:?} lacks {single:?}");
    check(&[0, DEPTH], &[40, 1, 16, 3], residual);
}

#[test]
fn a_quantization_is_fitted_to_the_present_values() {
    check(&[3, 0, 5], &[200, 1, 0, 77], &|graph, x| graph.add(FitQuantization::default(), &[x]));
}

#[test]
fn a_transform_takes_any_number_of_signals_and_pads_a_short_one() {
    check(&[2, 0, 20, 2], &[9, 1, 0, 4], &|graph, x| graph.add(Fft::along(2), &[x]));
    let mut padding = Fft::along(1);
    padding.length = Some(24);
    check(&[2, 0, 1], &[30, 1, 24, 7], &|graph, x| graph.add(padding, &[x]));

    let refusal = graph(&[0, 1], 8, true, &|graph, x| graph.add(Fft::along(0), &[x])).unwrap_err();
    assert!(refusal.is_unsupported() && refusal.to_string().contains("own length"), "{refusal}");
}

#[test]
fn a_spectrogram_has_as_many_frames_as_its_signal_holds() {
    let spectrogram: Layers = &|graph, x| {
        let window = graph.hann_window(20)?;
        graph.power_spectrogram(x, window, 8)
    };
    check(&[2, 0], &[100, 20, 27, 28, 61], spectrogram);
    check(&[0, 1], &[25, 20], &|graph, x| graph.add(Stft::new(20, 8), &[x]));

    let context = Context::new().unwrap();
    let mut network = graph(&[0], 100, true, spectrogram).unwrap().compile(&context, &Options::default()).unwrap();
    network.set_dimension("length", 19).unwrap();
    assert!(network.run().unwrap_err().to_string().contains("at least one frame"));
}
