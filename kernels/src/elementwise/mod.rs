//! Operators that compute each element from the elements at the same position: one kernel, many expressions.

mod activation;
mod bytes;
mod expression;
mod functions;
mod map;
mod quantized;
mod shader_spelling;
mod spelling;
mod unsigned;

pub use activation::Activation;
use bamako_core::{DataType, Element, Multiplier, Shape, TensorInfo, heapless};
pub(crate) use expression::{Class, Term};
pub use expression::{Expression, Link};
pub use functions::{Binary, Unary};
pub(crate) use map::{copy, map};
use quantized::Width;

use crate::{
    Error, Follows, Layer, Operand, Operator, Sink,
    error::require,
    lowering::{Lowering, Resource},
};

/// Where a value halfway between two integers goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rounding {
    /// Away from zero, as in TFLite.
    Away,
    /// To the even one, as in ONNX.
    Even,
}

/// What an [`Elementwise`] computes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Formula {
    /// Of one input.
    Unary(Unary),
    /// Of two inputs.
    Binary(Binary),
    /// Of one input.
    Activation(Activation),
    /// The second input where the first is true, and the third elsewhere.
    Select,
    /// The stored value in the output's type, as [`Value::cast`](crate::Value::cast) gives it. Quantization is ignored.
    Cast,
    /// The same real number in the output's type: quantize, dequantize or requantize.
    Convert(Rounding),
    /// An `I32` times a factor, rounded twice, plus the output's zero point, saturated.
    Rescale(Multiplier),
}

/// An element-wise operator. Its inputs broadcast under NumPy's rule.
///
/// On quantized tensors, sums, products and clamps are exact integer arithmetic, where the tensors have 8 bits or
/// are `I16` with a zero point of 0. Any other formula is computed on the
/// real numbers, and rounded with halves away from zero.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Elementwise {
    /// What it computes.
    pub formula: Formula,
    /// The result's type, if not that of the inputs.
    pub output: Option<Element>,
}

impl Elementwise {
    /// `formula` with a result of the given type.
    pub fn giving(formula: impl Into<Formula>, output: impl Into<Element>) -> Self {
        Self { formula: formula.into(), output: Some(output.into()) }
    }

    /// The formula for these inputs. One that is a constant with a single element is folded in, and not read.
    pub fn expression(&self, inputs: &[Operand]) -> Result<Expression, Error> {
        let output = self.element(inputs)?;
        let mut e = Expression::empty();
        let mut terms = heapless::Vec::<_, 3>::new();
        for (index, input) in inputs.iter().enumerate() {
            let term = input.scalar().map_or(Term::Input(index as u8), Term::Constant);
            let _ = terms.push((e.push(term, Class::of(input.info.data_type()))?, input.quantization()));
        }
        let is_u64 = inputs[0].info.data_type() == DataType::U64;
        let last = match self.formula {
            Formula::Cast | Formula::Convert(_) if is_u64 && output.data_type().is_float() => e.unsigned_to_float(0)?,
            Formula::Cast if inputs[0].info.data_type().is_float() && output.data_type() == DataType::U64 => {
                e.float_to_unsigned(0)?
            }
            Formula::Cast if inputs[0].info.data_type() == output.data_type() => terms[0].0,
            Formula::Cast => e.cast(output.data_type(), terms[0].0)?,
            Formula::Rescale(multiplier) => e.rescaled(multiplier, terms[0].0, output)?,
            _ => {
                let width = Width::of(inputs.iter().map(|input| input.info.element()).chain([output]));
                let exact = width.map_or(Ok(None), |width| e.exact(self.formula, &terms, output, width))?;
                exact.map_or_else(|| self.on_values(&mut e, inputs, output), Ok)?
            }
        };
        Ok(e.giving(last, output))
    }

