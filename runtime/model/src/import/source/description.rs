//! The plain data that describes another runtime's graph.

use bytes::Bytes;

use crate::Format;

/// A graph of ONNX's or TFLite's operators. Its nodes name their tensors by index.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceGraph {
    pub(super) format: Format,
    pub(in crate::import) opset: i64,
    /// Its inputs, constants and results. In ONNX, each needs a name of its own.
    pub tensors: Vec<SourceTensor>,
    /// Its operators.
    pub nodes: Vec<SourceNode>,
}

impl SourceGraph {
    /// An empty graph for this version of ONNX's standard operators.
    pub fn onnx(opset: i64) -> Self {
        Self { format: Format::Onnx, opset, tensors: Vec::new(), nodes: Vec::new() }
    }

    /// An empty graph for TFLite's operators.
    pub fn tflite() -> Self {
        Self { format: Format::Tflite, ..Self::onnx(0) }
    }
}

/// A tensor as its graph declares it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SourceTensor {
    /// Its name in the model.
    pub name: String,
    /// The number that the format's files give to its type.
    pub type_code: i32,
    /// Its extents. A free axis has a possible one.
    pub shape: Vec<usize>,
    /// The axes whose extents the model leaves open.
    pub free_axes: Vec<usize>,
    /// Whether it leaves even the rank open.
    pub has_free_rank: bool,
    /// TFLite's quantization: one scale, or one for each index of the quantized axis.
    pub scales: Vec<f32>,
    /// The zero points that go with the scales.
    pub zero_points: Vec<i64>,
    /// The axis along which several scales run.
    pub quantized_axis: i32,
    /// Why no node that touches it can be taken, such as a way of storing it that this struct cannot describe.
    pub obstacle: Option<String>,
    pub(in crate::import) data: Option<Bytes>,
}

impl SourceTensor {
    /// A tensor with fixed extents that is not quantized.
    pub fn new(name: &str, type_code: i32, shape: &[usize]) -> Self {
        Self { name: name.into(), type_code, shape: shape.into(), ..Self::default() }
    }

    /// Makes it a constant with these little-endian bytes, which are not copied.
    pub fn with_data(self, data: impl AsRef<[u8]> + Send + 'static) -> Self {
        Self { data: Some(Bytes::from_owner(data)), ..self }
    }

    /// Whether it has data.
    pub fn is_constant(&self) -> bool {
        self.data.is_some()
    }
}

/// An operator with its settings.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SourceNode {
    /// Its name in the model. Without one, it goes by that of its first result.
    pub name: String,
    /// The operator's name in its format, such as `Conv` or `CONV_2D`, or a custom operator's code.
    pub operator: String,
    /// The domain of an ONNX operator, which is empty for the standard ones.
    pub domain: String,
    /// The tensors that it reads. An optional one that is left out is `None`.
    pub inputs: Vec<Option<usize>>,
    /// The same for those that it gives.
    pub outputs: Vec<Option<usize>>,
    /// An ONNX node's attributes.
    pub attributes: Vec<(String, Attribute)>,
    /// A built-in TFLite operator's options: a flatbuffer whose root is their table in the schema. An operator that has
    /// options is refused without them.
    pub options: Vec<u8>,
    /// The options of a custom TFLite operator, which this marks as one.
    pub custom_options: Option<Vec<u8>>,
    /// Why it cannot be taken, such as a setting that this struct cannot describe.
    pub obstacle: Option<String>,
}

impl SourceNode {
    /// A node with no settings.
    pub fn new(operator: &str, inputs: &[Option<usize>], outputs: &[Option<usize>]) -> Self {
        Self { operator: operator.into(), inputs: inputs.into(), outputs: outputs.into(), ..Self::default() }
    }

    /// The name of the built-in TFLite operator with this code.
    #[cfg(feature = "tflite")]
    pub fn tflite_operator(code: i32) -> String {
        crate::import::tflite::operator_name(code)
    }

    /// The inputs that are not left out.
    pub fn read(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().copied().flatten()
    }

    /// The outputs that are not left out.
    pub fn results(&self) -> impl Iterator<Item = usize> {
        self.outputs.iter().copied().flatten()
    }
}

impl SourceGraph {
    /// What messages call the node with this index: its name, or else its first result's.
    pub fn label(&self, node: usize) -> &str {
        let Some(node) = self.nodes.get(node) else { return "" };
        let results = node.results().filter_map(|tensor| Some(&self.tensors.get(tensor)?.name));
        std::iter::once(&node.name).chain(results).find(|name| !name.is_empty()).unwrap_or(&node.operator)
    }
}

/// The value of an ONNX attribute.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Attribute {
    /// One float.
    Float(f32),
    /// One integer.
    Int(i64),
    /// One string.
    Text(Vec<u8>),
    /// A constant.
    Tensor(SourceTensor),
    /// A list of floats.
    Floats(Vec<f32>),
    /// A list of integers.
    Ints(Vec<i64>),
    /// A list of strings.
    Texts(Vec<Vec<u8>>),
}
