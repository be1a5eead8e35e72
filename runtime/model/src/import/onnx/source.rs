//! Presents a [`SourceGraph`] to the mappings as if it had been decoded from a file.

use std::collections::BTreeSet;

use bamako_core::Element;

use super::{Importer, Value, attributes::Kind, invalid, proto, tensors, unsupported};
use crate::{
    Error, Graph, ImportOptions, TensorId,
    import::{
        conditions::Conditions,
        source::{Attribute, Mapper, SourceGraph, SourceNode, SourceTensor, Subset},
    },
};

pub(in crate::import) fn with_mapper<T>(
    source: &SourceGraph,
    subset: &Subset,
    walk: impl FnOnce(&mut dyn Mapper) -> T,
) -> T {
    let touched: BTreeSet<_> = source.tensors_of(subset.nodes).collect();
    let constants = touched.into_iter().map(|tensor| &source.tensors[tensor]).filter(|tensor| tensor.is_constant());
    let decoded = proto::Graph {
        node: subset.nodes.iter().map(|&index| node(source, &source.nodes[index])).collect(),
        initializer: constants.map(constant).collect(),
        ..proto::Graph::default()
    };
    let outputs: Vec<_> = subset.outputs.iter().map(|&output| &*source.tensors[output].name).collect();
    let (options, conditions) = (ImportOptions::default(), Conditions::default());
    let mut importer = Importer::new(source.opset, None, &options, &conditions, source.constant_bytes(subset.nodes));
    importer.declare_weights(&decoded);
    importer.declare_consumers(decoded.node.iter(), &outputs);
    walk(&mut OnnxMapper { source, positions: subset.nodes, nodes: &decoded.node, importer })
}

struct OnnxMapper<'m> {
    source: &'m SourceGraph,
    /// The index in `source` of each of `nodes`.
    positions: &'m [usize],
    nodes: &'m [proto::Node],
    importer: Importer<'m>,
}

impl<'m> OnnxMapper<'m> {
    fn name(&self, tensor: usize) -> &'m str {
        &self.source.tensors[tensor].name
    }

    /// A file's importer computes float64 in fp32 and says so. Here the host can do better.
    fn refuse_float64(&self, tensor: usize) -> Result<(), Error> {
        match self.source.tensors[tensor].type_code {
            tensors::DOUBLE => Err(unsupported("float64 would be computed in fp32")),
            _ => Ok(()),
        }
    }
}

impl Mapper for OnnxMapper<'_> {
    fn graph(&mut self) -> &mut Graph {
        &mut self.importer.graph
    }

    fn element(&self, tensor: usize) -> Result<Element, Error> {
        self.refuse_float64(tensor)?;
        match self.source.tensors[tensor].type_code {
            0 => Err(unsupported(format!("`{}` is not a tensor of a known type", self.name(tensor)))),
            code => Ok(tensors::data_type(code)?.into()),
        }
    }

    fn define(&mut self, tensor: usize, value: TensorId) {
        self.importer.values.insert(self.name(tensor), Value::Tensor(value));
    }

    fn add(&mut self, position: usize) -> Result<(), Error> {
        self.source.tensors_of(&self.positions[position..=position]).try_for_each(|it| self.refuse_float64(it))?;
        // No tensor is ever marked as hidden here, so the node is either added or fails.
        self.importer.add_node(&self.nodes[position]).map(drop)
    }

    fn peek(&self, tensor: usize) -> Option<TensorId> {
        let value = match *self.importer.values.get(self.name(tensor))? {
            Value::Tensor(value) => value,
            Value::Dequantized(quantized, _) => quantized.integers,
            Value::Stored(_) | Value::Unknown(_) => return None,
        };
        Some(value).filter(|value| !self.importer.structures.contains_key(value))
    }

    fn result(&mut self, tensor: usize) -> Result<TensorId, Error> {
        let result = self.importer.tensor(self.name(tensor))?.ok_or_else(|| invalid("nothing computes it"))?;
        self.importer.require_tensors(&[result], "as an output").map(|()| result)
    }
}

fn node(source: &SourceGraph, node: &SourceNode) -> proto::Node {
    let name = |tensor: &Option<usize>| tensor.map(|tensor| source.tensors[tensor].name.clone()).unwrap_or_default();
    proto::Node {
        input: node.inputs.iter().map(name).collect(),
        output: node.outputs.iter().map(name).collect(),
        name: node.name.clone(),
        op_type: node.operator.clone(),
        attribute: node.attributes.iter().map(|(name, value)| attribute(name, value.clone())).collect(),
        domain: node.domain.clone(),
        overload: String::new(),
    }
}

fn attribute(name: &str, value: Attribute) -> proto::Attribute {
    let of = |kind: Kind| proto::Attribute { name: name.into(), kind: kind as i32, ..proto::Attribute::default() };
    match value {
        Attribute::Float(f) => proto::Attribute { f, ..of(Kind::Float) },
        Attribute::Int(i) => proto::Attribute { i, ..of(Kind::Int) },
        Attribute::Text(s) => proto::Attribute { s, ..of(Kind::Text) },
        Attribute::Tensor(tensor) => proto::Attribute { t: Some(constant(&tensor).into()), ..of(Kind::Tensor) },
        Attribute::Floats(floats) => proto::Attribute { floats, ..of(Kind::Floats) },
        Attribute::Ints(ints) => proto::Attribute { ints, ..of(Kind::Ints) },
        Attribute::Texts(strings) => proto::Attribute { strings, ..of(Kind::Texts) },
    }
}

fn constant(tensor: &SourceTensor) -> proto::Tensor {
    proto::Tensor::from(proto::TensorFields {
        dims: tensor.shape.iter().map(|&extent| extent as i64).collect(),
        data_type: tensor.type_code,
        name: tensor.name.clone(),
        raw_data: tensor.data.clone().unwrap_or_default(),
        ..proto::TensorFields::default()
    })
}
