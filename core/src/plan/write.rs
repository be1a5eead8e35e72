use super::{
    BUFFERS_WITH_STATE, Buffer, BufferKind, CompiledInput, Dimension, HEADER_BYTES, HINT_REPLAY, MAGIC, Named, Port,
    Program, REQUIRED, SECTION_VERSION, Section, SizeReport, SizeUse, Step,
    codec::{BufferEntry, Record, Sink},
};
use crate::{Capabilities, size::SizeTerm};

/// Everything that goes into a plan. Indices and slots count within these lists.
///
/// ```
/// use bamako_core::plan::{Contents, Named, Plan};
///
/// let mut contents = Contents::default();
/// contents.metadata = &[Named { name: "model-version", value: b"7" }];
/// let mut bytes = Vec::new();
/// contents.write(&mut |chunk| bytes.extend_from_slice(chunk));
///
/// assert_eq!(Plan::parse(&bytes)?.metadata_value("model-version"), Some(&b"7"[..]));
/// # Ok::<(), bamako_core::PlanError>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Contents<'a> {
    /// The device that it was compiled for, for people to read.
    pub target: &'a str,
    /// What a device needs to run it.
    pub capabilities: Capabilities,
    /// The programs.
    pub programs: &'a [Program<'a>],
    /// The slot table.
    pub buffers: &'a [Buffer<'a>],
    /// The inputs, in the model's order.
    pub inputs: &'a [Port<'a>],
    /// The outputs, in the model's order.
    pub outputs: &'a [Port<'a>],
    /// The per-run parameters.
    pub parameters: &'a [Named<'a>],
    /// The steps, in launch order.
    pub steps: &'a [Step<'a>],
    /// The application's own entries.
    pub metadata: &'a [Named<'a>],
    /// Whether its launches are faster when they are replayed from command buffers.
    pub prefers_replay: bool,
    /// The inputs whose values are compiled in, in the model's order.
    pub compiled_inputs: &'a [CompiledInput<'a>],
    /// What a run finds out about sizes, if it decides any.
    pub size_report: Option<SizeReport<'a>>,
    /// The sizes that may change from run to run.
    pub dimensions: &'a [Dimension<'a>],
    /// What is computed from those.
    #[doc(hidden)] // For the plan writer.
    pub size_terms: &'a [SizeTerm],
    /// Where that is used.
    #[doc(hidden)] // For the plan writer.
    pub size_uses: &'a [SizeUse<'a>],
    /// The tensors that pass from one run to the next.
    pub states: &'a [Port<'a>],
}

impl Contents<'_> {
    /// Hands the plan's bytes to `sink`, piece by piece. [`Plan::parse`](super::Plan::parse) does the checking.
    pub fn write(&self, sink: &mut dyn FnMut(&[u8])) {
        self.write_head(sink);
        self.buffers.iter().for_each(|buffer| sink(buffer.contents));
    }

    /// The same without the contents of the buffers, which end the plan. So it can be put in front of them.
    #[doc(hidden)] // For the runtime.
    pub fn write_head(&self, sink: &mut dyn FnMut(&[u8])) {
        let mut checksum = crc32fast::Hasher::new();
        let mut length = HEADER_BYTES as u64;
        let mut count = |bytes: &[u8]| {
            checksum.update(bytes);
            length += bytes.len() as u64;
        };
        self.put_sections(&mut count);
        self.buffers.iter().for_each(|buffer| count(buffer.contents));
        sink(MAGIC);
        self.version().put(sink);
        checksum.finalize().put(sink);
        length.put(sink);
        self.put_sections(sink);
    }

    /// Format 2 is only for what needs it, so that older releases run all other plans.
    fn version(&self) -> u32 {
        let has_control_flow = self.steps.iter().any(|step| step.control().is_some());
        let has_sizes = self.size_report.is_some() || !self.dimensions.is_empty();
        if has_control_flow || has_sizes || !self.states.is_empty() { 2 } else { 1 }
    }

    fn put_sections(&self, sink: &mut Sink) {
        put_section(sink, Section::Target, SECTION_VERSION, &|sink| {
            self.capabilities.bits().put(sink);
            self.target.put(sink);
        });
        let has_state = self.buffers.iter().any(|buffer| buffer.kind == BufferKind::State);
        put_section(sink, Section::Buffers, if has_state { BUFFERS_WITH_STATE } else { SECTION_VERSION }, &|sink| {
            let mut weights_start = 0;
            for buffer in self.buffers {
                BufferEntry { kind: buffer.kind, bytes: buffer.bytes, weights_start }.put(sink);
                weights_start += buffer.contents.len() as u64;
            }
        });
        put_records(sink, Section::Inputs, self.inputs);
        put_records(sink, Section::Outputs, self.outputs);
        put_records(sink, Section::Parameters, self.parameters);
        put_records(sink, Section::Steps, self.steps);
        put_records(sink, Section::Metadata, self.metadata);
        if self.prefers_replay {
            put_section(sink, Section::Hints, SECTION_VERSION, &|sink| sink(&[HINT_REPLAY]));
        }
        if !self.compiled_inputs.is_empty() {
            put_records(sink, Section::CompiledInputs, self.compiled_inputs);
        }
        if let Some(report) = self.size_report {
            put_section(sink, Section::Sizes, SECTION_VERSION, &|sink| {
                report.port.put(sink);
                report.words.iter().for_each(|word| word.put(sink));
            });
        }
        if !self.dimensions.is_empty() {
            put_records(sink, Section::Dimensions, self.dimensions);
            put_records(sink, Section::SizeTerms, self.size_terms);
            put_records(sink, Section::SizeUses, self.size_uses);
        }
        if !self.states.is_empty() {
            put_records(sink, Section::States, self.states);
        }
        put_records(sink, Section::Programs, self.programs);
        let weight_bytes = self.buffers.iter().map(|buffer| buffer.contents.len() as u64).sum();
        put_section_header(sink, Section::Weights, SECTION_VERSION, weight_bytes);
    }
}

fn put_records<'a>(sink: &mut Sink, section: Section, records: &[impl Record<'a>]) {
    put_section(sink, section, SECTION_VERSION, &|sink| records.iter().for_each(|record| record.put(sink)));
}

fn put_section(sink: &mut Sink, section: Section, version: u16, body: &dyn Fn(&mut Sink)) {
    let mut length = 0;
    body(&mut |bytes| length += bytes.len() as u64);
    put_section_header(sink, section, version, length);
    body(sink);
}

fn put_section_header(sink: &mut Sink, section: Section, version: u16, length: u64) {
    sink(Section::TAGS[section as usize]);
    version.put(sink);
    let flags =
        if matches!(section, Section::Metadata | Section::Hints | Section::CompiledInputs) { 0 } else { REQUIRED };
    flags.put(sink);
    length.put(sink);
}
