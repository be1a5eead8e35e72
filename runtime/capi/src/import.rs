//! Tensors in memory that something else allocated.

use std::{
    ffi::{c_int, c_void},
    mem::MaybeUninit,
    os::fd::BorrowedFd,
    ptr::NonNull,
};

use bamako::{Buffer, CacheSync};

use crate::{
    arguments::{UserData, invalid, non_null},
    info::TensorInfo,
    queue::Queue,
    status::{Result, Status, create},
    tensor::{ClMem, Tensor},
};

/// Is told that Bamako and the device are done with the memory at `address`.
pub type ReleaseCallback = Option<unsafe extern "C" fn(user_data: *mut c_void, address: *mut c_void)>;

/// The application's memory, which goes back to it when this is dropped.
pub struct ImportedMemory {
    address: UserData,
    release: ReleaseCallback,
    user_data: UserData,
}

impl ImportedMemory {
    pub fn new(address: *mut c_void, release: ReleaseCallback, user_data: UserData) -> Self {
        Self { address: UserData(address), release, user_data }
    }
}

impl Drop for ImportedMemory {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the contract.
            unsafe { release(self.user_data.0, self.address.0) };
        }
    }
}

fn import(
    queue: Option<&Queue>,
    info: Option<&TensorInfo>,
    tensor: Option<&mut MaybeUninit<*mut Tensor>>,
    buffer: impl FnOnce(&bamako::Context) -> Result<Buffer>,
) -> Status {
    create(queue, tensor, |queue| {
        let info = non_null(info, "info")?.read()?;
        Ok(Tensor::new(bamako::Tensor::in_buffer(&buffer(&queue.inner)?, info)?, queue.log))
    })
}

/// Makes a tensor in `bytes` of your own memory, which you may then touch only while the tensor is mapped. The address
/// is a multiple of 64, and Arm's driver wants whole pages that no other import shares. On a Mali whose caches are not
/// coherent with the CPU's, `bytes` must be a multiple of 64 too, and may exceed what the tensor needs.
///
/// The memory is needed until `release` is called, which happens once, also if this call fails. Without a callback, it
/// is needed until the tensor, its views and the functions and networks that used it are destroyed. If that wait
/// for the device times out, the memory is never released: with a timeout, finish the queue first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_tensor_import_host(
    queue: Option<&Queue>,
    info: Option<&TensorInfo>,
    address: *mut c_void,
    bytes: usize,
    release: ReleaseCallback,
    user_data: *mut c_void,
    tensor: Option<&mut MaybeUninit<*mut Tensor>>,
) -> Status {
    let imported = ImportedMemory::new(address, release, UserData(user_data));
    import(queue, info, tensor, |context| {
        let address = non_null(NonNull::new(address.cast()), "address")?;
        // SAFETY: the contract.
        Ok(unsafe { Buffer::import_host(context, address, bytes, imported) }?)
    })
}

/// Makes a tensor in the first `bytes` of a dma-buf, whose descriptor is duplicated. Nothing is ever copied: a driver
/// that cannot import gives BAMAKO_STATUS_UNSUPPORTED. Nothing else may write to it while work on it is queued.
///
/// Without `driver_syncs_caches`, bracket each access by the CPU with DMA_BUF_IOCTL_SYNC.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_tensor_import_dma_buf(
    queue: Option<&Queue>,
    info: Option<&TensorInfo>,
    descriptor: c_int,
    bytes: usize,
    driver_syncs_caches: bool,
    tensor: Option<&mut MaybeUninit<*mut Tensor>>,
) -> Status {
    import(queue, info, tensor, |context| {
        if descriptor < 0 {
            return Err(invalid(format!("{descriptor} is not a file descriptor")));
        }
        let sync = if driver_syncs_caches { CacheSync::Driver } else { CacheSync::Application };
        // SAFETY: the contract.
        Ok(unsafe { Buffer::import_dma_buf(context, BorrowedFd::borrow_raw(descriptor), bytes, sync) }?)
    })
}

/// Makes a tensor in the first `bytes` of Android's `AHardwareBuffer`, under the rules for a dma-buf.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_tensor_import_hardware_buffer(
    queue: Option<&Queue>,
    info: Option<&TensorInfo>,
    buffer: *mut c_void,
    bytes: usize,
    tensor: Option<&mut MaybeUninit<*mut Tensor>>,
) -> Status {
    import(queue, info, tensor, |context| {
        let buffer = non_null(NonNull::new(buffer), "buffer")?;
        // SAFETY: the contract.
        Ok(unsafe { Buffer::import_hardware_buffer(context, buffer, bytes) }?)
    })
}

/// Makes a tensor in your own buffer of the same context, which is retained. Import it once, and make views for other
/// tensors in it. Your work on it must be on `queue`, or be complete.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_tensor_import_cl_mem(
    queue: Option<&Queue>,
    info: Option<&TensorInfo>,
    handle: *mut ClMem,
    tensor: Option<&mut MaybeUninit<*mut Tensor>>,
) -> Status {
    import(queue, info, tensor, |context| {
        non_null(NonNull::new(handle), "cl_mem")?;
        // SAFETY: the contract.
        Ok(unsafe { Buffer::from_raw(context, handle.cast()) }?)
    })
}
