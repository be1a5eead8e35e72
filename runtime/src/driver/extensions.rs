//! The versions of a device's extensions.

use std::ffi::CStr;

use cl_sys::cl_device_info;

use super::{Device, list, query};

const CL_DEVICE_EXTENSIONS_WITH_VERSION: cl_device_info = 0x1060;
/// A `cl_name_version`: a version of 4 bytes, and a terminated name in 64.
const NAME_VERSION_BYTES: usize = 68;

/// A `cl_version`.
pub(super) const fn revision(major: u32, minor: u32, patch: u32) -> u32 {
    major << 22 | minor << 12 | patch
}

impl Device {
    /// There is none if the device lacks the extension, or its driver is too old to tell.
    pub(super) fn revision_of(&self, extension: &str) -> Option<u32> {
        let entries: Vec<u8> =
            list(query!(self.api, clGetDeviceInfo(self.as_raw(), CL_DEVICE_EXTENSIONS_WITH_VERSION))).ok()?;
        entries.chunks_exact(NAME_VERSION_BYTES).find_map(|entry| {
            let (revision, name) = entry.split_first_chunk()?;
            let name = CStr::from_bytes_until_nul(name).ok()?;
            (name.to_bytes() == extension.as_bytes()).then_some(u32::from_ne_bytes(*revision))
        })
    }
}
