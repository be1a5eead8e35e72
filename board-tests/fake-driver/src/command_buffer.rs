//! `cl_khr_command_buffer`, for launches alone, and as strict as any revision is.

use crate::codes::*;
use crate::ffi::{Handle, In, Out, Result, create_calls, status_calls};
use crate::launch::Captured;
use crate::queue::{Command, Ticket};
use crate::state::State;

pub const EXTENSION: &str = "cl_khr_command_buffer";

pub struct CommandBuffer {
    queue: Handle,
    launches: Vec<Captured>,
    is_final: bool,
    last_run: Option<Ticket>,
}

impl CommandBuffer {
    fn is_pending(&self) -> bool {
        self.last_run.as_ref().is_some_and(|run| !run.is_complete())
    }
}

/// The address of one of the extension's functions, or 0.
pub fn function(name: &str) -> usize {
    let address = match name {
        "clCreateCommandBufferKHR" => clCreateCommandBufferKHR as *const (),
        "clCommandNDRangeKernelKHR" => clCommandNDRangeKernelKHR as *const (),
        "clFinalizeCommandBufferKHR" => clFinalizeCommandBufferKHR as *const (),
        "clEnqueueCommandBufferKHR" => clEnqueueCommandBufferKHR as *const (),
        "clReleaseCommandBufferKHR" => clReleaseCommandBufferKHR as *const (),
        _ => std::ptr::null(),
    };
    address as usize
}

fn check_recording(state: &mut State, handle: Handle) -> Result {
    let is_final = state.command_buffers.get(handle)?.is_final;
    state.require(!is_final, INVALID_OPERATION, "a command buffer was changed after it was finalized")
}

create_calls! {
    #![allow(non_snake_case)]

    fn clCreateCommandBufferKHR(state, count: u32, queues: In<Handle>, properties: In<u64>) {
        let is_plain = count == 1 && queues.given() && properties.properties().is_empty();
        state.require(is_plain, INVALID_VALUE, "a command buffer takes one queue and no property")?;
        let queue = queues.list(1)[0];
        state.queues.get(queue)?;
        Ok(state.command_buffers.add(CommandBuffer { queue, launches: Vec::new(), is_final: false, last_run: None }))
    }
}

status_calls! {
    #![allow(non_snake_case)]

    fn clCommandNDRangeKernelKHR(
        state, handle: Handle, queue: Handle, properties: In<u64>, kernel: Handle, rank: u32, offset: In<usize>,
        global: In<usize>, local: In<usize>, count: u32, waits: In<u32>, point: Out<u32>, mutable: Out<Handle>,
    ) {
        check_recording(&mut state, handle)?;
        let is_plain = queue == 0 && !properties.given() && !mutable.wanted();
        state.require(is_plain, INVALID_VALUE, "a recorded launch takes no queue, property or mutable handle")?;
        let buffer = state.command_buffers.get(handle)?;
        let (context, recorded) = (state.queues.get(buffer.queue)?.context, buffer.launches.len() as u32);
        let is_ordered = waits.list(count as usize) == (recorded > 0).then_some(recorded).as_slice();
        state.require(is_ordered, INVALID_VALUE, "a recorded launch does not wait for the one before it")?;
        let launch = Captured::new(&mut state, context, kernel, rank, [&offset, &global, &local])?;
        state.kernels.retain(kernel)?;
        state.command_buffers.get_mut(handle)?.launches.push(launch);
        point.set(recorded + 1);
        Ok(())
    }

    fn clFinalizeCommandBufferKHR(state, handle: Handle) {
        check_recording(&mut state, handle)?;
        state.command_buffers.get_mut(handle).map(|buffer| buffer.is_final = true)
    }

    fn clEnqueueCommandBufferKHR(
        state, queue_count: u32, _queues: In<Handle>, handle: Handle, count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        let buffer = state.command_buffers.get(handle)?;
        let (is_ready, launches) = (buffer.is_final && !buffer.is_pending(), buffer.launches.clone());
        let command = Command(buffer.queue, count, waits, event);
        state.require(queue_count == 0, INVALID_VALUE, "a command buffer runs on its own queue")?;
        state.require(is_ready, INVALID_OPERATION, "a command buffer is not finalized, or is still pending")?;
        let run = Captured::enqueue(&mut state, &launches, command)?;
        state.command_buffers.get_mut(handle).map(|buffer| buffer.last_run = Some(run))
    }

    fn clReleaseCommandBufferKHR(state, handle: Handle) {
        let buffer = state.command_buffers.get(handle)?;
        let is_pending = buffer.is_pending();
        let kernels: Vec<_> = buffer.launches.iter().map(|launch| launch.kernel).collect();
        // OpenCL allows this, but then nothing need keep the launches' buffers alive.
        state.require(!is_pending, INVALID_OPERATION, "a command buffer was released while it was pending")?;
        kernels.into_iter().try_for_each(|kernel| state.kernels.release(kernel))?;
        state.command_buffers.release(handle)
    }
}
