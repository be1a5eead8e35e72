//! Enqueueing a pipeline's steps.

use std::{ops::Range, sync::Arc};

use super::{Claim, Pipeline, Step, Work};
use crate::{Event, Result, driver::Queue};

/// A pipeline whose buffers are claimed. Dropping it ends the claims.
pub(crate) struct Run<'a> {
    pub pipeline: &'a mut Pipeline,
}

impl<'a> Run<'a> {
    #[inline]
    pub(super) fn begin(pipeline: &'a mut Pipeline) -> Result<Self> {
        pipeline.refresh()?;
        let run = Self { pipeline };
        let Pipeline { claims, kernels, queue, .. } = &mut *run.pipeline;
        for claim in claims {
            kernels.place(claim.slot)?.0.tracked.claim(claim.access, queue)?;
            claim.is_held = true;
        }
        Ok(run)
    }

    pub fn queue(&self) -> &Arc<Queue> {
        &self.pipeline.queue
    }

    /// Enqueues steps through the scheduler, from the first of these until the run leaves them. Returns the next one.
    #[inline]
    pub fn enqueue(&mut self, steps: Range<usize>) -> Result<usize> {
        let mut next = steps.start;
        if next == 0 {
            self.pipeline.flow.restart();
        }
        while steps.contains(&next) {
            let control = self.pipeline.flow.first_from(next).filter(|&(_, step)| step < steps.end);
            self.enqueue_straight(next..control.map_or(steps.end, |(_, step)| step))?;
            next = control.map_or(Ok(steps.end), |(index, _)| self.pipeline.pass_control(index))?;
        }
        Ok(next)
    }

    /// Enqueues steps with no control among them, and replays the segments that lie within them.
    #[inline]
    fn enqueue_straight(&mut self, steps: Range<usize>) -> Result<()> {
        let mut next = steps.start;
        for index in 0..self.pipeline.segments.len() {
            let recorded = self.pipeline.segments[index].steps.clone();
            if next <= recorded.start && recorded.end <= steps.end {
                self.enqueue_each(next..recorded.start)?;
                let Pipeline { segments, kernels, queue, .. } = &mut *self.pipeline;
                next = if segments[index].replay(kernels, queue)? { recorded.end } else { recorded.start };
            }
        }
        self.enqueue_each(next..steps.end)
    }

    #[inline]
    fn enqueue_each(&mut self, steps: Range<usize>) -> Result<()> {
        let Pipeline { context, steps: all, queue, kernels, .. } = &mut *self.pipeline;
        let scheduler = context.scheduler();
        for Step { label, work } in &mut all[steps] {
            match *work {
                Work::Launch(launch) if kernels.kernels()[launch].is_empty() => {}
                Work::Launch(launch) => scheduler
                    .launch(queue, label, |needs_event| kernels.enqueue(launch, queue, needs_event))
                    .map_err(|error| error.in_kernel(kernels.kernels()[launch].name()))?,
                Work::Control => {}
                Work::Host(ref mut step) => {
                    let _scope = scheduler.profiler().map(|profiler| profiler.open(label));
                    step.run(queue, kernels)?;
                }
            }
        }
        Ok(())
    }

    /// Enqueues every launch, past the scheduler and its profiler, and returns their events.
    pub fn enqueue_for_timing(&mut self) -> Result<Vec<Event>> {
        let Pipeline { queue, kernels, .. } = &mut *self.pipeline;
        (0..kernels.kernels().len()).filter_map(|launch| kernels.enqueue(launch, queue, true).transpose()).collect()
    }

    /// Enqueues every step, and returns the events of the first launch and the last.
    pub fn enqueue_watching_ends(&mut self) -> Result<Vec<Event>> {
        if !self.pipeline.flow.is_empty() {
            // Which launch is the last shows only after it has been enqueued, so markers stand in.
            let start = self.queue().unflushed_marker()?;
            self.enqueue(0..self.pipeline.steps.len())?;
            return Ok(vec![start, self.queue().marker()?]);
        }
        let Pipeline { steps, kernels, .. } = &*self.pipeline;
        let mut launches = steps.iter().enumerate().filter_map(|(index, step)| match step.work {
            Work::Launch(launch) if !kernels.kernels()[launch].is_empty() => Some((index, launch)),
            _ => None,
        });
        let (ends, step_count) = ([launches.next(), launches.next_back()], steps.len());
        let (mut events, mut next_step) = (Vec::new(), 0);
        for (step, launch) in ends.into_iter().flatten() {
            self.enqueue(next_step..step)?;
            events.extend(self.pipeline.kernels.enqueue(launch, &self.pipeline.queue, true)?);
            next_step = step + 1;
        }
        self.enqueue(next_step..step_count).map(|_| events)
    }

    /// Ends the claims on the inputs, which no step after `event` reads.
    pub fn release_inputs(&mut self, event: &Event) {
        self.release(|claim| claim.is_input, Some(event));
    }

    /// Ends the claims with the run's last event, so that the buffers' next users do not wait for later work.
    pub fn finish(mut self, done: &Event) {
        self.release(|_| true, Some(done));
    }

    #[inline]
    fn release(&mut self, is_wanted: impl Fn(&Claim) -> bool, event: Option<&Event>) {
        let Pipeline { claims, kernels, queue, .. } = &mut *self.pipeline;
        let mut marker = None;
        for claim in claims.iter_mut().filter(|claim| claim.is_held && is_wanted(claim)) {
            claim.is_held = false;
            let Ok((buffer, _)) = kernels.place(claim.slot) else { continue };
            if event.is_none() && marker.is_none() && buffer.tracked.needs_events() {
                marker = queue.unflushed_marker().ok();
            }
            buffer.tracked.release(claim.access, queue, event.or(marker.as_ref()));
        }
    }
}

impl Drop for Run<'_> {
    #[inline]
    fn drop(&mut self) {
        self.release(|_| true, None);
    }
}
