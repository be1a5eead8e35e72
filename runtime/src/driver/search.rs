//! Finding drivers and their devices.

use std::{
    fmt,
    path::{Path, PathBuf},
    ptr,
    sync::{Arc, Mutex, PoisonError},
};

use cl_sys::{CL_DEVICE_TYPE_ALL, cl_uint};

use super::{Device, Raw, api::Api, call, fork};
use crate::{Error, Result};

/// `libOpenCL.so.1` comes first: it is the only name of the loader on a system without development packages.
#[cfg(not(target_os = "android"))]
const LIBRARIES: &[&str] =
    &["libOpenCL.so.1", "libOpenCL.so", "libmali.so.1", "libmali.so", "libMaliOpenCL.so.1", "libGLES_mali.so"];

#[cfg(all(target_os = "android", target_pointer_width = "64"))]
const LIBRARIES: &[&str] = &[
    "libOpenCL.so",
    "libGLES_mali.so",
    "libmali.so",
    "/vendor/lib64/libOpenCL.so",
    "/vendor/lib64/egl/libGLES_mali.so",
    "/system/vendor/lib64/libOpenCL.so",
    "/system/lib64/libOpenCL.so",
];

#[cfg(all(target_os = "android", target_pointer_width = "32"))]
const LIBRARIES: &[&str] = &[
    "libOpenCL.so",
    "libGLES_mali.so",
    "libmali.so",
    "/vendor/lib/libOpenCL.so",
    "/vendor/lib/egl/libGLES_mali.so",
    "/system/vendor/lib/libOpenCL.so",
    "/system/lib/libOpenCL.so",
];

/// A library that gave no device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attempt {
    /// The name or path given to the dynamic loader.
    pub library: PathBuf,
    /// Why it was of no use.
    pub reason: String,
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.library.display(), self.reason)
    }
}

/// Every device of `libraries`, or of the usual ones if that is empty, in the order found.
pub(crate) fn find_devices(libraries: &[PathBuf]) -> Result<Vec<Device>> {
    fork::refuse_child()?;
    // Several drivers set themselves up in their first call, and show no device to a second thread meanwhile.
    static FIRST_CALLS: Mutex<()> = Mutex::new(());
    let _turn = FIRST_CALLS.lock().unwrap_or_else(PoisonError::into_inner);

    let (mut devices, mut attempts) = (Vec::<Device>::new(), Vec::new());
    let mut search = |library: &Path, api: Result<Api, String>| match api.and_then(|api| devices_of(api, library)) {
        Ok(found) => {
            for device in found {
                if !devices.iter().any(|known| known.id() == device.id() && known.identity() == device.identity()) {
                    devices.push(device);
                }
            }
        }
        Err(reason) => attempts.push(Attempt { library: library.to_owned(), reason }),
    };
    if !libraries.is_empty() {
        libraries.iter().for_each(|path| search(path, Api::open(path.as_os_str())));
    } else if cfg!(feature = "linked") {
        #[cfg(feature = "linked")]
        search(Path::new("the linked library"), Ok(Api::linked()));
    } else {
        LIBRARIES.iter().for_each(|name| search(name.as_ref(), Api::open(name.as_ref())));
    }
    if devices.is_empty() {
        return Err(Error::NoDevice(attempts));
    }
    #[cfg(unix)]
    fork::watch();
    Ok(devices)
}

fn devices_of(api: Api, library: &Path) -> Result<Vec<Device>, String> {
    let api = Arc::new(api);
    // SAFETY: `handles` passes room for `room` handles.
    let platforms = handles(&|room, ids, count| unsafe { call!(api, clGetPlatformIDs(room, ids, count)) })
        .map_err(|error| format!("it has no platform ({error})"))?;
    let mut reason = String::from("it has no platform");
    let mut devices = Vec::new();
    for platform in platforms {
        // SAFETY: as above.
        let ids = handles(&|room, ids, count| unsafe {
            call!(api, clGetDeviceIDs(platform.0, CL_DEVICE_TYPE_ALL, room, ids, count))
        });
        reason = match &ids {
            Ok(_) => "it has no device".into(),
            Err(error) => format!("it has no device ({error})"),
        };
        for id in ids.unwrap_or_default() {
            match Device::describe(&api, library, platform, id) {
                Ok(device) => devices.push(device),
                Err(error) => reason = format!("its device does not answer ({error})"),
            }
        }
    }
    if devices.is_empty() { Err(reason) } else { Ok(devices) }
}

type Listing<'a> = &'a dyn Fn(cl_uint, *mut *mut cl_sys::c_void, *mut cl_uint) -> Result<()>;

fn handles(listing: Listing) -> Result<Vec<Raw>> {
    let mut count = 0;
    listing(0, ptr::null_mut(), &mut count)?;
    let mut handles = vec![Raw(ptr::null_mut()); count as usize];
    if count > 0 {
        listing(count, handles.as_mut_ptr().cast(), ptr::null_mut())?;
    }
    Ok(handles)
}
