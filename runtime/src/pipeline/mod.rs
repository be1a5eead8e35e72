//! Steps that are ready to enqueue: the engine under networks, functions, users' kernels and the tuner.

mod build;
mod descriptor;
mod framing;
#[cfg_attr(not(feature = "kernels"), path = "no_host.rs")]
mod host;
mod launch;
mod run;

use std::sync::Arc;

use bamako_core::Slot;

pub(crate) use build::Recipe;
pub(crate) use descriptor::OwnedDescriptor;
pub(crate) use launch::Launch;
use run::Run;

use crate::{
    Buffer, Context, Error, MemoryGroup, Result, driver::Queue, memory::packing::check_length, profiler::Label,
};

/// What stands behind a slot.
pub(crate) struct Binding {
    pub buffer: Buffer,
    /// Where the slot's contents start, in bytes.
    pub offset: usize,
    pub role: Role,
    /// Whether the kernels have yet to be told.
    changed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Nothing else can reach it and nothing writes it, so it needs no claim.
    Constant,
    /// A network's input.
    Input,
    /// An arena of its own.
    Arena,
    /// The buffer with this index in the memory group.
    Pooled(usize),
    Other,
}

impl Binding {
    pub fn new(buffer: Buffer, role: Role) -> Self {
        Self { buffer, offset: 0, role, changed: true }
    }

    pub fn constant(context: &Context, contents: &[u8]) -> Result<Self> {
        // An allocator may have kept a clone of the buffer.
        let role = if context.allocator().is_some() { Role::Other } else { Role::Constant };
        Ok(Self::new(Buffer::constant(context, contents)?, role))
    }

    pub fn at(self, offset: usize) -> Self {
        Self { offset, ..self }
    }
}

pub(crate) struct Parameter {
    pub name: String,
    pub value: Vec<u8>,
    changed: bool,
}

pub(crate) struct Step {
    /// The steps of one layer share it.
    pub label: Arc<Label>,
    pub work: Work,
}

pub(crate) enum Work {
    Launch(Launch),
    Host(host::HostStep),
}

pub(crate) struct Pipeline {
    pub context: Context,
    pub steps: Vec<Step>,
    /// The queue of its latest run.
    queue: Arc<Queue>,
    slots: Vec<Binding>,
    parameters: Vec<Parameter>,
    group: Option<MemoryGroup>,
    /// One slot for each buffer that needs a claim, in the order of the buffers' addresses.
    claims: Vec<usize>,
    changed: bool,
}

impl Pipeline {
    pub fn slots(&self) -> &[Binding] {
        &self.slots
    }

    pub fn parameters(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.parameters.iter().map(|parameter| (&*parameter.name, &*parameter.value))
    }

    /// # Safety
    /// From `offset` on, the buffer must hold all that the steps touch in this slot, and be of this context.
    pub unsafe fn bind(&mut self, slot: Slot, buffer: &Buffer, offset: usize) {
        let binding = &mut self.slots[slot.index()];
        if !binding.buffer.is(buffer) || binding.offset != offset {
            *binding = Binding::new(buffer.clone(), binding.role).at(offset);
            self.changed = true;
        }
    }

    /// Sets every parameter of this name.
    pub fn set_parameter(&mut self, name: &str, value: &[u8]) -> Result<()> {
        let mut found = false;
        for parameter in self.parameters.iter_mut().filter(|parameter| parameter.name == name) {
            check_length(parameter.value.len(), value.len(), "bytes")?;
            parameter.value.copy_from_slice(value);
            (parameter.changed, self.changed, found) = (true, true, true);
        }
        if found { Ok(()) } else { Err(Error::not_found("parameter", name)) }
    }

    /// Brings the kernels' arguments up to date, and claims the buffers for the scheduler's queue.
    #[inline]
    pub fn begin(&mut self) -> Result<Run<'_>> {
        if !self.context.scheduler().is_on(&self.queue) {
            self.queue = self.context.scheduler().queue();
        }
        self.claim()
    }

    pub fn begin_on(&mut self, queue: Arc<Queue>) -> Result<Run<'_>> {
        self.queue = queue;
        self.claim()
    }

    #[inline]
    fn claim(&mut self) -> Result<Run<'_>> {
        if self.group.is_some() {
            self.follow_group();
        }
        if self.changed {
            self.refresh()?;
        }
        let mut run = Run { pipeline: self, claimed: 0 };
        while let Some(&slot) = run.pipeline.claims.get(run.claimed) {
            run.pipeline.slots[slot].buffer.memory.claim(run.queue())?;
            run.claimed += 1;
        }
        Ok(run)
    }

    pub fn follow_group(&mut self) {
        for slot in 0..self.slots.len() {
            if let (Role::Pooled(index), Some(group)) = (self.slots[slot].role, &self.group) {
                // SAFETY: a group's buffers only grow.
                unsafe { self.bind(Slot(slot as u32), &group.current(index), 0) };
            }
        }
    }

    /// After a failure the changes are still marked, so no kernel runs with an old argument.
    fn refresh(&mut self) -> Result<()> {
        for step in &mut self.steps {
            if let Work::Launch(launch) = &mut step.work {
                launch
                    .refresh(&self.slots, &self.parameters)
                    .map_err(|error| error.in_kernel(&launch.descriptor.entry))?;
            }
        }
        let address = |slot: usize| Arc::as_ptr(&self.slots[slot].buffer.memory);
        self.claims.clear();
        for slot in (0..self.slots.len()).filter(|&slot| self.slots[slot].role != Role::Constant) {
            match self.claims.binary_search_by_key(&address(slot), |&claim| address(claim)) {
                Err(place) => self.claims.insert(place, slot),
                // A buffer counts as an input only if it is nothing else.
                Ok(place) if self.slots[slot].role != Role::Input => self.claims[place] = slot,
                Ok(_) => {}
            }
        }
        self.slots.iter_mut().for_each(|binding| binding.changed = false);
        self.parameters.iter_mut().for_each(|parameter| parameter.changed = false);
        self.changed = false;
        Ok(())
    }
}
