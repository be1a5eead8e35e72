//! Tied embeddings, and quantizing while compiling.

use bamako::{Context, DataType, DeviceInfo, Plan, core::plan::BufferKind};
use bamako_model::{Graph, Layout, Options, Precision, Weights, kernels::Gather};

use crate::{both_sides, error, seeded, weights};

const WORDS: usize = 256;
const WIDTH: usize = 80;

/// Looks three words up in `table`, and scores each against all the words, through a transposed copy of it.
fn tied(table: &[f32]) -> Graph {
    let mut graph = Graph::new(Layout::Nhwc);
    let words = graph.input("words", &[3], DataType::F32).unwrap();
    let (words, rows) = (graph.cast(words, DataType::I32).unwrap(), graph.floats(&[WORDS, WIDTH], table).unwrap());
    let embedded = graph.add(Gather::along(0), &[rows, words]).unwrap();
    let transposed: Vec<_> = (0..table.len()).map(|index| table[index % WORDS * WIDTH + index / WORDS]).collect();
    let columns = graph.floats(&[WIDTH, WORDS], &transposed).unwrap();
    let columns = graph.transpose(columns, &[1, 0]).unwrap();
    let bias = weights(&mut graph, &mut fastrand::Rng::with_seed(1), &[WORDS]);
    let scores = graph.fully_connected(embedded, columns, Some(bias)).unwrap();
    graph.output("embedded", embedded).unwrap();
    graph.output("scores", scores).unwrap();
    graph
}

fn table(factor: f32) -> Vec<f32> {
    seeded(&mut fastrand::Rng::with_seed(0), WORDS * WIDTH).iter().map(|weight| weight * factor).collect()
}

fn options(precision: Precision, weights: Weights) -> Options {
    let mut options = Options::default();
    (options.precision, options.weights) = (precision, weights);
    options
}

/// The whole bits that a plan stores for each weight of the table.
fn bits(graph: &Graph, options: &Options) -> usize {
    let plan = graph.plan_for(&DeviceInfo::for_target("g610").unwrap(), options).unwrap();
    Plan::parse(&plan).unwrap().bytes_of(BufferKind::Weights) as usize * 8 / (WORDS * WIDTH)
}

#[test]
fn a_tied_embedding_is_stored_once_in_each_form_and_is_as_close_as_that_allows() {
    let (context, graph) = (Context::new().unwrap(), tied(&table(1.0)));
    // A weight is at most one step away. Scales and the padding of the last block take up to two bits more.
    for (options, most_bits, step) in [
        (options(Precision::F32, Weights::Unchanged), 32, 1e-5),
        (options(Precision::F16, Weights::Unchanged), 16, 1e-3),
        (options(Precision::F32, Weights::Int8), 9, 1.0 / 128.0),
        (options(Precision::F32, Weights::Int4), 5, 1.0 / 8.0),
    ] {
        assert!(bits(&graph, &options) <= most_bits, "{options:?}");
        let [actual, expected] = both_sides(&context, &graph, &options, &[vec![0.0, 200.0, -1.0]]);
        for (actual, expected) in actual.iter().zip(&expected) {
            assert!(error(actual, expected) <= step, "{} with {options:?}", error(actual, expected));
        }
    }
}

#[test]
fn weights_that_halves_or_integers_cannot_hold_keep_their_range() {
    let (context, quantized) = (Context::new().unwrap(), options(Precision::F32, Weights::Int8));
    for factor in [1e-9, 1e9] {
        let graph = tied(&table(factor));
        assert_eq!(bits(&graph, &options(Precision::F16, Weights::Unchanged)), 32);
        let [actual, expected] = both_sides(&context, &graph, &quantized, &[vec![1.0, 2.0, 3.0]]);
        let unscaled = |values: &[f32]| values.iter().map(|value| value / factor).collect::<Vec<_>>();
        assert!(error(&unscaled(&actual[0]), &unscaled(&expected[0])) <= 1.0 / 128.0);
    }
    let mut infinite = table(1.0);
    infinite[7] = f32::NEG_INFINITY;
    assert!(bits(&tied(&infinite), &quantized) >= 32);
}

#[test]
fn a_memory_budget_counts_the_weights_as_they_will_be_stored() {
    let (graph, mut options) = (tied(&table(1.0)), options(Precision::F32, Weights::Int4));
    options.memory_budget = Some(2 * (WORDS * WIDTH) as u64);
    assert!(bits(&graph, &options) <= 5);
}
