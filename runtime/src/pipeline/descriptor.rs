use bamako_core::{Argument, KernelDescriptor};

/// A [`KernelDescriptor`] that borrows nothing.
#[derive(Clone, PartialEq)]
pub(crate) struct OwnedDescriptor {
    pub entry: String,
    /// Without the name and the scalars' bytes.
    pub outline: Box<KernelDescriptor<'static>>,
    scalars: Vec<Vec<u8>>,
}

impl OwnedDescriptor {
    pub fn new(given: &KernelDescriptor) -> Self {
        let (mut outline, mut scalars) = (Box::new(KernelDescriptor::new("", given.window)), Vec::new());
        (outline.grouping, outline.work_group) = (given.grouping, given.work_group);
        outline.batch_modifier = given.batch_modifier;
        outline.arguments.extend(given.arguments.iter().map(|argument| match *argument {
            Argument::Parameter(parameter) => Argument::Parameter(parameter),
            Argument::Buffer(slot) => Argument::Buffer(slot),
            Argument::Offset(slot, bytes) => Argument::Offset(slot, bytes),
            Argument::Local { fixed, per_item } => Argument::Local { fixed, per_item },
            // The driver refuses a value of no bytes, which is right for a kind of argument that we do not know.
            other => {
                scalars.push(if let Argument::Scalar(value) = other { value.to_vec() } else { Vec::new() });
                Argument::Scalar(&[])
            }
        }));
        Self { entry: given.entry.into(), outline, scalars }
    }

    pub fn borrow(&self) -> KernelDescriptor<'_> {
        let mut descriptor: KernelDescriptor = (*self.outline).clone();
        descriptor.entry = &self.entry;
        let blanks = descriptor.arguments.iter_mut().filter(|argument| matches!(argument, Argument::Scalar(_)));
        blanks.zip(&self.scalars).for_each(|(blank, value)| *blank = Argument::Scalar(value));
        descriptor
    }
}
