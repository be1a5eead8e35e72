//! From the records of a plan to a pipeline.

use bamako_core::{
    Slot,
    plan::{self, Action, BufferKind, Named},
};

use super::{Pipeline, Step, Work, host::HostStep};
use crate::{
    Buffer, Context, Error, MemoryGroup, Result,
    driver::{BoundKernels, Kernel, Trust},
    profiler::layer_labels,
};

/// What a pipeline is made from.
pub(crate) struct Recipe<'a> {
    pub programs: &'a [plan::Program<'a>],
    pub buffers: &'a [plan::Buffer<'a>],
    pub parameters: &'a [Named<'a>],
    pub steps: &'a [plan::Step<'a>],
    /// Whether each program must come with a usable binary.
    pub strict: bool,
    pub group: Option<&'a MemoryGroup>,
    pub trust: Trust,
}

/// Gives the buffer for a slot of weights, an input or an output, unless that is bound later.
type Supply<'a> = dyn FnMut(&plan::Buffer) -> Result<Option<Buffer>> + 'a;

impl Pipeline {
    /// Builds the programs, and allocates the arena and the state.
    pub fn new(context: &Context, recipe: &Recipe, supply: &mut Supply) -> Result<Self> {
        let built = context.programs().kernels_of(recipe.programs, recipe.steps, recipe.strict, recipe.trust)?;
        let slot_bytes = &mut recipe.buffers.iter().map(|buffer| buffer.bytes);
        let mut pipeline = Self {
            context: context.clone(),
            steps: Vec::with_capacity(recipe.steps.len()),
            segments: Vec::new(),
            flow: Default::default(),
            size_values: Vec::new(),
            sized_launches: Vec::new(),
            kernels: BoundKernels::new(context.cl(), slot_bytes, recipe.parameters),
            stale_binaries: built.iter().filter(|program| program.stale).count(),
            queue: context.scheduler().queue(),
            kinds: recipe.buffers.iter().map(|buffer| buffer.kind).collect(),
            group: recipe.group.cloned(),
            claims: Vec::with_capacity(recipe.buffers.len()),
            claims_are_stale: true,
        };
        pipeline.allocate(recipe, supply)?;
        pipeline.add_steps(recipe, built.into_iter().map(|program| program.kernels.into_iter()).collect())?;
        Ok(pipeline)
    }

    fn allocate(&mut self, recipe: &Recipe, supply: &mut Supply) -> Result<()> {
        let mut pooled = 0;
        for (slot, wanted) in (0..).map(Slot).zip(recipe.buffers) {
            let buffer = match (wanted.kind, recipe.group) {
                (BufferKind::Arena, Some(group)) => {
                    pooled += 1;
                    Some(group.reserve(&self.context, pooled - 1, wanted.bytes)?)
                }
                (BufferKind::Arena, None) => Some(Buffer::undefined(&self.context, wanted.bytes)?),
                (BufferKind::State, _) => Some(Buffer::zeroed(&self.context, wanted.bytes)?),
                _ => supply(wanted)?,
            };
            buffer.map_or(Ok(()), |buffer| self.bind(slot, &buffer, 0))?;
        }
        Ok(())
    }

    /// `kernels` has, for each program, the kernels of its steps in order.
    fn add_steps(&mut self, recipe: &Recipe, mut kernels: Vec<std::vec::IntoIter<Kernel>>) -> Result<()> {
        for (step, label) in recipe.steps.iter().zip(layer_labels(recipe.steps)) {
            let work = match &step.action {
                Action::Launch(program, descriptor) => {
                    let kernel = kernels.get_mut(*program as usize).and_then(Iterator::next);
                    let kernel = kernel.ok_or_else(|| Error::not_found("program", program))?;
                    Work::Launch(self.kernels.push(kernel, descriptor, recipe.trust)?)
                }
                Action::Host(call) => Work::Host(HostStep::new(&self.context, call, &step.output.region)?),
                Action::Control(control) => {
                    self.flow.push(&self.context, *control, self.steps.len(), step.output.region)?;
                    Work::Control
                }
                _ => return Err(Error::not_found("kind of step", step.layer)),
            };
            self.steps.push(Step { label, work });
        }
        Ok(())
    }
}
