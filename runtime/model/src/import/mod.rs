//! Tells model files apart by their content, and hands each to its importer.
//!
//! Both importers work alike. They visit only the nodes that the wanted outputs need, and map each onto [`Graph`]'s
//! operators through a table sorted by name. They go on past a node that fails, so that `diagnostics` can list every
//! unsupported one at once. [`ImportOptions`] fixes or bounds the dynamic dimensions, and an input that an operator
//! needs while compiling is bound to its given values.
//!
//! A file is not trusted. Whatever it can make larger than itself is charged to a budget first.

mod bounds;
mod conditions;
mod diagnostics;
mod files;
#[cfg(feature = "onnx")]
mod onnx;
mod settings;
mod sizes;
#[cfg(any(feature = "onnx", feature = "tflite"))]
pub mod source;
mod state;
#[cfg(feature = "tflite")]
mod tflite;

use std::{fmt, path::Path};

use bamako_core::{Plan, PlanError, TensorInfo};
use bytes::Bytes;
pub(crate) use diagnostics::unsupported;
pub(crate) use files::read_model;

#[cfg(any(feature = "onnx", feature = "tflite"))]
use self::conditions::Conditions;
use crate::{Error, Graph, Model, TensorId};

/// A format of model files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// TensorFlow Lite, which is also called LiteRT.
    Tflite,
    /// ONNX.
    Onnx,
}

impl Format {
    /// The operators that this build imports, by their names in the format.
    pub fn operators(self) -> Vec<&'static str> {
        match self {
            #[cfg(feature = "onnx")]
            Self::Onnx => onnx::operator_names().collect(),
            #[cfg(feature = "tflite")]
            Self::Tflite => tflite::operator_names().collect(),
            #[allow(unreachable_patterns, reason = "it depends on the features")]
            _ => Vec::new(),
        }
    }

    fn of(bytes: &[u8]) -> Result<Self, Error> {
        let what = match bytes {
            [] => "empty",
            [_, _, _, _, b'T', b'F', b'L', b'3', ..] => return Ok(Self::Tflite),
            [_, _, _, _, b'O', b'R', b'T', b'M', ..] => "in ONNX Runtime's own format; use the .onnx file",
            // Protocol buffers have no signature, but fields come in order, and the first is the small IR version.
            [0x08, 1..0x40, ..] => return Ok(Self::Onnx),
            _ if bytes.starts_with(b"version https://git-lfs") => "a Git LFS pointer; `git lfs pull` fetches the model",
            _ if !matches!(Plan::parse(bytes), Err(PlanError::NotAPlan)) => "a compiled plan, not a model",
            _ => "neither a TFLite nor an ONNX model",
        };
        Err(Error::NotAModel(what))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Tflite => "TFLite",
            Self::Onnx => "ONNX",
        })
    }
}

/// What a model is imported for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// The first inputs, in the model's order. Their shapes fix its dynamic dimensions, which are otherwise 1.
    pub inputs: Vec<GivenInput>,
    /// The TFLite signature to import, such as `decode`. The inputs and outputs then have its names and its order.
    /// Without one, the model is the file's first subgraph.
    pub signature: Option<String>,
    /// The tensors to give instead of the model's outputs. The nodes that they do not need may be unsupported.
    pub outputs: Vec<String>,
    /// Gives ONNX's `NonMaxSuppression` at most this many rows, and the outputs that follow from it a fixed size.
    ///
    /// Their rows past the valid ones hold -1. Each such node adds a last output, `NAME.count`, with the number of
    /// valid rows. If more boxes survive, those with the best scores are kept, and [`bamako::Network::overflow`] says
    /// so.
    pub max_rows: Option<usize>,
    /// The bound of a length that the data decides, where the model gives none, as for a `Range` to a computed end. A
    /// run that passes it fails with [`bamako::Error::Size`].
    pub max_length: Option<usize>,
    settings: settings::Settings,
    /// Makes the state of TFLite's recurrent layers further inputs and outputs, after the model's own and in one order.
    ///
    /// Feeding each run's state to the next carries it on as TFLite does. Otherwise each run starts from zeros.
    pub state_ports: bool,
    /// Keeps the state of TFLite's recurrent layers on the device from run to run, as TFLite does, until
    /// [`bamako::Network::reset_state`]. A model's resource variables are always kept.
    pub keep_state: bool,
    /// The shapes of inputs, by name. Each also fixes the dimensions of other inputs that have the same names as its own.
    pub shapes: Vec<(String, Vec<usize>)>,
    /// The extents of dynamic dimensions, by the names that an ONNX model gives them, or as `INPUT:AXIS`.
    pub dimensions: Vec<(String, usize)>,
    /// The most turns of a loop that is decided at run time, which is otherwise 100,000. A run that needs more fails
    /// with [`bamako::Error::TooManyTurns`].
    pub max_turns: Option<usize>,
    /// The dynamic dimensions that may change from run to run, each with the most that it can be. They are named as in
    /// [`dimensions`](Self::dimensions). A size that is given for one is then only that with which a network starts.
    ///
    /// An axis that the model names as a sum, such as `past + 1`, follows its bounded parts unless it is named itself.
    pub bounds: Vec<(String, usize)>,
    /// Pairs of an output and the input that it feeds in the next run. Each pair becomes [state](Graph::state) under
    /// the input's name, and is no longer among the inputs and outputs.
    pub state: Vec<(String, String)>,
    /// Pairs a decoder's `past_key_values.*` inputs with its `present.*` outputs in that way. The input
    /// `use_cache_branch` of a merged decoder then follows from whether the cache is empty.
    pub cache: bool,
}

