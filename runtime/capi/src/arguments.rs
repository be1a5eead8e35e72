//! Reading what C passes.

use std::{
    ffi::{CStr, CString, OsStr, c_char, c_void},
    mem,
    os::unix::ffi::OsStrExt,
    path::Path,
    slice,
    sync::{Mutex, MutexGuard, PoisonError},
};

use crate::status::{Error, Result, Status};

/// The application's own pointer, which its callbacks get back.
#[derive(Clone, Copy, Default)]
pub struct UserData(pub *mut c_void);

// SAFETY: it is never read here, and the contract lets callbacks come on any thread.
unsafe impl Send for UserData {}
// SAFETY: as for `Send`.
unsafe impl Sync for UserData {}

pub fn invalid(message: impl ToString) -> Error {
    Status::InvalidArgument.because(message)
}

pub fn non_null<T>(argument: Option<T>, what: &str) -> Result<T> {
    argument.ok_or_else(|| invalid(format!("the {what} is null")))
}

/// The value of an enum, which C passes as a number.
pub fn enum_value<T>(from_number: fn(usize) -> Option<T>, number: u32, what: &str) -> Result<T> {
    from_number(number as usize).ok_or_else(|| invalid(format!("{number} is not a {what}")))
}

/// An option for which 0 means the default.
pub fn nonzero<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// A panic has been reported as a status, and must not block the object for good.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// # Safety
/// `start` must be null or a C string.
pub unsafe fn text<'a>(start: *const c_char) -> Result<Option<&'a str>> {
    // SAFETY: the caller's promise.
    let path = unsafe { path(start) };
    path.map(|path| path.to_str().ok_or_else(|| invalid(format!("`{}` is not UTF-8", path.display())))).transpose()
}

/// # Safety
/// `start` must be null or a C string.
pub unsafe fn path<'a>(start: *const c_char) -> Option<&'a Path> {
    // SAFETY: the caller's promise.
    (!start.is_null()).then(|| Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(start) }.to_bytes())))
}

/// # Safety
/// `start` must be null or point to `count` values.
pub unsafe fn array<'a, T>(start: *const T, count: usize, what: &str) -> Result<&'a [T]> {
    // SAFETY: the caller's promise.
    Ok(if is_empty(start, count, what)? { &[] } else { unsafe { slice::from_raw_parts(start, count) } })
}

/// # Safety
/// `start` must be null or point to `count` writable bytes.
pub unsafe fn bytes_mut<'a>(start: *mut c_void, count: usize) -> Result<&'a mut [u8]> {
    let start = start.cast::<u8>();
    // SAFETY: the caller's promise.
    Ok(if is_empty(start, count, "data")? { &mut [] } else { unsafe { slice::from_raw_parts_mut(start, count) } })
}

fn is_empty<T>(start: *const T, count: usize, what: &str) -> Result<bool> {
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(invalid(format!("{count} is an impossible length for the {what}")));
    }
    non_null((count == 0 || !start.is_null()).then_some(count == 0), what)
}

/// A struct that starts with its size, and to whose end a release may add fields.
///
/// A program need not have zeroed its struct's padding. So a struct must end in none, or a later field could lie there.
pub trait Growable {
    /// Its size in the release that introduced it, which never changes.
    const FIRST_SIZE: usize;
}

/// Makes a struct [`Growable`]. The field is the last that it had in its first release.
macro_rules! growable {
    ($name:ident first ended with $field:ident: $field_type:ty) => {
        impl $crate::arguments::Growable for $name {
            const FIRST_SIZE: usize = std::mem::offset_of!($name, $field) + size_of::<$field_type>();
        }
    };
}
pub(crate) use growable;

/// Reads a struct of any release. The fields that it lacks are 0, which is their default. Null gives the defaults too.
///
/// # Safety
/// `start` must be null or point to as many bytes as it says, and zeros must be a valid `T`.
pub unsafe fn options<T: Growable>(start: *const T) -> Result<T> {
    /// More than this is memory that was never set.
    const MAX_STRUCT_SIZE: usize = 4096;
    // SAFETY: the caller's promise.
    let mut known: T = unsafe { mem::zeroed() };
    if start.is_null() {
        return Ok(known);
    }
    // SAFETY: the caller's promise.
    let size = unsafe { start.cast::<usize>().read() };
    let cuts_a_field = size < size_of::<T>() && !size.is_multiple_of(align_of::<T>());
    if cuts_a_field || !(T::FIRST_SIZE..=MAX_STRUCT_SIZE).contains(&size) {
        return Err(invalid(format!("struct_size is {size}, and not {}; use BAMAKO_INIT", size_of::<T>())));
    }
    let (start, common) = (start.cast::<u8>(), size.min(size_of::<T>()));
    // SAFETY: the caller's struct has `size` bytes, and both structs start with the same `common` ones.
    let later = unsafe {
        start.copy_to_nonoverlapping((&raw mut known).cast(), common);
        slice::from_raw_parts(start.add(common), size - common)
    };
    refuse_later_options(later).map(|()| known)
}

/// Fails unless bytes that mean nothing to this release are all 0.
pub fn refuse_later_options(bytes: &[u8]) -> Result {
    if bytes.iter().any(|&byte| byte != 0) {
        return Err(Status::Unsupported.because("an option of a later release is set"));
    }
    Ok(())
}
