//! Operators on quantized tensors that are built from others, rounded as TFLite's reference kernels round them.
//!
//! There are three ways. A function of one value becomes a table of its 256 or 65,536 results. What TFLite computes in
//! integers is computed in `I32` with the same fixed-point multipliers, so the results are equal. The rest is
//! dequantized, computed in floats and quantized again. *Steps* are stored values less their zero point.

use bamako_core::{DataType, Element, Multiplier, Quantization};
use bamako_kernels::{
    Activation, AxisSet, Binary, Elementwise, FitQuantization, Formula, Gather, Op, Reduce, Reduction, Unary, Value,
};

use super::{Graph, TensorId};
use crate::Error;

/// The bits of headroom that the operands of a squared difference get.
const SQUARE_SHIFT: i32 = 7;

impl Graph {
    /// A reduction of what the values mean, for float, integer and quantized tensors. The axes stay, as 1.
    pub fn reduce(&mut self, x: TensorId, reduce: Reduce, output: Element) -> Result<TensorId, Error> {
        let info = self.info(x)?;
        let Some(from) = info.quantization() else { return self.add(reduce, &[x]) };
        let Reduce { reduction: reduction @ (Reduction::Sum | Reduction::Mean), axes, .. } = reduce else {
            let keeps_steps = matches!(reduce.reduction, Reduction::Min | Reduction::Max) && info.element() == output;
            return match keeps_steps {
                true => self.add(reduce, &[x]),
                false => self.in_floats(&[x], output, |graph, x| graph.add(reduce, x)),
            };
        };
        if self.extents(x)?.iter().enumerate().any(|(axis, extent)| axes.contains(axis) && extent.length.is_some()) {
            return self.in_floats(&[x], output, |graph, x| graph.add(reduce, x));
        }
        let count = row_length(&info.shape(), axes);
        let sum = self.add(Reduce::new(Reduction::Sum, axes), &[x])?;
        let centred = self.with_int(Binary::Sub, sum, (count as i32).wrapping_mul(from.zero_point))?;
        let factor = Multiplier::new(f64::from(from.scale) / f64::from(quantization_of(output).scale));
        let factor = if reduction == Reduction::Mean { factor.divided_by(count as u32) } else { factor };
        self.add(Elementwise::giving(Formula::Rescale(factor), output), &[centred])
    }

    /// Any operator of floats, such as softmax, on a float or quantized tensor.
    pub fn on_reals(&mut self, op: impl Into<Op>, x: TensorId, output: Element) -> Result<TensorId, Error> {
        let op = op.into();
        self.in_floats(&[x], output, |graph, x| graph.add(op, x))
    }

    /// A function of one value. For an 8-bit tensor the host works out all 256 results and the device looks them up,
    /// so that every device rounds alike.
    pub fn map(&mut self, formula: impl Into<Formula>, x: TensorId, output: Element) -> Result<TensorId, Error> {
        let (op, element) = (Elementwise::giving(formula, output), self.info(x)?.element());
        if !is_quantized_8bit(element) {
            return self.add(op, &[x]);
        }
        let all = self.every_byte(x)?;
        let table = self.add(op, &[all])?;
        self.add(Gather::along(0), &[table, x])
    }

    /// The 256 values that a tensor like `x` can hold, in the order of a table.
    pub(crate) fn every_byte(&mut self, x: TensorId) -> Result<TensorId, Error> {
        self.constant(&[256], self.info(x)?.element(), (0..=255).collect())
    }

    /// Maps each stored value of an 8- or 16-bit tensor, less its zero point, to one of `output`, less its zero point.
    pub(crate) fn lookup_table(
        &mut self,
        x: TensorId,
        output: Element,
        steps: impl Fn(i32) -> i32,
    ) -> Result<TensorId, Error> {
        let table = self.table(self.info(x)?.element(), output, steps)?;
        self.add(Gather::along(0), &[table, x])
    }

    /// The table for that, which any tensor of `element` can index.
    pub(crate) fn table(
        &mut self,
        element: Element,
        output: Element,
        steps: impl Fn(i32) -> i32,
    ) -> Result<TensorId, Error> {
        let (true, Some(range)) = (is_quantized(element), output.data_type().range()) else {
            return Err(Error::Invalid(format!("a table cannot map {element} to {output}")));
        };
        // A negative index counts from the end, which is where the bytes of a signed type put it.
        let entry = |index: usize| {
            let stored = Value::read(element.data_type(), &index.to_le_bytes(), 0).int() as i32;
            let result = i64::from(steps(stored - quantization_of(element).zero_point))
                + i64::from(quantization_of(output).zero_point);
            Value::Int(result.clamp(*range.start(), *range.end()))
        };
        let entries: Vec<_> = (0..1 << (8 * element.data_type().size())).map(entry).collect();
        self.values(&[entries.len()], output, &entries)
    }

