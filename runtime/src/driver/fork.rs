//! Keeps a forked child away from the driver.
//!
//! `fork` copies a driver's state, but not its threads. In the child a wait would never end, even on a new context, and
//! a release might free what the parent still uses. So there each call fails before it reaches the driver, and handles
//! are left alone. Noticing that costs one load from memory for each call.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

/// Stands for the status of a call that was not made. No driver gives it.
pub(super) const REFUSED: cl_sys::cl_int = cl_sys::cl_int::MIN;

static IS_CHILD: AtomicBool = AtomicBool::new(false);

/// Whether this process was forked from one in which a driver had started.
#[inline]
pub(super) fn is_child() -> bool {
    IS_CHILD.load(Ordering::Relaxed)
}

pub(super) fn refuse_child() -> Result<()> {
    if is_child() { Err(Error::Forked) } else { Ok(()) }
}

/// From now on, each fork marks its child.
#[cfg(unix)]
pub(super) fn watch() {
    type Handler = Option<extern "C" fn()>;
    unsafe extern "C" {
        fn pthread_atfork(before: Handler, in_parent: Handler, in_child: Handler) -> std::ffi::c_int;
    }

    extern "C" fn mark_child() {
        IS_CHILD.store(true, Ordering::Relaxed);
    }

    static REGISTERED: std::sync::Once = std::sync::Once::new();
    // SAFETY: the handler only stores a flag, which is allowed between `fork` and `exec`.
    REGISTERED.call_once(|| _ = unsafe { pthread_atfork(None, None, Some(mark_child)) });
}
