//! TFLite and ONNX models.

use std::{
    ffi::{CString, c_char, c_void},
    mem::{self, MaybeUninit},
    sync::Mutex,
};

use bamako::host_memory;
use bamako_model::{GivenInput, Weights};
use strum::FromRepr;

use crate::{
    arguments::{self, array, c_string, enum_value, lock, non_null, nonzero, path, text},
    log::{Log, LogLevel},
    network::{LoadOptions, Network},
    operator::Operand,
    queue::Queue,
    status::{Error, Handle, Result, Status, create, destroy, get, guard, write_new_handle},
};

/// An imported model. It needs no device, and is not needed once it is compiled.
pub struct Model {
    pub(crate) imported: Mutex<bamako_model::Model>,
    notes: Vec<CString>,
}

impl Handle for Model {
    const NAME: &str = "model";

    fn log(&self) -> Log {
        Log::default()
    }
}

/// Fixes the shape of a model's input.
#[repr(C)]
pub struct InputShape {
    pub input: *const c_char,
    pub extents: *const usize,
    pub rank: usize,
}

/// Fixes or bounds a model's dynamic dimension.
#[repr(C)]
pub struct Dimension {
    /// What an ONNX model calls it, or INPUT:AXIS.
    pub name: *const c_char,
    pub extent: usize,
}

/// An output that feeds an input of the next run.
#[repr(C)]
pub struct StatePair {
    pub output: *const c_char,
    pub input: *const c_char,
}

/// What a model is imported for.
#[repr(C)]
pub struct ImportOptions {
    pub struct_size: usize,
    /// The first inputs. Their shapes fix the model's dynamic dimensions, which are otherwise 1. Their data, in
    /// row-major order, is needed only where an operator takes its settings from an input. It is then compiled in, and
    /// giving the network other values is an invalid argument.
    pub inputs: *const Operand,
    pub input_count: usize,
    /// The tensors to give instead of the model's outputs. The nodes that they do not need may be unsupported.
    pub outputs: *const *const c_char,
    pub output_count: usize,
    /// Gives ONNX's NonMaxSuppression at most this many rows, fixed outputs, and a last output with their count.
    pub max_rows: usize,
    /// The shapes of inputs, by name.
    pub shapes: *const InputShape,
    pub shape_count: usize,
    /// The extents of dynamic dimensions, by name.
    pub dimensions: *const Dimension,
    pub dimension_count: usize,
    /// The most turns of a loop that is decided at run time; 0 means 100,000. A run that needs more fails.
    pub max_turns: usize,
    /// The bound of a length that the data decides, where the model gives none. A run that passes it is an invalid
    /// argument.
    pub max_length: usize,
    /// The TFLite signature to import, whose names and order the inputs and outputs then have. Null means the file's
    /// first subgraph.
    pub signature: *const c_char,
    /// The dynamic dimensions that may change from run to run, each with the most that it can be.
    pub bounds: *const Dimension,
    pub bound_count: usize,
    /// Each pair becomes state under the input's name, and is no longer among the inputs and outputs.
    pub state: *const StatePair,
    pub state_count: usize,
    /// Pairs a decoder's `past_key_values.*` inputs with its `present.*` outputs in that way.
    pub cache: bool,
    /// Keeps the state of TFLite's recurrent layers from run to run, as TFLite does. Otherwise it starts as zeros.
    pub keep_state: bool,
    /// Room for later options. It must be zeros.
    pub reserved: [u8; 6],
}

arguments::growable!(ImportOptions first ended with max_rows: usize);

/// How inner float tensors and weights are stored. Inputs and outputs keep the model's own types.
#[repr(C)]
#[derive(FromRepr)]
pub enum Precision {
    F32 = 0,
    F16 = 1,
}

