use bamako_core::{Argument, GroupLimits, KernelDescriptor, LaunchRange};

use super::{Binding, Parameter};
use crate::{Error, Result, driver::Kernel};

/// A kernel with its arguments set and its range worked out.
pub(crate) struct Launch {
    pub kernel: Kernel,
    pub range: LaunchRange,
    pub limits: GroupLimits,
    pub entry: String,
    /// Without the name and the scalars' bytes, which the kernel has taken.
    pub descriptor: Box<KernelDescriptor<'static>>,
}

impl Launch {
    /// Sets the arguments that never change. [`Launch::refresh`] sets the rest.
    ///
    /// # Safety
    /// The descriptor's arguments must be those that the kernel declares.
    pub unsafe fn new(mut kernel: Kernel, given: &KernelDescriptor) -> Result<Self> {
        let mut descriptor = Box::new(KernelDescriptor::new("", given.window));
        (descriptor.grouping, descriptor.work_group) = (given.grouping, given.work_group);
        descriptor.batch_modifier = given.batch_modifier;
        for (index, argument) in (0..).zip(&given.arguments) {
            descriptor.push(match *argument {
                // SAFETY: the caller's promise.
                Argument::Scalar(value) => unsafe { kernel.set_value(index, value) }.map(|()| Argument::Scalar(&[]))?,
                Argument::Parameter(parameter) => Argument::Parameter(parameter),
                Argument::Buffer(slot) => Argument::Buffer(slot),
                Argument::Offset(slot, bytes) => Argument::Offset(slot, bytes),
                Argument::Local { fixed, per_item } => Argument::Local { fixed, per_item },
                _ => return Err(Error::not_found("kind of argument", index)),
            })?;
        }
        let limits = kernel.limits()?;
        let range = descriptor.launch_range(limits)?;
        let mut launch = Self { kernel, range, limits, entry: given.entry.into(), descriptor };
        launch.regroup().map(|()| launch)
    }

    /// Applies the descriptor's work-group and batch modifier.
    pub fn regroup(&mut self) -> Result<()> {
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
    pub fn refresh(&mut self, slots: &[Binding], parameters: &[Parameter]) -> Result<()> {
        let slot = |slot: bamako_core::Slot| slots.get(slot.index()).ok_or_else(|| Error::not_found("slot", slot.0));
        for (index, argument) in (0..).zip(&self.descriptor.arguments) {
            match *argument {
                Argument::Buffer(id) if slot(id)?.changed => self.kernel.set_memory(index, &slot(id)?.buffer.memory)?,
                Argument::Offset(id, bytes) if slot(id)?.changed => {
                    let offset = bytes.wrapping_add(slot(id)?.offset as u32);
                    // SAFETY: `new` was promised that the kernel takes a `uint` here.
                    unsafe { self.kernel.set_value(index, &offset.to_le_bytes()) }?;
                }
                Argument::Parameter(id) => match parameters.get(id as usize) {
                    // SAFETY: `new` was promised that the kernel takes a value here.
                    Some(parameter) if parameter.changed => unsafe { self.kernel.set_value(index, &parameter.value) }?,
                    Some(_) => {}
                    None => return Err(Error::not_found("parameter", id)),
                },
                _ => {}
            }
        }
        Ok(())
    }
}
