//! Memory that is shared through a file descriptor, and the buffers of an execution.

use std::{io, mem::MaybeUninit, os::fd::RawFd, ptr::NonNull, slice, sync::Arc};

use memmap2::{MmapOptions, MmapRaw};

use crate::error::{Code, Result, bad_data, require};

/// `ANeuralNetworksMemory`.
#[derive(Debug)]
pub struct Memory {
    mapping: Arc<MmapRaw>,
    is_writable: bool,
}

/// Bytes of the application's.
pub struct Buffer {
    bytes: NonNull<[u8]>,
    /// Keeps them mapped after their memory object is freed.
    _mapping: Option<Arc<MmapRaw>>,
}

// SAFETY: it is only an address. The functions that follow it say when that is allowed.
unsafe impl Send for Buffer {}

impl Memory {
    pub(crate) fn map(size: usize, protection: i32, fd: RawFd, offset: usize) -> Result<Self> {
        require(size > 0, "the size is 0")?;
        require(protection & !(libc::PROT_READ | libc::PROT_WRITE) == 0, "the protection has unknown flags")?;
        // Touching a page past the end of a file would kill the process.
        let limit = file_size(fd)?.unwrap_or(isize::MAX as usize);
        require(offset.checked_add(size).is_some_and(|end| end <= limit), "the range ends outside the file")?;

        let (mut options, is_writable) = (MmapOptions::new(), protection & libc::PROT_WRITE != 0);
        options.offset(offset as u64).len(size);
        let mapping = if is_writable { options.map_raw(fd) } else { options.map_raw_read_only(fd) };
        Ok(Self { mapping: Arc::new(mapping.map_err(|cause| Code::Unmappable.because(cause))?), is_writable })
    }

    pub(crate) fn part(&self, offset: usize, length: usize) -> Result<Buffer> {
        let fits = offset.checked_add(length).is_some_and(|end| end <= self.mapping.len());
        require(fits, "the range ends outside the memory")?;
        let start = NonNull::new(self.mapping.as_mut_ptr().wrapping_add(offset)).expect("a mapping has an address");
        Ok(Buffer { bytes: NonNull::slice_from_raw_parts(start, length), _mapping: Some(self.mapping.clone()) })
    }

    pub(crate) fn writable_part(&self, offset: usize, length: usize) -> Result<Buffer> {
        require(self.is_writable, "the memory is read-only")?;
        self.part(offset, length)
    }
}

/// The size of a regular file. Devices and the like have none.
fn file_size(fd: RawFd) -> Result<Option<usize>> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: `fstat` takes any number, and `status` has room for its answer.
    if unsafe { libc::fstat(fd, status.as_mut_ptr()) } != 0 {
        return bad_data(io::Error::last_os_error());
    }
    // SAFETY: the call succeeded.
    let status = unsafe { status.assume_init() };
    Ok((status.st_mode & libc::S_IFMT == libc::S_IFREG).then_some(status.st_size as usize))
}

impl Buffer {
    /// `None` stands for an omitted operand.
    pub fn new(start: *const u8, length: usize) -> Result<Option<Self>> {
        match NonNull::new(start.cast_mut()) {
            Some(start) => Ok(Some(Self { bytes: NonNull::slice_from_raw_parts(start, length), _mapping: None })),
            None if length == 0 => Ok(None),
            None => Err(Code::UnexpectedNull.because("the buffer is null, but its length is not 0")),
        }
    }

    pub fn length(&self) -> usize {
        self.bytes.len()
    }

    /// # Safety
    /// The bytes must be valid, and nothing may write them while the result lives.
    pub unsafe fn read(&self) -> &[u8] {
        // SAFETY: the caller's promise.
        unsafe { self.bytes.as_ref() }
    }

    /// Fills the buffer from its start.
    ///
    /// # Safety
    /// The bytes must be valid and writable, and nothing else may use them meanwhile.
    pub unsafe fn write(&self, bytes: &[u8]) -> Result {
        require(bytes.len() <= self.length(), format_args!("it takes {} bytes, not {}", bytes.len(), self.length()))?;
        // SAFETY: the caller's promise, and the check above.
        unsafe { slice::from_raw_parts_mut(self.bytes.cast().as_ptr(), bytes.len()) }.copy_from_slice(bytes);
        Ok(())
    }
}
