//! The fields of `onnx.proto` that the importer reads. Weights are slices of the file, not copies.
//!
//! prost allocates as it decodes, with no limit. So a first pass over the wire format adds up what the messages will
//! take in memory, and refuses a file that asks for too much or nests too deeply.

use bamako::host_memory;
use bytes::{Buf, Bytes};
use prost::{
    Message,
    encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field},
};

pub use super::listed::Tensor;
use crate::{Error, Format};

/// The memory that a file's structure may take once it is decoded; about 100,000 nodes.
const MAX_STRUCTURE_BYTES: usize = 96 << 20;
/// How many times their size the decoded messages may take, with vectors that double and the importer's tables of them.
const GROWTH: usize = 4;
/// Messages within messages. A graph within a node takes three levels.
const MAX_NESTING: usize = 64;

#[derive(Message)]
pub struct Model {
    #[prost(message, optional, tag = "7")]
    pub graph: Option<Graph>,
    #[prost(message, repeated, tag = "8")]
    pub opset_import: Vec<OperatorSet>,
    #[prost(message, repeated, tag = "25")]
    pub functions: Vec<Function>,
}

#[derive(Message)]
pub struct Function {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, repeated, tag = "4")]
    pub input: Vec<String>,
    #[prost(string, repeated, tag = "5")]
    pub output: Vec<String>,
    #[prost(message, repeated, tag = "7")]
    pub node: Vec<Node>,
    #[prost(message, repeated, tag = "9")]
    pub opset_import: Vec<OperatorSet>,
    #[prost(string, tag = "10")]
    pub domain: String,
    /// The attributes that have defaults.
    #[prost(message, repeated, tag = "11")]
    pub attribute_proto: Vec<Attribute>,
    #[prost(string, tag = "13")]
    pub overload: String,
}

#[derive(Clone, Message)]
pub struct OperatorSet {
    #[prost(string, tag = "1")]
    pub domain: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

#[derive(Clone, Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub node: Vec<Node>,
    #[prost(message, repeated, tag = "5")]
    pub initializer: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    pub output: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "13")]
    pub value_info: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "15")]
    pub sparse_initializer: Vec<()>,
}

#[derive(Clone, Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    pub input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub output: Vec<String>,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(string, tag = "4")]
    pub op_type: String,
    #[prost(message, repeated, tag = "5")]
    pub attribute: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
    #[prost(string, tag = "8")]
    pub overload: String,
}

#[derive(Clone, Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(float, tag = "2")]
    pub f: f32,
    #[prost(int64, tag = "3")]
    pub i: i64,
    #[prost(bytes = "vec", tag = "4")]
    pub s: Vec<u8>,
    #[prost(message, optional, boxed, tag = "5")]
    pub t: Option<Box<Tensor>>,
    #[prost(message, optional, boxed, tag = "6")]
    pub g: Option<Box<Graph>>,
    #[prost(float, repeated, tag = "7")]
    pub floats: Vec<f32>,
    #[prost(int64, repeated, tag = "8")]
    pub ints: Vec<i64>,
    #[prost(bytes = "vec", repeated, tag = "9")]
    pub strings: Vec<Vec<u8>>,
    #[prost(int32, tag = "20")]
    pub kind: i32,
    /// Within a function, the attribute of the call that gives this one its value.
    #[prost(string, tag = "21")]
    pub reference: String,
}

/// All of a [`Tensor`] but its lists of values.
#[derive(Clone, Message)]
pub struct TensorFields {
    #[prost(int64, repeated, tag = "1")]
    pub dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "bytes", tag = "9")]
    pub raw_data: Bytes,
    #[prost(message, repeated, tag = "13")]
    pub external_data: Vec<Entry>,
    #[prost(int32, tag = "14")]
    pub data_location: i32,
}

#[derive(Clone, Message)]
pub struct Entry {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Clone, Message)]
pub struct ValueInfo {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub kind: Option<Type>,
}

#[derive(Clone, Message)]
pub struct Type {
    #[prost(message, optional, tag = "1")]
    pub tensor_type: Option<TensorType>,
}

