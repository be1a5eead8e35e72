//! Layers of floats whose weights stay quantized.

use bamako::{DeviceInfo, Plan, core::plan::Action};
use bamako_model::{Model, Options};

use crate::{
    bytes, check,
    file::{F32, FULLY_CONNECTED, I8, I32, Subgraph, Tensor},
    floats,
};

const INT4: i8 = 17;
const DEQUANTIZE: i32 = 6;
const EMBEDDING_LOOKUP: i32 = 7;

fn kernels(model: &Model) -> Vec<String> {
    let plan = model.graph().plan_for(&DeviceInfo::for_target("g610").unwrap(), &Options::default()).unwrap();
    let name =
        |action: Action| if let Action::Launch(_, kernel) = action { kernel.entry.into() } else { String::new() };
    Plan::parse(&plan).unwrap().steps().map(|step| name(step.action)).collect()
}

/// A model that looks a row of the matrix up, and multiplies that by the matrix.
fn tied(matrix: impl FnOnce(&mut Subgraph) -> i32) -> Model {
    let mut model = Subgraph::default();
    let (index, matrix) = (model.input(Tensor::new(I32, &[1])), matrix(&mut model));
    let row = model.then(EMBEDDING_LOOKUP, &[index, matrix], &[], Tensor::new(F32, &[1, 3]));
    let bias = model.tensor(Tensor::floats(&[2], &[100.0, 200.0]));
    model.then(FULLY_CONNECTED, &[row, matrix, bias], &[], Tensor::new(F32, &[1, 2]));
    let model = Model::from_bytes(model.file()).unwrap();
    let kernels = kernels(&model);
    assert!(matches!(&kernels[..], [a, b] if a == "packed_lookup" && b.starts_with("packed_product")), "{kernels:?}");
    model
}

/// The rows (1, -2, 7) and (-8, 0, 3), of which the second starts in the middle of a byte.
fn nibbles() -> Tensor {
    Tensor { data: vec![0xe1, 0x87, 0x30], ..Tensor::new(INT4, &[2, 3]) }
}

#[test]
fn int4_has_a_scale_for_each_row() {
    let model = tied(|model| model.tensor(nibbles().scaled(&[1.0, 0.5], 0)));
    check(&model, &[&1i32.to_le_bytes()], &[floats(&[106.5, 218.25])]);
}

#[test]
fn int4_has_a_scale_for_each_block() {
    let model = tied(|model| {
        let scales = model.tensor(Tensor::floats(&[2, 2], &[1.0, 2.0, 0.5, 4.0]));
        model.tensor(Tensor { blocks: Some((scales, 2)), ..nibbles() })
    });
    // The rows are (1, -2, 14) and (-4, 0, 12).
    check(&model, &[&0i32.to_le_bytes()], &[floats(&[301.0, 364.0])]);
}

#[test]
fn int8_stays_so_behind_a_dequantize() {
    let model = tied(|model| {
        let stored = Tensor { data: bytes(&[3, 5, -127, 1, 127, 1]), ..Tensor::new(I8, &[2, 3]) };
        let stored = model.tensor(stored.scaled(&[0.5], 1));
        model.then(DEQUANTIZE, &[stored], &[], Tensor::new(F32, &[2, 3]))
    });
    // The rows are (1, 2, -64) and (0, 63, 0).
    check(&model, &[&1i32.to_le_bytes()], &[floats(&[226.0, 4169.0])]);
}
