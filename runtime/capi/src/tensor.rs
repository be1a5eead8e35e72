//! Tensors.

use std::{
    ffi::c_void,
    mem::{self, MaybeUninit},
    sync::Mutex,
};

use bamako::Mapping;

use crate::{
    arguments::{array, bytes_mut, lock, non_null},
    info::TensorInfo,
    log::Log,
    queue::Queue,
    status::{Handle, Status, create, destroy, get, with},
};

pub struct ClMem;

/// A strided array that the device can reach. It is made on a queue, and can be used on every queue of that context.
pub struct Tensor {
    /// Borrows the buffer of `inner`, so it comes first and is dropped first.
    mapping: Mutex<Option<Mapping<'static>>>,
    pub inner: bamako::Tensor,
    log: Log,
}

impl Tensor {
    pub fn new(inner: bamako::Tensor, log: Log) -> Self {
        Self { mapping: Mutex::new(None), inner, log }
    }
}

impl Handle for Tensor {
    const NAME: &str = "tensor";

    fn log(&self) -> Log {
        self.log
    }
}

/// Allocates a tensor of zeros.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_tensor_create(
    queue: Option<&Queue>,
    info: Option<&TensorInfo>,
    tensor: Option<&mut MaybeUninit<*mut Tensor>>,
) -> Status {
    create(queue, tensor, |queue| {
        Ok(Tensor::new(bamako::Tensor::new(&queue.inner, non_null(info, "info")?.read()?)?, queue.log))
    })
}

/// Makes another tensor in the same buffer, such as a part or a transpose.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_tensor_view(
    tensor: Option<&Tensor>,
    info: Option<&TensorInfo>,
    view: Option<&mut MaybeUninit<*mut Tensor>>,
) -> Status {
    create(tensor, view, |tensor| Ok(Tensor::new(tensor.inner.view(non_null(info, "info")?.read()?)?, tensor.log)))
}

/// Gets its description.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_tensor_info(tensor: Option<&Tensor>, info: Option<&mut MaybeUninit<TensorInfo>>) -> Status {
    get(tensor, info, |tensor| Ok(tensor.inner.info().into()))
}

/// Gets the size of its buffer.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_tensor_bytes(tensor: Option<&Tensor>, bytes: Option<&mut MaybeUninit<usize>>) -> Status {
    get(tensor, bytes, |tensor| Ok(tensor.inner.buffer().bytes()))
}

/// Waits for the work on it, and sets all its values, in row-major order whatever its strides.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_tensor_write(tensor: Option<&Tensor>, data: *const c_void, bytes: usize) -> Status {
    // SAFETY: the contract.
    with(tensor, |tensor| Ok(tensor.inner.write_bytes(unsafe { array(data.cast(), bytes, "data") }?)?))
}

/// Waits for the work on it, and gets all its values, in row-major order whatever its strides.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_tensor_read(tensor: Option<&Tensor>, data: *mut c_void, bytes: usize) -> Status {
    // SAFETY: the contract.
    with(tensor, |tensor| Ok(tensor.inner.read_bytes(unsafe { bytes_mut(data, bytes) }?)?))
}

/// Waits for the work on it, and lends its whole buffer. Until it is unmapped, every other use of that buffer fails.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_tensor_map(tensor: Option<&Tensor>, address: Option<&mut MaybeUninit<*mut c_void>>) -> Status {
    get(tensor, address, |tensor| {
        // SAFETY: the tensor stays in its box, and drops the mapping before the buffer.
        let mapping = unsafe { mem::transmute::<Mapping<'_>, Mapping<'static>>(tensor.inner.buffer().map()?) };
        Ok(lock(&tensor.mapping).insert(mapping).as_mut_ptr().cast())
    })
}

/// Hands the buffer back to the device.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_tensor_unmap(tensor: Option<&Tensor>) -> Status {
    with(tensor, |tensor| {
        let mapping = lock(&tensor.mapping).take();
        Ok(mapping.ok_or_else(|| Status::BadState.because("the tensor is not mapped"))?.unmap()?)
    })
}

/// Gets the `cl_mem`, without retaining it. Your later work on the queue that the tensor was made on follows Bamako's
/// work on it so far. Work of yours on any other queue must be complete before Bamako uses it again.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_tensor_cl_mem(
    tensor: Option<&Tensor>,
    handle: Option<&mut MaybeUninit<*mut ClMem>>,
) -> Status {
    get(tensor, handle, |tensor| Ok(tensor.inner.buffer().as_raw()?.cast()))
}

/// Unmaps it, if need be. The memory lives on while a view, a binding or queued work uses it.
/// Letting go of imported or shared memory, here or by rebinding, waits for the work on it.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_tensor_destroy(tensor: Option<Box<Tensor>>) {
    destroy(tensor);
}
