//! The ways to get a `cl_mem`: allocating, importing and adopting.

use std::{
    alloc::{self, Layout},
    ffi::c_void,
    mem,
    ptr::{self, NonNull},
    sync::Arc,
};

use bamako_core::{Capabilities, MAX_TENSOR_BYTES};
use cl_sys::*;

use super::{Backing, Memory};
use crate::{
    Error, Result,
    driver::{ClContext, Raw, api::optional, call, create, created, extensions::revision, handle, query, scalar},
};

const CL_IMPORT_TYPE_ARM: isize = 0x40B2;
const CL_IMPORT_TYPE_HOST_ARM: isize = 0x40B3;
const CL_IMPORT_TYPE_DMA_BUF_ARM: isize = 0x40B4;
const CL_IMPORT_TYPE_ANDROID_HARDWARE_BUFFER_ARM: isize = 0x41E2;
const CL_IMPORT_DMA_BUF_DATA_CONSISTENCY_WITH_HOST_ARM: isize = 0x41E3;

/// The largest page size of 64-bit Arm. Two imports must not share a page.
const PAGE: usize = 64 << 10;

/// Where caches are not coherent, Arm's driver needs a host import to start and end at multiples of this. It is also
/// the kernels' widest vector.
const CACHE_LINE: usize = 64;

type ImportMemory =
    unsafe extern "system" fn(cl_context, cl_mem_flags, *const isize, *mut c_void, usize, *mut cl_int) -> cl_mem;

/// Memory that something else allocated.
pub(crate) enum Import {
    Host(NonNull<u8>),
    DmaBuf { descriptor: i32, synchronised: bool },
    HardwareBuffer(NonNull<c_void>),
}

impl Memory {
    /// An ordinary buffer, which the host can map without a copy if the device shares its memory.
    pub fn new(context: &Arc<ClContext>, bytes: usize) -> Result<Self> {
        let unified = context.device.info.has(Capabilities::UNIFIED_MEMORY);
        Self::allocate(context, if unified { CL_MEM_ALLOC_HOST_PTR } else { 0 }, bytes)
    }

    pub(in crate::driver) fn allocate(context: &Arc<ClContext>, flags: cl_mem_flags, bytes: usize) -> Result<Self> {
        // SAFETY: there is no host pointer.
        unsafe { Self::create(context, CL_MEM_READ_WRITE | flags, bytes, ptr::null_mut(), None) }
    }

    /// A buffer that kernels only read.
    pub fn constant(context: &Arc<ClContext>, contents: &[u8]) -> Result<Self> {
        let source = if contents.is_empty() { &[0] } else { contents }.as_ptr().cast_mut().cast();
        // SAFETY: the driver copies the bytes before it returns.
        unsafe { Self::create(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, contents.len(), source, None) }
    }

    /// Shared virtual memory, wrapped in a buffer so that kernels take it like any other.
    pub fn shared_virtual(context: &Arc<ClContext>, bytes: usize, fine: bool) -> Result<Self> {
        require(context, if fine { Capabilities::FINE_SVM } else { Capabilities::COARSE_SVM })?;
        check_size(context, bytes)?;
        let allocate = optional(context.api().clSVMAlloc, "clSVMAlloc")?;
        let flags = CL_MEM_READ_WRITE | if fine { CL_MEM_SVM_FINE_GRAIN_BUFFER } else { 0 };
        // SAFETY: no pointers but handles.
        let address = created("clSVMAlloc", unsafe { allocate(context.raw.0, flags, bytes.max(1), 0) }, CL_SUCCESS)?;
        let backing = Box::new(SharedVirtual { context: context.clone(), address });
        // SAFETY: the backing keeps that many bytes at that address.
        unsafe { Self::create(context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, address.0, Some(backing)) }
    }

    /// Whole zeroed pages of the process, imported.
    pub fn host_pages(context: &Arc<ClContext>, bytes: usize) -> Result<Self> {
        check_size(context, bytes)?;
        let exhausted = Error::Driver { call: "the host's allocator", code: CL_OUT_OF_HOST_MEMORY };
        let layout = Layout::from_size_align(bytes.max(1), PAGE).map_err(|_| exhausted.clone())?.pad_to_align();
        // SAFETY: the size is not 0.
        let address = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or(exhausted)?;
        let pages = Box::new(Pages { address: Raw(address.as_ptr().cast()), layout });
        // The rest of the last cache line is ours too, unless that would take the size over the device's limit.
        let whole_lines = bytes.next_multiple_of(CACHE_LINE).min(context.device.info.max_allocation);
        // SAFETY: nothing else knows the pages, and they last as long as their owner.
        let mut imported = unsafe { Self::import(context, Import::Host(address), whole_lines, pages) }?;
        imported.bytes = bytes;
        Ok(imported)
    }

