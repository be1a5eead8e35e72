//! The primitive functions, each as OpenCL C beside its host reference.
//!
//! In the C, `A` and `B` stand for the arguments and `T` for their type. That for floats must be valid GLSL too.

use crate::Value;

/// A function on floats or on integers: its C, and its reference.
type Rule<F> = Option<(&'static str, F)>;

macro_rules! functions {
    ($(#[$doc:meta])* $name:ident($float:ty, $int:ty) {
        $($about:literal $variant:ident
            $(float($float_c:literal, $float_rust:expr))? $(int($int_c:literal, $int_rust:expr))?,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = $about] $variant,)*
        }

        impl $name {
            /// Every function.
            #[doc(hidden)] // For `bamako-board-tests`.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            pub(super) fn on_floats(self) -> Rule<$float> {
                match self {
                    $(Self::$variant => None$(.or(Some(($float_c, $float_rust as $float))))?,)*
                }
            }

            pub(super) fn on_integers(self) -> Rule<$int> {
                match self {
                    $(Self::$variant => None$(.or(Some(($int_c, $int_rust as $int))))?,)*
                }
            }
        }
    };
}

functions! {
    /// A function of one value.
    Unary(fn(f32) -> f32, fn(i64) -> i64) {
        "The magnitude." Abs float("fabs(A)", f32::abs) int("(T)abs(A)", i64::wrapping_abs),
        "`-x`." Neg float("-A", |a| -a) int("(T)(0 - (uT)A)", i64::wrapping_neg),
        "-1, 0 or 1." Sign float("A > 0.0f ? 1.0f : A < 0.0f ? -1.0f : A", sign)
            int("as_number(A > 0) - as_number(A < 0)", i64::signum),
        "`e^x`." Exp float("exp(A)", libm::expf),
        "`e^x - 1`." Expm1 float("expm1(A)", libm::expm1f),
        "The natural logarithm." Log float("log(A)", libm::logf),
        "`ln(1 + x)`." Log1p float("log1p(A)", libm::log1pf),
        "The square root." Sqrt float("sqrt(A)", libm::sqrtf),
        "`1 / sqrt(x)`." Rsqrt float("rsqrt(A)", |a| 1.0 / libm::sqrtf(a)),
        "`1 / x`." Reciprocal float("1.0f / A", |a| 1.0 / a),
        "The error function." Erf float("erf(A)", libm::erff),
        "The sine." Sin float("sin(A)", libm::sinf),
        "The cosine." Cos float("cos(A)", libm::cosf),
        "The tangent." Tan float("tan(A)", libm::tanf),
        "The inverse sine." Asin float("asin(A)", libm::asinf),
        "The inverse cosine." Acos float("acos(A)", libm::acosf),
        "The inverse tangent." Atan float("atan(A)", libm::atanf),
        "The hyperbolic sine." Sinh float("sinh(A)", libm::sinhf),
        "The hyperbolic cosine." Cosh float("cosh(A)", libm::coshf),
        "The hyperbolic tangent." Tanh float("tanh(A)", libm::tanhf),
        "The inverse hyperbolic sine." Asinh float("asinh(A)", libm::asinhf),
        "The inverse hyperbolic cosine." Acosh float("acosh(A)", libm::acoshf),
        "The inverse hyperbolic tangent." Atanh float("atanh(A)", libm::atanhf),
        "`1 / (1 + e^-x)`." Sigmoid float("1.0f / (1.0f + exp(-A))", |a| 1.0 / (1.0 + libm::expf(-a))),
        "`ln(1 + e^x)`." Softplus float("fmax(A, 0.0f) + log1p(exp(-fabs(A)))", softplus),
        "The integer below." Floor float("floor(A)", libm::floorf) int("A", |a| a),
        "The integer above." Ceil float("ceil(A)", libm::ceilf) int("A", |a| a),
        "The nearest integer, halves to even." Round float("rint(A)", libm::rintf) int("A", |a| a),
        "The nearest integer, halves away from zero." RoundAway float("round(A)", libm::roundf) int("A", |a| a),
        "Logical negation." Not int("as_number(A == 0)", |a| (a == 0).into()),
    }
}

