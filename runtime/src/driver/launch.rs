//! Kernels together with their arguments, which is what makes launching them safe.
//!
//! A `cl_kernel` does not keep its buffers alive, and the driver believes whatever it is told about an argument. So
//! [`BoundKernels`] owns the kernels and the buffers together. It takes only a buffer that is large enough for its
//! slot and a work-group that the descriptor allows, and it brings every argument up to date before a launch.

use std::{ops::Range, sync::Arc};

use bamako_core::{Argument, GroupLimits, Grouping, KernelDescriptor, LaunchRange, Slot, WorkGroup, plan::Named};

use super::{ClContext, CommandBuffer, Event, Kernel, Memory, Queue, Raw, Trust};
use crate::{Error, Result, error::check_length};

/// A handle that keeps a buffer alive.
pub(crate) trait HoldsMemory: Clone {
    fn memory(&self) -> &Memory;
}

/// Kernels, and the slots and parameters that their arguments name.
pub(crate) struct BoundKernels<B> {
    context: Arc<ClContext>,
    kernels: Vec<BoundKernel>,
    slots: Vec<SlotBinding<B>>,
    parameters: Vec<Parameter>,
    /// Whether any slot or parameter has changed.
    changed: bool,
}

struct SlotBinding<B> {
    /// How much of the buffer the kernels may touch.
    bytes: usize,
    /// The buffer, and where in it the slot's contents start.
    place: Option<(B, usize)>,
    changed: bool,
}

struct Parameter {
    name: String,
    value: Vec<u8>,
    changed: bool,
}

/// One launch.
pub(crate) struct BoundKernel {
    kernel: Kernel,
    name: String,
    /// Without the name and the bytes of its scalars, which the driver has copied.
    descriptor: Box<KernelDescriptor<'static>>,
    limits: GroupLimits,
    range: LaunchRange,
}

/// Launches in a command buffer, with the values that their arguments had when it was made.
pub(crate) struct Recording {
    commands: CommandBuffer,
    /// The buffer and offset of each slot that they name.
    places: Vec<(Slot, Raw, usize)>,
}

impl Recording {
    pub fn commands(&self) -> &CommandBuffer {
        &self.commands
    }
}

impl<B: HoldsMemory> BoundKernels<B> {
    /// No kernels yet, and slots of these sizes with no buffers yet.
    pub fn new(context: &Arc<ClContext>, slot_bytes: &mut dyn Iterator<Item = usize>, parameters: &[Named]) -> Self {
        let parameter = |first: &Named| Parameter { name: first.name.into(), value: first.value.into(), changed: true };
        Self {
            context: context.clone(),
            kernels: Vec::new(),
            slots: slot_bytes.map(|bytes| SlotBinding { bytes, place: None, changed: true }).collect(),
            parameters: parameters.iter().map(parameter).collect(),
            changed: true,
        }
    }

    /// Adds a launch, and returns its index.
    pub fn push(&mut self, kernel: Kernel, descriptor: &KernelDescriptor, trust: Trust) -> Result<usize> {
        let bound = BoundKernel::new(kernel, descriptor, trust).map_err(|error| error.in_kernel(descriptor.entry))?;
        self.kernels.push(bound);
        // The new kernel has been told nothing yet.
        self.mark_all(true);
        Ok(self.kernels.len() - 1)
    }

    pub fn kernels(&self) -> &[BoundKernel] {
        &self.kernels
    }

    /// Gives a launch another work-group, unless its own is fixed. One that does not fit is shrunk.
    pub fn regroup(&mut self, launch: usize, work_group: Option<WorkGroup>, batch_modifier: i8) -> Result<()> {
        let bound = &mut self.kernels[launch];
        if bound.descriptor.grouping != Grouping::Fixed {
            bound.descriptor.work_group = work_group;
        }
        bound.descriptor.batch_modifier = batch_modifier;
        bound.apply_work_group()
    }

    /// Gives a launch so many work-items along an axis, in the work-groups that it has.
    pub fn set_items(&mut self, launch: usize, axis: usize, items: usize, _: Trust) {
        let range = &mut self.kernels[launch].range;
        range.global[axis] = items.next_multiple_of(range.local.map_or(1, |group| group.0[axis]));
    }

    /// Replaces the bytes of a launch's scalar argument.
    pub fn set_scalar(&mut self, launch: usize, argument: usize, value: &[u8], _: Trust) -> Result<()> {
        // SAFETY: the kernel is trusted to take this value here.
        unsafe { self.kernels[launch].kernel.set_value(argument as u32, value) }
    }

