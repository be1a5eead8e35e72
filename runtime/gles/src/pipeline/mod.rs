//! What networks and functions run: steps whose programs and arguments are ready.

#[cfg(feature = "kernels")]
mod host;
mod launch;
mod slots;

use std::{ops::Range, sync::Arc};

use bamako::{
    Label,
    backend::layer_labels,
    core::{
        heapless,
        plan::{self, Action, Program},
    },
};
use launch::Launch;
use slots::Slots;

use crate::{
    Buffer, Context, Error, MemoryGroup, Result,
    driver::{BufferName, Current, MAX_BUFFERS, ProgramName},
    hazards::Access,
};

pub(crate) struct Pipeline {
    pub context: Context,
    pub slots: Slots,
    pub steps: Vec<Step>,
    /// The uniform block of every dispatch, and the device's copy of them.
    blocks: Vec<u8>,
    uniforms: Buffer,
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

/// What a run has bound so far, so that it is not bound again.
#[derive(Default)]
struct Bound {
    program: Option<ProgramName>,
    buffers: [Option<BufferName>; MAX_BUFFERS],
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
        let (mut steps, mut blocks) = (Vec::new(), Vec::new());
        for (step, label) in planned_steps.iter().zip(layer_labels(planned_steps)) {
            let work = match &step.action {
                Action::Launch(program, kernel) => {
                    Work::Launch(Launch::new(built.programs[*program as usize], kernel, context.driver(), &mut blocks)?)
                }
                #[cfg(feature = "kernels")]
                Action::Host(call) => Work::Host(Box::new(host::HostStep::new(call, &step.output.region)?)),
                _ => return Err(Error::Unsupported("a step that is no launch")),
            };
            steps.push(Step { label, work });
        }
        let (slots, uniforms) = (Slots::new(context, buffers, group)?, Buffer::holding(context, &blocks)?);
        Ok(Self { context: context.clone(), slots, steps, blocks, uniforms, stale_binaries: built.stale_binaries })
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
        if self.slots.have_moved {
            self.write_offsets()?;
        }
        let has_imports = self.slots.buffers().any(Buffer::is_imported);
        let meet_application = || has_imports.then(|| scheduler.barrier_with_application(&gl));
        meet_application();
        let (profiler, mut bound) = (scheduler.profiler(), Bound::default());
        for index in steps {
            let Some(profiler) = &profiler else {
                self.enqueue_step(&gl, index, &mut bound)?;
                continue;
            };
            let (scope, is_launch) = (profiler.open(&self.steps[index].label), self.steps[index].launch().is_some());
            if let Some(time) = scheduler.time(&gl, || self.enqueue_step(&gl, index, &mut bound))?.filter(|_| is_launch)
            {
                scope.close_after(time);
            }
        }
        meet_application();
        Ok(())
    }

    fn enqueue_step(&mut self, gl: &Current, index: usize, bound: &mut Bound) -> Result<()> {
        match &mut self.steps[index].work {
            Work::Launch(launch) => dispatch(gl, launch, &self.slots, &self.uniforms, bound),
            #[cfg(feature = "kernels")]
            Work::Host(step) => {
                // Reading and writing a borrowed context's buffers puts back what is bound now, so `bound` still holds.
                step.run(&|region| self.slots.tensor_at(region))
            }
        }
    }

    /// Tells the shaders where the tensors that are bound now start.
    fn write_offsets(&mut self) -> Result<()> {
        for launch in self.steps.iter().filter_map(Step::launch) {
            for used in &launch.buffers {
                let offset = used.offset + self.slots.place(used.slot)?.1 as u32;
                for dispatch in &launch.dispatches {
                    self.blocks[dispatch.block.start + used.place..][..4].copy_from_slice(&offset.to_le_bytes());
                }
            }
        }
        self.uniforms.upload(0, &self.blocks)?;
        self.slots.have_moved = false;
        Ok(())
    }
}

impl Step {
    fn launch(&self) -> Option<&Launch> {
        match &self.work {
            Work::Launch(launch) => Some(launch),
            #[cfg(feature = "kernels")]
            Work::Host(_) => None,
        }
    }
}

fn dispatch(gl: &Current, launch: &Launch, slots: &Slots, uniforms: &Buffer, bound: &mut Bound) -> Result<()> {
    let mut accesses = heapless::Vec::<Access, MAX_BUFFERS>::new();
    for (index, used) in launch.buffers.iter().enumerate() {
        let (buffer, start) = slots.place(used.slot)?;
        if bound.buffers[index].replace(buffer.name()) != Some(buffer.name()) {
            gl.bind_storage(index, buffer.name());
        }
        if !slots.is_constant(used.slot) {
            let bytes = start + used.bytes.start..start + used.bytes.end;
            accesses.extend([Access { buffer: buffer.name().0.get(), bytes, is_written: used.is_written }]);
        }
    }
    let number = uniforms.context().scheduler().admit(gl, &accesses);
    launch.buffers.iter().try_for_each(|used| slots.place(used.slot).map(|(buffer, _)| buffer.use_in(number)))?;
    if bound.program.replace(launch.program) != Some(launch.program) {
        gl.use_program(launch.program);
    }
    launch.dispatches.iter().for_each(|piece| gl.dispatch(uniforms.name(), piece.block.clone(), piece.groups));
    Ok(())
}
