//! Lowers each task into one launch list, and writes that as a plan.

use bamako::launch_list::{LaunchList, Packing, Site};
use bamako_core::{
    DeviceInfo, Slot, TensorInfo,
    plan::{Contents, Named, Port, Region},
};

use super::Task;
use crate::{Error, Graph, Options};

pub(crate) fn write_plan(
    graph: &Graph,
    tasks: &[Task],
    device: &DeviceInfo,
    options: &Options,
) -> Result<Vec<u8>, Error> {
    let list = lower(graph, tasks, device, options)?;
    let planned = list.plan_memory()?;
    let (programs, buffers, parameters, steps) =
        (list.programs(), planned.buffers(), list.parameters(), planned.steps()?);
    let inputs = ports(graph.inputs(), |index| list.input_slot(index));
    let outputs = ports(graph.outputs(), |index| list.output_slot(index));
    let metadata: Vec<_> = options.metadata.iter().map(|(name, value)| Named { name, value }).collect();
    let compiled_inputs: Vec<_> = graph.compiled_inputs().collect();

    let mut contents = Contents::default();
    (contents.target, contents.capabilities, contents.programs) = (&device.name, list.capabilities(), &programs);
    (contents.buffers, contents.inputs, contents.outputs, contents.steps) = (&buffers, &inputs, &outputs, &steps);
    (contents.parameters, contents.metadata, contents.compiled_inputs) = (&parameters, &metadata, &compiled_inputs);
    let mut bytes = Vec::new();
    contents.write(&mut |chunk| bytes.extend_from_slice(chunk));
    Ok(bytes)
}

/// The most bytes that are alive at once in the plan's arena, with the kernels' scratch.
pub(crate) fn live_bytes_for(
    graph: &Graph,
    tasks: &[Task],
    device: &DeviceInfo,
    options: &Options,
) -> Result<u64, Error> {
    Ok(lower(graph, tasks, device, options)?.plan_memory()?.live_bytes())
}

fn lower<'g>(
    graph: &Graph,
    tasks: &[Task<'g>],
    device: &DeviceInfo,
    options: &Options,
) -> Result<LaunchList<'g>, Error> {
    let bytes = |(_, info): (&str, TensorInfo)| info.packed_bytes();
    let packing = Packing::Together { buffer_limit: device.max_allocation, weight_limit: graph.budget.weight_bytes() };
    let mut list = LaunchList::new(graph.inputs().map(bytes).collect(), graph.outputs().map(bytes).collect(), packing);
    for task in tasks {
        let operands = task.operands();
        let layer = task.as_layer(&operands)?;
        let storages: Vec<_> = task.operands.iter().map(|place| place.storage).collect();
        let site = Site { layer: &task.layer, tensor: &task.tensor, operands: &storages, output: task.output.storage };
        let choice = options.tuning.get(device, layer.key());
        list.record(&layer, site, device, choice.as_ref()).map_err(|cause| task.error(cause))?;
        if !list.weights_fit() {
            return Err(Error::Limit("the size of packed weights"));
        }
    }
    Ok(list)
}

fn ports<'a>(tensors: impl Iterator<Item = (&'a str, TensorInfo)>, slot: impl Fn(usize) -> Slot) -> Vec<Port<'a>> {
    tensors.enumerate().map(|(index, (name, info))| Port::new(name, Region { slot: slot(index), info })).collect()
}
