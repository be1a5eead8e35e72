//! Unsupported operators behind one that has failed.

use bamako_model::{Error, Model};

use crate::file::{self, BOOL, F32, I32, RELU, Subgraph, Tensor, WHILE};

const RESHAPE: i32 = 22;
const SHAPE: i32 = 77;
const RANGE: i32 = 96;

fn listed(file: Vec<u8>) -> Vec<String> {
    match Model::from_bytes(file) {
        Err(Error::Unsupported(nodes)) => nodes.into_iter().map(|node| node.operator).collect(),
        other => panic!("{:?}", other.map(drop)),
    }
}

#[test]
fn an_operator_that_needs_a_constant_is_listed_if_it_gets_data() {
    let ramp_to_a_function_of = |reads_data: bool| {
        let mut model = Subgraph::default();
        let (x, one) = (model.input(Tensor::new(F32, &[4])), model.tensor(Tensor::ints(&[], &[1])));
        let argument = if reads_data { x } else { model.then(SHAPE, &[x], &[], Tensor::new(I32, &[1])) };
        let end = model.custom("Mystery", &[argument], Vec::new(), vec![Tensor::new(I32, &[])]);
        model.then(RANGE, &[one, end, one], &[], Tensor::new(I32, &[1]));
        listed(model.file())
    };
    assert_eq!(ramp_to_a_function_of(true), ["Mystery", "RANGE"]);
    assert_eq!(ramp_to_a_function_of(false), ["Mystery"]);
}

#[test]
fn a_shape_that_could_be_given_is_not_listed() {
    let mut model = Subgraph::default();
    let (x, shape) = (model.input(Tensor::new(F32, &[4])), model.input(Tensor::new(I32, &[2])));
    let first = model.custom("Mystery", &[x], Vec::new(), vec![Tensor::new(F32, &[4])]);
    model.then(RESHAPE, &[x, shape], &[], Tensor::new(F32, &[2, 2]));
    model.outputs.push(first);
    assert_eq!(listed(model.file()), ["Mystery"]);
}

#[test]
fn operators_within_a_loop_that_cannot_be_unrolled_are_listed() {
    let float = || Tensor::new(F32, &[1]);
    let [mut main, mut condition, mut body] = [(); 3].map(|()| Subgraph::default());
    let x = main.input(float());
    main.then(WHILE, &[x], &[1, 2], float());
    let x = condition.input(float());
    condition.custom("Decide", &[x], Vec::new(), vec![Tensor::new(BOOL, &[])]);
    let x = body.input(float());
    let bent = body.then(RELU, &[x], &[], float());
    body.custom("Step", &[bent], Vec::new(), vec![float()]);
    assert_eq!(listed(file::file(&[&main, &condition, &body])), ["Decide", "Step"]);
}