impl ImportOptions {
    fn check_count(&self, inputs: usize) -> Result<(), Error> {
        match self.inputs.len() {
            given if given > inputs => Err(Error::Invalid(format!("the model takes {inputs} inputs, not {given}"))),
            _ => Ok(()),
        }
    }

    fn given(&self, index: usize) -> Option<&TensorInfo> {
        self.inputs.get(index)?.info.as_ref()
    }

    /// A constant with the values that were given for an input of the graph.
    fn bind(&self, graph: &mut Graph, input: TensorId) -> Result<TensorId, Error> {
        let index = graph.inputs.binary_search(&input).ok();
        let Some((index, values)) = index.and_then(|index| Some((index, self.inputs.get(index)?.data.clone()?))) else {
            return Err(Error::NeedsInput {
                input: graph.node(input)?.name.clone(),
                node: graph.current_layer().into(),
            });
        };
        graph.compile_input(index, values)
    }
}

/// An input that a model will be run on. The default leaves it as the model declares it.
#[derive(Clone, Debug, Default)]
pub struct GivenInput {
    info: Option<TensorInfo>,
    data: Option<Bytes>,
}

impl GivenInput {
    /// An input of this shape and type.
    pub fn new(info: TensorInfo) -> Self {
        Self { info: Some(info), data: None }
    }

    /// Adds its little-endian bytes, in row-major order.
    ///
    /// They are read only if an operator needs this input while compiling, as a shape, axes or a filter. They are then
    /// compiled in, [`Model::notes`] says so, and any others are a [`bamako::Error::CompiledInput`].
    pub fn with_data(self, data: impl Into<Option<Vec<u8>>>) -> Self {
        Self { data: data.into().map(Bytes::from), ..self }
    }
}

/// For an input that was not given. A batch of 1 is usual, and gets no note.
fn dynamic_note(name: &str, info: &TensorInfo, assumed: &[usize]) -> Option<String> {
    let matters = (1..info.rank()).any(|axis| assumed.contains(&axis) && info.shape()[axis] == 1);
    matters
        .then(|| format!("input `{name}` has dynamic dimensions, and is taken as {info}; give that input to fix them"))
}

/// A part of a valid model that Bamako cannot run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnsupportedNode {
    /// The node's name in the source model.
    pub node: String,
    /// Its operator's name in the source format.
    pub operator: String,
    /// What is missing.
    pub reason: String,
}

impl fmt::Display for UnsupportedNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` ({}): {}", self.node, self.operator, self.reason)
    }
}

/// `path` is that of the file, if it is one.
#[cfg_attr(not(feature = "onnx"), allow(unused_variables))]
pub(crate) fn import(bytes: Bytes, path: Option<&Path>, options: &ImportOptions) -> Result<Model, Error> {
    match Format::of(&bytes)? {
        Format::Onnx if options.signature.is_some() => Err(Error::Invalid("an ONNX model has no signatures".into())),
        #[cfg(feature = "onnx")]
        Format::Onnx => settings::in_either_way(options, |options| {
            Conditions::import(|conditions| onnx::import(bytes.clone(), path, options, conditions))
        }),
        #[cfg(feature = "tflite")]
        Format::Tflite => settings::in_either_way(options, |options| {
            Conditions::import(|conditions| tflite::import(&bytes, options, conditions))
        }),
        #[allow(unreachable_patterns, reason = "it depends on the features")]
        format => Err(Error::FormatDisabled(format)),
    }
}
