//! Making, reading and folding constants.

use bamako::host_memory;
use bamako_core::{DataType, Element, TensorInfo};
use bamako_kernels::{Layer, Op, Operand, Value};
use bytes::Bytes;

use super::{Graph, Source, TensorId};
use crate::Error;

/// The host passes over all of a scatter's updates for each thousand or so of its slots.
const MAX_FOLDED_SLOTS: usize = 1 << 14;

/// A constant, and what making it takes from the budget.
type Folded = (TensorInfo, Bytes, u64);

impl Graph {
    /// A constant from its little-endian bytes, in row-major order.
    pub fn constant(
        &mut self,
        shape: &[usize],
        element: impl Into<Element>,
        bytes: Vec<u8>,
    ) -> Result<TensorId, Error> {
        self.budget.add_constant(bytes.len())?;
        self.shared_constant(shape, element, bytes.into())
    }

    /// A constant that the budget already accounts for, such as a slice of the model's file.
    pub(crate) fn shared_constant(
        &mut self,
        shape: &[usize],
        element: impl Into<Element>,
        bytes: Bytes,
    ) -> Result<TensorId, Error> {
        let info = TensorInfo::new(shape, element)?;
        if bytes.len() != info.packed_bytes() {
            let (expected, given) = (info.packed_bytes(), bytes.len());
            return Err(Error::Invalid(format!("a constant of {info} takes {expected} bytes, not {given}")));
        }
        self.push(info, Source::Constant(bytes))
    }

    /// A constant of `F32`.
    pub fn floats(&mut self, shape: &[usize], values: &[f32]) -> Result<TensorId, Error> {
        self.constant(shape, DataType::F32, joined(values.len(), values.iter().map(|value| value.to_le_bytes()))?)
    }

    /// A constant of any type from its stored values.
    pub fn values(
        &mut self,
        shape: &[usize],
        element: impl Into<Element>,
        values: &[Value],
    ) -> Result<TensorId, Error> {
        let element = element.into();
        let mut bytes = host_memory::zeroed(values.len() * element.data_type().size())?;
        values.iter().enumerate().for_each(|(index, value)| value.write(element.data_type(), &mut bytes, index));
        self.constant(shape, element, bytes)
    }

    /// A constant with `value(i)` as its `i`th element. It is paid for like folding, since no file holds it.
    pub(crate) fn generate(
        &mut self,
        shape: &[usize],
        data_type: DataType,
        mut value: impl FnMut(usize) -> Value,
    ) -> Result<TensorId, Error> {
        let info = TensorInfo::new(shape, data_type)?;
        self.budget.spend(folding_cost(&info))?;
        let mut bytes = host_memory::zeroed(info.packed_bytes())?;
        (0..info.elements()).for_each(|index| value(index).write(data_type, &mut bytes, index));
        self.push(info, Source::Constant(bytes.into()))
    }

    /// Whether a tensor's values are known while compiling.
    pub(crate) fn is_constant(&self, tensor: TensorId) -> bool {
        self.known(tensor).is_some()
    }

    /// The stored values of a tensor in row-major order, if it is a constant.
    pub fn known(&self, tensor: TensorId) -> Option<impl Iterator<Item = Value>> {
        let operand = self.nodes.get(tensor.0)?.operand();
        operand.data.map(|_| operand.info.shape().positions().map(move |position| operand.get(&position)))
    }

    /// The result of `op`, if its inputs are constants and the budget allows. Otherwise the device computes it.
    pub(super) fn fold(
        &self,
        op: &Op,
        inputs: &[TensorId],
        operands: &[Operand],
        result: TensorInfo,
        refuse: impl Fn(bamako_kernels::Error) -> Error + Copy,
    ) -> Result<Option<Folded>, Error> {
        // These references can take far more steps than the operations that they count.
        let is_slow = matches!(
            op,
            Op::Conv2d(_) | Op::Depthwise(_) | Op::TransposedConv2d(_) | Op::LocalResponse(_) | Op::Detections(_)
        ) || matches!(op, Op::Fft(_) | Op::Stft(_) | Op::Conv3d(_) | Op::RoiAlign(_) | Op::RoiPool(_))
            || matches!(op, Op::Scatter(_) | Op::MaxUnpool(_)) && result.elements() > MAX_FOLDED_SLOTS;
        if is_slow
            || matches!(op, Op::Random(_) | Op::Dequantize(_))
            || operands.iter().any(|operand| operand.data.is_none())
        {
            return Ok(None);
        }
        if let (Op::View(view), Some(Source::Constant(data))) = (op, inputs.first().map(|id| &self.nodes[id.0].source))
            && let Some(info) = view.of(&operands[0].info).map_err(refuse)?
            && (info.packed_bytes() <= data.len() || self.budget.covers(info.packed_bytes() as u64))
        {
            return Ok(Some((info, data.clone(), 0)));
        }
        let layer = Layer::new(op.operator(), operands, result).map_err(refuse)?;
        let cost = layer.operations().max(folding_cost(&result));
        if !self.budget.covers(cost) {
            return Ok(None);
        }
        let mut bytes = host_memory::zeroed(result.packed_bytes())?;
        layer.evaluate(&mut bytes).map_err(refuse)?;
        Ok(Some((result, bytes.into(), cost)))
    }
}

/// The bytes of `count` values, end to end.
pub(crate) fn joined<const N: usize>(count: usize, values: impl Iterator<Item = [u8; N]>) -> Result<Vec<u8>, Error> {
    let mut joined = Vec::new();
    host_memory::reserve(&mut joined, count)?;
    joined.extend(values);
    Ok(joined.into_flattened())
}

/// Computing a byte takes as long as computing a float.
fn folding_cost(info: &TensorInfo) -> u64 {
    info.elements() as u64 * info.data_type().size().max(4) as u64
}
