//! Compilations, executions and events.

use std::ffi::c_void;

use super::{create, free, non_null, read_type};
use crate::{
    Compilation, Event, Execution, Memory, Model, OperandType,
    error::{Result, status},
    execution::Side,
    memory::Buffer,
};

/// Begins a compilation of a finished model.
///
/// # Safety
/// See the [crate's contract](crate#safety).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ANeuralNetworksCompilation_create(
    model: Option<&Model>,
    compilation: *mut *mut Compilation,
) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { create("Compilation_create", compilation, || Compilation::new(non_null(model)?)) }
}

/// Frees a compilation. Its executions stay usable.
#[unsafe(no_mangle)]
pub extern "C" fn ANeuralNetworksCompilation_free(compilation: Option<Box<Compilation>>) {
    free("Compilation_free", compilation);
}

/// Checks a preference, which has no effect.
#[unsafe(no_mangle)]
pub extern "C" fn ANeuralNetworksCompilation_setPreference(
    compilation: Option<&mut Compilation>,
    preference: i32,
) -> i32 {
    status("Compilation_setPreference", || non_null(compilation)?.set_preference(preference))
}

/// Opens the device, and compiles all that does not depend on an execution.
#[unsafe(no_mangle)]
pub extern "C" fn ANeuralNetworksCompilation_finish(compilation: Option<&mut Compilation>) -> i32 {
    status("Compilation_finish", || non_null(compilation)?.finish())
}

/// Makes an execution of a finished compilation. It can be started once.
///
/// # Safety
/// See the [crate's contract](crate#safety).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ANeuralNetworksExecution_create(
    compilation: Option<&Compilation>,
    execution: *mut *mut Execution,
) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { create("Execution_create", execution, || Ok(Execution::new(non_null(compilation)?.program()?))) }
}

/// Frees an execution. One that has been started runs on.
#[unsafe(no_mangle)]
pub extern "C" fn ANeuralNetworksExecution_free(execution: Option<Box<Execution>>) {
    free("Execution_free", execution);
}

/// Says where an input is. A null buffer of length 0 omits it.
///
/// # Safety
/// See the [crate's contract](crate#safety).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ANeuralNetworksExecution_setInput(
    execution: Option<&mut Execution>,
    index: i32,
    actual: Option<&OperandType>,
    buffer: *const c_void,
    length: usize,
) -> i32 {
    // SAFETY: the caller's promise.
    status("Execution_setInput", || unsafe {
        bind(execution, Side::Input, index, actual, Buffer::new(buffer.cast(), length)?)
    })
}

/// Says where an input is, as part of a memory.
///
/// # Safety
/// See the [crate's contract](crate#safety).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ANeuralNetworksExecution_setInputFromMemory(
    execution: Option<&mut Execution>,
    index: i32,
    actual: Option<&OperandType>,
    memory: Option<&Memory>,
    offset: usize,
    length: usize,
) -> i32 {
    status("Execution_setInputFromMemory", || {
        let (execution, buffer) = (non_null(execution)?, non_null(memory)?.part(offset, length)?);
        // SAFETY: the caller's promise.
        unsafe { bind(Some(execution), Side::Input, index, actual, Some(buffer)) }
    })
}

/// Says where an output goes. A null buffer of length 0 omits it.
///
/// # Safety
/// See the [crate's contract](crate#safety).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ANeuralNetworksExecution_setOutput(
    execution: Option<&mut Execution>,
    index: i32,
    actual: Option<&OperandType>,
    buffer: *mut c_void,
    length: usize,
) -> i32 {
    // SAFETY: the caller's promise.
    status("Execution_setOutput", || unsafe {
        bind(execution, Side::Output, index, actual, Buffer::new(buffer.cast(), length)?)
    })
}

/// Says where an output goes, as part of a memory.
///
/// # Safety
/// See the [crate's contract](crate#safety).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ANeuralNetworksExecution_setOutputFromMemory(
    execution: Option<&mut Execution>,
    index: i32,
    actual: Option<&OperandType>,
    memory: Option<&Memory>,
    offset: usize,
    length: usize,
) -> i32 {
    status("Execution_setOutputFromMemory", || {
        let (execution, buffer) = (non_null(execution)?, non_null(memory)?.writable_part(offset, length)?);
        // SAFETY: the caller's promise.
        unsafe { bind(Some(execution), Side::Output, index, actual, Some(buffer)) }
    })
}

/// Starts an execution, and returns at once.
///
/// # Safety
/// See the [crate's contract](crate#safety).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ANeuralNetworksExecution_startCompute(
    execution: Option<&mut Execution>,
    event: *mut *mut Event,
) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { create("Execution_startCompute", event, || non_null(execution)?.start()) }
}

/// Waits until the outputs are written, and returns the execution's result.
#[unsafe(no_mangle)]
pub extern "C" fn ANeuralNetworksEvent_wait(event: Option<&Event>) -> i32 {
    status("Event_wait", || non_null(event)?.wait())
}

/// Waits for an event, and frees it.
#[unsafe(no_mangle)]
pub extern "C" fn ANeuralNetworksEvent_free(event: Option<Box<Event>>) {
    free("Event_free", event);
}

/// # Safety
/// As [`read_type`].
unsafe fn bind(
    execution: Option<&mut Execution>,
    side: Side,
    index: i32,
    actual: Option<&OperandType>,
    buffer: Option<Buffer>,
) -> Result {
    // SAFETY: the caller's promise.
    non_null(execution)?.bind(side, index, actual.map(|actual| unsafe { read_type(actual) }).transpose()?, buffer)
}
