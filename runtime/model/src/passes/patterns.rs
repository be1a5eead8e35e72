//! Groups of operators that one kernel computes better.

use bamako_core::{Border, DataType};
use bamako_kernels::{Binary, Conv2d, Depthwise, Formula, Op, Pad, Padding, Pooling};

use super::Rewriter;
use crate::{Error, TensorId};

fn formula(op: &Op) -> Option<Formula> {
    match op {
        Op::Elementwise(op) if op.output.is_none_or(|output| output.data_type().is_float()) => Some(op.formula),
        _ => None,
    }
}

pub(super) fn binary(op: &Op) -> Option<Binary> {
    if let Formula::Binary(function) = formula(op)? { Some(function) } else { None }
}

impl Rewriter {
    /// Zeros added around an image are padding that a convolution can supply by itself.
    pub(super) fn fold_padding(&mut self, op: &Op, inputs: &[TensorId]) -> Result<Option<TensorId>, Error> {
        let mut op = op.clone();
        let (Op::Conv2d(Conv2d { sweep, .. }) | Op::Depthwise(Depthwise { sweep, .. })) = &mut op else {
            return Ok(None);
        };
        let Some((&Op::Pad(Pad { before, after, padding: Padding::Constant(value), .. }), &[x])) =
            self.producer(inputs[0])
        else {
            return Ok(None);
        };
        let (info, [batch, height, width, channels]) = (self.graph.info(x)?, self.graph.layout().axes());
        let zero = info.quantization().map_or(0.0, |quantization| quantization.zero_point as f32);
        if value.float() != zero
            || info.elements() == 0
            || [batch, channels].iter().any(|&axis| before[axis] + after[axis] > 0)
        {
            return Ok(None);
        }
        let Border { top, bottom, left, right } = &mut sweep.padding;
        (*top, *bottom) = (*top + before[height], *bottom + after[height]);
        (*left, *right) = (*left + before[width], *right + after[width]);
        self.inherit_layer_name(inputs[0]);
        self.graph.add(op, &[&[x], &inputs[1..]].concat()).map(Some)
    }

    /// A float average over the whole image is a reduction, which shares its sum among many work-items.
    pub(super) fn global_pool(&mut self, op: &Op, inputs: &[TensorId]) -> Result<Option<TensorId>, Error> {
        let (Op::Pool2d(pool), &[x]) = (op, inputs) else { return Ok(None) };
        let (info, [_, height, width, _]) = (self.graph.info(x)?, self.graph.layout().axes());
        let whole =
            pool.window == [info.shape()[height], info.shape()[width]] && pool.sweep.padding == Border::default();
        let applies = whole
            && self.graph.nodes[x.0].lengths.are_fixed()
            && pool.pooling == Pooling::Average
            && info.data_type().is_float();
        applies.then(|| self.graph.global_average_pool(x)).transpose()
    }

    /// Softmax can read 8-bit values itself.
    pub(super) fn quantized_softmax(&mut self, op: &Op, inputs: &[TensorId]) -> Result<Option<TensorId>, Error> {
        let (Op::Softmax(_), Some((convert, &[x]))) = (op, self.producer(inputs[0])) else { return Ok(None) };
        let (stored, real) = (self.graph.info(x)?, self.graph.info(inputs[0])?);
        let dequantizes = matches!(formula(convert), Some(Formula::Convert(_))) && real.data_type() == DataType::F32;
        let applies = dequantizes && stored.quantization().is_some() && stored.data_type().size() == 1;
        applies.then(|| self.graph.add(op.clone(), &[x])).transpose()
    }

    /// The inputs of the operator that makes `id`, if it computes `wanted`.
    pub(super) fn inputs_if_produced_by(&self, id: TensorId, wanted: impl Into<Formula>) -> Option<&[TensorId]> {
        let (op, inputs) = self.producer(id)?;
        (formula(op)? == wanted.into()).then_some(inputs)
    }
}
