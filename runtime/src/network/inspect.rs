//! Looking inside a run, to find a wrong layer.

use std::ops::ControlFlow;

use bamako_core::plan::{self, BufferKind, Region};

use super::Network;
use crate::{Result, Tensor, memory::packing::moved};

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

/// Where a layer ends among a plan's steps.
pub struct LayerEnd {
    /// The number of steps up to and including the layer's last.
    pub steps: usize,
    /// The name of the tensor that it writes.
    pub name: String,
    /// Where that is. There is none for a control, which computes nothing.
    pub region: Option<Region>,
}

impl LayerEnd {
    /// Those of all the layers.
    pub fn of(steps: &[plan::Step]) -> Vec<Self> {
        let is_last = |&(index, step): &(usize, &plan::Step)| {
            let is_apart = |next: &plan::Step| next.output != step.output || next.control().is_some();
            step.control().is_some() || steps.get(index + 1).is_none_or(is_apart)
        };
        let end = |(index, step): (usize, &plan::Step)| Self {
            steps: index + 1,
            name: step.output.name.into(),
            region: step.control().is_none().then_some(step.output.region),
        };
        steps.iter().enumerate().filter(is_last).map(end).collect()
    }
}

impl Network {
    /// Runs the network a layer at a time, and shows each layer's result to `inspect`, which can end the run early.
    /// It sees only the branches that are taken, and a loop's layers in every turn.
    /// No other member of its memory group may run meanwhile.
    pub fn run_layers<B>(&mut self, mut inspect: impl FnMut(LayerOutput) -> ControlFlow<B>) -> Result<ControlFlow<B>> {
        self.prepare_bindings()?;
        let mut done = 0;
        while let Some(end) = self.layers.get(self.layers.partition_point(|end| end.steps <= done)) {
            done = self.pipeline.begin()?.enqueue(done..end.steps)?;
            let Some(region) = &end.region else { continue };
            let (buffer, offset) = self.pipeline.kernels().place(region.slot)?;
            let tensor = Tensor::in_buffer(buffer, moved(&region.info, offset)?)?;
            let label = &self.pipeline.steps[done - 1].label;
            let flow = inspect(LayerOutput { layer: &label.name, operator: &label.operator, name: &end.name, tensor });
            if flow.is_break() {
                return Ok(flow);
            }
        }
        self.enqueue(done, false)?.done.wait().map(ControlFlow::Continue)
    }

    /// Sets every byte of the arena. With `0xff`, which makes every float NaN, a run shows whether any kernel lets
    /// memory that it did not write reach a result.
    pub fn fill_arena(&mut self, value: u8) -> Result<()> {
        self.pipeline.fill(BufferKind::Arena, value, &self.context().scheduler().queue())
    }

    /// The bytes of each output of a run that can take nothing over from the runs before it.
    pub(crate) fn answer_from_scratch(&mut self) -> Result<Vec<Vec<u8>>> {
        self.fill_arena(0xff)?;
        self.reset_state()?;
        self.run_unchecked()?;
        let read = |index: usize| {
            let output = self.output(index)?;
            let part = output.info().first_part(self.results[self.latest].outputs()[index].largest_shape())?;
            let mut bytes = vec![0; part.packed_bytes()];
            output.read_part(&part, &mut bytes).map(|()| bytes)
        };
        (0..self.outputs().len()).map(read).collect()
    }
}
