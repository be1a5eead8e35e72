//! Finding and binding a network's inputs, outputs and state.

use bamako::{
    PortKey, TensorInfo,
    backend::find_port,
    core::plan::{self, Region},
};

use super::Network;
use crate::{Result, Tensor, pipeline::Pipeline};

pub(super) struct Port {
    name: String,
    region: Region,
    own: Tensor,
    /// The application's tensor, if one stands in for `own`.
    bound: Option<Tensor>,
}

/// An input whose values were needed while compiling. The launches have those built in, so any others are refused.
pub(super) struct CompiledInput {
    index: usize,
    values: Vec<u8>,
    /// Room for the present values, so that checking them allocates nothing.
    present: Vec<u8>,
}

impl Port {
    pub fn new(port: &plan::Port, own: Tensor) -> Self {
        Self { name: port.name.into(), region: port.region, own, bound: None }
    }

    fn tensor(&self) -> &Tensor {
        self.bound.as_ref().unwrap_or(&self.own)
    }

    fn bind(&mut self, pipeline: &mut Pipeline, tensor: Option<&Tensor>) -> Result<()> {
        pipeline.slots.bind(&self.region, tensor.unwrap_or(&self.own))?;
        self.bound = tensor.cloned();
        Ok(())
    }
}

impl CompiledInput {
    /// Writes the values too, since other operators may read them at run time.
    pub fn new(compiled: plan::CompiledInput, inputs: &[Port]) -> Result<Self> {
        inputs[compiled.index].own.write_bytes(compiled.values)?;
        Ok(Self { index: compiled.index, values: compiled.values.into(), present: compiled.values.into() })
    }
}

fn find(ports: &[Port], key: impl PortKey, what: &'static str) -> Result<usize> {
    Ok(find_port(key, what, ports.iter().map(|port| &*port.name))?)
}

fn described(ports: &[Port]) -> impl ExactSizeIterator<Item = (&str, &TensorInfo)> {
    ports.iter().map(|port| (&*port.name, &port.region.info))
}

impl Network {
    /// The name and description of each input, in the model's order.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = (&str, &TensorInfo)> {
        described(&self.inputs)
    }

    /// The same for the outputs.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = (&str, &TensorInfo)> {
        described(&self.outputs)
    }

    /// The same for the tensors that pass from one run to the next.
    pub fn states(&self) -> impl ExactSizeIterator<Item = (&str, &TensorInfo)> {
        described(&self.states)
    }

    /// The tensor that runs read as an input, by its number or name.
    pub fn input(&self, key: impl PortKey) -> Result<&Tensor> {
        Ok(self.inputs[find(&self.inputs, key, "input")?].tensor())
    }

    /// The tensor that runs write as an output.
    pub fn output(&self, key: impl PortKey) -> Result<&Tensor> {
        Ok(self.outputs[find(&self.outputs, key, "output")?].tensor())
    }

    /// The tensor that holds a state.
    pub fn state(&self, key: impl PortKey) -> Result<&Tensor> {
        Ok(self.states[find(&self.states, key, "state")?].tensor())
    }

    /// Makes the following runs read this tensor in place, or with `None` the network's own again.
    ///
    /// It must match the input, and may start any multiple of 16 bytes into its buffer.
    pub fn bind_input<'t>(&mut self, key: impl PortKey, tensor: impl Into<Option<&'t Tensor>>) -> Result<()> {
        let index = find(&self.inputs, key, "input")?;
        self.inputs[index].bind(&mut self.pipeline, tensor.into())
    }

    /// The same for an output. When a run starts, it must not overlap an input or another output.
    pub fn bind_output<'t>(&mut self, key: impl PortKey, tensor: impl Into<Option<&'t Tensor>>) -> Result<()> {
        let index = find(&self.outputs, key, "output")?;
        self.outputs[index].bind(&mut self.pipeline, tensor.into())
    }

    pub(super) fn check_ports(&mut self) -> Result<()> {
        for (index, output) in self.outputs.iter().enumerate() {
            let mut others = self.outputs[..index].iter().chain(&self.inputs).chain(&self.states);
            if others.any(|other| other.tensor().overlaps(output.tensor())) {
                return Err(bamako::Error::Overlap.into());
            }
        }
        for CompiledInput { index, values, present } in &mut self.compiled_inputs {
            self.inputs[*index].tensor().read_bytes(present)?;
            if present != values {
                return Err(bamako::Error::CompiledInput { input: self.inputs[*index].name.clone() }.into());
            }
        }
        Ok(())
    }
}
