//! EGL's library, and one context on a display.

use std::{env, ffi::c_void, sync::OnceLock};

use khronos_egl as egl;

use super::displays::OpenDisplay;
use crate::{Error, Result};

/// Arm's older drivers have no later version.
pub(super) type Egl = egl::DynamicInstance<egl::EGL1_4>;

/// The library. It is loaded once and stays, since drivers start threads of their own.
pub(super) fn library() -> Result<&'static Egl> {
    static LIBRARY: OnceLock<Result<Egl>> = OnceLock::new();
    LIBRARY.get_or_init(load).as_ref().map_err(Error::clone)
}

fn load() -> Result<Egl> {
    let named = env::var_os("BAMAKO_EGL_LIBRARY").filter(|path| !path.is_empty());
    let mut attempts = Vec::new();
    for name in named.map_or_else(|| vec!["libEGL.so.1".into(), "libEGL.so".into()], |path| vec![path]) {
        // SAFETY: a library of this name is the system's EGL, or the one that the user says is.
        match unsafe { Egl::load_required_from_filename(&name) } {
            Ok(library) => return Ok(library),
            Err(cause) => attempts.push(format!("{}: {cause}", name.display())),
        }
    }
    Err(Error::NoDevice(attempts))
}

pub(super) fn failed(call: &'static str) -> impl Fn(egl::Error) -> Error {
    move |cause| Error::Driver { call, cause: cause.to_string() }
}

/// Whether a display, or without one the library, lists this extension.
pub(super) fn has_extension(library: &Egl, display: Option<egl::Display>, name: &str) -> bool {
    let listed = library.query_string(display, egl::EXTENSIONS).map(|text| text.to_string_lossy());
    listed.is_ok_and(|text| text.split_whitespace().any(|extension| extension == name))
}

pub(super) struct EglContext {
    library: &'static Egl,
    display: egl::Display,
    context: egl::Context,
    /// A surface of one pixel, for a driver that cannot do without.
    surface: Option<egl::Surface>,
    /// The display, unless the context is the application's.
    owned: Option<OpenDisplay>,
}

/// Another context that was current, or none, and becomes so again when this is dropped.
pub(super) struct Previous {
    library: &'static Egl,
    display: egl::Display,
    context: Option<egl::Context>,
    surfaces: [Option<egl::Surface>; 2],
}

/// Finds GL's functions. Before EGL 1.5, those of the standard itself need only be in GL's own library.
pub(super) struct GlFunctions {
    egl: &'static Egl,
    gles: OnceLock<Option<&'static libloading::Library>>,
}

impl EglContext {
    pub fn create(opened: OpenDisplay) -> Result<Self> {
        let (library, display) = (library()?, opened.display);
        let needs_surface = !has_extension(library, Some(display), "EGL_KHR_surfaceless_context");
        let surface_type = if needs_surface { egl::PBUFFER_BIT } else { 0 };
        let wanted = [egl::RENDERABLE_TYPE, egl::OPENGL_ES3_BIT, egl::SURFACE_TYPE, surface_type, egl::NONE];
        let config = library.choose_first_config(display, &wanted).map_err(failed("eglChooseConfig"))?;
        let config =
            config.ok_or(Error::Driver { call: "eglChooseConfig", cause: "there is no OpenGL ES 3".into() })?;

        // The thread's choice of API is the application's.
        let api = library.query_api();
        library.bind_api(egl::OPENGL_ES_API).map_err(failed("eglBindAPI"))?;
        let context = library.create_context(display, config, None, &[egl::CONTEXT_CLIENT_VERSION, 3, egl::NONE]);
        let _ = library.bind_api(api);

        let context = context.map_err(failed("eglCreateContext"))?;
        let mut created = Self { library, display, context, surface: None, owned: Some(opened) };
        if needs_surface {
            let surface = library.create_pbuffer_surface(display, config, &[egl::WIDTH, 1, egl::HEIGHT, 1, egl::NONE]);
            created.surface = Some(surface.map_err(failed("eglCreatePbufferSurface"))?);
        }
        Ok(created)
    }

    pub fn borrow_current() -> Result<Self> {
        let library = library()?;
        let none = Error::Driver { call: "eglGetCurrentContext", cause: "this thread has no current context".into() };
        let (display, context) = library.get_current_display().zip(library.get_current_context()).ok_or(none)?;
        Ok(Self { library, display, context, surface: None, owned: None })
    }

    pub fn is_borrowed(&self) -> bool {
        self.owned.is_none()
    }

    /// If no context was current, one of our own stays so, which saves the next call the switch. The application's must
    /// not, since it may want that on another thread.
    pub fn make_current(&self) -> Result<Option<Previous>> {
        let (library, current) = (self.library, self.library.get_current_context());
        if current == Some(self.context) {
            return Ok(None);
        }
        let previous = (current.is_some() || self.is_borrowed()).then(|| Previous {
            library,
            display: library.get_current_display().unwrap_or(self.display),
            context: current,
            surfaces: [egl::DRAW, egl::READ].map(|role| library.get_current_surface(role)),
        });
        let switched = library.make_current(self.display, self.surface, self.surface, Some(self.context));
        switched.map(|()| previous).map_err(failed("eglMakeCurrent"))
    }

    pub fn release(&self) -> Result<()> {
        if self.library.get_current_context() != Some(self.context) {
            return Ok(());
        }
        self.library.make_current(self.display, None, None, None).map_err(failed("eglMakeCurrent"))
    }

    pub fn gl_functions(&self) -> GlFunctions {
        GlFunctions { egl: self.library, gles: OnceLock::new() }
    }
}

impl Drop for EglContext {
    fn drop(&mut self) {
        if !self.is_borrowed() {
            let _ = self.release();
            let _ = self.surface.map(|surface| self.library.destroy_surface(self.display, surface));
            let _ = self.library.destroy_context(self.display, self.context);
        }
    }
}

impl Drop for Previous {
    fn drop(&mut self) {
        let _ = self.library.make_current(self.display, self.surfaces[0], self.surfaces[1], self.context);
    }
}

impl GlFunctions {
    /// Null if there is no such function.
    pub fn address_of(&self, name: &str) -> *const c_void {
        let from_egl = self.egl.get_proc_address(name).map(|function| function as *const c_void);
        // SAFETY: only the symbol's address is taken.
        let from_gles = || Some(*unsafe { self.gles()?.get::<*const c_void>(name.as_bytes()) }.ok()?);
        from_egl.or_else(from_gles).unwrap_or(std::ptr::null())
    }

    /// It is never closed, since its functions are kept.
    fn gles(&self) -> Option<&'static libloading::Library> {
        // SAFETY: a library of this name is the system's OpenGL ES.
        let open = |name: &str| unsafe { libloading::Library::new(name) }.ok();
        let opened = || ["libGLESv2.so.2", "libGLESv2.so"].into_iter().find_map(open);
        *self.gles.get_or_init(|| Some(Box::leak(Box::new(opened()?))))
    }
}
