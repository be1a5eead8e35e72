//! Who waits for whom: queues that share a buffer, the host, and dropping.

use std::{
    ptr::NonNull,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
    time::Duration,
};

use bamako::{
    Buffer, Context, Error, Function, MemoryKind, Network, Priority, SchedulerOptions, Tensor,
    kernels::{Activation, Elementwise},
};
use bamako_board_tests::{Fake, fake::Device};

use crate::{common::*, context, increment, options};

/// Only a test that fails waits this long.
const FOR_EVER: Duration = Duration::from_secs(60);

fn barriers(fake: &Fake) -> u64 {
    fake.stats().count("clEnqueueBarrierWithWaitList")
}

/// A network on a queue of its own, which reads `frame`.
fn reader(context: &Context, scheduler: &SchedulerOptions, frame: &Tensor) -> Network {
    let mut network = network(&context.with_scheduler(scheduler).unwrap(), frame.info().elements());
    network.run().unwrap();
    network.bind_input(0, frame).unwrap();
    network
}

/// Runs `waiter` until it is stuck on a hung device, and then `other`, which must get through by itself.
fn gets_past(fake: &Fake, waiter: impl FnOnce() + Send, other: impl FnOnce() + Send) {
    let waits = || fake.stats().count("clWaitForEvents");
    let (before, (done, finished)) = (waits(), mpsc::channel());
    thread::scope(|scope| {
        scope.spawn(waiter);
        while waits() == before {
            thread::yield_now();
        }
        scope.spawn(move || {
            other();
            done.send(())
        });
        let outcome = finished.recv_timeout(FOR_EVER);
        fake.heal();
        assert_eq!(outcome, Ok(()));
    });
}

#[test]
fn readers_on_two_queues_follow_the_write_but_not_each_other() {
    let fake = Fake::dry(Device::g610());
    let context = context(&fake);
    let frame = Tensor::new(&context, vector(4)).unwrap();
    let priority = |priority| SchedulerOptions::default().priority(priority);
    let mut networks = [Priority::Low, Priority::High].map(|it| reader(&context, &priority(it), &frame));
    let mut writer = increment(&context, &frame).unwrap();

    let before = barriers(&fake);
    for _ in 0..5 {
        networks.iter_mut().for_each(|network| drop(network.submit().unwrap()));
    }
    assert_eq!(barriers(&fake) - before, 2, "each queue waits once, for the zeroing");
    writer.run().unwrap();
    assert_eq!(barriers(&fake) - before, 4, "a write waits for both");
    networks.iter_mut().for_each(|network| drop(network.submit().unwrap()));
    assert_eq!(barriers(&fake) - before, 6);
}

/// The slow network is on the writer's queue, between the write and the urgent read.
#[test]
fn a_reader_waits_for_the_write_alone() {
    let fake = Fake::dry(Device::g610());
    let context = Context::with_options(&options(&fake).timeout(FOR_EVER)).unwrap();
    let (frame, mut slow) = (Tensor::new(&context, vector(4)).unwrap(), network(&context, 4));
    let mut relu =
        Function::new(&context, &Elementwise::from(Activation::Relu), &[vector(4).into()], vector(4)).unwrap();
    slow.bind_input(0, &frame).unwrap();
    fake.change(|settings| settings.real_time = true);
    fake.kernel_time("increment", 10 * FOR_EVER);

    relu.enqueue(&[&frame], &frame).unwrap();
    let job = slow.submit().unwrap();
    assert_eq!((frame.read(&mut [0f32; 4]), job.is_done()), (Ok(()), Ok(false)));
}

#[test]
fn readers_on_many_queues_all_come_before_the_next_write() {
    let context = Context::new().unwrap();
    let frame = Tensor::new(&context, vector(20_000)).unwrap();
    let mut networks: Vec<_> = (0..11).map(|_| reader(&context, &SchedulerOptions::default(), &frame)).collect();
    let mut writer = increment(&context, &frame).unwrap();
    for x in 0..5 {
        let jobs: Vec<_> = networks.iter_mut().map(|network| network.submit().unwrap()).collect();
        writer.run().unwrap();
        for job in jobs {
            assert!(job.output(0).unwrap().to_vec::<f32>().unwrap() == expected(20_000, x as f32));
        }
    }
}

#[test]
fn a_thread_that_waits_to_map_blocks_no_submit() {
    let fake = Fake::dry(Device::g610());
    let context = context(&fake);
    let [frame, result] = [(); 2].map(|()| Tensor::new(&context, vector(4)).unwrap());
    let mut network = reader(&context, &SchedulerOptions::default(), &frame);
    network.bind_output(0, &result).unwrap();
    let waiters: [&(dyn Fn() + Sync); 3] =
        [&|| frame.write(&[1f32; 4]).unwrap(), &|| drop(frame.buffer().map().unwrap()), &|| {
            result.read(&mut [0f32; 4]).unwrap()
        }];
    for waiter in waiters {
        fake.stall();
        network.submit().unwrap();
        gets_past(&fake, waiter, || drop(network.submit().unwrap()));
    }
}

