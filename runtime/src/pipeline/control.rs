//! Following a plan's branches and loops.
//!
//! OpenCL has no conditional launch, so the host decides: it waits for a condition's byte, and enqueues only the steps
//! that follow from it. A loop of a fixed length has no condition, and is just enqueued again and again.

use std::sync::Arc;

use bamako_core::plan::{Control, OpenLoops, Region, TurnLimit};

use super::Pipeline;
use crate::{
    Buffer, Context, Error, Result,
    driver::{BoundKernels, HoldsMemory, Queue, Staging},
};

#[derive(Default)]
pub(super) struct ControlFlow {
    controls: Vec<Control>,
    /// For each control, the index of its step, and where its condition is.
    sites: Vec<(usize, Region)>,
    open_loops: OpenLoops,
    /// Receives each condition. It exists only if there is one.
    condition: Option<Staging>,
}

impl ControlFlow {
    pub fn push(&mut self, context: &Context, control: Control, step: usize, condition: Region) -> Result<()> {
        if control.waits() && self.condition.is_none() {
            self.condition = Some(Staging::new(context.mapping_queue(), 1)?);
        }
        self.controls.push(control);
        self.sites.push((step, condition));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.controls.is_empty()
    }

    /// Forgets the loops of a run that ended early.
    pub fn restart(&mut self) {
        self.open_loops = OpenLoops::default();
    }

    /// The first control from this step on: its index, and that of its step.
    pub fn first_from(&self, step: usize) -> Option<(usize, usize)> {
        let index = self.sites.partition_point(|&(at, _)| at < step);
        self.sites.get(index).map(|&(at, _)| (index, at))
    }

    fn read(&mut self, index: usize, queue: &Arc<Queue>, kernels: &BoundKernels<Buffer>) -> Result<bool> {
        let Some(staging) = &mut self.condition else { return Ok(false) };
        let Region { slot, info } = &self.sites[index].1;
        let (buffer, offset) = kernels.place(*slot)?;
        staging.download(queue, buffer.memory(), offset + info.offset())?;
        Ok(staging.bytes()? != [0])
    }
}

impl Pipeline {
    /// Carries out the control with this index, and returns the step that comes next.
    pub(super) fn pass_control(&mut self, index: usize) -> Result<usize> {
        let Self { context, steps, flow, queue, kernels, size_values, .. } = self;
        let label = &steps[flow.sites[index].0].label;
        let holds = flow.controls[index].holds_for(size_values)
            || flow.controls[index].waits() && {
                let _scope = context.scheduler().profiler().map(|profiler| profiler.open(label));
                flow.read(index, queue, kernels)?
            };
        match flow.open_loops.pass(&flow.controls, index, holds) {
            Ok(behind) => Ok(flow.sites[behind].0 + 1),
            Err(TurnLimit(limit)) => Err(Error::TooManyTurns { layer: label.name.to_string(), limit }),
        }
    }
}
