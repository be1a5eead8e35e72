//! What verifying needs of a network, so that it works on every back end.

use std::ops::ControlFlow;

use bamako::{Network, Tensor};
use bamako_core::{Shape, TensorInfo};

use crate::{Error, Graph};

/// A network that can be compared with the host.
pub trait Subject {
    /// The seed of its random operators, if it has any.
    fn seed(&self) -> Option<u64>;

    /// Gives it the state, the sizes and the inputs of the graph's run on the host.
    fn start_as_on_host(&mut self, graph: &Graph, inputs: &[&[u8]]) -> Result<(), Error>;

    /// Runs it.
    fn run_whole(&mut self) -> Result<(), Error>;

    /// Runs it a layer at a time, until `inspect` fails.
    fn run_by_layers(&mut self, inspect: &mut dyn FnMut(LayerResult) -> Result<(), Error>) -> Result<(), Error>;

    /// The shape and the bytes of an output of the latest run.
    fn result(&mut self, index: usize) -> Result<(Shape, Vec<u8>), Error>;
}

type ReadPart<'a> = dyn Fn(TensorInfo, &mut [u8]) -> Result<(), Error> + 'a;
type WritePart<'a> = dyn Fn(TensorInfo, &[u8]) -> Result<(), Error> + 'a;

/// What one layer has just computed.
pub struct LayerResult<'a> {
    /// The names of the layer, of its operator and of its tensor.
    pub names: [&'a str; 3],
    /// The tensor, at its bounds.
    pub info: TensorInfo,
    /// Copies a part of it to the host, in row-major order.
    pub read: &'a ReadPart<'a>,
    /// Copies a part of it from there.
    pub write: &'a WritePart<'a>,
}

impl Subject for Network {
    fn seed(&self) -> Option<u64> {
        self.seed()
    }

    fn start_as_on_host(&mut self, graph: &Graph, inputs: &[&[u8]]) -> Result<(), Error> {
        self.reset_state()?;
        graph.dimensions().try_for_each(|dimension| self.set_dimension(dimension.name, dimension.size))?;
        Ok(inputs.iter().enumerate().try_for_each(|(index, bytes)| self.input(index)?.write_bytes(bytes))?)
    }

    fn run_whole(&mut self) -> Result<(), Error> {
        Ok(self.run()?)
    }

    fn run_by_layers(&mut self, inspect: &mut dyn FnMut(LayerResult) -> Result<(), Error>) -> Result<(), Error> {
        let flow = self.run_layers(|layer| {
            let part = |info| Tensor::in_buffer(layer.tensor.buffer(), info);
            let outcome = inspect(LayerResult {
                names: [layer.layer, layer.operator, layer.name],
                info: *layer.tensor.info(),
                read: &|info, bytes| Ok(part(info)?.read_bytes(bytes)?),
                write: &|info, bytes| Ok(part(info)?.write_bytes(bytes)?),
            });
            outcome.map_or_else(ControlFlow::Break, ControlFlow::Continue)
        })?;
        flow.break_value().map_or(Ok(()), Err)
    }

    fn result(&mut self, index: usize) -> Result<(Shape, Vec<u8>), Error> {
        let output = self.output(index)?;
        let shape = output.shape()?;
        let mut bytes = vec![0; shape.elements() * output.info().data_type().size()];
        output.read_bytes(&mut bytes)?;
        Ok((shape, bytes))
    }
}