#[test]
fn a_reader_that_waits_for_room_blocks_no_other_reader() {
    let fake = Fake::dry(Device::g610());
    let context = context(&fake);
    let frame = Tensor::new(&context, vector(4)).unwrap();
    let mut limited = reader(&context, &SchedulerOptions::default().in_flight_limit(1), &frame);
    let mut urgent = reader(&context, &SchedulerOptions::default(), &frame);
    fake.stall();
    gets_past(&fake, || drop(limited.submit().unwrap()), || drop(urgent.submit().unwrap()));
}

#[test]
fn a_buffer_that_is_never_idle_is_still_written() {
    let fake = Fake::dry(Device::g610());
    let context = context(&fake);
    let frame = Tensor::new(&context, vector(4)).unwrap();
    let mut network = reader(&context, &SchedulerOptions::default(), &frame);
    fake.change(|settings| settings.real_time = true);
    fake.kernel_time("increment", Duration::from_millis(10));
    let (is_written, mut running) = (AtomicBool::new(false), network.submit().unwrap());
    thread::scope(|scope| {
        scope.spawn(|| is_written.store(frame.write(&[1f32; 4]).is_ok(), Ordering::Relaxed));
        for _ in (0..2000).take_while(|_| !is_written.load(Ordering::Relaxed)) {
            std::mem::replace(&mut running, network.submit().unwrap()).wait().unwrap();
        }
        assert!(is_written.load(Ordering::Relaxed));
    });
}

#[test]
fn dropping_a_tensor_waits_for_nothing_and_its_memory_is_freed_later() {
    let fake = Fake::dry(Device { svm_capabilities: 3, ..Device::g610() });
    let context = Context::with_options(&options(&fake).timeout(FOR_EVER)).unwrap();
    assert_eq!(MemoryKind::best_for(context.device()), MemoryKind::FineSvm);
    let use_and_drop = |kind| {
        let tensor = Tensor::in_buffer(&Buffer::new(&context, 16, kind).unwrap(), vector(4)).unwrap();
        increment(&context, &tensor).unwrap().enqueue().unwrap();
    };
    fake.stall();
    [MemoryKind::FineSvm, MemoryKind::CoarseSvm, MemoryKind::Host].into_iter().for_each(use_and_drop);
    assert_eq!(fake.stats().live.svm_allocations, 2);
    fake.heal();
    context.scheduler().sync().unwrap();
    assert_eq!(fake.stats().live.svm_allocations, 0);

    // A program that never waits for the device does not pile them up either.
    (0..100).for_each(|_| use_and_drop(MemoryKind::FineSvm));
    assert_eq!(fake.stats().live.svm_allocations, 0);
}

#[test]
fn dropping_an_import_waits_for_its_own_work_alone() {
    #[repr(align(4096))]
    struct Page(#[expect(dead_code, reason = "the device uses it")] [u8; 4096], Arc<()>);
    let fake = Fake::dry(Device::g610());
    let context = Context::with_options(&options(&fake).timeout(FOR_EVER)).unwrap();
    let mut slow = network(&context, 4);
    fake.change(|settings| settings.real_time = true);
    fake.kernel_time("scale", 10 * FOR_EVER);

    let mut page = Box::new(Page([0; 4096], Arc::default()));
    let owner = Arc::downgrade(&page.1);
    // SAFETY: the buffer owns the page.
    let buffer = unsafe { Buffer::import_host(&context, NonNull::from(&mut *page).cast(), 4096, page) }.unwrap();
    increment(&context, &Tensor::in_buffer(&buffer, vector(8)).unwrap()).unwrap().enqueue().unwrap();
    let job = slow.submit().unwrap();
    drop(buffer);
    assert_eq!((owner.strong_count(), job.is_done()), (0, Ok(false)));
}

#[test]
fn an_output_that_overlaps_another_port_is_refused() {
    let context = Context::new().unwrap();
    let (mut network, whole) = (network(&context, 8), Tensor::new(&context, vector(16)).unwrap());
    let [low, middle, high] = [0, 4, 8].map(|at| whole.view(whole.info().narrowed(0, at..at + 8).unwrap()).unwrap());
    network.bind_input(0, &low).unwrap();
    assert_eq!([&low, &middle].map(|output| network.bind_output(0, output)), [const { Err(Error::Overlap) }; 2]);
    network.bind_output(0, &high).unwrap();
    network.run().unwrap();

    // Halfway through a swap, the two overlap.
    network.bind_output(0, &low).unwrap();
    assert_eq!((network.run(), network.submit().map(drop)), (Err(Error::Overlap), Err(Error::Overlap)));
    network.bind_input(0, &high).unwrap();
    network.run().unwrap();
    assert_eq!(low.to_vec::<f32>().unwrap()[0], expected(1, expected(1, 0.0)[0])[0]);

    network.bind_input(0, &middle).unwrap();
    assert_eq!(network.run(), Err(Error::Overlap));
}
