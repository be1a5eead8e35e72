//! Safe views of what ONNX Runtime shows a provider. Each borrows a [`Host`], and lasts no longer than one callback.

mod attribute;
mod graph;
mod value;

use std::{
    ffi::{CStr, c_char},
    mem::MaybeUninit,
    ptr,
};

use bamako_plugin::{Error, Result, catch_panic};
pub use graph::{Graph, Node, ValueInfo};
pub use value::KernelContext;

use crate::abi::*;

/// The ONNX Runtime that has loaded the library.
pub struct Host {
    pub api: Api,
    pub ep_api: EpApi,
    /// The 23 of release 1.23.
    pub minor_version: u32,
}

/// A function that gives one property of an object.
type Getter<Object, T> = unsafe extern "C" fn(*const Object, *mut T) -> Status;
/// A function that fills an array with an object's items.
type Lister<Object, T> = unsafe extern "C" fn(*const Object, *mut T, usize) -> Status;

impl Host {
    /// There is none if the host is too old.
    ///
    /// # Safety
    /// `base` is the host's.
    pub unsafe fn new(base: &OrtApiBase) -> Option<Self> {
        // SAFETY: the host gives null for a version that it lacks, and otherwise tables that last as long as it does.
        unsafe {
            let api = Api::read(Some((base.GetApi)(API_VERSION)).filter(|table| !table.is_null())?);
            let version = text((base.GetVersionString)());
            let minor_version = version.split('.').nth(1).and_then(|minor| minor.parse().ok()).unwrap_or(API_VERSION);
            Some(Self { ep_api: EpApi::read((api.GetEpApi)()), api, minor_version })
        }
    }

    /// Runs the body of a callback, and turns its error or its panic into a status.
    pub fn callback(&self, body: impl FnOnce() -> Result<()>) -> Status {
        let Err(error) = catch_panic(body) else { return ptr::null_mut() };
        // After a provider's failure, a session in Python moves to the CPU for good. One wrong input must not do that.
        let code = if error.is_misfit() { ORT_INVALID_ARGUMENT } else { ORT_EP_FAIL };
        // SAFETY: the host copies the C string.
        unsafe { (self.api.CreateStatus)(code, error.to_c_string().as_ptr()) }
    }

    /// # Safety
    /// `status` is what one of the host's functions has just given. It is freed here.
    pub unsafe fn check(&self, status: Status) -> Result<()> {
        if status.is_null() {
            return Ok(());
        }
        // SAFETY: the caller's promise; the message is copied first.
        unsafe {
            let message = text((self.api.GetErrorMessage)(status));
            (self.api.ReleaseStatus)(status);
            Err(Error::Host(message))
        }
    }

    /// The keys and values of a session's configuration, among which are its providers' options.
    ///
    /// # Safety
    /// `options` is valid.
    pub unsafe fn configuration(&self, options: *const OrtSessionOptions) -> Result<Vec<(String, String)>> {
        let (mut keys, mut values, mut count) = (ptr::null(), ptr::null(), 0);
        // SAFETY: the pairs are ours, and hold `count` C strings of each kind until they are released.
        unsafe {
            let pairs = self.get(self.api.GetSessionOptionsConfigEntries, options)?;
            (self.api.GetKeyValuePairs)(pairs, &mut keys, &mut values, &mut count);
            let entries = (0..count).map(|index| (text(*keys.add(index)), text(*values.add(index)))).collect();
            (self.api.ReleaseKeyValuePairs)(pairs);
            Ok(entries)
        }
    }

    /// # Safety
    /// `object` is valid, and `T` is a number, a flag or a pointer.
    unsafe fn get<Object, T>(&self, getter: Getter<Object, T>, object: *const Object) -> Result<T> {
        let mut value = MaybeUninit::zeroed();
        // SAFETY: the caller's promise. Zero is a value of each such type, should the host write none.
        unsafe { self.check(getter(object, value.as_mut_ptr())).map(|()| value.assume_init()) }
    }

    /// # Safety
    /// `object` is valid.
    unsafe fn text<Object>(&self, getter: Getter<Object, *const c_char>, object: *const Object) -> Result<String> {
        // SAFETY: the caller's promise; the string lasts as long as the object.
        unsafe { Ok(text(self.get(getter, object)?)) }
    }

    /// # Safety
    /// `object` is valid, and `count` counts what `fill` lists.
    unsafe fn list<Object, Item>(
        &self,
        (count, fill): (Getter<Object, usize>, Lister<Object, *const Item>),
        object: *const Object,
    ) -> Result<Vec<*const Item>> {
        // SAFETY: the caller's promise; the vector has room for all of them.
        unsafe {
            let mut items = vec![ptr::null(); self.get(count, object)?];
            self.check(fill(object, items.as_mut_ptr(), items.len())).map(|()| items)
        }
    }
}

/// # Safety
/// `text` is null or a C string.
unsafe fn text(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into() }
}
