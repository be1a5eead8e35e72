//! Safe forms of the calls that take pointers.

use std::ptr;

use neuralnetworks::*;

pub const NULL: i32 = 3;
pub const BAD_DATA: i32 = 4;
pub const BAD_STATE: i32 = 6;
pub const UNMAPPABLE: i32 = 7;

pub const INT: i32 = 1;
pub const FLOATS: i32 = 3;
pub const INTS: i32 = 4;
pub const BYTES: i32 = 5;

pub const ADD: i32 = 0;
pub const FULLY_CONNECTED: i32 = 9;
pub const HASHTABLE_LOOKUP: i32 = 10;
pub const LSH_PROJECTION: i32 = 15;
pub const RELU: i32 = 19;
pub const SQUEEZE: i32 = 34;
pub const TRANSPOSE: i32 = 37;

pub const READ: i32 = 1;
pub const READ_WRITE: i32 = 3;

/// The object that a call makes, or its result code.
fn made<T>(call: impl FnOnce(*mut *mut T) -> i32) -> Result<Box<T>, i32> {
    let mut handle = ptr::dangling_mut();
    let status = call(&raw mut handle);
    assert_eq!(handle.is_null(), status != 0);
    // SAFETY: the functions that free handles take them as boxes.
    if status == 0 { Ok(unsafe { Box::from_raw(handle) }) } else { Err(status) }
}

pub fn memory(size: usize, protection: i32, fd: i32, offset: usize) -> Result<Box<Memory>, i32> {
    // SAFETY: `place` is writable.
    made(|place| unsafe { ANeuralNetworksMemory_createFromFd(size, protection, fd, offset, place) })
}

pub fn compilation(model: Option<&Model>) -> Result<Box<Compilation>, i32> {
    // SAFETY: `place` is writable.
    made(|place| unsafe { ANeuralNetworksCompilation_create(model, place) })
}

pub fn execution(compilation: Option<&Compilation>) -> Result<Box<Execution>, i32> {
    // SAFETY: `place` is writable.
    made(|place| unsafe { ANeuralNetworksExecution_create(compilation, place) })
}

/// # Safety
/// The execution's buffers must outlive the event.
pub unsafe fn start(execution: Option<&mut Execution>) -> Result<Box<Event>, i32> {
    // SAFETY: the caller's promise.
    made(|place| unsafe { ANeuralNetworksExecution_startCompute(execution, place) })
}

pub fn typed(code: i32, shape: &[u32]) -> OperandType {
    let scale = if code == BYTES { 1.0 } else { 0.0 };
    OperandType { code, dimension_count: shape.len() as u32, dimensions: shape.as_ptr(), scale, zero_point: 0 }
}

/// A model with these operands.
pub fn model(operands: &[(i32, &[u32])]) -> Box<Model> {
    // SAFETY: `place` is writable.
    let mut model = made(|place| unsafe { ANeuralNetworksModel_create(place) }).unwrap();
    for &(code, shape) in operands {
        // SAFETY: `shape` is alive.
        assert_eq!(unsafe { ANeuralNetworksModel_addOperand(Some(&mut model), Some(&typed(code, shape))) }, 0);
    }
    model
}

/// An empty slice omits the operand.
pub fn set<T>(model: &mut Model, index: i32, values: &[T]) -> i32 {
    let start = if values.is_empty() { ptr::null() } else { values.as_ptr().cast() };
    // SAFETY: the pointer and the length are a slice's.
    unsafe { ANeuralNetworksModel_setOperandValue(Some(model), index, start, size_of_val(values)) }
}

pub fn operation(model: &mut Model, code: i32, from: &[u32], to: &[u32]) -> i32 {
    // SAFETY: the pointers and the lengths are slices'.
    unsafe {
        ANeuralNetworksModel_addOperation(
            Some(model),
            code,
            from.len() as u32,
            from.as_ptr(),
            to.len() as u32,
            to.as_ptr(),
        )
    }
}

pub fn identify(model: &mut Model, from: &[u32], to: &[u32]) -> i32 {
    // SAFETY: the pointers and the lengths are slices'.
    unsafe {
        ANeuralNetworksModel_identifyInputsAndOutputs(
            Some(model),
            from.len() as u32,
            from.as_ptr(),
            to.len() as u32,
            to.as_ptr(),
        )
    }
}

/// Operand 3 is the sum of operands 0 and 1.
pub fn sum(shape: &[u32]) -> Box<Model> {
    let mut model = model(&[(FLOATS, shape), (FLOATS, shape), (INT, &[]), (FLOATS, shape)]);
    assert_eq!([set(&mut model, 2, &[0]), operation(&mut model, ADD, &[0, 1, 2], &[3])], [0; 2]);
    model
}

/// Compiles a model with these inputs and outputs, and frees it.
pub fn compile(mut model: Box<Model>, inputs: &[u32], outputs: &[u32]) -> Box<Compilation> {
    assert_eq!([identify(&mut model, inputs, outputs), ANeuralNetworksModel_finish(Some(&mut model))], [0; 2]);
    let mut compilation = compilation(Some(&model)).unwrap();
    ANeuralNetworksModel_free(Some(model));
    assert_eq!(ANeuralNetworksCompilation_finish(Some(&mut compilation)), 0);
    compilation
}

pub fn input<T>(execution: &mut Execution, index: i32, shape: Option<&[u32]>, values: &[T]) -> i32 {
    let actual = shape.map(|shape| typed(FLOATS, shape));
    // SAFETY: `shape` is alive, and the values are not read before `start`.
    unsafe {
        ANeuralNetworksExecution_setInput(
            Some(execution),
            index,
            actual.as_ref(),
            values.as_ptr().cast(),
            size_of_val(values),
        )
    }
}

/// Runs a compilation whose one output has `count` elements.
pub fn run<T, U: Clone + Default>(
    compilation: &Compilation,
    inputs: &[&[T]],
    shape: Option<&[u32]>,
    count: usize,
) -> Result<Vec<U>, i32> {
    let (mut execution, mut y) = (execution(Some(compilation))?, vec![U::default(); count]);
    (0..).zip(inputs).for_each(|(index, values)| assert_eq!(input(&mut execution, index, shape, values), 0));
    let length = size_of_val(&y[..]);
    // SAFETY: the buffers outlive the wait.
    let done = unsafe {
        assert_eq!(ANeuralNetworksExecution_setOutput(Some(&mut execution), 0, None, y.as_mut_ptr().cast(), length), 0);
        start(Some(&mut execution))?
    };
    let status = ANeuralNetworksEvent_wait(Some(&done));
    assert_eq!(ANeuralNetworksEvent_wait(Some(&done)), status);
    if status == 0 { Ok(y) } else { Err(status) }
}
