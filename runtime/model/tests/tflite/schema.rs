//! Files from other writers and newer schemas.

use bamako_model::{Error, ImportOptions, Model};

use crate::{
    file::{ADD, F32, RELU, Subgraph, Tensor},
    floats,
};

const FUSED_RELU: u32 = 1;

/// `x + x`, with this fused activation.
fn doubling(activation: u32) -> Subgraph {
    let mut model = Subgraph::default();
    let x = model.input(Tensor::new(F32, &[2]));
    model.then(ADD, &[x, x], &[activation], Tensor::new(F32, &[2]));
    model
}

#[track_caller]
fn gives(file: Vec<u8>, expected: [f32; 2]) {
    let model = Model::from_bytes(file).unwrap();
    assert_eq!(model.graph().run_on_host(&[&floats(&[-1.0, 2.0])]).unwrap(), [floats(&expected)]);
}

#[track_caller]
fn unsupported(model: &Subgraph, cause: &str) {
    let error = Model::from_bytes(model.file()).unwrap_err();
    assert!(matches!(error, Error::Unsupported(_)) && error.to_string().contains(cause), "{error}");
}

#[test]
fn an_appended_archive_is_ignored() {
    gives([&doubling(FUSED_RELU).file()[..], b"PK\x03\x04labels.txt"].concat(), [0.0, 4.0]);
}

#[test]
fn tables_and_vectors_need_no_alignment() {
    const HEADER_BYTES: usize = 8;
    let mut file = doubling(FUSED_RELU).file();
    // All offsets but the root's are relative, so only that one changes.
    file.insert(HEADER_BYTES, 0);
    let root = u32::from_le_bytes(*file.first_chunk().unwrap()) + 1;
    file[..4].copy_from_slice(&root.to_le_bytes());
    gives(file, [0.0, 4.0]);
}

#[test]
fn a_name_need_not_be_utf8() {
    let mut file = doubling(FUSED_RELU).file();
    let name = file.windows(3).position(|bytes| bytes == b"t0\0").unwrap();
    file[name] = 0xff;
    assert_eq!(Model::from_bytes(file).unwrap().graph().inputs().next().unwrap().0, "\u{fffd}0");
}

#[test]
fn options_of_another_kind_or_none_are_the_defaults() {
    const MUL_OPTIONS: u8 = 21;
    let mut model = doubling(FUSED_RELU);
    for options_type in [0, MUL_OPTIONS, u8::MAX] {
        model.operators[0].options_type = options_type;
        gives(model.file(), [-2.0, 4.0]);
    }
    let mut model = doubling(FUSED_RELU);
    model.operators[0].ends_at_options_type = true;
    gives(model.file(), [-2.0, 4.0]);
}

#[test]
fn unknown_codes_are_reported_by_number() {
    unsupported(&doubling(77), "the value 77 of `fused_activation_function`");

    let mut model = doubling(FUSED_RELU);
    model.tensors[0].kind = 99;
    unsupported(&model, "type 99 tensors");

    let mut model = doubling(FUSED_RELU);
    model.then(9999, &[1], &[], Tensor::new(F32, &[2]));
    model.operators[1].options_type = u8::MAX;
    unsupported(&model, "builtin operator 9999");
}

#[test]
fn unknown_codes_past_a_cut_do_no_harm() {
    let mut model = Subgraph::default();
    let x = model.input(Tensor::new(F32, &[2]));
    let y = model.then(RELU, &[x], &[], Tensor::new(F32, &[2]));
    model.then(ADD, &[y, y], &[77], Tensor::new(99, &[2]));
    let mut options = ImportOptions::default();
    options.outputs = vec!["t1".into()];
    Model::parse(model.file(), &options).unwrap();
}
