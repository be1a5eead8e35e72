//! Nothing is allocated per frame. The driver's own allocations do not go through Rust's allocator.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
};

use bamako::{
    Context, Function, LoadOptions, MemoryGroup, Profiler, SchedulerOptions, Tensor,
    kernels::{Activation, Elementwise},
};

use crate::{
    common::*,
    control::{COLLATZ, steps_from},
    replay::replaying,
    transfers::LARGE,
};

struct Counting;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

// SAFETY: it only counts, and passes each call on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static COUNTING: Counting = Counting;

fn allocations_of(frame: impl FnMut(usize)) -> usize {
    let before = ALLOCATIONS.get();
    (0..20).for_each(frame);
    ALLOCATIONS.get() - before
}

#[test]
fn frames_allocate_nothing_from_the_first_on() {
    assert_eq!(allocations_of(|_| drop(std::hint::black_box(vec![0u8; 1]))), 20);
    let base = Context::new().unwrap();
    for scheduler in
        [SchedulerOptions::default(), SchedulerOptions::default().profiler(&Profiler::new(16)).in_flight_limit(2)]
    {
        let context = base.with_scheduler(&scheduler).unwrap();
        let mut network =
            load(&context, &plan(64), &LoadOptions::default().memory_group(&MemoryGroup::new(&context))).unwrap();
        let ring = [(); 3].map(|()| Tensor::new(&context, vector(64)).unwrap());
        let mut relu =
            Function::new(&context, &Elementwise::from(Activation::Relu), &[vector(64).into()], vector(64)).unwrap();
        let mut values = [0f32; 64];
        let count = allocations_of(|frame| {
            network.bind_input("x", None).unwrap();
            network.input("x").unwrap().write(&values).unwrap();
            network.run().unwrap();
            network.output("y").unwrap().read(&mut values).unwrap();

            let tensor = &ring[frame % 3];
            tensor.write(&values).unwrap();
            relu.run(&[tensor], tensor).unwrap();
            network.bind_input(0, tensor).unwrap();
            network.set_parameter("gain", &(frame as f32).to_le_bytes()).unwrap();
            network.submit().unwrap().output(0).unwrap().read(&mut values).unwrap();
        });
        assert_eq!(count, 0);
    }
}

#[test]
fn large_and_replayed_frames_allocate_nothing_either() {
    let mut network = load(&Context::new().unwrap(), &long_plan(LARGE, 2), &replaying()).unwrap();
    let mut values = vec![0f32; LARGE];
    let count = allocations_of(|_| {
        network.input(0).unwrap().write(&values).unwrap();
        network.run().unwrap();
        network.output(0).unwrap().read(&mut values).unwrap();
    });
    assert_eq!(count, 0);
}

#[test]
fn branches_and_loops_allocate_nothing() {
    let mut network = load(&Context::new().unwrap(), COLLATZ, &replaying()).unwrap();
    assert_eq!(allocations_of(|frame| assert!(steps_from(&mut network, frame as f32 + 2.0).unwrap() > 0.0)), 0);
}

#[test]
fn nor_do_frames_whose_lengths_the_data_decides() {
    let plan = include_bytes!("../fixtures/format-2-sizes.plan");
    let (mut network, mut places) =
        (load(&Context::new().unwrap(), plan, &LoadOptions::default()).unwrap(), [0i64; 12]);
    let count = allocations_of(|frame| {
        network.input(0).unwrap().write(&[0, 1, 2, 3, 4, 5].map(|bit| (frame >> bit & 1) as f32)).unwrap();
        network.run().unwrap();
        network.output(0).unwrap().read(&mut places).unwrap();
        assert_eq!(network.submit().unwrap().output(0).unwrap().shape().unwrap(), [2, frame.count_ones() as usize]);
    });
    assert_eq!(count, 0);
}

#[test]
fn nor_do_changes_of_size_and_of_stream() {
    let mut network =
        load(&Context::new().unwrap(), include_bytes!("../fixtures/format-2-state.plan"), &replaying()).unwrap();
    let (mut other, mut values) = (network.new_stream().unwrap(), [0f32; 6]);
    let count = allocations_of(|frame| {
        if frame % 5 < 2 {
            network.reset_state().unwrap();
        }
        network.input(0).unwrap().set_shape(&[frame % 3]).unwrap().write(&values[..frame % 3]).unwrap();
        network.run().unwrap();
        network.output(0).unwrap().read(&mut values).unwrap();
        network.swap_stream(&mut other).unwrap();
    });
    assert_eq!(count, 0);
}

#[test]
fn frames_on_opengl_es_allocate_nothing_either() {
    let (context, graph) = (bamako_gles::Context::new().unwrap(), bamako_board_tests::networks::small().unwrap());
    let bytes = graph.plan_for(context.device(), &Default::default()).unwrap();
    let options = bamako_gles::LoadOptions::default().memory_group(&bamako_gles::MemoryGroup::new(&context));
    // SAFETY: the plan has just been compiled.
    let mut network =
        unsafe { bamako_gles::Network::load_with(&context, &bamako::Plan::parse(&bytes).unwrap(), &options) }.unwrap();
    let [given, made] = [network.input(0), network.output(0)].map(|tensor| *tensor.unwrap().info());
    let (frame, mut result) = (vec![0.5f32; given.elements()], vec![0f32; made.elements()]);
    let ring = [(); 2].map(|()| bamako_gles::Tensor::new(&context, given).unwrap());
    let mut relu =
        bamako_gles::Function::new(&context, &Elementwise::from(Activation::Relu), &[given.into()], given).unwrap();
    let profiler = Profiler::new(16);

    let allocations = allocations_of(|index| {
        let input = &ring[index % 2];
        context.scheduler().set_profiler(Some(&profiler).filter(|_| index > 10));
        input.write(&frame).unwrap();
        relu.run(&[input], input).unwrap();
        network.bind_input(0, input).unwrap();
        network.run().unwrap();
        network.output("result").unwrap().read(&mut result).unwrap();
    });
    assert_eq!(allocations, 0);
    assert!(result.iter().any(|&value| value != 0.0));
}
