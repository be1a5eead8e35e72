//! Finding and binding a network's inputs and outputs.

use bamako_core::{Shape, Slot, TensorInfo, plan, size::Lengths};

use super::{Input, Network, Output, access::Source, compiled::CompiledValues};
use crate::{
    Buffer, Context, Error, Result, Tensor,
    driver::{HoldsMemory, Staging},
    memory::{
        moves_directly,
        packing::{intersect, unpack},
    },
    pipeline::Pipeline,
};

/// Names an input or output: a `usize` for its number in the model's order, or a `&str` for its name.
pub trait PortKey: sealed::Find {}

impl PortKey for usize {}

impl PortKey for &str {}

mod sealed {
    pub trait Find {
        fn find(&self, what: &'static str, names: &mut dyn Iterator<Item = &str>) -> crate::Result<usize>;
    }
}

impl sealed::Find for usize {
    fn find(&self, what: &'static str, names: &mut dyn Iterator<Item = &str>) -> Result<usize> {
        names.nth(*self).map(|_| *self).ok_or_else(|| Error::not_found(what, self))
    }
}

impl sealed::Find for &str {
    fn find(&self, what: &'static str, mut names: &mut dyn Iterator<Item = &str>) -> Result<usize> {
        Iterator::position(&mut names, |name| name == *self).ok_or_else(|| Error::not_found(what, self))
    }
}

/// The number of the input or output (`what`) that `key` means, among those with these names.
pub fn find_port<'a>(key: impl PortKey, what: &'static str, names: impl Iterator<Item = &'a str>) -> Result<usize> {
    key.find(what, &mut { names })
}

pub(super) struct Port {
    pub name: String,
    pub info: TensorInfo,
    /// The terms that are the present lengths of its axes.
    pub lengths: Lengths,
    pub slot: Slot,
    pub own: Buffer,
    pub bound: Option<Tensor>,
    /// Whether its values are better moved without staging.
    pub moves_directly: bool,
    /// Whether it is an output that the latest run left in `own`, to be read from there.
    pub holds_result: bool,
    /// Whether it has been bound since the last run.
    is_newly_bound: bool,
}

impl Port {
    pub fn new(port: &plan::Port, pipeline: &Pipeline) -> Result<Self> {
        let plan::Region { slot, info } = port.region;
        let own = pipeline.kernels().place(slot)?.0.clone();
        if own.memory().is_kernel_only {
            pipeline.context.cl().prepare_copy_kernel()?;
        }
        let (name, moves_directly) = (port.name.into(), moves_directly(&pipeline.context, &info, &own));
        Ok(Self {
            name,
            info,
            lengths: Lengths::FIXED,
            slot,
            own,
            bound: None,
            moves_directly,
            holds_result: false,
            is_newly_bound: false,
        })
    }

    pub fn sized_info(&self) -> TensorInfo {
        self.info.with_lengths(self.lengths)
    }

    /// The part of it that is present where the plan's terms have these values.
    pub fn present(&self, size_values: &[i64]) -> TensorInfo {
        self.sized_info().present(size_values).with_lengths(Lengths::FIXED)
    }

    /// The buffer and the offset that binding `tensor` would give its slot.
    fn place_for<'a>(&'a self, tensor: Option<&'a Tensor>) -> Result<(&'a Buffer, usize)> {
        tensor.map_or(Ok((&self.own, 0)), |tensor| Ok((tensor.buffer(), tensor.offset_from(&self.info)?)))
    }

    fn bind(&mut self, pipeline: &mut Pipeline, tensor: Option<&Tensor>) -> Result<()> {
        let (buffer, offset) = self.place_for(tensor)?;
        pipeline.bind(self.slot, buffer, offset)?;
        (self.bound, self.is_newly_bound) = (tensor.cloned(), true);
        Ok(())
    }
}

pub(super) struct InputPort {
    pub port: Port,
    /// While one is on its way to the device, the next frame goes into the other.
    pub staging: Staging,
    pub spare: Option<Staging>,
    pub compiled: Option<CompiledValues>,
    /// The shape in which it was last written.
    pub written: Option<Shape>,
}

impl InputPort {
    pub fn new(context: &Context, port: Port) -> Result<Self> {
        Ok(Self {
            staging: Staging::new(context.mapping_queue(), port.info.buffer_bytes())?,
            spare: None,
            compiled: None,
            written: None,
            port,
        })
    }

    /// Sets a part of its own buffer that starts at its first element.
    pub fn write(&mut self, context: &Context, part: TensorInfo, bytes: &[u8]) -> Result<()> {
        let Self { port, staging, spare, written, .. } = self;
        *written = Some(part.shape());
        // Behind a run that is still queued, only a staged copy can wait its turn without the host.
        if port.moves_directly && part == port.info && port.own.tracked.is_idle() {
            return port.own.write_directly(bytes);
        }
        if !staging.is_idle() {
            let new = || Staging::new(context.mapping_queue(), port.info.buffer_bytes());
            *spare = Some(std::mem::replace(staging, spare.take().map_or_else(new, Ok)?));
        }
        unpack(&part, bytes, staging.bytes()?);
        let queue = context.scheduler().queue();
        let (memory, used) = (port.own.memory(), part.buffer_bytes());
        port.own.tracked.write_with(&queue, || staging.upload_first(used, &queue, memory, 0).map(|()| None))
    }
}

