//! An operator of three launches, with scratch and state, on every way to run one.

use std::time::Duration;

use bamako::{
    Context, DataType, DeviceInfo, Function, Layout, LoadOptions, MemoryGroup, Network, Plan, Tensor, TensorInfo,
    Tuner, Tuning, TuningMode,
    core::{
        Choice, WorkGroup,
        plan::{Action, BufferKind},
    },
    kernels::{Layer, RunningSum},
};
use bamako_board_tests::{
    Fake,
    fake::{Device, KernelTime},
};
use bamako_model::{Graph, Options, Unary};

use crate::{common::load, context};

const SHAPE: [usize; 2] = [70, 130];
const FRESH: RunningSum = RunningSum { carries: false };
const CARRYING: RunningSum = RunningSum { carries: true };

fn matrix() -> TensorInfo {
    TensorInfo::new(&SHAPE, DataType::F32).unwrap()
}

fn ones() -> Vec<f32> {
    vec![1.0; matrix().elements()]
}

/// A matrix whose rows are all `element` of 1, 2, 3 and so on.
fn rows_of(element: impl Fn(usize) -> usize) -> Vec<f32> {
    (0..matrix().elements()).map(|index| element(index % SHAPE[1] + 1) as f32).collect()
}

/// The operators in turn, and then a negation, which is fused behind the last.
fn chain(operators: &[RunningSum]) -> Graph {
    let mut graph = Graph::new(Layout::Nhwc);
    let x = graph.input("x", &SHAPE, DataType::F32).unwrap();
    let sums = operators.iter().fold(x, |y, &operator| graph.add(operator, &[y]).unwrap());
    let y = graph.add(Unary::Neg, &[sums]).unwrap();
    graph.output("y", y).unwrap();
    graph
}

/// The sums for a matrix of ones, with the negation undone.
fn sums_from(network: &mut Network) -> Vec<f32> {
    network.fill_arena(0xff).unwrap();
    network.input(0).unwrap().write(&ones()).unwrap();
    network.run().unwrap();
    network.output(0).unwrap().to_vec::<f32>().unwrap().into_iter().map(|y| -y).collect()
}

fn work_groups(plan: &[u8]) -> Vec<Option<WorkGroup>> {
    let group = |action| if let Action::Launch(_, kernel) = action { kernel.work_group } else { None };
    Plan::parse(plan).unwrap().steps().map(|step| group(step.action)).collect()
}

#[test]
fn it_runs_as_a_function_and_each_function_has_its_own_state() {
    let context = Context::new().unwrap();
    let (x, y) = (Tensor::from_values(&context, &SHAPE, &ones()).unwrap(), Tensor::new(&context, matrix()).unwrap());
    let mut functions = [(); 2].map(|()| Function::new(&context, &CARRYING, &[matrix().into()], matrix()).unwrap());
    for (function, earlier_runs) in [(0, 0), (0, 1), (1, 0), (0, 2)] {
        functions[function].run(&[&x], &y).unwrap();
        assert!(y.to_vec::<f32>().unwrap() == rows_of(|n| earlier_runs * SHAPE[1] + n));
    }
}

#[test]
fn it_runs_in_a_network_whose_layers_are_still_whole() {
    let mut network = chain(&[FRESH, FRESH]).compile(&Context::new().unwrap(), &Options::default()).unwrap();
    assert!(sums_from(&mut network) == rows_of(|n| n * (n + 1) / 2));
    let mut last_values = Vec::new();
    let flow = network.run_layers(|layer| {
        last_values.push(*layer.tensor.to_vec::<f32>().unwrap().last().unwrap());
        std::ops::ControlFlow::<()>::Continue(())
    });
    assert_eq!((flow.unwrap().is_continue(), last_values), (true, vec![130.0, -8515.0]));
}

#[test]
fn scratch_is_planned_with_the_tensors_and_reused() {
    let arena = |layers: usize| {
        let bytes = chain(&vec![FRESH; layers]).plan_for(&DeviceInfo::for_target("g610").unwrap(), &Options::default());
        Plan::parse(&bytes.unwrap()).unwrap().bytes_of(BufferKind::Arena) as usize
    };
    let [totals, tensor] = [SHAPE[1].div_ceil(4), SHAPE[1]].map(|floats| (4 * SHAPE[0] * floats).next_multiple_of(128));
    assert_eq!([1, 2, 6].map(arena), [totals, totals + tensor, totals + 2 * tensor]);
}

