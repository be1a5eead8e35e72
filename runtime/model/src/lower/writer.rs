//! Lowers each task into one launch list, and writes that as a plan.

use bamako::{
    Network, Plan, host_memory,
    launch_list::{LaunchList, Packing, Site},
    plan_parts,
};
use bamako_core::{
    DeviceInfo, Slot, TensorInfo,
    plan::{Contents, Named, Port, Region, SizeReport, Step},
};

use super::{OwnedTask, Task, sharing};
use crate::{Error, Graph, Options};

/// What the launch list's vectors and maps may allocate for each of its steps when they next grow.
const GROWTH_BYTES_PER_STEP: usize = 512;
/// So many tasks fit the margin that a check of the free memory leaves.
const TASKS_PER_CHECK: usize = 16;

/// `graph` gives only the inputs, the outputs and the limits, so it is the one from before the passes.
pub(crate) fn write_plan(
    graph: &Graph,
    tasks: Vec<OwnedTask>,
    device: &DeviceInfo,
    options: &Options,
) -> Result<Vec<u8>, Error> {
    let list = lower(graph, tasks, device, options)?;
    let head = write_head(graph, &list, device, options)?;
    let bytes = plan_parts::with_head(list.into_weights(), 0, &head)?;
    if options.memory_budget.is_some() {
        options.check_budget(Network::memory_needed(&Plan::parse(&bytes)?))?;
    }
    Ok(bytes)
}

/// All of the plan that comes before its weights.
fn write_head(graph: &Graph, list: &LaunchList, device: &DeviceInfo, options: &Options) -> Result<Vec<u8>, Error> {
    host_memory::check_room(list.step_count().saturating_mul(size_of::<Step>() + GROWTH_BYTES_PER_STEP))?;
    let planned = list.plan_memory()?;
    let (programs, buffers, parameters, steps) =
        (list.programs(), planned.buffers(), list.parameters(), planned.steps()?);
    let inputs = ports(graph.inputs(), |index| list.input_slot(index));
    let results = ports(results(graph)?.into_iter(), |index| list.output_slot(index));
    let (outputs, report) = results.split_at(graph.outputs.len());
    let size_words: Vec<_> = graph.report.iter().flat_map(|report| report.words()).collect();
    let metadata: Vec<_> = options.metadata.iter().map(|(name, value)| Named { name, value }).collect();
    let compiled_inputs: Vec<_> = graph.compiled_inputs().collect();

    let mut contents = Contents::default();
    (contents.target, contents.capabilities, contents.programs) = (&device.name, list.capabilities(), &programs);
    (contents.buffers, contents.inputs, contents.outputs, contents.steps) = (&buffers, &inputs, outputs, &steps);
    (contents.parameters, contents.metadata, contents.compiled_inputs) = (&parameters, &metadata, &compiled_inputs);
    contents.size_report = report.first().map(|&port| SizeReport::new(port, &size_words));
    contents.prefers_replay = options.tuning.prefers_replay(device, &steps);
    Ok(plan_parts::head_of(&contents)?)
}

/// The most bytes that are alive at once in the plan's arena, with the kernels' scratch.
pub(crate) fn live_bytes_for(
    graph: &Graph,
    tasks: Vec<OwnedTask>,
    device: &DeviceInfo,
    options: &Options,
) -> Result<u64, Error> {
    Ok(lower(graph, tasks, device, options)?.plan_memory()?.live_bytes())
}

fn lower(graph: &Graph, tasks: Vec<OwnedTask>, device: &DeviceInfo, options: &Options) -> Result<LaunchList, Error> {
    let bytes = |(_, info): (&str, TensorInfo)| info.packed_bytes();
    let packing = Packing::Together { buffer_limit: device.max_allocation, weight_limit: graph.budget.weight_bytes() };
    let mut list =
        LaunchList::new(graph.inputs().map(bytes).collect(), results(graph)?.into_iter().map(bytes).collect(), packing);
    if options.share_weights {
        list.separate_weights();
    }
    for (index, task) in tasks.into_iter().enumerate() {
        if index.is_multiple_of(TASKS_PER_CHECK) {
            host_memory::check_room(list.step_count() * GROWTH_BYTES_PER_STEP)?;
        }
        task.consume(|task| record(&mut list, task, device, options))?;
        if !list.weights_fit() {
            return Err(Error::Limit("the size of packed weights"));
        }
        list.check_memory()?;
        options.check_budget(list.weight_bytes() as u64)?;
    }
    Ok(list)
}

fn record(list: &mut LaunchList, task: &Task, device: &DeviceInfo, options: &Options) -> Result<(), Error> {
    if let Some(control) = task.control {
        list.record_control(control, &task.layer, task.operands[0].storage, task.operands[0].info);
        return Ok(());
    }
    let operands = task.operands();
    let layer = task.as_layer(&operands)?;
    let storages: Vec<_> = task.operands.iter().map(|place| place.storage).collect();
    let site = Site { layer: &task.layer, tensor: &task.tensor, operands: &storages, output: task.output.storage };
    let choice = options.tuning.get(device, layer.key());
    let choice = if options.share_weights { sharing::choice(task, &layer, device, choice) } else { choice };
    list.record(&layer, site, device, choice.as_ref()).map_err(|cause| task.error(cause))
}

fn results(graph: &Graph) -> Result<Vec<(&str, TensorInfo)>, Error> {
    graph.results().map(|(name, id)| Ok((name, graph.info(id)?.contiguous()?))).collect()
}

fn ports<'a>(tensors: impl Iterator<Item = (&'a str, TensorInfo)>, slot: impl Fn(usize) -> Slot) -> Vec<Port<'a>> {
    tensors.enumerate().map(|(index, (name, info))| Port::new(name, Region { slot: slot(index), info })).collect()
}
