//! Branches and loops that data decides.

use bamako_model::{ImportOptions, Model};

use crate::{
    check,
    file::{self, ADD, BOOL, F32, FULLY_CONNECTED, IF, RELU, Subgraph, Tensor, WHILE},
    floats, models,
};

const LESS: i32 = 58;

fn float() -> Tensor {
    Tensor::new(F32, &[1, 1])
}

#[test]
fn an_input_chooses_the_branch_at_run_time() {
    let [mut main, mut first, mut second] = [(); 3].map(|()| Subgraph::default());
    let inputs = [main.input(Tensor::new(BOOL, &[1])), main.input(float())];
    main.then(IF, &inputs, &[1, 2], float());
    let x = first.input(float());
    first.then(ADD, &[x, x], &[], float());
    let x = second.input(float());
    second.then(RELU, &[x], &[], float());
    let model = Model::from_bytes(file::file(&[&main, &first, &second])).unwrap();
    check(&model, &[&[1], &floats(&[-3.0])], &[floats(&[-6.0])]);
    check(&model, &[&[0], &floats(&[-3.0])], &[floats(&[0.0])]);
}

#[test]
fn data_ends_a_loop_that_hands_its_weights_on() {
    let [mut main, mut test, mut body] = [(); 3].map(|()| Subgraph::default());
    let state = [main.input(float()), main.tensor(Tensor::floats(&[1, 1], &[3.0]))];
    main.then(WHILE, &state, &[1, 2], float());
    let unread = main.tensor(float());
    main.operators[0].outputs.push(unread);
    let [x, _, bound] = [test.input(float()), test.input(float()), test.tensor(Tensor::floats(&[], &[100.0]))];
    test.then(LESS, &[x, bound], &[], Tensor::new(BOOL, &[1, 1]));
    let [x, weights] = [body.input(float()), body.input(float())];
    body.then(FULLY_CONNECTED, &[x, weights], &[], float());
    body.outputs.push(weights);
    let model = Model::from_bytes(file::file(&[&main, &test, &body])).unwrap();
    check(&model, &[&floats(&[2.0])], &[floats(&[162.0])]);
    check(&model, &[&floats(&[500.0])], &[floats(&[500.0])]);
}

#[test]
fn a_loop_that_is_too_long_to_unroll_meets_the_limit_at_run_time() {
    let mut options = ImportOptions::default();
    options.max_turns = Some(4100);
    let model = Model::parse(models::doubling_loop(0, 2), &options).unwrap();
    let zeros = vec![0; model.graph().inputs().next().unwrap().1.packed_bytes()];
    assert!(model.graph().run_on_host(&[&zeros]).unwrap_err().to_string().contains("not ended after 4100 turns"));
}
