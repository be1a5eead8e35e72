//! Memory that something else allocated, such as a camera's frames.

use std::{ffi::c_void, ptr::NonNull};

use super::hazards::Owner;
use crate::{
    Buffer, Context, Result,
    driver::{Import, Memory},
};

/// Who keeps the CPU's caches in step with a dma-buf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheSync {
    /// The application brackets each access by the CPU with `DMA_BUF_IOCTL_SYNC`. If only devices touch the pixels,
    /// there is nothing to do, and this is the quicker choice.
    Application,
    /// The driver cleans and invalidates the caches around each use.
    Driver,
}

impl Buffer {
    /// Lets the device use the process's own memory: with `cl_arm_import_memory` on Arm's driver, and with
    /// `CL_MEM_USE_HOST_PTR` elsewhere. A GPU with memory of its own mirrors it at each [`map`](Self::map) and unmap.
    ///
    /// `address` must be a multiple of 64. So must `bytes` on a Mali whose caches are not coherent with the CPU's,
    /// where any other size gives [`Error::PartialCacheLine`](crate::Error::PartialCacheLine).
    ///
    /// `owner` is dropped once the buffer and all work on it are gone; dropping the
    /// buffer waits for that work, but not for the rest of the queue.
    ///
    /// # Safety
    /// `address` must be valid for reads and writes of `bytes` until `owner` is dropped, and be touched only through
    /// this buffer meanwhile. Arm's driver wants whole pages that no other import shares.
    #[expect(unsafe_code)]
    pub unsafe fn import_host(
        context: &Context,
        address: NonNull<u8>,
        bytes: usize,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        let memory = unsafe { Memory::import(context.cl(), Import::Host(address), bytes, Box::new(owner)) }?;
        Ok(Self::owned_by(Owner::Application, context, memory))
    }

    /// Lets the device use the first `bytes` of a dma-buf. A driver that cannot is an error: nothing is ever copied.
    /// The descriptor is duplicated, so the caller may close its own.
    ///
    /// Most of Arm's drivers let only kernels touch a dma-buf. There the host's reads, writes and mappings, but not a
    /// network's, go through a second buffer of the same size.
    ///
    /// # Safety
    /// Nothing else may write to the dma-buf while work on it is queued or it is mapped, nor read it while that work
    /// writes. [`Job::inputs_released`](crate::Job::inputs_released) tells when a frame can go back to the camera.
    /// A read-only dma-buf must only be read.
    #[cfg(unix)]
    #[expect(unsafe_code)]
    pub unsafe fn import_dma_buf(
        context: &Context,
        dma_buf: std::os::fd::BorrowedFd,
        bytes: usize,
        sync: CacheSync,
    ) -> Result<Self> {
        use std::os::fd::AsRawFd;

        let owned = dma_buf.try_clone_to_owned().map_err(|error| crate::Error::io("the dma-buf", &error))?;
        let source = Import::DmaBuf { descriptor: owned.as_raw_fd(), synchronised: sync == CacheSync::Driver };
        // SAFETY: the caller's promise. The descriptor keeps the memory alive, and the driver checks the size.
        let memory = unsafe { Memory::import(context.cl(), source, bytes, Box::new(owned)) }?;
        Ok(Self::owned_by(Owner::Application, context, memory))
    }

    /// Lets the device use the first `bytes` of an `AHardwareBuffer`, of which the driver takes a reference.
    ///
    /// # Safety
    /// `buffer` must point to a live `AHardwareBuffer`. The rules of [`import_dma_buf`](Self::import_dma_buf) apply.
    #[expect(unsafe_code)]
    pub unsafe fn import_hardware_buffer(context: &Context, buffer: NonNull<c_void>, bytes: usize) -> Result<Self> {
        // SAFETY: the caller's promise.
        let memory = unsafe { Memory::import(context.cl(), Import::HardwareBuffer(buffer), bytes, Box::new(())) }?;
        Ok(Self::owned_by(Owner::Application, context, memory))
    }
}
