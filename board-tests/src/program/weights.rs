//! How fast a matrix-vector product reads its weights, against a copy in the same run.

use bamako::{
    Tuner, TuningMode,
    kernels::{MatrixFormat, PackedMatMul},
};
use bamako_board_tests::Outcome;
use bamako_model::{DataType, Graph, Layout, Options};
use serde_json::json;

use crate::{
    bench,
    suite::{Board, Finding, Test},
};

const BLOCK: usize = 32;

/// Inputs by outputs, and the bits of a weight. The first is 256 MiB, and the others are the layers of SmolLM2-135M.
const PRODUCTS: [([usize; 2], usize); 7] = [
    ([16384, 32768], 4),
    ([576, 576], 4),
    ([576, 1536], 4),
    ([1536, 576], 4),
    ([576, 49152], 4),
    ([576, 49152], 8),
    ([576, 49152], 32),
];

pub fn tests(mode: TuningMode) -> impl Iterator<Item = Test> {
    PRODUCTS.into_iter().map(move |(size @ [inputs, outputs], bits)| {
        let name = format!("bench/matrix-vector/{bits} bits, {inputs} to {outputs}");
        Test::new(name, move |board: &Board| measure(board, size, bits, mode)).alone()
    })
}

/// One row times a matrix of floats, or of integers with a scale for each block.
fn product([inputs, outputs]: [usize; 2], bits: usize) -> Outcome<Graph> {
    let (mut graph, mut random) = (Graph::new(Layout::Nhwc), fastrand::Rng::with_seed(0));
    let mut floats = |count: usize| (0..count).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
    let (mut operands, mut format) = (vec![graph.input("x", &[1, inputs], DataType::F32)?], MatrixFormat::new(inputs));
    if bits == 32 {
        operands.push(graph.floats(&[outputs, inputs], &floats(outputs * inputs))?);
    } else {
        format = format.in_blocks(BLOCK).with_nibbles(bits == 4);
        let (scales, mut stored) = (floats(outputs * format.blocks()), vec![0; inputs * bits / 8 * outputs]);
        random.fill(&mut stored);
        operands.push(graph.constant(&[outputs, inputs * bits / 8], DataType::U8, stored)?);
        operands.push(graph.floats(&[outputs, format.blocks()], &scales)?);
        operands.push(graph.floats(&[], &[f32::from(1u8 << (bits - 1))])?);
    }
    let y = graph.add(PackedMatMul::new(format), &operands)?;
    graph.output("y", y)?;
    Ok(graph)
}

/// The bandwidth counts the weights alone, without their scales. That of the copy counts what it reads and writes.
fn measure(board: &Board, [inputs, outputs]: [usize; 2], bits: usize, mode: TuningMode) -> Outcome<Finding> {
    let (context, mut options) = (&board.context, Options::default());
    // A device with a low limit gets fewer outputs.
    let row_bytes = inputs * bits / 8;
    let outputs = outputs.min(context.device().max_allocation / row_bytes / 32 * 32);
    let (graph, copy) = (product([inputs, outputs], bits)?, bench::ceilings(board)?.gigabytes_per_second);
    let bytes = (outputs * row_bytes) as f64;
    let timed = |options: &Options| -> Outcome<(String, serde_json::Value)> {
        let (_, milliseconds) = bench::time(context, &graph, options)?;
        let (microseconds, rate) = (milliseconds * 1e3, bytes / milliseconds / 1e6);
        let summary = format!("{microseconds:.1} us, {rate:.1} GB/s, {:.2} of the copy", rate / copy);
        Ok((summary, json!({ "kernel_us": microseconds, "gigabytes_per_second": rate, "of_copy": rate / copy })))
    };
    let (untuned, mut data) = timed(&options)?;
    let mut summary = format!("{:.1} MB in {untuned} ({copy:.1} GB/s)", bytes / 1e6);
    if mode != TuningMode::None {
        graph.tune(&mut Tuner::new(context, mode), &mut options)?;
        let (tuned, figures) = timed(&options)?;
        summary += &format!("; tuned {tuned}");
        (data["tuned"], data["tuning"]) = (figures, json!(options.tuning.to_string()));
    }
    Ok(Finding::passed(summary).with(data))
}
