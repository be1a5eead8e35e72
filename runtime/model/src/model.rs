//! A network that was read from a file.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use bamako::{Context, Network};
use bytes::Bytes;

use crate::{Error, Format, Graph, ImportOptions, Options, import};

/// A trained model, imported from TFLite or ONNX. The format is told by the content.
///
/// ```no_run
/// use bamako::Context;
/// use bamako_model::{Model, Options};
///
/// let model = Model::from_path("mobilenet.tflite")?;
/// let mut network = model.compile(&Context::new()?, &Options::default())?;
/// network.input(0)?.write(&[0f32; 224 * 224 * 3])?;
/// network.run()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Model {
    format: Format,
    graph: Graph,
    operators: BTreeMap<String, usize>,
    /// The names of the outputs that the source model gives in float64.
    pub(crate) float64_outputs: BTreeSet<String>,
}

impl Model {
    /// Imports a file. Dynamic dimensions become 1.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open(path, &ImportOptions::default())
    }

    /// Imports a file's contents. Dynamic dimensions become 1.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self, Error> {
        Self::parse(bytes, &ImportOptions::default())
    }

    /// Imports a file for the given inputs and outputs.
    pub fn open(path: impl AsRef<Path>, options: &ImportOptions) -> Result<Self, Error> {
        let path = path.as_ref();
        import::import(import::read_model(path)?, Some(path), options)
    }

    /// Imports a file's contents for the given inputs and outputs. There is no folder to read external data from.
    pub fn parse(bytes: impl Into<Vec<u8>>, options: &ImportOptions) -> Result<Self, Error> {
        import::import(Bytes::from(bytes.into()), None, options)
    }

    /// Fails if a file is unreadable, is no model, or is unsupported whatever its inputs are.
    ///
    /// Success promises nothing: what depends on the inputs' shapes or contents shows only in [`Model::open`].
    pub fn check(path: impl AsRef<Path>, options: &ImportOptions) -> Result<(), Error> {
        let is_final = |error: &Error| error.is_unsupported() || error.is_about_a_file();
        Self::open(path, options).err().filter(is_final).map_or(Ok(()), Err)
    }

    /// `operators` names each of the source model's nodes by its kind.
    pub(crate) fn new(format: Format, mut graph: Graph, operators: Vec<&str>) -> Result<Self, Error> {
        graph.finish()?;
        graph.check_memory()?;
        let mut counts = BTreeMap::new();
        operators.into_iter().for_each(|operator| *counts.entry(operator.into()).or_default() += 1);
        Ok(Self { format, graph, operators: counts, float64_outputs: BTreeSet::new() })
    }

    /// The format that it came from.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Its inputs, outputs and layers.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The same, for adding [an input stage](Graph::read_frames) or [a detection stage](Graph::find_boxes).
    pub fn graph_mut(&mut self) -> &mut Graph {
        &mut self.graph
    }

    /// The same, without a copy.
    pub fn into_graph(self) -> Graph {
        self.graph
    }

    /// Sets the seed of its random operators; see [`Graph::set_seed`].
    pub fn set_seed(&mut self, seed: u64) {
        self.graph.set_seed(seed);
    }

    /// The source model's operators in alphabetical order, each with its number of nodes.
    pub fn operators(&self) -> impl ExactSizeIterator<Item = (&str, usize)> {
        self.operators.iter().map(|(name, &count)| (name.as_str(), count))
    }

    /// Whether the source model gives the output of this name in float64. A network computes and stores it as `F32`.
    pub fn is_float64_output(&self, name: &str) -> bool {
        self.float64_outputs.contains(name)
    }

    /// What the importer had to assume, for people to read: dynamic dimensions, inputs that are compiled in, and float64
    /// that is computed in fp32.
    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.graph.notes.iter().map(String::as_str)
    }

    /// Compiles the model for a context's device, and loads it.
    pub fn compile(&self, context: &Context, options: &Options) -> Result<Network, Error> {
        self.graph.compile(context, options)
    }
}
