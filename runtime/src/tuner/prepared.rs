//! One variant of a layer or kernel, ready to be tried in any work-groups.

use std::sync::Arc;

use bamako_core::{Choice, TuningMode, Variant, WorkGroup, plan::BufferKind};

use crate::{
    Event, Result,
    driver::{BoundKernel, Queue},
    pipeline::Pipeline,
};

pub(super) struct PreparedVariant<'a> {
    pub variant: Variant,
    pipeline: &'a mut Pipeline,
    /// The untuned work-group of each launch.
    defaults: Vec<Option<WorkGroup>>,
}

impl<'a> PreparedVariant<'a> {
    pub fn new(variant: Variant, pipeline: &'a mut Pipeline) -> Self {
        let defaults = pipeline.kernels().kernels().iter().map(|kernel| kernel.descriptor().work_group).collect();
        Self { variant, pipeline, defaults }
    }

    /// How many of its launches can have a work-group of their own. Any further ones follow the last of these.
    pub fn tunable_launches(&self) -> usize {
        self.defaults.len().min(Choice::OWN_GROUPS)
    }

    /// The tunable launch with the most work-items.
    pub fn largest_launch(&self) -> usize {
        self.largest_from(0).min(Choice::OWN_GROUPS - 1)
    }

    /// `choice` in each other work-group that `mode` tries for one tunable launch.
    pub fn vary(&self, choice: Choice, launch: usize, mode: TuningMode) -> Vec<Choice> {
        // Where several launches follow one work-group, the largest stands for all.
        let leader = if launch + 1 == Choice::OWN_GROUPS { self.largest_from(launch) } else { launch };
        let kernel = &self.pipeline.kernels().kernels()[leader];
        let mut groups: Vec<_> = (0..self.tunable_launches()).map(|launch| choice.work_group_of(launch)).collect();
        let others = mode.work_groups(kernel.descriptor(), kernel.limits());
        let with_group = |group| {
            groups[launch] = Some(group);
            choice.with_work_groups(&groups)
        };
        others.filter(|&group| Some(group) != self.defaults[leader]).map(with_group).collect()
    }

    /// Sets the launches up as `choice` says.
    pub fn apply(&mut self, choice: &Choice) -> Result<()> {
        for (launch, &default) in self.defaults.iter().enumerate() {
            self.pipeline.regroup(launch, choice.work_group_of(launch).or(default), choice.batch_modifier)?;
        }
        Ok(())
    }

    /// Clears its state, and makes its scratch NaN, so that no earlier trial shows in the next answer.
    pub fn reset(&mut self, queue: &Arc<Queue>) -> Result<()> {
        self.pipeline.fill(BufferKind::State, 0, queue)?;
        self.pipeline.fill(BufferKind::Arena, 0xff, queue)
    }

    /// Enqueues it once, and returns the event of each launch.
    pub fn enqueue(&mut self, queue: &Arc<Queue>, choice: &Choice) -> Result<Vec<Event>> {
        self.apply(choice)?;
        self.pipeline.begin_on(queue)?.enqueue_for_timing()
    }

    fn largest_from(&self, first: usize) -> usize {
        let items = |kernel: &BoundKernel| kernel.descriptor().window.items().map_or(0, |grid| WorkGroup(grid).items());
        let launches = self.pipeline.kernels().kernels().iter().enumerate().skip(first);
        launches.max_by_key(|(_, kernel)| items(kernel)).map_or(first, |(launch, _)| launch)
    }
}
