//! What networks and functions run: steps whose programs and arguments are ready.

#[cfg(feature = "kernels")]
mod host;
mod launch;
mod slots;

use std::{ops::Range, sync::Arc};

use bamako::{
    Label,
    backend::layer_labels,
    core::plan::{self, Action, Program},
};
use launch::{Bound, Launch};
use slots::Slots;

use crate::{Buffer, Context, Error, MemoryGroup, Result, driver::Current};

/// Asking for errors may wait for a driver's own thread, so launches are checked together, under this name.
const DISPATCH: &str = "glDispatchCompute";

pub(crate) struct Pipeline {
    pub context: Context,
    pub slots: Slots,
    pub steps: Vec<Step>,
    pub stale_binaries: usize,
}

pub(crate) struct Step {
    pub label: Arc<Label>,
    work: Work,
}

enum Work {
    Launch(Launch),
    #[cfg(feature = "kernels")]
    Host(Box<host::HostStep>),
}

impl Pipeline {
    /// Builds the programs, and allocates all but the inputs and outputs. The caller answers for what the shaders do.
    pub fn new(
        context: &Context,
        programs: &[Program],
        buffers: &[plan::Buffer],
        planned_steps: &[plan::Step],
        group: Option<&MemoryGroup>,
    ) -> Result<Self> {
        let gl = context.0.driver.enter()?;
        let built = context.programs().build(&gl, programs, planned_steps)?;
        let mut steps = Vec::new();
        for (step, label) in planned_steps.iter().zip(layer_labels(planned_steps)) {
            let work = match &step.action {
                Action::Launch(program, kernel) => {
                    Work::Launch(Launch::new(built.programs[*program as usize], kernel, context.driver())?)
                }
                #[cfg(feature = "kernels")]
                Action::Host(call) => Work::Host(Box::new(host::HostStep::new(call, &step.output.region)?)),
                _ => return Err(Error::Unsupported("a step that is no launch")),
            };
            steps.push(Step { label, work });
        }
        let slots = Slots::new(context, buffers, group)?;
        Ok(Self { context: context.clone(), slots, steps, stale_binaries: built.stale_binaries })
    }

    /// Queues all the steps. A profiler records them as one run under `label`.
    pub fn enqueue_all(&mut self, label: &Arc<Label>) -> Result<()> {
        let profiler = self.context.scheduler().profiler();
        let _run = profiler.as_ref().map(|profiler| profiler.open(label));
        self.enqueue(0..self.steps.len())
    }

    /// Queues some of the steps, and does not flush.
    pub fn enqueue(&mut self, steps: Range<usize>) -> Result<()> {
        let context = self.context.clone();
        let (gl, scheduler) = (context.0.driver.enter()?, context.scheduler());
        self.slots.follow_group()?;
        self.slots.buffers().try_for_each(Buffer::check_unmapped)?;
        let has_imports = self.slots.buffers().any(Buffer::is_imported);
        let meet_application = || has_imports.then(|| scheduler.barrier_with_application(&gl));
        gl.drop_errors();
        meet_application();
        let (profiler, mut bound) = (scheduler.profiler(), Bound::default());
        for index in steps {
            let Some(profiler) = &profiler else {
                self.enqueue_step(&gl, index, &mut bound)?;
                continue;
            };
            let (scope, is_launch) =
                (profiler.open(&self.steps[index].label), matches!(self.steps[index].work, Work::Launch(_)));
            if let Some(time) = scheduler.time(&gl, || self.enqueue_step(&gl, index, &mut bound))?.filter(|_| is_launch)
            {
                scope.close_after(time);
            }
        }
        meet_application();
        gl.check(DISPATCH)
    }

    fn enqueue_step(&mut self, gl: &Current, index: usize, bound: &mut Bound) -> Result<()> {
        match &mut self.steps[index].work {
            Work::Launch(launch) => launch.enqueue(gl, self.context.scheduler(), &self.slots, bound),
            #[cfg(feature = "kernels")]
            Work::Host(step) => {
                gl.check(DISPATCH)?;
                // Reading and writing a borrowed context's buffers puts back what is bound now, so `bound` still holds.
                step.run(&|region| self.slots.tensor_at(region))
            }
        }
    }
}
