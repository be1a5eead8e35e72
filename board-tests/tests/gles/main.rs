//! The OpenGL ES back end, on whichever device EGL finds. In CI that is llvmpipe.

mod borrowed;
mod contexts;
mod kernels;
mod limits;
mod memory;
mod networks;

use bamako::{
    DataType, TensorInfo,
    kernels::{Elementwise, Value},
};
use bamako_gles::{Context, Error, Function, Network, Tensor};
use bamako_model::{Graph, Options};

fn vector(length: usize) -> TensorInfo {
    TensorInfo::new(&[length], DataType::F32).unwrap()
}

/// An element-wise function of one vector of floats.
fn function(context: &Context, operator: impl Into<Elementwise>, length: usize) -> Function {
    Function::new(context, &operator.into(), &[vector(length).into()], vector(length)).unwrap()
}

fn floats(tensor: &Tensor) -> Vec<f32> {
    tensor.to_vec().unwrap()
}

/// The error that every back end has for it.
#[track_caller]
fn common<T: std::fmt::Debug>(outcome: Result<T, Error>) -> bamako::Error {
    match outcome {
        Err(Error::Common(cause)) => cause,
        other => panic!("expected a common error, and got {other:?}"),
    }
}

/// Runs a network of the graph on seeded floats, over an arena of NaNs, and compares each output with the host's.
#[track_caller]
fn check(network: &mut Network, graph: &Graph, tolerance: f32) {
    let mut random = fastrand::Rng::with_seed(7);
    let seeded =
        |(_, info): (_, TensorInfo)| (0..info.elements()).flat_map(|_| (random.f32() - 0.25).to_le_bytes()).collect();
    let inputs: Vec<Vec<u8>> = graph.inputs().map(seeded).collect();
    network.fill_arena(0xff).unwrap();
    inputs.iter().enumerate().for_each(|(index, bytes)| network.input(index).unwrap().write_bytes(bytes).unwrap());
    network.run().unwrap();

    let on_host = graph.run_on_host(&inputs.iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap();
    for (index, ((name, info), expected)) in graph.outputs().zip(on_host).enumerate() {
        let mut actual = vec![0; expected.len()];
        network.output(index).unwrap().read_bytes(&mut actual).unwrap();
        let [actual, expected] = [actual, expected].map(|bytes| {
            (0..info.elements()).map(|at| Value::read(info.data_type(), &bytes, at).float()).collect::<Vec<_>>()
        });
        let largest = expected.iter().fold(0.0, |largest: f32, value| largest.max(value.abs()));
        let is_close = |(a, b): (&f32, &f32)| (a - b).abs() <= tolerance * largest;
        let wrong = actual.iter().zip(&expected).position(|pair| !is_close(pair));
        assert_eq!(wrong.map(|at| (at, actual[at], expected[at])), None, "in `{name}`");
    }
}

#[track_caller]
fn compile_and_check(context: &Context, graph: &Graph) {
    check(&mut graph.compile_on(context, &Options::default()).unwrap(), graph, 1e-4);
}
