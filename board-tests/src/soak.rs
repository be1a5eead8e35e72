//! Long runs that watch results and memory.

use std::fs;

use bamako::{Context, Network, Plan};
use bamako_model::Options;

use crate::{Outcome, networks};

/// A leak of 16 bytes for each launch passes this within 320,000 launches.
const MOST_GROWTH: u64 = 4 << 20;

/// What a soak saw.
#[derive(Debug, serde::Serialize)]
pub struct Soaked {
    /// The launches in all.
    pub launches: usize,
    /// The process's resident bytes after each tenth of them.
    pub resident_bytes: Vec<u64>,
}

/// Runs a network `runs` times, and fails unless each result has the bits of `expected`.
pub fn repeat(network: &mut Network, input: &[f32], expected: &[f32], runs: usize) -> Outcome<()> {
    let mut result = expected.to_vec();
    for run in 0..runs {
        network.input(0)?.write(input)?;
        network.run()?;
        network.output(0)?.read(&mut result)?;
        if result.iter().zip(expected).any(|(a, b)| a.to_bits() != b.to_bits()) {
            return Err(format!("the result of run {run} differs from the first one").into());
        }
    }
    Ok(())
}

/// Makes at least this many launches. It fails if a result changes, or if memory grows after the first tenth.
pub fn soak(context: &Context, launches: usize) -> Outcome<Soaked> {
    let graph = networks::small()?;
    let per_run = Plan::parse(&graph.plan(context, &Options::default())?)?.steps().count();
    let mut network = graph.compile(context, &Options::default())?;
    let input = networks::feed(&mut network)?;
    network.run()?;
    let (expected, runs) = (network.output(0)?.to_vec()?, launches.div_ceil(10 * per_run));
    let tenth = |_| repeat(&mut network, &input, &expected, runs).and_then(|()| resident_bytes());
    let soaked = Soaked { launches: 10 * runs * per_run, resident_bytes: (0..10).map(tenth).collect::<Outcome<_>>()? };
    match soaked.resident_bytes[9].saturating_sub(soaked.resident_bytes[0]) {
        ..=MOST_GROWTH => Ok(soaked),
        growth => Err(format!("memory grew by {growth} bytes: {soaked:?}").into()),
    }
}

fn resident_bytes() -> Outcome<u64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    Ok(1024 * kilobytes.ok_or("the system does not report resident memory")?.trim().parse::<u64>()?)
}
