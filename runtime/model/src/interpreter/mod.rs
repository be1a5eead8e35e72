//! The `host` device: a graph as it was built, through each operator's reference.
//!
//! It shares no pass, fusion or memory plan with a device, which is what makes it an oracle for them. Each tensor gets
//! a buffer of its own, which is freed after its last use.

mod control;

use std::borrow::Cow;

use bamako::host_memory;
use bamako_core::{Shape, TensorInfo, plan::Findings};
use bamako_kernels::{Follows, Layer, Op, Operand, Value};

use crate::{
    Error, Graph, TensorId,
    graph::{Node, Source},
};

/// What [`Graph::run_on_host_with_shapes`] gives.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HostRun {
    /// The little-endian bytes of each output, in row-major order.
    pub outputs: Vec<Vec<u8>>,
    /// The shape of each output in this run.
    pub shapes: Vec<Shape>,
    /// A message if the run had more rows than `max_rows` allows, and so kept only the best.
    pub overflow: Option<String>,
}

impl Graph {
    /// Runs the graph on the CPU, with no pass applied. It is slow, and is what devices are checked against.
    ///
    /// Inputs and outputs are little-endian bytes in row-major order, at the present
    /// [dimensions](Graph::set_dimension). State is as in a first run.
    pub fn run_on_host(&self, inputs: &[&[u8]]) -> Result<Vec<Vec<u8>>, Error> {
        Ok(self.run_on_host_with_shapes(inputs)?.outputs)
    }

    /// The same with the outputs' shapes, for a model in which each run decides some.
    pub fn run_on_host_with_shapes(&self, inputs: &[&[u8]]) -> Result<HostRun, Error> {
        self.trace_on_host(inputs, &mut |_, _| {})
    }

    /// [`Graph::run_on_host`], showing each tensor to `observe` once it is computed.
    pub(crate) fn trace_on_host(
        &self,
        inputs: &[&[u8]],
        observe: &mut dyn FnMut(TensorId, Operand),
    ) -> Result<HostRun, Error> {
        let sizes = self.dimensions.first_values();
        let mut buffers = self.bind(inputs, &sizes)?;
        if let Some((_, message)) = self.dimensions.failures.iter().find(|(term, _)| term.value(&sizes) != 0) {
            return Err(bamako::Error::Size { message: message.clone() }.into());
        }
        let mut uses = self.uses();
        let (mut cursor, mut next) = (control::Cursor::new(self, &uses, &sizes), 0);
        while let Some(node) = self.nodes.get(next) {
            let index = next;
            next = if uses[index] > 0 { cursor.pass(index, &mut buffers)? } else { index + 1 };
            let Some(op) = node.op().filter(|_| uses[index] > 0) else { continue };
            // State starts as zeros. So does a check in a branch that did not run, whose value does not matter.
            for input in node.inputs() {
                if buffers[input.0].is_empty() {
                    buffers[input.0] = host_memory::zeroed(self.nodes[input.0].info.buffer_bytes())?.into();
                }
            }
            let result = self.evaluate(node, op, &buffers, &sizes)?;
            observe(TensorId(index), Operand::constant(present(node, &sizes), &result));
            buffers[index] = result.into();
            // The next turn of a loop reads them again.
            for input in node.inputs().iter().filter(|_| !cursor.is_in_loop()) {
                uses[input.0] -= 1;
                if uses[input.0] == 0 {
                    buffers[input.0] = Cow::default();
                }
            }
        }
        let bound = |id: TensorId| present(&self.nodes[id.0], &sizes).shape();
        let report = self
            .report
            .as_ref()
            .map(|report| self.packed_part(report.tensor, &buffers[report.tensor.0], bound(report.tensor)));
        let report = report.transpose()?;
        let mut run = HostRun { outputs: Vec::new(), shapes: Vec::new(), overflow: None };
        for (index, &(_, id)) in self.outputs.iter().enumerate() {
            let words = self.report.iter().flat_map(|report| report.words());
            let found = Findings::read(words, report.as_deref().unwrap_or_default(), index, bound(id));
            found.failure.map_or(Ok(()), |message| Err(bamako::Error::Size { message: message.into() }))?;
            run.outputs.push(self.packed_part(id, &buffers[id.0], found.shape)?);
            run.shapes.push(found.shape);
            run.overflow = found.overflow.map(String::from);
        }
        Ok(run)
    }

