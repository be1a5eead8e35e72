//! `clEnqueueNDRangeKernel`: its rules, and the scripted time that it takes.

use std::time::Duration;

use crate::backend::Value;
use crate::codes::*;
use crate::ffi::{Handle, In, Out, Result, status_calls};
use crate::kernel::Argument;
use crate::memory::READ_ONLY;
use crate::protocol::Launch;
use crate::queue::{Command, Ticket};
use crate::state::State;

const DEFAULT_TIME: Duration = Duration::from_micros(10);
const LAUNCHES_KEPT: usize = 128;

fn check_range(state: &mut State, Launch { global, local, .. }: &Launch) -> Result {
    state.require(!global.contains(&0), INVALID_GLOBAL_WORK_SIZE, "a launch is empty")?;
    let Some(local) = local else { return Ok(()) };
    let device = state.device()?;
    let (items, device_limit) = (local.iter().product::<usize>(), device.max_work_group_size);
    let extents_fit = (0..3).all(|axis| (1..=device.max_work_item_sizes[axis]).contains(&local[axis]));
    state.require(extents_fit, INVALID_WORK_ITEM_SIZE, "a work-group is too long for the device")?;
    state.require(items <= device_limit, INVALID_WORK_GROUP_SIZE, "a work-group is too large for the device")?;
    let uniform = (0..3).all(|axis| global[axis].is_multiple_of(local[axis]));
    state.require(uniform, INVALID_WORK_GROUP_SIZE, "a work-group does not divide the global size")?;
    let fits = items <= state.kernel_group_limit()?;
    state.require(fits, OUT_OF_RESOURCES, "a work-group is too large for its kernel")
}

fn resolve(state: &mut State, context: Handle, argument: Argument) -> Result<Value> {
    let (address, size, writable) = match argument {
        Argument::Bytes(bytes) => return Ok(Value::Bytes(bytes)),
        Argument::Local(size) => return Ok(Value::Local(size)),
        Argument::Buffer(handle) => {
            let buffer = state.buffers.get(handle)?;
            if buffer.context != context {
                return Err(INVALID_CONTEXT);
            }
            let memory = (buffer.address, buffer.size, buffer.flags & READ_ONLY == 0);
            let free = buffer.mappings.iter().all(|&(_, for_writing)| !for_writing);
            state.require(free, INVALID_OPERATION, "a kernel got a buffer that is mapped for writing")?;
            memory
        }
        Argument::Svm(address) => {
            let size = state.svm_at(address).map(|(start, whole)| start + whole.size - address);
            state.require(size.is_some(), INVALID_KERNEL_ARGS, "a kernel got SVM that was freed")?;
            (address, size.unwrap_or(0), true)
        }
    };
    let free = state.svm_at(address).is_none_or(|(_, whole)| whole.fine || whole.mappings == 0);
    state.require(free, INVALID_OPERATION, "a kernel got coarse SVM that is mapped")?;
    Ok(Value::Memory { address, size, writable })
}

fn time(state: &mut State, launch: &Launch) -> Duration {
    let rule = state.settings.times.iter().rfind(|rule| {
        launch.kernel.contains(&rule.kernel)
            && rule.local.is_none_or(|local| launch.local == Some(local))
            && rule.batch_modifier.is_none_or(|modifier| launch.batch_modifier == modifier)
    });
    let time = rule.map_or(DEFAULT_TIME, |rule| rule.time);
    // Knuth's linear congruential generator.
    state.random = state.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    let share = (state.random >> 32) as f64 / f64::from(u32::MAX) * 2.0 - 1.0;
    time.mul_f64((1.0 + share * state.settings.noise).max(0.0))
}

/// A launch, with the arguments that its kernel had when it was enqueued or recorded.
#[derive(Clone)]
pub struct Captured {
    pub kernel: Handle,
    rank: u32,
    offset: [usize; 3],
    launch: Launch,
    arguments: Vec<Argument>,
}

impl Captured {
    pub fn new(
        state: &mut State,
        context: Handle,
        handle: Handle,
        rank: u32,
        [offset, global, local]: [&In<usize>; 3],
    ) -> Result<Self> {
        state.require((1..=3).contains(&rank) && global.given(), INVALID_WORK_DIMENSION, "a launch has no range")?;
        let padded =
            |list: &In<usize>, rest| std::array::from_fn(|axis| *list.list(rank as usize).get(axis).unwrap_or(&rest));
        let kernel = state.kernels.get(handle)?;
        if kernel.context != context {
            return Err(INVALID_CONTEXT);
        }
        let launch = Launch {
            kernel: kernel.name.clone(),
            global: padded(global, 1),
            local: local.given().then(|| padded(local, 1)),
            batch_modifier: kernel.batch_modifier,
        };
        let arguments: Vec<_> = kernel.arguments.values().cloned().collect();
        let all_set = kernel.parameters.is_none_or(|count| count == arguments.len());
        state.require(all_set, INVALID_KERNEL_ARGS, "a kernel was launched with an argument missing")?;
        check_range(state, &launch)?;
        Ok(Self { kernel: handle, rank, offset: padded(offset, 0), launch, arguments })
    }

    /// Runs launches as one command.
    pub fn enqueue(state: &mut State, launches: &[Self], command: Command) -> Result<Ticket> {
        let context = command.check(state)?;
        let (mut total_time, mut all_values) = (Duration::ZERO, Vec::new());
        for Self { kernel, rank, offset, launch, arguments } in launches {
            let values = arguments.iter().map(|argument| resolve(state, context, argument.clone()));
            let values = values.collect::<Result<Vec<_>>>()?;
            if let Some((backend, real)) = state.backend.as_ref().zip(state.kernels.get(*kernel)?.real.as_ref()) {
                backend.run(real, &values, *rank, *offset, launch)?;
            }
            total_time += time(state, launch);
            all_values.extend(values);
            if state.stats.launches.len() == LAUNCHES_KEPT {
                state.stats.launches.pop_front();
            }
            state.stats.launches.push_back(launch.clone());
        }
        let ticket = command.submit(state, Some(total_time))?;
        for value in all_values {
            if let Value::Memory { address, .. } = value
                && let Some((_, whole)) = state.svm_at(address)
            {
                whole.last_launch = Some(ticket.clone());
            }
        }
        Ok(ticket)
    }
}

status_calls! {
    fn clEnqueueNDRangeKernel(
        state, queue: Handle, handle: Handle, rank: u32, offset: In<usize>, global: In<usize>, local: In<usize>,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        let command = Command(queue, count, waits, event);
        let context = command.check(&mut state)?;
        let launch = Captured::new(&mut state, context, handle, rank, [&offset, &global, &local])?;
        Captured::enqueue(&mut state, &[launch], command)?;

        let (printer, printed) = (state.queues.get(queue)?.printer, state.settings.printed.clone());
        drop(state);
        printed.inspect(|text| printer.print(text));
        Ok(())
    }
}
