//! Shape arithmetic as terms of the plan's table, which has fewer operations than a graph.

use bamako::launch_list::SizeTable;
use bamako_core::{
    DataType,
    size::{Operation::*, SizeId},
};
use bamako_kernels::{Binary, Formula, Unary};

/// The term for `formula` of integers, whose result has this type, if the table can express it.
pub(super) fn translate(
    table: &mut SizeTable,
    formula: Formula,
    operands: &[SizeId],
    result: DataType,
) -> Option<SizeId> {
    let mut terms = Terms { zero: table.constant(0), table };
    Some(match (formula, operands) {
        (Formula::Binary(function), &[a, b]) => terms.binary(function, a, b)?,
        (Formula::Cast, &[a]) if result == DataType::Bool => terms.truth(a),
        (Formula::Cast, &[a]) => a,
        (Formula::Unary(Unary::Not), &[a]) => terms.not(a),
        (Formula::Unary(Unary::Neg), &[a]) => terms.negative(a),
        (Formula::Unary(Unary::Abs), &[a]) => {
            let negative = terms.negative(a);
            terms.table.apply(Max, a, negative)
        }
        (Formula::Select, &[condition, a, b]) => {
            let [holds, fails] = [terms.truth(condition), terms.not(condition)];
            let [first, second] = [(holds, a), (fails, b)].map(|(factor, value)| terms.table.apply(Mul, factor, value));
            terms.table.apply(Add, first, second)
        }
        _ => return None,
    })
}

struct Terms<'t> {
    table: &'t mut SizeTable,
    zero: SizeId,
}

impl Terms<'_> {
    fn not(&mut self, a: SizeId) -> SizeId {
        self.table.apply(Equal, a, self.zero)
    }

    fn truth(&mut self, a: SizeId) -> SizeId {
        let fails = self.not(a);
        self.not(fails)
    }

    fn negative(&mut self, a: SizeId) -> SizeId {
        self.table.apply(Sub, self.zero, a)
    }

    fn remainder(&mut self, a: SizeId, b: SizeId) -> SizeId {
        let quotient = self.table.apply(Div, a, b);
        let whole = self.table.apply(Mul, quotient, b);
        let (rest, has_divisor) = (self.table.apply(Sub, a, whole), self.truth(b));
        self.table.apply(Mul, rest, has_divisor)
    }

    /// 1 if the quotient is negative and not whole, so that rounding it toward zero rounds it up.
    fn rounds_up(&mut self, a: SizeId, b: SizeId) -> SizeId {
        let rest = self.remainder(a, b);
        let sign = self.table.apply(Mul, rest, b);
        self.table.apply(Less, sign, self.zero)
    }

    fn binary(&mut self, function: Binary, a: SizeId, b: SizeId) -> Option<SizeId> {
        let (operation, a, b) = match function {
            Binary::Add => (Add, a, b),
            Binary::Sub => (Sub, a, b),
            Binary::Mul => (Mul, a, b),
            Binary::Div => (Div, a, b),
            Binary::Min => (Min, a, b),
            Binary::Max => (Max, a, b),
            Binary::Less => (Less, a, b),
            Binary::Greater => (Less, b, a),
            Binary::Equal => (Equal, a, b),
            Binary::And => (Min, self.truth(a), self.truth(b)),
            Binary::Or => (Max, self.truth(a), self.truth(b)),
            Binary::LessOrEqual => (Equal, self.table.apply(Less, b, a), self.zero),
            Binary::GreaterOrEqual => (Equal, self.table.apply(Less, a, b), self.zero),
            Binary::NotEqual => (Equal, self.table.apply(Equal, a, b), self.zero),
            Binary::FloorDiv => (Sub, self.table.apply(Div, a, b), self.rounds_up(a, b)),
            Binary::Rem => return Some(self.remainder(a, b)),
            Binary::FloorRem => {
                let rounds_up = self.rounds_up(a, b);
                (Add, self.remainder(a, b), self.table.apply(Mul, rounds_up, b))
            }
            _ => return None,
        };
        Some(self.table.apply(operation, a, b))
    }
}
