use std::{ops::Range, sync::Arc};

use super::{Pipeline, Role, Step, Work};
use crate::{Event, Result, driver::Queue};

/// A pipeline whose buffers are claimed.
pub(crate) struct Run<'a> {
    pub pipeline: &'a mut Pipeline,
    /// How many of its claims are held.
    pub(super) claimed: usize,
}

impl Run<'_> {
    pub fn queue(&self) -> &Arc<Queue> {
        &self.pipeline.queue
    }

    #[inline]
    pub fn enqueue(&mut self, steps: Range<usize>) -> Result<()> {
        let Pipeline { context, steps: all, queue, slots, .. } = &mut *self.pipeline;
        let scheduler = context.scheduler();
        for Step { label, work } in &mut all[steps] {
            match work {
                Work::Launch(launch) if launch.range.is_empty() => {}
                // SAFETY: the pipeline's maker vouched for the kernel, and its buffers are bound and claimed.
                Work::Launch(launch) => unsafe { scheduler.launch(queue, &launch.kernel, &launch.range, label) }
                    .map_err(|error| error.in_kernel(&launch.descriptor.entry))?,
                Work::Host(step) => {
                    let _scope = scheduler.profiler().map(|profiler| profiler.open(label));
                    step.run(queue, slots)?;
                }
            }
        }
        Ok(())
    }

    /// Ends the claims with flushed events, so that the buffers' next users do not wait for later work in the queue.
    pub fn finish(mut self, inputs_released: &Event, done: &Event) {
        self.release(|role| Some(if role == Role::Input { inputs_released } else { done }));
    }

    #[inline]
    fn release<'e>(&mut self, event: impl Fn(Role) -> Option<&'e Event>) {
        for &slot in &self.pipeline.claims[..std::mem::take(&mut self.claimed)] {
            let binding = &self.pipeline.slots[slot];
            binding.buffer.memory.release(event(binding.role));
        }
    }
}

impl Drop for Run<'_> {
    #[inline]
    fn drop(&mut self) {
        self.release(|_| None);
    }
}