#[test]
fn it_runs_from_a_plan_and_its_state_is_not_in_the_shared_arena() {
    let context = Context::new().unwrap();
    let plan = chain(&[CARRYING]).plan_for(&DeviceInfo::for_target("g52").unwrap(), &Options::default()).unwrap();
    assert_eq!(Plan::parse(&plan).unwrap().bytes_of(BufferKind::State), 4 * SHAPE[0] as u64);
    let shared = LoadOptions::default().memory_group(&MemoryGroup::new(&context));
    let mut networks = [(); 2].map(|()| load(&context, &plan, &shared).unwrap());
    for (network, earlier_runs) in [(0, 0), (1, 0), (0, 1), (0, 2), (1, 1)] {
        assert!(sums_from(&mut networks[network]) == rows_of(|n| earlier_runs * SHAPE[1] + n));
    }
}

#[test]
fn tuning_on_a_real_device_rejects_nothing_and_keeps_the_answer() {
    let (context, inputs, mut options) = (Context::new().unwrap(), [matrix().into()], Options::default());
    let layer = Layer::new(&CARRYING, &inputs, matrix()).unwrap();
    let tuned = Tuner::new(&context, TuningMode::Rapid).tune_layers(&[layer], &mut options.tuning).unwrap();
    assert_eq!((&tuned[0].rejected[..], options.tuning.len()), (&[][..], 1));
    assert!(sums_from(&mut chain(&[CARRYING]).compile(&context, &options).unwrap()) == rows_of(|n| n));
}

#[test]
fn each_launch_gets_its_own_work_group_and_the_gaps_are_timed() {
    let fake = Fake::dry(Device::g610());
    let fastest = [("sum_blocks", [2, 16, 1]), ("sum_totals", [32, 1, 1]), ("sum_elements", [8, 8, 1])];
    let script = |(kernel, local): (&str, _)| KernelTime {
        kernel: kernel.into(),
        local: Some(local),
        time: Duration::from_micros(4),
        ..KernelTime::default()
    };
    fake.change(|settings| settings.times.extend(fastest.map(script)));
    let (context, inputs, mut tuning) = (context(&fake), [matrix().into()], Tuning::default());
    let layer = Layer::new(&FRESH, &inputs, matrix()).unwrap();
    let mut tuner = Tuner::new(&context, TuningMode::Normal);
    let tuned = tuner.tune_layers(std::slice::from_ref(&layer), &mut tuning).unwrap().remove(0);

    // The fake leaves a microsecond between launches, and an unscripted one takes ten.
    let expected = fastest.map(|(_, local)| Some(WorkGroup(local)));
    assert_eq!([0, 1, 2].map(|launch| tuned.choice.work_group_of(launch)), expected);
    assert_eq!([tuned.time, tuned.untuned_time], [14, 32].map(|time| Some(Duration::from_micros(time))));
    assert_eq!(tuner.time_layer(&layer, Some(&tuned.choice)), Ok(Duration::from_micros(14)));

    let mut options = Options::default();
    options.tuning = tuning.to_string().parse().unwrap();
    assert_eq!(work_groups(&chain(&[FRESH]).plan(&context, &options).unwrap()), expected);
}

#[test]
fn one_work_group_in_a_tuning_file_serves_every_launch() {
    let (device, inputs, mut options) =
        (DeviceInfo::for_target("g610").unwrap(), [matrix().into()], Options::default());
    let choice: Choice = "1x16 8x1x1 0".parse().unwrap();
    options.tuning.insert(&device, Layer::new(&FRESH, &inputs, matrix()).unwrap().key(), choice);
    assert!(options.tuning.to_string().starts_with("bamako tuning 1\n"));
    assert_eq!(work_groups(&chain(&[FRESH]).plan_for(&device, &options).unwrap()), [choice.work_group; 3]);
}
