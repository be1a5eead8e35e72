use std::{
    io::{ErrorKind, Read},
    os::unix::net::UnixStream,
    thread,
    time::Duration,
};

use bamako::{Context, Error, Function, Priority, Profiler, SchedulerOptions, Tensor, cl_sys, kernels::Concat};
use bamako_board_tests::{Fake, fake::Device};

use crate::{common::*, context, increment, options, raw};

const MOMENT: Duration = Duration::from_millis(20);

#[test]
fn waits_on_a_hung_device_time_out() {
    let fake = Fake::forwarding(Device::g610());
    let context = Context::with_options(&options(&fake).timeout(MOMENT)).unwrap();
    let (mut network, tensor) = (network(&context, 3), Tensor::new(&context, vector(3)).unwrap());
    fake.stall();
    let job = network.submit().unwrap();
    let waits = [
        job.wait_timeout(MOMENT),
        job.output(0).unwrap().read(&mut [0f32; 3]),
        context.scheduler().marker().unwrap().wait_timeout(MOMENT),
        context.scheduler().sync(),
        tensor.buffer().map().map(drop),
        network.run(),
    ];
    assert_eq!(waits, [const { Err(Error::Timeout(MOMENT)) }; 6]);
    let mut descriptor = UnixStream::from(job.done().file_descriptor().unwrap());
    descriptor.set_nonblocking(true).unwrap();
    assert_eq!((descriptor.read(&mut [0]).unwrap_err().kind(), job.is_done()), (ErrorKind::WouldBlock, Ok(false)));

    fake.heal();
    job.wait().unwrap();
    assert_right(&mut network, 1.0);
    assert_eq!(tensor.to_vec::<f32>().unwrap(), [0.0; 3]);
}

#[test]
fn a_launch_fits_the_kernels_own_limit() {
    let fake = Fake::forwarding(Device::bare());
    fake.change(|settings| settings.kernel_group_limit = Some(64));
    assert_right(&mut network(&context(&fake), 1000), 1.0);
    assert!(fake.stats().launches.iter().all(|launch| launch.local == Some([64, 1, 1])));
}

#[test]
fn sixteen_tensors_are_joined_under_that_limit() {
    let fake = Fake::forwarding(Device::bare());
    fake.change(|settings| settings.kernel_group_limit = Some(64));
    let (context, values) = (context(&fake), (0..16 * 300).map(|i| i as f32).collect::<Vec<_>>());
    let parts: Vec<_> = values.chunks(300).map(|part| Tensor::from_values(&context, &[300], part).unwrap()).collect();
    let whole = Tensor::new(&context, vector(values.len())).unwrap();
    let mut concat = Function::new(&context, &Concat::new(0), &[vector(300).into(); 16], *whole.info()).unwrap();
    concat.run(&parts.iter().collect::<Vec<_>>(), &whole).unwrap();
    assert_eq!(whole.to_vec::<f32>().unwrap(), values);
}

#[test]
fn live_objects_stay_constant() {
    for scheduler in [SchedulerOptions::default(), SchedulerOptions::default().profiler(&Profiler::new(1000))] {
        let fake = Fake::dry(Device::g610());
        let mut network = network(&Context::with_options(&options(&fake).scheduler(scheduler)).unwrap(), 1);
        let mut live_after = |runs| {
            (0..runs).for_each(|_| network.run().unwrap());
            infer(&mut network, 0.0).unwrap();
            fake.stats().live
        };
        assert_eq!(live_after(2), live_after(50_000));
    }
}

#[test]
fn the_in_flight_limit_holds_across_threads() {
    let fake = Fake::dry(Device::g610());
    let context = context(&fake).with_scheduler(&SchedulerOptions::default().in_flight_limit(4)).unwrap();
    thread::scope(|scope| {
        for _ in 0..4 {
            let mut kernel = increment(&context, &Tensor::new(&context, vector(1)).unwrap()).unwrap();
            scope.spawn(move || (0..100).for_each(|_| kernel.enqueue().unwrap()));
        }
    });
    assert_eq!((fake.stats().most_in_flight, fake.stats().count("clEnqueueNDRangeKernel")), (4, 400));
}

#[test]
fn a_priority_is_passed_or_reported_as_missing() {
    let low = SchedulerOptions::default().priority(Priority::Low);
    for (device, taken, seen) in [(Device::g610(), Some(Priority::Low), &[4][..]), (Device::bare(), None, &[])] {
        let fake = Fake::dry(device);
        assert_eq!(context(&fake).with_scheduler(&low).unwrap().scheduler().priority(), taken);
        assert_eq!(fake.stats().priorities, seen);
    }
}

#[test]
fn launches_are_flushed_in_chains_or_waited_for_one_by_one() {
    let fake = Fake::dry(Device::g610());
    let calls_of = |scheduler: SchedulerOptions, call| {
        let context = context(&fake).with_scheduler(&scheduler).unwrap();
        let mut kernel = increment(&context, &Tensor::new(&context, vector(1)).unwrap()).unwrap();
        let before = fake.stats().count(call);
        (0..35).for_each(|_| kernel.enqueue().unwrap());
        fake.stats().count(call) - before
    };
    assert_eq!(calls_of(SchedulerOptions::default(), "clFlush"), 2);
    assert_eq!(calls_of(SchedulerOptions::default().chain(5), "clFlush"), 7);
    assert_eq!(calls_of(SchedulerOptions::default().synchronous(true), "clWaitForEvents"), 35);
}

#[test]
fn a_run_sets_no_argument_and_waits_once() {
    let fake = Fake::dry(Device::g610());
    let mut network = network(&context(&fake), 10);
    infer(&mut network, 0.0).unwrap();
    let before = fake.stats();
    infer(&mut network, 0.0).unwrap();
    let calls = ["clSetKernelArg", "clCreateBuffer", "clEnqueueMapBuffer", "clWaitForEvents", "clFlush"];
    assert_eq!(calls.map(|call| fake.stats().count(call) - before.count(call)), [0, 0, 0, 1, 1]);
}

#[test]
fn a_replaced_queue_is_checked_and_the_old_one_drained() {
    let context = Context::new().unwrap();
    let (mut network, stranger) = (network(&context, 100_000), Context::new().unwrap());
    let job = network.submit().unwrap();
    let replace = |owner: &Context, flags| {
        let queue = raw::new_queue(owner, flags);
        // SAFETY: the queue is live.
        let result = unsafe { context.scheduler().set_raw_queue(queue) };
        raw::release(owner, "clReleaseCommandQueue", queue);
        result.map(|()| context.scheduler().as_raw() == queue)
    };
    assert_eq!(replace(&stranger, 0), Err(Error::ForeignObject("queue")));
    assert_eq!(replace(&context, cl_sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), Err(Error::OutOfOrderQueue));
    assert_eq!((replace(&context, 0), job.is_done()), (Ok(true), Ok(true)));
    assert_right(&mut network, 2.0);
}