/// How to compile a model.
#[repr(C)]
pub struct CompileOptions {
    pub struct_size: usize,
    /// A BamakoPrecision.
    pub precision: u32,
    /// The layers that stay in fp32 within an fp16 network.
    pub keep_f32: *const *const c_char,
    pub keep_f32_count: usize,
    /// Names the network's runs in a profile.
    pub name: *const c_char,
    /// Refuses a network that needs more bytes than this. The model's weights are counted before anything is packed.
    pub memory_budget: u64,
    /// Computes every convolution directly. Winograd's method is faster for most 3x3 layers, but makes their weights up
    /// to four times as large and needs scratch memory.
    pub no_winograd: bool,
    /// Holds the weights of equal layers once among the context's networks that have this option, such as those of a
    /// file's signatures.
    pub share_weights: bool,
    /// If it is 8 or 4, the large matrices of a float model are quantized to so many bits.
    pub weight_bits: u8,
    /// Room for later options. It must be zeros.
    pub reserved: [u8; 5],
}

arguments::growable!(CompileOptions first ended with memory_budget: u64);

pub fn failure(error: bamako_model::Error) -> Error {
    use bamako_model::Error::*;
    let status = match error {
        Runtime(cause) => return cause.into(),
        _ if error.is_unsupported() => Status::Unsupported,
        Read { .. } => Status::Io,
        NotAModel(_) | Damaged { .. } | ExternalData { .. } => Status::BadFile,
        Planner(_) | OverBudget { .. } => Status::OutOfMemory,
        _ => Status::InvalidArgument,
    };
    status.because(error)
}

/// # Safety
/// The contract.
unsafe fn names(start: *const *const c_char, count: usize) -> Result<Vec<String>> {
    // SAFETY: the contract.
    unsafe {
        array(start, count, "list of names")?.iter().map(|&name| Ok(non_null(text(name)?, "name")?.into())).collect()
    }
}

/// # Safety
/// The contract.
unsafe fn dimensions(start: *const Dimension, count: usize) -> Result<Vec<(String, usize)>> {
    // SAFETY: the contract.
    unsafe {
        let named = |it: &Dimension| Ok((non_null(text(it.name)?, "dimension's name")?.into(), it.extent));
        array(start, count, "dimensions")?.iter().map(named).collect()
    }
}

/// # Safety
/// The contract.
unsafe fn import(
    options: *const ImportOptions,
    model: Option<&mut MaybeUninit<*mut Model>>,
    read: impl FnOnce(&bamako_model::ImportOptions) -> Result<bamako_model::Model>,
) -> Status {
    let make = || {
        let mut wanted = bamako_model::ImportOptions::default();
        // SAFETY: the contract.
        unsafe {
            let options = arguments::options(options)?;
            for input in Operand::read_all(options.inputs, options.input_count)? {
                wanted
                    .inputs
                    .push(GivenInput::new(input.info).with_data(input.data.map(host_memory::copy).transpose()?));
            }
            wanted.signature = text(options.signature)?.map(Into::into);
            wanted.max_turns = nonzero(options.max_turns);
            for shape in array(options.shapes, options.shape_count, "shapes")? {
                let extents = array(shape.extents, shape.rank, "extents")?;
                wanted.shapes.push((non_null(text(shape.input)?, "input's name")?.into(), extents.into()));
            }
            wanted.dimensions = dimensions(options.dimensions, options.dimension_count)?;
            wanted.bounds = dimensions(options.bounds, options.bound_count)?;
            for pair in array(options.state, options.state_count, "state")? {
                let (output, input) = (non_null(text(pair.output)?, "name")?, non_null(text(pair.input)?, "name")?);
                wanted.state.push((output.into(), input.into()));
            }
            (wanted.cache, wanted.keep_state) = (options.cache, options.keep_state);
            arguments::refuse_later_options(&options.reserved)?;
            (wanted.outputs, wanted.max_rows) =
                (names(options.outputs, options.output_count)?, nonzero(options.max_rows));
            wanted.max_length = nonzero(options.max_length);
        }
        let model = read(&wanted)?;
        Ok(Model { notes: model.notes().map(c_string).collect(), imported: model.into() })
    };
    guard(Log::default(), || write_new_handle(model, make))
}

