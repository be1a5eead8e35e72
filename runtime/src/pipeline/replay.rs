//! Replaying launches from command buffers.
//!
//! A command buffer captures its kernels' arguments. So only launches that name no input, output, state, parameter or
//! run-time size are recorded, and a new frame, binding or crop costs no new recording. Each stretch of such launches is a *segment*, and
//! the steps between segments are enqueued one by one. So is a segment itself whenever its command buffer cannot be
//! used, which makes replay a matter of speed alone. A control is no launch, so no segment reaches into or out of a branch
//! or a loop.

use std::{mem, ops::Range, sync::Arc};

use bamako_core::{Argument, plan::BufferKind};

use super::{Pipeline, Step, Work};
use crate::{
    Buffer, Result, Scheduler,
    driver::{BoundKernels, Queue, Recording},
    queued::{QueuedWork, Retired},
};

/// A single launch is one call to the driver either way.
const LEAST_LAUNCHES: usize = 2;

pub(super) struct Segment {
    pub steps: Range<usize>,
    launches: Range<usize>,
    /// There is none if the driver has refused to make it.
    recording: Option<Recording>,
    scheduler: Scheduler,
}

impl Pipeline {
    /// Records every segment, or with `false` forgets them. Every slot must be bound.
    pub fn set_replay(&mut self, replays: bool) {
        self.segments.clear();
        if !replays || !self.context.scheduler().allows_replay() || !self.context.driver().has_command_buffers() {
            return;
        }
        let launches: Vec<_> = self.steps.iter().map(|step| self.recordable_launch(step)).collect();
        let mut next_step = 0;
        for stretch in launches.chunk_by(|a, b| a.is_some() == b.is_some()) {
            let steps = next_step..next_step + stretch.len();
            next_step = steps.end;
            let Some(first) = stretch[0].filter(|_| stretch.len() >= LEAST_LAUNCHES) else { continue };
            let (launches, scheduler) = (first..first + stretch.len(), self.context.scheduler().clone());
            let recording = self.kernels.record(launches.clone(), &scheduler.queue()).ok();
            self.segments.push(Segment { steps, launches, recording, scheduler });
        }
    }

    /// How many of its launches are in command buffers.
    pub fn recorded_launches(&self) -> usize {
        self.segments.iter().filter(|segment| segment.recording.is_some()).map(|segment| segment.launches.len()).sum()
    }

    /// The step's launch, if it has one whose arguments the application cannot change.
    fn recordable_launch(&self, step: &Step) -> Option<usize> {
        let Work::Launch(launch) = step.work else { return None };
        let can_change = |argument: &Argument| match *argument {
            Argument::Buffer(slot) | Argument::Offset(slot, _) => {
                matches!(self.kinds.get(slot.index()), Some(BufferKind::Input | BufferKind::Output | BufferKind::State))
            }
            Argument::Parameter(_) => true,
            _ => false,
        };
        let kernel = &self.kernels.kernels()[launch];
        let is_fixed = self.sized_launches.binary_search_by_key(&launch, |sized| sized.launch).is_err();
        (is_fixed && !kernel.is_empty() && !kernel.descriptor().arguments.iter().any(can_change)).then_some(launch)
    }
}

impl Segment {
    /// Enqueues its launches as one command, if it can. Returns whether it did.
    pub fn replay(&mut self, kernels: &mut BoundKernels<Buffer>, queue: &Arc<Queue>) -> Result<bool> {
        if !self.scheduler.is_on(queue) {
            return Ok(false);
        }
        // The scheduler's queue has been replaced, or a memory group has grown.
        if self.recording.as_ref().is_some_and(|recording| !kernels.is_current(recording, queue)) {
            let stale = mem::replace(&mut self.recording, kernels.record(self.launches.clone(), queue).ok());
            self.retire(stale);
        }
        let Some(recording) = &mut self.recording else { return Ok(false) };
        let is_enqueued = kernels.replay(recording)?;
        if is_enqueued {
            self.scheduler.count_launches(queue, self.launches.len())?;
        }
        Ok(is_enqueued)
    }

    /// Has a recording freed once its last run is over, without waiting for that.
    fn retire(&self, recording: Option<Recording>) {
        let Some(recording) = recording else { return };
        let Some(end) = recording.commands().last_run() else { return };
        let work = QueuedWork { queue: recording.commands().queue().clone(), event: end.try_clone().ok() };
        self.scheduler.deferred_frees().add(Retired::new(Box::new(recording), vec![work]));
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        let recording = self.recording.take();
        self.retire(recording);
    }
}
