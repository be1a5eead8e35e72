//! Sizes that follow from the dimensions that the caller sets for a run.
//!
//! A plan has one table of [`SizeTerm`]s, each computed from earlier ones, which the host evaluates when a dimension
//! changes. An axis of a tensor can name a term as its present length. While a layer is lowered, a [`Size`] carries the
//! arithmetic that is done on those lengths, so that a launch's grid and arguments become terms too.

mod formula;

pub use formula::{Size, Token, Unsigned};

pub use crate::tensor::Lengths;

/// The index of a term in its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SizeId(pub u32);

impl SizeId {
    /// Its value, among those of its table.
    pub fn value(self, values: &[i64]) -> i64 {
        values.get(self.0 as usize).copied().unwrap_or(0)
    }

    /// The same as an extent, of at most `bound`.
    pub fn extent(self, values: &[i64], bound: usize) -> usize {
        self.value(values).clamp(0, bound as i64) as usize
    }
}

/// A function of two sizes. The numbers are those of the plan format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// The sum.
    Add = 0,
    /// The difference.
    Sub = 1,
    /// The product.
    Mul = 2,
    /// The quotient, rounded toward zero. Dividing by 0 gives 0.
    Div = 3,
    /// The quotient of sizes that are not negative, rounded up. Dividing by 0 gives 0.
    DivCeil = 4,
    /// The smaller.
    Min = 5,
    /// The larger.
    Max = 6,
    /// 1 if the first is less than the second, and otherwise 0.
    Less = 7,
    /// 1 if they are equal, and otherwise 0.
    Equal = 8,
    /// The first times two to the power of the second.
    ShiftLeft = 9,
    /// The exponent of the least power of two that is at least as large as both.
    CeilLog2 = 10,
}

impl Operation {
    pub(crate) const ALL: [Self; 11] = {
        use Operation::*;
        [Add, Sub, Mul, Div, DivCeil, Min, Max, Less, Equal, ShiftLeft, CeilLog2]
    };

    /// The result, which saturates.
    pub fn apply(self, a: i64, b: i64) -> i64 {
        match self {
            Self::Add => a.saturating_add(b),
            Self::Sub => a.saturating_sub(b),
            Self::Mul => a.saturating_mul(b),
            Self::Div => a.checked_div(b).unwrap_or(0),
            Self::DivCeil => Self::Div.apply(a.saturating_add(b).saturating_sub(1), b),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Less => (a < b).into(),
            Self::Equal => (a == b).into(),
            Self::ShiftLeft => a.saturating_mul(1 << b.clamp(0, 62)),
            Self::CeilLog2 => (i64::BITS - (a.max(b).max(1) - 1).leading_zeros()).into(),
        }
    }
}

/// One entry of a table of sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum SizeTerm {
    /// A number.
    Constant(i64),
    /// The present size of the dimension with this index.
    Dimension(usize),
    /// A function of two earlier terms.
    Apply(Operation, SizeId, SizeId),
}

/// Writes the value of each term, for these sizes of the dimensions.
pub fn evaluate(terms: &[SizeTerm], dimensions: &[usize], values: &mut [i64]) {
    for (index, term) in terms.iter().enumerate().take(values.len()) {
        values[index] = match *term {
            SizeTerm::Constant(value) => value,
            SizeTerm::Dimension(dimension) => dimensions.get(dimension).map_or(0, |&size| size as i64),
            SizeTerm::Apply(operation, a, b) => operation.apply(a.value(values), b.value(values)),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::{Operation::*, SizeTerm::*, *};

    #[test]
    fn a_table_is_evaluated_in_order() {
        let [past, one, next, stride] = [0, 1, 2, 3].map(SizeId);
        let terms = [
            Dimension(1),
            Constant(1),
            Apply(Add, past, one),
            Constant(4),
            Apply(DivCeil, next, stride),
            Apply(CeilLog2, next, one),
        ];
        let mut values = [0; 6];
        evaluate(&terms, &[99, 8], &mut values);
        assert_eq!(values, [8, 1, 9, 4, 3, 4]);
    }

    #[test]
    fn no_operation_overflows_or_divides_by_zero() {
        assert_eq!([Div.apply(7, 0), DivCeil.apply(7, 0), Div.apply(i64::MIN, -1)], [0; 3]);
        assert_eq!([Add.apply(i64::MAX, 1), Mul.apply(i64::MAX, 2), ShiftLeft.apply(9, 99)], [i64::MAX; 3]);
        assert_eq!([CeilLog2.apply(i64::MIN, 0), CeilLog2.apply(i64::MAX, 0)], [0, 63]);
    }
}
