use std::sync::Arc;

use bamako_core::plan::{self, Action, Named};

use super::{Binding, Launch, Parameter, Pipeline, Step, Work, host::HostStep};
use crate::{Context, Error, MemoryGroup, Result, driver::Kernel, profiler::Label};

/// What a pipeline is made from.
pub(crate) struct Recipe<'a> {
    pub steps: &'a [plan::Step<'a>],
    /// For each program, the kernels of its steps, in order.
    pub kernels: Vec<Vec<Kernel>>,
    pub slots: Vec<Binding>,
    pub parameters: &'a [Named<'a>],
    pub group: Option<MemoryGroup>,
}

impl Pipeline {
    /// # Safety
    /// Each kernel must take its descriptor's arguments, and stay inside the slots' buffers in any work-group that the
    /// descriptor allows, whatever the buffers and parameters hold.
    pub unsafe fn new(context: &Context, recipe: Recipe) -> Result<Self> {
        let mut kernels: Vec<_> = recipe.kernels.into_iter().map(Vec::into_iter).collect();
        let mut steps = Vec::with_capacity(recipe.steps.len());
        for layer in recipe.steps.chunk_by(|a, b| a.layer == b.layer && a.output == b.output) {
            let label = label(layer);
            for step in layer {
                let work = match &step.action {
                    Action::Launch(program, descriptor) => {
                        let kernel = kernels.get_mut(*program as usize).and_then(Iterator::next);
                        let kernel = kernel.ok_or_else(|| Error::not_found("program", program))?;
                        // SAFETY: the caller's promise.
                        let launch = unsafe { Launch::new(kernel, descriptor) };
                        Work::Launch(launch.map_err(|error| error.in_kernel(descriptor.entry))?)
                    }
                    Action::Host(call) => Work::Host(HostStep::new(context, call, &step.output.region)?),
                    _ => return Err(Error::not_found("kind of step", step.layer)),
                };
                steps.push(Step { label: label.clone(), work });
            }
        }
        let parameter = |first: &Named| Parameter { name: first.name.into(), value: first.value.into(), changed: true };
        let mut pipeline = Self {
            context: context.clone(),
            steps,
            queue: context.scheduler().queue(),
            claims: Vec::with_capacity(recipe.slots.len()),
            slots: recipe.slots,
            parameters: recipe.parameters.iter().map(parameter).collect(),
            group: recipe.group,
            changed: true,
        };
        pipeline.refresh().map(|()| pipeline)
    }
}

fn label(layer: &[plan::Step]) -> Arc<Label> {
    let sum = |cost: fn(&plan::Step) -> u64| layer.iter().map(cost).fold(0, u64::saturating_add);
    Arc::new(Label {
        name: layer[0].layer.into(),
        operator: layer[0].operator.into(),
        operations: sum(|step| step.operations),
        traffic: sum(|step| step.traffic),
    })
}
