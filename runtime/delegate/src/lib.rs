//! `libbamako_delegate.so`: an external delegate that runs LiteRT's models on Bamako. See `docs/litert.md`.
//!
//! LiteRT shows a delegate each subgraph once it is parsed. `delegate` describes that to the TFLite importer, and picks
//! the nodes to take. The interpreter replaces each partition of them by one node, a `kernel`, which compiles when the
//! tensors are allocated, and again when their shapes have changed.
//!
//! This file holds the functions that LiteRT calls, each of which stops panics and reports errors. `abi` declares its
//! interface, and `host` and `tensor` make that safe.

mod abi;
mod builtin_options;
mod delegate;
mod host;
mod kernel;
mod options;
mod tensor;

use std::{
    ffi::{c_char, c_void},
    ptr,
};

use bamako_plugin::{Error, Result, Settings, catch_panic};

use crate::{
    abi::*,
    delegate::Delegate,
    host::{Subgraph, ints, items, text},
    kernel::Kernel,
    options::Options,
};

/// What LiteRT's pointer to a delegate leads to.
#[repr(C)]
struct Handle {
    interface: TfLiteDelegate,
    delegate: Delegate,
}

/// Makes a delegate. If there is no device or an option is wrong, it passes the reason to `report_error` and gives null.
///
/// # Safety
/// `keys` and `values` each hold `count` C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tflite_plugin_create_delegate(
    keys: *const *const c_char,
    values: *const *const c_char,
    count: usize,
    report_error: Option<unsafe extern "C" fn(*const c_char)>,
) -> *mut c_void {
    let created = catch_panic(|| {
        let mut options = Options { settings: Settings::from_environment()?, needs_all: false };
        // SAFETY: the caller's promise.
        unsafe {
            for (&key, &value) in items(keys, count).iter().zip(items(values, count)) {
                options.set(&text(key), &text(value))?;
            }
        }
        let interface = TfLiteDelegate {
            data_: 0,
            Prepare: apply,
            CopyFromBufferHandle: 0,
            CopyToBufferHandle: 0,
            FreeBufferHandle: 0,
            // Without this, LiteRT refuses a whole model for one tensor whose size a run decides.
            flags: kTfLiteDelegateFlagsAllowDynamicTensors,
            later_fields: Default::default(),
        };
        Ok(Box::into_raw(Box::new(Handle { interface, delegate: Delegate::new(options)? })).cast())
    });
    created.unwrap_or_else(|error| {
        if let Some(report_error) = report_error {
            // SAFETY: the function takes a C string.
            unsafe { report_error(error.to_c_string().as_ptr()) };
        }
        ptr::null_mut()
    })
}

/// Frees a delegate.
///
/// # Safety
/// `delegate` is null or comes from [`tflite_plugin_create_delegate`], and no interpreter uses it any more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tflite_plugin_destroy_delegate(delegate: *mut c_void) {
    // SAFETY: the caller's promise.
    unsafe { bamako_plugin::free(delegate.cast::<Handle>()) }
}

unsafe extern "C" fn apply(context: *mut TfLiteContext, delegate: *mut TfLiteDelegate) -> Status {
    let registration = TfLiteRegistration {
        init: Some(init),
        free: Some(free),
        prepare: Some(prepare),
        invoke: Some(invoke),
        profiling_string: 0,
        builtin_code: kTfLiteBuiltinDelegate,
        custom_name: c"BamakoDelegate".as_ptr(),
        version: 1,
        later_fields: Default::default(),
    };
    // SAFETY: LiteRT passes its context, and the delegate that we made.
    unsafe {
        callback(context, |subgraph| {
            let nodes = (*delegate.cast::<Handle>()).delegate.choose_nodes(subgraph)?;
            if nodes.is_empty() { Ok(()) } else { subgraph.replace(&nodes, registration, delegate) }
        })
    }
}

/// It has no way to fail but to give null, for which `prepare` then does.
unsafe extern "C" fn init(context: *mut TfLiteContext, params: *const c_char, _length: usize) -> *mut c_void {
    let mut kernel = ptr::null_mut();
    // SAFETY: for a delegate's node, the buffer is these parameters, and they name the delegate that we made.
    unsafe {
        callback(context, |subgraph| {
            let params = &*params.cast::<TfLiteDelegateParams>();
            let delegate = &(*params.delegate.cast::<Handle>()).delegate;
            kernel = Box::into_raw(Box::new(delegate.take_kernel(subgraph, ints(params.nodes_to_replace))?));
            Ok(())
        });
    }
    kernel.cast()
}

unsafe extern "C" fn free(_context: *mut TfLiteContext, kernel: *mut c_void) {
    // SAFETY: it is what `init` gave, and LiteRT frees it once.
    unsafe { bamako_plugin::free(kernel.cast::<Kernel>()) }
}

unsafe extern "C" fn prepare(context: *mut TfLiteContext, node: *mut TfLiteNode) -> Status {
    // SAFETY: LiteRT passes its context, and one of our nodes.
    unsafe { callback(context, |subgraph| kernel_of(node)?.prepare(subgraph)) }
}

unsafe extern "C" fn invoke(context: *mut TfLiteContext, node: *mut TfLiteNode) -> Status {
    // SAFETY: as in `prepare`.
    unsafe { callback(context, |subgraph| kernel_of(node)?.invoke(subgraph)) }
}

/// # Safety
/// `node` has our registration. An interpreter is used by one thread at a time, so nothing else has its kernel.
unsafe fn kernel_of<'a>(node: *mut TfLiteNode) -> Result<&'a mut Kernel> {
    // SAFETY: its data is what `init` gave.
    unsafe { (*node).user_data.cast::<Kernel>().as_mut() }.ok_or_else(|| Error::Host("the node has no kernel".into()))
}

/// # Safety
/// `context` is the one that LiteRT has given to the running callback.
unsafe fn callback(context: *mut TfLiteContext, body: impl FnOnce(&mut Subgraph) -> Result<()>) -> Status {
    // SAFETY: the caller's promise.
    let mut subgraph = unsafe { Subgraph::new(context) };
    match catch_panic(|| body(&mut subgraph)) {
        Ok(()) => kTfLiteOk,
        Err(error) => {
            subgraph.report(&error);
            kTfLiteError
        }
    }
}
