//! A queue's profile.

use std::ffi::{c_char, c_void};

use bamako::Profiler;
use strum::FromRepr;

use crate::{
    arguments::{c_string, enum_value, non_null},
    queue::Queue,
    status::{Result, Status, with},
};

/// How a profile is written.
#[repr(C)]
#[derive(FromRepr)]
pub enum ProfileFormat {
    /// A table of the layers, to be read by people.
    Table = 0,
    /// The same as JSON.
    Json = 1,
    /// Every event, in the format that Perfetto opens.
    ChromeTrace = 2,
}

/// Receives a text, which is valid during the call.
pub type TextCallback = Option<unsafe extern "C" fn(user_data: *mut c_void, text: *const c_char)>;

fn profiler(queue: &Queue) -> Result<&Profiler> {
    queue
        .inner
        .scheduler()
        .profiler()
        .ok_or_else(|| Status::BadState.because("the queue was made without profile_events"))
}

/// Waits for the queued work, and passes the whole profile to `receive`, in a BamakoProfileFormat.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_queue_profile(
    queue: Option<&Queue>,
    format: u32,
    receive: TextCallback,
    user_data: *mut c_void,
) -> Status {
    with(queue, |queue| {
        let (format, receive) =
            (enum_value(ProfileFormat::from_repr, format, "profile format")?, non_null(receive, "callback")?);
        let profiler = profiler(queue)?;
        queue.inner.scheduler().sync()?;
        let text = match format {
            ProfileFormat::Table => profiler.report().to_string(),
            ProfileFormat::Json => profiler.report().to_json(),
            ProfileFormat::ChromeTrace => profiler.report().to_chrome_trace(),
        };
        // SAFETY: the contract.
        unsafe { receive(user_data, c_string(&text).as_ptr()) };
        Ok(())
    })
}

/// Leaves the events so far out of later profiles, as after a warm-up.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_queue_clear_profile(queue: Option<&Queue>) -> Status {
    with(queue, |queue| profiler(queue).map(Profiler::clear))
}
