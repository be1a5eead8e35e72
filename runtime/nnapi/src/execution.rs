//! One run of a compilation, on a thread of its own.

use std::{
    mem,
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use crate::{
    compilation::Program,
    device::lock,
    error::{Code, Result, bad_data, require},
    memory::Buffer,
    operand::{Tensor, Type},
    stage::Values,
};

/// The driver's compiler may run on an execution's thread, and expects the stack of a main thread.
const STACK_BYTES: usize = 8 << 20;

/// `ANeuralNetworksExecution`.
pub struct Execution {
    program: Arc<Program>,
    inputs: Vec<Binding>,
    outputs: Vec<Binding>,
    is_started: bool,
}

#[derive(Clone, Copy)]
pub enum Side {
    Input,
    Output,
}

enum Binding {
    Unset,
    Omitted,
    Bound(Type, Buffer),
}

/// `ANeuralNetworksEvent`. Freeing it waits for its execution.
pub struct Event(Mutex<(Option<JoinHandle<Result>>, Result)>);

impl Execution {
    pub(crate) fn new(program: Arc<Program>) -> Self {
        let unset = |ports: &[usize]| ports.iter().map(|_| Binding::Unset).collect();
        Self {
            inputs: unset(&program.model.inputs),
            outputs: unset(&program.model.outputs),
            program,
            is_started: false,
        }
    }

    pub(crate) fn bind(&mut self, side: Side, port: i32, given: Option<Type>, buffer: Option<Buffer>) -> Result {
        self.check_open()?;
        let model = &self.program.model;
        let (bindings, operands) = match side {
            Side::Input => (&mut self.inputs, &model.inputs),
            Side::Output => (&mut self.outputs, &model.outputs),
        };
        let Some(port) = usize::try_from(port).ok().filter(|&port| port < operands.len()) else {
            return bad_data(format_args!("index {port} is not below {}", operands.len()));
        };
        let declared = &model.operands[operands[port]].declared;
        // An empty array of a tensor with an extent of 0 need not be null.
        let Some(buffer) = buffer.filter(|buffer| buffer.length() > 0 || declared.bytes().is_some()) else {
            bindings[port] = Binding::Omitted;
            return Ok(());
        };
        let actual = declared.with_dimensions_of(given)?;
        if matches!(side, Side::Input) || actual.bytes().is_some() {
            actual.check_length(buffer.length())?;
        }
        bindings[port] = Binding::Bound(actual, buffer);
        Ok(())
    }

    /// # Safety
    /// The bound buffers must stay valid, and be left alone, until the event has been waited for or dropped.
    pub(crate) unsafe fn start(&mut self) -> Result<Event> {
        self.check_open()?;
        let is_set = |binding: &Binding| !matches!(binding, Binding::Unset);
        require(self.inputs.iter().chain(&self.outputs).all(is_set), "an input or output has not been set")?;
        self.is_started = true;
        let (program, inputs, outputs) =
            (self.program.clone(), mem::take(&mut self.inputs), mem::take(&mut self.outputs));
        let builder = thread::Builder::new().name("bamako-nnapi".into()).stack_size(STACK_BYTES);
        // SAFETY: the caller's promise. The event joins the thread.
        let thread = builder.spawn(move || unsafe { compute(&program, &inputs, &outputs) });
        Ok(Event(Mutex::new((Some(thread.map_err(|cause| Code::OutOfMemory.because(cause))?), Ok(())))))
    }

    fn check_open(&self) -> Result {
        if self.is_started { Err(Code::BadState.because("the execution has been started")) } else { Ok(()) }
    }
}

/// # Safety
/// The buffers must be valid, and nothing else may use them meanwhile.
unsafe fn compute(program: &Program, inputs: &[Binding], outputs: &[Binding]) -> Result {
    let mut values = Values::new();
    for (&index, binding) in program.model.inputs.iter().zip(inputs) {
        if let Binding::Bound(actual, buffer) = binding {
            // SAFETY: the caller's promise. Our own writes come after `values` is gone.
            values.insert(index, Tensor { shape: actual.shape.clone(), bytes: unsafe { buffer.read() }.into() });
        }
    }
    program.run(&mut values)?;
    let owned = |index| values.remove(index).map(|result: Tensor| (result.shape, result.bytes.into_owned()));
    let results: Vec<_> = program.model.outputs.iter().map(owned).collect();
    drop(values);

    for (port, pair) in outputs.iter().zip(results).enumerate() {
        if let (Binding::Bound(actual, buffer), Some((shape, bytes))) = pair {
            // SAFETY: the caller's promise. No input is borrowed any more, so an output may lie on top of one.
            let written = actual.check_shape(&shape).and_then(|()| unsafe { buffer.write(&bytes) });
            written.map_err(|error| error.within(format_args!("output {port}")))?;
        }
    }
    Ok(())
}

impl Event {
    /// Any number of threads may wait, and all get the same result.
    pub(crate) fn wait(&self) -> Result {
        let (thread, result) = &mut *lock(&self.0);
        if let Some(thread) = thread.take() {
            *result = thread.join().unwrap_or_else(|_| Err(Code::OpFailed.because("an internal error")));
        }
        result.clone()
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // Who frees an event without waiting for it has no use for its result.
        let _ = self.wait();
    }
}
