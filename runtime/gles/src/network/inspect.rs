//! Looking inside a run, to find a wrong or slow layer.

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use bamako::core::plan::BufferKind;

use super::Network;
use crate::{Result, Tensor};

/// What one layer has just computed.
#[derive(Debug)]
#[non_exhaustive]
pub struct LayerOutput<'a> {
    /// The names of the source model's nodes that the layer computes, joined by ` + `.
    pub layer: &'a str,
    /// The kind of operator.
    pub operator: &'a str,
    /// The tensor's name in the source model.
    pub name: &'a str,
    /// The tensor, in the network's own memory, which later layers reuse. Writing to it changes what they see.
    pub tensor: Tensor,
}

impl Network {
    /// Runs the network a layer at a time, and shows each layer's result to `inspect`, which can end the run early.
    /// No other member of its memory group may run meanwhile.
    pub fn run_layers<B>(&mut self, mut inspect: impl FnMut(LayerOutput) -> ControlFlow<B>) -> Result<ControlFlow<B>> {
        self.check_ports()?;
        let mut done = 0;
        for end in &self.layers {
            self.pipeline.enqueue(std::mem::replace(&mut done, end.steps)..end.steps)?;
            let Some(region) = &end.region else { continue };
            let (label, tensor) = (&self.pipeline.steps[done - 1].label, self.pipeline.slots.tensor_at(region)?);
            let output = LayerOutput { layer: &label.name, operator: &label.operator, name: &end.name, tensor };
            if let ControlFlow::Break(reason) = inspect(output) {
                return Ok(ControlFlow::Break(reason));
            }
        }
        self.context().scheduler().sync().map(ControlFlow::Continue)
    }

    /// Sets every byte of the arena. With `0xff`, which makes every float NaN, a run shows whether any shader lets
    /// memory that it did not write reach a result.
    pub fn fill_arena(&mut self, value: u8) -> Result<()> {
        self.pipeline.slots.fill(BufferKind::Arena, value)
    }

    /// Runs the steps on the present inputs, and gives each run's time without transfers. That is by the device's clock
    /// if the driver has one, and otherwise by the host's.
    #[doc(hidden)] // For the command.
    pub fn time_on_device(&mut self, runs: usize) -> Result<Vec<Duration>> {
        let context = self.context().clone();
        let (gl, steps) = (context.0.driver.enter()?, 0..self.pipeline.steps.len());
        let time_one_run = |_| {
            let start = Instant::now();
            let on_device = context.scheduler().time(&gl, || self.pipeline.enqueue(steps.clone()))?;
            Ok(on_device.unwrap_or_else(|| start.elapsed()))
        };
        (0..runs).map(time_one_run).collect()
    }
}
