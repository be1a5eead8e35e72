use std::{
    fmt,
    ops::{Deref, DerefMut},
    sync::Arc,
};

use bamako_core::{Capabilities, DeviceInfo, Quirks};
use cl_sys::cl_mem;

use super::{
    hazards::{Owner, Tracked},
    host::HostView,
};
use crate::{
    Context, Result,
    driver::{HoldsMemory, MapMode, Memory, Queue},
};

/// What lies behind a [`Buffer`]. Kernels take all kinds alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryKind {
    /// An ordinary OpenCL buffer. Every device has it.
    Buffer,
    /// Coarse-grained shared virtual memory.
    CoarseSvm,
    /// Fine-grained shared virtual memory, which maps without cache maintenance.
    FineSvm,
    /// Pages of the process, imported as by [`Buffer::import_host`].
    Host,
}

impl MemoryKind {
    /// The kind that is cheapest to map: fine-grained SVM where the device has it and shares the host's memory.
    pub fn best_for(device: &DeviceInfo) -> Self {
        if device.has(Capabilities::FINE_SVM | Capabilities::UNIFIED_MEMORY) { Self::FineSvm } else { Self::Buffer }
    }
}

/// Supplies the memory of tensors, weights and arenas, to count it, to pool it or to take it from a heap of your own.
///
/// It may keep buffers, which do not keep the context alive. It must not keep the context itself, which owns it.
///
/// ```
/// use bamako::{Buffer, Context, ContextOptions, MemoryKind};
///
/// let options = ContextOptions::default().allocator(|context: &Context, bytes| {
///     println!("{bytes} bytes");
///     Buffer::new(context, bytes, MemoryKind::Buffer)
/// });
/// # Context::with_options(&options)?;
/// # Ok::<(), bamako::Error>(())
/// ```
pub trait Allocator: Send + Sync {
    /// A buffer of at least `bytes` that nothing else is using. It is dropped when Bamako is done with it.
    ///
    /// `bytes` can be any number. Round it up to a multiple of 64 for [`Buffer::import_host`].
    fn allocate(&self, context: &Context, bytes: usize) -> Result<Buffer>;
}

impl<F: Fn(&Context, usize) -> Result<Buffer> + Send + Sync> Allocator for F {
    fn allocate(&self, context: &Context, bytes: usize) -> Result<Buffer> {
        self(context, bytes)
    }
}

/// Bytes that the device can reach. Clones are the same buffer.
///
/// Work that writes a buffer stays in order with all other work on it, even across queues; reads on different queues
/// may run together. Queued work keeps the memory alive.
#[derive(Clone)]
pub struct Buffer {
    pub(crate) tracked: Arc<Tracked>,
}

impl Buffer {
    /// Zeroed memory of the given kind. This bypasses the context's [`Allocator`], so an allocator can call it.
    pub fn new(context: &Context, bytes: usize, kind: MemoryKind) -> Result<Self> {
        context.scheduler().deferred_frees().free_idle();
        let cl = context.cl();
        let memory = match kind {
            MemoryKind::Buffer => Memory::new(cl, bytes),
            MemoryKind::CoarseSvm => Memory::shared_virtual(cl, bytes, false),
            MemoryKind::FineSvm => Memory::shared_virtual(cl, bytes, true),
            MemoryKind::Host => return Ok(Self::wrap(context, Memory::host_pages(cl, bytes)?)),
        };
        let buffer = Self::wrap(context, memory?);
        buffer.fill(0).map(|()| buffer)
    }

    /// Wraps the application's own buffer, without a copy. Bamako takes a reference of its own.
    ///
    /// # Safety
    /// `buffer` must be a live memory object of the context's OpenCL library, and share its bytes with no other
    /// `Buffer`. It must be aligned to 64 bytes, and its flags must allow what kernels do with it. The application's
    /// own work on it must be on the scheduler's queue or be complete, and none may start while it is mapped.
    #[expect(unsafe_code)]
    pub unsafe fn from_raw(context: &Context, buffer: cl_mem) -> Result<Self> {
        // SAFETY: the caller's promise.
        let adopted = Self::wrap(context, unsafe { Memory::adopt(context.cl(), buffer) }?);
        adopted.as_raw().map(|_| adopted)
    }

