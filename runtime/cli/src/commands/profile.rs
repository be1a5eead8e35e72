use std::{io::Write, num::NonZeroU16, path::PathBuf};

use anyhow::Result;
use bamako::{LayerTimes, Plan, Profiler, core::plan::Control};
use clap::Args;
use serde_json::{Value as Json, json};

use crate::{
    arguments::{ModelArguments, Settings},
    engine::Engine,
    workload::Workload,
};

const WARM_UP_RUNS: usize = 2;

/// Further room in the profiler for a plan with a loop.
const LOOP_EVENTS: usize = 1 << 18;

#[derive(Args)]
pub struct Profile {
    /// How many runs to record
    #[arg(long, value_name = "N", default_value = "10")]
    runs: NonZeroU16,
    /// Writes a Chrome trace, which Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Prints JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelArguments,
}

impl Profile {
    pub fn execute(&self, settings: &Settings, out: &mut dyn Write) -> Result<()> {
        let workload = Workload::open(&self.model)?;
        let settings = &settings.calibrated(&workload.source, &self.model)?;
        let mut driver = settings.driver(&workload.source)?;
        let plan = settings.plan(&workload.source, &*driver)?;
        let runs = usize::from(self.runs.get());
        let capacity = events_of(&Plan::parse(&plan)?, runs);
        let profiler = Profiler::new(capacity);
        driver.record_with(&profiler)?;
        let mut engine = Engine::on_device(&workload, &*driver, plan)?;

        (0..WARM_UP_RUNS).try_for_each(|_| engine.run())?;
        profiler.clear();
        (0..runs).try_for_each(|_| engine.run())?;
        let report = profiler.report();
        if report.events().first().is_some_and(|event| event.parent.is_some()) {
            eprintln!(
                "warning: the loops took too many turns to record; only runs within the last {capacity} events count"
            );
        }

        if let Some(path) = &self.trace {
            bamako::write_atomically(path, report.to_chrome_trace().as_bytes())?;
        }
        if self.json {
            let layers: Json = report.layers().iter().map(to_json).collect();
            return Ok(writeln!(out, "{:#}", json!({ "device": engine.device_name(), "layers": layers }))?);
        }
        Ok(writeln!(out, "{}\n{report}", engine.device_name())?)
    }
}

/// How many events to make room for. A loop's turns are not known beforehand.
fn events_of(plan: &Plan, runs: usize) -> usize {
    let has_loop = plan.steps().any(|step| step.control() == Some(Control::EndLoop));
    (plan.steps().count() + 1) * runs + if has_loop { LOOP_EVENTS } else { 0 }
}

fn to_json(layer: &LayerTimes) -> Json {
    let [min, mean, max] = [layer.times.min(), layer.times.mean(), layer.times.max()].map(|time| time as f64 / 1e6);
    json!({
        "name": layer.label.name,
        "operator": layer.label.operator,
        "min_ms": min,
        "mean_ms": mean,
        "max_ms": max,
        "share": layer.share,
        "gflops": layer.gflops(),
        "gbps": layer.gigabytes_per_second(),
        "operations": layer.label.operations,
        "bytes": layer.label.traffic,
    })
}
