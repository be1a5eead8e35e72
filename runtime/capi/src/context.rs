//! Contexts.

use std::{
    ffi::{CString, c_char, c_void},
    mem::MaybeUninit,
    ptr::NonNull,
    time::Duration,
};

use bamako::{Buffer, cl_sys};

use crate::{
    arguments::{self, UserData, c_string, nonzero, path, text},
    import::{ImportedMemory, ReleaseCallback},
    log::{Log, LogCallback, LogLevel},
    status::{Handle, Result, Status, destroy, get, guard, write_new_handle},
};

pub struct ClContext;
pub struct ClDevice;

/// One device, with the programs built for it. Two contexts share nothing.
pub struct Context {
    pub inner: bamako::Context,
    pub log: Log,
    name: CString,
}

impl Handle for Context {
    const NAME: &str = "context";

    fn log(&self) -> Log {
        self.log
    }
}

/// Where caches are not coherent, Arm's driver imports only whole cache lines.
/// cbindgen:ignore
const CACHE_LINE: usize = 64;

/// Gives `bytes` of host memory, in whole pages of its own, or null. `bytes` is a multiple of 64.
pub type AllocateCallback = Option<unsafe extern "C" fn(user_data: *mut c_void, bytes: usize) -> *mut c_void>;

/// How to make a context. The callbacks and `user_data` are kept until the context and all made from it are destroyed.
#[repr(C)]
pub struct ContextOptions {
    pub struct_size: usize,
    /// Part of the device's name. The default is BAMAKO_DEVICE, or else the best device.
    pub device: *const c_char,
    /// The OpenCL library. The default is BAMAKO_OPENCL_LIBRARY, or else a search.
    pub library: *const c_char,
    /// A folder for built programs, which makes later starts quick. Only your own user should be able to write to it.
    pub cache_dir: *const c_char,
    /// Your own context, to use instead of a new one. It must be of that same library, and is retained.
    pub cl_context: *mut ClContext,
    /// Receives the failures of calls on this context and on all made from it, and warnings.
    pub log: LogCallback,
    /// Supplies the memory of tensors, weights and arenas, which is then imported.
    pub allocate: AllocateCallback,
    /// Takes back what `allocate` gave.
    pub release: ReleaseCallback,
    /// Is passed to the callbacks.
    pub user_data: *mut c_void,
    /// Ends each wait for the device with BAMAKO_STATUS_TIMEOUT after this long. By default, waits have no end.
    pub timeout_ms: u64,
}

arguments::growable!(ContextOptions first ended with timeout_ms: u64);

impl ContextOptions {
    /// # Safety
    /// The contract.
    unsafe fn open(&self) -> Result<bamako::Context> {
        let mut options = bamako::ContextOptions::default();
        // SAFETY: the contract.
        let (device, library, cache_dir) = unsafe { (text(self.device)?, path(self.library), path(self.cache_dir)) };
        options = device.into_iter().fold(options, bamako::ContextOptions::device);
        options = library.into_iter().fold(options, bamako::ContextOptions::library);
        options = cache_dir.into_iter().fold(options, bamako::ContextOptions::cache_dir);
        if let Some(timeout) = nonzero(self.timeout_ms) {
            options = options.timeout(Duration::from_millis(timeout));
        }
        if let Some(allocate) = self.allocate {
            let (release, user_data) = (self.release, UserData(self.user_data));
            options = options.allocator(move |context: &bamako::Context, bytes: usize| {
                let none = bamako::Error::Driver { call: "allocate", code: cl_sys::CL_OUT_OF_HOST_MEMORY };
                let (user_data, bytes) = (user_data, bytes.max(1).next_multiple_of(CACHE_LINE));
                // SAFETY: the contract: the memory is ours alone until it is released.
                unsafe {
                    let address = NonNull::new(allocate(user_data.0, bytes)).ok_or(none)?;
                    Buffer::import_host(
                        context,
                        address.cast(),
                        bytes,
                        ImportedMemory::new(address.as_ptr(), release, user_data),
                    )
                }
            });
        }
        Ok(match self.cl_context.is_null() {
            true => bamako::Context::with_options(&options)?,
            // SAFETY: the contract.
            false => unsafe { bamako::Context::from_raw(self.cl_context.cast(), &options) }?,
        })
    }
}

/// Opens a device. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_context_create(
    options: *const ContextOptions,
    context: Option<&mut MaybeUninit<*mut Context>>,
) -> Status {
    // SAFETY: the contract.
    let options = unsafe { arguments::options(options) };
    let log = options.as_ref().map(|options| Log(options.log, UserData(options.user_data))).unwrap_or_default();
    let make = || {
        // SAFETY: the contract.
        let inner = unsafe { options?.open() }?;
        log.write(LogLevel::Info, format_args!("running on {}", inner.device().name));
        Ok(Context { name: c_string(&inner.device().name), inner, log })
    };
    guard(log, || write_new_handle(context, make))
}

/// Gets the device's name, which lives as long as the context.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_context_device_name(
    context: Option<&Context>,
    name: Option<&mut MaybeUninit<*const c_char>>,
) -> Status {
    get(context, name, |context| Ok(context.name.as_ptr()))
}

/// Gets the `cl_context`, without retaining it.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_context_cl_context(
    context: Option<&Context>,
    handle: Option<&mut MaybeUninit<*mut ClContext>>,
) -> Status {
    get(context, handle, |context| Ok(context.inner.as_raw().cast()))
}

/// Gets the `cl_device_id`.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_context_cl_device(
    context: Option<&Context>,
    handle: Option<&mut MaybeUninit<*mut ClDevice>>,
) -> Status {
    get(context, handle, |context| Ok(context.inner.driver().as_raw().cast()))
}

/// What was made from the context goes on working.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_context_destroy(context: Option<Box<Context>>) {
    destroy(context);
}
