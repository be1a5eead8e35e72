//! Operators that pass quantized values through.

use bamako_core::Element;
use bamako_kernels::{Elementwise, Formula, Rounding};

use super::Quantized;
use crate::{
    Error, TensorId,
    import::onnx::{Node, Value, operators::Mapping},
};

/// These only move or select the values of their first input.
const DATA_MOVEMENT_OPERATORS: &[&str] = &[
    "DepthToSpace",
    "Expand",
    "Flatten",
    "Gather",
    "Identity",
    "Reshape",
    "Slice",
    "SpaceToDepth",
    "Split",
    "Squeeze",
    "Tile",
    "Transpose",
    "Unsqueeze",
];

impl Node<'_, '_> {
    pub(super) fn only_moves_values(&self) -> bool {
        let text = |name| self.attributes.text(name).unwrap_or_default();
        match &*self.source.op_type {
            "MaxPool" => true,
            // A crop may bring in a value of its own.
            "Resize" | "Upsample" => {
                matches!(text("mode"), "" | "nearest") && text("coordinate_transformation_mode") != "tf_crop_and_resize"
            }
            operator => DATA_MOVEMENT_OPERATORS.contains(&operator),
        }
    }

    /// Adds a node that moves the integers of a quantized operator, and returns whether it is one. They keep their
    /// scale, so that the next such operator needs no launch to give it back to them.
    pub(super) fn move_stored(&mut self, mapping: Mapping) -> Result<bool, Error> {
        let first = self.source.input.first().and_then(|name| self.importer.values.get(&**name));
        let Some(&Value::Tensor(x)) = first else { return Ok(false) };
        if self.info(x)?.quantization().is_none() || !self.only_moves_values() {
            return Ok(false);
        }
        let result = self.map_with(mapping, &[x])?;
        self.set_output(0, result).map(|()| true)
    }

    /// The integers of a concatenation's parts, all like the `first` or else on the scale that its result will get.
    pub(super) fn parts_on_one_scale(&mut self, first: Element) -> Result<Option<Vec<TensorId>>, Error> {
        let alike = self.all_quantized(|other| other == first);
        let wanted = self.consumer_quantization()?.filter(|wanted| wanted.data_type().size() == 1);
        let (Some(wanted), Some(_)) = (wanted, self.all_quantized(|_| true)) else { return Ok(alike) };
        let parts: Vec<_> = (0..self.source.input.len()).filter_map(|index| self.quantized(index)).collect();
        parts.into_iter().map(|part| self.requantized(part, wanted)).collect::<Result<_, _>>().map(Some)
    }

    /// The same real numbers in another quantization, rounded as `QuantizeLinear` rounds them.
    fn requantized(&mut self, x: Quantized, to: Element) -> Result<TensorId, Error> {
        if self.info(x.integers)?.element() == to {
            return Ok(x.integers);
        }
        let reals = x.dequantize(self.graph())?;
        self.add(Elementwise::giving(Formula::Convert(Rounding::Even), to), &[reals])
    }
}
