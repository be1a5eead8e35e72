use bamako_core::{TensorError, TensorInfo};

use crate::{
    Error, Follows, Layer, Operand, Operator, Sink,
    elementwise::copy,
    error::require,
    lowering::{Lowering, Resource},
};

/// Any number of inputs of one type, joined along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Concat {
    /// The axis that grows.
    pub axis: usize,
}

impl Concat {
    /// Joins along `axis`.
    pub const fn new(axis: usize) -> Self {
        Self { axis }
    }
}

impl Operator for Concat {
    fn name(&self) -> &'static str {
        "concat"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let first = inputs.first().ok_or(Error::InputCount(0))?.info;
        let mut length = 0usize;
        for Operand { info, .. } in inputs {
            let alike =
                info.element() == first.element() || info.data_type().is_float() && first.data_type().is_float();
            require(alike, "the tensors to join must have one type and quantization")?;
            let same_across = info.shape().with_extent(self.axis, 0)? == first.shape().with_extent(self.axis, 0)?;
            require(same_across, "the tensors to join may differ only along the axis")?;
            length = length.checked_add(info.shape()[self.axis]).ok_or(TensorError::TooLarge)?;
        }
        let result = TensorInfo::new(&first.shape().with_extent(self.axis, length)?, first.element())?;
        let model = inputs.iter().rev().max_by_key(|input| (input.data.is_none(), input.info.elements()));
        Ok(result.with_layout(first.layout()).packed(&model.map_or(first, |input| input.info).axis_order())?)
    }

    fn reference(&self, inputs: &[Operand], _: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let mut start = 0;
        for input in inputs {
            for from in input.info.shape().positions() {
                let mut to = from;
                to[self.axis] += start;
                sink(&to, input.get(&from));
            }
            start += input.info.shape()[self.axis];
        }
        Ok(())
    }

    fn follows(&self) -> Follows {
        Follows::Inputs
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let mut start = 0;
        for (index, input) in layer.inputs.iter().enumerate().filter(|(_, input)| input.info.elements() > 0) {
            let end = start + input.info.shape()[self.axis];
            let part = layer.output.narrowed(self.axis, start..end)?;
            copy((Resource::Operand(index), input.info), (Resource::Output, part), lowering)?;
            start = end;
        }
        Ok(())
    }

    fn takes_tail(&self) -> bool {
        false
    }
}
