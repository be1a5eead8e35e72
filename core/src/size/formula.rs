//! A number that remembers how it was computed.

use core::{iter::Product, ops};

use super::{Operation, SizeId};
use crate::by_value::{ByValue, Kind};

/// Enough for the tiles of a transposed convolution, which have the longest formula.
const MAX_TOKENS: usize = 40;

/// One step of a formula in postfix order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    /// Pushes a number.
    Constant(i32),
    /// Pushes a term of the plan's table.
    Term(SizeId),
    /// Replaces the last two values with this function of them.
    Apply(Operation),
}

/// An extent, a count or a grid's side, which may change from run to run.
///
/// Lowering decides by the *planned* value, which is the one for the tensors' descriptions. If that came from an axis
/// with a run-time length, the size also has a formula, by which the runtime replaces it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    planned: i64,
    tokens: [Token; MAX_TOKENS],
    /// 0 for a fixed size, and above the capacity for a formula that is too long.
    token_count: usize,
}

impl Size {
    /// A size that never changes.
    pub const fn fixed(value: usize) -> Self {
        Self { planned: value as i64, tokens: [Token::Constant(0); MAX_TOKENS], token_count: 0 }
    }

    /// The value of a term, which is `planned` for the tensors' descriptions.
    pub const fn of_term(term: SizeId, planned: usize) -> Self {
        let mut size = Self::fixed(planned);
        (size.tokens[0], size.token_count) = (Token::Term(term), 1);
        size
    }

    /// Its value for the tensors' descriptions.
    pub fn planned(&self) -> usize {
        usize::try_from(self.planned.max(0)).unwrap_or(usize::MAX)
    }

    /// Whether it is the same in every run.
    pub const fn is_fixed(&self) -> bool {
        self.token_count == 0
    }

    /// Its formula, which is empty if it is fixed, unless that was too long to keep.
    pub fn formula(&self) -> Option<&[Token]> {
        self.tokens.get(..self.token_count)
    }

    /// A function of this size and another.
    pub fn apply(self, operation: Operation, other: impl Into<Self>) -> Self {
        let other = other.into();
        let is = |size: &Self, value: i64| size.is_fixed() && size.planned == value;
        match operation {
            Operation::Add | Operation::Sub if is(&other, 0) => return self,
            Operation::Mul | Operation::Div | Operation::DivCeil if is(&other, 1) => return self,
            Operation::Add if is(&self, 0) => return other,
            Operation::Mul if is(&self, 1) => return other,
            _ => {}
        }
        let mut result = Self { planned: operation.apply(self.planned, other.planned), ..Self::fixed(0) };
        if !(self.is_fixed() && other.is_fixed()) {
            result.append(&self);
            result.append(&other);
            result.push(Token::Apply(operation));
        }
        result
    }

    /// The quotient, rounded up.
    pub fn div_ceil(self, divisor: impl Into<Self>) -> Self {
        self.apply(Operation::DivCeil, divisor)
    }

    /// The smaller of the two.
    pub fn at_most(self, other: impl Into<Self>) -> Self {
        self.apply(Operation::Min, other)
    }

    /// The larger of the two.
    pub fn at_least(self, other: impl Into<Self>) -> Self {
        self.apply(Operation::Max, other)
    }

    /// 1 if it is less than `other`, and otherwise 0.
    pub fn is_below(self, other: impl Into<Self>) -> Self {
        self.apply(Operation::Less, other)
    }

    fn append(&mut self, operand: &Self) {
        match (operand.formula(), i32::try_from(operand.planned)) {
            (Some([]), Ok(value)) => self.push(Token::Constant(value)),
            (Some(tokens @ [_, ..]), _) => tokens.iter().for_each(|&token| self.push(token)),
            _ => self.token_count = MAX_TOKENS + 1,
        }
    }

    fn push(&mut self, token: Token) {
        if let Some(place) = self.tokens.get_mut(self.token_count) {
            *place = token;
        }
        self.token_count += 1;
    }
}

impl From<usize> for Size {
    fn from(value: usize) -> Self {
        Self::fixed(value)
    }
}

macro_rules! arithmetic {
    ($($operation:ident $method:ident),*) => {$(
        impl<T: Into<Size>> ops::$operation<T> for Size {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.apply(Operation::$operation, other)
            }
        }
    )*};
}
arithmetic!(Add add, Sub sub, Mul mul, Div div);

impl Product for Size {
    fn product<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::fixed(1), ops::Mul::mul)
    }
}

impl ByValue for Size {
    fn kind(&self) -> Kind {
        Kind::Int(self.planned as i32)
    }

    fn size(&self) -> Option<&Size> {
        Some(self)
    }
}

/// A size that a kernel takes as a `uint`.
#[derive(Clone, Copy, Debug)]
pub struct Unsigned(pub Size);

impl ByValue for Unsigned {
    fn kind(&self) -> Kind {
        Kind::Uint(self.0.planned as u32)
    }

    fn size(&self) -> Option<&Size> {
        Some(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_follows_from_a_term_has_a_formula() {
        let (rows, fixed) = (Size::of_term(SizeId(5), 10), Size::fixed(3) * 4 + 1);
        assert_eq!((fixed.planned(), fixed.formula()), (13, Some(&[][..])));
        let tiles = (rows * 1).div_ceil(4);
        let expected = [Token::Term(SizeId(5)), Token::Constant(4), Token::Apply(Operation::DivCeil)];
        assert_eq!((tiles.planned(), tiles.formula()), (3, Some(&expected[..])));
    }

    #[test]
    fn a_formula_that_is_too_long_stays_lost() {
        let long = (0..MAX_TOKENS).fold(Size::of_term(SizeId(0), 1), |size, _| size + 1);
        assert_eq!(((long * 2).planned(), (long * 2).formula()), (2 * (MAX_TOKENS + 1), None));
    }
}
