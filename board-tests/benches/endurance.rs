//! Eight threads, each with its own network on one context, and then a million launches. It fails if a result differs
//! or memory grows.

use std::{thread, time::Instant};

use bamako::{Context, DeviceInfo, SchedulerOptions, core::DeviceKind};
use bamako_board_tests::{Outcome, networks, soak};
use bamako_model::Options;

const THREADS: usize = 8;
const RUNS: usize = 1000;

fn main() -> Outcome<()> {
    let context = Context::new()?;
    let DeviceInfo { name, kind, .. } = context.device();
    println!("device: {name}");
    // A processor would need a quarter of an hour for the real network.
    let (name, graph) =
        if *kind == DeviceKind::Cpu { ("small", networks::small()?) } else { ("mobilenet", networks::mobilenet()?) };
    let mut first = graph.compile(&context, &Options::default())?;
    let input = networks::feed(&mut first)?;
    first.run()?;
    let expected: Vec<f32> = first.output(0)?.to_vec()?;
    assert!(expected.iter().any(|value| value.is_normal()), "the result shows nothing");

    for own_queues in [false, true] {
        let work = || {
            let queue =
                if own_queues { context.with_scheduler(&SchedulerOptions::default())? } else { context.clone() };
            soak::repeat(&mut graph.compile(&queue, &Options::default())?, &input, &expected, RUNS)
        };
        let start = Instant::now();
        thread::scope(|scope| {
            [(); THREADS]
                .map(|()| scope.spawn(work))
                .into_iter()
                .try_for_each(|thread| thread.join().expect("no panic"))
        })?;
        let queues = if own_queues { "a queue each" } else { "one queue" };
        println!("{THREADS} threads on {queues}: {RUNS} identical results each of {name}, in {:.2?}", start.elapsed());
    }

    let soak::Soaked { launches, resident_bytes } = soak::soak(&context, 1_000_000)?;
    let kilobytes: Vec<_> = resident_bytes.iter().map(|bytes| bytes / 1000).collect();
    println!("{launches} launches with identical results; resident kB after each tenth: {kilobytes:?}");
    Ok(())
}
