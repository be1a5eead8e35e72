//! The memory that importing and compiling take, and what happens when there is not enough.
#![cfg(all(feature = "onnx", feature = "tflite"))]

#[path = "onnx/writer.rs"]
#[expect(dead_code, reason = "the importer's tests use the rest")]
mod onnx;
#[path = "tflite/file.rs"]
#[expect(dead_code, reason = "the importer's tests use the rest")]
mod tflite;

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    fs,
    path::Path,
    ptr,
};

use bamako::{DeviceInfo, Network, Plan};
use bamako_model::{Error, Model, Options, Precision};
use onnx::{F32, File, float_bytes, header};
use tempfile::NamedTempFile;

/// Counts what each thread holds, and refuses to go above its limit.
struct Limited;

thread_local! {
    static HELD: Cell<isize> = const { Cell::new(0) };
    static PEAK: Cell<isize> = const { Cell::new(0) };
    static LIMIT: Cell<isize> = const { Cell::new(isize::MAX) };
}

fn admits(more: isize) -> bool {
    let held = HELD.get().saturating_add(more);
    if more > 0 && held > LIMIT.get() {
        return false;
    }
    HELD.set(held);
    PEAK.set(PEAK.get().max(held));
    true
}

// SAFETY: each call is either passed on or refused with null.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        if admits(layout.size() as isize) { unsafe { System.alloc(layout) } } else { ptr::null_mut() }
    }

    unsafe fn realloc(&self, address: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let more = size as isize - layout.size() as isize;
        // SAFETY: the caller's promise.
        if admits(more) { unsafe { System.realloc(address, layout, size) } } else { ptr::null_mut() }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        admits(-(layout.size() as isize));
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static LIMITED: Limited = Limited;

/// The result of `work`, and the most that it held.
fn within<T>(limit: usize, work: impl FnOnce() -> T) -> (T, usize) {
    HELD.set(0);
    PEAK.set(0);
    LIMIT.set(limit.try_into().unwrap_or(isize::MAX));
    let result = work();
    LIMIT.set(isize::MAX);
    (result, PEAK.get() as usize)
}

const LAYERS: usize = 8;
const WIDTH: usize = 384;
const WEIGHT_BYTES: usize = LAYERS * WIDTH * WIDTH * 4;

fn weights(layer: usize) -> Vec<u8> {
    float_bytes(&[layer as f32 + 1.0; WIDTH]).repeat(WIDTH)
}

/// Fully connected layers. The weights are in this field of their tensors, and `after` ends each layer.
fn onnx_model(field: u64, after: &str) -> Vec<u8> {
    let start = File::new(13).input("t0", F32, &[1, WIDTH as i64]).floats("two", &[], &[2.0]);
    let layer = |file: File, n: usize| {
        file.field(5, header(&format!("w{n}"), F32, &[WIDTH as i64; 2]).bytes(field, weights(n)))
            .node(&format!("p{n} = MatMul t{n} w{n}"), &[])
            .node(&format!("t{} = {after} p{n} two", n + 1), &[])
    };
    (0..LAYERS).fold(start, layer).output(&format!("t{LAYERS}")).bytes()
}

fn tflite_model(weights: impl Fn(usize) -> Vec<u8>) -> Vec<u8> {
    use tflite::{F32, FULLY_CONNECTED, Subgraph, Tensor};
    let (mut model, row) = (Subgraph::default(), || Tensor::new(F32, &[1, WIDTH as i32]));
    let mut x = model.input(row());
    for layer in 0..LAYERS {
        let filter = model.tensor(Tensor { data: weights(layer), ..Tensor::new(F32, &[WIDTH as i32; 2]) });
        x = model.then(FULLY_CONNECTED, &[x, filter], &[], row());
    }
    model.file()
}

fn saved(bytes: Vec<u8>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

fn compile(model: &Path, options: &Options) -> Result<Vec<u8>, Error> {
    Model::from_path(model)?.graph().plan_for(&DeviceInfo::for_target("g610").unwrap(), options)
}

const RAW_DATA: u64 = 9;
const FLOAT_DATA: u64 = 4;

#[test]
fn compiling_holds_the_file_and_the_plan_and_little_more() {
    // A factor is folded into a copy of each filter.
    let onnx =
        [(RAW_DATA, "Max"), (FLOAT_DATA, "Max"), (RAW_DATA, "Mul")].map(|(field, after)| onnx_model(field, after));
    for bytes in onnx.into_iter().chain([tflite_model(weights)]) {
        let (file_bytes, file) = (bytes.len(), saved(bytes));
        let (plan, peak) = within(usize::MAX, || compile(file.path(), &Options::default()).unwrap());
        assert!(plan.len() > WEIGHT_BYTES && peak < file_bytes * 3 / 2 + plan.len(), "{peak} for {file_bytes}");
    }
}

#[test]
fn weights_that_were_widened_are_freed_as_they_are_packed() {
    const F16: i64 = 10;
    let layer = |file: File, n: usize| {
        file.tensor(&format!("h{n}"), F16, &[WIDTH as i64; 2], &vec![n as u8; WIDTH * WIDTH * 2])
            .node(&format!("w{n} = Cast h{n}"), &[("to", onnx::Attribute::Int(F32))])
            .node(&format!("t{} = MatMul t{n} w{n}", n + 1), &[])
    };
    let start = File::new(13).input("t0", F32, &[1, WIDTH as i64]).output(&format!("t{LAYERS}"));
    let (file, device) = (saved((0..LAYERS).fold(start, layer).bytes()), DeviceInfo::for_target("g610").unwrap());
    let consume = || Model::from_path(&file)?.into_graph().into_plan_for(&device, &Options::default());
    let (plan, peak) = within(usize::MAX, || consume().unwrap());
    assert!(peak < WEIGHT_BYTES + plan.len(), "{peak}");
    assert!(plan == compile(file.path(), &Options::default()).unwrap());
}

#[test]
fn a_budget_refuses_before_any_weights_are_copied() {
    let mut options = Options::default();
    options.memory_budget = Some(WEIGHT_BYTES as u64 - 1);
    for bytes in [onnx_model(RAW_DATA, "Mul"), tflite_model(weights)] {
        let (model, device) = (Model::from_bytes(bytes).unwrap(), DeviceInfo::for_target("g610").unwrap());
        let (outcome, peak) = within(usize::MAX, || model.graph().plan_for(&device, &options));
        assert!(matches!(outcome, Err(Error::OverBudget { .. })) && peak < WEIGHT_BYTES / 100, "{peak}");
    }
}

#[test]
fn a_budget_admits_exactly_what_fits() {
    // Equal weights are stored once.
    let file = saved(tflite_model(|layer| weights(layer % 2)));
    for precision in [Precision::F32, Precision::F16] {
        let mut options = Options::default();
        options.precision = precision;
        let needed = Network::memory_needed(&Plan::parse(&compile(file.path(), &options).unwrap()).unwrap());
        options.memory_budget = Some(needed);
        compile(file.path(), &options).unwrap();
        options.memory_budget = Some(needed - 1);
        assert!(
            matches!(compile(file.path(), &options), Err(Error::OverBudget { at_least, .. }) if at_least == needed)
        );
    }
}

/// An allocation that cannot fail gently would abort the test.
#[test]
fn too_little_memory_is_an_error_at_every_stage() {
    let link = |file: File, n: usize| file.node(&format!("t{} = Softmax t{n}", n + 1), &[]);
    let many_nodes = (0..1000).fold(File::new(13).input("t0", F32, &[4]), link).output("t1000").bytes();
    for bytes in [onnx_model(FLOAT_DATA, "Mul"), tflite_model(weights), many_nodes] {
        let (file, mut limit) = (saved(bytes), 100_000);
        while let (Err(error), _) = within(limit, || compile(file.path(), &Options::default())) {
            assert!(matches!(error, Error::Runtime(bamako::Error::OutOfHostMemory { .. })), "{limit}: {error}");
            limit += limit / 4;
        }
        assert!(limit > WEIGHT_BYTES, "{limit}");
    }
}
