//! Local response normalisation.

use bamako_core::{TensorInfo, kernel_struct};

use crate::{
    Error, Layer, Operand, Operator, Sink, Value,
    lowering::Lowering,
    operand::exactly,
    source::{Axes, LaunchBuilder, Tail},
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

kernel_struct! {
    /// The shape of `local_response.cl`.
    struct LocalResponseShape {
        rows: usize,
        size: usize,
        stride: isize,
        before: usize,
        after: usize,
        bias: f32,
        alpha: f32,
        beta: f32,
        /// Where each row starts.
        starts: Axes,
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

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let input = &layer.inputs[0].info;
        let mut others = input.axis_order();
        others.retain(|&axis| axis != self.axis);
        let tail = Tail::new(layer, &others, Some(self.axis))?;
        let shape = LocalResponseShape {
            rows: tail.rows,
            size: tail.columns,
            stride: input.strides()[self.axis],
            before: self.reach[0].min(tail.columns),
            after: self.reach[1].min(tail.columns),
            bias: self.bias,
            alpha: self.alpha,
            beta: self.beta,
            starts: Axes::new(input, others),
        };
        let files = &[include_str!("local_response.cl")];
        let mut launch = LaunchBuilder::portable("local_response", files, lowering.variant).with_tail(tail);
        launch.input("input", 0, input);
        lowering.limit_turns(shape.before + shape.after)?;
        let grid = [shape.size, shape.rows, 1];
        launch.emit(&shape, grid, lowering.device.default_work_group(grid), lowering)
    }
}
