//! Loading and running plans on the default device.

mod common;

use std::{io::Read, ops::ControlFlow, os::unix::net::UnixStream, thread};

use bamako::{
    Capabilities, Context, DataType, Error, LoadOptions, MemoryGroup, Network, Plan, SchedulerOptions, Tensor,
    core::{
        Slot,
        plan::{Action, Buffer, BufferKind, Contents, HostCall, Port, Region, Step},
    },
};
use common::*;

#[test]
fn runs_at_awkward_sizes() {
    let context = Context::new().unwrap();
    for count in [0, 1, 127, 1025] {
        let mut network = network(&context, count);
        assert_right(&mut network, 3.0);
        assert_right(&mut network, -7.0);
    }
    assert_eq!(context.programs().built_from_source(), 1);
}

#[test]
fn refuses_wrong_slices_and_names() {
    let mut network = network(&Context::new().unwrap(), 4);
    let wrong_type = Error::WrongType { expected: DataType::F32, given: DataType::I32 };
    assert_eq!(network.input("x").unwrap().write(&[0i32; 4]), Err(wrong_type));
    assert!(matches!(
        network.input(0).unwrap().write(&[0f32; 5]),
        Err(Error::WrongLength { expected: 4, given: 5, .. })
    ));
    assert!(matches!(network.output("y").unwrap().read_bytes(&mut [0; 15]), Err(Error::WrongLength { .. })));
    assert_eq!(network.output("z").err().unwrap().to_string(), "there is no output `z`");
    assert!(network.input(1).is_err());
    assert!(matches!(network.set_parameter("gain", &[0; 8]), Err(Error::WrongLength { .. })));
    assert!(matches!(network.set_parameter("loss", &[0; 4]), Err(Error::NotFound { .. })));
}

#[test]
fn jobs_keep_their_own_inputs_parameters_and_outputs() {
    let mut network = network(&Context::new().unwrap(), 3);
    let jobs = [1.0f32, 2.0, 3.0, 4.0].map(|x| {
        network.input(0).unwrap().write(&[x; 3]).unwrap();
        network.set_parameter("gain", &(10.0 * x).to_le_bytes()).unwrap();
        (x, network.submit().unwrap())
    });
    for (x, job) in jobs.iter().rev() {
        let first = (x + 1.0) * 10.0 * x;
        assert_eq!(job.output(0).unwrap().to_vec::<f32>().unwrap(), [first, first + 1.0, first + 2.0]);
        assert!(job.is_done().unwrap());
    }
}

#[test]
fn a_jobs_descriptor_becomes_readable() {
    let job = network(&Context::new().unwrap(), 100).submit().unwrap();
    let mut socket = UnixStream::from(job.done().file_descriptor().unwrap());
    assert_eq!(socket.read(&mut [0]).unwrap(), 0);
    assert!(job.is_done().unwrap());
}

#[test]
fn a_ring_of_tensors_is_bound_in_turn() {
    let context = Context::new().unwrap();
    let mut network = network(&context, 4);
    let frames = Tensor::from_values(&context, &[12], &[[1f32; 4], [2.0; 4], [3.0; 4]].concat()).unwrap();
    let results = Tensor::new(&context, vector(12)).unwrap();
    let part = |whole: &Tensor, start: usize| whole.view(whole.info().narrowed(0, start..start + 4).unwrap()).unwrap();
    for start in [0, 4, 8] {
        network.bind_input(0, &part(&frames, start)).unwrap();
        network.bind_output(0, &part(&results, start)).unwrap();
        network.submit().unwrap().inputs_released().wait().unwrap();
    }
    assert_eq!(results.to_vec::<f32>().unwrap(), [1.0, 2.0, 3.0].map(|x| expected(4, x)).concat());

    assert!(matches!(network.bind_input(0, &frames), Err(Error::WrongTensor { respect: "shape", .. })));
    assert!(matches!(network.bind_input(0, &part(&frames, 1)), Err(Error::WrongTensor { .. })));
    let foreign = Tensor::new(&Context::new().unwrap(), vector(4)).unwrap();
    assert_eq!(network.bind_input(0, &foreign), Err(Error::ForeignObject("buffer")));
    let mapping = frames.buffer().map().unwrap();
    assert_eq!(network.run(), Err(Error::Mapped));
    drop(mapping);

    network.bind_input(0, None).unwrap();
    network.bind_output(0, None).unwrap();
    assert_right(&mut network, 9.0);
}

