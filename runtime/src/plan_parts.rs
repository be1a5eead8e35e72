//! Writing a plan again, with a part of it changed.

use bamako_core::{
    Capabilities, Plan,
    plan::{Buffer, CompiledInput, Contents, Named, Port, Program, Step},
};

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
        }
    }

    pub fn write(&self) -> Vec<u8> {
        let mut contents = Contents::default();
        (contents.target, contents.capabilities) = (self.target, self.capabilities);
        (contents.programs, contents.buffers, contents.steps) = (&self.programs, &self.buffers, &self.steps);
        (contents.inputs, contents.outputs) = (&self.inputs, &self.outputs);
        (contents.parameters, contents.metadata) = (&self.parameters, &self.metadata);
        (contents.prefers_replay, contents.compiled_inputs) = (self.prefers_replay, &self.compiled_inputs);
        let mut bytes = Vec::new();
        contents.write(&mut |chunk| bytes.extend_from_slice(chunk));
        bytes
    }
}
