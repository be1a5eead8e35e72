//! Arithmetic on `U64`, whose bits kernels hold in a signed `long`. Sums, products and logic need nothing more.

use bamako_core::DataType;

use super::{
    Binary::{self, *},
    Expression,
    expression::Id,
};
use crate::Error;

impl Expression {
    pub(super) fn unsigned(&mut self, function: Binary, a: Id, b: Id) -> Result<Id, Error> {
        match function {
            // With their top bits flipped, the values are in the same order as signed ones.
            Less | LessOrEqual | Greater | GreaterOrEqual | Min | Max => {
                let (a, b) = (self.with_int(Xor, a, i64::MIN)?, self.with_int(Xor, b, i64::MIN)?);
                let result = self.binary(function, a, b)?;
                if function.compares() { Ok(result) } else { self.with_int(Xor, result, i64::MIN) }
            }
            Div | FloorDiv | Rem | FloorRem => {
                let quotient = self.unsigned_quotient(a, b)?;
                let remainder = self.rest(a, b, quotient)?;
                let (divides, zero) = (self.with_int(NotEqual, b, 0)?, self.binary(Xor, a, a)?);
                self.select(divides, if matches!(function, Div | FloorDiv) { quotient } else { remainder }, zero)
            }
            ShiftRight => {
                // After one step the value is positive, so the other steps bring in zeros.
                let (half, others) = (self.halved(a)?, self.with_int(Sub, b, 1)?);
                let (shifted, moves) = (self.binary(ShiftRight, half, others)?, self.with_int(NotEqual, b, 0)?);
                self.select(moves, shifted, a)
            }
            PRelu => Ok(a),
            _ => self.binary(function, a, b),
        }
    }

    pub(super) fn unsigned_to_float(&mut self, a: Id) -> Result<Id, Error> {
        // The lowest bit stays in the half, where it can still break a tie.
        let (half, odd) = (self.halved(a)?, self.with_int(And, a, 1)?);
        let half = self.binary(Or, half, odd)?;
        let (half, whole) = (self.cast(DataType::F32, half)?, self.cast(DataType::F32, a)?);
        let (doubled, is_large) = (self.binary(Add, half, half)?, self.with_int(Less, a, 0)?);
        self.select(is_large, doubled, whole)
    }

    /// A float from 2^63 up is converted without its top bit, which is then set again.
    pub(super) fn float_to_unsigned(&mut self, a: Id) -> Result<Id, Error> {
        const TOP_BIT: f32 = (1u64 << 63) as f32;
        let (is_large, rest) = (self.with_float(GreaterOrEqual, a, TOP_BIT)?, self.with_float(Sub, a, TOP_BIT)?);
        let (whole, rest) = (self.cast(DataType::I64, a)?, self.cast(DataType::I64, rest)?);
        let large = self.with_int(Xor, rest, i64::MIN)?;
        self.select(is_large, large, whole)
    }

    /// Twice the quotient of half of `a` is at most one too small. A divisor from 2^63 up goes at most once.
    fn unsigned_quotient(&mut self, a: Id, b: Id) -> Result<Id, Error> {
        let (half, divisor) = (self.halved(a)?, self.with_int(Max, b, 0)?);
        let estimate = self.binary(Div, half, divisor)?;
        let estimate = self.binary(Add, estimate, estimate)?;
        let rest = self.rest(a, b, estimate)?;
        let goes_again = self.unsigned(GreaterOrEqual, rest, b)?;
        let one_more = self.cast(DataType::I64, goes_again)?;
        self.binary(Add, estimate, one_more)
    }

    fn rest(&mut self, a: Id, b: Id, quotient: Id) -> Result<Id, Error> {
        let taken = self.binary(Mul, quotient, b)?;
        self.binary(Sub, a, taken)
    }

    fn halved(&mut self, a: Id) -> Result<Id, Error> {
        let shifted = self.with_int(ShiftRight, a, 1)?;
        self.with_int(And, shifted, i64::MAX)
    }
}
