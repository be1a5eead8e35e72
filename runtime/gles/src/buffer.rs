//! Shader storage buffers.

use std::{
    cell::Cell,
    fmt,
    ops::{Deref, DerefMut, Range},
    rc::Rc,
};

use bamako::host_memory;

use crate::{
    Context, Result,
    driver::{BufferName, MappedBytes},
};

/// Shaders read whole words and vectors, so a buffer's memory is a multiple of this.
const GRAIN: usize = 16;

/// Memory on the device. Clones are the same buffer, and queued work keeps it alive.
#[derive(Clone)]
pub struct Buffer(Rc<Storage>);

struct Storage {
    context: Context,
    name: BufferName,
    bytes: usize,
    is_imported: bool,
    is_mapped: Cell<bool>,
    /// The number of the last launch that read or wrote it.
    last_use: Cell<u64>,
}

/// A buffer's bytes, for the host to read and write. Nothing else can use the buffer until this is dropped.
pub struct Mapping<'a> {
    buffer: &'a Buffer,
    /// There is none for an empty range.
    mapped: Option<MappedBytes>,
}

impl Buffer {
    /// A buffer of zeros.
    pub fn new(context: &Context, bytes: usize) -> Result<Self> {
        let buffer = Self::undefined(context, bytes)?;
        buffer.fill(0).map(|()| buffer)
    }

    /// The application's own buffer object, by its name in GL. Dropping the result does not delete it.
    ///
    /// A run that uses it has a barrier before and after, so the application can fill it or draw from it with none of its
    /// own. Shaders reach only whole words, so up to three bytes at its end are left out.
    ///
    /// # Safety
    /// The application must not delete, resize or map it while the result, or a tensor or network that has it, exists.
    /// It must not use it at all during a [`Mapping`], and must not import it twice.
    #[expect(unsafe_code)]
    pub unsafe fn import(context: &Context, name: u32) -> Result<Self> {
        let (name, bytes) = context.0.driver.enter()?.find_buffer(name)?;
        check_size(context, bytes).map(|()| Self::of(context, name, bytes / 4 * 4, true))
    }

    pub(crate) fn undefined(context: &Context, bytes: usize) -> Result<Self> {
        check_size(context, bytes)?;
        let name = context.0.driver.enter()?.create_buffer(bytes.next_multiple_of(GRAIN).max(GRAIN))?;
        Ok(Self::of(context, name, bytes, false))
    }

    pub(crate) fn holding(context: &Context, contents: &[u8]) -> Result<Self> {
        let buffer = Self::undefined(context, contents.len())?;
        buffer.upload(0, contents).map(|()| buffer)
    }

    fn of(context: &Context, name: BufferName, bytes: usize, is_imported: bool) -> Self {
        let (is_mapped, last_use) = Default::default();
        Self(Rc::new(Storage { context: context.clone(), name, bytes, is_imported, is_mapped, last_use }))
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    /// Its context.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// Waits for the work that uses it, and gives the host all its bytes.
    ///
    /// ```
    /// let buffer = bamako_gles::Buffer::new(&bamako_gles::Context::new()?, 3)?;
    /// buffer.map()?[1] = 7;
    /// assert_eq!(*buffer.map()?, [0, 7, 0]);
    /// # Ok::<(), bamako_gles::Error>(())
    /// ```
    pub fn map(&self) -> Result<Mapping<'_>> {
        self.map_range(0..self.bytes(), true)
    }

    pub(crate) fn map_range(&self, range: Range<usize>, is_written: bool) -> Result<Mapping<'_>> {
        self.check_unmapped()?;
        self.context().scheduler().wait_for(self.0.last_use.get())?;
        let gl = self.context().0.driver.enter()?;
        if self.is_imported() {
            self.context().scheduler().barrier_with_application(&gl);
        }
        let mapped = (!range.is_empty()).then(|| gl.map(self.name(), range, is_written)).transpose()?;
        self.0.is_mapped.set(true);
        Ok(Mapping { buffer: self, mapped })
    }

    /// Queues a copy of `bytes` to `start`.
    pub(crate) fn upload(&self, start: usize, bytes: &[u8]) -> Result<()> {
        self.check_unmapped()?;
        let (gl, scheduler) = (self.context().0.driver.enter()?, self.context().scheduler());
        match self.is_imported() {
            true => scheduler.barrier_with_application(&gl),
            false => scheduler.show_to_host(&gl, self.0.last_use.get()),
        }
        gl.upload(self.name(), start, bytes)
    }

    pub(crate) fn fill(&self, value: u8) -> Result<()> {
        let mut contents = host_memory::zeroed(self.bytes())?;
        contents.fill(value);
        self.upload(0, &contents)
    }

    pub(crate) fn check_unmapped(&self) -> Result<()> {
        if self.0.is_mapped.get() { Err(bamako::Error::Mapped.into()) } else { Ok(()) }
    }

    /// Notes that the launch with this number uses it.
    pub(crate) fn use_in(&self, launch: u64) {
        self.0.last_use.set(launch);
    }

    pub(crate) fn name(&self) -> BufferName {
        self.0.name
    }

    pub(crate) fn is_imported(&self) -> bool {
        self.0.is_imported
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

fn check_size(context: &Context, bytes: usize) -> Result<()> {
    let limit = context.device().max_allocation;
    if bytes > limit { Err(bamako::Error::BufferTooLarge { bytes, limit }.into()) } else { Ok(()) }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if !self.is_imported {
            let _ = self.context.0.driver.enter().map(|gl| gl.delete_buffer(self.name));
        }
    }
}

impl Deref for Mapping<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.mapped.as_ref().map_or(&[], MappedBytes::bytes)
    }
}

impl DerefMut for Mapping<'_> {
    fn deref_mut(&mut self) -> &mut [u8] {
        self.mapped.as_mut().map_or(&mut [], MappedBytes::bytes_mut)
    }
}

impl Drop for Mapping<'_> {
    fn drop(&mut self) {
        // If the context cannot be made current, the buffer stays mapped, and says so.
        if let Ok(gl) = self.buffer.context().0.driver.enter() {
            self.mapped.take().into_iter().for_each(|mapped| gl.unmap(self.buffer.name(), mapped));
            self.buffer.0.is_mapped.set(false);
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("name", &self.name().0).field("bytes", &self.bytes()).finish()
    }
}

impl fmt::Debug for Mapping<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mapping").field(self.buffer).finish()
    }
}
