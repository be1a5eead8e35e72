//! An untuned network in fp16, as a whole and layer by layer.

use bamako::{Context, LayerTimes, Network, Plan, Profiler, SchedulerOptions, core::Quirks};
use bamako_board_tests::{Outcome, networks};
use bamako_model::{Graph, Options, Precision};
use serde_json::{Value, json};

use crate::{bench::median, suite::Finding};

const PROFILED_RUNS: usize = 3;

pub fn measure(context: &Context, graph: &Graph) -> Outcome<Finding> {
    let mut options = Options::default();
    options.precision = Precision::F16;
    let bytes = graph.plan(context, &options)?;
    let plan = Plan::parse(&bytes)?;
    let warmed_up_on = |context: &Context| -> Outcome<Network> {
        // SAFETY: the plan was just made from Bamako's own kernels.
        let mut network = unsafe { Network::load(context, &plan) }?;
        networks::feed(&mut network)?;
        network.run()?;
        Ok(network)
    };

    let mut network = warmed_up_on(context)?;
    let run_ms = median(|| network.run())?.as_secs_f64() * 1e3;
    if !network.output(0)?.to_vec::<f32>()?.iter().all(|score| score.is_finite()) {
        return Err("a score is not finite".into());
    }

    let steps = plan.steps().count();
    let profiler = Profiler::new((steps + 1) * PROFILED_RUNS);
    // A device that gives no timestamps is timed by waiting for each launch.
    let blind = context.device().quirks.contains(Quirks::PROFILING_QUEUE_HANGS);
    drop(network);
    let mut network =
        warmed_up_on(&context.with_scheduler(&SchedulerOptions::default().profiler(&profiler).synchronous(blind))?)?;
    profiler.clear();
    (0..PROFILED_RUNS).try_for_each(|_| network.run())?;
    let report = profiler.report();

    let kernels_ms = report.layers().iter().map(fastest_ms).sum::<f64>();
    let layers: Vec<_> = report.layers().iter().map(describe).collect();
    Ok(Finding::passed(format!("{run_ms:.2} ms a run; {kernels_ms:.2} ms in {steps} launches"))
        .with(json!({ "run_ms": run_ms, "kernels_ms": kernels_ms, "launches": steps, "layers": layers })))
}

fn fastest_ms(layer: &LayerTimes) -> f64 {
    layer.times.min() as f64 / 1e6
}

fn describe(layer: &LayerTimes) -> Value {
    json!({
        "name": layer.label.name,
        "operator": layer.label.operator,
        "min_ms": fastest_ms(layer),
        "operations": layer.label.operations,
        "bytes": layer.label.traffic,
    })
}