    /// Replaces the bytes that a launch's offset argument adds to its slot.
    pub fn set_offset(&mut self, launch: usize, argument: usize, bytes: u32, trust: Trust) -> Result<()> {
        let Some(Argument::Offset(slot, own)) = self.kernels[launch].descriptor.arguments.get_mut(argument) else {
            return Ok(());
        };
        *own = bytes;
        let offset = bytes.wrapping_add(place(&self.slots, *slot)?.1 as u32);
        self.set_scalar(launch, argument, &offset.to_le_bytes(), trust)
    }

    /// The buffer in a slot, and where in it the slot's contents start.
    pub fn place(&self, slot: Slot) -> Result<(&B, usize)> {
        place(&self.slots, slot)
    }

    /// How much of its buffer a slot takes.
    pub fn slot_bytes(&self, slot: Slot) -> usize {
        self.slots[slot.index()].bytes
    }

    /// Puts a buffer in a slot, from `offset` on. Returns whether that changed anything.
    pub fn bind(&mut self, slot: Slot, buffer: &B, offset: usize) -> Result<bool> {
        let (binding, memory) = (&mut self.slots[slot.index()], buffer.memory());
        if binding.place.as_ref().is_some_and(|(old, at)| std::ptr::eq(old.memory(), memory) && *at == offset) {
            return Ok(false);
        }
        memory.check_holds(&self.context, if binding.bytes == 0 { 0 } else { offset.saturating_add(binding.bytes) })?;
        binding.place = Some((buffer.clone(), offset));
        (binding.changed, self.changed) = (true, true);
        Ok(true)
    }

    pub fn parameters(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.parameters.iter().map(|parameter| (&*parameter.name, &*parameter.value))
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

    /// Tells the kernels what has changed. After a failure the changes are still marked, so none runs with an old
    /// argument.
    #[inline]
    pub fn refresh(&mut self) -> Result<()> {
        if self.changed {
            for bound in &mut self.kernels {
                bound.refresh(&self.slots, &self.parameters).map_err(|error| error.in_kernel(&bound.name))?;
            }
            self.mark_all(false);
        }
        Ok(())
    }

    /// Enqueues a launch unless it is empty, and returns its event if `watched`.
    #[inline]
    pub fn enqueue(&mut self, launch: usize, queue: &Queue, watched: bool) -> Result<Option<Event>> {
        self.refresh()?;
        let BoundKernel { kernel, range, .. } = &self.kernels[launch];
        if range.is_empty() {
            return Ok(None);
        }
        // SAFETY: the kernel is trusted to stay inside its slots in this range. Each of its buffers is large enough,
        // and `self` keeps it alive.
        unsafe { queue.launch(kernel, range, watched) }
    }

    /// Records launches for `queue`. None of them may be empty.
    pub fn record(&mut self, launches: Range<usize>, queue: &Arc<Queue>) -> Result<Recording> {
        self.refresh()?;
        let (mut commands, mut places) = (CommandBuffer::new(queue)?, Vec::<(Slot, Raw, usize)>::new());
        for BoundKernel { kernel, descriptor, range, .. } in &self.kernels[launches] {
            for argument in &descriptor.arguments {
                let (Argument::Buffer(slot) | Argument::Offset(slot, _)) = *argument else { continue };
                if places.iter().all(|&(known, ..)| known != slot) {
                    let (buffer, offset) = self.place(slot)?;
                    commands.keep(buffer.memory())?;
                    places.push((slot, Raw(buffer.memory().as_raw()), offset));
                }
            }
            commands.push(kernel, range)?;
        }
        commands.finalize().map(|()| Recording { commands, places })
    }

    /// Whether a recording is for this queue, and its slots still hold what they did.
    pub fn is_current(&self, recording: &Recording, queue: &Arc<Queue>) -> bool {
        let is_unchanged = |&(slot, memory, offset): &(Slot, Raw, usize)| {
            place(&self.slots, slot).is_ok_and(|(buffer, at)| buffer.memory().as_raw() == memory.0 && at == offset)
        };
        Arc::ptr_eq(recording.commands.queue(), queue) && recording.places.iter().all(is_unchanged)
    }

    /// Enqueues a recording, unless it is out of date or still running. Returns whether it did.
    pub fn replay(&self, recording: &mut Recording) -> Result<bool> {
        if !self.is_current(recording, recording.commands.queue()) {
            return Ok(false);
        }
        // SAFETY: the kernels are trusted to stay inside their slots. Each of their buffers was large enough, and
        // `self` still keeps it alive.
        unsafe { recording.commands.enqueue() }
    }

    fn mark_all(&mut self, changed: bool) {
        self.slots.iter_mut().for_each(|binding| binding.changed = changed);
        self.parameters.iter_mut().for_each(|parameter| parameter.changed = changed);
        self.changed = changed;
    }
}

fn place<B>(slots: &[SlotBinding<B>], slot: Slot) -> Result<(&B, usize)> {
    let place = slots.get(slot.index()).and_then(|binding| binding.place.as_ref());
    place.map(|(buffer, offset)| (buffer, *offset)).ok_or_else(|| Error::not_found("slot", slot.0))
}

impl BoundKernel {
    /// Sets the arguments that never change.
    fn new(mut kernel: Kernel, given: &KernelDescriptor, _: Trust) -> Result<Self> {
        let mut descriptor = Box::new(KernelDescriptor::new("", given.window));
        (descriptor.grouping, descriptor.work_group) = (given.grouping, given.work_group);
        descriptor.batch_modifier = given.batch_modifier;
        for (index, &argument) in (0..).zip(&given.arguments) {
            descriptor.push(match argument {
                Argument::Scalar(value) => {
                    // SAFETY: the kernel is trusted to take a value here.
                    unsafe { kernel.set_value(index, value) }?;
                    Argument::Scalar(&[])
                }
                Argument::Parameter(parameter) => Argument::Parameter(parameter),
                Argument::Buffer(slot) => Argument::Buffer(slot),
                Argument::Offset(slot, bytes) => Argument::Offset(slot, bytes),
                Argument::Local { fixed, per_item } => Argument::Local { fixed, per_item },
                _ => return Err(Error::not_found("kind of argument", index)),
            })?;
        }
        let limits = kernel.limits()?;
        let range = descriptor.launch_range(limits)?;
        let mut bound = Self { kernel, name: given.entry.into(), descriptor, limits, range };
        bound.apply_work_group().map(|()| bound)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn descriptor(&self) -> &KernelDescriptor<'static> {
        &self.descriptor
    }

