//! Folds a constant factor or offset for each channel, such as a batch normalisation's, into the weights before it.

use bamako_kernels::{Binary, Op, Value};

use super::{Rewriter, patterns::binary};
use crate::{DataType, Error, TensorId, graph::joined};

impl Rewriter {
    pub(super) fn fold_affine(&mut self, op: &Op, inputs: &[TensorId]) -> Result<Option<TensorId>, Error> {
        let (function, x, constant) = match (binary(op), inputs) {
            (Some(function @ (Binary::Add | Binary::Mul)), &[a, b]) if self.graph.known(a).is_some() => {
                (function, b, a)
            }
            (Some(function @ (Binary::Add | Binary::Mul | Binary::Sub)), &[a, b]) => (function, a, b),
            _ => return Ok(None),
        };
        let Some((weighted, operands)) = self.producer(x).filter(|_| self.uses[x.0] == 1) else { return Ok(None) };
        let info = self.graph.info(x)?;
        let axis = match weighted {
            Op::Conv2d(_) | Op::Depthwise(_) | Op::TransposedConv2d(_) => self.graph.layout().axes()[3],
            Op::FullyConnected(_) => info.rank() - 1,
            _ => return Ok(None),
        };
        let scaled = if function == Binary::Mul { self.graph.info(operands[1])?.elements() } else { 0 };
        if !self.graph.budget.covers(4 * (scaled as u64 + 4 * info.shape()[axis] as u64)) {
            return Ok(None);
        }
        let Some(values) = self.per_channel(constant, x, axis) else { return Ok(None) };
        let (weighted, image, mut filter, bias) =
            (weighted.clone(), operands[0], operands[1], operands.get(2).copied());

        let vector = self.graph.floats(&[values.len()], &values)?;
        let bias = match bias {
            Some(bias) => bias,
            None => self.graph.floats(&[values.len()], &vec![0.0; values.len()])?,
        };
        let bias = self.graph.add(function, &[bias, vector])?;
        if function == Binary::Mul {
            filter = self.scaled(filter, &values)?;
        }
        self.inherit_layer_name(x);
        self.graph.add(weighted, &[image, filter, bias]).map(Some)
    }

    /// The value for each channel of `x`, if `constant` holds finite floats that vary along `axis` alone.
    fn per_channel(&self, constant: TensorId, x: TensorId, axis: usize) -> Option<Vec<f32>> {
        let (operand, x) = (self.graph.nodes[constant.0].operand(), self.graph.nodes[x.0].info);
        let stretched = operand.info.broadcast_to(&x.shape()).ok()?;
        let varies = |other: usize| other != axis && x.shape()[other] > 1 && stretched.strides()[other] != 0;
        let floats = x.data_type().is_float() && stretched.data_type().is_float();
        if !floats || x.elements() == 0 || (0..x.rank()).any(varies) {
            return None;
        }
        let value = |channel: usize| {
            let index = stretched.offset().wrapping_add_signed(channel as isize * stretched.strides()[axis]);
            Some(Value::read(stretched.data_type(), operand.data?, index).float()).filter(|value| value.is_finite())
        };
        (0..x.shape()[axis]).map(value).collect()
    }

    /// A filter with each output channel multiplied by its factor.
    fn scaled(&mut self, filter: TensorId, factors: &[f32]) -> Result<TensorId, Error> {
        let shape = self.graph.info(filter)?.shape();
        let each = factors.iter().flat_map(|&factor| std::iter::repeat_n(factor, shape.elements() / factors.len()));
        let weights = self.graph.known(filter).into_iter().flatten();
        let scaled = weights.zip(each).map(|(weight, factor)| (weight.float() * factor).to_le_bytes());
        let bytes = joined(shape.elements(), scaled)?;
        self.graph.constant(&shape, DataType::F32, bytes)
    }
}