#[test]
fn a_tensor_links_networks_on_two_queues() {
    let context = Context::new().unwrap();
    let other = context.with_scheduler(&SchedulerOptions::default()).unwrap();
    let (mut first, mut second) = (network(&context, 50_000), network(&other, 50_000));
    let link = Tensor::new(&context, vector(50_000)).unwrap();
    first.bind_output(0, &link).unwrap();
    second.bind_input(0, &link).unwrap();
    for x in 0..20 {
        first.input(0).unwrap().write(&vec![x as f32; 50_000]).unwrap();
        drop(first.submit().unwrap());
        second.run().unwrap();
        let twice: Vec<_> =
            expected(50_000, x as f32).iter().zip(0..).map(|(y, i)| (y + 1.0) * 2.0 + i as f32).collect();
        assert!(second.output(0).unwrap().to_vec::<f32>().unwrap() == twice);
    }
}

#[test]
fn members_of_a_group_share_one_arena_across_threads_and_queues() {
    let context = Context::new().unwrap();
    let group = MemoryGroup::new(&context);
    let networks = [1000, 30_000, 2000].map(|count| {
        let own_queue = context.with_scheduler(&SchedulerOptions::default()).unwrap();
        load(&own_queue, &plan(count), &LoadOptions::default().memory_group(&group)).unwrap()
    });
    assert_eq!(group.bytes(), 4 * 30_000);
    thread::scope(|scope| {
        for (mut network, base) in networks.into_iter().zip([0, 100, 200]) {
            scope.spawn(move || (0..50).for_each(|x| assert_right(&mut network, (base + x) as f32)));
        }
    });
}

#[test]
fn layers_can_be_read_one_by_one() {
    let mut network = network(&Context::new().unwrap(), 2);
    network.fill_arena(0xff).unwrap();
    network.input(0).unwrap().write(&[5f32, 5.0]).unwrap();
    let mut seen = Vec::new();
    let flow = network.run_layers(|layer| {
        seen.push((layer.name.to_owned(), layer.tensor.to_vec::<f32>().unwrap()));
        ControlFlow::<()>::Continue(())
    });
    assert!(flow.unwrap().is_continue());
    assert_eq!(seen, [("t".into(), vec![6.0, 6.0]), ("y".into(), expected(2, 5.0))]);
    assert_eq!(network.output(0).unwrap().to_vec::<f32>().unwrap(), expected(2, 5.0));
    assert_eq!(
        network.run_layers(|layer| ControlFlow::Break(layer.operator.to_owned())),
        Ok(ControlFlow::Break("add".into()))
    );
}

#[test]
fn a_plan_with_binaries_compiles_nothing() {
    let (plain, strict) = (plan(5), LoadOptions::default().strict(true));
    // SAFETY: our own plan.
    let embedded = unsafe { Context::new().unwrap().programs().embed(&Plan::parse(&plain).unwrap()) }.unwrap();
    let context = Context::new().unwrap();
    assert!(matches!(load(&context, &plain, &strict), Err(Error::StaleBinary { .. })));
    let mut network: Network = load(&context, &embedded, &strict).unwrap();
    assert_right(&mut network, 1.0);
    assert_eq!((context.programs().built_from_source(), network.stale_binaries()), (0, 0));
}

#[test]
fn eight_threads_run_their_own_networks_on_one_queue() {
    let context = Context::new().unwrap();
    thread::scope(|scope| {
        for base in 0..8 {
            let mut network = network(&context, 257);
            scope.spawn(move || (0..100).for_each(|x| assert_right(&mut network, (100 * base + x) as f32)));
        }
    });
}

#[test]
fn what_a_plan_needs_and_the_runtime_lacks_is_named() {
    let context = Context::with_options(&bamako::ContextOptions::default().without(Capabilities::FP16)).unwrap();
    let message = |contents: Contents| {
        let mut bytes = Vec::new();
        contents.write(&mut |chunk| bytes.extend_from_slice(chunk));
        load(&context, &bytes, &LoadOptions::default()).and_then(|mut network| network.run()).unwrap_err().to_string()
    };
    let mut halves = Contents::default();
    halves.capabilities = Capabilities::FP16;
    assert_eq!(
        message(halves),
        "the device lacks a capability that is needed: FP16. Before Mesa 25.2, Rusticl offers fp16 arithmetic only \
         with RUSTICL_FEATURES=fp16 in the environment. Set that, or compile the plan in f32 or on this device"
    );

    let output = Port::new("y", Region { slot: Slot(0), info: vector(1) });
    let call = HostCall::new("divination", 1, &[], Default::default());
    let (buffers, steps) =
        ([Buffer::new(BufferKind::Output, 4)], [Step::new("layer", "host", output, Action::Host(call))]);
    let mut on_host = Contents::default();
    (on_host.buffers, on_host.steps) = (&buffers, &steps);
    assert!(message(on_host).starts_with("the host step `divination` cannot run: "));
}
