//! Tensors that stay on the device from one run to the next.

use bamako_core::{Shape, TensorInfo, plan::BufferKind};

use super::{Network, PortKey, dimensions::Dimensions, ports::Port};
use crate::{Buffer, Error, Result, Tensor, Value};

/// One state tensor of a [`Network`], as the next run will find it.
pub struct State<'a> {
    port: &'a Port,
    buffer: Buffer,
    dimensions: &'a mut Dimensions,
    size_values: &'a mut [i64],
}

impl State<'_> {
    /// Its name in the model.
    pub fn name(&self) -> &str {
        &self.port.name
    }

    /// Its type, and the largest shape that it has room for.
    pub fn info(&self) -> &TensorInfo {
        &self.port.info
    }

    /// Its present shape.
    pub fn shape(&self) -> Shape {
        self.port.present(self.size_values).shape()
    }

    /// Sets its shape, and so that of the state tensors that share its dimensions. Write all of those afterwards.
    pub fn set_shape(&mut self, shape: &[usize]) -> Result<&mut Self> {
        self.dimensions.set_shape(&self.port.name, &self.port.sized_info(), shape, true, self.size_values)?;
        Ok(self)
    }

    /// Its present part, in the network's own memory.
    pub fn tensor(&self) -> Result<Tensor> {
        Tensor::in_buffer(&self.buffer, self.port.present(self.size_values))
    }

    /// Waits for the queued runs, and gets its values in row-major order.
    pub fn read<T: Value>(&self, values: &mut [T]) -> Result<()> {
        self.tensor()?.read(values)
    }

    /// Waits for the queued runs, and sets its values in row-major order.
    pub fn write<T: Value>(&mut self, values: &[T]) -> Result<()> {
        self.tensor()?.write(values)
    }
}

/// The whole state of one stream of a [`Network`], such as one conversation or one microphone, while it is put aside.
///
/// ```no_run
/// # fn serve(network: &mut bamako::Network) -> bamako::Result<()> {
/// let mut second = network.new_stream()?;
/// network.run()?; // A step of the first stream.
/// network.swap_stream(&mut second)?;
/// network.run()?; // A step of the second, while `second` holds the first.
/// network.swap_stream(&mut second)
/// # }
/// ```
#[derive(Debug)]
pub struct Stream {
    buffers: Vec<Buffer>,
    /// Of the dimensions that belong to state.
    sizes: Vec<usize>,
}

impl Network {
    /// The name and description of each tensor that passes from one run to the next.
    pub fn states(&self) -> impl ExactSizeIterator<Item = (&str, &TensorInfo)> {
        self.states.iter().map(|state| (&*state.name, &state.info))
    }

    /// A state tensor, by number or name.
    pub fn state(&mut self, key: impl PortKey) -> Result<State<'_>> {
        let index = key.find("state", &mut self.states().map(|(name, _)| name))?;
        let port = &self.states[index];
        let buffer = self.pipeline.kernels().place(port.slot)?.0.clone();
        Ok(State { port, buffer, dimensions: &mut self.dimensions, size_values: &mut self.pipeline.size_values })
    }

    /// Makes the state what it was after loading: zeros, and empty where it grows. It does not wait for queued runs.
    pub fn reset_state(&mut self) -> Result<()> {
        self.pipeline.fill(BufferKind::State, 0, &self.context().scheduler().queue())?;
        self.dimensions.empty_state();
        self.dimensions.evaluate(&mut self.pipeline.size_values);
        Ok(())
    }

    /// Allocates the state for one more stream, as it is after loading. Streams share everything else.
    pub fn new_stream(&self) -> Result<Stream> {
        let buffer = |slot| Buffer::zeroed(self.context(), self.pipeline.kernels().slot_bytes(slot));
        let buffers = self.pipeline.slots(BufferKind::State).map(buffer).collect::<Result<_>>()?;
        Ok(Stream { buffers, sizes: self.dimensions.of_state().map(|_| 0).collect() })
    }

    /// Exchanges the network's state with that of `stream`, for the runs that follow. Nothing is copied or allocated.
    pub fn swap_stream(&mut self, stream: &mut Stream) -> Result<()> {
        let sizes = self.pipeline.slots(BufferKind::State).map(|slot| self.pipeline.kernels().slot_bytes(slot));
        let fits = sizes.eq(stream.buffers.iter().map(Buffer::bytes))
            && stream.sizes.len() == self.dimensions.of_state().count();
        if !fits {
            return Err(Error::not_found("place for the stream of", "another network"));
        }
        self.pipeline.swap_buffers(BufferKind::State, &mut stream.buffers)?;
        self.dimensions.swap_state(&mut stream.sizes);
        self.dimensions.evaluate(&mut self.pipeline.size_values);
        Ok(())
    }
}
