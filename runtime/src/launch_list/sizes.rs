//! The table of run-time sizes, while it is built.

use std::collections::HashMap;

use bamako_core::size::{Operation, Size, SizeId, SizeTerm, Token};

use super::Alternative;

/// Terms in the order in which they can be evaluated. Each is there once, so equal formulas have equal ids.
#[derive(Clone, Debug, Default)]
pub struct SizeTable {
    terms: Vec<SizeTerm>,
    ids: HashMap<SizeTerm, SizeId>,
}

impl SizeTable {
    /// All of them.
    pub fn terms(&self) -> &[SizeTerm] {
        &self.terms
    }

    /// The id of a term, which is added if it is new.
    pub fn intern(&mut self, term: SizeTerm) -> SizeId {
        *self.ids.entry(term).or_insert_with(|| {
            self.terms.push(term);
            SizeId(self.terms.len() as u32 - 1)
        })
    }

    /// The term for a number.
    pub fn constant(&mut self, value: i64) -> SizeId {
        self.intern(SizeTerm::Constant(value))
    }

    /// The term for a function of two others.
    pub fn apply(&mut self, operation: Operation, a: SizeId, b: SizeId) -> SizeId {
        self.intern(SizeTerm::Apply(operation, a, b))
    }

    /// The term for a size, unless it is fixed.
    pub fn of_size(&mut self, size: &Size) -> Option<SizeId> {
        let mut stack = Vec::new();
        for &token in size.formula()? {
            let term = match token {
                Token::Constant(value) => self.constant(value.into()),
                Token::Term(term) => term,
                Token::Apply(operation) => {
                    let (b, a) = (stack.pop()?, stack.pop()?);
                    self.apply(operation, a, b)
                }
            };
            stack.push(term);
        }
        stack.pop()
    }

    /// For each alternative a term that is 1 if it is the first that fits, and otherwise 0. Then the same for none.
    pub(super) fn guards(&mut self, alternatives: &[Alternative]) -> (Vec<SizeId>, Option<SizeId>) {
        let (mut guards, mut fits_none) = (Vec::new(), None);
        for Alternative { layer, .. } in alternatives {
            let is_open = fits_none.unwrap_or_else(|| self.constant(1));
            let mut is_taken = is_open;
            for info in layer.operands().map(|operand| &operand.info).chain([layer.output()]) {
                for (axis, length) in info.lengths().iter() {
                    let too_long = self.constant(info.shape()[axis] as i64 + 1);
                    let fits = self.apply(Operation::Less, length, too_long);
                    is_taken = self.apply(Operation::Min, is_taken, fits);
                }
            }
            guards.push(is_taken);
            fits_none = Some(self.apply(Operation::Sub, is_open, is_taken));
        }
        (guards, fits_none)
    }

    /// The value of each term, for these sizes of the dimensions.
    pub fn evaluate(&self, dimensions: &[usize]) -> Vec<i64> {
        let mut values = vec![0; self.terms.len()];
        bamako_core::size::evaluate(&self.terms, dimensions, &mut values);
        values
    }
}
