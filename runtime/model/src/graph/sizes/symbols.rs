//! What is known while compiling about the short integer tensors in which models do their shape arithmetic.
//!
//! Each element has a range, and is a multiple of one unknown plus an offset. That is enough to see that `min(n, 300)`
//! is at most 300, that `n + (300 - n)` is 300, and that a length is still `n` after a trip through `Shape` and
//! `Concat`.

use std::collections::BTreeMap;

use bamako_core::{DataType, TensorInfo};
use bamako_kernels::{Binary, Formula, Layer, Op, Operand, Reduction, Unary, Value, View};

use crate::{Error, Graph, TensorId, graph::Source};

/// Enough for two pads on each axis.
pub(super) const MAX_ELEMENTS: usize = 16;

/// `factor * unknown + offset`, where the unknown is an element of a tensor. Equal terms have equal values in every
/// run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term {
    unknown: Option<(TensorId, usize)>,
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
    /// `any` is the result if nothing is known about it.
    fn binary(&mut self, function: Binary, a: Symbol, b: Symbol, any: Symbol) -> Symbol {
        let commutes = matches!(function, Binary::Add | Binary::Mul | Binary::Min | Binary::Max);
        let (first, second) = if commutes && b.term < a.term { (b.term, a.term) } else { (a.term, b.term) };
        // Only results of one width can stand for each other, since they may wrap.
        let kind = function as u8 * 2 + u8::from(any.high > i32::MAX.into());
        let term = *self.results.entry((kind, first, second)).or_insert(any.term);
        let gap = a.plus(b.times(-1), term);
        let truth = |always: bool, never: bool| Symbol::new(term, always.into(), (!never).into());
        let result = match (function, a.exact(), b.exact()) {
            (Binary::Add, ..) => a.plus(b, term),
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
    pub(super) fn assume_at_most(&mut self, x: TensorId, most: usize) {
        let symbol = Symbol::new(Symbol::unknown(x, 0, DataType::I32).term, 0, most as i128);
        self.sizes.symbols.of_tensors.insert(x, vec![symbol]);
    }

    /// Notes what is known about a new tensor. If that is all of it, a constant stands in.
    pub(crate) fn follow_values(&mut self, x: TensorId) -> Result<TensorId, Error> {
        let Some(symbols) = self.derive_symbols(x) else { return Ok(x) };
        if !self.sizes.lengths.is_empty() && symbols.iter().all(|symbol| symbol.exact().is_some()) {
            let info = self.info(x)?;
            return self.generate(&info.shape(), info.data_type(), |index| Value::Int(symbols[index].low as i64));
        }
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
                    self.sizes.symbols.formula(elementwise.formula, &operands, any(index))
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
                let total = terms.reduce(|a, b| (b.0, self.sizes.symbols.binary(function, a.1, b.1, any(b.0))));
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
