//! The TFLite importer on models with results worked out on paper. `board-tests/scripts/tflite_cases` compares every
//! operator with LiteRT.
#![cfg(feature = "tflite")]

#[path = "../common/mod.rs"]
mod common;
mod control;
mod faults;
mod file;
mod fourier;
mod lengths;
mod models;
mod nearest;
mod schema;
mod signatures;
mod small_weights;
mod unsupported;
mod variables;

use bamako::Context;
use bamako_model::{DataType, Format, GivenInput, ImportOptions, Model, Options, TensorInfo};

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn bytes(values: &[i8]) -> Vec<u8> {
    values.iter().map(|&value| value as u8).collect()
}

/// A type, a shape and perhaps the values.
type Input<'a> = (DataType, &'a [usize], Option<Vec<u8>>);

fn given(inputs: &[Input]) -> ImportOptions {
    let mut options = ImportOptions::default();
    for (data_type, shape, data) in inputs {
        options.inputs.push(GivenInput::new(TensorInfo::new(shape, *data_type).unwrap()).with_data(data.clone()));
    }
    options
}

/// Checks the outputs of the host and of the device.
#[track_caller]
fn check(model: &Model, inputs: &[&[u8]], expected: &[Vec<u8>]) {
    assert_eq!(model.graph().run_on_host(inputs).unwrap(), expected, "on the host");
    let mut network = model.compile(&Context::new().unwrap(), &Options::default()).unwrap();
    inputs.iter().enumerate().for_each(|(index, bytes)| network.input(index).unwrap().write_bytes(bytes).unwrap());
    network.run().unwrap();
    for (index, expected) in expected.iter().enumerate() {
        let mut got = vec![0; expected.len()];
        network.output(index).unwrap().read_bytes(&mut got).unwrap();
        assert_eq!(&got, expected, "output {index} on the device");
    }
}

#[test]
fn the_table_of_operators_is_sorted_for_its_binary_search() {
    assert!(Format::Tflite.operators().is_sorted_by(|a, b| a < b));
}

#[test]
fn each_channel_of_a_depthwise_filter_has_its_own_scale() {
    let model = Model::from_bytes(models::depthwise(3).file()).unwrap();
    check(&model, &[&bytes(&[100, 20, -50, -100])], &[bytes(&[13, 43, -2, -128])]);
}

#[test]
fn a_hybrid_layer_runs_in_floats_at_the_given_batch() {
    let model = Model::parse(models::hybrid().file(), &given(&[(DataType::F32, &[2, 2], None)])).unwrap();
    check(&model, &[&floats(&[1.0, 2.0, 3.0, -1.0])], &[floats(&[5.25, 2.0, 1.25, 0.0])]);
}

#[test]
fn a_quantized_mean_feeds_a_table() {
    let model = Model::from_bytes(models::mean_and_table().file()).unwrap();
    // The means are 0, 1.05 and -2, whose logistic functions are 128, 189.6 and 30.5 in 256ths.
    check(&model, &[&bytes(&[-10, -10, 0, 1, -40, -20])], &[bytes(&[0, 62, -97]), bytes(&[0, 21, -40])]);
}

#[test]
fn a_strided_slice_follows_its_masks() {
    let model = Model::from_bytes(models::slicing().file()).unwrap();
    assert_eq!(model.graph().outputs().nth(1).unwrap().1.shape(), [1, 2]);
    let x = floats(&[0.0, 0.0, 0.0, 0.0, 1.0, -200.0, 3.0, 4.0]);
    check(&model, &[&x], &[floats(&[1.0, 0.0]), floats(&[4.0, -200.0])]);
}

#[test]
fn a_box_is_suppressed_by_any_better_one_or_only_by_its_own_class() {
    let mut offsets = [0.0; 12];
    offsets[8] = -10.0;
    let inputs: [&[u8]; 2] = [&floats(&offsets), &[8, 7, 0, 0, 5, 6, 8, 4, 1]];
    let [first, second, third] = [[0.0, 0.0, 0.5, 0.5], [0.0, 0.125, 0.5, 0.625], [0.375, 0.625, 0.625, 0.875]];

    let expected = [[first, third, [0.0; 4]].as_flattened(), &[0.0; 3], &[0.875, 0.5, 0.0], &[2.0]].map(floats);
    check(&Model::from_bytes(models::detector(false).file()).unwrap(), &inputs, &expected);
    let expected = [[first, second, third].as_flattened(), &[0.0, 1.0, 0.0], &[0.875, 0.75, 0.5], &[3.0]].map(floats);
    check(&Model::from_bytes(models::detector(true).file()).unwrap(), &inputs, &expected);
}

#[test]
fn a_counted_loop_is_unrolled() {
    check(&Model::from_bytes(models::doubling_loop(1, 2)).unwrap(), &[&floats(&[1.0, -3.0])], &[floats(&[8.0, -24.0])]);
}

#[test]
fn a_cut_leaves_out_an_unsupported_tail() {
    let mut options = ImportOptions::default();
    options.outputs = vec!["t1".into()];
    check(&Model::parse(models::exotic().file(), &options).unwrap(), &[&floats(&[-1.0, 2.0])], &[floats(&[0.0, 2.0])]);
}

#[test]
fn an_input_that_is_a_shape_is_bound_to_its_given_values() {
    let mut model = file::Subgraph::default();
    let inputs = [model.input(file::Tensor::new(file::F32, &[6])), model.input(file::Tensor::new(file::I32, &[2]))];
    model.then(models::RESHAPE, &inputs, &[], file::Tensor::new(file::F32, &[]));
    assert!(
        matches!(Model::from_bytes(model.file()), Err(bamako_model::Error::NeedsInput { input, .. }) if input == "t1")
    );

    let shape = [-1, 2].map(i32::to_le_bytes).concat();
    let options = given(&[(DataType::F32, &[6], None), (DataType::I32, &[2], Some(shape))]);
    assert_eq!(Model::parse(model.file(), &options).unwrap().graph().outputs().next().unwrap().1.shape(), [3, 2]);
}

#[test]
fn a_recurrent_state_is_zero_unless_it_is_a_port() {
    const RNN: i32 = 24;
    let (mut model, one) = (file::Subgraph::default(), file::Tensor::new(file::F32, &[1, 1]));
    let x = model.input(one.clone());
    let [weight, echo] = [1.0, 10.0].map(|factor| model.tensor(file::Tensor::floats(&[1, 1], &[factor])));
    let bias = model.tensor(file::Tensor::floats(&[1], &[0.5]));
    let state = model.tensor(file::Tensor { is_variable: true, ..one.clone() });
    model.then(RNN, &[x, weight, echo, bias, state], &[], one);
    check(&Model::from_bytes(model.file()).unwrap(), &[&floats(&[2.0])], &[floats(&[2.5])]);

    let mut options = ImportOptions::default();
    options.state_ports = true;
    let model = Model::parse(model.file(), &options).unwrap();
    check(&model, &[&floats(&[2.0]), &floats(&[2.5])], &[floats(&[27.5]), floats(&[27.5])]);
}
