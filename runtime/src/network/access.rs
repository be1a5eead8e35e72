//! Writing inputs and reading outputs.

use bamako_core::{Shape, TensorInfo};

use super::{dimensions::Dimensions, ports::InputPort, results::Results};
use crate::{Buffer, Context, Result, Tensor, Value, error::check_length, memory::packing::check_values};

/// An input of a [`Network`](super::Network).
pub struct Input<'a> {
    pub(super) input: &'a mut InputPort,
    pub(super) context: &'a Context,
    pub(super) dimensions: &'a mut Dimensions,
    pub(super) size_values: &'a mut [i64],
}

impl Input<'_> {
    /// Its name in the model.
    pub fn name(&self) -> &str {
        &self.input.port.name
    }

    /// Its shape and type. An axis that may change from run to run has its bound here.
    pub fn info(&self) -> &TensorInfo {
        &self.input.port.info
    }

    /// Its little-endian bytes, if an operator needed them while compiling. It starts with these, and writing any others
    /// fails with [`Error::CompiledInput`](crate::Error::CompiledInput). So does a run while it is bound to others.
    pub fn compiled_values(&self) -> Option<&[u8]> {
        self.input.compiled.as_ref().map(|compiled| &compiled.values[..])
    }

    /// Its present shape, which differs from that of [`info`](Self::info) only if it has [dimensions](super::Network::dimensions).
    pub fn shape(&self) -> Shape {
        self.input.port.present(self.size_values).shape()
    }

    /// Sets the dimensions that are its axes, for the runs that follow. Other inputs may share them, and must then be
    /// written again too. A size past its bound is an [`Error::Size`](crate::Error::Size).
    ///
    /// An axis that is computed from dimensions, or that belongs to state, is not set by this. So set all shapes before
    /// writing an input that has one.
    ///
    /// ```no_run
    /// # fn embed(network: &mut bamako::Network, tokens: &[i64]) -> bamako::Result<()> {
    /// network.input("input_ids")?.set_shape(&[1, tokens.len()])?.write(tokens)?;
    /// network.run()
    /// # }
    /// ```
    pub fn set_shape(&mut self, shape: &[usize]) -> Result<&mut Self> {
        let port = &self.input.port;
        self.dimensions.set_shape(&port.name, &port.sized_info(), shape, false, self.size_values)?;
        Ok(self)
    }

    /// Sets all its values, in row-major order of its present shape. Runs that are already queued keep theirs.
    pub fn write<T: Value>(&mut self, values: &[T]) -> Result<()> {
        check_values(&self.input.port.present(self.size_values), values)?;
        self.write_bytes(bytemuck::cast_slice(values))
    }

    /// The same from little-endian bytes.
    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let InputPort { port, compiled, .. } = &*self.input;
        let present = port.present(self.size_values);
        check_length(present.packed_bytes(), bytes.len(), "bytes")?;
        compiled.as_ref().map_or(Ok(()), |compiled| compiled.check(port, bytes))?;
        match &port.bound {
            Some(tensor) if present == port.info => tensor.write_bytes(bytes),
            Some(tensor) => {
                Tensor::in_buffer(tensor.buffer(), tensor.info().first_part(present.shape())?)?.write_bytes(bytes)
            }
            None => self.input.write(self.context, present, bytes),
        }
    }
}

/// An output of a [`Network`](super::Network) or a [`Job`](super::Job).
pub struct Output<'a> {
    pub(super) results: &'a Results,
    pub(super) index: usize,
    pub(super) source: Source<'a>,
}

/// Where an output's values are.
pub(super) enum Source<'a> {
    Staging,
    /// The network's own buffer.
    Own(&'a Buffer),
    Bound(&'a Tensor),
}

impl<'a> Output<'a> {
    pub(super) fn staged(results: &'a Results, index: usize) -> Self {
        Self { results, index, source: Source::Staging }
    }

    /// Its name in the model.
    pub fn name(&self) -> &'a str {
        &self.results.outputs()[self.index].name
    }

    /// Its shape and type. An axis whose length each run decides has its bound here.
    pub fn info(&self) -> &'a TensorInfo {
        &self.results.outputs()[self.index].info
    }

    /// Its shape in this run, which it waits for if the run decides any size.
    pub fn shape(&self) -> Result<Shape> {
        Ok(self.results.findings(self.index, self.results.outputs()[self.index].largest_shape())?.shape)
    }

    /// Gets all its values, in row-major order.
    ///
    /// If the run decides its [shape](Self::shape), the slice may have any length from that shape's up to the bound's.
    /// The values then come first, and the rest is left alone.
    pub fn read<T: Value>(&self, values: &mut [T]) -> Result<()> {
        let used = used_length(self.shape()?.elements(), values.len(), self.info().elements());
        check_values(&self.present(self.info())?, &values[..used])?;
        self.read_bytes(bytemuck::cast_slice_mut(values))
    }

    /// The same as little-endian bytes.
    pub fn read_bytes(&self, bytes: &mut [u8]) -> Result<()> {
        let present = self.present(self.info())?;
        let used = used_length(present.packed_bytes(), bytes.len(), self.info().packed_bytes());
        check_length(present.packed_bytes(), used, "bytes")?;
        self.read_part(&present, &mut bytes[..used])
    }

    /// Gets all its values in a new vector.
    pub fn to_vec<T: Value>(&self) -> Result<Vec<T>> {
        let mut values = vec![T::default(); self.shape()?.elements()];
        self.read(&mut values).map(|()| values)
    }

    /// Reads a part that starts at its first element.
    pub(super) fn read_part(&self, part: &TensorInfo, bytes: &mut [u8]) -> Result<()> {
        match self.source {
            Source::Staging => self.results.outputs()[self.index].read(part, bytes),
            Source::Own(buffer) => buffer.read_directly(bytes),
            Source::Bound(tensor) if part == self.info() => tensor.read_bytes(bytes),
            Source::Bound(tensor) => {
                Tensor::in_buffer(tensor.buffer(), self.present(tensor.info())?)?.read_bytes(bytes)
            }
        }
    }

    /// The part of a tensor at the bound that this run has filled.
    fn present(&self, whole: &TensorInfo) -> Result<TensorInfo> {
        Ok(whole.first_part(self.shape()?)?)
    }
}

/// How much of a slice to fill. A slice of the wrong length counts whole, so that the error tells its length.
fn used_length(present: usize, given: usize, bound: usize) -> usize {
    if (present..=bound).contains(&given) { present } else { given }
}
