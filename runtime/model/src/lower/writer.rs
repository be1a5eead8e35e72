//! Lowers each task into one launch list, and writes that as a plan.

use bamako::{
    Network, Plan, host_memory,
    launch_list::{Alternative, LaunchList, Packing, Site},
    plan_parts,
};
use bamako_core::{
    Capabilities, DataType, DeviceInfo, Slot, TensorInfo,
    plan::{Contents, Named, Port, Region, SizeReport, SizeRole, SizeUse, Step},
    size::{Operation, SizeId},
};

use super::{OwnedTask, Place, Task, alternatives::Samples, sharing};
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

    let (dimensions, size_uses) = (graph.dimensions().collect::<Vec<_>>(), size_uses(graph, list, &steps));
    let states = ports(graph.states(), |index| planned.state_slot(index));

    let mut contents = Contents::default();
    (contents.dimensions, contents.states) = (&dimensions, &states);
    (contents.size_terms, contents.size_uses) = (list.sizes.terms(), &size_uses);
    // A plan names its back end even if it has no launch.
    contents.capabilities = list.capabilities() | device.capabilities & Capabilities::GLES;
    (contents.target, contents.programs) = (&device.name, &programs);
    (contents.buffers, contents.inputs, contents.outputs, contents.steps) = (&buffers, &inputs, outputs, &steps);
    (contents.parameters, contents.metadata, contents.compiled_inputs) = (&parameters, &metadata, &compiled_inputs);
    contents.size_report = report.first().map(|&port| SizeReport::new(port, &size_words));
    contents.prefers_replay = options.tuning.prefers_replay(device, &steps);
    Ok(plan_parts::head_of(&contents)?)
}

/// All that follows from the dimensions: in the steps, in the ports, and for the runtime itself.
fn size_uses<'a>(graph: &'a Graph, list: &LaunchList, steps: &[Step]) -> Vec<SizeUse<'a>> {
    let mut uses = list.size_uses().to_vec();
    let mut add_ports = |tensors: Vec<crate::TensorId>, role: fn(usize, usize) -> SizeRole<'a>| {
        for (port, id) in tensors.into_iter().enumerate() {
            uses.extend(graph.nodes[id.0].lengths.iter().map(|(axis, term)| SizeUse { term, role: role(port, axis) }));
        }
    };
    add_ports(graph.inputs.clone(), |port, axis| SizeRole::Input { port, axis });
    add_ports(graph.outputs.iter().map(|(_, id)| *id).collect(), |port, axis| SizeRole::Output { port, axis });
    add_ports(graph.states.iter().map(|state| state.tensor).collect(), |port, axis| SizeRole::State { port, axis });

    let (own, slot) = (&graph.dimensions, list.input_slot(graph.inputs.len()));
    if !own.words.is_empty() && steps.iter().any(|step| step.uses(&|used| used == slot)) {
        uses.extend(own.words.iter().map(|&term| SizeUse { term, role: SizeRole::Table { slot } }));
    }
    for (dimension, declared) in own.declared.iter().enumerate() {
        uses.extend(declared.next.map(|term| SizeUse { term, role: SizeRole::Next { dimension } }));
    }
    uses.extend(own.failures.iter().map(|(term, message)| SizeUse { term: *term, role: SizeRole::Failure(message) }));
    uses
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
    let table = Some(graph.dimensions.words.len() * size_of::<i64>()).filter(|&bytes| bytes > 0);
    let inputs = graph.inputs().map(bytes).chain(table).collect();
    let mut list = LaunchList::new(inputs, results(graph)?.into_iter().map(bytes).collect(), packing);
    graph.states().map(bytes).for_each(|bytes| list.add_state(bytes));
    list.sizes = graph.dimensions.terms.clone();
    let samples = Samples::of(graph);
    if options.share_weights {
        list.separate_weights();
    }
    for (index, task) in tasks.into_iter().enumerate() {
        if index.is_multiple_of(TASKS_PER_CHECK) {
            host_memory::check_room(list.step_count() * GROWTH_BYTES_PER_STEP)?;
        }
        task.consume(|task| record(&mut list, task, &samples, device, options))?;
        if !list.weights_fit() {
            return Err(Error::Limit("the size of packed weights"));
        }
        list.check_memory()?;
        options.check_budget(list.weight_bytes() as u64)?;
    }
    Ok(list)
}

fn record(
    list: &mut LaunchList,
    task: &Task,
    samples: &Samples,
    device: &DeviceInfo,
    options: &Options,
) -> Result<(), Error> {
    if let Some(control) = task.control {
        list.record_control(control, &task.layer, task.operands[0].storage, task.operands[0].info);
        return Ok(());
    }
    let operands = task.operands();
    let layer = task.as_layer(&operands)?;
    let storages: Vec<_> = task.operands.iter().map(|place| place.storage).collect();
    let shifts =
        task.operands.iter().chain([&task.output]).map(|place| shift(list, place)).collect::<Result<Vec<_>, _>>()?;
    // A plan cannot say where a tensor that moves is, so nothing may look for it by its name.
    let tensor = if task.output.shift.is_some() { "" } else { &task.tensor };
    let site = Site { layer: &task.layer, tensor, operands: &storages, output: task.output.storage, shifts: &shifts };

    let smaller = samples.alternatives(task, device, &options.tuning)?;
    let smaller_operands: Vec<_> = smaller.iter().map(|smaller| smaller.task.operands()).collect();
    let mut alternatives = Vec::new();
    for (smaller, operands) in smaller.iter().zip(&smaller_operands) {
        let (layer, choice) = (smaller.task.as_layer(operands)?, smaller.choice);
        alternatives.push(Alternative { layer, choice, shares_constants: smaller.shares_constants });
    }
    let choice = options.tuning.get(device, layer.key());
    let choice = if options.share_weights { sharing::choice(task, &layer, device, choice) } else { choice };
    list.record_with(&layer, &alternatives, site, device, choice.as_ref()).map_err(|cause| task.error(cause))
}

/// The term for the bytes by which a run moves a place, if it does.
fn shift(list: &mut LaunchList, place: &Place) -> Result<Option<SizeId>, Error> {
    let Some(shift) = place.shift else { return Ok(None) };
    list.reserve(place.storage, &TensorInfo::new(&[shift.room], DataType::U8)?);
    let [step, rest] = [shift.step, shift.rest].map(|bytes| list.sizes.constant(bytes));
    let steps = list.sizes.apply(Operation::Mul, shift.length, step);
    Ok(Some(list.sizes.apply(Operation::Add, steps, rest)))
}

fn results(graph: &Graph) -> Result<Vec<(&str, TensorInfo)>, Error> {
    graph.results().map(|(name, id)| Ok((name, graph.info(id)?.contiguous()?))).collect()
}

fn ports<'a>(tensors: impl Iterator<Item = (&'a str, TensorInfo)>, slot: impl Fn(usize) -> Slot) -> Vec<Port<'a>> {
    tensors.enumerate().map(|(index, (name, info))| Port::new(name, Region { slot: slot(index), info })).collect()
}
