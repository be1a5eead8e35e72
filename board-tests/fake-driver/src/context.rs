//! Contexts, with `cl_arm_printf`.

use crate::codes::*;
use crate::device::check_device;
use crate::ffi::{Handle, In, Info, Out, create_calls, status_calls};
use crate::state::{DEVICE, PLATFORM};

type Printf = unsafe extern "system" fn(text: *const u8, length: usize, complete: usize, user_data: usize);

/// What a queue keeps of its context, which it may outlive.
#[derive(Clone, Copy)]
pub struct Context {
    printf: Option<Printf>,
    user_data: usize,
}

impl Context {
    /// The text is followed by other bytes, and not by a terminator, as the extension allows.
    pub fn print(self, text: &str) {
        if let Some(printf) = self.printf {
            // SAFETY: the application gave this callback for this user data.
            unsafe { printf(format!("{text}<beyond the length>").as_ptr(), text.len(), 1, self.user_data) }
        }
    }
}

create_calls! {
    fn clCreateContext(state, properties: In<usize>, count: u32, devices: In<Handle>, notify: usize, user_data: usize) {
        state.require(notify != 0 || user_data == 0, INVALID_VALUE, "a context has user data but no error callback")?;
        let &[device] = devices.list(count as usize) else { return Err(INVALID_VALUE) };
        check_device(&state, device)?;
        let mut printf = None;
        for (key, value) in properties.properties() {
            let arm = state.has("cl_arm_printf");
            match key {
                0x1084 => state.require(value == PLATFORM, INVALID_PLATFORM, "unknown platform")?,
                // SAFETY: the extension gives CL_PRINTF_CALLBACK_ARM this type, and 0 becomes `None`.
                0x40B0 if arm => printf = unsafe { std::mem::transmute::<usize, Option<Printf>>(value) },
                0x40B1 if arm => state.require(value > 0, INVALID_PROPERTY, "the printf buffer is empty")?,
                _ => state.require(false, INVALID_PROPERTY, &format!("context property {key:#x} is not offered"))?,
            }
        }
        Ok(state.contexts.add(Context { printf, user_data }))
    }
}

status_calls! {
    fn clRetainContext(state, context: Handle) {
        state.contexts.retain(context)
    }

    fn clReleaseContext(state, context: Handle) {
        state.contexts.release(context)
    }

    fn clGetContextInfo(state, context: Handle, query: u32, room: usize, value: Out<u8>, size: Out<usize>) {
        state.contexts.get(context)?;
        let info = match query {
            0x1080 => Info::uint(state.contexts.references(context)),
            0x1081 => Info::size(DEVICE),
            0x1082 => Info::sizes(&[0x1084, PLATFORM, 0]),
            0x1083 => Info::uint(1),
            _ => return Err(INVALID_VALUE),
        };
        info.reply(room, value, size)
    }
}
