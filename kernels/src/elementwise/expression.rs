//! Element-wise arithmetic as a short list of terms, which the host evaluates and a kernel's tail spells out.

use core::fmt;

use bamako_core::{DataType, Element, Multiplier, TensorInfo, heapless};

use super::{Binary, Unary};
use crate::{Error, Value, error::require};

const MAX_TERMS: usize = 64;

/// The type that a kernel computes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Float,
    Int,
    Long,
}

impl Class {
    pub fn of(data_type: DataType) -> Self {
        match data_type {
            DataType::F32 | DataType::F16 => Self::Float,
            DataType::I64 | DataType::U32 | DataType::U64 => Self::Long,
            _ => Self::Int,
        }
    }

    pub fn data_type(self) -> DataType {
        match self {
            Self::Float => DataType::F32,
            Self::Int => DataType::I32,
            Self::Long => DataType::I64,
        }
    }

    /// The type in which sums and products wrap, as the host's do. Signed overflow is undefined in OpenCL C.
    pub fn wrapping(self) -> &'static str {
        ["float", "uint", "ulong"][self as usize]
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["float", "int", "long"][*self as usize])
    }
}

/// The index of an earlier term.
pub(crate) type Id = u8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Term {
    Input(u8),
    Constant(Value),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    Select(Id, Id, Id),
    Cast(DataType, Id),
    /// [`Multiplier::round_twice`].
    Rescale(Multiplier, Id),
    /// The entry for a value's lowest 8 or 16 bits, in the input that is a table. Its last index masks them.
    Lookup(u8, Id, u16),
}

/// What feeds an input of an expression that continues another: an input of the whole, or an [`Expression::value`].
#[derive(Clone, Copy, Debug)]
pub struct Link(Linked);

#[derive(Clone, Copy, Debug)]
enum Linked {
    Input(usize),
    Term(Id),
}

impl Link {
    /// An input of the combined expression.
    pub const fn input(index: usize) -> Self {
        Self(Linked::Input(index))
    }
}

/// A function from the elements of some tensors to one element. [`Elementwise::expression`] makes one.
///
/// [`Elementwise::expression`]: crate::Elementwise::expression
#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    pub(super) terms: heapless::Vec<(Term, Class), MAX_TERMS>,
    pub(super) last: Id,
    element: Element,
}

impl Expression {
    /// Input 0, unchanged.
    pub fn identity(element: Element) -> Self {
        let terms = [(Term::Input(0), Class::of(element.data_type()))].into_iter().collect();
        Self { terms, last: 0, element }
    }

    /// The entry of the table that is input 0 for the index that is input 1, if these tensors are such. Both hold
    /// integers of 8 or 16 bits. The table has an entry for each index, and a negative one counts from its end.
    #[doc(hidden)] // For `bamako-model`.
    pub fn lookup(table: &TensorInfo, indices: &TensorInfo) -> Option<Self> {
        let last = last_entry(indices.data_type())?;
        let terms = [(Term::Input(1), Class::Int), (Term::Lookup(0, 0, last), Class::Int)].into_iter().collect();
        is_table(table, last).then_some(Self { terms, last: 1, element: table.element() })
    }

    /// The type of the value.
    pub fn element(&self) -> Element {
        self.element
    }

    /// Whether the value is input 0, unchanged.
    pub(crate) fn is_identity(&self) -> bool {
        self.terms[usize::from(self.last)].0 == Term::Input(0)
    }

    /// The lowest and highest stored value, if all that it does is to clamp input 0 between constants.
    #[doc(hidden)] // For `bamako-model`.
    pub fn bounds(&self) -> Option<[f32; 2]> {
        let term = |id: Id| self.terms[usize::from(id)].0;
        let (mut bounds, mut id) = ([f32::NEG_INFINITY, f32::INFINITY], self.last);
        while let Term::Binary(function @ (Binary::Max | Binary::Min), inner, limit) = term(id) {
            let Term::Constant(limit) = term(limit) else { return None };
            match function {
                Binary::Max => bounds[0] = bounds[0].max(limit.float()),
                _ => bounds[1] = bounds[1].min(limit.float()),
            }
            id = inner;
        }
        (term(id) == Term::Input(0) && bounds[0] <= bounds[1]).then_some(bounds)
    }

