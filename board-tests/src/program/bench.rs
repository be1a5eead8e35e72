//! The device's ceilings, and how near layers and networks come to them.

use std::time::{Duration, Instant};

use bamako::{
    Context, Kernel, Plan, Profiler, SchedulerOptions, Tensor, Tuner, TuningMode,
    core::{Argument, KernelDescriptor, Slot, Window, plan::Program},
};
use bamako_board_tests::{
    Outcome,
    networks::{self, Chain},
};
use bamako_model::{DataType, Graph, Options, Precision, TensorInfo};
use serde_json::json;

use crate::{
    Tune,
    suite::{Board, Finding, Test},
};

const OPERATIONS_PER_ITEM: usize = 256 * 2 * 16 * 2;

#[derive(Clone, Copy, serde::Serialize)]
pub struct Ceilings {
    /// In fp32.
    gflops: f64,
    pub gigabytes_per_second: f64,
    launch_microseconds: f64,
}

pub type Builder = fn() -> Outcome<Graph>;

const SUBJECTS: [(&str, Builder); 6] = [
    ("layers/conv 3x3, 56x56x64 to 64", || Chain::new(56, 64)?.conv(64, 3, 1)?.finish()),
    ("layers/conv 1x1, 14x14x512 to 512", || Chain::new(14, 512)?.conv(512, 1, 1)?.finish()),
    ("layers/depthwise 3x3, 112x112x32", || Chain::new(112, 32)?.depthwise(1)?.finish()),
    ("layers/fully connected, 2048 to 1000", || Chain::new(1, 2048)?.conv(1000, 1, 1)?.finish()),
    ("networks/mobilenet", networks::mobilenet),
    ("networks/detector", networks::detector),
];

pub fn tests(tune: Tune) -> Vec<Test> {
    let mode = match tune {
        Tune::None => TuningMode::None,
        Tune::Rapid => TuningMode::Rapid,
        Tune::Normal => TuningMode::Normal,
        Tune::Exhaustive => TuningMode::Exhaustive,
    };
    let mut tests = vec![Test::new("bench/ceilings", show_ceilings).alone()];
    for (name, build) in SUBJECTS {
        for (suffix, precision) in [("f32", Precision::F32), ("f16", Precision::F16)] {
            let body = move |board: &Board| measure(board, &build()?, precision, mode);
            tests.push(Test::new(format!("bench/{name} in {suffix}"), body).alone());
        }
    }
    tests.extend(crate::weights::tests(mode));
    tests
}

fn show_ceilings(board: &Board) -> Outcome<Finding> {
    let ceilings @ Ceilings { gflops, gigabytes_per_second, launch_microseconds } = ceilings(board)?;
    let summary = format!("{gflops:.1} GFLOP/s, {gigabytes_per_second:.1} GB/s, {launch_microseconds:.1} us a launch");
    Ok(Finding::passed(summary).with(json!(ceilings)))
}

pub fn ceilings(Board { context, ceilings, .. }: &Board) -> Outcome<Ceilings> {
    if let Some(&known) = ceilings.get() {
        return Ok(known);
    }
    // Larger than any cache, so that the copy measures memory.
    let vectors = context.device().max_allocation.min(256 << 20) / 16;
    let data = Tensor::new(context, TensorInfo::new(&[vectors, 4], DataType::F32)?)?;
    let launch = |entry, items: usize, batch: u32| -> Outcome<f64> {
        let mut descriptor = KernelDescriptor::new(entry, Window::grid([items, 1, 1])?);
        descriptor.push(Argument::Buffer(Slot(0)))?;
        let program = Program::new(include_str!("ceilings.cl"), "-cl-mad-enable");
        // SAFETY: each kernel takes one buffer, and touches at most two vectors for each work-item.
        let mut kernel = unsafe { Kernel::new(context, &program, &descriptor, &[&data], &[]) }?;
        let time = median(|| (0..batch).try_for_each(|_| kernel.enqueue()).and_then(|()| context.scheduler().sync()))?;
        Ok(time.as_secs_f64() / f64::from(batch))
    };
    let mut items = 1 << 12;
    let mut seconds = launch("arithmetic", items, 4)?;
    while seconds < 5e-3 && 8 * items <= vectors {
        items *= 4;
        seconds = launch("arithmetic", items, 4)?;
    }
    let measured = Ceilings {
        gflops: (items as f64 * OPERATIONS_PER_ITEM as f64) / seconds / 1e9,
        gigabytes_per_second: (16 * vectors) as f64 / launch("copy", vectors / 2, 4)? / 1e9,
        launch_microseconds: launch("copy", 1, 200)? * 1e6,
    };
    Ok(*ceilings.get_or_init(|| measured))
}

/// A layer's floor is the longest of its arithmetic at the fp32 peak, its traffic, and one launch.
fn measure(board: &Board, graph: &Graph, precision: Precision, mode: TuningMode) -> Outcome<Finding> {
    let (context, ceilings, mut options) = (&board.context, ceilings(board)?, Options::default());
    options.precision = precision;
    let plan = graph.plan(context, &options)?;
    let floors = Plan::parse(&plan)?.steps().map(|step| {
        let busy = (step.operations as f64 / ceilings.gflops).max(step.traffic as f64 / ceilings.gigabytes_per_second);
        (busy / 1e6).max(ceilings.launch_microseconds / 1e3)
    });
    let floor: f64 = floors.sum();
    let (wall, device) = time(context, graph, &options)?;
    let mut summary = format!("{device:.3} ms of kernels, {:.2} times the floor; {wall:.3} ms a run", device / floor);
    let mut data = json!({ "floor_ms": floor, "kernels_ms": device, "run_ms": wall });
    if mode != TuningMode::None {
        graph.tune(&mut Tuner::new(context, mode).budget(Duration::from_secs(300)), &mut options)?;
        let (wall, device) = time(context, graph, &options)?;
        summary += &format!("; tuned {device:.3} ms, {:.2} times the floor", device / floor);
        (data["tuned_kernels_ms"], data["tuned_run_ms"]) = (json!(device), json!(wall));
        data["tuning"] = json!(options.tuning.to_string());
    }
    Ok(Finding::passed(summary).with(data))
}

/// The milliseconds of a run by the wall clock, and those of its kernels by the profiler.
pub fn time(context: &Context, graph: &Graph, options: &Options) -> Outcome<(f64, f64)> {
    let profiler = Profiler::new(1 << 14);
    let run_on = |context: &Context| -> Outcome<Duration> {
        let mut network = graph.compile(context, options)?;
        networks::feed(&mut network)?;
        network.run()?;
        profiler.clear();
        median(|| network.run())
    };
    let wall = run_on(context)?;
    // A device that gives no timestamps is timed by waiting for each launch.
    let blind = context.device().quirks.contains(bamako::core::Quirks::PROFILING_QUEUE_HANGS);
    run_on(&context.with_scheduler(&SchedulerOptions::default().profiler(&profiler).synchronous(blind))?)?;
    let nanoseconds: u64 = profiler.report().layers().iter().map(|layer| layer.times.mean()).sum();
    Ok((wall.as_secs_f64() * 1e3, nanoseconds as f64 / 1e6))
}

/// Of at least 5 calls, and of as many as fit in a fifth of a second.
pub fn median(mut call: impl FnMut() -> bamako::Result<()>) -> Outcome<Duration> {
    let (mut times, first) = (Vec::new(), Instant::now());
    while times.len() < 5 || first.elapsed() < Duration::from_millis(200) {
        let start = Instant::now();
        call()?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2])
}
