//! Every call into EGL, GBM and GL.
//!
//! A [`Driver`] is one GL context. GL's functions act on whichever context is current, so they are reached only through
//! a [`Current`], which makes it so and puts back what was there.

mod bindings;
mod buffers;
mod commands;
mod displays;
mod egl;
mod gbm;
mod shaders;

use bindings::Bindings;
pub(crate) use buffers::{BufferName, MappedBytes};
pub(crate) use commands::{Barrier, SyncObject};
pub(crate) use displays::{Candidate, candidates};
use egl::{EglContext, Previous};
use glow::HasContext;
pub(crate) use shaders::ProgramName;

use crate::{Error, Result};

/// The storage buffers that a shader may have. Mesa offers no more on a Mali.
pub(crate) const MAX_BUFFERS: usize = 8;

/// GL keeps at most one error of each kind, but a lost context may report its own for ever.
const MOST_PENDING_ERRORS: usize = 8;

pub(crate) struct Driver {
    gl: Box<glow::Context>,
    egl: EglContext,
}

/// The context, while it is current on this thread.
pub(crate) struct Current<'a> {
    gl: &'a glow::Context,
    /// What a borrowed context had bound.
    bindings: Option<Bindings>,
    _previous: Option<Previous>,
}

impl Driver {
    /// A context of our own, with no window.
    pub fn headless(candidate: &Candidate) -> Result<Self> {
        Self::over(EglContext::create(candidate.open()?)?)
    }

    /// The context that is current on this thread.
    ///
    /// # Safety
    /// It must outlive the result, and not become current on another thread while the result is in use.
    pub unsafe fn borrowed() -> Result<Self> {
        Self::over(EglContext::borrow_current()?)
    }

    fn over(egl: EglContext) -> Result<Self> {
        let _previous = egl.make_current()?;
        let functions = egl.gl_functions();
        // SAFETY: the context is current, and the addresses are those of its driver's functions.
        let gl = Box::new(unsafe { glow::Context::from_loader_function(|name| functions.address_of(name)) });
        let version = gl.version();
        if !version.is_embedded || (version.major, version.minor) < (3, 1) {
            let kind = if version.is_embedded { "OpenGL ES" } else { "desktop OpenGL" };
            let cause = format!("the context is {kind} {}.{}, and not OpenGL ES 3.1", version.major, version.minor);
            return Err(Error::Driver { call: "glGetString", cause });
        }
        Ok(Self { gl, egl })
    }

    pub fn is_borrowed(&self) -> bool {
        self.egl.is_borrowed()
    }

    /// Makes the context current until the result is dropped.
    pub fn enter(&self) -> Result<Current<'_>> {
        let previous = self.egl.make_current()?;
        let mut current = Current { gl: &self.gl, bindings: None, _previous: previous };
        current.bindings = self.is_borrowed().then(|| current.bindings());
        Ok(current)
    }

    /// Makes the context current nowhere, so that another thread can take it.
    pub fn leave_thread(&self) -> Result<()> {
        self.egl.release()
    }
}

impl Current<'_> {
    /// One of GL's strings, such as `glow::RENDERER`.
    pub fn text(&self, name: u32) -> String {
        // SAFETY: the context is current.
        unsafe { self.gl.get_parameter_string(name) }
    }

    /// One of GL's limits.
    pub fn limit(&self, name: u32) -> usize {
        // SAFETY: the context is current, and each name that this crate asks for has a single value.
        unsafe { self.gl.get_parameter_i64(name) }.try_into().unwrap_or(0)
    }

    /// The same for one that the driver may not have.
    pub fn limit_if_known(&self, name: u32) -> Option<usize> {
        self.checked("glGetInteger64v", || self.limit(name)).ok()
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.gl.supported_extensions().contains(name)
    }

    /// Runs GL calls, and fails if they leave an error. One from before is not theirs, and is dropped.
    fn checked<T>(&self, call: &'static str, calls: impl FnOnce() -> T) -> Result<T> {
        self.drop_errors();
        let outcome = calls();
        self.check(call).map(|()| outcome)
    }

    /// Forgets the errors that GL has pending.
    pub fn drop_errors(&self) {
        std::iter::from_fn(|| self.next_error()).take(MOST_PENDING_ERRORS).for_each(drop);
    }

    /// Fails in the name of `call` if GL has an error pending.
    pub fn check(&self, call: &'static str) -> Result<()> {
        self.next_error().map_or(Ok(()), |code| Err(Error::Driver { call, cause: error_name(code) }))
    }

    fn next_error(&self) -> Option<u32> {
        // SAFETY: the context is current.
        Some(unsafe { self.gl.get_error() }).filter(|&code| code != glow::NO_ERROR)
    }
}

impl Drop for Current<'_> {
    fn drop(&mut self) {
        self.bindings.iter().for_each(|bindings| self.restore(bindings));
    }
}

fn error_name(code: u32) -> String {
    match code {
        glow::INVALID_ENUM => "GL_INVALID_ENUM".into(),
        glow::INVALID_VALUE => "GL_INVALID_VALUE".into(),
        glow::INVALID_OPERATION => "GL_INVALID_OPERATION".into(),
        glow::OUT_OF_MEMORY => "GL_OUT_OF_MEMORY".into(),
        glow::CONTEXT_LOST => "GL_CONTEXT_LOST".into(),
        _ => format!("GL error {code:#x}"),
    }
}

fn failed(call: &'static str) -> impl Fn(String) -> Error {
    move |cause| Error::Driver { call, cause }
}
