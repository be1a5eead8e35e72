//! The shapes of OpenCL's entry points, and its conventions for lists and queries.

use std::ffi::{CStr, c_char};

/// Handles are numbers that are never reused, so a stale one is always caught.
pub type Handle = usize;
pub type Result<T = ()> = std::result::Result<T, i32>;

/// Exports functions that return a status. The body has the locked state, and gives a `Result`.
///
/// An inner attribute at the start takes the place of the export, for an extension's functions.
macro_rules! status_calls {
    (fn $($functions:tt)*) => { status_calls! { #![unsafe(no_mangle)] fn $($functions)* } };
    (#![$attribute:meta] $(fn $name:ident($state:ident $(, $argument:ident: $type:ty)* $(,)?) $body:block)*) => {$(
        #[$attribute]
        unsafe extern "system" fn $name($($argument: $type),*) -> i32 {
            let result = $crate::state::enter(stringify!($name), |#[allow(unused_mut)] mut $state| $body);
            result.err().unwrap_or(0)
        }
    )*};
}

/// Exports functions that return a handle or an address, and their status through a last argument.
macro_rules! create_calls {
    (fn $($functions:tt)*) => { create_calls! { #![unsafe(no_mangle)] fn $($functions)* } };
    (#![$attribute:meta] $(fn $name:ident($state:ident $(, $argument:ident: $type:ty)* $(,)?) $body:block)*) => {$(
        #[$attribute]
        unsafe extern "system" fn $name($($argument: $type,)* status: $crate::ffi::Out<i32>) -> usize {
            let result = $crate::state::enter(stringify!($name), |#[allow(unused_mut)] mut $state| $body);
            status.set(result.err().unwrap_or(0));
            result.unwrap_or(0)
        }
    )*};
}

pub(crate) use {create_calls, status_calls};

/// An argument that is null or points at room for a result. Only the application makes these.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub const NONE: Self = Self(std::ptr::null_mut());

    /// The output that this one points at.
    ///
    /// # Safety
    /// This is null, or points at a pointer that is fit to be an `Out`.
    pub unsafe fn indirect(self) -> Option<Self> {
        // SAFETY: the caller's promise.
        self.wanted().then(|| unsafe { self.0.cast::<Self>().read_unaligned() })
    }

    pub fn wanted(&self) -> bool {
        !self.0.is_null()
    }

    pub fn set(&self, value: T) {
        if self.wanted() {
            // SAFETY: by OpenCL's contract, an output that is not null is writable.
            unsafe { self.0.write_unaligned(value) }
        }
    }
}

/// An argument that is null or points at values. Only the application makes these.
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T: Copy + Default + PartialEq> In<T> {
    pub fn given(&self) -> bool {
        !self.0.is_null()
    }

    /// The values, of which the application says that there are `count`.
    pub fn list(&self, count: usize) -> &[T] {
        // SAFETY: by OpenCL's contract, a list is as long as its count.
        if self.given() { unsafe { std::slice::from_raw_parts(self.0, count) } } else { &[] }
    }

    /// The (key, value) pairs before the key 0.
    pub fn properties(&self) -> Vec<(T, T)> {
        // SAFETY: by OpenCL's contract, the list goes on until a key is 0, and nothing after that is read.
        let at = |index: usize| unsafe { self.0.add(index).read() };
        let keys = (0..).step_by(2).take_while(|&index| self.given() && at(index) != T::default());
        keys.map(|index| (at(index), at(index + 1))).collect()
    }
}

/// A C string argument, or null.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn read(&self) -> String {
        // SAFETY: by OpenCL's contract, the string is terminated.
        if self.0.is_null() { String::new() } else { unsafe { CStr::from_ptr(self.0) }.to_string_lossy().into() }
    }
}

/// The answer to a `clGet*Info`.
pub struct Info(pub Vec<u8>);

impl Info {
    pub fn uint(value: u32) -> Self {
        Self(value.to_ne_bytes().into())
    }

    pub fn ulong(value: u64) -> Self {
        Self(value.to_ne_bytes().into())
    }

    pub fn size(value: usize) -> Self {
        Self::sizes(&[value])
    }

    pub fn sizes(values: &[usize]) -> Self {
        Self(values.iter().flat_map(|value| value.to_ne_bytes()).collect())
    }

    pub fn text(text: &str) -> Self {
        Self([text.as_bytes(), &[0]].concat())
    }

    pub fn reply(self, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
        if value.wanted() {
            if room < self.0.len() {
                return Err(crate::codes::INVALID_VALUE);
            }
            // SAFETY: by OpenCL's contract, `value` has `room` bytes.
            unsafe { value.0.copy_from(self.0.as_ptr(), self.0.len()) }
        }
        size.set(self.0.len());
        Ok(())
    }
}