    /// The device's limits, lowered to this kernel's own.
    pub fn limits(&self) -> GroupLimits {
        self.limits
    }

    /// Whether it has no work-items.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.range.is_empty()
    }

    fn apply_work_group(&mut self) -> Result<()> {
        let range = self.descriptor.launch_range(self.limits)?;
        let items = range.local.map_or(1, |group| group.items());
        // Until its local memory suits the new work-group, the kernel must not run.
        self.range.global = [0; 3];
        for (index, argument) in (0..).zip(&self.descriptor.arguments) {
            if let Argument::Local { fixed, per_item } = *argument {
                self.kernel.set_local(index, fixed as usize + per_item as usize * items)?;
            }
        }
        self.range = range;
        self.kernel.set_batch_modifier(self.descriptor.batch_modifier)
    }

    /// Sets the arguments whose buffers or parameters have changed.
    fn refresh<B: HoldsMemory>(&mut self, slots: &[SlotBinding<B>], parameters: &[Parameter]) -> Result<()> {
        let is_unchanged = |slot: Slot| slots.get(slot.index()).is_some_and(|binding| !binding.changed);
        for (index, argument) in (0..).zip(&self.descriptor.arguments) {
            match *argument {
                Argument::Buffer(slot) | Argument::Offset(slot, _) if is_unchanged(slot) => {}
                Argument::Buffer(slot) => self.kernel.set_memory(index, place(slots, slot)?.0.memory())?,
                Argument::Offset(slot, bytes) => {
                    let offset = bytes.wrapping_add(place(slots, slot)?.1 as u32);
                    // SAFETY: the kernel is trusted to take a `uint` here.
                    unsafe { self.kernel.set_value(index, &offset.to_le_bytes()) }?;
                }
                Argument::Parameter(id) => {
                    let parameter = parameters.get(id as usize).ok_or_else(|| Error::not_found("parameter", id))?;
                    if parameter.changed {
                        // SAFETY: the kernel is trusted to take a value here.
                        unsafe { self.kernel.set_value(index, &parameter.value) }?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
