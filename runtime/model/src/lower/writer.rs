//! Lowers each task, and writes what comes out as a plan.

use std::collections::HashMap;

use bamako_core::{
    Capabilities, Choice, DeviceInfo, Slot, TensorInfo,
    plan::{Buffer, BufferKind, Contents, Named, Port, Program, Region, Step},
};

use super::{Place, Storage, Task, arena::Arena, emitter::TaskEmitter, weights::Weights};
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
        weights: Weights::new(device.max_allocation, graph.budget.weight_bytes()),
        uploaded: HashMap::new(),
        programs: HashMap::new(),
        capabilities: Capabilities::empty(),
        parameters: Vec::new(),
    };
    let mut recorded = Vec::new();
    for (task, choice) in tasks.iter().zip(choices) {
        let operands = task.operands();
        let layer = task.as_layer(&operands)?;
        let mut emitter = TaskEmitter::new(&mut writer, task);
        layer.lower(device, choice.as_ref(), &mut emitter).map_err(|cause| task.error(cause))?;
        let steps = emitter.finish()?;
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
            let output = Port::new(&task.tensor, *region);
            let mut step = Step::new(&task.layer, task.op.operator().name(), output, step.action());
            (step.operations, step.traffic) = (*operations, *traffic);
            step
        })
        .collect();
    Ok(writer.finish(graph, &steps, device, options))
}

pub(super) struct Writer {
    first_output: usize,
    first_arena: usize,
    arena: Arena,
    pub weights: Weights,
    /// The constants that a kernel reads as they are, by their address.
    uploaded: HashMap<*const [u8], (Slot, usize)>,
    pub programs: HashMap<(String, String), u32>,
    pub capabilities: Capabilities,
    pub parameters: Vec<(String, Vec<u8>)>,
}

impl Writer {
    pub fn store(&mut self, bytes: usize, fill: &mut dyn FnMut(&mut [u8])) -> (Slot, usize) {
        let (buffer, offset) = self.weights.store(bytes, fill);
        (Slot((self.first_arena + self.arena.buffers.len() + buffer) as u32), offset)
    }

    /// The slot and the offset at which a storage starts.
    pub fn locate(&mut self, storage: &Storage) -> (Slot, usize) {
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

    pub fn region(&mut self, Place { storage, info }: &Place) -> Result<Region, Error> {
        let (slot, start) = self.locate(storage);
        Ok(Region { slot, info: info.with_strides(info.strides(), info.offset() + start / info.data_type().size())? })
    }

    fn finish(&self, graph: &Graph, steps: &[Step], device: &DeviceInfo, options: &Options) -> Vec<u8> {
        fn port(slot: usize, (name, info): (&str, TensorInfo)) -> Port<'_> {
            Port::new(name, Region { slot: Slot(slot as u32), info })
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
