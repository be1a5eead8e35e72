//! Choosing whether a whole network is replayed from command buffers.
//!
//! The choice is an ordinary entry, which older releases read and never look up. Its variant has the feature `apart` if
//! the launches are faster one by one.

use std::time::{Duration, Instant};

use bamako_core::{Choice, DeviceInfo, Features, Plan, TuningMode, Variant, plan::Step};

use super::{Tuner, Tuning, timer::Deadline};
use crate::{Context, Network, Result, SchedulerOptions, kernel::fingerprint};

const KEY_START: &str = "replay of ";

/// Each way is timed this often, unless that takes longer than [`ENOUGH_TIME`].
const MOST_ROUNDS: usize = 31;
const LEAST_ROUNDS: usize = 5;
const ENOUGH_TIME: Duration = Duration::from_secs(1);

/// Replay must take less than this share of the plain time, so that noise does not choose it.
const CLEARLY_FASTER: f64 = 0.98;

impl Tuner<'_> {
    /// Whether the device could replay anything, and the tuner measures at all.
    #[doc(hidden)] // For `bamako-model`.
    pub fn can_tune_replay(&self) -> bool {
        self.mode != TuningMode::None && self.context.driver().has_command_buffers()
    }

    /// Times the plan's network, which `load` makes, with and without replay, and records which is faster. The wall
    /// clock decides, since much of what replay saves is the host's time.
    #[doc(hidden)] // For `bamako-model`.
    pub fn tune_replay(
        &mut self,
        plan: &Plan,
        load: impl FnOnce(&Context) -> Result<Network>,
        tuning: &mut Tuning,
    ) -> Result<()> {
        let (key, deadline) = (key(&plan.steps().collect::<Vec<_>>()), Deadline::after(self.budget));
        if !self.wants(tuning, &key) || deadline.has_passed() {
            return Ok(());
        }
        let mut network = load(&self.context.with_scheduler(&SchedulerOptions::default())?)?;
        network.set_replay(true);
        if network.replayed_launches() == 0 {
            return Ok(());
        }
        let replayed_answer = network.answer_from_scratch()?;
        network.set_replay(false);
        let is_right = replayed_answer == network.answer_from_scratch()?;
        let Some([plain, replayed]) = median_times(&mut network, deadline)? else { return Ok(()) };
        let replays = is_right && replayed < plain.mul_f64(CLEARLY_FASTER);
        let variant = Variant::default().with(if replays { Features::empty() } else { Features::APART });
        self.record(tuning, &key, Choice::from(variant))
    }
}

impl Tuning {
    /// Whether the tuner has found a plan of these steps faster on this device when it is replayed.
    #[doc(hidden)] // For `bamako-model`.
    pub fn prefers_replay(&self, device: &DeviceInfo, steps: &[Step]) -> bool {
        self.has_key_starting(KEY_START)
            && self.get(device, key(steps)).is_some_and(|choice| !choice.variant.has(Features::APART))
    }
}

/// It names the steps and what they compute, but no work-group, which hardly changes what a launch costs the driver.
fn key(steps: &[Step]) -> String {
    let describe = |step: &Step| {
        let info = step.output.region.info;
        let extents: Vec<_> = info.shape().iter().map(usize::to_string).collect();
        format!("{} {} {};", step.operator, extents.join("x"), info.data_type()).into_bytes()
    };
    format!("{KEY_START}{} steps {:08x}", steps.len(), fingerprint(steps.iter().flat_map(describe)))
}

/// Of a run without replay and with it, taking turns. There are none if the deadline comes first.
fn median_times(network: &mut Network, deadline: Deadline) -> Result<Option<[Duration; 2]>> {
    let (start, mut times) = (Instant::now(), [Vec::new(), Vec::new()]);
    for round in 0..MOST_ROUNDS {
        if round >= LEAST_ROUNDS && start.elapsed() > ENOUGH_TIME {
            break;
        }
        if deadline.has_passed() {
            return Ok(None);
        }
        for (replays, times) in [false, true].into_iter().zip(&mut times) {
            network.set_replay(replays);
            // A driver may put work off until a command buffer's first run.
            network.run_unchecked()?;
            let run_start = Instant::now();
            network.run_unchecked()?;
            times.push(run_start.elapsed());
        }
    }
    Ok(Some(times.map(|mut times| {
        times.sort();
        times[times.len() / 2]
    })))
}
