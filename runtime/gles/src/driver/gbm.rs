//! A GBM device, through which Arm's driver for Linux gives a display with no window system.
//!
//! The binding crates for GBM link its library, which most boards' sysroots lack. Only two functions are needed.

use std::{
    ffi::{c_int, c_void},
    fs::File,
    os::fd::AsRawFd,
    path::Path,
};

use libloading::Library;

use super::failed;
use crate::Result;

type Create = unsafe extern "C" fn(c_int) -> *mut c_void;
type Destroy = unsafe extern "C" fn(*mut c_void);

pub(super) struct GbmDevice {
    handle: *mut c_void,
    destroy: Destroy,
    /// The device uses both until it is destroyed.
    _node_and_library: (File, Library),
}

impl GbmDevice {
    pub fn open(path: &Path) -> Result<Self> {
        let node = File::options().read(true).write(true).open(path).map_err(|it| failed("open")(it.to_string()))?;
        // SAFETY: a library of this name is the system's GBM, and these are its functions' types in `gbm.h`.
        let load = || unsafe {
            let library = Library::new("libgbm.so.1")?;
            let (create, destroy) =
                (*library.get::<Create>(b"gbm_create_device")?, *library.get(b"gbm_device_destroy")?);
            Ok::<_, libloading::Error>((library, create, destroy))
        };
        let (library, create, destroy) = load().map_err(|cause| failed("dlopen")(cause.to_string()))?;
        // SAFETY: the file is open, and stays so as long as the device.
        let handle = unsafe { create(node.as_raw_fd()) };
        if handle.is_null() {
            return Err(failed("gbm_create_device")("no driver takes this node".into()));
        }
        Ok(Self { handle, destroy, _node_and_library: (node, library) })
    }

    pub fn handle(&self) -> *mut c_void {
        self.handle
    }
}

impl Drop for GbmDevice {
    fn drop(&mut self) {
        // SAFETY: the handle is this value's own, and its display has been terminated.
        unsafe { (self.destroy)(self.handle) }
    }
}
