//! The graph that a provider is asked about.

use std::ptr;

use bamako_model::source::{SourceNode, SourceTensor};
use bamako_plugin::{Error, Result};

use super::{Host, text};
use crate::abi::*;

#[derive(Clone, Copy)]
pub struct Graph<'a>(&'a Host, *const OrtGraph);

#[derive(Clone, Copy)]
pub struct Node<'a>(&'a Host, *const OrtNode);

/// A named value between nodes, which is usually a tensor.
#[derive(Clone, Copy)]
pub struct ValueInfo<'a>(&'a Host, *const OrtValueInfo);

impl<'a> Graph<'a> {
    /// # Safety
    /// `graph` is valid for `'a`. Its nodes and values then are too, which the other methods in this file rely on.
    pub unsafe fn new(host: &'a Host, graph: *const OrtGraph) -> Self {
        Self(host, graph)
    }

    /// Each comes after those whose results it reads.
    pub fn nodes(self) -> Result<Vec<Node<'a>>> {
        let Self(host @ Host { api, .. }, graph) = self;
        // SAFETY: the graph is valid.
        let nodes = unsafe { host.list((api.Graph_GetNumNodes, api.Graph_GetNodes), graph) }?;
        Ok(nodes.into_iter().map(|node| Node(host, node)).collect())
    }

    /// Whether it is the body of a loop or a branch. Release 1.23 names no parent, so there a body shows only if it
    /// reads a value from outside.
    pub fn is_nested(self) -> Result<bool> {
        // SAFETY: the graph is valid.
        let mut is_nested = !unsafe { self.0.get(self.0.api.Graph_GetParentNode, self.1) }?.is_null();
        for node in self.nodes()? {
            for input in node.inputs()?.into_iter().flatten() {
                is_nested |= input.flag(self.0.api.ValueInfo_IsFromOuterScope)?;
            }
        }
        Ok(is_nested)
    }

    /// The version of the standard operators, if the model uses any.
    pub fn opset(self) -> Result<Option<i64>> {
        let Self(host @ Host { api, .. }, graph) = self;
        // SAFETY: the graph is valid, both vectors have room for all sets, and the domains are the graph's C strings.
        unsafe {
            let count = host.get(api.Graph_GetNumOperatorSets, graph)?;
            let (mut domains, mut versions) = (vec![ptr::null(); count], vec![0; count]);
            host.check((api.Graph_GetOperatorSets)(graph, domains.as_mut_ptr(), versions.as_mut_ptr(), count))?;
            let standard = domains.into_iter().position(|domain| matches!(&*text(domain), "" | "ai.onnx"));
            Ok(standard.map(|index| versions[index]))
        }
    }

    /// Asks for these nodes to become one. Its inputs will not include the constants, so the host can free them.
    ///
    /// # Safety
    /// `support` came with the graph.
    pub unsafe fn fuse(self, nodes: impl Iterator<Item = Node<'a>>, support: *mut OrtEpGraphSupportInfo) -> Result<()> {
        let nodes: Vec<_> = nodes.map(|node| node.1).collect();
        let options = OrtNodeFusionOptions {
            ort_version_supported: API_VERSION,
            drop_constant_initializers: true,
            later_fields: [0; 32],
        };
        let add = self.0.ep_api.EpGraphSupportInfo_AddNodesToFuse;
        // SAFETY: the caller's promise; the host copies the list and the options.
        unsafe { self.0.check(add(support, nodes.as_ptr(), nodes.len(), &options)) }
    }
}

impl<'a> Node<'a> {
    /// # Safety
    /// `node` is valid for `'a`.
    pub unsafe fn new(host: &'a Host, node: *const OrtNode) -> Self {
        Self(host, node)
    }

