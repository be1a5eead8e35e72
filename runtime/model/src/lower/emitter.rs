//! Records what one task is lowered into.

use std::fmt;

use bamako_core::{
    Argument, Capabilities, KernelDescriptor, Slot,
    plan::{Action, HostCall, Region},
};
use bamako_kernels::Emitter;

use super::{Task, writer::Writer};
use crate::Error;

/// A step that owns what the plan's record borrows.
pub(super) enum Recorded {
    /// The descriptor has no name yet, and its scalar arguments are empty: they are `scalars`, in order.
    Launch {
        program: u32,
        entry: String,
        scalars: Vec<Vec<u8>>,
        kernel: Box<KernelDescriptor<'static>>,
    },
    Host {
        operator: String,
        version: u32,
        settings: Vec<u8>,
        inputs: Vec<Region>,
    },
}

impl Recorded {
    pub fn action(&self) -> Action<'_> {
        match self {
            Self::Launch { program, entry, scalars, kernel } => {
                let mut kernel: KernelDescriptor = (**kernel).clone();
                kernel.entry = entry;
                let empty = kernel.arguments.iter_mut().filter(|argument| matches!(argument, Argument::Scalar(_)));
                empty.zip(scalars).for_each(|(argument, bytes)| *argument = Argument::Scalar(bytes));
                Action::Launch(*program, kernel)
            }
            Self::Host { operator, version, settings, inputs } => {
                Action::Host(HostCall::new(operator, *version, settings, inputs.iter().copied().collect()))
            }
        }
    }
}

/// Renumbers one layer's slots as the plan's.
pub(super) struct TaskEmitter<'a> {
    writer: &'a mut Writer,
    task: &'a Task,
    packed: Vec<(Slot, usize)>,
    steps: Vec<Recorded>,
    failure: Option<Error>,
}

impl<'a> TaskEmitter<'a> {
    pub fn new(writer: &'a mut Writer, task: &'a Task) -> Self {
        Self { writer, task, packed: Vec::new(), steps: Vec::new(), failure: None }
    }

    pub fn finish(self) -> Result<Vec<Recorded>, Error> {
        self.writer.weights.check()?;
        self.failure.map_or(Ok(self.steps), Err)
    }

    fn locate(&mut self, slot: Slot) -> (Slot, usize) {
        match slot.index().checked_sub(self.task.operands.len()) {
            None => self.writer.locate(&self.task.operands[slot.index()].storage),
            Some(0) => self.writer.locate(&self.task.output.storage),
            Some(later) => self.packed[later - 1],
        }
    }
}

impl Emitter for TaskEmitter<'_> {
    fn constant(&mut self, bytes: usize, fill: &mut dyn FnMut(&mut [u8])) -> Slot {
        self.packed.push(self.writer.store(bytes, fill));
        Slot((self.task.operands.len() + self.packed.len()) as u32)
    }

    fn launch(&mut self, source: &dyn fmt::Display, options: &str, given: &KernelDescriptor) {
        let next = self.writer.programs.len() as u32;
        let program = *self.writer.programs.entry((source.to_string(), options.into())).or_insert(next);
        let mut kernel = Box::new(KernelDescriptor::new("", given.window));
        (kernel.grouping, kernel.work_group, kernel.batch_modifier) =
            (given.grouping, given.work_group, given.batch_modifier);
        let mut scalars = Vec::new();
        kernel.arguments.extend(given.arguments.iter().map(|argument| match *argument {
            Argument::Buffer(slot) => Argument::Buffer(self.locate(slot).0),
            Argument::Offset(slot, offset) => {
                let (slot, start) = self.locate(slot);
                Argument::Offset(slot, start as u32 + offset)
            }
            Argument::Parameter(index) => Argument::Parameter(index),
            Argument::Local { fixed, per_item } => Argument::Local { fixed, per_item },
            other => {
                scalars.push(if let Argument::Scalar(bytes) = other { bytes.to_vec() } else { Vec::new() });
                Argument::Scalar(&[])
            }
        }));
        self.steps.push(Recorded::Launch { program, entry: given.entry.into(), scalars, kernel });
    }

    fn requires(&mut self, capabilities: Capabilities) {
        self.writer.capabilities |= capabilities;
    }

    fn host(&mut self, operator: &str, version: u32, settings: &[u8]) {
        match self.task.operands.iter().map(|place| self.writer.region(place)).collect() {
            Ok(inputs) => self.steps.push(Recorded::Host {
                operator: operator.into(),
                version,
                settings: settings.into(),
                inputs,
            }),
            Err(error) => self.failure = Some(error),
        }
    }

    fn parameter(&mut self, name: &str, first_value: &[u8]) -> u32 {
        self.writer.parameters.push((name.into(), first_value.into()));
        self.writer.parameters.len() as u32 - 1
    }
}
