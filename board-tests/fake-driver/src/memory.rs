//! Buffers and the pages behind them.

use std::sync::Arc;

use crate::codes::*;
use crate::device::BASE_ALIGNMENT;
use crate::ffi::{Handle, In, Info, Out, Result, create_calls, status_calls};
use crate::protocol::Device;
use crate::state::State;

pub const READ_ONLY: u64 = 1 << 2;
pub const USE_HOST_PTR: u64 = 1 << 3;
const COPY_HOST_PTR: u64 = 1 << 5;

/// Pages that the driver has mapped.
pub struct Pages {
    pub address: usize,
    size: usize,
}

impl Pages {
    pub fn zeroed(size: usize) -> Result<Self> {
        Self::map(size, libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE, -1)
    }

    pub fn map(size: usize, access: i32, flags: i32, file: i32) -> Result<Self> {
        // SAFETY: a mapping at an address of the system's choice disturbs no other memory.
        match unsafe { libc::mmap(std::ptr::null_mut(), size, libc::PROT_READ | access, flags, file, 0) } {
            libc::MAP_FAILED => Err(MEM_OBJECT_ALLOCATION_FAILURE),
            address => Ok(Self { address: address as usize, size }),
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: `map` made this mapping, and every buffer over it is gone.
        unsafe { libc::munmap(self.address as *mut _, self.size) };
    }
}

#[derive(Clone, Default)]
pub struct Buffer {
    pub context: Handle,
    pub flags: u64,
    pub address: usize,
    pub size: usize,
    /// None for the application's own memory.
    #[expect(dead_code, reason = "it keeps the pages mapped")]
    pub pages: Option<Arc<Pages>>,
    /// The buffer that this is part of, and where.
    pub parent: Option<(Handle, usize)>,
    pub imported: bool,
    /// The address of each mapping, and whether it is for writing.
    pub mappings: Vec<(usize, bool)>,
}

impl State {
    pub fn check_size(&self, size: usize) -> Result {
        if size == 0 || size as u64 > self.device()?.max_alloc_bytes { Err(INVALID_BUFFER_SIZE) } else { Ok(()) }
    }
}

create_calls! {
    fn clCreateBuffer(state, context: Handle, flags: u64, size: usize, host: usize) {
        state.contexts.get(context)?;
        state.check_size(size)?;
        let wants_host = flags & (USE_HOST_PTR | COPY_HOST_PTR) != 0;
        state.require(wants_host == (host != 0), INVALID_HOST_PTR, "a host pointer and its flags disagree")?;
        let pages = if flags & USE_HOST_PTR == 0 { Some(Arc::new(Pages::zeroed(size)?)) } else { None };
        let address = pages.as_ref().map_or(host, |pages| pages.address);
        if flags & COPY_HOST_PTR != 0 {
            // SAFETY: the pages have `size` bytes, and so has `host`, by OpenCL's contract.
            unsafe { (address as *mut u8).copy_from(host as *const u8, size) }
        }
        state.stats.buffer_bytes += size as u64;
        Ok(state.buffers.add(Buffer { context, flags, address, size, pages, ..Buffer::default() }))
    }

    fn clCreateSubBuffer(state, handle: Handle, flags: u64, kind: u32, region: In<usize>) {
        let whole = state.buffers.get(handle)?.clone();
        let (0x1220, &[origin, size]) = (kind, region.list(2)) else { return Err(INVALID_VALUE) };
        let inside = size > 0 && origin.checked_add(size).is_some_and(|end| end <= whole.size);
        state.require(inside && whole.parent.is_none(), INVALID_VALUE, "a sub-buffer is not inside a whole buffer")?;
        let allowed = !whole.imported || state.device()?.import_revision >= Device::IMPORT_1_1;
        state.require(allowed, INVALID_OPERATION, "imported memory has no sub-buffers on this driver")?;
        let aligned = origin.is_multiple_of(BASE_ALIGNMENT);
        state.require(aligned, MISALIGNED_SUB_BUFFER_OFFSET, "a sub-buffer is misaligned")?;
        let (flags, address, parent) = (flags | whole.flags, whole.address + origin, Some((handle, origin)));
        Ok(state.buffers.add(Buffer { flags, address, size, parent, mappings: Vec::new(), ..whole }))
    }

    fn clCreateImage(state, _context: Handle, _flags: u64, _format: usize, _description: usize, _host: usize) {
        state.require(false, INVALID_OPERATION, "the device has no images").map(|()| 0)
    }
}

status_calls! {
    fn clRetainMemObject(state, buffer: Handle) {
        state.buffers.retain(buffer)
    }

    fn clReleaseMemObject(state, buffer: Handle) {
        state.buffers.release(buffer)
    }

    fn clGetMemObjectInfo(state, handle: Handle, query: u32, room: usize, value: Out<u8>, size: Out<usize>) {
        let buffer = state.buffers.get(handle)?;
        let info = match query {
            0x1100 => Info::uint(0x10F0), // TYPE: buffer
            0x1101 => Info::ulong(buffer.flags),
            0x1102 => Info::size(buffer.size),
            0x1103 => Info::size(if buffer.flags & USE_HOST_PTR == 0 { 0 } else { buffer.address }),
            0x1104 => Info::uint(buffer.mappings.len() as u32),
            0x1105 => Info::uint(state.buffers.references(handle)),
            0x1106 => Info::size(buffer.context),
            0x1107 => Info::size(buffer.parent.unwrap_or_default().0),
            0x1108 => Info::size(buffer.parent.unwrap_or_default().1),
            _ => return Err(INVALID_VALUE),
        };
        info.reply(room, value, size)
    }
}