functions! {
    /// A function of two values of one type. Integers wrap, and an integer divided by 0 gives 0.
    Binary(fn(f32, f32) -> f32, fn(i64, i64) -> i64) {
        "`a + b`." Add float("A + B", |a, b| a + b) int("(T)((uT)A + (uT)B)", i64::wrapping_add),
        "`a - b`." Sub float("A - B", |a, b| a - b) int("(T)((uT)A - (uT)B)", i64::wrapping_sub),
        "`a * b`." Mul float("A * B", |a, b| a * b) int("(T)((uT)A * (uT)B)", i64::wrapping_mul),
        "`a / b`; integers round toward zero." Div float("divide(A, B)", |a, b| a / b)
            int("quotient_T(A, B)", quotient),
        "`floor(a / b)`." FloorDiv float("floor(divide(A, B))", |a, b| libm::floorf(a / b))
            int("floor_quotient_T(A, B)", |a, b| quotient(a, b) - overshoots(a, b)),
        "The remainder with the sign of `a`." Rem float("fmod(A, B)", libm::fmodf) int("remainder_T(A, B)", remainder),
        "The remainder with the sign of `b`." FloorRem float("floor_remainder_T(A, B)", floor_remainder)
            int("floor_remainder_T(A, B)", |a, b| remainder(a, b) + overshoots(a, b) * b),
        "`a^b`." Pow float("pow(A, B)", libm::powf) int("power_T(A, B)", power),
        "The smaller; NaN if `a` is." Min float("B < A ? B : A", |a, b| if b < a { b } else { a })
            int("min(A, B)", i64::min),
        "The larger; NaN if `a` is." Max float("B > A ? B : A", |a, b| if b > a { b } else { a })
            int("max(A, B)", i64::max),
        "`(a - b)^2`." SquaredDifference float("(A - B) * (A - B)", |a, b| (a - b) * (a - b))
            int("(T)(((uT)A - (uT)B) * ((uT)A - (uT)B))", |a: i64, b| a.wrapping_sub(b).wrapping_pow(2)),
        "`a * b` where `a` is negative, and `a` elsewhere." PRelu
            float("A < 0.0f ? A * B : A", |a, b| if a < 0.0 { a * b } else { a })
            int("A < 0 ? (T)((uT)A * (uT)B) : A", |a: i64, b| if a < 0 { a.wrapping_mul(b) } else { a }),
        "`a == b`." Equal float("as_number(A == B)", |a, b| truth(a == b))
            int("as_number(A == B)", |a, b| (a == b).into()),
        "`a != b`." NotEqual float("as_number(A != B)", |a, b| truth(a != b))
            int("as_number(A != B)", |a, b| (a != b).into()),
        "`a < b`." Less float("as_number(A < B)", |a, b| truth(a < b))
            int("as_number(A < B)", |a, b| (a < b).into()),
        "`a <= b`." LessOrEqual float("as_number(A <= B)", |a, b| truth(a <= b))
            int("as_number(A <= B)", |a, b| (a <= b).into()),
        "`a > b`." Greater float("as_number(A > B)", |a, b| truth(a > b))
            int("as_number(A > B)", |a, b| (a > b).into()),
        "`a >= b`." GreaterOrEqual float("as_number(A >= B)", |a, b| truth(a >= b))
            int("as_number(A >= B)", |a, b| (a >= b).into()),
        "Logical or bitwise and." And int("A & B", |a, b| a & b),
        "Logical or bitwise or." Or int("A | B", |a, b| a | b),
        "Logical or bitwise exclusive or." Xor int("A ^ B", |a, b| a ^ b),
        "`a << b`, or 0 if `b` is negative or leaves no bit." ShiftLeft
            int("(uT)B < 8 * sizeof(A) ? (T)((uT)A << B) : 0", |a, b| if (0..64).contains(&b) { a << b } else { 0 }),
        "`a >> b`, which keeps the sign. A negative `b` shifts every bit out." ShiftRight
            int("A >> (T)min((uT)B, (uT)(8 * sizeof(A) - 1))", |a, b| a >> (b as u64).min(63)),
    }
}

impl Unary {
    pub(super) fn apply(self, a: Value) -> Value {
        match a {
            Value::Float(a) => Value::Float(self.on_floats().map_or(a, |(_, rule)| rule(a))),
            Value::Int(a) => Value::Int(self.on_integers().map_or(a, |(_, rule)| rule(a))),
        }
    }
}

impl Binary {
    /// Whether the result is a `Bool`.
    pub(super) fn compares(self) -> bool {
        use Binary::*;
        matches!(self, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
    }

    pub(super) fn apply(self, a: Value, b: Value) -> Value {
        match a {
            Value::Float(a) => Value::Float(self.on_floats().map_or(a, |(_, rule)| rule(a, b.float()))),
            Value::Int(a) => Value::Int(self.on_integers().map_or(a, |(_, rule)| rule(a, b.int()))),
        }
    }
}

fn truth(holds: bool) -> f32 {
    u8::from(holds).into()
}

fn sign(a: f32) -> f32 {
    if a == 0.0 { a } else { a.signum() }
}

fn softplus(a: f32) -> f32 {
    a.max(0.0) + libm::log1pf(libm::expf(-a.abs()))
}

fn floor_remainder(a: f32, b: f32) -> f32 {
    let rest = libm::fmodf(a, b);
    if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest }
}

fn quotient(a: i64, b: i64) -> i64 {
    if b == 0 { 0 } else { a.wrapping_div(b) }
}

fn remainder(a: i64, b: i64) -> i64 {
    a.checked_rem(b).unwrap_or(0)
}

/// 1 if the quotient was rounded up on its way toward zero.
fn overshoots(a: i64, b: i64) -> i64 {
    (remainder(a, b) != 0 && (a < 0) != (b < 0)).into()
}

fn power(a: i64, b: i64) -> i64 {
    let squares = core::iter::successors(Some(a), |square| Some(square.wrapping_mul(*square)));
    let factors = (0..64).zip(squares).filter(|(bit, _)| b >> bit & 1 == 1);
    factors.fold((b >= 0 || a.unsigned_abs() == 1).into(), |power: i64, (_, square)| power.wrapping_mul(square))
}
