//! The library's exports, and the factory that they give.

use std::{
    ffi::{CStr, c_char, c_int, c_void},
    mem, ptr,
    sync::Arc,
};

use bamako_plugin::{Contexts, Error, free};

use super::{NAME, session::ProviderHandle};
use crate::{abi::*, host::Host, provider::Provider};

const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "\0");

#[repr(C)]
struct FactoryHandle {
    interface: OrtEpFactory,
    host: Arc<Host>,
    contexts: Contexts,
}

/// Gives the library's one factory. No device is opened before a session asks for a provider.
///
/// # Safety
/// The arguments are as `CreateEpApiFactoriesFn` in ONNX Runtime's header describes them.
#[unsafe(no_mangle)]
unsafe extern "C" fn CreateEpFactories(
    _registered_name: *const c_char,
    base: *const OrtApiBase,
    _logger: Unused,
    factories: *mut *mut OrtEpFactory,
    room: usize,
    count: *mut usize,
) -> Status {
    // SAFETY: the caller's promise.
    let Some(host) = (unsafe { Host::new(&*base) }).map(Arc::new) else {
        // SAFETY: the same.
        return unsafe { old_host_status(&*base, c"Bamako: the provider needs ONNX Runtime 1.23 or later") };
    };
    let interface = OrtEpFactory {
        ort_version_supported: API_VERSION,
        GetName: name,
        GetVendor: vendor,
        GetSupportedDevices: supported_devices,
        CreateEp: create_provider,
        ReleaseEp: release_provider,
        GetVendorId: vendor_id,
        GetVersion: version,
        ValidateCompiledModelCompatibilityInfo: 0,
        CreateAllocator: no_allocator,
        ReleaseAllocator: release_no_allocator,
        CreateDataTransfer: no_data_transfer,
        IsStreamAware: is_stream_aware,
        later_fields: Default::default(),
    };
    host.callback(|| {
        if room == 0 {
            return Err(Error::Host("there is no room for a factory".into()));
        }
        let handle = FactoryHandle { interface, host: host.clone(), contexts: Contexts::new() };
        // SAFETY: both are the host's places for results.
        unsafe { (*factories, *count) = (Box::into_raw(handle.into()).cast::<OrtEpFactory>(), 1) };
        Ok(())
    })
}

/// Frees the factory.
///
/// # Safety
/// `factory` comes from [`CreateEpFactories`], and is not used again.
#[unsafe(no_mangle)]
unsafe extern "C" fn ReleaseEpFactory(factory: *mut OrtEpFactory) -> Status {
    // SAFETY: the caller's promise.
    unsafe { free(factory.cast::<FactoryHandle>()) };
    ptr::null_mut()
}

/// # Safety
/// `base` is the host's.
unsafe fn old_host_status(base: &OrtApiBase, message: &CStr) -> Status {
    type CreateStatus = unsafe extern "C" fn(c_int, *const c_char) -> Status;
    // SAFETY: every release has version 1 of the table, which starts with that function.
    unsafe { mem::transmute::<*const c_void, CreateStatus>(*(base.GetApi)(1))(ORT_EP_FAIL, message.as_ptr()) }
}

unsafe extern "C" fn supported_devices(
    factory: *mut OrtEpFactory,
    hardware: *const *const OrtHardwareDevice,
    hardware_count: usize,
    devices: *mut *mut OrtEpDevice,
    room: usize,
    count: *mut usize,
) -> Status {
    // SAFETY: the factory is ours, and the host's two arrays have the lengths that it gives.
    unsafe {
        let host = &(*factory.cast::<FactoryHandle>()).host;
        *count = 0;
        let mut all = (0..hardware_count).map(|index| *hardware.add(index));
        let cpu = all.find(|&device| (host.api.HardwareDevice_Type)(device) == OrtHardwareDeviceType_CPU);
        let Some(cpu) = cpu.filter(|_| room > 0) else { return ptr::null_mut() };
        let status = (host.ep_api.CreateEpDevice)(factory, cpu, 0, 0, devices);
        *count = status.is_null().into();
        status
    }
}

unsafe extern "C" fn create_provider(
    factory: *mut OrtEpFactory,
    _devices: Unused,
    _metadata: Unused,
    _device_count: usize,
    options: *const OrtSessionOptions,
    _logger: Unused,
    created: *mut *mut OrtEp,
) -> Status {
    // SAFETY: the factory is ours, and the options and the place for the result are the host's.
    unsafe {
        let FactoryHandle { host, contexts, .. } = &*factory.cast();
        host.callback(|| {
            let provider = Provider::new(host, contexts, &host.configuration(options)?)?;
            *created = Box::into_raw(Box::new(ProviderHandle::new(host.clone(), provider))).cast();
            Ok(())
        })
    }
}

unsafe extern "C" fn release_provider(_factory: *mut OrtEpFactory, provider: *mut OrtEp) {
    // SAFETY: it is what `create_provider` gave, and the host releases it once.
    unsafe { free(provider.cast::<ProviderHandle>()) }
}

extern "C" fn name(_factory: *const OrtEpFactory) -> *const c_char {
    NAME.as_ptr()
}

extern "C" fn vendor(_factory: *const OrtEpFactory) -> *const c_char {
    c"Bamako".as_ptr()
}

extern "C" fn vendor_id(_factory: *const OrtEpFactory) -> u32 {
    0
}

extern "C" fn version(_factory: *const OrtEpFactory) -> *const c_char {
    VERSION.as_ptr().cast()
}

extern "C" fn is_stream_aware(_factory: *const OrtEpFactory) -> bool {
    false
}

/// With none, the host uses its own for the CPU.
unsafe extern "C" fn no_allocator(
    _factory: *mut OrtEpFactory,
    _memory: Unused,
    _options: Unused,
    allocator: *mut Unused,
) -> Status {
    // SAFETY: it is the host's place for the result.
    unsafe { *allocator = 0 };
    ptr::null_mut()
}

extern "C" fn release_no_allocator(_factory: *mut OrtEpFactory, _allocator: Unused) {}

unsafe extern "C" fn no_data_transfer(_factory: *mut OrtEpFactory, transfer: *mut Unused) -> Status {
    // SAFETY: it is the host's place for the result.
    unsafe { *transfer = 0 };
    ptr::null_mut()
}
