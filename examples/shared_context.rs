//! Bamako inside an application that has its own OpenCL context, queue and buffers.
//!
//! The application links OpenCL, so it needs the library's development files and Bamako's feature `linked`:
//! `cargo run -p bamako-examples --features linked --example shared_context`

use std::ptr::{null, null_mut};

use bamako::{
    Buffer, Context, ContextOptions, DataType, Function, Tensor, TensorInfo,
    cl_sys::*,
    kernels::{Activation, Elementwise},
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut values = [-2f32, -1., 0., 1., 2.];
    let (bytes, host) = (size_of_val(&values), values.as_mut_ptr().cast());

    // SAFETY: plain OpenCL; the driver copies `bytes` bytes from `host`.
    let (cl_context, queue, memory) = unsafe {
        let (mut platform, mut device, mut status) = (null_mut(), null_mut(), 0);
        check(clGetPlatformIDs(1, &mut platform, null_mut()))?;
        check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()))?;
        let context = clCreateContext(null(), 1, &device, None, null_mut(), &mut status);
        check(status)?;
        let queue = clCreateCommandQueue(context, device, 0, &mut status);
        check(status)?;
        let memory = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, host, &mut status);
        check(status)?;
        (context, queue, memory)
    };

    // SAFETY: both handles are live and of the linked library, and all work on the buffer goes through this queue.
    let (context, buffer) = unsafe {
        let context = Context::from_raw_queue(queue, &ContextOptions::default())?;
        let buffer = Buffer::from_raw(&context, memory)?;
        (context, buffer)
    };
    let info = TensorInfo::new(&[5], DataType::F32)?;
    let tensor = Tensor::in_buffer(&buffer, info)?;
    let mut relu = Function::new(&context, &Elementwise::from(Activation::Relu), &[info.into()], info)?;
    relu.enqueue(&[&tensor], &tensor)?;

    // SAFETY: plain OpenCL again. The queue is in order, so the read follows Bamako's kernel.
    unsafe {
        check(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, bytes, host, 0, null(), null_mut()))?;
        check(clReleaseMemObject(memory))?;
        check(clReleaseCommandQueue(queue))?;
        check(clReleaseContext(cl_context))?;
    }
    println!("{values:?} on {}", context.device().name);
    Ok(())
}

fn check(status: cl_int) -> Result<(), String> {
    if status == CL_SUCCESS { Ok(()) } else { Err(format!("OpenCL error {status}")) }
}
