//! The operators that ONNX Runtime's quantizer writes, each of which carries its own scales and zero points.
//!
//! Each is the float operator between a dequantization and a quantization, as ONNX Runtime defines it. Compiling makes
//! a table of those that have one input, and fuses the conversions of the others into their kernels.

use bamako_kernels::{Activation, AxisSet, Binary, Concat, Elementwise, Formula, Rounding, Softmax};

use super::fused::plus_input;
use crate::{
    DataType, Element, Error, TensorId,
    import::onnx::{
        Node,
        operators::{
            Mapping,
            integer_products::{Integers, integer_product},
            quantize::stored,
        },
        require,
    },
};

/// The inputs that hold a tensor's scale and zero point.
#[derive(Clone, Copy)]
pub struct Parameters {
    pub scale: usize,
    pub zero: usize,
}

impl Parameters {
    /// A scale, with the zero point behind it.
    const fn at(scale: usize) -> Self {
        Self { scale, zero: scale + 1 }
    }

    /// The quantization of values of this type, if it is known while compiling.
    fn element(self, n: &Node, data_type: DataType) -> Result<Option<Element>, Error> {
        let (scale, zero) = (n.input(self.scale)?, n.optional(self.zero));
        require(matches!(data_type, DataType::I8 | DataType::U8), "quantized values must be int8 or uint8")?;
        require(n.data_type(scale)?.is_float() && n.shape(scale)?.elements() == 1, "a scale must be one float")?;
        if let Some(zero) = zero {
            let fits = n.data_type(zero)? == data_type && n.shape(zero)?.elements() == 1;
            require(fits, "a zero point must be one value of its tensor's type")?;
        }
        let zero = zero.map_or(Some(0), |zero| n.uniform(zero).map(|zero| zero.int() as i32));
        Ok(n.uniform(scale).zip(zero).and_then(|(scale, zero)| Element::quantized(data_type, scale.float(), zero).ok()))
    }

    /// The scale and the zero point as scalars of `F32`.
    fn floats(self, n: &mut Node) -> Result<[TensorId; 2], Error> {
        let zero = n.optional(self.zero).map_or_else(|| n.graph().floats(&[], &[0.0]), Ok)?;
        let (scale, zero) = (n.cast(n.input(self.scale)?, DataType::F32)?, n.cast(zero, DataType::F32)?);
        Ok([n.reshape(scale, &[])?, n.reshape(zero, &[])?])
    }

    pub fn dequantize(self, n: &mut Node, x: TensorId) -> Result<TensorId, Error> {
        let x = self.interpret(n, x)?;
        n.add(Elementwise::giving(Formula::Convert(Rounding::Even), DataType::F32), &[x])
    }

    /// What `x` stands for: as a quantized tensor if that is known while compiling, and otherwise as floats.
    fn interpret(self, n: &mut Node, x: TensorId) -> Result<TensorId, Error> {
        if let Some(element) = self.element(n, n.data_type(x)?)? {
            return n.cast(x, element);
        }
        let (x, [scale, zero]) = (n.cast(x, DataType::F32)?, self.floats(n)?);
        let steps = n.add(Binary::Sub, &[x, zero])?;
        n.add(Binary::Mul, &[steps, scale])
    }

    /// The result has the type of the zero point or, without one, that of the input `like`.
    fn quantize(self, n: &mut Node, x: TensorId, like: usize) -> Result<TensorId, Error> {
        let data_type = n.data_type(n.optional(self.zero).map_or_else(|| n.input(like), Ok)?)?;
        if let Some(element) = self.element(n, data_type)? {
            return n.add(Elementwise::giving(Formula::Convert(Rounding::Even), element), &[x]);
        }
        let [scale, zero] = self.floats(n)?;
        let steps = n.add(Binary::Div, &[x, scale])?;
        stored(n, steps, zero, data_type)
    }
}

/// The real numbers of an input that its scale and zero point follow.
fn reals(n: &mut Node, index: usize) -> Result<TensorId, Error> {
    Parameters::at(index + 1).dequantize(n, n.input(index)?)
}

/// An operator of one input, which `mapping` finds dequantized.
pub fn unary(n: &mut Node, mapping: Mapping) -> Result<TensorId, Error> {
    let x = reals(n, 0)?;
    let integers = n.inputs[0].replace(x);
    let y = mapping(n)?;
    n.inputs[0] = integers;
    Parameters::at(3).quantize(n, y, 0)
}

