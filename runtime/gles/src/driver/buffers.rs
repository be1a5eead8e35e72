//! Buffer objects, and the host's access to them.

use std::{num::NonZeroU32, ops::Range, ptr::NonNull};

use glow::HasContext;

use super::{Current, failed};
use crate::Result;

/// The binding through which the host reaches a buffer. Nothing that draws depends on it.
const TARGET: u32 = glow::COPY_WRITE_BUFFER;

pub(crate) type BufferName = glow::NativeBuffer;

/// A part of a buffer in the host's memory, until [`Current::unmap`] takes this back.
pub(crate) struct MappedBytes(NonNull<[u8]>);

impl Current<'_> {
    /// A buffer of `bytes`, below 2^31, whose contents are undefined.
    pub fn create_buffer(&self, bytes: usize) -> Result<BufferName> {
        // SAFETY: the context is current.
        let name = unsafe { self.gl.create_buffer() }.map_err(failed("glGenBuffers"))?;
        // SAFETY: the buffer is new, and no memory of the host is passed.
        let allocated = self.checked("glBufferData", || unsafe {
            self.gl.bind_buffer(TARGET, Some(name));
            self.gl.buffer_data_size(TARGET, bytes as i32, glow::DYNAMIC_COPY);
        });
        allocated.map(|()| name).inspect_err(|_| self.delete_buffer(name))
    }

    /// The buffer that the application calls `name`, and its size.
    pub fn find_buffer(&self, name: u32) -> Result<(BufferName, usize)> {
        // SAFETY: the context is current.
        let exists = |&buffer: &BufferName| unsafe { self.gl.is_buffer(buffer) };
        let buffer = NonZeroU32::new(name).map(glow::NativeBuffer).filter(exists);
        let buffer = buffer.ok_or_else(|| failed("glIsBuffer")(format!("this context has no buffer {name}")))?;
        // SAFETY: the buffer exists.
        let bytes = unsafe {
            self.gl.bind_buffer(TARGET, Some(buffer));
            self.gl.get_buffer_parameter_i32(TARGET, glow::BUFFER_SIZE)
        };
        Ok((buffer, bytes.try_into().unwrap_or(0)))
    }

    /// The driver keeps the memory for the work that is queued.
    pub fn delete_buffer(&self, name: BufferName) {
        // SAFETY: the context is current. A mapping borrows the buffer's owner, so there is none that can still be used.
        unsafe { self.gl.delete_buffer(name) }
    }

    /// Copies `bytes` to `start`, after the work that is queued.
    pub fn upload(&self, name: BufferName, start: usize, bytes: &[u8]) -> Result<()> {
        // SAFETY: the driver checks the range, and is done with `bytes` when it returns.
        self.checked("glBufferSubData", || unsafe {
            self.gl.bind_buffer(TARGET, Some(name));
            self.gl.buffer_sub_data_u8_slice(TARGET, start as i32, bytes);
        })
    }

    /// Waits for the buffer's work, and maps a range that is not empty. The driver refuses a second mapping.
    pub fn map(&self, name: BufferName, range: Range<usize>, is_written: bool) -> Result<MappedBytes> {
        let access = glow::MAP_READ_BIT | if is_written { glow::MAP_WRITE_BIT } else { 0 };
        // SAFETY: the driver checks the range.
        let start = self.checked("glMapBufferRange", || unsafe {
            self.gl.bind_buffer(TARGET, Some(name));
            self.gl.map_buffer_range(TARGET, range.start as i32, range.len() as i32, access)
        })?;
        let start = NonNull::new(start).ok_or_else(|| failed("glMapBufferRange")("it gave no memory".into()))?;
        Ok(MappedBytes(NonNull::slice_from_raw_parts(start, range.len())))
    }

    pub fn unmap(&self, name: BufferName, _mapped: MappedBytes) {
        // SAFETY: the only way to the mapping's memory ends here.
        unsafe {
            self.gl.bind_buffer(TARGET, Some(name));
            self.gl.unmap_buffer(TARGET);
        }
    }
}

impl MappedBytes {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the range is mapped while this value exists, and no work is dispatched on a mapped buffer.
        unsafe { self.0.as_ref() }
    }

    /// Only for a mapping that is written.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and a buffer has one mapping at a time.
        unsafe { self.0.as_mut() }
    }
}
