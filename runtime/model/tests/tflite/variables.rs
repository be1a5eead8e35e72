//! Variables that keep their values from run to run. `tflite_cases/streams.py` compares more of them with LiteRT.

use bamako::{Context, Network};
use bamako_model::{ImportOptions, Model, Options};

use crate::file::{self, ADD, BOOL, CALL_ONCE, F32, FULLY_CONNECTED, IF, Subgraph, Tensor};

const RNN: i32 = 24;
const ASSIGN_VARIABLE: i32 = 144;
const READ_VARIABLE: i32 = 143;

fn float() -> Tensor {
    Tensor::new(F32, &[1, 1])
}

fn read(subgraph: &mut Subgraph, name: &'static str) -> i32 {
    let handle = subgraph.handle(name);
    subgraph.then(READ_VARIABLE, &[handle], &[], float())
}

fn assign(subgraph: &mut Subgraph, name: &'static str, value: i32) {
    let handle = subgraph.handle(name);
    subgraph.effect(ASSIGN_VARIABLE, &[handle, value], &[]);
}

/// A first subgraph that calls the second, which gives the variables these values.
fn initialized(variables: &[(&'static str, f32)]) -> [Subgraph; 2] {
    let [mut main, mut first] = [(); 2].map(|()| Subgraph::default());
    main.effect(CALL_ONCE, &[], &[1]);
    for &(name, value) in variables {
        let value = first.tensor(Tensor::floats(&[1, 1], &[value]));
        assign(&mut first, name, value);
    }
    [main, first]
}

fn network(file: Vec<u8>, options: &ImportOptions) -> Network {
    Model::parse(file, options).unwrap().compile(&Context::new().unwrap(), &Options::default()).unwrap()
}

fn step(network: &mut Network, x: f32) -> f32 {
    network.input(0).unwrap().write(&[x]).unwrap();
    network.run().unwrap();
    network.output(0).unwrap().to_vec().unwrap()[0]
}

fn state_names(network: &Network) -> Vec<&str> {
    network.states().map(|(name, _)| name).collect()
}

#[test]
fn an_assigned_variable_is_state_and_any_other_is_a_constant() {
    let [mut main, first] = initialized(&[("total", 5.0), ("weight", 2.0), ("unread", 0.0)]);
    let (x, weight, total) = (main.input(float()), read(&mut main, "weight"), read(&mut main, "total"));
    let scaled = main.then(FULLY_CONNECTED, &[x, weight], &[], float());
    let sum = main.then(ADD, &[total, scaled], &[], float());
    assign(&mut main, "total", sum);
    let unsupported = main.custom("Unknown", &[x], Vec::new(), vec![float()]);
    assign(&mut main, "unread", unsupported);
    main.outputs = vec![total];

    let mut network = network(file::file(&[&main, &first]), &ImportOptions::default());
    assert_eq!(state_names(&network), ["total", "variables.initialized"]);
    assert_eq!([1.0, 10.0, 0.0].map(|x| step(&mut network, x)), [5.0, 7.0, 27.0]);
    network.state("total").unwrap().write(&[-1f32]).unwrap();
    assert_eq!(step(&mut network, 0.0), -1.0);
    network.reset_state().unwrap();
    assert_eq!(step(&mut network, 0.0), 5.0);
}

#[test]
fn only_the_branch_that_runs_assigns() {
    let ([mut main, first], [mut keep, mut skip]) =
        (initialized(&[("kept", 0.0)]), [(); 2].map(|()| Subgraph::default()));
    let [x, holds] = [main.input(float()), main.input(Tensor::new(BOOL, &[1]))];
    main.effect(IF, &[holds, x], &[2, 3]);
    read(&mut main, "kept");
    let x = keep.input(float());
    assign(&mut keep, "kept", x);
    skip.input(float());

    let mut network = network(file::file(&[&main, &first, &keep, &skip]), &ImportOptions::default());
    assert_eq!(state_names(&network), ["kept"]);
    let results = [(0, 1.0), (1, 2.0), (0, 3.0)].map(|(holds, x)| {
        network.input(1).unwrap().write_bytes(&[holds]).unwrap();
        step(&mut network, x)
    });
    assert_eq!(results, [0.0, 2.0, 2.0]);
}

#[test]
fn a_variable_with_no_value_or_a_changing_shape_is_refused_by_name() {
    let refusal = |subgraphs: &[&Subgraph]| Model::from_bytes(file::file(subgraphs)).unwrap_err().to_string();
    let [mut main, first] = initialized(&[]);
    read(&mut main, "v");
    assert!(refusal(&[&main, &first]).contains("`v` is read before it has a value"));

    let [mut main, first] = initialized(&[("v", 0.0)]);
    let x = main.input(Tensor::new(F32, &[1, 2]));
    assign(&mut main, "v", x);
    read(&mut main, "v");
    assert!(refusal(&[&main, &first]).contains("`v` changes from f32[1, 1] to f32[1, 2]"));
}

#[test]
fn a_recurrent_layer_keeps_its_state_when_asked() {
    let mut model = Subgraph::default();
    let x = model.input(float());
    let [weight, echo] = [1.0, 10.0].map(|factor| model.tensor(Tensor::floats(&[1, 1], &[factor])));
    let [bias, state] =
        [Tensor::floats(&[1], &[0.5]), Tensor { is_variable: true, ..float() }].map(|it| model.tensor(it));
    model.then(RNN, &[x, weight, echo, bias, state], &[], float());
    for (keep_state, expected) in [(false, [2.5, 2.5]), (true, [2.5, 27.5])] {
        let mut options = ImportOptions::default();
        options.keep_state = keep_state;
        let mut network = network(model.file(), &options);
        assert_eq!([2.0; 2].map(|x| step(&mut network, x)), expected);
    }
}
