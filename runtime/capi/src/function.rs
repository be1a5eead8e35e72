//! Running a single operator.

use std::{ffi::c_void, mem::MaybeUninit, sync::Mutex};

use bamako::kernels::{self, Layer, Op};

use crate::{
    arguments::{array, bytes_mut, invalid, lock, non_null},
    context::Context,
    info::{Framing, Rect, TensorInfo},
    log::Log,
    operator::{Operand, Operator},
    queue::Queue,
    status::{Handle, Result, Status, create, destroy, guard, with},
    tensor::Tensor,
};

/// An operator that is configured once and run many times.
pub struct Function {
    inner: Mutex<bamako::Function>,
    log: Log,
}

impl Handle for Function {
    const NAME: &str = "function";

    fn log(&self) -> Log {
        self.log
    }
}

/// An operator with its tensors.
struct Request<'a> {
    operator: Op,
    inputs: Vec<kernels::Operand<'a>>,
    output: bamako::TensorInfo,
}

impl Request<'_> {
    /// # Safety
    /// The contract.
    unsafe fn read(
        operator: *const Operator,
        inputs: *const Operand,
        count: usize,
        output: Option<&TensorInfo>,
    ) -> Result<Self> {
        // SAFETY: the contract.
        let (inputs, output) = (unsafe { Operand::read_all(inputs, count) }?, non_null(output, "output")?);
        // SAFETY: the contract.
        let (operator, output) = (unsafe { Operator::read(operator, &inputs, output) }?, output.read()?);
        if operator.operator().infer(&inputs)?.quantization() != output.quantization() {
            return Err(invalid("the output's quantization differs from that of the operator's result"));
        }
        Ok(Self { operator, inputs, output })
    }

    fn layer(&self) -> Result<Layer<'_>> {
        Ok(Layer::new(self.operator.operator(), &self.inputs, self.output)?)
    }
}

/// Fills in `output` with the operator's result. Start from zeros, or set the type and quantization that you want from
/// a cast, a conversion or a quantized operator. For an "input_stage", describe the whole image.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_operator_infer(
    op: *const Operator,
    inputs: *const Operand,
    input_count: usize,
    output: Option<&mut TensorInfo>,
) -> Status {
    guard(Log::default(), || {
        // SAFETY: the contract.
        let (inputs, output) = (unsafe { Operand::read_all(inputs, input_count) }?, non_null(output, "output")?);
        // SAFETY: the contract.
        let operator = unsafe { Operator::read(op, &inputs, output) }?;
        *output = (&operator.operator().infer(&inputs)?.contiguous()?).into();
        Ok(())
    })
}

/// Tells whether bamako_function_create would accept these arguments. It neither compiles nor uses the device's memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_operator_validate(
    context: Option<&Context>,
    op: *const Operator,
    inputs: *const Operand,
    input_count: usize,
    output: Option<&TensorInfo>,
) -> Status {
    with(context, |context| {
        // SAFETY: the contract.
        let Request { operator, inputs, output } = unsafe { Request::read(op, inputs, input_count, output) }?;
        Ok(bamako::Function::validate(context.inner.device(), operator.operator(), &inputs, output)?)
    })
}

/// Computes an operator on the CPU, slowly and with no driver, into the buffer `data`. Every input has its data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_operator_run_on_host(
    op: *const Operator,
    inputs: *const Operand,
    input_count: usize,
    output: Option<&TensorInfo>,
    data: *mut c_void,
    bytes: usize,
) -> Status {
    guard(Log::default(), || {
        // SAFETY: the contract.
        let request = unsafe { Request::read(op, inputs, input_count, output) }?;
        let needs = request.output.buffer_bytes();
        if bytes < needs {
            return Err(bamako::Error::BufferTooSmall { bytes, needs }.into());
        }
        let mut known = request.inputs.iter().map(|input| input.data.map(<[u8]>::as_ptr_range));
        let (start, end) = (data.cast_const().cast::<u8>(), data.wrapping_byte_add(bytes).cast_const().cast());
        if !known.all(|input| input.is_some_and(|input| input.end <= start || end <= input.start)) {
            return Err(invalid("on the host, every input needs data that lies apart from the output"));
        }
        // SAFETY: the contract, and no input overlaps it.
        Ok(request.layer()?.evaluate(unsafe { bytes_mut(data, bytes) }?)?)
    })
}

/// Packs the inputs that have data, tunes as the queue's options say, and builds the kernel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_function_create(
    queue: Option<&Queue>,
    op: *const Operator,
    inputs: *const Operand,
    input_count: usize,
    output: Option<&TensorInfo>,
    function: Option<&mut MaybeUninit<*mut Function>>,
) -> Status {
    create(queue, function, |queue| {
        // SAFETY: the contract.
        let request = unsafe { Request::read(op, inputs, input_count, output) }?;
        let layers = [request.layer()?];
        let tuned = queue.tune(|tuner, results| Ok(tuner.tune_layers(&layers, results)?))?;
        let inner = bamako::Function::from_layer(&queue.inner, &layers[0], Some(&tuned[0].choice))?;
        Ok(Function { inner: inner.into(), log: queue.log })
    })
}

/// Queues the operator on the inputs that had no data, and returns. An element-wise operator's output may be its very
/// input. Each tensor is as configured, or starts a multiple of 16 bytes later.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_function_run(
    function: Option<&Function>,
    inputs: *const *mut Tensor,
    input_count: usize,
    output: Option<&Tensor>,
) -> Status {
    /// Up to this many inputs take no allocation.
    const STACK_INPUTS: usize = 16;
    with(function, |function| {
        // SAFETY: the contract.
        let (inputs, output) =
            (unsafe { array(inputs, input_count, "list of inputs") }?, &non_null(output, "output")?.inner);
        let (mut on_stack, mut on_heap) =
            ([output; STACK_INPUTS], vec![output; if inputs.len() > STACK_INPUTS { inputs.len() } else { 0 }]);
        let tensors = on_stack.get_mut(..inputs.len()).unwrap_or(&mut on_heap);
        for (tensor, input) in tensors.iter_mut().zip(inputs) {
            // SAFETY: the contract.
            *tensor = &non_null(unsafe { input.as_ref() }, "input")?.inner;
        }
        Ok(lock(&function.inner).run(tensors, output)?)
    })
}

/// Makes the following runs of an "input_stage" look at this part of the frame. `framing` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_function_set_crop(
    function: Option<&Function>,
    crop: Rect,
    framing: Option<&mut MaybeUninit<Framing>>,
) -> Status {
    with(function, |function| {
        let changed = lock(&function.inner).set_crop(crop.into())?;
        if let Some(framing) = framing {
            framing.write(changed.into());
        }
        Ok(())
    })
}

/// Its queued runs still finish.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_function_destroy(function: Option<Box<Function>>) {
    destroy(function);
}
