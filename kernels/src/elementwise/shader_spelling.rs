//! An expression as GLSL. Functions of floats are spelled as in OpenCL C, and those of integers by their names, which
//! `source/shader/integers.glsl` defines.

use core::fmt::{self, Formatter};

use bamako_core::DataType;

use super::{
    Binary, Class, Expression, Unary,
    expression::{Id, Term},
};

impl Class {
    pub fn in_glsl(self) -> &'static str {
        ["float", "int", "Long"][self as usize]
    }
}

impl Expression {
    /// Whether a shader can compute it. The arithmetic of quantized tensors has no GLSL.
    pub(crate) fn has_glsl(&self) -> bool {
        !self.terms.iter().any(|(term, _)| matches!(term, Term::Rescale(..) | Term::Lookup(..)))
    }

    /// Whether its GLSL has a loop.
    #[doc(hidden)] // For `bamako-model`.
    pub fn loops_in_shaders(&self) -> bool {
        use Binary::{Div, FloorDiv, FloorRem, Pow, Rem};
        self.terms.iter().any(|&(term, class)| match (term, class) {
            (Term::Binary(Div | FloorDiv, ..), class) => class == Class::Long,
            (Term::Binary(Rem | FloorRem, ..), class) => class != Class::Int,
            (Term::Binary(Pow, ..), class) => class != Class::Float,
            _ => false,
        })
    }

    /// Whether it needs more than the prelude. Leaving the rest out makes most convolutions quicker to build.
    pub(crate) fn calls_glsl_library(&self) -> bool {
        use Binary::{Add, Max, Min, Mul, PRelu, Sub};
        let is_built_in = |term: Term| match term {
            Term::Input(_) | Term::Constant(_) => true,
            Term::Unary(function, _) => matches!(function, Unary::Abs | Unary::Neg | Unary::Exp | Unary::Sigmoid),
            Term::Binary(function, ..) => matches!(function, Add | Sub | Mul | Min | Max | PRelu),
            _ => false,
        };
        !self.terms.iter().all(|&(term, class)| class == Class::Float && is_built_in(term))
    }

    /// The statements of a function of the inputs `x0`, `x1` and so on. Its constants start at the word `first`.
    pub(crate) fn write_glsl_body(&self, f: &mut Formatter<'_>, first: usize) -> fmt::Result {
        for (id, (term, class, word)) in self.terms_with_words().enumerate() {
            write!(f, "    {} t{id} = ", class.in_glsl())?;
            self.write_glsl_term(f, term, class, first + word)?;
            f.write_str(";\n")?;
        }
        writeln!(f, "    return t{};", self.last)
    }

    fn write_glsl_term(&self, f: &mut Formatter<'_>, term: Term, class: Class, word: usize) -> fmt::Result {
        let is_float = |a: Id| self.class_of(a) == Class::Float;
        match term {
            Term::Constant(_) if class == Class::Float => write!(f, "as_float(WORD({word}))"),
            Term::Constant(_) if class == Class::Int => write!(f, "WORD({word})"),
            Term::Constant(_) => write!(f, "Long(WORD({word}), WORD({}))", word + 1),
            Term::Select(condition, a, b) => write!(f, "is_true(t{condition}) ? t{a} : t{b}"),
            Term::Cast(data_type, a) => self.write_template(f, cast(data_type), a, a),
            Term::Unary(Unary::Floor | Unary::Ceil | Unary::Round | Unary::RoundAway, a) if !is_float(a) => {
                write!(f, "t{a}")
            }
            Term::Unary(function, a) if !is_float(a) => write!(f, "integer_{function:?}(t{a})"),
            Term::Binary(function, a, b) if !is_float(a) => write!(f, "integer_{function:?}(t{a}, t{b})"),
            _ => self.write_term(f, term, class, word),
        }
    }
}

fn cast(data_type: DataType) -> &'static str {
    match data_type {
        DataType::F32 => "to_float(A)",
        DataType::F16 => "through_half(to_float(A))",
        DataType::Bool => "int(is_true(A))",
        DataType::I8 => "bitfieldExtract(to_int(A), 0, 8)",
        DataType::U8 => "to_int(A) & 0xff",
        DataType::I16 => "bitfieldExtract(to_int(A), 0, 16)",
        DataType::U16 => "to_int(A) & 0xffff",
        DataType::I32 => "to_int(A)",
        DataType::U32 => "to_long(to_long(A).x)",
        _ => "to_long(A)",
    }
}