    /// Appends the formula on what the inputs mean. The first terms of `e` are the inputs.
    fn on_values(&self, e: &mut Expression, inputs: &[Operand], output: Element) -> Result<u8, Error> {
        let mut x = [0, 1, 2];
        for (term, input) in x.iter_mut().zip(inputs).filter(|(_, input)| input.info.quantization().is_some()) {
            *term = e.dequantize((*term, input.quantization()))?;
        }
        let is_u64 = inputs[0].info.data_type() == DataType::U64;
        let (value, rounding) = match self.formula {
            Formula::Binary(function) if is_u64 => (e.unsigned(function, x[0], x[1])?, Rounding::Away),
            Formula::Unary(Unary::Abs) if is_u64 => (x[0], Rounding::Away),
            Formula::Unary(Unary::Sign) if is_u64 => (e.with_int(Binary::NotEqual, x[0], 0)?, Rounding::Away),
            Formula::Activation(_) if is_u64 => return Err(Error::Type(DataType::U64)),
            Formula::Unary(function) => (e.unary(function, x[0])?, Rounding::Away),
            Formula::Binary(function) => (e.binary(function, x[0], x[1])?, Rounding::Away),
            Formula::Activation(activation) => (activation.append(e, x[0])?, Rounding::Away),
            Formula::Select => (e.select(x[0], x[1], x[2])?, Rounding::Away),
            Formula::Convert(rounding) => (x[0], rounding),
            Formula::Cast | Formula::Rescale(_) => (x[0], Rounding::Away),
        };
        if output.quantization().is_some() {
            let real = e.cast(DataType::F32, value)?;
            return e.quantize(real, output, rounding);
        }
        // A result that is stored as a half is rounded by the store, so a fused chain keeps its precision.
        e.cast(if output.data_type().is_float() { DataType::F32 } else { output.data_type() }, value)
    }

    fn element(&self, inputs: &[Operand]) -> Result<Element, Error> {
        let values = match (self.formula, inputs) {
            (Formula::Binary(_), [_, _]) => inputs,
            (Formula::Select, [condition, _, _]) => {
                require(condition.info.data_type() == DataType::Bool, "a condition must be boolean")?;
                &inputs[1..]
            }
            (Formula::Binary(_) | Formula::Select, _) | (_, [] | [_, _, ..]) => {
                return Err(Error::InputCount(inputs.len()));
            }
            _ => inputs,
        };
        let first = values[0].info.element();
        let alike = |other: Element| other == first || other.is_real() && first.is_real();
        require(values.iter().all(|value| alike(value.info.element())), "the operands must have one type")?;
        match self.formula {
            Formula::Binary(function) if function.compares() => {
                return Ok(self.output.unwrap_or(DataType::Bool.into()));
            }
            Formula::Activation(activation) if !first.is_real() && activation.bounds().is_none() => {
                return Err(Error::Type(first.data_type()));
            }
            Formula::Rescale(_) if first.data_type() != DataType::I32 => return Err(Error::Type(first.data_type())),
            Formula::Rescale(_) if self.output.is_some_and(|output| Class::of(output.data_type()) != Class::Int) => {
                return Err(Error::Invalid("a rescaled value must be an integer of up to 32 bits"));
            }
            _ => {}
        }
        Ok(self.output.unwrap_or(first))
    }
}

impl Operator for Elementwise {
    fn name(&self) -> &'static str {
        "elementwise"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let element = self.expression(inputs)?.element();
        let shape = inputs.iter().try_fold(Shape::SCALAR, |shape, input| shape.broadcast(&input.info.shape()))?;
        let result = TensorInfo::new(&shape, element)?.with_layout(inputs[0].info.layout());
        // Keeping an input's order in memory lets the kernel read and write whole vectors.
        let model = inputs.iter().filter(|input| input.info.shape() == shape && input.info.is_writable());
        match model.min_by_key(|input| input.data.is_some()) {
            Some(input) => Ok(result.packed(&input.info.axis_order())?),
            None => Ok(result),
        }
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let expression = self.expression(inputs)?;
        let mut stretched = heapless::Vec::<_, 3>::new();
        for input in inputs {
            let _ = stretched.push(input.with_info(input.info.broadcast_to(&result.shape())?));
        }
        for position in result.shape().positions() {
            sink(&position, expression.evaluate(|input, _| stretched[input].get(&position)));
        }
        Ok(())
    }

    fn follows(&self) -> Follows {
        Follows::Output
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let inputs = layer.inputs.iter().enumerate().map(|(index, input)| (Resource::Operand(index), input.info));
        map(layer, &self.expression(layer.inputs)?, inputs, lowering)
    }

    fn works_in_place(&self) -> bool {
        true
    }
}

macro_rules! formulas {
    ($($name:ident),*) => {$(
        impl From<$name> for Formula {
            fn from(function: $name) -> Self {
                Self::$name(function)
            }
        }

        impl From<$name> for Elementwise {
            fn from(function: $name) -> Self {
                Formula::from(function).into()
            }
        }
    )*};
}

formulas!(Activation, Binary, Unary);

impl From<Formula> for Elementwise {
    fn from(formula: Formula) -> Self {
        Self { formula, output: None }
    }
}
