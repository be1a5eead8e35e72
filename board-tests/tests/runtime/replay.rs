//! Replay from command buffers, on the fake driver and on the system's.

use std::{ops::ControlFlow, time::Duration};

use bamako::{
    Context, LoadOptions, MemoryGroup, Network, Plan, Profiler, SchedulerOptions, Tensor, Tuner, Tuning, TuningMode,
    cl_sys::{CL_INVALID_OPERATION, CL_OUT_OF_RESOURCES},
};
use bamako_board_tests::{Fake, fake::Device, networks};
use bamako_model::Options;

use crate::{common::*, context, raw};

const COUNT: usize = 300;
const REPLAY: &str = "clEnqueueCommandBufferKHR";
/// The launches between the first, which reads the input, and the last, which has the output and the parameter.
const INNER: usize = 4;

pub fn with_revision([major, minor, patch]: [u32; 3]) -> Device {
    Device { command_buffer_revision: Some(major << 22 | minor << 12 | patch), ..Device::g610() }
}

pub fn replaying() -> LoadOptions {
    LoadOptions::default().replay(true)
}

fn long_network(context: &Context, options: &LoadOptions) -> Network {
    load(context, &long_plan(COUNT, INNER), options).unwrap()
}

fn answer(x: f32) -> Vec<f32> {
    expected(COUNT, x + INNER as f32)
}

/// How many command buffers and plain launches a frame enqueues.
fn calls_of_a_frame(fake: &Fake, network: &mut Network) -> [u64; 2] {
    let before = fake.stats();
    assert_eq!(infer(network, 3.0).unwrap(), answer(3.0));
    [REPLAY, "clEnqueueNDRangeKernel"].map(|call| fake.stats().count(call) - before.count(call))
}

/// Runs `test` on a fake Mali, and on the system's driver, which may or may not have command buffers.
fn on_both_drivers(test: impl Fn(&Context)) {
    let fake = Fake::forwarding(with_revision([0, 9, 0]));
    test(&context(&fake));
    assert!(fake.stats().count(REPLAY) > 0);
    fake.assert_no_leaks();
    test(&Context::new().unwrap());
}

#[test]
fn only_a_known_revision_is_used_and_only_when_asked_for() {
    let revisions = [([0, 9, 0], true), ([0, 9, 8], true), ([1, 0, 0], true), ([0, 9, 9], false), ([2, 0, 0], false)];
    let devices = revisions.map(|(revision, is_known)| (with_revision(revision), is_known));
    for (device, is_known) in devices.into_iter().chain([(Device::g610(), false)]) {
        let fake = Fake::dry(device);
        assert_eq!(long_network(&context(&fake), &replaying()).replayed_launches(), if is_known { INNER } else { 0 });
        assert_eq!(long_network(&context(&fake), &LoadOptions::default()).replayed_launches(), 0);
    }
}

#[test]
fn new_bindings_and_parameters_need_no_new_recording() {
    on_both_drivers(|context| {
        let mut network = long_network(context, &replaying());
        assert_eq!(network.replayed_launches() > 0, context.driver().has_command_buffers());
        for x in [1.0, 2.0, 3.0] {
            let frame = Tensor::from_values(context, &[COUNT], &[x; COUNT]).unwrap();
            let result = Tensor::new(context, vector(COUNT)).unwrap();
            network.bind_input(0, &frame).unwrap();
            network.bind_output(0, &result).unwrap();
            network.set_parameter("gain", &f32::to_le_bytes(x)).unwrap();
            network.submit().unwrap().wait().unwrap();
            assert_eq!(result.to_vec::<f32>().unwrap()[7], (x + 1.0 + INNER as f32) * x + 7.0);
        }
    });
    let fake = Fake::forwarding(with_revision([1, 0, 0]));
    let context = context(&fake);
    let mut network = long_network(&context, &replaying());
    network.bind_input(0, &Tensor::new(&context, vector(COUNT)).unwrap()).unwrap();
    assert_eq!((calls_of_a_frame(&fake, &mut network), fake.stats().count("clCreateCommandBufferKHR")), ([1, 2], 1));
}

#[test]
fn overlapping_jobs_are_right_and_outlive_their_network() {
    on_both_drivers(|context| {
        let mut network = long_network(context, &replaying());
        let jobs = [1.0, 2.0, 3.0].map(|x| {
            network.input(0).unwrap().write(&[x; COUNT]).unwrap();
            (x, network.submit().unwrap())
        });
        drop(network);
        jobs.iter().for_each(|(x, job)| assert_eq!(job.output(0).unwrap().to_vec::<f32>().unwrap(), answer(*x)));
    });
}

