use core::fmt;

use super::{
    Action, Buffer, BufferKind, CompiledInput, Control, HEADER_BYTES, HINT_REPLAY, MAGIC, Named, PlanError, Port,
    Program, REQUIRED, Region, Section, SizeWord, Step, VERSION,
    codec::{BufferEntry, Record, take},
};
use crate::{Api, Argument, Capabilities, DataType, MAX_TENSOR_BYTES, Slot};

/// A checked view of a plan's bytes. Every index, slot and offset in it is in range.
#[derive(Clone, Copy)]
pub struct Plan<'a> {
    version: u32,
    target: &'a str,
    capabilities: Capabilities,
    sections: [&'a [u8]; Section::TAGS.len()],
}

impl<'a> Plan<'a> {
    /// Checks `bytes`. Whatever follows the plan, such as the rest of a flash partition, is ignored.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, PlanError> {
        let mut header = bytes.strip_prefix(MAGIC).ok_or(PlanError::NotAPlan)?;
        let version: u32 = take(&mut header).ok_or(PlanError::Truncated)?;
        if version > VERSION {
            return Err(PlanError::NewerFormat(version));
        }
        let checksum: u32 = take(&mut header).ok_or(PlanError::Truncated)?;
        let length = take::<u64>(&mut header).and_then(|length| usize::try_from(length).ok());
        let body = length.and_then(|length| bytes.get(HEADER_BYTES..length)).ok_or(PlanError::Truncated)?;
        if version == 0 || crc32fast::hash(body) != checksum {
            return Err(PlanError::Damaged);
        }
        let sections = split_sections(body)?;
        let mut target = sections[Section::Target as usize];
        let (capabilities, target) = take(&mut target).zip(take(&mut target)).ok_or(PlanError::Malformed("target"))?;
        let plan = Self { version, target, capabilities: Capabilities::from_bits_retain(capabilities), sections };
        plan.check()?;
        Ok(plan)
    }

    /// The format version that it was written in.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The device that it was compiled for, for people to read.
    pub fn target(&self) -> &'a str {
        self.target
    }

    /// What a device needs to run it.
    pub fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    /// The back end that runs it.
    pub fn api(&self) -> Api {
        Api::of(self.capabilities)
    }

    /// The programs.
    pub fn programs(&self) -> impl Iterator<Item = Program<'a>> + use<'a> {
        self.records(Section::Programs)
    }

    /// The buffers, in the order of their slots.
    pub fn buffers(&self) -> impl Iterator<Item = Buffer<'a>> + use<'a> {
        let plan = *self;
        (0..).map_while(move |slot| plan.buffer(Slot(slot)))
    }

    /// The buffer behind a slot.
    pub fn buffer(&self, slot: Slot) -> Option<Buffer<'a>> {
        let mut row = self.sections[Section::Buffers as usize].chunks_exact(BufferEntry::BYTES).nth(slot.index())?;
        let BufferEntry { kind, bytes, weights_start } = take(&mut row)?;
        if kind != BufferKind::Weights {
            return Some(Buffer::new(kind, bytes));
        }
        let weights = self.sections[Section::Weights as usize].get(usize::try_from(weights_start).ok()?..)?;
        weights.get(..bytes).map(Buffer::weights)
    }

    /// The total size of the buffers of one kind. All memory that a network needs is known before any is allocated.
    pub fn bytes_of(&self, kind: BufferKind) -> u64 {
        self.buffers().filter(|buffer| buffer.kind == kind).map(|buffer| buffer.bytes as u64).sum()
    }

    /// The inputs, in the model's order.
    pub fn inputs(&self) -> impl Iterator<Item = Port<'a>> + use<'a> {
        self.records(Section::Inputs)
    }

    /// The inputs whose values are compiled in, in the model's order.
    pub fn compiled_inputs(&self) -> impl Iterator<Item = CompiledInput<'a>> + use<'a> {
        self.records(Section::CompiledInputs)
    }

    /// The outputs, in the model's order.
    pub fn outputs(&self) -> impl Iterator<Item = Port<'a>> + use<'a> {
        self.records(Section::Outputs)
    }

    /// Where a run writes what it finds out about sizes, if it decides any.
    pub fn size_port(&self) -> Option<Port<'a>> {
        self.records(Section::Sizes).next()
    }

    /// The meaning of each word that a run writes there.
    pub fn size_words(&self) -> impl Iterator<Item = SizeWord<'a>> + use<'a> {
        let mut bytes = self.sections[Section::Sizes as usize];
        let port = take::<Port>(&mut bytes);
        core::iter::from_fn(move || port.and_then(|_| take(&mut bytes)))
    }

    /// The per-run parameters, with their first values.
    pub fn parameters(&self) -> impl Iterator<Item = Named<'a>> + use<'a> {
        self.records(Section::Parameters)
    }

    /// The steps, in launch order.
    pub fn steps(&self) -> impl Iterator<Item = Step<'a>> + use<'a> {
        self.records(Section::Steps)
    }

    /// The application's own entries.
    pub fn metadata(&self) -> impl Iterator<Item = Named<'a>> + use<'a> {
        self.records(Section::Metadata)
    }

    /// The application's entry of this name.
    pub fn metadata_value(&self, name: &str) -> Option<&'a [u8]> {
        self.metadata().find(|entry| entry.name == name).map(|entry| entry.value)
    }

    /// Whether the tuner found its launches faster when they are replayed from command buffers.
    pub fn prefers_replay(&self) -> bool {
        self.sections[Section::Hints as usize].first().is_some_and(|hints| hints & HINT_REPLAY != 0)
    }

    pub(super) fn records<T: Record<'a>>(&self, section: Section) -> impl Iterator<Item = T> + use<'a, T> {
        let mut bytes = self.sections[section as usize];
        core::iter::from_fn(move || take(&mut bytes))
    }

    /// Counts a section's records, all of which must decode and be `valid`.
    pub(super) fn count<T: Record<'a>>(
        &self,
        section: Section,
        part: &'static str,
        mut valid: impl FnMut(&T) -> bool,
    ) -> Result<u32, PlanError> {
        let mut bytes = self.sections[section as usize];
        let mut count = 0u32;
        while !bytes.is_empty() {
            take(&mut bytes).filter(&mut valid).ok_or(PlanError::Malformed(part))?;
            count = count.saturating_add(1);
        }
        Ok(count)
    }

    fn check(&self) -> Result<(), PlanError> {
        let slots = self.count(Section::Buffers, "buffer", |entry: &BufferEntry| entry.bytes <= MAX_TENSOR_BYTES)?;
        if self.buffers().count() != slots as usize {
            return Err(PlanError::Malformed("range of weights"));
        }
        self.count(Section::Inputs, "input", |port: &Port| self.holds(&port.region, &[BufferKind::Input]))?;
        self.count(Section::Outputs, "output", |port: &Port| self.holds(&port.region, &[BufferKind::Output]))?;
        let mut inputs = self.inputs().enumerate();
        self.count(Section::CompiledInputs, "compiled input", |compiled: &CompiledInput| {
            let port = inputs.find(|&(index, _)| index == compiled.index);
            port.is_some_and(|(_, port)| port.region.info.packed_bytes() == compiled.values.len())
        })?;
        self.check_sizes().ok_or(PlanError::Malformed("report of sizes"))?;
        self.count(Section::Metadata, "metadata", |_: &Named| true)?;
        let programs = self.count(Section::Programs, "program", |_: &Program| true)?;
        let parameters = self.count(Section::Parameters, "parameter", |entry: &Named| !entry.value.is_empty())?;
        let terms = self.check_dimensions()?;
        self.count(Section::Steps, "step", |step| self.is_valid(step, [programs, parameters, terms]))?;
        let is_nested = self.version == 1 || Control::are_nested(&mut self.steps().filter_map(|step| step.control()));
        if is_nested { Ok(()) } else { Err(PlanError::Malformed("nesting of branches and loops")) }
    }

    fn check_sizes(&self) -> Option<()> {
        let mut bytes = self.sections[Section::Sizes as usize];
        if bytes.is_empty() {
            return Some(());
        }
        let region = take::<Port>(&mut bytes).filter(|port| port.region.info.elements() > 0)?.region;
        for _ in 0..region.info.elements() {
            if let SizeWord::Length { output, axis } = take(&mut bytes)? {
                self.outputs().nth(output)?.region.info.shape().get(axis)?;
            }
        }
        let is_words = region.info.data_type() == DataType::I32 && region.info.contiguous() == Ok(region.info);
        let is_apart = self.outputs().all(|output| output.region.slot != region.slot);
        (bytes.is_empty() && is_words && is_apart && self.holds(&region, &[BufferKind::Output])).then_some(())
    }

    fn is_valid(&self, step: &Step, [programs, parameters, terms]: [u32; 3]) -> bool {
        use BufferKind::{Arena, Input, Output, State, Weights};
        let in_range = |argument: &Argument| match *argument {
            Argument::Scalar(value) => !value.is_empty(),
            Argument::Parameter(index) => index < parameters,
            Argument::Buffer(slot) => self.buffer(slot).is_some(),
            Argument::Offset(slot, bytes) => self.buffer(slot).is_some_and(|buffer| bytes as usize <= buffer.bytes),
            Argument::Local { fixed, per_item } => fixed > 0 || per_item > 0,
        };
        let is_readable = |region: &Region| self.holds(region, &[Weights, Arena, Input, Output, State]);
        let output = &step.output.region;
        let is_writable = self.holds(output, &[Arena, Output, State]);
        match &step.action {
            Action::Launch(program, kernel) => {
                is_writable && *program < programs && kernel.arguments.iter().all(in_range)
            }
            Action::Host(call) => is_writable && call.inputs.iter().all(is_readable),
            Action::Control(control) => {
                let is_condition = output.info.data_type() == DataType::Bool && output.info.elements() == 1;
                let has_term = !matches!(*control, Control::IfSize { term } if term >= terms);
                self.version > 1 && is_readable(output) && is_condition == control.waits() && has_term
            }
        }
    }

    pub(super) fn holds(&self, region: &Region, kinds: &[BufferKind]) -> bool {
        self.buffer(region.slot)
            .is_some_and(|buffer| kinds.contains(&buffer.kind) && region.info.buffer_bytes() <= buffer.bytes)
    }
}

fn split_sections(mut body: &[u8]) -> Result<[&[u8]; Section::TAGS.len()], PlanError> {
    let mut sections = [&[][..]; Section::TAGS.len()];
    while !body.is_empty() {
        let mut next = || {
            let (tag, version, flags): (u32, u16, u16) = (take(&mut body)?, take(&mut body)?, take(&mut body)?);
            let length = usize::try_from(take::<u64>(&mut body)?).ok()?;
            Some((tag.to_le_bytes(), version, flags, body.split_off(..length)?))
        };
        let (tag, version, flags, bytes) = next().ok_or(PlanError::Malformed("section table"))?;
        match Section::find(tag, version) {
            Some(index) => sections[index] = bytes,
            None if flags & REQUIRED != 0 => return Err(PlanError::UnknownSection(tag)),
            None => {}
        }
    }
    Ok(sections)
}

impl fmt::Debug for Plan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan").field("version", &self.version).field("target", &self.target).finish_non_exhaustive()
    }
}
