//! A model's own functions. Each call is replaced by a copy of the function's nodes before the walk starts.

use std::collections::HashMap;

use super::{
    is_standard, operators, order,
    proto::{Attribute, Function, Graph, Node, damaged},
};
use crate::Error;

/// The memory that the copies may take in all, since a few nested calls can ask for any amount.
const MAX_COPIED_BYTES: usize = 96 << 20;
/// Calls within calls. A graph within a node counts as three, as it does in a file.
const MAX_DEPTH: usize = 64;

pub fn inline(graph: &mut Graph, functions: &[Function]) -> Result<(), Error> {
    let is_needed =
        |function: &&Function| !(is_standard(&function.domain) && operators::find(&function.name).is_some());
    let functions =
        functions.iter().filter(is_needed).map(|it| ([&*it.domain, &*it.name, &*it.overload], it)).collect();
    Inliner { functions, calls: 0, copied_bytes: 0 }.graph(graph, 0)
}

struct Inliner<'m> {
    /// By domain, name and overload.
    functions: HashMap<[&'m str; 3], &'m Function>,
    calls: usize,
    copied_bytes: usize,
}

/// What the names within a function mean in one call.
struct Scope<'a> {
    /// The caller's names for the function's inputs and outputs.
    arguments: HashMap<&'a str, &'a str>,
    /// Goes before any other name.
    prefix: String,
    /// The caller's attributes, or else the function's defaults.
    attributes: HashMap<&'a str, &'a Attribute>,
}

impl Inliner<'_> {
    fn graph(&mut self, graph: &mut Graph, depth: usize) -> Result<(), Error> {
        if self.functions.is_empty() {
            return Ok(());
        }
        let nodes = std::mem::take(&mut graph.node);
        nodes.into_iter().try_for_each(|node| self.add(node, &mut graph.node, depth))
    }

    /// Appends a node, or the nodes that it stands for.
    fn add(&mut self, mut node: Node, nodes: &mut Vec<Node>, depth: usize) -> Result<(), Error> {
        if depth > MAX_DEPTH {
            return Err(damaged("its functions call themselves, or are nested too deeply"));
        }
        let Some(&function) = self.functions.get(&[&*node.domain, &*node.op_type, &*node.overload]) else {
            let mut graphs = node.attribute.iter_mut().filter_map(|attribute| attribute.g.as_deref_mut());
            graphs.try_for_each(|graph| self.graph(graph, depth + 3))?;
            nodes.push(node);
            return Ok(());
        };
        if node.input.len() > function.input.len() || node.output.len() > function.output.len() {
            return Err(damaged(format!("a call has more inputs or outputs than the function `{}`", function.name)));
        }
        self.calls += 1;
        self.charge(size_of::<Node>() * (1 + function.input.len() + function.attribute_proto.len()))?;
        let given = node.input.iter().map(String::as_str).chain(std::iter::repeat(""));
        let attributes = function.attribute_proto.iter().chain(&node.attribute);
        let mut scope = Scope {
            arguments: function.input.iter().map(String::as_str).zip(given).collect(),
            prefix: format!("{}#{}/", order::label(&node), self.calls),
            attributes: attributes.map(|attribute| (&*attribute.name, attribute)).collect(),
        };
        for (inner, outer) in function.output.iter().zip(&node.output).filter(|(_, outer)| !outer.is_empty()) {
            // An input or another output may be handed on as it is.
            let known = *scope.arguments.entry(inner).or_insert(outer);
            if known != outer {
                let (input, output) = (vec![self.joined("", known)?], vec![outer.clone()]);
                nodes.push(Node { input, output, op_type: "Identity".into(), ..Node::default() });
            }
        }
        for inner in &function.node {
            self.charge(footprint(inner))?;
            let mut copy = inner.clone();
            self.bind(&mut copy, &scope)?;
            self.add(copy, nodes, depth + 1)?;
        }
        Ok(())
    }

    /// Gives a copy of a function's node the names and the attributes of one call.
    fn bind(&mut self, node: &mut Node, scope: &Scope) -> Result<(), Error> {
        if !node.name.is_empty() {
            node.name = self.joined(&scope.prefix, &node.name)?;
        }
        node.input.iter_mut().chain(&mut node.output).try_for_each(|name| self.rename(name, scope))?;
        for mut attribute in std::mem::take(&mut node.attribute) {
            if !attribute.reference.is_empty() {
                // Without a value, the operator's own default holds.
                let Some(&given) = scope.attributes.get(&*attribute.reference) else { continue };
                self.charge(attribute_footprint(given))?;
                attribute = Attribute { name: attribute.name, ..given.clone() };
            } else if let Some(graph) = attribute.g.as_deref_mut() {
                let values = graph.input.iter_mut().chain(&mut graph.output).chain(&mut graph.value_info);
                let stored = graph.initializer.iter_mut().map(|tensor| tensor.name_mut());
                values.map(|value| &mut value.name).chain(stored).try_for_each(|name| self.rename(name, scope))?;
                graph.node.iter_mut().try_for_each(|inner| self.bind(inner, scope))?;
            }
            node.attribute.push(attribute);
        }
        Ok(())
    }

    fn rename(&mut self, name: &mut String, scope: &Scope) -> Result<(), Error> {
        *name = match scope.arguments.get(&**name) {
            _ if name.is_empty() => return Ok(()),
            Some(outer) => self.joined("", outer)?,
            None => self.joined(&scope.prefix, name)?,
        };
        Ok(())
    }

    fn joined(&mut self, prefix: &str, name: &str) -> Result<String, Error> {
        self.charge(prefix.len() + name.len()).map(|()| [prefix, name].concat())
    }

    fn charge(&mut self, bytes: usize) -> Result<(), Error> {
        self.copied_bytes = self.copied_bytes.saturating_add(bytes);
        if self.copied_bytes > MAX_COPIED_BYTES { Err(Error::Limit("inlined functions")) } else { Ok(()) }
    }
}

/// About the memory that a copy of a node takes. Weights are shared, not copied.
fn footprint(node: &Node) -> usize {
    let names =
        [&node.name, &node.op_type, &node.domain, &node.overload].into_iter().chain(&node.input).chain(&node.output);
    let text: usize = names.map(|name| size_of::<String>() + name.len()).sum();
    size_of::<Node>() + text + node.attribute.iter().map(attribute_footprint).sum::<usize>()
}

fn attribute_footprint(attribute: &Attribute) -> usize {
    let Attribute { name, reference, s, floats, ints, strings, .. } = attribute;
    let texts: usize = strings.iter().map(|text| size_of::<String>() + text.len()).sum();
    let own = size_of::<Attribute>() + name.len() + reference.len() + s.len() + 8 * (floats.len() + ints.len()) + texts;
    let graph = attribute.g.as_deref().map_or(0, |graph| {
        let values = graph.input.iter().chain(&graph.output).chain(&graph.value_info);
        // An empty message takes two bytes in a file, and many more in memory.
        let declared: usize = values.map(|value| 32 * (2 + prost::Message::encoded_len(value))).sum();
        let stored: usize = graph.initializer.iter().map(|tensor| tensor.footprint()).sum();
        size_of::<Graph>() + declared + stored + graph.node.iter().map(footprint).sum::<usize>()
    });
    own + graph + attribute.t.as_ref().map_or(0, |tensor| tensor.footprint())
}