    /// # Safety
    /// The memory must have `bytes` bytes, and last until `owner` is dropped.
    pub unsafe fn import(context: &Arc<ClContext>, source: Import, bytes: usize, owner: Backing) -> Result<Self> {
        let mut properties = [CL_IMPORT_TYPE_ARM, 0, 0, 0, 0];
        let (capability, kind, memory): (_, _, *mut c_void) = match &source {
            Import::Host(address) if bytes > 0 && !address.addr().get().is_multiple_of(CACHE_LINE) => {
                return Err(Error::Misaligned { needs: CACHE_LINE });
            }
            Import::Host(address) if !context.device.info.has(Capabilities::IMPORT_HOST) && bytes > 0 => {
                let flags = CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR;
                // SAFETY: the caller's promise.
                return unsafe { Self::create(context, flags, bytes, address.as_ptr().cast(), Some(owner)) };
            }
            _ if bytes == 0 => return Self::new(context, 0),
            Import::Host(address) => (Capabilities::IMPORT_HOST, CL_IMPORT_TYPE_HOST_ARM, address.as_ptr().cast()),
            Import::DmaBuf { descriptor, synchronised } => {
                if *synchronised {
                    properties[2..4].copy_from_slice(&[CL_IMPORT_DMA_BUF_DATA_CONSISTENCY_WITH_HOST_ARM, 1]);
                }
                (Capabilities::IMPORT_DMA_BUF, CL_IMPORT_TYPE_DMA_BUF_ARM, ptr::from_ref(descriptor).cast_mut().cast())
            }
            Import::HardwareBuffer(buffer) => {
                (Capabilities::IMPORT_HARDWARE_BUFFER, CL_IMPORT_TYPE_ANDROID_HARDWARE_BUFFER_ARM, buffer.as_ptr())
            }
        };
        properties[1] = kind;
        require(context, capability)?;
        check_size(context, bytes)?;
        let address = context.device.extension_function(c"clImportMemoryARM")?;
        // SAFETY: `cl_arm_import_memory` gives the function this signature.
        let function = unsafe { mem::transmute::<*mut c_void, ImportMemory>(address.as_ptr()) };
        let import = |properties: &[isize]| {
            let mut code = 0;
            // SAFETY: the properties are terminated; the memory is the caller's promise.
            let raw =
                unsafe { function(context.raw.0, CL_MEM_READ_WRITE, properties.as_ptr(), memory, bytes, &mut code) };
            created("clImportMemoryARM", raw, code)
        };
        let raw = match import(&properties) {
            // Drivers that do not know the consistency property always synchronise.
            Err(Error::Driver { code: CL_INVALID_PROPERTY, .. }) if properties[2] != 0 => {
                import(&[CL_IMPORT_TYPE_ARM, kind, 0])
            }
            // A board with coherent caches takes any size, and no query tells which kind this is.
            Err(Error::Driver { code, .. }) if kind == CL_IMPORT_TYPE_HOST_ARM && !bytes.is_multiple_of(CACHE_LINE) => {
                Err(Error::PartialCacheLine { bytes, line: CACHE_LINE, code })
            }
            result => result,
        }?;
        let mut imported = Self::own(context, raw, bytes, Some(owner));
        imported.is_kernel_only = context.device.revision_of("cl_arm_import_memory") < Some(revision(1, 1, 0));
        imported.host_address = matches!(source, Import::Host(_)).then_some(Raw(memory));
        Ok(imported)
    }

    /// # Safety
    /// `buffer` must be a live memory object of the context's library.
    pub unsafe fn adopt(context: &Arc<ClContext>, buffer: cl_mem) -> Result<Self> {
        let api = context.api();
        if handle(query!(api, clGetMemObjectInfo(buffer, CL_MEM_CONTEXT)))? != context.raw {
            return Err(Error::ForeignObject("buffer"));
        }
        if scalar::<u32>(query!(api, clGetMemObjectInfo(buffer, CL_MEM_TYPE)))? != CL_MEM_OBJECT_BUFFER {
            return Err(Error::Driver { call: "adopting an image as a buffer", code: CL_INVALID_MEM_OBJECT });
        }
        let bytes: usize = scalar(query!(api, clGetMemObjectInfo(buffer, CL_MEM_SIZE)))?;
        // SAFETY: the caller's promise.
        unsafe { call!(api, clRetainMemObject(buffer)) }?;
        Ok(Self::own(context, Raw(buffer), bytes.min(MAX_TENSOR_BYTES), None))
    }

    /// # Safety
    /// `host` must be what `flags` say it is, for `bytes` bytes and at least one: OpenCL has no empty buffers.
    unsafe fn create(
        context: &Arc<ClContext>,
        flags: cl_mem_flags,
        bytes: usize,
        host: *mut c_void,
        backing: Option<Backing>,
    ) -> Result<Self> {
        check_size(context, bytes)?;
        // SAFETY: the caller's promise.
        let raw = unsafe { create!(context.api(), clCreateBuffer(context.raw.0, flags, bytes.max(1), host)) }?;
        Ok(Self::own(context, raw, bytes, backing))
    }
}

fn require(context: &ClContext, capability: Capabilities) -> Result<()> {
    if context.device.info.has(capability) { Ok(()) } else { Err(Error::MissingCapabilities(capability)) }
}

fn check_size(context: &ClContext, bytes: usize) -> Result<()> {
    let limit = context.device.info.max_allocation;
    if bytes <= limit { Ok(()) } else { Err(Error::BufferTooLarge { bytes, limit }) }
}

struct SharedVirtual {
    context: Arc<ClContext>,
    address: Raw,
}

impl Drop for SharedVirtual {
    fn drop(&mut self) {
        if let Ok(free) = optional(self.context.api().clSVMFree, "clSVMFree") {
            // SAFETY: a backing is dropped after its buffer, once no work on it is left.
            unsafe { free(self.context.raw.0, self.address.0) };
        }
    }
}

struct Pages {
    address: Raw,
    layout: Layout,
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: allocated with this layout, and dropped as `SharedVirtual` is.
        unsafe { alloc::dealloc(self.address.0.cast(), self.layout) };
    }
}
