//! Whole graphs: the optimised plan on the device against the graph as it was built, on the host.

mod attention;
mod dimensions;
mod halves;
mod memory;
mod numbers;
mod random;
mod scales;
mod signals;
mod small_weights;
mod stages;
mod state;
mod structure;

use bamako::{Context, DataType};
use bamako_model::{Graph, Options, TensorId, kernels::Value};

fn seeded(random: &mut fastrand::Rng, count: usize) -> Vec<f32> {
    (0..count).map(|_| random.f32() * 2.0 - 1.0).collect()
}

fn weights(graph: &mut Graph, random: &mut fastrand::Rng, shape: &[usize]) -> TensorId {
    graph.floats(shape, &seeded(random, shape.iter().product())).unwrap()
}

/// Each output's stored values on the device and on the host. The arena starts out full of NaN.
fn both_sides(context: &Context, graph: &Graph, options: &Options, inputs: &[Vec<f32>]) -> [Vec<Vec<f32>>; 2] {
    let bytes: Vec<Vec<u8>> = inputs.iter().map(|input| input.iter().flat_map(|x| x.to_le_bytes()).collect()).collect();
    let mut network = graph.compile(context, options).unwrap();
    network.fill_arena(0xff).unwrap();
    for (index, input) in bytes.iter().enumerate() {
        network.input(index).unwrap().write_bytes(input).unwrap();
    }
    network.run().unwrap();
    let on_host = graph.run_on_host(&bytes.iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap();
    let mut on_device = on_host.clone();
    for (index, output) in on_device.iter_mut().enumerate() {
        network.output(index).unwrap().read_bytes(output).unwrap();
    }
    let values = |data_type: DataType, bytes: &[u8]| {
        (0..bytes.len() / data_type.size()).map(|index| Value::read(data_type, bytes, index).float()).collect()
    };
    [on_device, on_host]
        .map(|side| graph.outputs().zip(&side).map(|((_, info), bytes)| values(info.data_type(), bytes)).collect())
}

/// The largest difference, over the largest expected magnitude. It is NaN if a value is.
fn error(actual: &[f32], expected: &[f32]) -> f32 {
    let worst = actual.iter().zip(expected).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap_or(0.0);
    worst / expected.iter().fold(1e-6, |largest: f32, x| largest.max(x.abs()))
}
