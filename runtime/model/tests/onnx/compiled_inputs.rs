//! Inputs whose values are compiled in.

use bamako::{Context, Network, Plan, Tensor};
use bamako_model::{DataType, Error, GivenInput, ImportOptions, Model, Options, TensorInfo};

use crate::writer::*;

fn info() -> TensorInfo {
    TensorInfo::new(&[1], DataType::I64).unwrap()
}

/// Sums a matrix along `axis`, which is 0, and also gives that input plus one.
fn model() -> Model {
    let inputs = File::new(13).input("x", F32, &[2, 2]).input("axis", I64, &[1]).longs("one", &[], &[1]);
    let file = inputs.node("y = ReduceSum x axis", &[]).node("next = Add axis one", &[]).output("y").output("next");
    let mut options = ImportOptions::default();
    options.inputs = vec![GivenInput::default(), GivenInput::new(info()).with_data(vec![0; 8])];
    Model::parse(file.bytes(), &options).unwrap()
}

fn refusal() -> bamako::Error {
    bamako::Error::CompiledInput { input: "axis".into() }
}

fn column_sums(network: &mut Network) -> bamako::Result<Vec<f32>> {
    network.input("x")?.write(&[1f32, 2.0, 3.0, 4.0])?;
    network.run()?;
    assert_eq!(network.output("next")?.to_vec::<i64>()?, [1]);
    network.output("y")?.to_vec()
}

#[test]
fn a_network_refuses_other_values_and_stays_usable() {
    let mut network = model().compile(&Context::new().unwrap(), &Options::default()).unwrap();
    assert_eq!(network.input("x").unwrap().compiled_values(), None);
    assert_eq!(network.input("axis").unwrap().compiled_values(), Some(&[0; 8][..]));
    assert_eq!(network.input("axis").unwrap().write(&[1i64]), Err(refusal()));
    assert_eq!(column_sums(&mut network).unwrap(), [4.0, 6.0]);
    network.input("axis").unwrap().write(&[0i64]).unwrap();

    let tensor = Tensor::new(network.context(), info()).unwrap();
    network.bind_input("axis", &tensor).unwrap();
    for (axis, expected) in [(0i64, Ok(vec![4.0, 6.0])), (1, Err(refusal())), (0, Ok(vec![4.0, 6.0]))] {
        tensor.write(&[axis]).unwrap();
        assert_eq!(column_sums(&mut network), expected);
        assert_eq!(network.submit().err(), expected.err());
    }
}

#[test]
fn the_host_refuses_other_values() {
    let (model, x) = (model(), float_bytes(&[1.0, 2.0, 3.0, 4.0]));
    assert_eq!(model.graph().run_on_host(&[&x, &0i64.to_le_bytes()]).unwrap()[0], float_bytes(&[4.0, 6.0]));
    let outcome = model.graph().run_on_host(&[&x, &1i64.to_le_bytes()]);
    assert!(matches!(outcome, Err(Error::Runtime(error)) if error == refusal()));
}

#[test]
fn a_plan_records_the_values() {
    let bytes = model().graph().plan(&Context::new().unwrap(), &Options::default()).unwrap();
    let recorded = Plan::parse(&bytes).unwrap().compiled_inputs().map(|input| (input.index, input.values));
    assert!(recorded.eq([(1, &[0; 8][..])]));
    let section = bytes.windows(4).position(|tag| tag == b"CINP").unwrap();
    assert_eq!(bytes[section + 6..][..2], [0, 0], "older releases must be free to skip it");
}