#[derive(Clone, Message)]
pub struct TensorType {
    #[prost(int32, tag = "1")]
    pub elem_type: i32,
    #[prost(message, optional, tag = "2")]
    pub shape: Option<Dimensions>,
}

#[derive(Clone, Message)]
pub struct Dimensions {
    #[prost(message, repeated, tag = "1")]
    pub dim: Vec<Dimension>,
}

#[derive(Clone, Message)]
pub struct Dimension {
    #[prost(int64, optional, tag = "1")]
    pub value: Option<i64>,
    #[prost(bytes = "bytes", tag = "2")]
    pub name: Bytes,
}

pub fn decode(bytes: Bytes) -> Result<Model, Error> {
    let mut size = DecodedSize::default();
    check_decoded_size(&bytes, MessageKind::Model, 0, &mut size).map_err(damaged)?;
    host_memory::check_room(size.structure.saturating_add(size.copied).saturating_mul(GROWTH))?;
    Model::decode(bytes).map_err(damaged)
}

pub fn damaged(cause: impl ToString) -> Error {
    Error::Damaged { format: Format::Onnx, cause: cause.to_string() }
}

#[derive(Clone, Copy)]
enum MessageKind {
    Model,
    Function,
    Graph,
    Node,
    Attribute,
    Tensor,
    ValueInfo,
    Type,
    TensorType,
    Dimensions,
}

#[derive(Default)]
struct DecodedSize {
    structure: usize,
    /// The bytes of the file that are copied, such as names and lists.
    copied: usize,
}

/// Adds to `total` what decoding will allocate: an empty message takes two bytes in a file, and many in memory.
fn check_decoded_size(
    mut bytes: &[u8],
    part: MessageKind,
    depth: usize,
    total: &mut DecodedSize,
) -> Result<(), Box<dyn std::error::Error>> {
    if depth > MAX_NESTING {
        return Err("its graphs are nested too deeply".into());
    }
    while !bytes.is_empty() {
        let (tag, wire_type) = decode_key(&mut bytes)?;
        if wire_type != WireType::LengthDelimited {
            skip_field(wire_type, tag, &mut bytes, DecodeContext::default())?;
            total.copied = total.copied.saturating_add(size_of::<i64>());
            continue;
        }
        let length = usize::try_from(decode_varint(&mut bytes)?)?;
        let field = bytes.get(..length).ok_or("a field reaches past the end")?;
        bytes.advance(length);
        let (size, inner) = match (part, tag) {
            (MessageKind::Model, 7) | (MessageKind::Attribute, 6) => (size_of::<Graph>(), Some(MessageKind::Graph)),
            (MessageKind::Model, 25) => (size_of::<Function>(), Some(MessageKind::Function)),
            (MessageKind::Graph, 1) | (MessageKind::Function, 7) => (size_of::<Node>(), Some(MessageKind::Node)),
            (MessageKind::Graph, 5) | (MessageKind::Attribute, 5) => (size_of::<Tensor>(), Some(MessageKind::Tensor)),
            (MessageKind::Graph, 11..=13) => (size_of::<ValueInfo>(), Some(MessageKind::ValueInfo)),
            (MessageKind::Node, 5) | (MessageKind::Function, 11) => {
                (size_of::<Attribute>(), Some(MessageKind::Attribute))
            }
            (MessageKind::ValueInfo, 2) => (0, Some(MessageKind::Type)),
            (MessageKind::Type, 1) => (0, Some(MessageKind::TensorType)),
            (MessageKind::TensorType, 2) => (0, Some(MessageKind::Dimensions)),
            _ => (size_of::<Entry>(), None),
        };
        total.structure += size;
        if total.structure > MAX_STRUCTURE_BYTES {
            return Err("it has more nodes, tensors and attributes than the limit".into());
        }
        let is_copied = inner.is_none()
            && matches!(
                part,
                MessageKind::Function | MessageKind::Node | MessageKind::Attribute | MessageKind::ValueInfo
            );
        total.copied = total.copied.saturating_add(if is_copied { length } else { 0 });
        inner.map_or(Ok(()), |inner| check_decoded_size(field, inner, depth + 1, total))?;
    }
    Ok(())
}