pub fn leaky_relu(n: &mut Node) -> Result<TensorId, Error> {
    unary(n, |n| n.add(Activation::LeakyRelu { alpha: n.attributes.float("alpha").unwrap_or(0.01) }, &[n.input(0)?]))
}

pub fn softmax(n: &mut Node) -> Result<TensorId, Error> {
    unary(n, |n| {
        let ((x, shape), axis) = (n.input_with_shape(0)?, n.axis(-1)?);
        let mut softmax = Softmax::along(axis);
        // The attribute names the opset of the node that this one replaced.
        if n.attributes.positive("opset")? < 13 {
            softmax.axes = AxisSet::new(axis..shape.rank());
        }
        n.add(softmax, &[x])
    })
}

/// A pool, which `mapping` computes with the channels first.
pub fn pool(n: &mut Node, mapping: Mapping) -> Result<TensorId, Error> {
    if !n.attributes.flag("channels_last", false) {
        return unary(n, mapping);
    }
    let (x, shape) = n.input_with_shape(0)?;
    require(shape.rank() > 2, "there must be an axis between the batch and the channels")?;
    let last = shape.rank() - 1;
    n.inputs[0] = Some(n.transpose(x, &[0, last].into_iter().chain(1..last).collect::<Vec<_>>())?);
    let pooled = unary(n, mapping)?;
    n.transpose(pooled, &[0].into_iter().chain(2..=last).chain([1]).collect::<Vec<_>>())
}

pub fn binary(n: &mut Node, function: Binary) -> Result<TensorId, Error> {
    let operands = [Parameters::at(1).interpret(n, n.input(0)?)?, Parameters::at(4).interpret(n, n.input(3)?)?];
    let result = n.add(Elementwise::giving(function, DataType::F32), &operands)?;
    Parameters::at(6).quantize(n, result, 0)
}

pub fn select(n: &mut Node) -> Result<TensorId, Error> {
    let operands = [n.input(0)?, reals(n, 1)?, reals(n, 4)?];
    let chosen = n.add(Formula::Select, &operands)?;
    Parameters::at(7).quantize(n, chosen, 1)
}

pub fn concat(n: &mut Node) -> Result<TensorId, Error> {
    require(n.inputs.len() >= 5 && n.inputs.len() % 3 == 2, "each part must have a scale and a zero point")?;
    let axis = n.attributes.int("axis").unwrap_or(0);
    let (axis, result) = (n.input_with_shape(2)?.1.axis(axis)?, Parameters::at(0));
    let mut parts = Vec::new();
    for index in (2..n.inputs.len()).step_by(3) {
        let data_type = n.data_type(n.input(index)?)?;
        let own = Parameters::at(index + 1).element(n, data_type)?;
        parts.push(match result.element(n, data_type)? {
            Some(element) if own == Some(element) => n.cast(n.input(index)?, element)?,
            _ => {
                let part = reals(n, index)?;
                result.quantize(n, part, index)?
            }
        });
    }
    n.add(Concat::new(axis), &parts)
}

/// The bias is in the steps of the integer sums. Without a scale for the result, that is a float.
pub fn gemm(n: &mut Node) -> Result<TensorId, Error> {
    let mut side = |index: usize, transposes: &str| {
        let mut side = Integers::of(n, index, index + 2)?;
        require(n.shape(side.values)?.rank() == 2, "the operands must be matrices")?;
        if n.attributes.flag(transposes, false) {
            side.values = n.transpose(side.values, &[1, 0])?;
        }
        Ok::<_, Error>(side)
    };
    let (a, b) = (side(0, "transA")?, side(3, "transB")?);
    let sums = integer_product(n, a, b)?;
    let sums = plus_input(n, sums, 6)?;
    let (step, sums) = (n.add(Binary::Mul, &[n.input(1)?, n.input(4)?])?, n.cast(sums, DataType::F32)?);
    let step = n.with(Binary::Mul, step, n.attributes.float("alpha").unwrap_or(1.0))?;
    let product = n.add(Binary::Mul, &[sums, step])?;
    if n.optional(7).is_some() { Parameters::at(7).quantize(n, product, 0) } else { Ok(product) }
}
