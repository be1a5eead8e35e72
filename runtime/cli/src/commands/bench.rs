use std::{
    io::Write,
    num::NonZeroUsize,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use bamako::Plan;
use clap::Args;
use serde_json::json;

use super::{PlanStats, sensors};
use crate::{
    UsageError,
    arguments::{ModelArguments, Settings},
    engine::{Backend, Engine},
    workload::Workload,
};

/// A GPU's clock takes a moment to rise. Warming up ends after this long, or after as many runs as will be timed.
const WARM_UP: Duration = Duration::from_millis(200);

#[derive(Args)]
pub struct Bench {
    /// How many runs to time
    #[arg(long, value_name = "N", default_value = "50")]
    runs: NonZeroUsize,
    /// Starts this many runs a second, as a camera would, and reports the worst times and the load
    #[arg(long = "fps", value_name = "N", value_parser = period)]
    period: Option<Duration>,
    /// Also times runs by the device's clock, from the first launch to the last, without transfers
    #[arg(long)]
    device_time: bool,
    /// Prints JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelArguments,
}

impl Bench {
    pub fn execute(&self, settings: &Settings, started: Instant, out: &mut dyn Write) -> Result<()> {
        let workload = Workload::open(&self.model)?;
        let settings = &settings.calibrated(&workload.source, &self.model)?;
        let mut engine = Engine::new(&workload, settings)?;
        engine.run()?;
        let first_result = milliseconds(started.elapsed());
        let warming = Instant::now();
        for _ in (1..self.runs.get()).take_while(|_| warming.elapsed() < WARM_UP) {
            engine.run()?;
        }

        let (wall, cpu) = (Instant::now(), sensors::cpu_time());
        let (mut times, missed) = self.measure(&mut engine)?;
        let cpu_percent = 100.0 * (sensors::cpu_time() - cpu).div_duration_f64(wall.elapsed());
        times.sort();
        let [p10, median, p90, p99, max] = [0.1, 0.5, 0.9, 0.99, 1.0]
            .map(|share| milliseconds(times[((times.len() - 1) as f64 * share).round() as usize]));
        let (stats, built) = match &engine.backend {
            Backend::Device { network, plan, sizes } => {
                (PlanStats::at(&Plan::parse(plan)?, sizes), network.programs_built())
            }
            Backend::Host(graph) => (PlanStats::on_host(graph.host_steps()), 0),
        };
        let (megahertz, celsius) = (sensors::gpu_megahertz(), sensors::gpu_celsius());
        let device_time = self.device_time.then(|| self.measure_on_device(&mut engine)).transpose()?;

        if self.json {
            let mut report = json!({
                "device": engine.device_name(),
                "runs": times.len(),
                "median_ms": median,
                "p10_ms": p10,
                "p90_ms": p90,
                "first_result_ms": first_result,
                "context_ms": milliseconds(engine.context_ready - started),
                "programs_built": built,
            });
            stats.add_to(&mut report);
            if let Some(time) = device_time {
                report["device_ms"] = json!(time);
            }
            if self.period.is_some() {
                report["p99_ms"] = json!(p99);
                report["max_ms"] = json!(max);
                report["missed"] = json!(missed);
                report["cpu_percent"] = json!(cpu_percent);
                report["gpu_mhz"] = json!(megahertz);
                report["gpu_celsius"] = json!(celsius);
            }
            return Ok(writeln!(out, "{report:#}")?);
        }
        writeln!(out, "{}", engine.device_name())?;
        writeln!(out, "median {median:.3} ms, p10 {p10:.3} ms, p90 {p90:.3} ms, over {} runs", times.len())?;
        if let Some(time) = device_time {
            writeln!(out, "median {time:.3} ms on the device, from the first launch to the last")?;
        }
        writeln!(out, "first result after {first_result:.0} ms, with {built} programs built from source")?;
        writeln!(out, "{stats}")?;
        if self.period.is_some() {
            writeln!(
                out,
                "p99 {p99:.3} ms, max {max:.3} ms, {missed} runs missed their frame, {cpu_percent:.0}% of a CPU core"
            )?;
            megahertz.map(|megahertz| writeln!(out, "GPU clock {megahertz:.0} MHz")).transpose()?;
            celsius.map(|celsius| writeln!(out, "GPU temperature {celsius:.1} °C")).transpose()?;
        }
        Ok(())
    }

    /// The median, in milliseconds.
    fn measure_on_device(&self, engine: &mut Engine) -> Result<f64> {
        let Backend::Device { network, .. } = &mut engine.backend else {
            bail!(UsageError("--device-time needs an OpenCL device or one of OpenGL ES, which `host` is not"));
        };
        let mut times = network.time_on_device(self.runs.get())?;
        times.sort();
        Ok(milliseconds(times[times.len() / 2]))
    }

    /// The time of each run, and how many ended after the next frame was due.
    fn measure(&self, engine: &mut Engine) -> Result<(Vec<Duration>, usize)> {
        let (mut times, mut missed, mut due) = (Vec::new(), 0, Instant::now());
        for _ in 0..self.runs.get() {
            let start = Instant::now();
            engine.run()?;
            times.push(start.elapsed());
            let Some(period) = self.period else { continue };
            due += period;
            match due.checked_duration_since(Instant::now()) {
                Some(spare) => thread::sleep(spare),
                // A late run drops frames; it does not make the following ones hurry.
                None => (missed, due) = (missed + 1, Instant::now()),
            }
        }
        Ok((times, missed))
    }
}

fn period(fps: &str) -> Result<Duration, &'static str> {
    let fps = fps.parse::<f64>().ok().filter(|fps| (0.001..=1e6).contains(fps));
    fps.map(|fps| Duration::from_secs_f64(1.0 / fps)).ok_or("expected a number from 0.001 to 1000000")
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
