//! Planning a launch list's memory, and numbering its slots.

use bamako_core::{
    Argument, Capabilities, KernelDescriptor, Slot, TensorError, TensorInfo,
    plan::{Action, Buffer, BufferKind, HostCall, Named, Port, Program, Region, Step},
    planner::PlannerError,
};

use super::{Arena, BlockId, LaunchList, Location, Packing, RecordedArgument, RecordedLaunch, RecordedStep};
use crate::memory::packing::moved;

/// A launch list whose memory is planned, as the records of a plan.
///
/// The slots are the inputs, the outputs, the arena's buffers, the buffers of weights, and the state.
pub struct Planned<'l> {
    list: &'l LaunchList,
    arena: Arena<BlockId>,
}

impl LaunchList {
    /// Lays out the inner tensors and the scratch.
    pub fn plan_memory(&self) -> Result<Planned<'_>, PlannerError> {
        match self.packing {
            Packing::Together { buffer_limit, .. } => {
                Ok(Planned { list: self, arena: self.lifetimes.place(buffer_limit)? })
            }
            Packing::Apart | Packing::Outline => Ok(self.plan_apart()),
        }
    }

    pub(super) fn plan_apart(&self) -> Planned<'_> {
        Planned { list: self, arena: self.lifetimes.place_apart() }
    }

    /// The slot of the input with this index.
    pub fn input_slot(&self, index: usize) -> Slot {
        Slot(index as u32)
    }

    /// The slot of the output with this index.
    pub fn output_slot(&self, index: usize) -> Slot {
        Slot((self.input_bytes.len() + index) as u32)
    }

    /// The programs, in the order of their indices.
    pub fn programs(&self) -> Vec<Program<'_>> {
        let mut programs = vec![Program::default(); self.programs.len()];
        for ((source, options), &index) in &self.programs {
            programs[index as usize] = Program::new(source, options);
        }
        programs
    }

    /// The per-run parameters, with their first values.
    pub fn parameters(&self) -> Vec<Named<'_>> {
        self.parameters.iter().map(|(name, value)| Named { name, value }).collect()
    }

    /// What a device needs to run it.
    pub fn capabilities(&self) -> Capabilities {
        self.capabilities
    }
}

impl<'l> Planned<'l> {
    /// The most bytes of inner tensors and scratch that are alive at once.
    pub fn live_bytes(&self) -> u64 {
        self.arena.live_bytes
    }

    /// The slot of the state tensor with this index.
    pub fn state_slot(&self, index: usize) -> Slot {
        self.resolve(Location::State(index)).0
    }

    /// The slot table.
    pub fn buffers(&self) -> Vec<Buffer<'l>> {
        fn of_kind<'b>(kind: BufferKind, sizes: &[usize]) -> impl Iterator<Item = Buffer<'b>> {
            sizes.iter().map(move |&bytes| Buffer::new(kind, bytes))
        }
        of_kind(BufferKind::Input, &self.list.input_bytes)
            .chain(of_kind(BufferKind::Output, &self.list.output_bytes))
            .chain(of_kind(BufferKind::Arena, &self.arena.buffers))
            .chain(self.list.weights.buffers().map(Buffer::weights))
            .chain(of_kind(BufferKind::State, &self.list.state_bytes))
            .collect()
    }

    /// The steps, in launch order. A layer's operations are with its first.
    pub fn steps(&self) -> Result<Vec<Step<'l>>, TensorError> {
        let mut steps = Vec::with_capacity(self.list.steps.len());
        for layer in &self.list.layers {
            let output = Port::new(&layer.tensor, self.region(&layer.output)?);
            for recorded in &self.list.steps[layer.steps.clone()] {
                let mut step = Step::new(&layer.name, layer.operator, output, self.action(recorded)?);
                step.traffic = if let RecordedStep::Launch(launch) = recorded { launch.traffic } else { layer.traffic };
                steps.push(step);
            }
            steps[layer.steps.start].operations = layer.operations;
        }
        Ok(steps)
    }

    /// The slot and the offset at which a location starts.
    fn resolve(&self, location: Location) -> (Slot, usize) {
        let first_arena = self.list.input_bytes.len() + self.list.output_bytes.len();
        let first_weights = first_arena + self.arena.buffers.len();
        let first_state = first_weights + self.list.weights.starts.len();
        let slot = |index: usize| Slot(index as u32);
        match location {
            Location::Input(index) => (self.list.input_slot(index), 0),
            Location::Output(index) => (self.list.output_slot(index), 0),
            Location::Block(block) => {
                let (buffer, offset) = self.arena.locate(block);
                (slot(first_arena + buffer), offset)
            }
            Location::Weights { buffer, offset } => (slot(first_weights + buffer), offset),
            Location::State(index) => (slot(first_state + index), 0),
        }
    }

    fn region(&self, (location, info): &(Location, TensorInfo)) -> Result<Region, TensorError> {
        let (slot, start) = self.resolve(*location);
        Ok(Region { slot, info: moved(info, start)? })
    }

    fn action(&self, step: &'l RecordedStep) -> Result<Action<'l>, TensorError> {
        Ok(match step {
            RecordedStep::Launch(launch) => Action::Launch(launch.program, self.descriptor(launch)),
            RecordedStep::Control(control) => Action::Control(*control),
            RecordedStep::Host { operator, version, settings, inputs } => {
                let inputs = inputs.iter().map(|input| self.region(input)).collect::<Result<_, _>>()?;
                Action::Host(HostCall::new(operator, *version, settings, inputs))
            }
        })
    }

    fn descriptor(&self, launch: &'l RecordedLaunch) -> KernelDescriptor<'l> {
        let mut descriptor = KernelDescriptor::new(&launch.entry, *launch.window);
        (descriptor.grouping, descriptor.work_group) = (launch.grouping, launch.work_group);
        descriptor.batch_modifier = launch.batch_modifier;
        for argument in &launch.arguments {
            match *argument {
                RecordedArgument::Memory { location, offset } => {
                    let (slot, start) = self.resolve(location);
                    descriptor
                        .arguments
                        .extend([Argument::Buffer(slot), Argument::Offset(slot, start as u32 + offset)]);
                }
                RecordedArgument::Struct(ref bytes) => descriptor.arguments.extend([Argument::Scalar(bytes)]),
                RecordedArgument::Parameter(index) => descriptor.arguments.extend([Argument::Parameter(index)]),
                RecordedArgument::Local { bytes_per_item } => {
                    descriptor.arguments.extend([Argument::Local { fixed: 0, per_item: bytes_per_item }]);
                }
            }
        }
        descriptor
    }
}