    /// Whether this input is a table, which is read at computed places rather than element by element.
    #[doc(hidden)] // For `bamako-model`.
    pub fn looks_up(&self, input: usize) -> bool {
        self.terms.iter().any(|(term, _)| matches!(term, Term::Lookup(table, ..) if usize::from(*table) == input))
    }

    /// Whether the value depends on this input's element.
    #[doc(hidden)] // For `bamako-model`.
    pub fn reads(&self, input: usize) -> bool {
        self.terms.iter().any(|(term, _)| matches!(term, Term::Input(read) if usize::from(*read) == input))
    }

    /// Refers to this expression's value, in any expression that [`Expression::then`] builds on it.
    pub fn value(&self) -> Link {
        Link(Linked::Term(self.last))
    }

    /// This expression continued with `next`. `source` says what each input of `next` is in the combined expression.
    pub fn then(&self, next: &Self, mut source: impl FnMut(usize) -> Link) -> Result<Self, Error> {
        let mut combined = self.clone();
        let mut ids = [0; MAX_TERMS];
        for (index, &(term, class)) in next.terms.iter().enumerate() {
            let moved = |id: Id| ids[usize::from(id)];
            let term = match term {
                Term::Input(input) => match source(input.into()).0 {
                    Linked::Input(input) => Term::Input(input.try_into().map_err(|_| Error::TooComplex)?),
                    Linked::Term(id) => {
                        let fits = self.terms.get(usize::from(id)).is_some_and(|earlier| earlier.1 == class);
                        require(fits, "a linked value must exist and have the type of the input that it feeds")?;
                        ids[index] = id;
                        continue;
                    }
                },
                Term::Lookup(table, a, last) => match source(table.into()).0 {
                    Linked::Input(input) => {
                        Term::Lookup(input.try_into().map_err(|_| Error::TooComplex)?, moved(a), last)
                    }
                    Linked::Term(_) => return Err(Error::Invalid("a table must be an input of the whole expression")),
                },
                Term::Constant(_) => term,
                Term::Unary(function, a) => Term::Unary(function, moved(a)),
                Term::Binary(function, a, b) => Term::Binary(function, moved(a), moved(b)),
                Term::Select(condition, a, b) => Term::Select(moved(condition), moved(a), moved(b)),
                Term::Cast(data_type, a) => Term::Cast(data_type, moved(a)),
                Term::Rescale(multiplier, a) => Term::Rescale(multiplier, moved(a)),
            };
            ids[index] = combined.push(term, class)?;
        }
        Ok(combined.giving(ids[usize::from(next.last)], next.element))
    }

    /// Whether both fit one expression.
    pub(crate) fn leaves_room_for(&self, next: &Self) -> bool {
        self.terms.len() + next.terms.len() <= MAX_TERMS
    }

    /// An expression with no terms yet. It is complete after [`Expression::giving`].
    pub(crate) fn empty() -> Self {
        Self { terms: heapless::Vec::new(), last: 0, element: DataType::F32.into() }
    }

    pub(crate) fn giving(self, last: Id, element: Element) -> Self {
        Self { last, element, ..self }
    }

    pub(crate) fn class(&self) -> Class {
        self.class_of(self.last)
    }

    pub(super) fn class_of(&self, id: Id) -> Class {
        self.terms[usize::from(id)].1
    }

    /// Whether each input that is read exists, with a type that fits.
    pub(crate) fn accepts(&self, info_of: impl Fn(usize) -> Option<TensorInfo>) -> bool {
        self.terms.iter().all(|&(term, class)| match term {
            Term::Input(input) => info_of(input.into()).is_some_and(|info| Class::of(info.data_type()) == class),
            Term::Lookup(table, _, last) => {
                table > 0 && info_of(table.into()).is_some_and(|info| is_table(&info, last))
            }
            _ => true,
        })
    }

