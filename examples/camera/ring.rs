//! A ring of buffers that a file or a pipe fills with NV12 frames, as a camera's driver would.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufRead, BufReader},
    os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
    path::PathBuf,
};

use anyhow::{Context as _, Result};
use bamako::{
    Buffer, CacheSync, Context, MemoryKind, Tensor, TensorInfo,
    kernels::{Frame, PixelFormat},
};
use memmap2::{MmapMut, MmapOptions};

use crate::{Arguments, BUFFERS, Source};

// From linux/dma-heap.h and linux/dma-buf.h.
const DMA_HEAP_IOCTL_ALLOC: u32 = 0xc018_4800;
const DMA_BUF_IOCTL_SYNC: u32 = 0x4008_6200;
const START_WRITING: u64 = 2;
const END_WRITING: u64 = 2 | 4;

#[repr(C)]
struct Allocation {
    bytes: u64,
    descriptor: i32,
    open_flags: i32,
    heap_flags: u64,
}

pub struct Ring {
    frame: Frame,
    file: Box<dyn BufRead>,
    slots: Vec<Slot>,
    free: VecDeque<usize>,
}

impl Ring {
    pub fn open(context: &Context, arguments: &Arguments) -> Result<Self> {
        let open = |path: &PathBuf| File::open(path).with_context(|| path.display().to_string());
        let file: Box<dyn BufRead> = match &arguments.frames {
            Some(path) => Box::new(BufReader::new(open(path)?)),
            None => Box::new(io::stdin().lock()),
        };
        let frame = Frame::new(PixelFormat::Nv12, arguments.width, arguments.height);
        let heap = arguments.heap.as_ref().map(open).transpose()?;
        let slots = (0..BUFFERS).map(|_| Slot::new(context, frame.info()?, heap.as_ref())).collect::<Result<_>>()?;
        Ok(Self { frame, file, slots, free: (0..BUFFERS).collect() })
    }
}

impl Source for Ring {
    fn frame(&self) -> Frame {
        self.frame
    }

    fn take(&mut self) -> Result<Option<(usize, Tensor)>> {
        let buffer = self.free.pop_front().context("all buffers are in use")?;
        let slot = &mut self.slots[buffer];
        Ok(slot.fill(&mut self.file)?.then(|| (buffer, slot.tensor.clone())))
    }

    fn give_back(&mut self, buffer: usize) -> Result<()> {
        self.free.push_back(buffer);
        Ok(())
    }
}

struct Slot {
    tensor: Tensor,
    dma_buf: Option<(OwnedFd, MmapMut)>,
}

impl Slot {
    /// Imports a dma-buf from `heap`, or else pages of this process.
    fn new(context: &Context, info: TensorInfo, heap: Option<&File>) -> Result<Self> {
        let bytes = info.buffer_bytes().next_multiple_of(4096);
        let Some(heap) = heap else {
            let tensor = Tensor::in_buffer(&Buffer::new(context, bytes, MemoryKind::Host)?, info)?;
            return Ok(Self { tensor, dma_buf: None });
        };
        let open_flags = libc::O_RDWR | libc::O_CLOEXEC;
        let mut allocation = Allocation { bytes: bytes as u64, descriptor: 0, open_flags, heap_flags: 0 };
        // SAFETY: the request fills this struct with a new descriptor. Only `fill` writes to the dma-buf.
        unsafe {
            ioctl(heap, DMA_HEAP_IOCTL_ALLOC, &mut allocation).context("the heap gives no dma-buf")?;
            let descriptor = OwnedFd::from_raw_fd(allocation.descriptor);
            let buffer = Buffer::import_dma_buf(context, descriptor.as_fd(), bytes, CacheSync::Application)?;
            let pixels = MmapOptions::new().len(bytes).map_mut(&descriptor)?;
            Ok(Self { tensor: Tensor::in_buffer(&buffer, info)?, dma_buf: Some((descriptor, pixels)) })
        }
    }

    /// Reads the next frame, if there is one. The jobs on the slot's last frame must have released it.
    fn fill(&mut self, source: &mut dyn BufRead) -> Result<bool> {
        if source.fill_buf()?.is_empty() {
            return Ok(false);
        }
        let bytes = self.tensor.info().buffer_bytes();
        let mut read = |pixels: &mut [u8]| source.read_exact(&mut pixels[..bytes]).context("a frame is cut short");
        match &mut self.dma_buf {
            None => read(&mut self.tensor.buffer().map()?)?,
            // SAFETY: the request takes these flags.
            Some((descriptor, pixels)) => unsafe {
                ioctl(descriptor, DMA_BUF_IOCTL_SYNC, &mut { START_WRITING })?;
                read(pixels)?;
                ioctl(descriptor, DMA_BUF_IOCTL_SYNC, &mut { END_WRITING })?;
            },
        }
        Ok(true)
    }
}

unsafe fn ioctl<T>(file: &impl AsRawFd, request: u32, argument: &mut T) -> io::Result<()> {
    // SAFETY: the caller gives the argument that the request takes.
    let status = unsafe { libc::ioctl(file.as_raw_fd(), request as _, std::ptr::from_mut(argument)) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
