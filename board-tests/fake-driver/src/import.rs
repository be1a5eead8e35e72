//! `cl_arm_import_memory`. Any file that can be mapped passes for a dma-buf.

use std::sync::Arc;

use crate::codes::*;
use crate::ffi::{Handle, In, Out, Result};
use crate::memory::{Buffer, Pages, READ_ONLY, USE_HOST_PTR};
use crate::protocol::HardwareBuffer;
use crate::state::{State, enter};

const HOST: usize = 0x40B3;
const DMA_BUF: usize = 0x40B4;
const HARDWARE_BUFFER: usize = 0x41E2;
/// The three flags for the device's access and the three for the host's. `USE_HOST_PTR` is ignored.
const ALLOWED_FLAGS: u64 = 0b11_1000_0111 | USE_HOST_PTR;
const CACHE_LINE: usize = 64;

pub extern "system" fn entry(
    context: Handle,
    flags: u64,
    properties: In<usize>,
    memory: usize,
    size: usize,
    status: Out<i32>,
) -> Handle {
    let result = enter("clImportMemoryARM", |mut state| {
        state.contexts.get(context)?;
        state.require(flags & !ALLOWED_FLAGS == 0, INVALID_VALUE, "an import has flags that it cannot take")?;
        state.require(memory != 0, INVALID_VALUE, "a null pointer was imported")?;
        state.require(size != 0, INVALID_BUFFER_SIZE, "an import is empty")?;
        let buffer = Buffer { context, flags: flags & !USE_HOST_PTR, size, imported: true, ..Buffer::default() };
        let whole_lines = memory.is_multiple_of(CACHE_LINE) && size.is_multiple_of(CACHE_LINE);
        let buffer = match kind(&mut state, &properties.properties())? {
            HOST if whole_lines || state.device()?.is_io_coherent => Buffer { address: memory, ..buffer },
            HOST => return Err(INVALID_OPERATION),
            // SAFETY: by the extension's contract, `memory` points at the descriptor.
            DMA_BUF => dma_buf(unsafe { *(memory as *const i32) }, buffer)?,
            // SAFETY: by this driver's contract, an `AHardwareBuffer` is a `HardwareBuffer`.
            _ => match unsafe { *(memory as *const HardwareBuffer) } {
                whole if size != usize::MAX && size > whole.size => return Err(INVALID_BUFFER_SIZE),
                whole => Buffer { address: whole.address as usize, size: size.min(whole.size), ..buffer },
            },
        };
        Ok(state.buffers.add(buffer))
    });
    status.set(result.err().unwrap_or(0));
    result.unwrap_or(0)
}

fn kind(state: &mut State, properties: &[(usize, usize)]) -> Result<usize> {
    let kind = properties.iter().find(|(key, _)| *key == 0x40B2).map_or(HOST, |&(_, kind)| kind);
    let old = !state.device()?.extensions.contains("cl_arm_import_memory_");
    let offered = match kind {
        HOST => old || state.has("cl_arm_import_memory_host"),
        DMA_BUF => old || state.has("cl_arm_import_memory_dma_buf"),
        HARDWARE_BUFFER => state.has("cl_arm_import_memory_android_hardware_buffer"),
        _ => false,
    };
    state.require(offered, INVALID_PROPERTY, &format!("import type {kind:#x} is not offered"))?;
    // Old drivers do not know the property for a dma-buf's consistency with the host.
    let known = |key| {
        matches!((key, kind, old), (0x40B2, ..) | (0x41E3, DMA_BUF, false) | (0x41EF | 0x41F0, HARDWARE_BUFFER, _))
    };
    if properties.iter().all(|&(key, _)| known(key)) { Ok(kind) } else { Err(INVALID_PROPERTY) }
}

fn dma_buf(file: i32, buffer: Buffer) -> Result<Buffer> {
    // SAFETY: neither call touches memory, and both fail on a bad descriptor.
    let (length, mode) = unsafe { (libc::lseek(file, 0, libc::SEEK_END), libc::fcntl(file, libc::F_GETFL)) };
    if buffer.size > usize::try_from(length).or(Err(INVALID_OPERATION))? {
        return Err(INVALID_BUFFER_SIZE);
    }
    // A read-only descriptor overrides the flags.
    let (access, flags) = match mode & libc::O_ACCMODE {
        libc::O_RDONLY => (0, READ_ONLY),
        _ => (libc::PROT_WRITE, buffer.flags),
    };
    let pages = Pages::map(buffer.size, access, libc::MAP_SHARED, file)?;
    Ok(Buffer { flags, address: pages.address, pages: Some(Arc::new(pages)), ..buffer })
}
