//! From a plan to a network.

use std::sync::Arc;

use bamako_core::{
    Plan, Slot,
    plan::{self, Action, BufferKind, SizeRole},
};

use super::{
    Network,
    compiled::CompiledValues,
    dimensions::Dimensions,
    inspect::LayerEnd,
    ports::{InputPort, Port},
    results::Results,
    sizes::OwnedWord,
};
use crate::{
    Buffer, Context, Error, MemoryGroup, Result,
    driver::Trust,
    pipeline::{Pipeline, Recipe},
    profiler::Label,
};

/// How to load a plan.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct LoadOptions {
    strict: bool,
    share_weights: bool,
    memory_budget: Option<u64>,
    memory_group: Option<MemoryGroup>,
    name: Option<String>,
    replay: Option<bool>,
}

impl LoadOptions {
    /// Refuses, with [`Error::StaleBinary`], a plan that lacks a usable binary for any program. Nothing is compiled.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Refuses, before anything is allocated, a plan whose [`Network::memory_needed`] is above this many bytes.
    pub fn memory_budget(self, bytes: u64) -> Self {
        Self { memory_budget: Some(bytes), ..self }
    }

    /// Holds equal buffers of weights once among the context's networks that are loaded with this option.
    ///
    /// Two networks of one plan then share all their weights. Those of different plans, such as a language model's prefill
    /// and decode, share the layers that they have in common if both were compiled with `share_weights` too.
    pub fn share_weights(self, share_weights: bool) -> Self {
        Self { share_weights, ..self }
    }

    /// Takes the arena from this group.
    pub fn memory_group(self, group: &MemoryGroup) -> Self {
        Self { memory_group: Some(group.clone()), ..self }
    }

    /// Overrides the tuner's choice, which the plan carries, of whether launches are replayed from command buffers.
    ///
    /// Replay needs a driver that [has them](crate::Device::has_command_buffers), and a scheduler that has no profiler or
    /// in-flight limit and is not synchronous. [`Network::replayed_launches`] tells what came of it.
    pub fn replay(self, replay: bool) -> Self {
        Self { replay: Some(replay), ..self }
    }

    /// Names the network's runs in a profile.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }
}

