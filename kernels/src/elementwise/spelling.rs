//! An expression as OpenCL C. Its constants are arguments, so expressions that differ only in them share a program.

use core::fmt::{self, Write};

use bamako_core::DataType;

use super::{
    Binary, Class, Expression, Unary,
    expression::{Id, Term},
};

impl Expression {
    /// The values of `tail.constants`.
    pub(crate) fn constant_words(&self) -> impl Iterator<Item = i32> {
        self.terms.iter().flat_map(|&(term, class)| words(term, class)).flatten()
    }

    /// The functions that the body calls, if it calls any.
    pub(crate) fn write_helpers(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Binary::{Div, FloorDiv, FloorRem, Pow, Rem};
        let calls = |term| {
            matches!(term, Term::Binary(Div | FloorDiv | FloorRem | Pow | Rem, ..) | Term::Cast(DataType::F16, _))
        };
        f.write_str(if self.terms.iter().any(|&(term, _)| calls(term)) { include_str!("helpers.cl") } else { "" })
    }

    /// Whether four copies of it side by side would take more registers than a Mali has.
    pub(crate) fn is_heavy(&self) -> bool {
        // Each quantization of floats has one, and a 16-bit layer with its activation has three.
        let divides_floats =
            |(term, class): &&(Term, Class)| matches!((term, class), (Term::Binary(Binary::Div, ..), Class::Float));
        if self.terms.iter().filter(divides_floats).count() >= 3 {
            return true;
        }
        self.terms.iter().any(|&(term, class)| match term {
            Term::Unary(Unary::Erf | Unary::Sin | Unary::Cos | Unary::Tan, _) => true,
            Term::Binary(Binary::Pow | Binary::Rem | Binary::FloorRem, ..) => true,
            Term::Binary(Binary::Div | Binary::FloorDiv | Binary::ShiftRight, ..) => class == Class::Long,
            _ => false,
        })
    }

    /// The statements of a function of `tail` and the inputs `x0`, `x1` and so on.
    pub(crate) fn write_body(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (id, (term, class, word)) in self.terms_with_words().enumerate() {
            write!(f, "    const {class} t{id} = ")?;
            self.write_term(f, term, class, word)?;
            f.write_str(";\n")?;
        }
        writeln!(f, "    return t{};", self.last)
    }

    /// Each term with its class, and the index of its first word among the constants.
    pub(super) fn terms_with_words(&self) -> impl Iterator<Item = (Term, Class, usize)> {
        self.terms.iter().scan(0, |next, &(term, class)| {
            let first = *next;
            *next += words(term, class).iter().flatten().count();
            Some((term, class, first))
        })
    }

    pub(super) fn write_term(&self, f: &mut fmt::Formatter<'_>, term: Term, class: Class, word: usize) -> fmt::Result {
        let next = word + 1;
        let float = |a: Id| self.class_of(a) == Class::Float;
        let (template, a, b) = match term {
            Term::Input(input) => return write!(f, "x{input}"),
            Term::Lookup(table, a, last) => return write!(f, "entries{table}[t{a} & {last}]"),
            Term::Constant(_) if class == Class::Long => {
                return write!(f, "upsample(tail.constants[{next}], (uint)tail.constants[{word}])");
            }
            Term::Constant(_) => return write!(f, "as_{class}(tail.constants[{word}])"),
            Term::Select(condition, a, b) => return write!(f, "t{condition} ? t{a} : t{b}"),
            Term::Rescale(_, a) => {
                return write!(f, "round_twice(t{a}, tail.constants[{word}], tail.constants[{next}])");
            }
            Term::Cast(data_type, a) => (Some(cast(data_type, float(a))), a, a),
            Term::Unary(function, a) if float(a) => (function.on_floats().map(|rule| rule.0), a, a),
            Term::Unary(function, a) => (function.on_integers().map(|rule| rule.0), a, a),
            Term::Binary(function, a, b) if float(a) => (function.on_floats().map(|rule| rule.0), a, b),
            Term::Binary(function, a, b) => (function.on_integers().map(|rule| rule.0), a, b),
        };
        self.write_template(f, template.unwrap_or_default(), a, b)
    }

    pub(super) fn write_template(&self, f: &mut fmt::Formatter<'_>, template: &str, a: Id, b: Id) -> fmt::Result {
        template.chars().try_for_each(|letter| match letter {
            'A' => write!(f, "t{a}"),
            'B' => write!(f, "t{b}"),
            'T' => write!(f, "{}", self.class_of(a)),
            _ => f.write_char(letter),
        })
    }
}

fn cast(data_type: DataType, from_float: bool) -> &'static str {
    match (data_type, from_float) {
        (DataType::F16, _) => "through_half(A)",
        (DataType::Bool, _) => "as_number(A != 0)",
        (DataType::I8, true) => "(char)convert_int_sat(A)",
        (DataType::I8, false) => "(char)A",
        (DataType::U8, true) => "(uchar)convert_int_sat(A)",
        (DataType::U8, false) => "(uchar)A",
        (DataType::I16, true) => "(short)convert_int_sat(A)",
        (DataType::I16, false) => "(short)A",
        (DataType::U16, true) => "(ushort)convert_int_sat(A)",
        (DataType::U16, false) => "(ushort)A",
        (DataType::U32, true) => "(uint)convert_long_sat(A)",
        (DataType::U32, false) => "(uint)A",
        (DataType::I32, true) => "convert_int_sat(A)",
        (DataType::I64 | DataType::U64, true) => "convert_long_sat(A)",
        _ => "A",
    }
}

fn words(term: Term, class: Class) -> [Option<i32>; 2] {
    match (term, class) {
        (Term::Constant(value), Class::Float) => [Some(value.float().to_bits() as i32), None],
        (Term::Constant(value), Class::Int) => [Some(value.int() as i32), None],
        (Term::Constant(value), Class::Long) => [Some(value.int() as i32), Some((value.int() >> 32) as i32)],
        (Term::Rescale(multiplier, _), _) => [Some(multiplier.mantissa()), Some(multiplier.shift())],
        _ => [None; 2],
    }
}
