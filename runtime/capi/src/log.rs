//! The application's log.

use std::ffi::{c_char, c_void};

use crate::arguments::{UserData, c_string};

/// How much a message matters.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum LogLevel {
    /// A call failed.
    Error = 0,
    /// A call succeeded by other means than those asked for.
    Warning = 1,
    /// What was chosen, and how far tuning has come.
    Info = 2,
    /// Keeps room for later values.
    #[expect(dead_code, reason = "it only sets the size and range of the type in C")]
    MaxEnum = 0x7fff_ffff,
}

/// Receives a message, which is valid during the call.
pub type LogCallback = Option<unsafe extern "C" fn(user_data: *mut c_void, level: LogLevel, message: *const c_char)>;

#[derive(Clone, Copy, Default)]
pub struct Log(pub LogCallback, pub UserData);

impl Log {
    pub fn write(self, level: LogLevel, message: impl ToString) {
        if let Some(callback) = self.0 {
            // SAFETY: the contract.
            unsafe { callback(self.1.0, level, c_string(&message.to_string()).as_ptr()) };
        }
    }
}
