//! Files that must be refused, each with its cause and none with a panic.

use bamako_model::{DataType, Error, Model};

use crate::{
    file::{ADD, F32, RELU, Subgraph, Tensor},
    given, models,
};

#[track_caller]
fn refused(file: Vec<u8>, cause: &str) -> Error {
    let error = Model::from_bytes(file).unwrap_err();
    assert!(error.to_string().contains(cause), "{error}");
    error
}

#[test]
fn all_unsupported_nodes_are_listed_at_once() {
    let Error::Unsupported(nodes) = refused(models::exotic().file(), "HASHTABLE_FIND") else {
        panic!("another kind of error")
    };
    let listed: Vec<_> = nodes.iter().map(|node| (&*node.node, &*node.operator)).collect();
    assert_eq!(listed, [("t2", "HASHTABLE_FIND"), ("t4", "Mystery")]);
}

#[test]
fn an_unsupported_type_is_named() {
    const FLOAT64: i8 = 10;
    let mut model = Subgraph::default();
    let x = model.input(Tensor::new(FLOAT64, &[2]));
    model.then(RELU, &[x], &[], Tensor::new(FLOAT64, &[2]));
    assert!(refused(model.file(), "float64").is_unsupported());
}

#[test]
fn an_impossible_axis_of_scales_is_an_error() {
    for axis in [0, 4, -1] {
        assert!(!refused(models::depthwise(axis).file(), "cannot have 2 scales along axis").is_unsupported());
    }
}

#[test]
fn only_dynamic_axes_follow_a_given_input() {
    let error = Model::parse(models::hybrid().file(), &given(&[(DataType::F32, &[2, 3], None)])).unwrap_err();
    assert_eq!(error.to_string(), "input `t0`: the model takes f32[?, 2], but f32[2, 3] was given");
}

#[test]
fn a_tiny_file_cannot_declare_huge_weights() {
    let mut model = Subgraph::default();
    let operands = [model.input(Tensor::new(F32, &[1])), model.tensor(Tensor::floats(&[1 << 28], &[1.0]))];
    model.then(ADD, &operands, &[], Tensor::new(F32, &[]));
    refused(model.file(), "the data of `t1` does not fill its shape");
}

#[test]
fn a_cycle_is_refused() {
    let mut model = Subgraph::default();
    model.then(RELU, &[1], &[], Tensor::new(F32, &[2]));
    model.then(RELU, &[0], &[], Tensor::new(F32, &[2]));
    refused(model.file(), "`t1` is read before anything writes it");
}

#[test]
fn endless_loops_and_recursion_are_refused() {
    refused(models::doubling_loop(1, 3), "nested more than 8 deep");
}

#[test]
fn damaged_files_never_panic() {
    let subgraphs =
        [models::depthwise(3), models::hybrid(), models::mean_and_table(), models::slicing(), models::detector(true)];
    let mut random = fastrand::Rng::with_seed(9);
    let mut outcomes = [0; 2];
    for file in subgraphs.iter().map(Subgraph::file).chain([models::doubling_loop(1, 2)]) {
        for _ in 0..1500 {
            let mut damaged = file.clone();
            let word = 4 * random.usize(..file.len() / 4);
            match random.u8(..8) {
                0 => damaged.truncate(word),
                1..4 => damaged[word + random.usize(..4)] ^= 1 << random.u8(..8),
                _ => {
                    let code = random.i32(0..162);
                    let value = random.choice([0, 1, 2, 3, 7, -1, -2, 1 << 16, i32::MAX, i32::MIN, code]);
                    damaged[word..][..4].copy_from_slice(&value.unwrap().to_le_bytes());
                }
            }
            outcomes[usize::from(crate::common::compile(&damaged).is_ok())] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 1000), "too few files were refused, or got through: {outcomes:?}");
}
