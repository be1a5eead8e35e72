//! A stored plan with a branch within a loop, and a loop of a fixed length.
//!
//! It takes `x` through the steps of Collatz's problem until it is 1, counts them in `steps`, and gives in `far` the sum
//! of `x` and 100. Its limit is 120 turns.

use bamako::{Context, LoadOptions, Network, Plan, Profiler, SchedulerOptions, Tensor};
use bamako_board_tests::Fake;

use crate::{
    common::load,
    context,
    replay::{replaying, with_revision},
};

pub const COLLATZ: &[u8] = include_bytes!("../fixtures/format-2-control-flow.plan");

pub fn steps_from(network: &mut Network, x: f32) -> bamako::Result<f32> {
    let (mut steps, mut far) = ([0f32], [0f32]);
    network.input("x")?.write(&[x])?;
    network.run()?;
    network.output("far")?.read(&mut far)?;
    assert_eq!(far, [x + 100.0]);
    network.output("steps")?.read(&mut steps).map(|()| steps[0])
}

#[test]
fn a_plan_of_format_2_runs_whatever_the_arena_held() {
    assert_eq!(Plan::parse(COLLATZ).unwrap().version(), 2);
    let mut network = load(&Context::new().unwrap(), COLLATZ, &LoadOptions::default()).unwrap();
    for (x, steps) in [(27.0, 111.0), (1.0, 0.0), (6.0, 8.0)] {
        network.fill_arena(0xff).unwrap();
        assert_eq!(steps_from(&mut network, x).unwrap(), steps);
    }
    assert!(matches!(steps_from(&mut network, 871.0), Err(bamako::Error::TooManyTurns { limit: 120, .. })));
}

#[test]
fn replay_keeps_within_branches_and_turns() {
    let fake = Fake::forwarding(with_revision([0, 9, 0]));
    let mut network = load(&context(&fake), COLLATZ, &replaying()).unwrap();
    assert_eq!([7.0, 1.0, 6.0].map(|x| steps_from(&mut network, x).unwrap()), [16.0, 0.0, 8.0]);
    assert!(fake.stats().count("clEnqueueCommandBufferKHR") >= 24);
}

#[test]
fn jobs_with_bound_inputs_keep_their_own_results_and_are_profiled() {
    let profiler = Profiler::new(10_000);
    let context = Context::new().unwrap().with_scheduler(&SchedulerOptions::default().profiler(&profiler)).unwrap();
    let mut network = load(&context, COLLATZ, &LoadOptions::default()).unwrap();
    let jobs = [7f32, 6.0].map(|x| {
        let tensor = Tensor::new(&context, *network.inputs().next().unwrap().1).unwrap();
        tensor.write(&[x]).unwrap();
        network.bind_input(0, &tensor).unwrap();
        network.submit().unwrap()
    });
    assert_eq!(jobs.map(|job| job.output("steps").unwrap().to_vec::<f32>().unwrap()[0]), [16.0, 8.0]);
    let waits = |operator| profiler.report().events().iter().filter(|it| it.label.operator == operator).count();
    assert_eq!([waits("while"), waits("if")], [26, 24]);
}
