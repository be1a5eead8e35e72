use bamako_core::{Argument, GroupLimits, KernelDescriptor, LaunchRange};

use super::{Binding, OwnedDescriptor, Parameter};
use crate::{Error, Result, driver::Kernel};

/// A kernel with its arguments set and its range worked out.
pub(crate) struct Launch {
    pub kernel: Kernel,
    pub range: LaunchRange,
    pub limits: GroupLimits,
    pub descriptor: OwnedDescriptor,
}

impl Launch {
    /// Sets the arguments that never change. [`Launch::refresh`] sets the rest.
    ///
    /// # Safety
    /// The descriptor's arguments must be those that the kernel declares.
    pub unsafe fn new(mut kernel: Kernel, given: &KernelDescriptor) -> Result<Self> {
        let descriptor = OwnedDescriptor::new(given);
        for (index, argument) in (0..).zip(descriptor.borrow().arguments) {
            if let Argument::Scalar(value) = argument {
                // SAFETY: the caller's promise.
                unsafe { kernel.set_value(index, value) }?;
            }
        }
        let limits = kernel.limits()?;
        let range = given.launch_range(limits)?;
        let mut launch = Self { kernel, range, limits, descriptor };
        launch.regroup().map(|()| launch)
    }

    /// Applies the descriptor's work-group and batch modifier.
    pub fn regroup(&mut self) -> Result<()> {
        let range = self.descriptor.outline.launch_range(self.limits)?;
        let items = range.local.map_or(1, |group| group.items());
        // Until its local memory suits the new work-group, the kernel must not run.
        self.range.global = [0; 3];
        for (index, argument) in (0..).zip(&self.descriptor.outline.arguments) {
            if let Argument::Local { fixed, per_item } = *argument {
                self.kernel.set_local(index, fixed as usize + per_item as usize * items)?;
            }
        }
        self.range = range;
        self.kernel.set_batch_modifier(self.descriptor.outline.batch_modifier)
    }

    /// Sets the arguments whose buffers or parameters have changed.
    pub fn refresh(&mut self, slots: &[Binding], parameters: &[Parameter]) -> Result<()> {
        let slot = |slot: bamako_core::Slot| slots.get(slot.index()).ok_or_else(|| Error::not_found("slot", slot.0));
        for (index, argument) in (0..).zip(&self.descriptor.outline.arguments) {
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
