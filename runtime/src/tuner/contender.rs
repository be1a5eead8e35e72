use std::sync::Arc;

use bamako_core::{Choice, TuningMode, Variant, WorkGroup};

use crate::{
    Event, Result,
    driver::Queue,
    pipeline::{Launch, Pipeline, Work},
};

/// One variant of a layer or kernel, set up on scratch memory.
pub(super) struct Contender<'a> {
    pub variant: Variant,
    pipeline: &'a mut Pipeline,
    /// The steps that follow a choice's work-group, each with its own default.
    tunable: Vec<(usize, Option<WorkGroup>)>,
}

impl<'a> Contender<'a> {
    pub fn new(variant: Variant, pipeline: &'a mut Pipeline, is_tunable: impl Fn(usize) -> bool) -> Self {
        let default = |step: usize| Some((step, launch(pipeline, step)?.descriptor.outline.work_group));
        let tunable = (0..pipeline.steps.len()).filter(|&step| is_tunable(step)).filter_map(default).collect();
        Self { variant, pipeline, tunable }
    }

    /// The work-groups to try, besides the default. Those of the largest launch stand for all.
    pub fn work_groups(&self, mode: TuningMode) -> Vec<WorkGroup> {
        let launches = self.tunable.iter().filter_map(|&(step, default)| Some((launch(self.pipeline, step)?, default)));
        let items =
            |launch: &Launch| launch.descriptor.outline.window.items().map_or(0, |grid| WorkGroup(grid).items());
        let Some((largest, default)) = launches.max_by_key(|(launch, _)| items(launch)) else { return Vec::new() };
        mode.work_groups(&largest.descriptor.outline, largest.limits).filter(|&group| Some(group) != default).collect()
    }

    /// Sets the launches up as `choice` says.
    pub fn apply(&mut self, choice: &Choice) -> Result<()> {
        for &(step, default) in &self.tunable {
            if let Work::Launch(launch) = &mut self.pipeline.steps[step].work {
                launch.descriptor.outline.work_group = default;
                launch.descriptor.outline.apply(choice);
                launch.regroup()?;
            }
        }
        Ok(())
    }

    /// Enqueues it once, past the scheduler and its profiler, and returns the event of each launch.
    pub fn enqueue(&mut self, queue: &Arc<Queue>, choice: &Choice) -> Result<Vec<Event>> {
        self.apply(choice)?;
        let run = self.pipeline.begin_on(queue.clone())?;
        let launches = (0..run.pipeline.steps.len()).filter_map(|step| launch(run.pipeline, step));
        // SAFETY: the pipeline's maker vouched for its kernels in every work-group, and its buffers are claimed.
        let enqueue = |launch: &Launch| unsafe { queue.launch(&launch.kernel, &launch.range, true) }.transpose();
        launches.filter(|launch| !launch.range.is_empty()).filter_map(enqueue).collect()
    }
}

fn launch(pipeline: &Pipeline, step: usize) -> Option<&Launch> {
    match &pipeline.steps[step].work {
        Work::Launch(launch) => Some(launch),
        Work::Host(_) => None,
    }
}
