use std::{fmt, io, path::Path, path::PathBuf, time::Duration};

use bamako_core::{Capabilities, DataType, LaunchError, PlanError, TensorError, TensorInfo};

use crate::{Attempt, driver::status_name};

/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum Error {
    /// No library gave a device; holds each one tried.
    NoDevice(Vec<Attempt>),
    /// None of the `available` devices has `wanted` in its name.
    NoSuchDevice { wanted: String, available: Vec<String> },
    /// An OpenCL `call` returned the error `code`.
    Driver { call: &'static str, code: i32 },
    /// Queued work failed on the device with this `code`. The context may be lost; if so, create a new one.
    Execution { code: i32 },
    /// The device did not finish in this time. The work is still queued, and its memory stays alive.
    Timeout(Duration),
    /// This process is a child that was forked after Bamako had found a device. It cannot use OpenCL.
    Forked,
    /// The driver lacks this function.
    Unavailable(&'static str),
    /// The device lacks these.
    MissingCapabilities(Capabilities),
    /// The program of `kernel` did not build with these `options`; `log` is the compiler's.
    Build { kernel: String, options: String, log: String },
    /// Strict loading found no binary for this driver in the plan. It was `built_by` that one, or is empty.
    StaleBinary { built_by: String },
    /// The driver refused an argument or the launch of `kernel`.
    Kernel { kernel: String, cause: Box<Error> },
    /// There is no input, output, parameter, slot or kernel (`what`) of this `name` or number.
    NotFound { what: &'static str, name: String },
    /// A queue, buffer or the like belongs to another context.
    ForeignObject(&'static str),
    /// A caller's queue does not run its work in order.
    OutOfOrderQueue,
    /// The buffer is mapped, so nothing else may use it.
    Mapped,
    /// A buffer of `bytes` is above the device's `limit`.
    BufferTooLarge { bytes: usize, limit: usize },
    /// A buffer of `bytes` is too short for a tensor that `needs` more.
    BufferTooSmall { bytes: usize, needs: usize },
    /// Host memory does not start at a multiple of the bytes that an import `needs`.
    Misaligned { needs: usize },
    /// The driver refused, with this `code`, host memory whose `bytes` are no multiple of the cache `line`.
    PartialCacheLine { bytes: usize, line: usize, code: i32 },
    /// A network `needs` more bytes than its `budget`. Nothing was allocated.
    OverBudget { needs: u64, budget: u64 },
    /// The process could not get `bytes` more of its own memory.
    OutOfHostMemory { bytes: usize },
    /// The values of this `input` were needed while compiling, and it is now given others.
    CompiledInput { input: String },
    /// The loop `layer` has taken its `limit` of turns, and has not ended. The run has no outputs.
    TooManyTurns { layer: String, limit: u32 },
    /// A size passed its bound, or does not fit the input or the node that got it. The `message` names the dimension,
    /// the input or the node.
    Size { message: String },
    /// A slice of `given` values was passed for a tensor of `expected` ones.
    WrongType { expected: DataType, given: DataType },
    /// A slice has `given` values or bytes (the `unit`), where `expected` are needed.
    WrongLength { expected: usize, given: usize, unit: &'static str },
    /// The `given` tensor cannot stand where `expected` is needed, since it differs in this `respect`.
    WrongTensor { expected: Box<TensorInfo>, given: Box<TensorInfo>, respect: &'static str },
    /// An output shares memory with another output, or with an input in a way that the operator does not allow.
    Overlap,
    /// A crop does not fit its frame.
    Crop(bamako_core::CropError),
    /// An input cannot take frames of that size or with those planes.
    Frame(bamako_core::FrameError),
    /// The plan has a host step for this `operator`, which this build cannot run, for this `reason`.
    HostStep { operator: String, reason: String },
    /// Reading or writing `path` failed.
    Io { path: PathBuf, kind: io::ErrorKind, message: String },
    /// A tuning file cannot be read, for this `reason` on this `line`, counted from 1.
    TuningFile { line: usize, reason: String },
    /// An operator cannot work on the given tensors.
    #[cfg(feature = "kernels")]
    Operator(Box<bamako_kernels::Error>),
    /// A tensor cannot be described as asked.
    Tensor(Box<TensorError>),
    /// A launch cannot be described, or does not fit the device.
    Launch(LaunchError),
    /// Bytes are not a valid plan or program cache.
    Plan(PlanError),
}

impl Error {
    pub(crate) fn io(path: impl AsRef<Path>, error: &io::Error) -> Self {
        Self::Io { path: path.as_ref().into(), kind: error.kind(), message: error.to_string() }
    }

    pub(crate) fn not_found(what: &'static str, name: impl ToString) -> Self {
        Self::NotFound { what, name: name.to_string() }
    }

    /// Says which kernel a refusal is about.
    pub(crate) fn in_kernel(self, kernel: &str) -> Self {
        match self {
            Self::Driver { .. } | Self::Launch(_) => Self::Kernel { kernel: kernel.into(), cause: Box::new(self) },
            other => other,
        }
    }
}

/// Fails unless there are as many of `unit` as expected.
pub fn check_length(expected: usize, given: usize, unit: &'static str) -> Result<()> {
    if expected == given { Ok(()) } else { Err(Error::WrongLength { expected, given, unit }) }
}

/// What to do when a plan was compiled for a target that promised more than the board's driver offers.
const REMEDIES: [(Capabilities, &str); 2] = [
    (
        Capabilities::FP16,
        "Before Mesa 25.2, Rusticl offers fp16 arithmetic only with RUSTICL_FEATURES=fp16 in the environment. \
         Set that, or compile the plan in f32 or on this device",
    ),
    (
        Capabilities::DOT.union(Capabilities::ARM_DOT).union(Capabilities::ARM_DOT_ACCUMULATE),
        "A plan needs no dot product if its target names no driver, as in `g610`",
    ),
];

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoDevice(attempts) => {
                f.write_str("no OpenCL device was found. Tried:")?;
                attempts.iter().try_for_each(|attempt| write!(f, "\n  {attempt}"))?;
                f.write_str(
                    "\nInstall the board's Mali driver (or PoCL, to run on the CPU: apt install pocl-opencl-icd), \
                     or name the driver's library in BAMAKO_OPENCL_LIBRARY",
                )
            }
            Self::NoSuchDevice { wanted, available } => {
                write!(f, "no device has `{wanted}` in its name; there are: {}", available.join(", "))
            }
            Self::Driver { call, code } => write!(f, "{call} failed with {}", status_name(*code)),
            Self::Execution { code } => write!(f, "work failed on the device with {}", status_name(*code)),
            Self::Timeout(time) => write!(f, "timed out: the device did not finish within {} ms", time.as_millis()),
            Self::Forked => f.write_str(
                "the OpenCL driver was started before this process was forked, and does not work in a child. \
                 Fork before the first use of Bamako, or follow the fork with an exec",
            ),
            Self::Unavailable(function) => write!(f, "the driver has no {function}"),
            Self::MissingCapabilities(missing) if missing.contains(Capabilities::GLES) => {
                f.write_str("the plan is for OpenGL ES, not OpenCL; run it with --api gles or the crate `bamako-gles`")
            }
            Self::MissingCapabilities(missing) => {
                f.write_str("the device lacks a capability that is needed:")?;
                missing.iter_names().try_for_each(|(name, _)| write!(f, " {name}"))?;
                if !Capabilities::all().contains(*missing) {
                    f.write_str(" one from a later release")?;
                }
                let mut remedies = REMEDIES.iter().filter(|(capabilities, _)| missing.intersects(*capabilities));
                remedies.try_for_each(|(_, remedy)| write!(f, ". {remedy}"))
            }
            Self::Build { kernel, options, log } => {
                write!(f, "the kernel `{kernel}` failed to build with the options `{options}`:\n{log}")
            }
            Self::StaleBinary { built_by } if built_by.is_empty() => {
                f.write_str("the plan has no binary for a program")
            }
            Self::StaleBinary { built_by } => write!(f, "this driver cannot use the plan's binary, from `{built_by}`"),
            Self::Kernel { kernel, cause } => write!(f, "the kernel `{kernel}`: {cause}"),
            Self::NotFound { what, name } => write!(f, "there is no {what} `{name}`"),
            Self::ForeignObject(what) => write!(f, "the {what} belongs to another context or device"),
            Self::OutOfOrderQueue => f.write_str("the queue runs its work out of order; an in-order queue is needed"),
            Self::Mapped => f.write_str("the buffer is mapped; drop the mapping first"),
            Self::BufferTooLarge { bytes, limit } => {
                write!(f, "a buffer of {bytes} bytes is above the device's limit of {limit}")
            }
            Self::BufferTooSmall { bytes, needs } => write!(f, "the buffer has {bytes} bytes, but {needs} are needed"),
            Self::Misaligned { needs } => write!(f, "the memory must start at a multiple of {needs} bytes"),
            Self::PartialCacheLine { bytes, line, code } => write!(
                f,
                "importing {bytes} bytes of host memory failed with {}. Without coherent caches, the size must be a \
                 multiple of the cache line, {line} bytes: allocate and import {}",
                status_name(*code),
                bytes.next_multiple_of(*line)
            ),
            Self::OverBudget { needs, budget } => {
                write!(f, "the network needs {needs} bytes, above the memory budget of {budget}")
            }
            Self::OutOfHostMemory { bytes } => write!(f, "out of memory: the process cannot allocate {bytes} bytes"),
            Self::CompiledInput { input } => {
                write!(f, "input `{input}` differs from the values that are compiled in; compile the model for these")
            }
            Self::TooManyTurns { layer, limit } => {
                write!(f, "the loop `{layer}` has not ended after {limit} turns; compile with a higher --max-turns")
            }
            Self::Size { message } => f.write_str(message),
            Self::WrongType { expected, given } => {
                write!(f, "the tensor holds {expected}, but the slice holds {given}")
            }
            Self::WrongLength { expected, given, unit } => write!(f, "expected {expected} {unit}, but got {given}"),
            Self::WrongTensor { expected, given, respect } => {
                write!(f, "the tensor {given} differs from the expected {expected} in its {respect}")
            }
            Self::Overlap => f.write_str("an output overlaps another output, or an input that is still needed"),
            Self::Crop(error) => error.fmt(f),
            Self::Frame(error) => error.fmt(f),
            Self::HostStep { operator, reason } => write!(f, "the host step `{operator}` cannot run: {reason}"),
            Self::Io { path, message, .. } => write!(f, "{}: {message}", path.display()),
            Self::TuningFile { line, reason } => write!(f, "line {line} of the tuning file: {reason}"),
            #[cfg(feature = "kernels")]
            Self::Operator(error) => error.fmt(f),
            Self::Tensor(error) => error.fmt(f),
            Self::Launch(error) => error.fmt(f),
            Self::Plan(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

macro_rules! wraps {
    ($($variant:ident($cause:ty)),*) => {$(
        impl From<$cause> for Error {
            fn from(cause: $cause) -> Self {
                Self::$variant(cause.into())
            }
        }
    )*};
}
wraps!(Tensor(TensorError), Launch(LaunchError), Plan(PlanError));
#[cfg(feature = "kernels")]
wraps!(Operator(bamako_kernels::Error));
