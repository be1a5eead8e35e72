//! Local response normalisation.

use bamako_core::{Choice, DeviceInfo, TensorInfo};

use crate::{
    Emitter, Error, Layer, Operand, Operator, Sink, Value,
    operand::exactly,
    source::{Axes, Launch, Tail},
};

/// `x * (bias + alpha * sum)^-beta`, where `sum` adds up the squares of an element and its neighbours along an axis.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the formula explains the fields")]
#[non_exhaustive]
pub struct LocalResponse {
    pub axis: usize,
    /// The neighbours before and after.
    pub reach: [usize; 2],
    pub bias: f32,
    pub alpha: f32,
    pub beta: f32,
}

impl LocalResponse {
    /// Takes the terms of the formula.
    pub const fn new(axis: usize, reach: [usize; 2], bias: f32, alpha: f32, beta: f32) -> Self {
        Self { axis, reach, bias, alpha, beta }
    }
}

impl Operator for LocalResponse {
    fn name(&self) -> &'static str {
        "local_response"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [Operand { info, .. }] = exactly(inputs)?;
        info.shape().extent(self.axis)?;
        if info.data_type().is_float() {
            Ok(info.packed(&info.axis_order())?)
        } else {
            Err(Error::Type(info.data_type()))
        }
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let last = result.shape()[self.axis] - 1;
        for position in result.shape().positions() {
            let (at, mut neighbour) = (position[self.axis], position);
            let square = |i: usize| {
                neighbour[self.axis] = i;
                inputs[0].get(&neighbour).float() * inputs[0].get(&neighbour).float()
            };
            let sum: f32 =
                (at.saturating_sub(self.reach[0])..=at.saturating_add(self.reach[1]).min(last)).map(square).sum();
            sink(
                &position,
                Value::Float(inputs[0].get(&position).float() * libm::powf(self.bias + self.alpha * sum, -self.beta)),
            );
        }
        Ok(())
    }

    fn lower(
        &self,
        layer: &Layer,
        device: &DeviceInfo,
        choice: &Choice,
        emitter: &mut dyn Emitter,
    ) -> Result<(), Error> {
        let input = &layer.inputs[0].info;
        let mut others = input.axis_order();
        others.retain(|&axis| axis != self.axis);
        let tail = Tail::new(layer, &others, Some(self.axis))?;
        let grid = [tail.columns, tail.rows, 1];
        let mut launch = Launch::new("local_response", &[include_str!("local_response.cl")], tail, choice);
        let shape = &mut launch.input("input", 0, input).shape;
        shape
            .sizes([grid[1], grid[0]])
            .strides(&[input.strides()[self.axis]])
            .sizes(self.reach.map(|reach| reach.min(grid[0])));
        shape.float(self.bias).float(self.alpha).float(self.beta).axes(&Axes::new(input, others));
        launch.emit(grid, device.default_work_group(grid), emitter)
    }
}