    /// A function of two tensors. Where TFLite computes it in integers on quantized ones, so does this.
    pub fn binary(&mut self, function: Binary, [a, b]: [TensorId; 2], output: Element) -> Result<TensorId, Error> {
        let elements = [self.info(a)?.element(), self.info(b)?.element(), output];
        let [left, right, result] = elements.map(|element| f64::from(quantization_of(element).scale));
        let (steps, factor) = match function {
            Binary::PRelu if elements.into_iter().all(is_quantized) => {
                let (x, slope) = (self.subtract_zero_point(a)?, self.subtract_zero_point(b)?);
                let product = self.add(Binary::Mul, &[x, slope])?;
                let below = self.rescale(product, left * right / result, DataType::I32.into())?;
                let above = self.rescale(x, left / result, DataType::I32.into())?;
                let is_negative = self.with_int(Binary::Less, x, 0)?;
                (self.add(Formula::Select, &[is_negative, below, above])?, 1.0)
            }
            Binary::SquaredDifference if elements.into_iter().all(is_quantized_8bit) => {
                let common = 2.0 * left.max(right);
                let unit = common * common / (f64::from(1 << (2 * SQUARE_SHIFT)) * result);
                // The operands' common scale would be too coarse for even the first step of the result.
                if unit >= 1.0 {
                    return self.add(Elementwise::giving(function, output), &[a, b]);
                }
                let mut widened = |x: TensorId, scale: f64| {
                    let centred = self.subtract_zero_point(x)?;
                    let shifted = self.with_int(Binary::Mul, centred, 1 << SQUARE_SHIFT)?;
                    self.rescale(shifted, scale / common, DataType::I32.into())
                };
                let operands = [widened(a, left)?, widened(b, right)?];
                (self.add(function, &operands)?, unit)
            }
            _ => return self.add(Elementwise::giving(function, output), &[a, b]),
        };
        self.rescale(steps, factor, output)
    }

    /// The matrix product of two quantized tensors, summed in `I32`.
    pub(crate) fn quantized_matmul(&mut self, a: TensorId, b: TensorId, output: Element) -> Result<TensorId, Error> {
        let scale = quantization_of(self.info(a)?.element()).scale * quantization_of(self.info(b)?.element()).scale;
        let (a, b) = (self.subtract_zero_point(a)?, self.subtract_zero_point(b)?);
        let sums = self.matmul(a, b)?;
        self.rescale(sums, f64::from(scale) / f64::from(quantization_of(output).scale), output)
    }

    /// The floats that `x` stands for after it has been quantized to the `U8` that fits it.
    pub(crate) fn rounded_to_bytes(&mut self, x: TensorId) -> Result<TensorId, Error> {
        let both = self.add(FitQuantization::default(), &[x])?;
        let (scale, zero) = (self.pick(both, 0, 0)?, self.pick(both, 0, 1)?);
        let steps = self.add(Binary::Div, &[x, scale])?;
        let steps = self.add(Unary::Round, &[steps])?;
        let stored = self.add(Binary::Add, &[steps, zero])?;
        let stored = self.add(Activation::Clamp { min: 0.0, max: 255.0 }, &[stored])?;
        let steps = self.add(Binary::Sub, &[stored, zero])?;
        self.add(Binary::Mul, &[steps, scale])
    }

    /// The stored values less the zero point, as `I32`.
    pub(crate) fn subtract_zero_point(&mut self, x: TensorId) -> Result<TensorId, Error> {
        let zero_point = quantization_of(self.info(x)?.element()).zero_point;
        let stored = self.add(Elementwise::giving(Formula::Cast, DataType::I32), &[x])?;
        self.with_int(Binary::Sub, stored, zero_point)
    }

    /// An `I32` times a factor, rounded twice.
    pub(crate) fn rescale(&mut self, x: TensorId, factor: f64, output: Element) -> Result<TensorId, Error> {
        self.add(Elementwise::giving(Formula::Rescale(Multiplier::new(factor)), output), &[x])
    }

    /// `function(x, value)` for plain integers.
    pub(crate) fn with_int(&mut self, function: Binary, x: TensorId, value: impl Into<i64>) -> Result<TensorId, Error> {
        let value = self.scalar(self.info(x)?.data_type(), Value::Int(value.into()))?;
        self.add(function, &[x, value])
    }
}

fn row_length(shape: &[usize], axes: AxisSet) -> usize {
    shape.iter().enumerate().filter(|&(axis, _)| axes.contains(axis)).map(|(_, extent)| extent).product()
}

/// Whether it is quantized to 8 or 16 bits.
pub(crate) fn is_quantized(element: Element) -> bool {
    element.quantization().is_some() && element.data_type().size() <= 2
}

/// Whether it is quantized to 8 bits.
fn is_quantized_8bit(element: Element) -> bool {
    element.quantization().is_some() && element.data_type().size() == 1
}

/// The scale and zero point, which are 1 and 0 if it is not quantized.
pub(crate) fn quantization_of(element: Element) -> Quantization {
    element.quantization().unwrap_or(Quantization::IDENTITY)
}
