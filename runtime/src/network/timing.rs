//! Timing whole runs by the device's clock.

use std::time::Duration;

use super::Network;
use crate::{Error, Result, driver::Queue};

impl Network {
    /// Runs the steps on the present inputs, and gives for each run the time from the start of its first launch to the
    /// end of its last. No output is copied. Only those two launches have events, since events widen the gaps.
    #[doc(hidden)] // For the command.
    pub fn time_on_device(&mut self, runs: usize) -> Result<Vec<Duration>> {
        let queue = Queue::new(self.context().cl(), None, true)?;
        if !queue.timestamps {
            return Err(Error::Unavailable("a queue with timestamps"));
        }
        self.prepare_bindings()?;
        let time_one_run = |_| {
            let ends = self.pipeline.begin_on(&queue)?.enqueue_watching_ends()?;
            queue.marker()?.wait()?;
            let (Some(first), Some(last)) = (ends.first(), ends.last()) else { return Ok(Duration::ZERO) };
            Ok(Duration::from_nanos(last.ran()?.end.saturating_sub(first.ran()?.start)))
        };
        (0..runs).map(time_one_run).collect()
    }
}