impl Network {
    /// Builds the plan's programs, allocates its memory and sets every argument. The network does not borrow the plan.
    ///
    /// # Safety
    /// A plan holds code, and nothing checks what that code does. It must have been made by Bamako's compiler and come
    /// from a trusted source, or else its kernels must take the arguments given and stay inside their buffers.
    #[expect(unsafe_code)]
    pub unsafe fn load(context: &Context, plan: &Plan) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::load_with(context, plan, &LoadOptions::default()) }
    }

    /// [`load`](Self::load) with options.
    ///
    /// # Safety
    /// As for [`load`](Self::load).
    #[expect(unsafe_code)]
    pub unsafe fn load_with(context: &Context, plan: &Plan, options: &LoadOptions) -> Result<Self> {
        // SAFETY: the caller's promise.
        let trust = unsafe { Trust::promised() };
        check_fit(context, plan, options)?;
        let steps: Vec<_> = plan.steps().collect();
        let recipe = Recipe {
            programs: &plan.programs().collect::<Vec<_>>(),
            buffers: &plan.buffers().collect::<Vec<_>>(),
            parameters: &plan.parameters().collect::<Vec<_>>(),
            steps: &steps,
            strict: options.strict,
            group: options.memory_group.as_ref(),
            trust,
        };
        let mut pipeline = Pipeline::new(context, &recipe, &mut |buffer| match buffer.kind {
            BufferKind::Weights if options.share_weights => {
                context.shared_weights().buffer(context, buffer.contents).map(Some)
            }
            BufferKind::Weights => Buffer::constant(context, buffer.contents).map(Some),
            _ => Buffer::zeroed(context, buffer.bytes).map(Some),
        })?;
        let size_uses: Vec<_> = plan.size_uses().collect();
        let (mut dimensions, table) = Dimensions::of(plan, &size_uses)?;
        pipeline.size_values = vec![0; dimensions.term_count()];
        dimensions.evaluate(&mut pipeline.size_values);
        pipeline.follow_sizes(&steps, &size_uses, trust);
        pipeline.refresh()?;
        pipeline.set_replay(options.replay.unwrap_or(plan.prefers_replay()));

        let port = |port: plan::Port| Port::new(&port, &pipeline);
        let input = |input: plan::Port| InputPort::new(context, port(input)?);
        let mut inputs: Vec<_> = plan.inputs().map(input).collect::<Result<_>>()?;
        let mut states: Vec<_> = plan.states().map(port).collect::<Result<_>>()?;
        dimensions.table =
            table.map(|(slot, info)| input(plan::Port::new("", plan::Region { slot, info }))).transpose()?;
        let mut outputs: Vec<_> = plan.outputs().chain(plan.size_port()).map(port).collect::<Result<_>>()?;
        for used in size_uses {
            let (port, axis) = match used.role {
                SizeRole::Input { port, axis } => (&mut inputs[port].port, axis),
                SizeRole::Output { port, axis } => (&mut outputs[port], axis),
                SizeRole::State { port, axis } => (&mut states[port], axis),
                _ => continue,
            };
            port.lengths = port.lengths.with(axis, Some(used.term));
        }
        let words: Arc<[_]> = OwnedWord::all(plan).into();
        // The report is read in place, and an output with a present shape is read in parts.
        for (index, output) in outputs.iter_mut().enumerate() {
            let is_report = plan.size_port().is_some_and(|report| report.region.slot == output.slot);
            output.moves_directly &=
                !is_report && output.lengths.are_fixed() && words.iter().all(|word| word.axis_of(index).is_none());
        }
        let is_input = |slot: Slot| plan.buffer(slot).is_some_and(|buffer| buffer.kind == BufferKind::Input);
        let mut network = Self {
            results: vec![Arc::new(Results::new(context, &outputs, words)?)],
            latest: 0,
            inputs,
            outputs,
            states,
            dimensions,
            inputs_read_after: steps
                .iter()
                .rposition(|step| step.control().is_some() || step.uses(&is_input))
                .map_or(0, |last| last + 1),
            layers: LayerEnd::of(&steps),
            label: Label::scope(options.name.as_deref().unwrap_or("network")),
            last_wait: None,
            pipeline,
        };
        for input in plan.compiled_inputs() {
            network.inputs[input.index].compiled = Some(CompiledValues::new(input.values)?);
            // Other operators may read it at run time.
            network.input(input.index)?.write_bytes(input.values)?;
        }
        Ok(network)
    }

    /// The bytes that a network of this plan allocates: weights, arena, state, inputs and outputs, and their staging
    /// memory. Each further [`Job`](crate::Job) that is kept at the same time takes the size of the outputs
    /// again.
    pub fn memory_needed(plan: &Plan) -> u64 {
        let copies = [
            (BufferKind::Weights, 1),
            (BufferKind::Arena, 1),
            (BufferKind::State, 1),
            (BufferKind::Input, 3),
            (BufferKind::Output, 2),
        ];
        let staged = |step: plan::Step| match &step.action {
            Action::Host(call) => {
                call.inputs.iter().chain([&step.output.region]).map(|region| region.info.span().len() as u64).sum()
            }
            _ => 0,
        };
        let compiled = plan.compiled_inputs().map(|input| input.values.len() as u64 * CompiledValues::COPIES);
        let buffers = copies.iter().map(|&(kind, copies)| plan.bytes_of(kind) * copies);
        buffers.chain(plan.steps().map(staged)).chain(compiled).sum()
    }
}

fn check_fit(context: &Context, plan: &Plan, options: &LoadOptions) -> Result<()> {
    let missing = plan.capabilities().difference(context.device().capabilities);
    if !missing.is_empty() {
        return Err(Error::MissingCapabilities(missing));
    }
    let limit = context.device().max_allocation;
    if let Some(buffer) = plan.buffers().find(|buffer| buffer.bytes > limit) {
        return Err(Error::BufferTooLarge { bytes: buffer.bytes, limit });
    }
    match options.memory_budget.map(|budget| (Network::memory_needed(plan), budget)) {
        Some((needs, budget)) if needs > budget => Err(Error::OverBudget { needs, budget }),
        _ => Ok(()),
    }
}
