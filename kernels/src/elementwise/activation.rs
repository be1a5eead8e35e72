use core::f32::consts::FRAC_1_SQRT_2;

use super::{
    Binary::{Add, Greater, Max, Min, Mul, PRelu},
    Expression, Unary,
    expression::Id,
};
use crate::{Error, Value};

/// A non-linearity. The others that people call so, such as `Abs` and `Sqrt`, are in [`Unary`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the formulas explain the fields")]
pub enum Activation {
    /// `x`.
    Identity,
    /// `max(x, 0)`.
    Relu,
    /// `min(max(x, min), max)`. ReLU6 and the bounded ReLUs are this.
    Clamp { min: f32, max: f32 },
    /// `alpha * x` below 0.
    LeakyRelu { alpha: f32 },
    /// `alpha * (e^x - 1)` below 0.
    Elu { alpha: f32 },
    /// `gamma * elu(x)`.
    Selu { alpha: f32, gamma: f32 },
    /// `1 / (1 + e^-x)`.
    Sigmoid,
    /// `alpha * x + beta`, clamped between 0 and 1.
    HardSigmoid { alpha: f32, beta: f32 },
    /// `x * sigmoid(beta * x)`.
    Swish { beta: f32 },
    /// `x * relu6(x + 3) / 6`.
    HardSwish,
    /// `alpha * tanh(beta * x)`.
    Tanh { alpha: f32, beta: f32 },
    /// `ln(1 + e^x)`.
    Softplus,
    /// `x` times the normal distribution function of `x`.
    Gelu,
    /// `Gelu`, approximated with `tanh`.
    GeluTanh,
    /// `x * x`.
    Square,
    /// `alpha * x + beta`.
    Linear { alpha: f32, beta: f32 },
}

impl Activation {
    /// `min(max(x, 0), 6)`.
    pub const RELU6: Self = Self::Clamp { min: 0.0, max: 6.0 };

    /// The limits, if all that it does is to clamp.
    pub(super) fn bounds(self) -> Option<(f32, f32)> {
        match self {
            Self::Identity => Some((f32::NEG_INFINITY, f32::INFINITY)),
            Self::Relu => Some((0.0, f32::INFINITY)),
            Self::Clamp { min, max } => Some((min, max)),
            _ => None,
        }
    }

    pub(super) fn append(self, e: &mut Expression, x: Id) -> Result<Id, Error> {
        match self {
            Self::Identity => Ok(x),
            Self::Relu => e.with_float(Max, x, 0.0),
            Self::Clamp { min, max } => {
                let raised = e.with_float(Max, x, min)?;
                e.with_float(Min, raised, max)
            }
            Self::LeakyRelu { alpha } => e.with_float(PRelu, x, alpha),
            Self::Elu { alpha } => {
                let curve = e.unary(Unary::Expm1, x)?;
                let below = e.with_float(Mul, curve, alpha)?;
                let positive = e.with_float(Greater, x, 0.0)?;
                e.select(positive, x, below)
            }
            Self::Selu { alpha, gamma } => {
                let elu = Self::Elu { alpha }.append(e, x)?;
                e.with_float(Mul, elu, gamma)
            }
            Self::Sigmoid => e.unary(Unary::Sigmoid, x),
            Self::HardSigmoid { alpha, beta } => {
                let line = Self::Linear { alpha, beta }.append(e, x)?;
                Self::Clamp { min: 0.0, max: 1.0 }.append(e, line)
            }
            Self::Swish { beta } => {
                let scaled = e.with_float(Mul, x, beta)?;
                let gate = e.unary(Unary::Sigmoid, scaled)?;
                e.binary(Mul, x, gate)
            }
            Self::HardSwish => {
                let gate = Self::HardSigmoid { alpha: 1.0 / 6.0, beta: 0.5 }.append(e, x)?;
                e.binary(Mul, x, gate)
            }
            Self::Tanh { alpha, beta } => {
                let scaled = e.with_float(Mul, x, beta)?;
                let curve = e.unary(Unary::Tanh, scaled)?;
                e.with_float(Mul, curve, alpha)
            }
            Self::Softplus => e.unary(Unary::Softplus, x),
            Self::Gelu => {
                let scaled = e.with_float(Mul, x, FRAC_1_SQRT_2)?;
                gated_by(e, x, Unary::Erf, scaled)
            }
            Self::GeluTanh => {
                const ROOT_2_OVER_PI: f32 = 0.797_884_6;
                let square = e.binary(Mul, x, x)?;
                let factor =
                    Self::Linear { alpha: 0.044_715 * ROOT_2_OVER_PI, beta: ROOT_2_OVER_PI }.append(e, square)?;
                let cubic = e.binary(Mul, x, factor)?;
                gated_by(e, x, Unary::Tanh, cubic)
            }
            Self::Square => e.binary(Mul, x, x),
            Self::Linear { alpha, beta } => {
                let scaled = e.with_float(Mul, x, alpha)?;
                let offset = e.constant(Value::Float(beta), x)?;
                e.binary(Add, scaled, offset)
            }
        }
    }
}

/// `x * (curve(argument) + 1) / 2`.
fn gated_by(e: &mut Expression, x: Id, curve: Unary, argument: Id) -> Result<Id, Error> {
    let bent = e.unary(curve, argument)?;
    let gate = Activation::Linear { alpha: 0.5, beta: 0.5 }.append(e, bent)?;
    e.binary(Mul, x, gate)
}
