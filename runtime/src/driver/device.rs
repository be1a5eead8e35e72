use std::{
    ffi::{CStr, c_void},
    fmt,
    path::{Path, PathBuf},
    ptr::NonNull,
    sync::Arc,
};

use bamako_core::{DeviceInfo, DeviceKind, DeviceReport};
use cl_sys::*;

use super::{Raw, api::Api, fork, list, query, scalar, text};
use crate::{Error, Result};

const CL_DEVICE_SCHEDULING_CONTROLS_CAPABILITIES_ARM: cl_device_info = 0x41E4;

/// An OpenCL device, as [`devices`](crate::devices) lists it.
#[derive(Clone)]
pub struct Device {
    pub(super) api: Arc<Api>,
    platform: Raw,
    id: Raw,
    pub(crate) info: DeviceInfo,
    library: PathBuf,
    platform_name: String,
    version: String,
    driver_version: String,
    extensions: String,
    identity: String,
}

impl Device {
    pub(super) fn describe(api: &Arc<Api>, library: &Path, platform: Raw, id: Raw) -> Result<Self> {
        let string = |name| text(query!(api, clGetDeviceInfo(id.0, name)));
        let word = |name| scalar::<u32>(query!(api, clGetDeviceInfo(id.0, name)));
        let long = |name| scalar::<u64>(query!(api, clGetDeviceInfo(id.0, name)));
        let (name, version) = (string(CL_DEVICE_NAME)?, string(CL_DEVICE_VERSION)?);
        let (extensions, driver_version) = (string(CL_DEVICE_EXTENSIONS)?, string(CL_DRIVER_VERSION)?);
        let platform_name = text(query!(api, clGetPlatformInfo(platform.0, CL_PLATFORM_NAME)))?;
        let platform_version = text(query!(api, clGetPlatformInfo(platform.0, CL_PLATFORM_VERSION)))?;
        let item_sizes = list::<usize>(query!(api, clGetDeviceInfo(id.0, CL_DEVICE_MAX_WORK_ITEM_SIZES)))?;

        let mut report = DeviceReport::default();
        (report.name, report.version, report.extensions) = (&name, &version, &extensions);
        report.vendor_id = word(CL_DEVICE_VENDOR_ID)?;
        report.kind = match long(CL_DEVICE_TYPE)? {
            kind if kind & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
            kind if kind & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
            _ => DeviceKind::Other,
        };
        report.max_compute_units = word(CL_DEVICE_MAX_COMPUTE_UNITS)?;
        report.max_work_group_size = scalar(query!(api, clGetDeviceInfo(id.0, CL_DEVICE_MAX_WORK_GROUP_SIZE)))?;
        report.max_work_item_sizes = [0, 1, 2].map(|axis| item_sizes.get(axis).copied().unwrap_or(1));
        report.local_mem_size = long(CL_DEVICE_LOCAL_MEM_SIZE)?;
        report.max_mem_alloc_size = long(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?;
        report.local_mem_is_dedicated = word(CL_DEVICE_LOCAL_MEM_TYPE)? == CL_LOCAL;
        // Not every version of OpenCL has these.
        report.host_unified_memory = word(CL_DEVICE_HOST_UNIFIED_MEMORY).unwrap_or(0) != 0;
        if !version.starts_with("OpenCL 1.") {
            report.svm_capabilities = long(CL_DEVICE_SVM_CAPABILITIES).unwrap_or(0);
        }
        if extensions.contains("cl_arm_scheduling_controls") {
            report.scheduling_controls_arm = long(CL_DEVICE_SCHEDULING_CONTROLS_CAPABILITIES_ARM).unwrap_or(0);
        }

        let vendor = report.vendor_id;
        Ok(Self {
            api: api.clone(),
            platform,
            id,
            info: DeviceInfo::new(&report),
            library: library.to_owned(),
            identity: format!("{name}; {vendor:#x}; {version}; {driver_version}; {platform_name}; {platform_version}"),
            platform_name,
            version,
            driver_version,
            extensions,
        })
    }

    /// What it is and what it can do.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// The library through which it was found.
    pub fn library(&self) -> &Path {
        &self.library
    }

    /// `CL_PLATFORM_NAME`.
    pub fn platform(&self) -> &str {
        &self.platform_name
    }

    /// `CL_DEVICE_VERSION`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// `CL_DRIVER_VERSION`.
    pub fn driver_version(&self) -> &str {
        &self.driver_version
    }

    /// The names in `CL_DEVICE_EXTENSIONS`.
    pub fn extensions(&self) -> impl Iterator<Item = &str> {
        self.extensions.split_whitespace()
    }

    /// The names and versions of the device, driver and platform. A binary is used only where all of it matches.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// The `cl_device_id`.
    pub fn as_raw(&self) -> cl_device_id {
        self.id.0
    }

    pub(crate) fn shares_library_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.api, &other.api)
    }

    pub(super) fn id(&self) -> Raw {
        self.id
    }

    pub(super) fn platform_id(&self) -> Raw {
        self.platform
    }

    pub(super) fn extension_function(&self, name: &'static CStr) -> Result<NonNull<c_void>> {
        fork::refuse_child()?;
        // SAFETY: the name is terminated.
        let address = unsafe { (self.api.clGetExtensionFunctionAddressForPlatform)(self.platform.0, name.as_ptr()) };
        NonNull::new(address).ok_or(Error::Unavailable(name.to_str().unwrap_or_default()))
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.identity).finish()
    }
}
