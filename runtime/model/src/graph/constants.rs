//! Making, reading and folding constants.

use bamako_core::{DataType, Element, TensorInfo};
use bamako_kernels::{Layer, Op, Operand, Value};
use bytes::Bytes;

use super::{Graph, Source, TensorId};
use crate::Error;

/// Folding may produce this much, and more for each byte of constants that is given. A tiny file thus cannot make
/// the importer compute or allocate a lot; what is over the budget is left to the device.
pub(super) const FREE_FOLDING_BYTES: usize = 16 << 20;
const FOLDING_BYTES_PER_GIVEN_BYTE: usize = 32;

/// A constant, and what making it takes from the budget.
type Folded = (TensorInfo, Bytes, usize);

impl Graph {
    /// A constant from its little-endian bytes, in row-major order.
    pub fn constant(
        &mut self,
        shape: &[usize],
        element: impl Into<Element>,
        bytes: Vec<u8>,
    ) -> Result<TensorId, Error> {
        self.shared_constant(shape, element, bytes.into())
    }

    /// A constant that may be a slice of the model's file.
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
        self.folding_budget =
            self.folding_budget.saturating_add(bytes.len().saturating_mul(FOLDING_BYTES_PER_GIVEN_BYTE));
        Ok(self.push(info, Source::Constant(bytes)))
    }

    /// A constant of `F32`.
    pub fn floats(&mut self, shape: &[usize], values: &[f32]) -> Result<TensorId, Error> {
        self.constant(shape, DataType::F32, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    /// A constant of any type from its stored values.
    pub fn values(
        &mut self,
        shape: &[usize],
        element: impl Into<Element>,
        values: &[Value],
    ) -> Result<TensorId, Error> {
        let element = element.into();
        let mut bytes = vec![0; values.len() * element.data_type().size()];
        values.iter().enumerate().for_each(|(index, value)| value.write(element.data_type(), &mut bytes, index));
        self.constant(shape, element, bytes)
    }

    /// A constant with `value(i)` as its `i`th element. It is paid for like folding, since no file holds it.
    pub fn generate(
        &mut self,
        shape: &[usize],
        data_type: DataType,
        mut value: impl FnMut(usize) -> Value,
    ) -> Result<TensorId, Error> {
        let info = TensorInfo::new(shape, data_type)?;
        let cause = bamako_kernels::Error::Unsupported("a computed constant of this size");
        let too_large = || Error::Node { node: self.current_layer().into(), operator: "constant", cause };
        self.folding_budget = self.folding_budget.checked_sub(info.packed_bytes()).ok_or_else(too_large)?;
        let mut bytes = vec![0; info.packed_bytes()];
        (0..info.elements()).for_each(|index| value(index).write(data_type, &mut bytes, index));
        Ok(self.push(info, Source::Constant(bytes.into())))
    }

    /// Whether a tensor's values are known while compiling.
    pub fn is_constant(&self, tensor: TensorId) -> bool {
        self.known(tensor).is_some()
    }

    /// The stored values of a tensor in row-major order, if it is a constant.
    pub fn known(&self, tensor: TensorId) -> Option<impl Iterator<Item = Value>> {
        let operand = self.nodes.get(tensor.0)?.operand();
        operand.data.map(|_| operand.info.shape().positions().map(move |position| operand.get(&position)))
    }

    /// The result of `op`, if its inputs are constants and the budget allows.
    pub(super) fn fold(
        &self,
        op: &Op,
        inputs: &[TensorId],
        operands: &[Operand],
        result: TensorInfo,
    ) -> Result<Option<Folded>, bamako_kernels::Error> {
        if operands.iter().any(|operand| operand.data.is_none()) {
            return Ok(None);
        }
        if let (Op::View(view), Some(Source::Constant(data))) = (op, inputs.first().map(|id| &self.nodes[id.0].source))
            && let Some(info) = view.of(&operands[0].info)?
            && info.packed_bytes() <= self.folding_budget.max(data.len())
        {
            return Ok(Some((info, data.clone(), 0)));
        }
        let layer = Layer::new(op.operator(), operands, result)?;
        let cost = layer.operations().max(result.packed_bytes() as u64);
        if cost > self.folding_budget as u64 {
            return Ok(None);
        }
        let mut bytes = vec![0; result.packed_bytes()];
        layer.evaluate(&mut bytes)?;
        Ok(Some((result, bytes.into(), cost as usize)))
    }
}
