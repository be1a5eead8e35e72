//! Writing inputs and reading outputs.

use bamako_core::{Shape, TensorInfo};

use super::{ports::InputPort, results::Results};
use crate::{
    Buffer, Context, Result, Tensor, Value,
    driver::{HoldsMemory, Staging},
    error::check_length,
    memory::packing::{check_values, unpack},
};

/// An input of a [`Network`](super::Network).
pub struct Input<'a> {
    pub(super) input: &'a mut InputPort,
    pub(super) context: &'a Context,
}

impl Input<'_> {
    /// Its name in the model.
    pub fn name(&self) -> &str {
        &self.input.port.name
    }

    /// Its shape and type.
    pub fn info(&self) -> &TensorInfo {
        &self.input.port.info
    }

    /// Its little-endian bytes, if an operator needed them while compiling. It starts with these, and writing any others
    /// fails with [`Error::CompiledInput`](crate::Error::CompiledInput). So does a run while it is bound to others.
    pub fn compiled_values(&self) -> Option<&[u8]> {
        self.input.compiled.as_ref().map(|compiled| &compiled.values[..])
    }

    /// Sets all its values, in row-major order. Runs that are already queued keep theirs.
    pub fn write<T: Value>(&mut self, values: &[T]) -> Result<()> {
        check_values(self.info(), values)?;
        self.write_bytes(bytemuck::cast_slice(values))
    }

    /// Sets all its values from little-endian bytes.
    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let InputPort { port, staging, spare, compiled } = &mut *self.input;
        check_length(port.info.packed_bytes(), bytes.len(), "bytes")?;
        compiled.as_ref().map_or(Ok(()), |compiled| compiled.check(port, bytes))?;
        if let Some(tensor) = &port.bound {
            return tensor.write_bytes(bytes);
        }
        // Behind a run that is still queued, only a staged copy can wait its turn without the host.
        if port.moves_directly && port.own.tracked.is_idle() {
            return port.own.write_directly(bytes);
        }
        if !staging.is_idle() {
            let new = || Staging::new(self.context.mapping_queue(), port.info.buffer_bytes());
            *spare = Some(std::mem::replace(staging, spare.take().map_or_else(new, Ok)?));
        }
        unpack(&port.info, bytes, staging.bytes()?);
        let queue = self.context.scheduler().queue();
        port.own.tracked.write_with(&queue, || staging.upload(&queue, port.own.memory(), 0).map(|()| None))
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
        Ok(self.results.findings(self.index, self.info().shape())?.shape)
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
        let (shape, mut part) = (self.shape()?, *whole);
        for axis in (0..shape.rank()).filter(|&axis| shape[axis] < whole.shape()[axis]) {
            part = part.narrowed(axis, 0..shape[axis])?;
        }
        Ok(part)
    }
}

/// How much of a slice to fill. A slice of the wrong length counts whole, so that the error tells its length.
fn used_length(present: usize, given: usize, bound: usize) -> usize {
    if (present..=bound).contains(&given) { present } else { given }
}