/// Imports a TFLite or ONNX file. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_model_open(
    file: *const c_char,
    options: *const ImportOptions,
    model: Option<&mut MaybeUninit<*mut Model>>,
) -> Status {
    // SAFETY: the contract.
    unsafe {
        import(options, model, |options| {
            bamako_model::Model::open(non_null(path(file), "file")?, options).map_err(failure)
        })
    }
}

/// The same for a file's contents.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_model_parse(
    data: *const c_void,
    bytes: usize,
    options: *const ImportOptions,
    model: Option<&mut MaybeUninit<*mut Model>>,
) -> Status {
    // SAFETY: the contract.
    unsafe {
        import(options, model, |options| {
            bamako_model::Model::parse(host_memory::copy(array(data.cast::<u8>(), bytes, "data")?)?, options)
                .map_err(failure)
        })
    }
}

/// Gets the number of the model's notes.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_model_note_count(model: Option<&Model>, count: Option<&mut MaybeUninit<usize>>) -> Status {
    get(model, count, |model| Ok(model.notes.len()))
}

/// Gets a sentence on what the importer had to assume: a dynamic dimension that was taken as 1, or an input whose
/// values are compiled in. It lives as long as the model.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_model_note(
    model: Option<&Model>,
    index: usize,
    note: Option<&mut MaybeUninit<*const c_char>>,
) -> Status {
    get(model, note, |model| {
        let note = model.notes.get(index).map(|note| note.as_ptr());
        note.ok_or_else(|| Status::NotFound.because(format!("the model has no note {index}")))
    })
}

/// Tunes a model as the queue's options say, compiles it and loads it. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_model_compile(
    model: Option<&Model>,
    queue: Option<&Queue>,
    options: *const CompileOptions,
    network: Option<&mut MaybeUninit<*mut Network>>,
) -> Status {
    create(queue, network, |queue| {
        let imported = lock(&non_null(model, Model::NAME)?.imported);
        let graph = imported.graph();
        // SAFETY: the contract.
        let given: CompileOptions = unsafe { arguments::options(options) }?;
        let CompileOptions {
            precision,
            keep_f32,
            keep_f32_count,
            name,
            memory_budget,
            no_winograd,
            share_weights,
            reserved,
            ..
        } = given;
        arguments::refuse_later_options(&reserved)?;
        let mut options = bamako_model::Options::default();
        (options.no_winograd, options.share_weights) = (no_winograd, share_weights);
        options.weights = match given.weight_bits {
            0 => Weights::Unchanged,
            8 => Weights::Int8,
            4 => Weights::Int4,
            bits => return Err(Status::InvalidArgument.because(format!("weight_bits must be 0, 4 or 8, not {bits}"))),
        };
        options.precision = match enum_value(Precision::from_repr, precision, "precision")? {
            Precision::F32 => bamako_model::Precision::F32,
            Precision::F16 => bamako_model::Precision::F16,
        };
        // SAFETY: the contract.
        options.keep_f32 = unsafe { names(keep_f32, keep_f32_count) }?;
        options.memory_budget = nonzero(memory_budget);
        queue.tune(|tuner, results| {
            options.tuning = mem::take(results);
            graph.tune(tuner, &mut options).map_err(failure)?;
            results.clone_from(&options.tuning);
            Ok(())
        })?;
        if queue.tuning.has_file() {
            let coverage = graph.tuning_coverage(queue.inner.device(), &options).map_err(failure)?;
            queue.log.write(if coverage.matches_nothing() { LogLevel::Warning } else { LogLevel::Info }, coverage);
        }
        let plan = graph.plan(&queue.inner, &options).map_err(failure)?;
        let load = LoadOptions { struct_size: 0, strict: false, name, memory_budget, share_weights, reserved: [0; 7] };
        // SAFETY: the plan was just made from our own kernels.
        unsafe { Network::load(queue, &plan, &load) }
    })
}

/// The networks that were compiled from it go on working.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_model_destroy(model: Option<Box<Model>>) {
    destroy(model);
}
