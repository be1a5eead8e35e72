//! Reading, writing, copying, filling and mapping buffers.

use crate::codes::*;
use crate::ffi::{Handle, In, Out, Result, create_calls, status_calls};
use crate::protocol::Device;
use crate::queue::Command;
use crate::state::State;

const MAP_READ: u64 = 1;

/// The address of a range of a buffer that a command may touch.
fn range(state: &mut State, command: &Command, buffer: Handle, offset: usize, size: usize) -> Result<*mut u8> {
    let context = command.check(state)?;
    let buffer = state.buffers.get(buffer)?;
    if buffer.context != context {
        return Err(INVALID_CONTEXT);
    }
    let inside = size > 0 && offset.checked_add(size).is_some_and(|end| end <= buffer.size);
    let (address, imported) = (buffer.address, buffer.imported);
    state.require(inside, INVALID_VALUE, "a transfer is empty or leaves its buffer")?;
    let allowed = !imported || state.device()?.import_revision >= Device::IMPORT_1_1;
    state.require(allowed, INVALID_OPERATION, "only kernels may use imported memory on this driver")?;
    Ok((address + offset) as *mut u8)
}

status_calls! {
    fn clEnqueueReadBuffer(
        state, queue: Handle, buffer: Handle, blocking: u32, offset: usize, size: usize, host: *mut u8,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        let command = Command(queue, count, waits, event);
        let source = range(&mut state, &command, buffer, offset, size)?;
        // SAFETY: `range` checked the buffer, and `host` has `size` bytes by OpenCL's contract.
        unsafe { host.copy_from(source, size) };
        command.finish(state, blocking)
    }

    fn clEnqueueWriteBuffer(
        state, queue: Handle, buffer: Handle, blocking: u32, offset: usize, size: usize, host: *const u8,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        let command = Command(queue, count, waits, event);
        let target = range(&mut state, &command, buffer, offset, size)?;
        // SAFETY: `range` checked the buffer, and `host` has `size` bytes by OpenCL's contract.
        unsafe { target.copy_from(host, size) };
        command.finish(state, blocking)
    }

    fn clEnqueueCopyBuffer(
        state, queue: Handle, from: Handle, to: Handle, from_offset: usize, to_offset: usize, size: usize,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        let command = Command(queue, count, waits, event);
        let source = range(&mut state, &command, from, from_offset, size)?;
        let target = range(&mut state, &command, to, to_offset, size)?;
        state.require(source.addr().abs_diff(target.addr()) >= size, MEM_COPY_OVERLAP, "a copy overlaps itself")?;
        // SAFETY: `range` checked both buffers.
        unsafe { target.copy_from(source, size) };
        command.finish(state, 0)
    }

    fn clEnqueueFillBuffer(
        state, queue: Handle, buffer: Handle, pattern: In<u8>, width: usize, offset: usize, size: usize,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        let command = Command(queue, count, waits, event);
        let target = range(&mut state, &command, buffer, offset, size)?;
        let fits = width.is_power_of_two() && width <= 128 && (offset | size).is_multiple_of(width);
        state.require(fits && pattern.given(), INVALID_VALUE, "a pattern does not fit the range to fill")?;
        // SAFETY: `range` checked the buffer.
        let bytes = unsafe { std::slice::from_raw_parts_mut(target, size) };
        bytes.chunks_mut(width).for_each(|chunk| chunk.copy_from_slice(pattern.list(width)));
        command.finish(state, 0)
    }

    fn clEnqueueUnmapMemObject(
        state, queue: Handle, buffer: Handle, address: usize, count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        let command = Command(queue, count, waits, event);
        command.check(&mut state)?;
        let mappings = &mut state.buffers.get_mut(buffer)?.mappings;
        let found = mappings.iter().position(|mapping| mapping.0 == address).map(|index| mappings.remove(index));
        state.require(found.is_some(), INVALID_VALUE, "an address that is not mapped was unmapped")?;
        command.finish(state, 0)
    }
}

create_calls! {
    fn clEnqueueMapBuffer(
        state, queue: Handle, buffer: Handle, blocking: u32, flags: u64, offset: usize, size: usize,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        let command = Command(queue, count, waits, event);
        let address = range(&mut state, &command, buffer, offset, size)? as usize;
        command.finish(state, blocking)?;
        crate::state::lock().buffers.get_mut(buffer)?.mappings.push((address, flags != MAP_READ));
        Ok(address)
    }
}
