//! Timing candidates on the device.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use bamako_core::{Choice, Quirks};
use cl_sys::{CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE, CL_OUT_OF_RESOURCES};

use super::prepared::PreparedVariant;
use crate::{Context, Error, Event, Result, driver::Queue};

/// Device time between two looks at the deadline.
const BATCH_NANOSECONDS: u64 = 5_000_000;

/// When to stop, if ever.
#[derive(Clone, Copy)]
pub(super) struct Deadline(Option<Instant>);

impl Deadline {
    pub fn after(budget: Option<Duration>) -> Self {
        Self(budget.and_then(|budget| Instant::now().checked_add(budget)))
    }

    pub fn has_passed(self) -> bool {
        self.0.is_some_and(|end| Instant::now() >= end)
    }

    /// The end of this fraction of the time that is left.
    pub fn share(self, fraction: f64) -> Self {
        Self::after(self.0.map(|end| end.saturating_duration_since(Instant::now()).mul_f64(fraction.min(1.0))))
    }
}

/// One way to run a variant, and its times so far.
#[derive(Clone)]
pub(super) struct Candidate {
    /// Its index among the prepared variants.
    pub variant: usize,
    pub choice: Choice,
    /// Nanoseconds, sorted.
    pub times: Vec<u64>,
    /// The driver would not launch it.
    refused: bool,
}

impl Candidate {
    pub fn new(variant: usize, choice: Choice) -> Self {
        Self { variant, choice, times: Vec::new(), refused: false }
    }

    /// The mean of the middle half, which neither an outlier nor a coarse clock upsets. With no times, the worst there
    /// is.
    pub fn typical(&self) -> u64 {
        let (fastest, slowest) = (self.times.len() / 4, (self.times.len() + 2) / 4);
        let middle = &self.times[fastest..self.times.len() - slowest];
        middle.iter().sum::<u64>().checked_div(middle.len() as u64).filter(|_| !self.refused).unwrap_or(u64::MAX)
    }

    fn record(&mut self, nanoseconds: u64) {
        self.times.insert(self.times.partition_point(|&time| time < nanoseconds), nanoseconds);
    }
}

/// Times candidates on a queue of its own.
pub(super) struct Timer {
    pub queue: Arc<Queue>,
    /// The most trials between two waits.
    batch: usize,
}

impl Timer {
    pub fn new(context: &Context) -> Result<Self> {
        let queue = Queue::new(context.cl(), None, true)?;
        let leaks = context.device().quirks.contains(Quirks::PROFILED_LAUNCHES_LEAK);
        let most = if leaks { 8 } else { 64 };
        Ok(Self { batch: if queue.timestamps { most } else { 1 }, queue })
    }

    /// Times each candidate `repeats` more times, taking turns, so that a drifting clock speed favours none.
    pub fn measure(
        &self,
        variants: &mut [PreparedVariant],
        candidates: &mut [Candidate],
        repeats: usize,
        deadline: Deadline,
    ) -> Result<()> {
        let count = candidates.len();
        let mut turns = (0..count * repeats).map(|turn| turn % count).peekable();
        let mut batch = 1;
        while turns.peek().is_some() && !deadline.has_passed() {
            let (start, mut trials) = (Instant::now(), Vec::<(usize, Vec<Event>)>::new());
            for index in turns.by_ref().take(batch) {
                let candidate = &mut candidates[index];
                match variants[candidate.variant].enqueue(&self.queue, &candidate.choice) {
                    Err(error) if is_refusal(&error) => candidate.refused = true,
                    events => trials.push((index, events?)),
                }
            }
            self.queue.marker()?.wait_expecting(self.queue.context.timeout, Some(Duration::ZERO))?;
            let mut longest = 1;
            for (index, events) in trials {
                let nanoseconds =
                    if self.queue.timestamps { device_time(&events)? } else { start.elapsed().as_nanos() as u64 };
                candidates[index].record(nanoseconds);
                longest = longest.max(nanoseconds);
            }
            batch = (BATCH_NANOSECONDS / longest).clamp(1, self.batch as u64) as usize;
        }
        Ok(())
    }
}

/// Whether the driver objects to one kernel or work-group, rather than being in trouble.
pub(super) fn is_refusal(error: &Error) -> bool {
    match error {
        Error::Driver { call: "clEnqueueNDRangeKernel", code } => {
            [CL_OUT_OF_RESOURCES, CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE].contains(code)
        }
        Error::Kernel { cause, .. } => is_refusal(cause),
        other => matches!(other, Error::Build { .. } | Error::Launch(_)),
    }
}

/// From the start of the first launch to the end of the last, since the gaps between launches are a variant's cost too.
fn device_time(launches: &[Event]) -> Result<u64> {
    let ran = match launches {
        [] => 0..0,
        [only] => only.ran()?,
        [first, .., last] => first.ran()?.start..last.ran()?.end,
    };
    // A clock that wraps or runs backwards gives a useless time, not an overflow.
    Ok(ran.end.wrapping_sub(ran.start).min(1 << 40))
}
