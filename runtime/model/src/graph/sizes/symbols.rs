//! What is known while compiling about the short integer tensors in which models do their shape arithmetic.
//!
//! Each element has a range, and is a multiple of one unknown plus an offset. That is enough to see that `min(n, 300)`
//! is at most 300, that `n + (300 - n)` is 300, and that a length is still `n` after a trip through `Shape` and
//! `Concat`. An unknown that follows from the dimensions alone also has a term in the plan's table.

use std::collections::BTreeMap;

use bamako_core::{
    DataType, TensorInfo,
    size::{Operation, SizeId},
};
use bamako_kernels::{Binary, Formula, Layer, Op, Operand, Reduction, Unary, Value, View};

use super::terms::translate;
use crate::{Error, Graph, TensorId, graph::Source};

/// Enough for two pads on each axis.
pub(super) const MAX_ELEMENTS: usize = 16;

/// An element of a tensor.
type Unknown = (TensorId, usize);

/// `factor * unknown + offset`. Equal terms have equal values in every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term {
    unknown: Option<Unknown>,
    factor: i128,
    offset: i128,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Symbol {
    pub term: Term,
    pub low: i128,
    pub high: i128,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Symbols {
    of_tensors: BTreeMap<TensorId, Vec<Symbol>>,
    /// The results that are not linear, so that computing one twice gives one unknown.
    results: BTreeMap<(u8, Term, Term), Term>,
    /// The parts of the unknowns that are sums of two others, so that `(past + new) - past` is `new`.
    sums: BTreeMap<Unknown, [Symbol; 2]>,
    /// Of the unknowns that the host knows, the entry in the plan's table.
    in_table: BTreeMap<Unknown, SizeId>,
    /// The one symbol of each dimension.
    dimensions: BTreeMap<SizeId, Symbol>,
}

impl Symbol {
    fn constant(value: i128) -> Self {
        Self { term: Term { unknown: None, factor: 0, offset: value }, low: value, high: value }
    }

    fn unknown(tensor: TensorId, index: usize, data_type: DataType) -> Self {
        let (low, high) = data_type.range().map_or((i64::MIN, i64::MAX), |range| range.into_inner());
        Self { term: Term { unknown: Some((tensor, index)), factor: 1, offset: 0 }, low: low.into(), high: high.into() }
    }

    pub fn exact(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    fn new(term: Term, low: i128, high: i128) -> Self {
        match term.factor {
            0 => Self::constant(term.offset),
            _ if low == high => Self::constant(low),
            _ => Self { term, low, high },
        }
    }

    fn times(self, factor: i128) -> Self {
        let [own, offset] = [self.term.factor, self.term.offset].map(|part| part.wrapping_mul(factor));
        let [a, b] = [self.low * factor, self.high * factor];
        Self::new(Term { factor: own, offset, ..self.term }, a.min(b), a.max(b))
    }

    /// The unknown, if it is nothing but that.
    fn bare(self) -> Option<Unknown> {
        self.term.unknown.filter(|_| (self.term.factor, self.term.offset) == (1, 0))
    }

    /// `otherwise` stands for a sum of two unknowns.
    fn plus(self, other: Self, otherwise: Term) -> Self {
        let (a, b) = (self.term, other.term);
        let is_linear = a.unknown.zip(b.unknown).is_none_or(|(a, b)| a == b);
        let (factor, offset) = (a.factor.wrapping_add(b.factor), a.offset.wrapping_add(b.offset));
        let term = if is_linear { Term { unknown: a.unknown.or(b.unknown), factor, offset } } else { otherwise };
        Self::new(term, self.low + other.low, self.high + other.high)
    }

    /// This value, unless it may wrap in the type of `any`.
    fn within(self, any: Self) -> Self {
        if any.low <= self.low && self.high <= any.high { self } else { any }
    }
}

impl Symbols {
    /// `a - b`, if `a` is a sum with a part that cancels `b`.
    fn other_part(&self, a: Symbol, b: Symbol) -> Option<Symbol> {
        let parts = self.sums.get(&a.term.unknown.filter(|_| a.term.factor == 1)?)?;
        let cancels = |part: &Symbol| (part.term.unknown, part.term.factor) == (b.term.unknown, b.term.factor);
        let index = parts.iter().position(cancels)?;
        let offset = a.term.offset + parts[index].term.offset - b.term.offset;
        Some(parts[1 - index].plus(Symbol::constant(offset), a.term))
    }

    /// `any` is the result if nothing is known about it.
    fn binary(&mut self, function: Binary, a: Symbol, b: Symbol, any: Symbol) -> Symbol {
        let commutes = matches!(function, Binary::Add | Binary::Mul | Binary::Min | Binary::Max);
        let (first, second) = if commutes && b.term < a.term { (b.term, a.term) } else { (a.term, b.term) };
        // Only results of one width can stand for each other, since they may wrap.
        let kind = function as u8 * 2 + u8::from(any.high > i32::MAX.into());
        let term = *self.results.entry((kind, first, second)).or_insert(any.term);
        let opposite = || self.other_part(b, a).map(|gap| gap.times(-1));
        let gap = self.other_part(a, b).or_else(opposite).unwrap_or(a.plus(b.times(-1), term));
        let truth = |always: bool, never: bool| Symbol::new(term, always.into(), (!never).into());
        let result = match (function, a.exact(), b.exact()) {
            (Binary::Add, ..) => {
                let sum = a.plus(b, term);
                self.sums.extend(sum.bare().filter(|_| sum.term == term).map(|unknown| (unknown, [a, b])));
                sum
            }
            (Binary::Sub, ..) => gap,
            (Binary::Mul, Some(factor), _) => b.times(factor),
            (Binary::Mul, _, Some(factor)) => a.times(factor),
            (Binary::Mul, ..) if a.low >= 0 && b.low >= 0 => Symbol::new(term, a.low * b.low, a.high * b.high),
            (Binary::Div, _, Some(by @ 1..)) if a.term.factor % by == 0 && a.term.offset % by == 0 => {
                let term = Term { factor: a.term.factor / by, offset: a.term.offset / by, ..a.term };
                Symbol::new(term, a.low / by, a.high / by)
            }
            (Binary::Div | Binary::FloorDiv, ..) if a.low >= 0 && b.low >= 0 => {
                // Dividing by 0 gives 0.
                Symbol::new(term, if b.low > 0 { a.low / b.high } else { 0 }, a.high / b.low.max(1))
            }
            (Binary::Div, _, Some(by @ 1..)) => Symbol::new(term, a.low / by, a.high / by),
            (Binary::FloorDiv, _, Some(by @ 1..)) => Symbol::new(term, a.low.div_euclid(by), a.high.div_euclid(by)),
            (Binary::Rem, _, Some(by @ 1..)) if a.low >= 0 => Symbol::new(term, 0, a.high.min(by - 1)),
            (Binary::FloorRem, _, Some(by @ 1..)) => Symbol::new(term, 0, by - 1),
            (Binary::Min, ..) if gap.high <= 0 => a,
            (Binary::Min, ..) if gap.low >= 0 => b,
            (Binary::Min, ..) => Symbol::new(term, a.low.min(b.low), a.high.min(b.high)),
            (Binary::Max, ..) if gap.low >= 0 => a,
            (Binary::Max, ..) if gap.high <= 0 => b,
            (Binary::Max, ..) => Symbol::new(term, a.low.max(b.low), a.high.max(b.high)),
            (Binary::Less, ..) => truth(gap.high < 0, gap.low >= 0),
            (Binary::LessOrEqual, ..) => truth(gap.high <= 0, gap.low > 0),
            (Binary::Greater, ..) => truth(gap.low > 0, gap.high <= 0),
            (Binary::GreaterOrEqual, ..) => truth(gap.low >= 0, gap.high < 0),
            (Binary::Equal, ..) => truth(gap.exact() == Some(0), gap.low > 0 || gap.high < 0),
            (Binary::NotEqual, ..) => truth(gap.low > 0 || gap.high < 0, gap.exact() == Some(0)),
            (Binary::And, Some(0), _) | (Binary::And, _, Some(0)) => Symbol::constant(0),
            _ => any,
        };
        result.within(any)
    }

    fn formula(&mut self, formula: Formula, operands: &[Symbol], any: Symbol) -> Symbol {
        match (formula, operands) {
            (Formula::Binary(function), &[a, b]) => self.binary(function, a, b, any),
            (Formula::Cast, &[a]) => a.within(any),
            (Formula::Unary(Unary::Neg), &[a]) => a.times(-1).within(any),
            (Formula::Select, &[condition, a, b]) => match condition.exact() {
                Some(holds) => [b, a][usize::from(holds != 0)],
                None if a.term == b.term => a,
                None => Symbol::new(any.term, a.low.min(b.low), a.high.max(b.high)),
            },
            _ => any,
        }
    }
}

fn is_followed(info: &TensorInfo) -> bool {
    let is_integer = matches!(info.data_type(), DataType::I32 | DataType::I64 | DataType::Bool);
    is_integer && info.quantization().is_none() && info.elements() <= MAX_ELEMENTS
}

impl Graph {
    /// Of a tensor with one integer.
    pub(super) fn symbol(&self, x: TensorId) -> Result<Symbol, Error> {
        match self.symbols(x).as_deref() {
            Some(&[symbol]) => Ok(symbol),
            _ => Err(Error::Invalid("a length or a position must be one integer of 32 or 64 bits".into())),
        }
    }

    /// The value of a tensor with one integer, if it is the same in every run.
    pub(crate) fn exact_value(&self, x: TensorId) -> Option<i64> {
        self.symbol(x).ok()?.exact().map(|value| value as i64)
    }

    /// Notes that an `I32` scalar is always from 0 to `most`.
    pub(in crate::graph) fn assume_at_most(&mut self, x: TensorId, most: usize) {
        let symbol = Symbol::new(Symbol::unknown(x, 0, DataType::I32).term, 0, most as i128);
        self.sizes.symbols.of_tensors.insert(x, vec![symbol]);
    }

    /// Notes that an `I32` scalar is the dimension with this term.
    pub(super) fn assume_dimension(&mut self, x: TensorId, term: SizeId, bound: usize) {
        self.assume_at_most(x, bound);
        let Symbols { of_tensors, in_table, dimensions, .. } = &mut self.sizes.symbols;
        in_table.insert((x, 0), term);
        let symbol = *dimensions.entry(term).or_insert(of_tensors[&x][0]);
        of_tensors.insert(x, vec![symbol]);
    }

    /// The entry in the plan's table for a tensor with one integer, if that follows from the dimensions alone.
    pub(crate) fn term_of_value(&mut self, x: TensorId) -> Option<SizeId> {
        self.term_of_symbol(self.symbol(x).ok()?)
    }

    fn term_of_symbol(&mut self, symbol: Symbol) -> Option<SizeId> {
        if self.dimensions.declared.is_empty() {
            return None;
        }
        let (table, Term { unknown, factor, offset }) = (&mut self.dimensions.terms, symbol.term);
        let Some(unknown) = unknown else { return Some(table.constant(offset.try_into().ok()?)) };
        let mut term = *self.sizes.symbols.in_table.get(&unknown)?;
        for (operation, number, neutral) in [(Operation::Mul, factor, 1), (Operation::Add, offset, 0)] {
            if number != neutral {
                let number = table.constant(number.try_into().ok()?);
                term = table.apply(operation, term, number);
            }
        }
        Some(term)
    }

    /// Gives a new unknown its entry in the table, if its operands have theirs.
    fn note_term(&mut self, result: Symbol, formula: Formula, operands: &[Symbol], data_type: DataType) -> Option<()> {
        let unknown = result.bare().filter(|unknown| !self.sizes.symbols.in_table.contains_key(unknown))?;
        let operands = operands.iter().map(|&operand| self.term_of_symbol(operand)).collect::<Option<Vec<_>>>()?;
        let term = translate(&mut self.dimensions.terms, formula, &operands, data_type)?;
        self.sizes.symbols.in_table.insert(unknown, term).map(drop)
    }

    fn derive_symbol(&mut self, formula: Formula, operands: &[Symbol], any: Symbol, data_type: DataType) -> Symbol {
        let result = self.sizes.symbols.formula(formula, operands, any);
        self.note_term(result, formula, operands, data_type);
        result
    }

    /// Notes what is known about a new tensor. If that is all of it, a constant stands in, and if the host will know
    /// all of it, a part of the table.
    pub(crate) fn follow_values(&mut self, x: TensorId) -> Result<TensorId, Error> {
        let Some(symbols) = self.derive_symbols(x) else { return Ok(x) };
        if !self.sizes.lengths.is_empty() && symbols.iter().all(|symbol| symbol.exact().is_some()) {
            let info = self.info(x)?;
            return self.generate(&info.shape(), info.data_type(), |index| Value::Int(symbols[index].low as i64));
        }
        let terms: Option<Vec<_>> = symbols.iter().map(|&symbol| self.term_of_symbol(symbol)).collect();
        let (info, terms) = (self.info(x)?, terms.filter(|terms| !terms.is_empty()));
        let x = terms.map_or(Ok(x), |terms| self.table_words(&info.shape(), info.data_type(), terms))?;
        self.sizes.symbols.of_tensors.insert(x, symbols);
        Ok(x)
    }

    fn symbols(&self, x: TensorId) -> Option<Vec<Symbol>> {
        let info = self.info(x).ok().filter(is_followed)?;
        Some(match (self.known(x), self.sizes.symbols.of_tensors.get(&x)) {
            (Some(values), _) => values.map(|value| Symbol::constant(value.int().into())).collect(),
            (None, Some(symbols)) => symbols.clone(),
            (None, None) => (0..info.elements()).map(|index| Symbol::unknown(x, index, info.data_type())).collect(),
        })
    }

    fn derive_symbols(&mut self, x: TensorId) -> Option<Vec<Symbol>> {
        let info = self.info(x).ok().filter(is_followed)?;
        let Source::Computed(op, inputs) = self.nodes[x.0].source.clone() else { return None };
        let any = |index| Symbol::unknown(x, index, info.data_type());
        match op {
            Op::View(_) | Op::Concat(_) => self.moved_symbols(&op, &inputs, &[]),
            Op::Gather(_) if self.is_constant(inputs[1]) => self.moved_symbols(&op, &inputs[..1], &inputs[1..]),
            Op::Elementwise(elementwise) => {
                let stretch = View::Broadcast(info.shape()).into();
                let operands = inputs.iter().map(|&input| self.moved_symbols(&stretch, &[input], &[]));
                let operands = operands.collect::<Option<Vec<_>>>()?;
                let element = |index: usize| {
                    let operands: Vec<_> = operands.iter().map(|symbols| symbols[index]).collect();
                    self.derive_symbol(elementwise.formula, &operands, any(index), info.data_type())
                };
                Some((0..info.elements()).map(element).collect())
            }
            Op::Reduce(reduce) if info.elements() == 1 => {
                let function = match reduce.reduction {
                    Reduction::Min => Binary::Min,
                    Reduction::Max => Binary::Max,
                    Reduction::Sum => Binary::Add,
                    Reduction::Product => Binary::Mul,
                    _ => return None,
                };
                // Each partial result is an unknown of its own.
                let terms = self.symbols(inputs[0])?.into_iter().enumerate();
                let formula = Formula::Binary(function);
                let total =
                    terms.reduce(|a, b| (b.0, self.derive_symbol(formula, &[a.1, b.1], any(b.0), info.data_type())));
                Some(vec![total?.1])
            }
            _ => None,
        }
    }

    /// Finds where an operator moves the elements of `data`, by running its reference on their numbers.
    fn moved_symbols(&self, op: &Op, data: &[TensorId], constants: &[TensorId]) -> Option<Vec<Symbol>> {
        let (mut symbols, mut numbered) = (Vec::new(), Vec::new());
        for &x in data {
            let first = symbols.len() as i32;
            symbols.extend(self.symbols(x)?);
            let numbers: Vec<u8> = (first..symbols.len() as i32).flat_map(i32::to_le_bytes).collect();
            numbered.push((TensorInfo::new(&self.info(x).ok()?.shape(), DataType::I32).ok()?, numbers));
        }
        let operands = numbered.iter().map(|(info, numbers)| Operand::constant(*info, numbers));
        let operands: Vec<_> = operands.chain(constants.iter().map(|x| self.nodes[x.0].operand())).collect();
        let result = op.operator().infer(&operands).ok()?.contiguous().ok()?;
        let mut moved = vec![0; result.packed_bytes()];
        Layer::new(op.operator(), &operands, result).ok()?.evaluate(&mut moved).ok()?;
        moved.as_chunks().0.iter().map(|&number| symbols.get(i32::from_le_bytes(number) as usize).copied()).collect()
    }
}
