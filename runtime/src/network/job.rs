use std::{fmt, sync::Arc, time::Duration};

use super::{Output, PortKey, results::Results};
use crate::{Event, Result};

/// One queued run of a network, from [`Network::submit`](super::Network::submit).
///
/// It has its own copy of the outputs, so later runs do not disturb it. Dropping it neither waits nor cancels, and the
/// run's buffers stay alive until the device is done with them. After a timeout the device still owns the buffers:
/// mapping one waits again, and a camera's frame must not be requeued before
/// [`inputs_released`](Self::inputs_released).
///
/// ```no_run
/// # fn frames(network: &mut bamako::Network, pixels: &[u8], scores: &mut [f32]) -> bamako::Result<()> {
/// network.input(0)?.write(pixels)?;
/// let job = network.submit()?;
/// // Prepare and submit the next frame here.
/// job.wait_timeout(std::time::Duration::from_millis(100))?;
/// job.output(0)?.read(scores)
/// # }
/// ```
pub struct Job {
    done: Event,
    inputs_released: Option<Event>,
    pub(super) results: Arc<Results>,
}

impl Job {
    pub(super) fn new(done: Event, inputs_released: Option<Event>, results: Arc<Results>) -> Self {
        Self { done, inputs_released, results }
    }

    /// Whether the outputs are ready. It is an error if the run failed.
    pub fn is_done(&self) -> Result<bool> {
        if self.done.is_complete()? { self.results.check().map(|_| true) } else { Ok(false) }
    }

    /// Waits for the outputs, for at most the context's timeout.
    pub fn wait(&self) -> Result<()> {
        self.done.wait()?;
        self.results.check().map(drop)
    }

    /// Waits for the outputs, for at most `timeout`. It can be called again after
    /// [`Error::Timeout`](crate::Error::Timeout).
    pub fn wait_timeout(&self, timeout: Duration) -> Result<()> {
        self.done.wait_timeout(timeout)?;
        self.results.check().map(drop)
    }

    /// The end of the run, which has a [file descriptor](Event::file_descriptor) for event loops.
    pub fn done(&self) -> &Event {
        &self.done
    }

    /// The point after the last step that reads an input. From then on, bound frames can go back to the camera.
    pub fn inputs_released(&self) -> &Event {
        self.inputs_released.as_ref().unwrap_or(&self.done)
    }

    /// An output of this run; reading waits for it. One that was bound is only in its tensor, and is an error here.
    pub fn output(&self, key: impl PortKey) -> Result<Output<'_>> {
        let index = key.find("output", &mut self.results.outputs().iter().map(|staged| &*staged.name))?;
        Ok(Output::staged(&self.results, index))
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("done", &self.done).finish_non_exhaustive()
    }
}