    /// One that is left out is `None`.
    pub fn inputs(self) -> Result<Vec<Option<ValueInfo<'a>>>> {
        self.values((self.0.api.Node_GetNumInputs, self.0.api.Node_GetInputs))
    }

    pub fn outputs(self) -> Result<Vec<Option<ValueInfo<'a>>>> {
        self.values((self.0.api.Node_GetNumOutputs, self.0.api.Node_GetOutputs))
    }

    /// What the graphs within it read from outside.
    pub fn captured(self) -> Result<Vec<Option<ValueInfo<'a>>>> {
        self.values((self.0.api.Node_GetNumImplicitInputs, self.0.api.Node_GetImplicitInputs))
    }

    /// All of it but its inputs and outputs.
    pub fn describe(self) -> Result<SourceNode> {
        let Self(host @ Host { api, .. }, node) = self;
        // SAFETY: the node is valid, and so are its attributes.
        unsafe {
            let mut source = SourceNode::new(&host.text(api.Node_GetOperatorType, node)?, &[], &[]);
            source.name = host.text(api.Node_GetName, node)?;
            source.domain = host.text(api.Node_GetDomain, node)?;
            for attribute in host.list((api.Node_GetNumAttributes, api.Node_GetAttributes), node)? {
                match host.attribute(attribute) {
                    Ok(attribute) => source.attributes.push(attribute),
                    Err(error) => source.obstacle = Some(error.to_string()),
                }
            }
            let owner = host.text(api.Node_GetEpName, node)?;
            if !owner.is_empty() {
                source.obstacle = Some(format!("{owner} has taken it"));
            }
            Ok(source)
        }
    }

    fn values(
        self,
        functions: (super::Getter<OrtNode, usize>, super::Lister<OrtNode, *const OrtValueInfo>),
    ) -> Result<Vec<Option<ValueInfo<'a>>>> {
        // SAFETY: the node is valid, and the callers pair each list with its count.
        let values = unsafe { self.0.list(functions, self.1) }?;
        Ok(values.into_iter().map(|value| (!value.is_null()).then_some(ValueInfo(self.0, value))).collect())
    }
}

impl ValueInfo<'_> {
    pub fn name(self) -> Result<String> {
        // SAFETY: the value is valid.
        unsafe { self.0.text(self.0.api.GetValueInfoName, self.1) }
    }

    /// Whether each run must give it.
    pub fn is_graph_input(self) -> Result<bool> {
        self.flag(self.0.api.ValueInfo_IsRequiredGraphInput)
    }

    pub fn is_graph_output(self) -> Result<bool> {
        self.flag(self.0.api.ValueInfo_IsGraphOutput)
    }

    /// A constant's data is copied. Anything but a tensor has the type 0.
    pub fn describe(self) -> Result<SourceTensor> {
        let name = self.name()?;
        let described = match self.flag(self.0.api.ValueInfo_IsConstantInitializer)? {
            true => self.constant(),
            // The host fails for a value whose type it could not infer.
            false => Ok(self.declared().ok().flatten().unwrap_or_default()),
        };
        let mut tensor = described.unwrap_or_else(|error| {
            let mut unreadable = SourceTensor::default();
            unreadable.obstacle = Some(format!("`{name}` cannot be read: {error}"));
            unreadable
        });
        tensor.name = name;
        Ok(tensor)
    }

    fn constant(self) -> Result<SourceTensor> {
        // SAFETY: the value is valid, and so is its initializer, which the graph owns.
        unsafe {
            let value = self.0.get(self.0.api.ValueInfo_GetInitializerValue, self.1)?;
            if value.is_null() { Err(Error::Host("it has no data".into())) } else { self.0.constant(value) }
        }
    }

    fn declared(self) -> Result<Option<SourceTensor>> {
        let Self(host @ Host { api, .. }, value) = self;
        // SAFETY: the value is valid, and owns its type.
        unsafe {
            let kind = host.get(api.GetValueInfoTypeInfo, value)?;
            if kind.is_null() || host.get(api.GetOnnxTypeFromTypeInfo, kind)? != ONNX_TYPE_TENSOR {
                return Ok(None);
            }
            host.declared(host.get(api.CastTypeInfoToTensorInfo, kind)?).map(Some)
        }
    }

    fn flag(self, getter: super::Getter<OrtValueInfo, bool>) -> Result<bool> {
        // SAFETY: the value is valid.
        unsafe { self.0.get(getter, self.1) }
    }
}
