//! A launch's arguments as OpenCL C: their structs, their values, and the kernel's list of parameters.

use core::fmt::{self, Formatter};

use bamako_core::{
    by_value::{ByValue, Kind, members},
    heapless,
};

use crate::lowering::{Access, Argument, ArgumentValue};

/// The structs that a program has declared so far.
#[derive(Default)]
pub(super) struct Structs {
    declared: heapless::Vec<&'static str, 16>,
    /// GLSL has no `typedef`.
    is_glsl: bool,
}

impl Structs {
    pub fn in_glsl() -> Self {
        Self { is_glsl: true, ..Self::default() }
    }

    /// Declares each struct in `value` that is new, the inner ones first.
    pub fn declare(&mut self, f: &mut Formatter<'_>, value: &dyn ByValue) -> fmt::Result {
        let Kind::Struct(name) = element(value).kind() else { return Ok(()) };
        if self.declared.contains(&name) {
            return Ok(());
        }
        self.declared.push(name).map_err(|_| fmt::Error)?;
        let fields = || members(element(value));
        fields().try_for_each(|(_, field)| self.declare(f, field))?;
        if self.is_glsl { writeln!(f, "struct {name} {{") } else { writeln!(f, "typedef struct {{") }?;
        for (field_name, field) in fields() {
            write!(f, "    {} {field_name}", type_name(field))?;
            dimensions(field).try_for_each(|array| write!(f, "[{}]", members(array).count()))?;
            f.write_str(";\n")?;
        }
        if self.is_glsl { writeln!(f, "}};") } else { writeln!(f, "}} {name};") }
    }
}

/// `value` if it is an array, then its first element if that is one, and so on.
fn dimensions(value: &dyn ByValue) -> impl Iterator<Item = &dyn ByValue> {
    core::iter::successors(Some(value), |array| Some(array.member(0)?.1)).take_while(|it| it.kind() == Kind::Array)
}

/// What an array is made of, or else the value itself.
fn element(value: &dyn ByValue) -> &dyn ByValue {
    dimensions(value).last().and_then(|array| array.member(0)).map_or(value, |(_, first)| first)
}

pub(super) fn type_name(value: &dyn ByValue) -> &'static str {
    match element(value).kind() {
        Kind::Int(_) | Kind::Array => "int",
        Kind::Uint(_) => "uint",
        Kind::Float(_) => "float",
        Kind::Struct(name) => name,
    }
}

/// Displays as an initializer that is a constant expression. Mesa's compiler crashes on one with `as_float` or `NAN`.
pub(super) struct Initializer<'a>(pub &'a dyn ByValue);

impl fmt::Display for Initializer<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0.kind() {
            Kind::Int(number) => write!(f, "{number}"),
            Kind::Uint(number) => write!(f, "{number}u"),
            Kind::Float(number) if number.is_nan() => f.write_str("(INFINITY - INFINITY)"),
            Kind::Float(f32::INFINITY) => f.write_str("INFINITY"),
            Kind::Float(f32::NEG_INFINITY) => f.write_str("-INFINITY"),
            // The fewest digits that give the same float again.
            Kind::Float(number) => write!(f, "{number:e}f"),
            Kind::Array | Kind::Struct(_) => {
                f.write_str("{")?;
                write_list(f, members(self.0), |f, (_, member)| Initializer(member).fmt(f))?;
                f.write_str("}")
            }
        }
    }
}

/// Defines the macro `name` as the parameters of a function that takes these arguments.
pub(super) fn define_parameters<'a>(
    f: &mut Formatter<'_>,
    name: &str,
    arguments: impl IntoIterator<Item = Argument<'a>>,
) -> fmt::Result {
    write!(f, "#define {name} ")?;
    write_list(f, arguments, |f, Argument { name, value }| match value {
        ArgumentValue::Memory { access: Access::Read, .. } => write!(f, "Bytes {name}, uint {name}_offset"),
        ArgumentValue::Memory { .. } => write!(f, "global uchar *{name}, uint {name}_offset"),
        ArgumentValue::Struct(value) | ArgumentValue::Parameter { first_value: value, .. } => {
            write!(f, "const {} {name}", type_name(value))
        }
        ArgumentValue::Local { element, .. } => write!(f, "local {element} *{name}"),
    })?;
    f.write_str("\n")
}

/// Defines the macro `name` as what passes those parameters on to another function.
pub(super) fn define_arguments<'a>(
    f: &mut Formatter<'_>,
    name: &str,
    arguments: impl IntoIterator<Item = Argument<'a>>,
) -> fmt::Result {
    write!(f, "#define {name} ")?;
    write_list(f, arguments, |f, Argument { name, value }| match value {
        ArgumentValue::Memory { .. } => write!(f, "{name}, {name}_offset"),
        _ => f.write_str(name),
    })?;
    f.write_str("\n")
}

pub(super) fn write_list<T>(
    f: &mut Formatter<'_>,
    items: impl IntoIterator<Item = T>,
    write_item: impl Fn(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    for (index, item) in items.into_iter().enumerate() {
        f.write_str(if index == 0 { "" } else { ", " })?;
        write_item(f, item)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use bamako_core::{by_value::encode, kernel_struct};

    use super::*;

    kernel_struct! {
        struct Inner {
            stride: isize,
        }
    }

    kernel_struct! {
        struct Outer {
            count: u32,
            first: Inner,
            others: [Inner; 1],
            matrix: [[f32; 1]; 2],
        }
    }

    impl fmt::Display for Outer {
        fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
            Structs::default().declare(f, self)?;
            Initializer(self).fmt(f)
        }
    }

    #[test]
    fn a_structs_declaration_initializer_and_bytes_agree() {
        let value =
            Outer { count: 7, first: Inner { stride: -1 }, others: [Inner { stride: 2 }], matrix: [[1.0], [-0.0]] };
        let expected = "typedef struct {\n    int stride;\n} Inner;\n\
            typedef struct {\n    uint count;\n    Inner first;\n    Inner others[1];\n    float matrix[2][1];\n} Outer;\n\
            {7u, {-1}, {{2}}, {{1e0f}, {-0e0f}}}";
        assert_eq!(heapless::format!(256; "{value}").unwrap(), expected);

        let mut words = heapless::Vec::<u32, 8>::new();
        encode(&value, &mut |word| words.push(u32::from_le_bytes(word)).unwrap());
        assert_eq!(words, [7, u32::MAX, 2, 0x3f80_0000, 0x8000_0000]);
    }
}
