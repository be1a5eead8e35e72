//! Activations that are quantized anew in each run, and ONNX Runtime's products that scale their own sums.
//!
//! Quantizing takes two launches: one finds the scale and the zero point, and the other writes the bytes.

use bamako_kernels::{Binary, FitQuantization};

use super::{
    integer_products::{Integers, integer_product},
    matrices::as_column,
    quantize::stored,
};
use crate::{
    DataType, Error, TensorId,
    import::onnx::{Node, require},
};

/// A tensor with the quantization that fits it.
#[derive(Clone, Copy)]
pub struct Fitted {
    pub reals: TensorId,
    /// The same values in `U8`.
    pub integers: TensorId,
    /// Two scalars of `F32`.
    pub scale: TensorId,
    pub zero: TensorId,
}

impl Fitted {
    /// Quantizes the node's first input, and also gives the zero point in `U8`.
    fn of(n: &mut Node) -> Result<(Self, TensorId), Error> {
        require(n.data_type(n.input(0)?)?.is_float(), "only floats can be quantized")?;
        let reals = n.cast(n.input(0)?, DataType::F32)?;
        let both = n.add(FitQuantization::default(), &[reals])?;
        let (scale, zero) = (n.graph().pick(both, 0, 0)?, n.graph().pick(both, 0, 1)?);
        let mut fitted = Self { reals, integers: reals, scale, zero };
        fitted.integers = fitted.quantize(n, reals)?;
        let zero_byte = n.cast(zero, DataType::U8)?;
        n.importer.fitted.insert(zero_byte, fitted);
        Ok((fitted, zero_byte))
    }

    /// `x` under this quantization.
    pub fn quantize(&self, n: &mut Node, x: TensorId) -> Result<TensorId, Error> {
        let steps = n.add(Binary::Div, &[x, self.scale])?;
        stored(n, steps, self.zero, DataType::U8)
    }
}

pub fn quantize(n: &mut Node) -> Result<TensorId, Error> {
    let (fitted, zero) = Fitted::of(n)?;
    n.set_output(1, fitted.scale)?;
    n.set_output(2, zero)?;
    Ok(fitted.integers)
}

/// `DynamicQuantizeMatMul`.
pub fn quantize_and_multiply(n: &mut Node) -> Result<TensorId, Error> {
    let (fitted, zero) = Fitted::of(n)?;
    let sums = integer_product(n, Integers { values: fitted.integers, zero: Some(zero) }, Integers::of(n, 1, 3)?)?;
    scaled(n, sums, [fitted.scale, n.input(2)?], n.optional(4))
}

/// `MatMulIntegerToFloat`.
pub fn multiply_to_floats(n: &mut Node) -> Result<TensorId, Error> {
    let sums = integer_product(n, Integers::of(n, 0, 4)?, Integers::of(n, 1, 5)?)?;
    let left = as_column(n, n.input(2)?)?;
    scaled(n, sums, [left, n.input(3)?], n.optional(6))
}

/// Integer sums as floats, from the scales of both sides.
pub fn scaled(n: &mut Node, sums: TensorId, scales: [TensorId; 2], bias: Option<TensorId>) -> Result<TensorId, Error> {
    let data_type = n.data_type(scales[0])?;
    require(data_type.is_float(), "scales must be floats")?;
    let (left, right) = (n.cast(scales[0], DataType::F32)?, n.cast(scales[1], DataType::F32)?);
    let (step, sums) = (n.add(Binary::Mul, &[left, right])?, n.cast(sums, DataType::F32)?);
    let product = n.add(Binary::Mul, &[sums, step])?;
    let result = bias.map_or(Ok(product), |bias| n.add(Binary::Add, &[product, bias]))?;
    n.cast(result, data_type)
}
