//! The buffer behind each slot of a plan.

use bamako::{
    backend::{moved, offset_from},
    core::{
        PlanError, Slot,
        plan::{self, BufferKind, Region},
    },
};

use crate::{Buffer, Context, MemoryGroup, Result, Tensor};

pub(crate) struct Slots {
    context: Context,
    slots: Vec<Binding>,
    group: Option<MemoryGroup>,
}

struct Binding {
    kind: BufferKind,
    bytes: usize,
    /// The buffer, and where the slot's contents start in it. Inputs and outputs have none until they are bound.
    place: Option<(Buffer, usize)>,
}

impl Slots {
    /// Allocates all but the inputs and outputs.
    pub(super) fn new(context: &Context, buffers: &[plan::Buffer], group: Option<&MemoryGroup>) -> Result<Self> {
        let binding = |wanted: &plan::Buffer| {
            let buffer = match wanted.kind {
                BufferKind::Weights => Some(Buffer::holding(context, wanted.contents)?),
                BufferKind::Arena if group.is_none() => Some(Buffer::undefined(context, wanted.bytes)?),
                BufferKind::State => Some(Buffer::new(context, wanted.bytes)?),
                _ => None,
            };
            Ok(Binding { kind: wanted.kind, bytes: wanted.bytes, place: buffer.map(|buffer| (buffer, 0)) })
        };
        let slots = buffers.iter().map(binding).collect::<Result<_>>()?;
        let mut all = Self { context: context.clone(), slots, group: group.cloned() };
        all.follow_group().map(|()| all)
    }

    /// Puts `tensor` in the place of an input or an output.
    pub fn bind(&mut self, expected: &Region, tensor: &Tensor) -> Result<()> {
        self.context.check_owns(tensor.buffer().context(), "tensor")?;
        let start = offset_from(tensor.info(), &expected.info)?;
        self.slots[expected.slot.index()].place = Some((tensor.buffer().clone(), start));
        Ok(())
    }

    /// The tensor that a region of the plan is at present.
    pub fn tensor_at(&self, region: &Region) -> Result<Tensor> {
        let (buffer, start) = self.place(region.slot)?;
        Tensor::in_buffer(buffer, moved(&region.info, start)?)
    }

    /// Sets every byte of the buffers of one kind.
    pub fn fill(&self, kind: BufferKind, value: u8) -> Result<()> {
        let places = self.slots.iter().filter(|slot| slot.kind == kind).flat_map(|slot| &slot.place);
        places.into_iter().try_for_each(|(buffer, _)| buffer.fill(value))
    }

    pub(super) fn place(&self, slot: Slot) -> Result<(&Buffer, usize)> {
        let place = self.slots[slot.index()].place.as_ref().ok_or(PlanError::Malformed("slot that is no port's"))?;
        Ok((&place.0, place.1))
    }

    pub(super) fn is_constant(&self, slot: Slot) -> bool {
        self.slots[slot.index()].kind == BufferKind::Weights
    }

    pub(super) fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.slots.iter().flat_map(|slot| &slot.place).map(|(buffer, _)| buffer)
    }

    /// Takes the group's present buffers as the arena. Another member may have made them grow.
    pub(super) fn follow_group(&mut self) -> Result<()> {
        let Some(group) = &self.group else { return Ok(()) };
        for (index, slot) in self.slots.iter_mut().filter(|slot| slot.kind == BufferKind::Arena).enumerate() {
            slot.place = Some((group.reserve(&self.context, index, slot.bytes)?, 0));
        }
        Ok(())
    }
}