    /// `input` gives an input's element or, with an index, that entry of it.
    pub(crate) fn evaluate(&self, input: impl Fn(usize, Option<usize>) -> Value) -> Value {
        let mut values = heapless::Vec::<Value, MAX_TERMS>::new();
        for &(term, class) in &self.terms {
            let of = |id: Id| values[usize::from(id)];
            let value = match term {
                Term::Input(index) => input(index.into(), None),
                Term::Lookup(table, a, last) => input(table.into(), Some(of(a).int() as usize & usize::from(last))),
                Term::Constant(value) => value,
                Term::Unary(function, a) => function.apply(of(a)),
                Term::Binary(function, a, b) => function.apply(of(a), of(b)),
                Term::Select(condition, a, b) => of(if of(condition).int() != 0 { a } else { b }),
                Term::Cast(data_type, a) => of(a).cast(data_type),
                Term::Rescale(multiplier, a) => Value::Int(multiplier.round_twice(of(a).int() as i32).into()),
            };
            let _ = values.push(value.cast(class.data_type()));
        }
        values[usize::from(self.last)]
    }

    pub(crate) fn push(&mut self, term: Term, class: Class) -> Result<Id, Error> {
        self.terms.push((term, class)).map_err(|_| Error::TooComplex)?;
        Ok(self.terms.len() as Id - 1)
    }

    /// A constant of the same class as `like`.
    pub(crate) fn constant(&mut self, value: Value, like: Id) -> Result<Id, Error> {
        let class = self.class_of(like);
        self.push(Term::Constant(value.cast(class.data_type())), class)
    }

    pub(crate) fn unary(&mut self, function: Unary, a: Id) -> Result<Id, Error> {
        let class = self.class_of(a);
        let exists =
            if class == Class::Float { function.on_floats().is_some() } else { function.on_integers().is_some() };
        if exists { self.push(Term::Unary(function, a), class) } else { Err(Error::Type(class.data_type())) }
    }

    pub(crate) fn binary(&mut self, function: Binary, a: Id, b: Id) -> Result<Id, Error> {
        let class = self.class_of(a);
        if class == Class::Float && function.on_floats().is_none() {
            return Err(Error::Type(class.data_type()));
        }
        self.push(Term::Binary(function, a, b), if function.compares() { Class::Int } else { class })
    }

    /// `function(a, value)`.
    pub(crate) fn with_float(&mut self, function: Binary, a: Id, value: f32) -> Result<Id, Error> {
        let b = self.constant(Value::Float(value), a)?;
        self.binary(function, a, b)
    }

    /// `function(a, value)`.
    pub(crate) fn with_int(&mut self, function: Binary, a: Id, value: impl Into<i64>) -> Result<Id, Error> {
        let b = self.constant(Value::Int(value.into()), a)?;
        self.binary(function, a, b)
    }

    pub(crate) fn clamp(&mut self, a: Id, [lowest, highest]: [i32; 2]) -> Result<Id, Error> {
        let raised = self.with_int(Binary::Max, a, lowest)?;
        self.with_int(Binary::Min, raised, highest)
    }

    pub(crate) fn select(&mut self, condition: Id, a: Id, b: Id) -> Result<Id, Error> {
        self.push(Term::Select(condition, a, b), self.class_of(a))
    }

    pub(crate) fn cast(&mut self, data_type: DataType, a: Id) -> Result<Id, Error> {
        let unchanged = self.class_of(a).data_type() == data_type;
        if unchanged { Ok(a) } else { self.push(Term::Cast(data_type, a), Class::of(data_type)) }
    }

    /// `a`, which is at most `largest` in size, times a factor.
    pub(crate) fn rescale(&mut self, multiplier: Multiplier, mut a: Id, largest: i32) -> Result<Id, Error> {
        // The prelude's function leaves the limits to its callers, since few values can reach them.
        if largest > multiplier.limits()[1] {
            a = self.clamp(a, multiplier.limits())?;
        }
        self.push(Term::Rescale(multiplier, a), Class::Int)
    }
}

/// The last index of a table with an entry for each value of the type, if it is small enough to have one.
fn last_entry(data_type: DataType) -> Option<u16> {
    match data_type {
        DataType::I8 | DataType::U8 => Some(u8::MAX.into()),
        DataType::I16 | DataType::U16 => Some(u16::MAX),
        _ => None,
    }
}

fn is_table(info: &TensorInfo, last: u16) -> bool {
    info.shape()[..] == [usize::from(last) + 1] && info.strides() == [1] && last_entry(info.data_type()).is_some()
}
