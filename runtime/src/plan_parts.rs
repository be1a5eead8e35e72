//! Writing a plan, or writing one again with a part of it changed.
//!
//! A plan is a small head and then its weights. Where the weights are already in a vector, the head is put in front of
//! them there, so that they are never in memory twice.

use bamako_core::{
    Capabilities, Plan,
    plan::{
        Buffer, BufferKind, CompiledInput, Contents, Dimension, Named, Port, Program, SizeReport, SizeUse, SizeWord,
        Step,
    },
    size::SizeTerm,
};

use crate::{Result, host_memory};

/// All that a plan holds, in lists that can be edited.
pub(crate) struct PlanParts<'a> {
    pub target: &'a str,
    pub capabilities: Capabilities,
    pub programs: Vec<Program<'a>>,
    pub buffers: Vec<Buffer<'a>>,
    pub inputs: Vec<Port<'a>>,
    pub outputs: Vec<Port<'a>>,
    pub parameters: Vec<Named<'a>>,
    pub steps: Vec<Step<'a>>,
    pub metadata: Vec<Named<'a>>,
    pub prefers_replay: bool,
    pub compiled_inputs: Vec<CompiledInput<'a>>,
    pub size_port: Option<Port<'a>>,
    pub size_words: Vec<SizeWord<'a>>,
    pub dimensions: Vec<Dimension<'a>>,
    pub size_terms: Vec<SizeTerm>,
    pub size_uses: Vec<SizeUse<'a>>,
    pub states: Vec<Port<'a>>,
}

impl<'a> PlanParts<'a> {
    pub fn of(plan: &Plan<'a>) -> Self {
        Self {
            target: plan.target(),
            capabilities: plan.capabilities(),
            programs: plan.programs().collect(),
            buffers: plan.buffers().collect(),
            inputs: plan.inputs().collect(),
            outputs: plan.outputs().collect(),
            parameters: plan.parameters().collect(),
            steps: plan.steps().collect(),
            metadata: plan.metadata().collect(),
            prefers_replay: plan.prefers_replay(),
            compiled_inputs: plan.compiled_inputs().collect(),
            size_port: plan.size_port(),
            size_words: plan.size_words().collect(),
            dimensions: plan.dimensions().collect(),
            size_terms: plan.size_terms().collect(),
            size_uses: plan.size_uses().collect(),
            states: plan.states().collect(),
        }
    }

    pub fn head(&self) -> Result<Vec<u8>> {
        let mut contents = Contents::default();
        (contents.target, contents.capabilities) = (self.target, self.capabilities);
        (contents.programs, contents.buffers, contents.steps) = (&self.programs, &self.buffers, &self.steps);
        (contents.inputs, contents.outputs) = (&self.inputs, &self.outputs);
        (contents.parameters, contents.metadata) = (&self.parameters, &self.metadata);
        (contents.prefers_replay, contents.compiled_inputs) = (self.prefers_replay, &self.compiled_inputs);
        contents.size_report = self.size_port.map(|port| SizeReport::new(port, &self.size_words));
        (contents.dimensions, contents.states) = (&self.dimensions, &self.states);
        (contents.size_terms, contents.size_uses) = (&self.size_terms, &self.size_uses);
        head_of(&contents)
    }
}

/// The plan in `bytes`, as this release writes it, with these programs in place of its own.
pub fn with_programs(bytes: Vec<u8>, programs: &[Program]) -> Result<Vec<u8>> {
    let plan = Plan::parse(&bytes)?;
    let head = PlanParts { programs: programs.into(), ..PlanParts::of(&plan) }.head()?;
    let weights_start = bytes.len().saturating_sub(plan.bytes_of(BufferKind::Weights) as usize);
    with_head(bytes, weights_start, &head)
}

/// The bytes of a plan up to its weights.
pub fn head_of(contents: &Contents) -> Result<Vec<u8>> {
    let mut head = Ok(Vec::new());
    contents.write_head(&mut |chunk| {
        let Ok(bytes) = &mut head else { return };
        match host_memory::grow(bytes, chunk.len()) {
            Ok(()) => bytes.extend_from_slice(chunk),
            Err(error) => head = Err(error),
        }
    });
    head
}

/// The plan that `head` and the weights make. They are what `bytes` holds from `weights_start` on.
pub fn with_head(mut bytes: Vec<u8>, weights_start: usize, head: &[u8]) -> Result<Vec<u8>> {
    host_memory::reserve(&mut bytes, head.len().saturating_sub(weights_start))?;
    bytes.splice(..weights_start, head.iter().copied());
    Ok(bytes)
}
