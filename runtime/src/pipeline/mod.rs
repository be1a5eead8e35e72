//! Steps that are ready to enqueue: the engine under networks, functions, users' kernels and the tuner.
//!
//! A [`Pipeline`] is made from the records of a plan. It has the kernels with their arguments set, and a buffer for
//! each slot. A slot's kind says what the steps do with it: they only read weights and inputs, and may write the rest.
//! [`Pipeline::begin`] claims the buffers accordingly, and the [`Run`] that it gives enqueues steps.

mod build;
mod control;
mod framing;
#[cfg_attr(not(feature = "kernels"), path = "no_host.rs")]
mod host;
mod replay;
mod run;
mod sizes;

use std::sync::Arc;

use bamako_core::{Slot, plan::BufferKind};

pub(crate) use build::Recipe;
use run::Run;

use crate::{
    Buffer, Context, MemoryGroup, Result,
    driver::{BoundKernels, Queue},
    memory::Access,
    profiler::Label,
};

pub(crate) struct Pipeline {
    pub context: Context,
    pub steps: Vec<Step>,
    /// The stretches of steps that are replayed from command buffers, in order.
    segments: Vec<replay::Segment>,
    flow: control::ControlFlow,
    /// The present value of each term of the plan's table of sizes.
    pub size_values: Vec<i64>,
    /// The launches that follow those, in order.
    sized_launches: Vec<sizes::SizedLaunch>,
    /// Slots are bound only through [`Pipeline::bind`], which keeps the claims in step.
    kernels: BoundKernels<Buffer>,
    /// How many of its programs came with a binary that this driver cannot use.
    pub stale_binaries: usize,
    /// The queue of its latest run.
    queue: Arc<Queue>,
    /// What each slot is for.
    kinds: Vec<BufferKind>,
    /// Where its arena comes from, unless that is its own. The n-th slot of that kind is the group's n-th buffer.
    group: Option<MemoryGroup>,
    /// One for each buffer that needs it, in the order of the buffers' addresses.
    claims: Vec<Claim>,
    claims_are_stale: bool,
}

pub(crate) struct Step {
    /// The steps of one layer share it.
    pub label: Arc<Label>,
    work: Work,
}

enum Work {
    /// The kernel with this index.
    Launch(usize),
    Host(host::HostStep),
    /// One of those in `flow`.
    Control,
}

struct Claim {
    /// One of the slots that the buffer is in.
    slot: Slot,
    access: Access,
    /// Whether it is nothing but an input.
    is_input: bool,
    is_held: bool,
}

impl Pipeline {
    /// Its launches, slots and parameters.
    pub fn kernels(&self) -> &BoundKernels<Buffer> {
        &self.kernels
    }

    /// Puts a buffer in a slot, from `offset` on. It must be of this context, and large enough.
    pub fn bind(&mut self, slot: Slot, buffer: &Buffer, offset: usize) -> Result<()> {
        self.claims_are_stale |= self.kernels.bind(slot, buffer, offset)?;
        Ok(())
    }

    /// The slots of one kind.
    pub fn slots(&self, kind: BufferKind) -> impl Iterator<Item = Slot> {
        slots_of(&self.kinds, kind)
    }

    /// Exchanges the buffers in the slots of one kind with `others`.
    pub fn swap_buffers(&mut self, kind: BufferKind, others: &mut [Buffer]) -> Result<()> {
        for (slot, other) in slots_of(&self.kinds, kind).zip(others) {
            let own = self.kernels.place(slot)?.0.clone();
            self.claims_are_stale |= self.kernels.bind(slot, other, 0)?;
            *other = own;
        }
        Ok(())
    }

    pub fn set_parameter(&mut self, name: &str, value: &[u8]) -> Result<()> {
        self.kernels.set_parameter(name, value)
    }

    /// Gives a launch, counted from 0, another work-group and batch modifier.
    pub fn regroup(&mut self, launch: usize, group: Option<bamako_core::WorkGroup>, modifier: i8) -> Result<()> {
        self.kernels.regroup(launch, group, modifier)
    }

    /// Queues work on `queue` that sets every byte in the buffers of one kind.
    pub fn fill(&mut self, kind: BufferKind, value: u8, queue: &Arc<Queue>) -> Result<()> {
        self.follow_group()?;
        slots_of(&self.kinds, kind).try_for_each(|slot| self.kernels.place(slot)?.0.fill_on(queue, value))
    }

    /// Brings the kernels' arguments up to date, and claims the buffers for the scheduler's queue.
    #[inline]
    pub fn begin(&mut self) -> Result<Run<'_>> {
        if !self.context.scheduler().is_on(&self.queue) {
            self.queue = self.context.scheduler().queue();
        }
        Run::begin(self)
    }

    /// The same for another queue.
    pub fn begin_on(&mut self, queue: &Arc<Queue>) -> Result<Run<'_>> {
        self.queue = queue.clone();
        Run::begin(self)
    }

    /// Catches up with all that has changed since the last run. Every slot must be bound.
    #[inline]
    pub fn refresh(&mut self) -> Result<()> {
        self.follow_group()?;
        if self.claims_are_stale {
            self.list_claims()?;
        }
        self.kernels.refresh()
    }

    /// A group's buffers are replaced when a new member makes them grow.
    #[inline]
    fn follow_group(&mut self) -> Result<()> {
        let Some(group) = &self.group else { return Ok(()) };
        for (index, slot) in slots_of(&self.kinds, BufferKind::Arena).enumerate() {
            self.claims_are_stale |= self.kernels.bind(slot, &group.current(index), 0)?;
        }
        Ok(())
    }

    fn list_claims(&mut self) -> Result<()> {
        let address = |slot: Slot| self.kernels.place(slot).map(|(buffer, _)| Arc::as_ptr(&buffer.tracked));
        self.claims.clear();
        for (slot, &kind) in (0..).map(Slot).zip(&self.kinds) {
            let access = match kind {
                // Nothing writes weights, and only an allocator can have kept a way to reach them.
                BufferKind::Weights if self.context.allocator().is_none() => continue,
                BufferKind::Weights | BufferKind::Input => Access::Read,
                _ => Access::Write,
            };
            let claim = Claim { slot, access, is_input: kind == BufferKind::Input, is_held: false };
            match self.claims.binary_search_by_key(&Some(address(slot)?), |claim| address(claim.slot).ok()) {
                Ok(known) => self.claims[known].merge(&claim),
                Err(place) => self.claims.insert(place, claim),
            }
        }
        self.claims_are_stale = false;
        Ok(())
    }
}

impl Claim {
    /// Also stands for another slot that holds the same buffer.
    fn merge(&mut self, other: &Self) {
        self.is_input &= other.is_input;
        if other.access == Access::Write {
            self.access = Access::Write;
        }
    }
}

fn slots_of(kinds: &[BufferKind], wanted: BufferKind) -> impl Iterator<Item = Slot> {
    (0..).map(Slot).zip(kinds).filter(move |&(_, &kind)| kind == wanted).map(|(slot, _)| slot)
}