    /// The `cl_mem`, which stays ours. Later work on the scheduler's queue follows ours so far on this buffer.
    /// [`from_raw`](Self::from_raw) has the rules for using it.
    pub fn as_raw(&self) -> Result<cl_mem> {
        self.tracked.expose().map(|()| self.memory().as_raw())
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.memory().bytes
    }

    /// Queues work that sets every byte to `value`. On an import that the driver cannot fill, it waits for the work on
    /// this buffer and sets the bytes itself.
    pub fn fill(&self, value: u8) -> Result<()> {
        self.fill_on(&self.tracked.scheduler.queue(), value)
    }

    pub(crate) fn fill_on(&self, queue: &Arc<Queue>, value: u8) -> Result<()> {
        if self.memory().is_kernel_only {
            let mut mapped = self.tracked.map(MapMode::Overwrite)?;
            mapped.fill(value);
            return mapped.unmap();
        }
        self.tracked.write_with(queue, || queue.fill(self.memory(), self.bytes(), value).map(|()| None))
    }

    /// Waits for the work on this buffer, and lends its bytes. Until the mapping is dropped, every other use of the
    /// buffer fails with [`Error::Mapped`](crate::Error::Mapped).
    pub fn map(&self) -> Result<Mapping<'_>> {
        self.tracked.lend().map(Mapping)
    }

    fn wrap(context: &Context, memory: Memory) -> Self {
        Self::owned_by(Owner::Bamako, context, memory)
    }

    pub(super) fn owned_by(owner: Owner, context: &Context, memory: Memory) -> Self {
        Self { tracked: Arc::new(Tracked::new(memory, owner, context.scheduler())) }
    }

    /// A buffer from the context's allocator, if it has one.
    pub(super) fn from_allocator(context: &Context, bytes: usize) -> Option<Result<Self>> {
        let allocated = context.allocator()?.allocate(context, bytes);
        Some(allocated.and_then(|buffer| buffer.memory().check_holds(context.cl(), bytes).map(|()| buffer)))
    }

    /// Memory for kernels alone, with undefined contents.
    pub(crate) fn undefined(context: &Context, bytes: usize) -> Result<Self> {
        context.scheduler().deferred_frees().free_idle();
        let own = || Ok(Self::wrap(context, Memory::new(context.cl(), bytes)?));
        let buffer = Self::from_allocator(context, bytes).unwrap_or_else(own)?;
        if context.device().quirks.contains(Quirks::FILLS_UNTRACKED) {
            buffer.fill(0xff)?;
        }
        Ok(buffer)
    }

    /// The same, zeroed.
    pub(crate) fn zeroed(context: &Context, bytes: usize) -> Result<Self> {
        let buffer = Self::undefined(context, bytes)?;
        buffer.fill(0).map(|()| buffer)
    }

    /// Sets the first bytes.
    pub(crate) fn write(&self, contents: &[u8]) -> Result<()> {
        let mut mapped =
            self.tracked.map(if contents.len() == self.bytes() { MapMode::Overwrite } else { MapMode::Update })?;
        mapped[..contents.len()].copy_from_slice(contents);
        mapped.unmap()
    }

    /// Memory that kernels only read.
    pub(crate) fn constant(context: &Context, contents: &[u8]) -> Result<Self> {
        let Some(buffer) = Self::from_allocator(context, contents.len()).transpose()? else {
            return Ok(Self::wrap(context, Memory::constant(context.cl(), contents)?));
        };
        buffer.write(contents).map(|()| buffer)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.tracked, &other.tracked)
    }
}

impl HoldsMemory for Buffer {
    #[inline]
    fn memory(&self) -> &Memory {
        self.tracked.memory()
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("bytes", &self.bytes()).finish_non_exhaustive()
    }
}

/// All the bytes of a [`Buffer`], lent to the host until this is dropped.
pub struct Mapping<'a>(HostView<'a>);

impl Mapping<'_> {
    /// Hands the bytes back to the device, as dropping does, and reports a failure.
    pub fn unmap(self) -> Result<()> {
        self.0.unmap()
    }
}

impl Deref for Mapping<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Mapping<'_> {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

impl fmt::Debug for Mapping<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mapping").field("bytes", &self.len()).finish()
    }
}