impl Network {
    /// An input, by number or name. It keeps its values from run to run.
    pub fn input(&mut self, key: impl PortKey) -> Result<Input<'_>> {
        let index = key.find("input", &mut self.inputs().map(|(name, _)| name))?;
        let Pipeline { context, size_values, .. } = &mut self.pipeline;
        Ok(Input { input: &mut self.inputs[index], context, dimensions: &mut self.dimensions, size_values })
    }

    /// An output of the latest run, by number or name.
    pub fn output(&self, key: impl PortKey) -> Result<Output<'_>> {
        let index = key.find("output", &mut self.outputs().map(|(name, _)| name))?;
        let port = &self.outputs[index];
        let source = match &port.bound {
            Some(tensor) => Source::Bound(tensor),
            None if port.holds_result => Source::Own(&port.own),
            None => Source::Staging,
        };
        Ok(Output { results: &self.results[self.latest], index, source })
    }

    /// Makes the following runs read an input from `tensor`, such as an imported camera frame, or with `None` from the
    /// network's own memory again. Nothing is copied, allocated or compiled.
    ///
    /// The tensor must have the input's shape, type and strides, and start a multiple of 16 bytes into its buffer.
    pub fn bind_input<'t>(&mut self, key: impl PortKey, tensor: impl Into<Option<&'t Tensor>>) -> Result<()> {
        let index = key.find("input", &mut self.inputs().map(|(name, _)| name))?;
        self.inputs[index].port.bind(&mut self.pipeline, tensor.into())
    }

    /// Makes the following runs write an output to `tensor`, under the rules of [`bind_input`](Self::bind_input).
    ///
    /// It must not overlap an input or another output. If it overlaps one that has been bound since the last run, this
    /// fails with [`Error::Overlap`]. An older binding may be about to change, as when two tensors swap places, so that
    /// overlap is an error of the next run if it is still there.
    pub fn bind_output<'t>(&mut self, key: impl PortKey, tensor: impl Into<Option<&'t Tensor>>) -> Result<()> {
        let index = key.find("output", &mut self.outputs().map(|(name, _)| name))?;
        let (tensor, slot) = (tensor.into(), self.outputs[index].slot);
        let place = self.outputs[index].place_for(tensor)?;
        self.check_apart(slot, place, &mut self.ports().filter(|port| port.is_newly_bound))?;
        // A model may list one tensor as several outputs.
        let mut same_slot = self.outputs.iter_mut().filter(|port| port.slot == slot);
        same_slot.try_for_each(|port| port.bind(&mut self.pipeline, tensor))
    }

    /// Checks the sizes and the bindings that have changed, and readies the bound inputs for a run.
    pub(super) fn prepare_bindings(&mut self) -> Result<()> {
        self.prepare_sizes()?;
        if self.ports().any(|port| port.is_newly_bound) {
            for output in &self.outputs {
                self.check_apart(output.slot, self.pipeline.kernels().place(output.slot)?, &mut self.ports())?;
            }
            let inputs = self.inputs.iter_mut().map(|input| &mut input.port);
            inputs.chain(&mut self.outputs).for_each(|port| port.is_newly_bound = false);
        }
        for InputPort { port, compiled, .. } in &mut self.inputs {
            compiled.as_mut().map_or(Ok(()), |compiled| compiled.check_binding(port))?;
        }
        let mut bound = self.inputs.iter().filter_map(|input| input.port.bound.as_ref());
        bound.try_for_each(|tensor| tensor.buffer().tracked.mark_end_of_write())
    }

    fn ports(&self) -> impl Iterator<Item = &Port> {
        self.inputs.iter().map(|input| &input.port).chain(&self.outputs)
    }

    /// Fails if an output's slot, at this place, would share a byte with any of `others`.
    fn check_apart(
        &self,
        slot: Slot,
        (buffer, offset): (&Buffer, usize),
        others: &mut dyn Iterator<Item = &Port>,
    ) -> Result<()> {
        let kernels = self.pipeline.kernels();
        let bytes = |slot: Slot, start: usize| start..start + kernels.slot_bytes(slot);
        for other in others.filter(|other| other.slot != slot) {
            let (other_buffer, other_offset) = kernels.place(other.slot)?;
            if buffer.is(other_buffer) && intersect(&bytes(slot, offset), &bytes(other.slot, other_offset)) {
                return Err(Error::Overlap);
            }
        }
        Ok(())
    }
}
