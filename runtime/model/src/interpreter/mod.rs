//! The `host` device: a graph as it was built, through each operator's reference.
//!
//! It shares no pass, fusion or memory plan with a device, which is what makes it an oracle for them. Each tensor gets
//! a buffer of its own, which is freed after its last use.

mod control;

use std::borrow::Cow;

use bamako::host_memory;
use bamako_core::{Shape, plan::Findings};
use bamako_kernels::{Layer, Operand, View};

use crate::{Error, Graph, TensorId, graph::Source};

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
    /// Inputs and outputs are little-endian bytes in row-major order.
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
        let mut buffers = self.bind(inputs)?;
        let mut uses = self.uses();
        let (mut cursor, mut next) = (control::Cursor::new(self, &uses), 0);
        while let Some(node) = self.nodes.get(next) {
            let index = next;
            next = if uses[index] > 0 { cursor.pass(index, &mut buffers)? } else { index + 1 };
            let Some(op) = node.op().filter(|_| uses[index] > 0) else { continue };
            let operand = |id: &TensorId| Operand::constant(self.nodes[id.0].info, &buffers[id.0]);
            let operands: Vec<_> = node.inputs().iter().map(operand).collect();
            let mut result = host_memory::zeroed(node.info.packed_bytes())?;
            let layer = Layer::new(op.operator(), &operands, node.info);
            layer.and_then(|layer| layer.evaluate(&mut result)).map_err(|cause| node.error(cause))?;
            observe(TensorId(index), Operand::constant(node.info, &result));
            buffers[index] = result.into();
            // The next turn of a loop reads them again.
            for input in node.inputs().iter().filter(|_| !cursor.is_in_loop()) {
                uses[input.0] -= 1;
                if uses[input.0] == 0 {
                    buffers[input.0] = Cow::default();
                }
            }
        }
        let bound = |id: TensorId| self.nodes[id.0].info.shape();
        let report = self.report.as_ref().map(|report| self.packed(report.tensor, &buffers[report.tensor.0]));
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

    /// A tensor's values in row-major order with no gaps, from its buffer.
    fn packed(&self, id: TensorId, buffer: &[u8]) -> Result<Vec<u8>, Error> {
        self.packed_part(id, buffer, self.nodes[id.0].info.shape())
    }

    /// The same for the part of this shape at its start.
    fn packed_part(&self, id: TensorId, buffer: &[u8], shape: Shape) -> Result<Vec<u8>, Error> {
        let node = &self.nodes[id.0];
        let part = (0..shape.rank()).try_fold(node.info, |part, axis| part.narrowed(axis, 0..shape[axis]))?;
        let (info, copy) = (part.contiguous()?, View::Broadcast(shape));
        let (source, mut bytes) = ([Operand::constant(part, buffer)], host_memory::zeroed(info.packed_bytes())?);
        Layer::new(&copy, &source, info)
            .and_then(|layer| layer.evaluate(&mut bytes))
            .map_err(|cause| node.error(cause))?;
        Ok(bytes)
    }

    /// How many operators [`Graph::run_on_host`] computes.
    pub fn host_steps(&self) -> usize {
        self.nodes.iter().zip(self.uses()).filter(|(node, uses)| node.op().is_some() && *uses > 0).count()
    }

    /// A buffer for each tensor, with the inputs and constants filled in.
    fn bind<'a>(&'a self, inputs: &[&'a [u8]]) -> Result<Vec<Cow<'a, [u8]>>, Error> {
        if inputs.len() != self.inputs.len() {
            return Err(Error::Invalid(format!("the model takes {} inputs, not {}", self.inputs.len(), inputs.len())));
        }
        let initial =
            |source: &'a Source| if let Source::Constant(data) = source { data[..].into() } else { Cow::default() };
        let mut buffers: Vec<Cow<[u8]>> = self.nodes.iter().map(|node| initial(&node.source)).collect();
        for (id, &bytes) in self.inputs.iter().zip(inputs) {
            let (name, info) = (&self.nodes[id.0].name, self.nodes[id.0].info);
            if bytes.len() != info.packed_bytes() {
                let (expected, given) = (info.packed_bytes(), bytes.len());
                return Err(Error::Invalid(format!(
                    "input `{name}` is {info} and takes {expected} bytes, not {given}"
                )));
            }
            buffers[id.0] = bytes.into();
        }
        self.check_compiled_inputs(inputs)?;
        Ok(buffers)
    }
}
