//! Tensors that stay on the device from one run to the next.

use bamako::{Context, DataType, DeviceInfo, Layout, Network, Plan, core::plan::Action};
use bamako_model::{
    Binary, Graph, Options,
    kernels::{AxisSet, Concat, Reduce, Reduction},
};

/// `history` gains the columns of each run's `x`, and `runs` counts them. `sums` has the total of each row of the
/// history, times the number of earlier runs plus 1.
fn graph() -> Graph {
    let mut graph = Graph::new(Layout::Nhwc);
    let (past, new) = (graph.dimension("past", 4).unwrap(), graph.dimension("new", 3).unwrap());
    let x = graph.sized_input("x", &[2.into(), new], DataType::F32).unwrap();
    let history = graph.state("history", &[2.into(), past], DataType::F32).unwrap();
    let (runs, one) = (graph.state("runs", &[1.into()], DataType::F32).unwrap(), graph.floats(&[], &[1.0]).unwrap());
    let (longer, more) =
        (graph.add(Concat::new(1), &[history, x]).unwrap(), graph.add(Binary::Add, &[runs, one]).unwrap());
    let sums = graph.add(Reduce::new(Reduction::Sum, AxisSet::new([1])), &[longer]).unwrap();
    let sums = graph.add(Binary::Mul, &[sums, more]).unwrap();
    graph.update_state(history, longer).unwrap();
    graph.update_state(runs, more).unwrap();
    graph.output("sums", sums).unwrap();
    graph
}

fn network() -> Network {
    graph().compile(&Context::new().unwrap(), &Options::default()).unwrap()
}

fn step(network: &mut Network, x: &[f32]) -> bamako::Result<Vec<f32>> {
    network.input("x")?.set_shape(&[2, x.len() / 2])?.write(x)?;
    network.run()?;
    network.output("sums")?.to_vec()
}

#[test]
fn state_is_kept_read_set_and_reset() {
    let mut network = network();
    assert_eq!(step(&mut network, &[1.0, 2.0, 10.0, 20.0]).unwrap(), [3.0, 30.0]);
    assert_eq!(step(&mut network, &[3.0, 30.0]).unwrap(), [12.0, 120.0]);
    let (history, mut values) = (network.state("history").unwrap(), [0f32; 6]);
    history.read(&mut values).unwrap();
    assert_eq!((&history.shape()[..], values), (&[2, 3][..], [1.0, 2.0, 3.0, 10.0, 20.0, 30.0]));

    network.set_dimension("past", 1).unwrap();
    assert_eq!(step(&mut network, &[4.0, 40.0]).unwrap(), [15.0, 150.0]);
    network.state("history").unwrap().set_shape(&[2, 1]).unwrap().write(&[5f32, 50.0]).unwrap();
    network.state("runs").unwrap().write(&[9f32]).unwrap();
    assert_eq!(step(&mut network, &[]).unwrap(), [50.0, 500.0]);
    network.reset_state().unwrap();
    assert_eq!(step(&mut network, &[7.0, 70.0]).unwrap(), [7.0, 70.0]);
}

#[test]
fn streams_have_a_state_each() {
    let mut network = network();
    let mut other = network.new_stream().unwrap();
    step(&mut network, &[1.0, 2.0, 10.0, 20.0]).unwrap();
    network.swap_stream(&mut other).unwrap();
    assert_eq!(step(&mut network, &[5.0, 50.0]).unwrap(), [5.0, 50.0]);
    network.swap_stream(&mut other).unwrap();
    assert_eq!(step(&mut network, &[3.0, 30.0]).unwrap(), [12.0, 120.0]);
    network.swap_stream(&mut other).unwrap();
    assert_eq!(step(&mut network, &[1.0, 10.0]).unwrap(), [12.0, 120.0]);
}

#[test]
fn queued_runs_each_keep_their_sizes() {
    let mut network = network();
    let jobs = [&[1.0, 2.0, 10.0, 20.0][..], &[3.0, 30.0], &[1.0, 1.0, 1.0, 2.0, 2.0, 2.0]].map(|x: &[f32]| {
        network.input("x").unwrap().set_shape(&[2, x.len() / 2]).unwrap().write(x).unwrap();
        network.submit().unwrap()
    });
    let sums = jobs.map(|job| job.output("sums").unwrap().to_vec::<f32>().unwrap());
    assert_eq!(sums, [[3.0, 30.0], [12.0, 120.0], [27.0, 198.0]]);
}

#[test]
fn a_size_past_its_bound_is_named_and_changes_nothing() {
    let mut network = network();
    let refusal = |network: &mut Network, x: &[f32]| step(network, x).unwrap_err().to_string();
    assert!(refusal(&mut network, &[0.0; 8]).contains("`new` is 4, above its bound of 3"));
    (0..2).for_each(|_| drop(step(&mut network, &[1.0; 6]).unwrap()));
    assert!(refusal(&mut network, &[0.0; 2]).contains("`past` is 6, above its bound of 4"));
    network.set_dimension("past", 4).unwrap();
    assert_eq!(step(&mut network, &[0.0; 2]).unwrap(), [12.0, 12.0]);
}

#[test]
fn a_history_grows_in_place() {
    let bytes = graph().plan_for(&DeviceInfo::for_target("g610").unwrap(), &Options::default()).unwrap();
    let plan = Plan::parse(&bytes).unwrap();
    let history = plan.states().next().unwrap().region.slot;
    let launches = plan.steps().filter(|step| matches!(step.action, Action::Launch(..)));
    let written: Vec<_> = launches
        .filter(|step| step.output.region.slot == history)
        .map(|step| step.output.region.info.shape())
        .collect();
    assert_eq!(written, [[2, 3]], "only the new columns are written");
}
