//! Conversions to and from integers in their general forms, and the operators that carry their own scales.

use bamako_kernels::{Activation, Binary, Elementwise, Formula, Gather, Rounding, Unary, Value};

use super::{
    integer_products::{Integers, integer_product},
    matrices::as_column,
};
use crate::{
    DataType, Error, TensorId,
    import::onnx::{Node, require, tensors, unsupported},
};

pub fn quantize(n: &mut Node) -> Result<TensorId, Error> {
    // The quotient is always taken in fp32, and saturation is a choice only for 8-bit floats.
    n.attributes.ignore(&["saturate"]);
    if n.attributes.int("precision").is_some_and(|code| code > 1) {
        return Err(unsupported("a `precision` other than float32 is not supported"));
    }
    let data_type = output_type(n)?.unwrap_or(n.optional(2).map_or(Ok(DataType::U8), |zero| n.data_type(zero))?);
    let (x, [scale, zero]) = (n.cast(n.input(0)?, DataType::F32)?, parameters(n)?);
    if let Some(element) = n.quantized_type(n.source)? {
        return n.add(Elementwise::giving(Formula::Convert(Rounding::Even), element), &[x]);
    }
    let steps = n.add(Binary::Div, &[x, scale])?;
    stored(n, steps, zero, data_type)
}

pub fn dequantize(n: &mut Node) -> Result<TensorId, Error> {
    let data_type = output_type(n)?.unwrap_or(n.data_type(n.input(1)?)?);
    if let Some(matrix) = n.small_matrix(data_type)? {
        return Ok(matrix);
    }
    let (x, [scale, zero]) = (n.cast(n.input(0)?, DataType::F32)?, parameters(n)?);
    let steps = n.add(Binary::Sub, &[x, zero])?;
    n.add(Elementwise::giving(Binary::Mul, data_type), &[steps, scale])
}

pub fn conv(n: &mut Node) -> Result<TensorId, Error> {
    let (x, filter, zero) = (n.input(0)?, n.constant(3)?, n.constant(7)?);
    let mut quantized = |tensor, first: usize| {
        let (scales, zeros) = (n.constant(first)?, n.constant(first + 1)?);
        let found = n.as_quantized(tensor, scales, Some(zeros), 0)?.filter(|it| it.channels.is_none() || first == 4);
        found.ok_or_else(|| unsupported("zero points that differ between channels are not supported"))
    };
    let (x, filter, result) = (quantized(x, 1)?, quantized(filter, 4)?, quantized(zero, 6)?);
    n.quantized_result = Some(n.info(result.integers)?.element());
    n.filter_scales = filter.channels.map(|(_, scales)| scales);
    n.inputs = vec![Some(x.integers), Some(filter.integers), n.optional(8)];
    super::conv::conv(n)
}

pub fn matmul(n: &mut Node) -> Result<TensorId, Error> {
    let sums = integer_product(n, Integers::of(n, 0, 2)?, Integers::of(n, 3, 5)?)?;
    let mut float = |index| n.cast(n.input(index)?, DataType::F32);
    let (left, right, output, zero) = (float(1)?, float(4)?, float(6)?, float(7)?);
    let (left, sums) = (as_column(n, left)?, n.cast(sums, DataType::F32)?);
    let step = n.add(Binary::Mul, &[left, right])?;
    let factor = n.add(Binary::Div, &[step, output])?;
    let steps = n.add(Binary::Mul, &[sums, factor])?;
    stored(n, steps, zero, n.data_type(n.input(7)?)?)
}

fn output_type(n: &Node) -> Result<Option<DataType>, Error> {
    n.attributes.int("output_dtype").filter(|&code| code != 0).map(tensors::data_type).transpose()
}

/// The scale and the zero point as floats that broadcast over the first input.
fn parameters(n: &mut Node) -> Result<[TensorId; 2], Error> {
    let (shape, axis) = (n.input_with_shape(0)?.1, n.attributes.int("axis").unwrap_or(1));
    let block = tensors::extents(&[n.attributes.int("block_size").unwrap_or(0)])?[0];
    let (scale, zero) = (n.input(1)?, n.optional(2).map_or_else(|| n.graph().floats(&[], &[0.0]), Ok)?);
    let mut spread = |values| {
        let (values, given) = (n.cast(values, DataType::F32)?, n.shape(values)?);
        if given.elements() == 1 {
            return n.reshape(values, &[]);
        }
        let axis = shape.axis(axis)?;
        if block == 0 {
            return n.reshape(values, &[&shape[axis..=axis], &vec![1; shape.rank() - axis - 1]].concat());
        }
        require(given == shape.with_extent(axis, shape[axis].div_ceil(block))?, "each block must have a scale")?;
        let blocks = n.graph().generate(&[shape[axis]], DataType::I32, |index| Value::Int((index / block) as i64))?;
        n.add(Gather::along(axis), &[values, blocks])
    };
    Ok([spread(scale)?, spread(zero)?])
}

/// Real steps, rounded, moved by a zero point and saturated.
pub fn stored(n: &mut Node, steps: TensorId, zero: TensorId, data_type: DataType) -> Result<TensorId, Error> {
    let range =
        data_type.range().filter(|_| matches!(data_type, DataType::I8 | DataType::U8 | DataType::I16 | DataType::U16));
    let range = range.ok_or_else(|| unsupported(format!("quantizing to {data_type} is not supported")))?;
    let rounded = n.add(Unary::Round, &[steps])?;
    let moved = n.add(Binary::Add, &[rounded, zero])?;
    let clamped = n.add(Activation::Clamp { min: *range.start() as f32, max: *range.end() as f32 }, &[moved])?;
    n.cast(clamped, data_type)
}