    /// The bytes of a node at its bounds. An operator that follows the lengths of its inputs sees only their present parts.
    fn evaluate(&self, node: &Node, op: &Op, buffers: &[Cow<[u8]>], sizes: &[i64]) -> Result<Vec<u8>, Error> {
        let mut result = host_memory::zeroed(node.info.packed_bytes())?;
        let follows = op.operator().follows() == Follows::Inputs;
        let operand = |id: &TensorId| {
            let input = &self.nodes[id.0];
            Operand::constant(if follows { present(input, sizes) } else { input.info }, &buffers[id.0])
        };
        let operands: Vec<_> = node.inputs().iter().map(operand).collect();
        let mut compute = || {
            let output = node.info.first_part(op.operator().infer(&operands)?.shape())?;
            Layer::new(op.operator(), &operands, output)?.evaluate(&mut result)
        };
        if present(node, sizes).elements() > 0 {
            compute().map_err(|cause| node.error(cause))?;
        }
        Ok(result)
    }

    /// A tensor's values from its buffer, as a row-major tensor of this shape.
    fn packed_part(&self, id: TensorId, buffer: &[u8], shape: Shape) -> Result<Vec<u8>, Error> {
        fitted(Operand::constant(self.nodes[id.0].info, buffer), shape)
    }

    /// How many operators [`Graph::run_on_host`] computes.
    pub fn host_steps(&self) -> usize {
        self.nodes.iter().zip(self.uses()).filter(|(node, uses)| node.op().is_some() && *uses > 0).count()
    }

    /// A buffer for each tensor, with the inputs and constants filled in.
    fn bind<'a>(&'a self, inputs: &[&'a [u8]], sizes: &[i64]) -> Result<Vec<Cow<'a, [u8]>>, Error> {
        if inputs.len() != self.inputs.len() {
            return Err(Error::Invalid(format!("the model takes {} inputs, not {}", self.inputs.len(), inputs.len())));
        }
        let initial = |node: &'a Node| match node.source {
            Source::Constant(ref data) => data[..].into(),
            Source::Sizes(first) => {
                let mut bytes = vec![0; node.info.packed_bytes()];
                for (index, term) in self.dimensions.words[first..][..node.info.elements()].iter().enumerate() {
                    Value::Int(term.value(sizes)).write(node.info.data_type(), &mut bytes, index);
                }
                bytes.into()
            }
            _ => Cow::default(),
        };
        let mut buffers: Vec<Cow<[u8]>> = self.nodes.iter().map(initial).collect();
        for (id, &bytes) in self.inputs.iter().zip(inputs) {
            let (name, info) = (&self.nodes[id.0].name, present(&self.nodes[id.0], sizes).contiguous()?);
            if bytes.len() != info.packed_bytes() {
                let (expected, given) = (info.packed_bytes(), bytes.len());
                return Err(Error::Invalid(format!(
                    "input `{name}` is {info} and takes {expected} bytes, not {given}"
                )));
            }
            let bounds = self.nodes[id.0].info.shape();
            buffers[id.0] = if info.shape() == bounds {
                bytes.into()
            } else {
                fitted(Operand::constant(info, bytes), bounds)?.into()
            };
        }
        self.check_compiled_inputs(inputs)?;
        Ok(buffers)
    }
}

/// The part of a node that is present where the graph's terms have these values.
fn present(node: &Node, sizes: &[i64]) -> TensorInfo {
    node.sized_info().present(sizes).with_lengths(Default::default())
}

/// A row-major tensor of this shape that starts as `source` does along each axis. The rest of it is zeros.
fn fitted(source: Operand, shape: Shape) -> Result<Vec<u8>, Error> {
    let info = TensorInfo::new(&shape, source.info.element())?;
    let mut bytes = host_memory::zeroed(info.packed_bytes())?;
    let common = Shape::collect(shape.iter().zip(source.info.shape().iter()).map(|(&a, &b)| a.min(b)))?;
    let (from, to) = (source.with_info(source.info.first_part(common)?), info.first_part(common)?);
    common
        .positions()
        .for_each(|position| from.get(&position).write(info.data_type(), &mut bytes, to.index(&position)));
    Ok(bytes)
}
