//! Looking ahead at how a node's result is quantized.

use bamako_core::{DataType, Element};
use bamako_kernels as kernels;

use crate::{
    Error, TensorId,
    import::onnx::{Node, attributes::Attributes, proto, tensors},
};

impl<'m> Node<'_, 'm> {
    /// The type that this node's result is quantized to, if nothing else reads it. A clamp may lie between, since
    /// clamping and rounding commute.
    pub(super) fn consumer_quantization(&mut self) -> Result<Option<Element>, Error> {
        let mut next = self.only_consumer(self.source);
        if let Some(clamp) = next.filter(|node| matches!(&*node.op_type, "Relu" | "Clip")) {
            next = self.only_consumer(clamp);
        }
        next.filter(|node| node.op_type == "QuantizeLinear").map_or(Ok(None), |node| self.quantized_type(node))
    }

    fn only_consumer(&self, node: &proto::Node) -> Option<&'m proto::Node> {
        let name = node.output.first()?;
        let [Some(reader)] = self.importer.consumers.get(&**name)?[..] else { return None };
        (reader.input.first() == Some(name)).then_some(reader)
    }

    pub(super) fn has_constant_bounds(&mut self, clip: &'m proto::Node) -> Result<bool, Error> {
        let mut bounds = clip.input.iter().skip(1).filter(|name| !name.is_empty());
        bounds.try_fold(true, |all, name| Ok(all && self.scalar_constant(name)?.is_some()))
    }

    /// The result type of a `QuantizeLinear` with one constant scale and zero point.
    pub fn quantized_type(&mut self, quantize: &'m proto::Node) -> Result<Option<Element>, Error> {
        let Some((scale, _)) = quantize.input.get(1).map_or(Ok(None), |name| self.scalar_constant(name))? else {
            return Ok(None);
        };
        let zero =
            match (quantize.input.get(2).filter(|name| !name.is_empty()), Attributes::of(quantize).int("output_dtype"))
            {
                (Some(name), _) => self.scalar_constant(name)?,
                (None, None | Some(0)) => Some((kernels::Value::Int(0), DataType::U8)),
                (None, Some(code)) => {
                    tensors::data_type(code).ok().map(|data_type| (kernels::Value::Int(0), data_type))
                }
            };
        let zero = zero.filter(|(_, data_type)| data_type.size() <= 2);
        Ok(zero.and_then(|(zero, data_type)| Element::quantized(data_type, scale.float(), zero.int() as i32).ok()))
    }

    /// The value of a constant with one element, if it exists by now.
    fn scalar_constant(&mut self, name: &'m str) -> Result<Option<(kernels::Value, DataType)>, Error> {
        let Ok(Some(tensor)) = self.importer.tensor(name) else { return Ok(None) };
        let info = self.info(tensor)?;
        Ok(self.uniform(tensor).filter(|_| info.elements() == 1).map(|value| (value, info.data_type())))
    }

    pub fn uniform(&self, tensor: TensorId) -> Option<kernels::Value> {
        let values = self.short_list(tensor)?;
        values.first().copied().filter(|first| values.iter().all(|value| value == first))
    }
}
