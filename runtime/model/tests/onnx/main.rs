//! The ONNX importer, on models that the tests write themselves.
#![cfg(feature = "onnx")]

mod attention;
mod audio;
#[path = "../common/mod.rs"]
mod common;
mod compiled_inputs;
mod control;
mod dynamic_quantization;
mod files;
mod lengths;
mod mutation;
mod nearest;
mod operators;
mod options;
mod quantized;
mod random;
mod random_lengths;
mod small_weights;
mod state;
mod structures;
mod unsupported;
mod writer;

use bamako::{Context, Network};
use bamako_model::{Model, Options};

use crate::writer::{as_floats, float_bytes};

/// The outputs for float inputs, on the host.
fn on_host(model: &Model, inputs: &[&[f32]]) -> Vec<Vec<f32>> {
    let inputs: Vec<_> = inputs.iter().map(|values| float_bytes(values)).collect();
    let outputs = model.graph().run_on_host(&inputs.iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap();
    model.graph().outputs().zip(outputs).map(|((_, info), bytes)| as_floats(info.data_type(), &bytes)).collect()
}

/// Checks the outputs for float inputs, on the host and on the device.
#[track_caller]
fn check(model: &Model, inputs: &[&[f32]], expected: &[&[f32]]) {
    check_network(model, &mut compiled(model), inputs, expected);
}

fn compiled(model: &Model) -> Network {
    model.compile(&Context::new().unwrap(), &Options::default()).unwrap()
}

/// The same for one of several runs of a network.
#[track_caller]
fn check_network(model: &Model, network: &mut Network, inputs: &[&[f32]], expected: &[&[f32]]) {
    for (index, values) in inputs.iter().enumerate() {
        network.input(index).unwrap().write(values).unwrap();
    }
    network.run().unwrap();
    let read = |(index, (_, info)): (usize, (&str, bamako_model::TensorInfo))| {
        let mut bytes = vec![0u8; info.packed_bytes()];
        network.output(index).unwrap().read_bytes(&mut bytes).unwrap();
        as_floats(info.data_type(), &bytes)
    };
    let on_device: Vec<_> = model.graph().outputs().enumerate().map(read).collect();
    for outputs in [on_host(model, inputs), on_device] {
        assert_eq!(outputs.len(), expected.len());
        outputs.iter().zip(expected).for_each(|(actual, expected)| assert_close(actual, expected, 1e-5));
    }
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
    let close = actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(close, "{actual:?} is not {expected:?}");
}
