//! Memory and models.

use std::ffi::c_void;

use super::{create, free, list, non_null, read_type};
use crate::{
    Memory, Model, OperandType,
    error::status,
    memory::Buffer,
    model::{Operand, Value},
};

/// Maps part of a file. The descriptor may be closed afterwards.
///
/// # Safety
/// See the [crate's contract](crate#safety).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ANeuralNetworksMemory_createFromFd(
    size: usize,
    protection: i32,
    fd: i32,
    offset: usize,
    memory: *mut *mut Memory,
) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { create("Memory_createFromFd", memory, || Memory::map(size, protection, fd, offset)) }
}

/// Frees memory. Executions that use it keep it mapped.
#[unsafe(no_mangle)]
pub extern "C" fn ANeuralNetworksMemory_free(memory: Option<Box<Memory>>) {
    free("Memory_free", memory);
}

/// Makes an empty model.
///
/// # Safety
/// See the [crate's contract](crate#safety).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ANeuralNetworksModel_create(model: *mut *mut Model) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { create("Model_create", model, || Ok(Model::default())) }
}

/// Frees a model. Its compilations stay usable.
#[unsafe(no_mangle)]
pub extern "C" fn ANeuralNetworksModel_free(model: Option<Box<Model>>) {
    free("Model_free", model);
}

/// Checks a model, and ends changes to it.
#[unsafe(no_mangle)]
pub extern "C" fn ANeuralNetworksModel_finish(model: Option<&mut Model>) -> i32 {
    status("Model_finish", || non_null(model)?.finish())
}

/// Adds the next operand.
///
/// # Safety
/// See the [crate's contract](crate#safety).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ANeuralNetworksModel_addOperand(
    model: Option<&mut Model>,
    declared: Option<&OperandType>,
) -> i32 {
    status("Model_addOperand", || {
        let (declared, model) = (non_null(declared)?, non_null(model)?.edit()?);
        // SAFETY: the caller's promise.
        model.operands.push(Operand { declared: unsafe { read_type(declared) }?, value: Value::Variable });
        Ok(())
    })
}

/// Makes an operand a constant or, with a null buffer of length 0, omits it.
///
/// # Safety
/// See the [crate's contract](crate#safety).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ANeuralNetworksModel_setOperandValue(
    model: Option<&mut Model>,
    index: i32,
    buffer: *const c_void,
    length: usize,
) -> i32 {
    status("Model_setOperandValue", || {
        let buffer = Buffer::new(buffer.cast(), length)?;
        // SAFETY: the caller's promise.
        unsafe { non_null(model)?.edit()?.set_value(index, buffer) }
    })
}

/// Makes an operand a constant, from part of a memory.
///
/// # Safety
/// See the [crate's contract](crate#safety).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ANeuralNetworksModel_setOperandValueFromMemory(
    model: Option<&mut Model>,
    index: i32,
    memory: Option<&Memory>,
    offset: usize,
    length: usize,
) -> i32 {
    status("Model_setOperandValueFromMemory", || {
        let (memory, model) = (non_null(memory)?, non_null(model)?.edit()?);
        // SAFETY: the caller's promise.
        unsafe { model.set_value(index, Some(memory.part(offset, length)?)) }
    })
}

/// Adds an operation, after checking the number and types of its operands.
///
/// # Safety
/// See the [crate's contract](crate#safety).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ANeuralNetworksModel_addOperation(
    model: Option<&mut Model>,
    code: i32,
    input_count: u32,
    inputs: *const u32,
    output_count: u32,
    outputs: *const u32,
) -> i32 {
    status("Model_addOperation", || {
        // SAFETY: the caller's promise.
        let (inputs, outputs) = unsafe { (list(inputs, input_count)?, list(outputs, output_count)?) };
        non_null(model)?.edit()?.add_operation(code, inputs, outputs)
    })
}

/// Names the operands that executions give and get.
///
/// # Safety
/// See the [crate's contract](crate#safety).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ANeuralNetworksModel_identifyInputsAndOutputs(
    model: Option<&mut Model>,
    input_count: u32,
    inputs: *const u32,
    output_count: u32,
    outputs: *const u32,
) -> i32 {
    status("Model_identifyInputsAndOutputs", || {
        // SAFETY: the caller's promise.
        let (inputs, outputs) = unsafe { (list(inputs, input_count)?, list(outputs, output_count)?) };
        non_null(model)?.edit()?.identify_inputs_and_outputs(inputs, outputs)
    })
}

/// Allows or forbids fp16 for inner tensors and weights.
#[unsafe(no_mangle)]
pub extern "C" fn ANeuralNetworksModel_relaxComputationFloat32toFloat16(model: Option<&mut Model>, allow: bool) -> i32 {
    status("Model_relaxComputationFloat32toFloat16", || {
        non_null(model)?.edit()?.is_relaxed = allow;
        Ok(())
    })
}