#[test]
fn a_network_on_a_hung_device_is_dropped_without_a_wait() {
    let fake = Fake::dry(with_revision([0, 9, 0]));
    let context = context(&fake);
    let mut network = long_network(&context, &replaying());
    fake.stall();
    let job = network.submit().unwrap();
    drop(network);
    assert_eq!(fake.stats().live.command_buffers, 1);
    fake.heal();
    context.scheduler().sync().unwrap();
    assert_eq!((fake.stats().live.command_buffers, job.is_done()), (0, Ok(true)));
}

#[test]
fn a_new_queue_or_a_grown_group_is_recorded_for() {
    on_both_drivers(|context| {
        let group = MemoryGroup::new(context);
        let mut network = long_network(context, &replaying().memory_group(&group));
        let recorded = network.replayed_launches();
        let _queued = network.submit().unwrap();
        let _larger = load(context, &long_plan(50 * COUNT, INNER), &replaying().memory_group(&group)).unwrap();
        assert_eq!(infer(&mut network, 1.0).unwrap(), answer(1.0));

        let queue = raw::new_queue(context, 0);
        // SAFETY: the queue is live.
        unsafe { context.scheduler().set_raw_queue(queue) }.unwrap();
        raw::release(context, "clReleaseCommandQueue", queue);
        assert_eq!((infer(&mut network, 2.0).unwrap(), network.replayed_launches()), (answer(2.0), recorded));
    });
}

#[test]
fn whatever_watches_single_launches_gets_them() {
    let (fake, plain) = (Fake::forwarding(with_revision([0, 9, 0])), SchedulerOptions::default);
    let context = context(&fake);
    for scheduler in [plain().profiler(&Profiler::new(64)), plain().in_flight_limit(2), plain().synchronous(true)] {
        let mut network = long_network(&context.with_scheduler(&scheduler).unwrap(), &replaying());
        assert_eq!(calls_of_a_frame(&fake, &mut network), [0, INNER as u64 + 2]);
    }
    let mut network = long_network(&context, &replaying());
    assert!(network.run_layers(|_| ControlFlow::<()>::Continue(())).unwrap().is_continue());
    assert_eq!(network.output(0).unwrap().to_vec::<f32>().unwrap(), answer(0.0));
}

#[test]
fn a_driver_that_refuses_gets_plain_launches() {
    for (call, code) in [("clFinalizeCommandBufferKHR", CL_OUT_OF_RESOURCES), (REPLAY, CL_INVALID_OPERATION)] {
        let fake = Fake::forwarding(with_revision([0, 9, 0]));
        fake.fail(call, code);
        assert_eq!(calls_of_a_frame(&fake, &mut long_network(&context(&fake), &replaying()))[1], INNER as u64 + 2);
        fake.assert_no_leaks();
    }
}

#[test]
fn the_tuner_takes_the_faster_way_and_the_plan_carries_it() {
    let mut graph = networks::Chain::new(2, 1).unwrap();
    for _ in 0..4 {
        graph = graph.conv(1, 1, 1).unwrap();
    }
    let graph = graph.finish().unwrap();
    for (slow_call, replays) in [("clEnqueueNDRangeKernel", true), (REPLAY, false)] {
        let fake = Fake::dry(Device { max_work_group_size: 1, ..with_revision([0, 9, 0]) });
        let (context, mut options) = (context(&fake), Options::default());
        // The layers' search ends with an empty task. Only what follows it is slowed down.
        let mut tuner = Tuner::new(&context, TuningMode::Rapid).progress(|progress| {
            if progress.task.is_empty() {
                fake.delay(slow_call, Duration::from_millis(20));
            }
        });
        graph.tune(&mut tuner, &mut options).unwrap();
        fake.heal();
        let text = options.tuning.to_string();
        assert!(text.starts_with("bamako tuning 1") && text.contains("replay of 4 steps"), "{text}");
        options.tuning = text.parse::<Tuning>().unwrap();

        let plan = graph.plan(&context, &options).unwrap();
        // SAFETY: the plan was just made from our own kernels.
        let plan = unsafe { context.programs().embed(&Plan::parse(&plan).unwrap()) }.unwrap();
        assert_eq!(Plan::parse(&plan).unwrap().prefers_replay(), replays);
        let is_replayed = |options| load(&context, &plan, &options).unwrap().replayed_launches() > 0;
        let choices = [LoadOptions::default(), replaying(), LoadOptions::default().replay(false)];
        assert_eq!(choices.map(is_replayed), [replays, true, false]);
    }
}
