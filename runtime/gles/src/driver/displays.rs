//! The displays that need no window system.

use std::{ffi::c_void, fmt, fs, path::PathBuf, ptr};

use khronos_egl as egl;

use super::{
    egl::{Egl, failed, has_extension, library},
    gbm::GbmDevice,
};
use crate::{Error, Platform, Result};

const PLATFORM_DEVICE: u32 = 0x313f;
const PLATFORM_GBM: u32 = 0x31d7;
const PLATFORM_SURFACELESS: u32 = 0x31dd;

const MOST_DEVICES: usize = 32;

type GetPlatformDisplay = unsafe extern "system" fn(u32, *mut c_void, *const egl::Int) -> *mut c_void;
type QueryDevices = unsafe extern "system" fn(egl::Int, *mut *mut c_void, *mut egl::Int) -> egl::Boolean;

/// A display that may give a context.
pub(crate) struct Candidate(Source);

enum Source {
    /// By its number and its handle.
    Device(usize, *mut c_void),
    Surfaceless,
    Gbm(PathBuf),
    Default,
}

/// An initialised display. All but GBM's are shared by the whole process, so only that is ever terminated.
pub(super) struct OpenDisplay {
    pub display: egl::Display,
    gbm: Option<GbmDevice>,
}

/// The displays of a platform. There are none if EGL does not know it.
pub(crate) fn candidates(platform: Platform) -> Result<Vec<Candidate>> {
    let library = library()?;
    let has = |name| has_extension(library, None, name);
    let sources = match platform {
        Platform::Device if has("EGL_EXT_platform_device") => {
            devices(library).into_iter().enumerate().map(|(number, handle)| Source::Device(number, handle)).collect()
        }
        Platform::Surfaceless if has("EGL_MESA_platform_surfaceless") => vec![Source::Surfaceless],
        Platform::Gbm if has("EGL_KHR_platform_gbm") || has("EGL_MESA_platform_gbm") => {
            drm_nodes().into_iter().map(Source::Gbm).collect()
        }
        Platform::Default => vec![Source::Default],
        _ => Vec::new(),
    };
    Ok(sources.into_iter().map(Candidate).collect())
}

fn devices(library: &Egl) -> Vec<*mut c_void> {
    let Some(function) = library.get_proc_address("eglQueryDevicesEXT") else { return Vec::new() };
    let (mut handles, mut count) = (vec![ptr::null_mut(); MOST_DEVICES], 0);
    // SAFETY: that is the function's type in EGL_EXT_device_enumeration, and it writes at most so many handles.
    unsafe {
        let query = std::mem::transmute::<extern "system" fn(), QueryDevices>(function);
        query(MOST_DEVICES as egl::Int, handles.as_mut_ptr(), &mut count);
    }
    handles.truncate(count.try_into().unwrap_or(0));
    handles
}

/// The render nodes, which need no right to the screen. An older kernel has only cards.
fn drm_nodes() -> Vec<PathBuf> {
    let named = |start: &str| {
        let entries = fs::read_dir("/dev/dri").into_iter().flatten().flatten();
        let matching = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
        let mut paths: Vec<_> = matching.map(|entry| entry.path()).collect();
        paths.sort();
        paths
    };
    Some(named("renderD")).filter(|nodes| !nodes.is_empty()).unwrap_or_else(|| named("card"))
}

impl Candidate {
    pub(super) fn open(&self) -> Result<OpenDisplay> {
        let library = library()?;
        let gbm = if let Source::Gbm(path) = &self.0 { Some(GbmDevice::open(path)?) } else { None };
        // SAFETY: each platform gets the kind of handle that its extension names, and the GBM device outlives its display.
        let display = unsafe {
            match (&self.0, &gbm) {
                (Source::Device(_, handle), _) => platform_display(library, PLATFORM_DEVICE, *handle),
                (Source::Surfaceless, _) => platform_display(library, PLATFORM_SURFACELESS, ptr::null_mut()),
                (_, Some(gbm)) => platform_display(library, PLATFORM_GBM, gbm.handle()),
                _ => library.get_display(egl::DEFAULT_DISPLAY),
            }
        };
        let display = display.ok_or(Error::Driver { call: "eglGetDisplay", cause: "there is no display".into() })?;
        library.initialize(display).map_err(failed("eglInitialize"))?;
        Ok(OpenDisplay { display, gbm })
    }
}

/// # Safety
/// `native` must be what the platform takes, and outlive the display.
unsafe fn platform_display(library: &Egl, platform: u32, native: *mut c_void) -> Option<egl::Display> {
    let function = library.get_proc_address("eglGetPlatformDisplayEXT")?;
    // SAFETY: that is the function's type in EGL_EXT_platform_base, and the caller vouches for its argument.
    unsafe {
        let get = std::mem::transmute::<extern "system" fn(), GetPlatformDisplay>(function);
        let display = get(platform, native, ptr::null());
        (!display.is_null()).then(|| egl::Display::from_ptr(display))
    }
}

impl Drop for OpenDisplay {
    fn drop(&mut self) {
        if let Some(library) = self.gbm.as_ref().and(library().ok()) {
            let _ = library.terminate(self.display);
        }
    }
}

impl fmt::Display for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Source::Device(number, _) => write!(f, "EGL device {number}"),
            Source::Surfaceless => f.write_str("the surfaceless display"),
            Source::Gbm(path) => write!(f, "GBM on {}", path.display()),
            Source::Default => f.write_str("the default display"),
        }
    }
}
