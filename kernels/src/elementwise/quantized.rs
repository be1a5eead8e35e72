//! Quantized element-wise arithmetic, rounded as TFLite's reference kernels round it.

use bamako_core::{DataType, Element, Multiplier, Quantization};

use super::{Binary, Expression, Formula, Rounding, Unary, expression::Id};
use crate::Error;

/// A term with the meaning of its stored values.
type Quantized = (Id, Quantization);

/// What follows from the widest tensor of a formula.
#[derive(Clone, Copy)]
pub(super) struct Width {
    /// How far a value can lie from its zero point.
    most_steps: i32,
    /// The bits of headroom that a sum's operands get before they are brought to one scale.
    sum_shift: u32,
    /// The largest share of an output step that one unit of that scale may be. Beyond it, the operand with the finer
    /// scale would lose digits that the result can show.
    coarsest_sum_unit: f64,
}

impl Width {
    const BYTES: Self = Self { most_steps: 255, sum_shift: 20, coarsest_sum_unit: 1.0 / 256.0 };
    const SHORTS: Self = Self { most_steps: 1 << 15, sum_shift: 15, coarsest_sum_unit: 1.0 };

    /// There is none unless all of them are quantized as TFLite quantizes.
    pub fn of(mut elements: impl Iterator<Item = Element>) -> Option<Self> {
        elements.try_fold(Self::BYTES, |width, element| {
            match (element.data_type(), element.quantization()?.zero_point) {
                (DataType::I8 | DataType::U8, _) => Some(width),
                (DataType::I16, 0) => Some(Self::SHORTS),
                _ => None,
            }
        })
    }
}

/// Bounds that clamp nothing.
const UNBOUNDED: (f32, f32) = (f32::NEG_INFINITY, f32::INFINITY);

impl Expression {
    pub(super) fn dequantize(&mut self, x: Quantized) -> Result<Id, Error> {
        let centred = self.centred(x)?;
        let steps = self.cast(DataType::F32, centred)?;
        self.with_float(Binary::Mul, steps, x.1.scale)
    }

    pub(super) fn quantize(&mut self, x: Id, output: Element, rounding: Rounding) -> Result<Id, Error> {
        let steps = self.with_float(Binary::Div, x, quantization(output).scale)?;
        let rounded = self.unary(if rounding == Rounding::Even { Unary::Round } else { Unary::RoundAway }, steps)?;
        // Adding the zero point as a float cannot wrap, and is exact wherever the sum fits in 16 bits.
        let shifted = self.with_float(Binary::Add, rounded, quantization(output).zero_point as f32)?;
        let whole = self.cast(DataType::I32, shifted)?;
        self.clamp(whole, stored_limits(output, UNBOUNDED)?)
    }

    /// The formula in integers alone, if TFLite computes it so and that is precise enough.
    pub(super) fn exact(
        &mut self,
        formula: Formula,
        inputs: &[Quantized],
        output: Element,
        width: Width,
    ) -> Result<Option<Id>, Error> {
        let scale = f64::from(quantization(output).scale);
        let mut bounds = UNBOUNDED;
        let centred = match (formula, inputs) {
            (Formula::Binary(function @ (Binary::Add | Binary::Sub)), &[a, b]) => {
                let common = 2.0 * f64::from(a.1.scale.max(b.1.scale));
                let unit = common / (f64::from(1 << width.sum_shift) * scale);
                if unit > width.coarsest_sum_unit {
                    return Ok(None);
                }
                let (a, b) = (self.widened(a, common, width)?, self.widened(b, common, width)?);
                let sum = self.binary(function, a, b)?;
                self.rescale(Multiplier::new(unit), sum, i32::MAX)?
            }
            (Formula::Binary(Binary::Mul), &[a, b]) => {
                let factor = f64::from(a.1.scale) * f64::from(b.1.scale) / scale;
                let (a, b) = (self.centred(a)?, self.centred(b)?);
                let product = self.binary(Binary::Mul, a, b)?;
                self.rescale(Multiplier::new(factor), product, width.most_steps.pow(2))?
            }
            (Formula::Convert(Rounding::Away), &[x]) => self.requantized(x, scale, width)?,
            (Formula::Activation(activation), &[x]) => {
                let Some(limits) = activation.bounds() else { return Ok(None) };
                bounds = limits;
                if Some(x.1) == output.quantization() {
                    return self.clamp(x.0, stored_limits(output, bounds)?).map(Some);
                }
                self.requantized(x, scale, width)?
            }
            _ => return Ok(None),
        };
        self.stored(centred, output, bounds).map(Some)
    }

    /// An `I32` times a factor, as stored values of `output`.
    pub(super) fn rescaled(&mut self, multiplier: Multiplier, x: Id, output: Element) -> Result<Id, Error> {
        let centred = self.rescale(multiplier, x, i32::MAX)?;
        self.stored(centred, output, UNBOUNDED)
    }

    fn centred(&mut self, (x, quantization): Quantized) -> Result<Id, Error> {
        self.with_int(Binary::Sub, x, quantization.zero_point)
    }

    fn widened(&mut self, x: Quantized, common: f64, width: Width) -> Result<Id, Error> {
        let centred = self.centred(x)?;
        let shifted = self.with_int(Binary::Mul, centred, 1 << width.sum_shift)?;
        self.rescale(Multiplier::new(f64::from(x.1.scale) / common), shifted, width.most_steps << width.sum_shift)
    }

    fn requantized(&mut self, x: Quantized, scale: f64, width: Width) -> Result<Id, Error> {
        let centred = self.centred(x)?;
        self.rescale(Multiplier::new(f64::from(x.1.scale) / scale), centred, width.most_steps)
    }

    /// Steps from the zero point as stored values. They are clamped first, so that adding the zero point cannot wrap.
    fn stored(&mut self, steps: Id, output: Element, bounds: (f32, f32)) -> Result<Id, Error> {
        let zero_point = quantization(output).zero_point;
        let limits = stored_limits(output, bounds)?.map(|limit| limit.saturating_sub(zero_point));
        let clamped = self.clamp(steps, limits)?;
        self.with_int(Binary::Add, clamped, zero_point)
    }
}

/// The lowest and highest stored value that is within both the type's range and real `bounds`.
fn stored_limits(output: Element, bounds: (f32, f32)) -> Result<[i32; 2], Error> {
    let range = output.data_type().range().ok_or(Error::Type(output.data_type()))?;
    let Quantization { scale, zero_point } = quantization(output);
    let stored = |real: f32| i64::from((libm::roundf(real / scale) as i32).saturating_add(zero_point));
    Ok([bounds.0, bounds.1].map(|bound| stored(bound).clamp(*range.start(), *range.end()) as i32))
}

fn quantization(element: Element) -> Quantization {
    element.quantization().unwrap_or(Quantization::IDENTITY)
}
