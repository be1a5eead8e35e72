//! Lowers each task, and writes what comes out as a plan.

use std::{collections::HashMap, fmt};

use bamako_core::{
    Argument, Capabilities, Choice, DeviceInfo, KernelDescriptor, Slot, TensorInfo,
    plan::{Action, Buffer, BufferKind, Contents, HostCall, Named, Port, Program, Region, Step},
};
use bamako_kernels::Emitter;

use super::{Place, Storage, Task, arena::Arena, weights::Weights};
use crate::{Error, Graph, Options};

/// The plan's slots are the inputs, the outputs, the arena's buffers and then the buffers of weights.
pub(crate) fn write_plan(
    graph: &Graph,
    tasks: &[Task],
    choices: &[Option<Choice>],
    device: &DeviceInfo,
    options: &Options,
) -> Result<Vec<u8>, Error> {
    let mut writer = Writer {
        first_output: graph.inputs.len(),
        first_arena: graph.inputs.len() + graph.outputs.len(),
        arena: Arena::plan(tasks, device.max_allocation)?,
        weights: Weights::new(device.max_allocation),
        uploaded: HashMap::new(),
        programs: HashMap::new(),
        capabilities: Capabilities::empty(),
        parameters: Vec::new(),
    };
    let mut recorded = Vec::new();
    for (task, choice) in tasks.iter().zip(choices) {
        let operands = task.operands();
        let layer = task.as_layer(&operands)?;
        let mut emitter =
            TaskEmitter { writer: &mut writer, task, packed: Vec::new(), steps: Vec::new(), failure: None };
        layer.lower(device, choice.as_ref(), &mut emitter).map_err(|cause| task.error(cause))?;
        let steps = emitter.failure.map_or(Ok(emitter.steps), Err)?;
        let (output, count) = (writer.region(&task.output)?, steps.len() as u64);
        recorded.extend(
            steps
                .into_iter()
                .map(|step| (task, output, [layer.operations(), layer.traffic()].map(|n| n / count), step)),
        );
    }
    let steps: Vec<_> = recorded
        .iter()
        .map(|(task, region, [operations, traffic], step)| {
            let output = Port { name: &task.tensor, region: *region };
            let mut step = Step::new(&task.layer, task.op.operator().name(), output, step.action());
            (step.operations, step.traffic) = (*operations, *traffic);
            step
        })
        .collect();
    Ok(writer.finish(graph, &steps, device, options))
}

struct Writer {
    first_output: usize,
    first_arena: usize,
    arena: Arena,
    weights: Weights,
    /// The constants that a kernel reads as they are, by their address.
    uploaded: HashMap<*const [u8], (Slot, usize)>,
    programs: HashMap<(String, String), u32>,
    capabilities: Capabilities,
    parameters: Vec<(String, Vec<u8>)>,
}

impl Writer {
    fn store(&mut self, bytes: usize, fill: &mut dyn FnMut(&mut [u8])) -> (Slot, usize) {
        let (buffer, offset) = self.weights.store(bytes, fill);
        (Slot((self.first_arena + self.arena.buffers.len() + buffer) as u32), offset)
    }

    /// The slot and the offset at which a storage starts.
    fn locate(&mut self, storage: &Storage) -> (Slot, usize) {
        match storage {
            Storage::Input(index) => (Slot(*index as u32), 0),
            Storage::Output(index) => (Slot((self.first_output + index) as u32), 0),
            Storage::Block(id) => {
                let (buffer, offset) = self.arena.locate(*id);
                (Slot((self.first_arena + buffer) as u32), offset)
            }
            Storage::Constant(data) => {
                let known = self.uploaded.get(&(&raw const data[..])).copied();
                let place = known.unwrap_or_else(|| self.store(data.len(), &mut |buffer| buffer.copy_from_slice(data)));
                *self.uploaded.entry(&raw const data[..]).or_insert(place)
            }
        }
    }

    fn region(&mut self, Place { storage, info }: &Place) -> Result<Region, Error> {
        let (slot, start) = self.locate(storage);
        Ok(Region { slot, info: info.with_strides(info.strides(), info.offset() + start / info.data_type().size())? })
    }

    fn finish(&self, graph: &Graph, steps: &[Step], device: &DeviceInfo, options: &Options) -> Vec<u8> {
        fn port(slot: usize, (name, info): (&str, TensorInfo)) -> Port<'_> {
            Port { name, region: Region { slot: Slot(slot as u32), info } }
        }
        fn named((name, value): &(String, Vec<u8>)) -> Named<'_> {
            Named { name, value }
        }
        let inputs: Vec<_> = graph.inputs().enumerate().map(|(index, input)| port(index, input)).collect();
        let outputs: Vec<_> =
            graph.outputs().enumerate().map(|(index, output)| port(self.first_output + index, output)).collect();
        let ports = inputs
            .iter()
            .map(|port| (BufferKind::Input, port))
            .chain(outputs.iter().map(|port| (BufferKind::Output, port)));
        let buffers: Vec<_> = (ports.map(|(kind, port)| Buffer::new(kind, port.region.info.packed_bytes())))
            .chain(self.arena.buffers.iter().map(|&bytes| Buffer::new(BufferKind::Arena, bytes)))
            .chain(self.weights.buffers.iter().map(|contents| Buffer::weights(contents)))
            .collect();
        let mut programs = vec![Program::default(); self.programs.len()];
        for ((source, options), &index) in &self.programs {
            programs[index as usize] = Program::new(source, options);
        }
        let parameters: Vec<_> = self.parameters.iter().map(named).collect();
        let metadata: Vec<_> = options.metadata.iter().map(named).collect();

        let mut contents = Contents::default();
        (contents.target, contents.capabilities, contents.programs) = (&device.name, self.capabilities, &programs);
        (contents.buffers, contents.inputs, contents.outputs, contents.steps) = (&buffers, &inputs, &outputs, steps);
        (contents.parameters, contents.metadata) = (&parameters, &metadata);
        let mut bytes = Vec::new();
        contents.write(&mut |chunk| bytes.extend_from_slice(chunk));
        bytes
    }
}

/// A step that owns what the plan's record borrows.
enum Recorded {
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
    fn action(&self) -> Action<'_> {
        match self {
            Self::Launch { program, entry, scalars, kernel } => {
                let mut kernel: KernelDescriptor = (**kernel).clone();
                kernel.entry = entry;
                let empty = kernel.arguments.iter_mut().filter(|argument| matches!(argument, Argument::Scalar(_)));
                empty.zip(scalars).for_each(|(argument, bytes)| *argument = Argument::Scalar(bytes));
                Action::Launch(*program, kernel)
            }
            Self::Host { operator, version, settings, inputs } => Action::Host(HostCall {
                operator,
                version: *version,
                settings,
                inputs: inputs.iter().copied().collect(),
            }),
        }
    }
}

/// Renumbers one layer's slots as the plan's.
struct TaskEmitter<'a> {
    writer: &'a mut Writer,
    task: &'a Task,
    packed: Vec<(Slot, usize)>,
    steps: Vec<Recorded>,
    failure: Option<Error>,
}

impl TaskEmitter<'_> {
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
