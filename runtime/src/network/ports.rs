//! Finding and binding a network's inputs and outputs.

use bamako_core::{Plan, Slot, TensorInfo, plan};

use super::{Input, Network, Output};
use crate::{Buffer, Context, Error, Result, Tensor, driver::Staging, pipeline::Pipeline};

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

pub(super) struct Port {
    pub name: String,
    pub info: TensorInfo,
    slot: Slot,
    /// The slot's size, all of which kernels may touch.
    bytes: usize,
    pub own: Buffer,
    pub bound: Option<Tensor>,
}

impl Port {
    pub fn new(port: &plan::Port, plan: &Plan, pipeline: &Pipeline) -> Self {
        let plan::Region { slot, info } = port.region;
        let bytes = plan.buffer(slot).map_or(0, |buffer| buffer.bytes);
        Self {
            name: port.name.into(),
            info,
            slot,
            bytes,
            own: pipeline.slots()[slot.index()].buffer.clone(),
            bound: None,
        }
    }

    fn bind(&mut self, pipeline: &mut Pipeline, tensor: Option<&Tensor>) -> Result<()> {
        let (buffer, offset) = match tensor {
            Some(tensor) => (tensor.buffer(), tensor.offset_from(&self.info)?),
            None => (&self.own, 0),
        };
        buffer.check_holds(&pipeline.context, offset + self.bytes)?;
        // SAFETY: just checked.
        unsafe { pipeline.bind(self.slot, buffer, offset) };
        self.bound = tensor.cloned();
        Ok(())
    }
}

pub(super) struct InputPort {
    pub port: Port,
    /// While one is on its way to the device, the next frame goes into the other.
    pub staging: Staging,
    pub spare: Option<Staging>,
}

impl InputPort {
    pub fn new(context: &Context, port: Port) -> Result<Self> {
        Ok(Self { staging: Staging::new(context.mapping_queue(), port.info.buffer_bytes())?, spare: None, port })
    }
}

impl Network {
    /// An input, by number or name. It keeps its values from run to run.
    pub fn input(&mut self, key: impl PortKey) -> Result<Input<'_>> {
        let index = key.find("input", &mut self.inputs().map(|(name, _)| name))?;
        Ok(Input { input: &mut self.inputs[index], context: &self.pipeline.context })
    }

    /// An output of the latest run, by number or name.
    pub fn output(&self, key: impl PortKey) -> Result<Output<'_>> {
        let index = key.find("output", &mut self.outputs().map(|(name, _)| name))?;
        Ok(Output { bound: self.outputs[index].bound.as_ref(), staged: &self.results[self.latest].0[index] })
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
    /// It must not overlap an input or another output.
    pub fn bind_output<'t>(&mut self, key: impl PortKey, tensor: impl Into<Option<&'t Tensor>>) -> Result<()> {
        let index = key.find("output", &mut self.outputs().map(|(name, _)| name))?;
        let (tensor, slot) = (tensor.into(), self.outputs[index].slot);
        // A model may list one tensor as several outputs.
        let mut same_slot = self.outputs.iter_mut().filter(|port| port.slot == slot);
        same_slot.try_for_each(|port| port.bind(&mut self.pipeline, tensor))
    }
}
