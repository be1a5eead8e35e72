//! The 24 functions. Clients infer the feature level from the symbols, so none of a later level may be added alone.

mod execution;
mod model;

use std::slice;

pub use execution::*;
pub use model::*;

use crate::{
    OperandType,
    error::{Code, Error, Result, status},
    operand::Type,
};

fn null() -> Error {
    Code::UnexpectedNull.because("a pointer is null")
}

fn non_null<T>(argument: Option<T>) -> Result<T> {
    argument.ok_or_else(null)
}

/// Hands the application a new object, or null if there is none.
///
/// # Safety
/// `place` must be null or writable.
unsafe fn create<T>(call: &str, place: *mut *mut T, make: impl FnOnce() -> Result<T>) -> i32 {
    status(call, || {
        let place = non_null(std::ptr::NonNull::new(place))?;
        // SAFETY: the caller's promise.
        let store = |handle| unsafe { place.write(handle) };
        store(std::ptr::null_mut());
        store(Box::into_raw(Box::new(make()?)));
        Ok(())
    })
}

fn free<T>(call: &str, object: Option<Box<T>>) {
    status(call, || {
        drop(object);
        Ok(())
    });
}

/// # Safety
/// `start` must be null or point to `count` values.
unsafe fn list<'a>(start: *const u32, count: u32) -> Result<&'a [u32]> {
    // SAFETY: the caller's promise.
    if start.is_null() { Err(null()) } else { Ok(unsafe { slice::from_raw_parts(start, count as usize) }) }
}

/// # Safety
/// Its `dimensions` must be null or as many as it says.
unsafe fn read_type(declared: &OperandType) -> Result<Type> {
    match declared.dimension_count {
        0 => Type::new(declared, &[]),
        // SAFETY: the caller's promise.
        count => Type::new(declared, unsafe { list(declared.dimensions, count) }?),
    }
}
