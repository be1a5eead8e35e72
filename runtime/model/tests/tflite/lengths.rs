//! Lengths that the data decides.

use bamako_model::Model;

use crate::{
    check,
    file::{F32, I32, STRIDED_SLICE, Subgraph, Tensor},
    floats,
};

const I64: i8 = 4;
const MEAN: i32 = 40;
const SLICE: i32 = 65;
const GATHER_ND: i32 = 107;
const WHERE: i32 = 109;

#[test]
fn a_mean_behind_where_counts_true_elements_only() {
    let mut model = Subgraph::default();
    let x = model.input(Tensor::new(F32, &[2, 2]));
    let places = model.then(WHERE, &[x], &[], Tensor::new(I64, &[1, 2]));
    let (kept, axis) =
        (model.then(GATHER_ND, &[x, places], &[], Tensor::new(F32, &[1])), model.tensor(Tensor::ints(&[1], &[0])));
    model.outputs = vec![kept, model.then(MEAN, &[kept, axis], &[], Tensor::new(F32, &[]))];
    let model = Model::from_bytes(model.file()).unwrap();
    check(&model, &[&floats(&[0.0, 1.0, 4.0, 0.0])], &[floats(&[1.0, 4.0]), floats(&[2.5])]);
}

#[test]
fn slices_take_their_ends_at_run_time() {
    let run = |code, end: i32| {
        let mut model = Subgraph::default();
        let (x, given) =
            (model.tensor(Tensor::floats(&[4], &[1.0, 2.0, 3.0, 4.0])), model.input(Tensor::new(I32, &[1])));
        let one = model.tensor(Tensor::ints(&[1], &[1]));
        model.then(code, &[x, one, given, one][..if code == SLICE { 3 } else { 4 }], &[], Tensor::new(F32, &[1]));
        Model::from_bytes(model.file()).unwrap().graph().run_on_host(&[&end.to_le_bytes()])
    };
    assert_eq!(run(STRIDED_SLICE, -1).unwrap(), [floats(&[2.0, 3.0])]);
    assert_eq!(run(STRIDED_SLICE, 0).unwrap(), [floats(&[])]);
    assert_eq!(run(SLICE, -1).unwrap(), [floats(&[2.0, 3.0, 4.0])]);
    assert!(run(SLICE, 4).unwrap_err().to_string().contains("a slice lies outside its axis"));
}
