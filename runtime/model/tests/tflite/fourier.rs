//! `RFFT2D`, and the complex tensors behind it.

use bamako_model::Model;

use crate::{
    file::{ADD, F32, Subgraph, Tensor},
    floats,
    models::RESHAPE,
};

const COMPLEX64: i8 = 8;
const RFFT2D: i32 = 131;
const IMAG: i32 = 133;
const REAL: i32 = 134;
const COMPLEX_ABS: i32 = 135;

/// A transform of (2, 3) values, padded to (2, 4), and its result as a vector.
fn transform() -> (Subgraph, i32) {
    let mut model = Subgraph::default();
    let inputs = [model.input(Tensor::new(F32, &[2, 3])), model.tensor(Tensor::ints(&[2], &[2, 4]))];
    let inputs =
        [model.then(RFFT2D, &inputs, &[], Tensor::new(COMPLEX64, &[2, 3])), model.tensor(Tensor::ints(&[1], &[6]))];
    let spectrum = model.then(RESHAPE, &inputs, &[], Tensor::new(COMPLEX64, &[6]));
    (model, spectrum)
}

#[test]
fn a_spectrum_is_reshaped_and_then_taken_apart() {
    let (mut model, spectrum) = transform();
    model.outputs =
        [REAL, IMAG, COMPLEX_ABS].map(|code| model.then(code, &[spectrum], &[], Tensor::new(F32, &[6]))).into();
    let model = Model::from_bytes(model.file()).unwrap();
    // The rows add up to (4, 4, 1), and differ by (2, 0, 1).
    let expected = [[9.0, 3.0, 1.0, 3.0, 1.0, 3.0], [0.0, -4.0, 0.0, 0.0, 0.0, 0.0], [9.0, 5.0, 1.0, 3.0, 1.0, 3.0]];
    let x = floats(&[3.0, 2.0, 1.0, 1.0, 2.0, 0.0]);
    let outputs = model.graph().run_on_host(&[&x]).unwrap();
    for (output, expected) in outputs.iter().zip(expected) {
        let values = output.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
        assert!(values.zip(expected).all(|(value, expected)| (value - expected).abs() < 1e-6), "{expected:?}");
    }
    assert_eq!(outputs.iter().map(Vec::len).collect::<Vec<_>>(), [24; 3]);
}

#[test]
fn complex_outputs_and_complex_arithmetic_are_refused() {
    let (mut model, spectrum) = transform();
    let as_output = Model::from_bytes(model.file()).unwrap_err();
    let sum = model.then(ADD, &[spectrum, spectrum], &[], Tensor::new(COMPLEX64, &[6]));
    model.then(REAL, &[sum], &[], Tensor::new(F32, &[6]));
    for error in [as_output, Model::from_bytes(model.file()).unwrap_err()] {
        assert!(error.is_unsupported() && error.to_string().contains("complex64"), "{error}");
    }
}
