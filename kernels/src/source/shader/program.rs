//! The text of a shader.

use core::fmt::{self, Display, Formatter};

use bamako_core::{
    Features,
    by_value::{ByValue, Kind, members},
};

use super::{Unrolled, words_in};
use crate::{
    elementwise::Class,
    lowering::{Access, ArgumentValue, Elements},
    source::{
        Axes, Divisor, Language, LaunchBuilder, accessor,
        declarations::{Structs, type_name, write_list},
    },
};

/// The words before the first argument, which the runtime sets; see `prelude.glsl`.
const HEADER_WORDS: usize = 8;

/// Displays as the source of a launch's shader.
pub(super) struct Shader<'a> {
    pub launch: &'a LaunchBuilder<'a>,
    pub shape: &'a dyn ByValue,
    pub group_items: usize,
}

impl Shader<'_> {
    /// Declares each argument. It returns the first word of the tail's shape, and the number of words in all.
    fn declare_arguments(&self, f: &mut Formatter<'_>) -> Result<[usize; 2], fmt::Error> {
        let (mut word, mut binding, mut tail_word) = (HEADER_WORDS, 0, 0);
        for argument in self.launch.shader_arguments(self.shape) {
            match argument.value {
                ArgumentValue::Memory { access, elements, .. } => {
                    declare_buffer(f, argument.name, binding, access, elements)?;
                    writeln!(f, "#define {}_offset WORD({word})", argument.name)?;
                    (word, binding) = (word + 1, binding + 1);
                }
                ArgumentValue::Struct(value) => {
                    match argument.name {
                        "shape" => writeln!(f, "\n#define SHAPE {}", FromWords(value, word))?,
                        _ => tail_word = word,
                    }
                    word += words_in(value);
                }
                _ => {}
            }
        }
        Ok([tail_word, word])
    }

    fn define_tile(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let tile = self.launch.variant;
        let (rows, columns, split) = (tile.rows, tile.columns, u8::from(tile.has(Features::SPLIT)));
        writeln!(f, "#define ROWS {rows}\n#define COLUMNS {columns}\n#define SPLIT {split}")?;
        Unrolled { name: "EACH_ROW", index: "r", count: rows.into() }.fmt(f)?;
        Unrolled { name: "EACH_QUAD", index: "q", count: usize::from(columns) / 4 }.fmt(f)
    }
}

impl Display for Shader<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let launch = self.launch;
        let is_portable = launch.language == Language::Portable;
        writeln!(f, "#version 310 es\nprecision highp float;\nprecision highp int;")?;
        writeln!(f, "layout(local_size_x = {0}) in;\n#define GROUP_ITEMS {0}", self.group_items)?;
        let mut structs = Structs::in_glsl();
        [self.shape, &Axes::SCALAR, &Divisor::new(1)].into_iter().try_for_each(|value| structs.declare(f, value))?;
        let [tail_word, words] = self.declare_arguments(f)?;
        // Mesa keeps plain uniforms in a Mali's uniform registers, and would load each word of a block from memory.
        writeln!(f, "\nlayout(location = 0) uniform ivec4 words[{}];", words.div_ceil(4))?;
        f.write_str(include_str!("prelude.glsl"))?;
        if is_portable || launch.tail.as_ref().is_some_and(|tail| tail.expression().calls_glsl_library()) {
            f.write_str(concat!(include_str!("integers.glsl"), include_str!("math.glsl")))?;
        }
        launch.tail.iter().try_for_each(|tail| tail.write_glsl(f, tail_word))?;
        if is_portable {
            f.write_str(include_str!("portable.glsl"))?;
        }
        if !launch.tiles.is_empty() {
            self.define_tile(f)?;
        }
        launch.unrolled.iter().try_for_each(|unrolled| unrolled.fmt(f))?;
        f.write_str(&launch.macros)?;
        launch.files.iter().try_for_each(|file| f.write_str(file))
    }
}

/// Declares the array `NAME_data`, and the macros that reach its elements by their bytes or by their indices.
fn declare_buffer(
    f: &mut Formatter<'_>,
    name: &str,
    binding: usize,
    access: Access,
    elements: Elements,
) -> fmt::Result {
    let Elements { data_type, lanes, .. } = elements;
    let (size, stored, class) = (data_type.size(), accessor(data_type), Class::of(data_type).in_glsl());
    let words = match size * lanes {
        16 => "uvec4",
        8 => "uvec2",
        _ => "uint",
    };
    let qualifier = if access == Access::Read { "readonly " } else { "" };
    writeln!(
        f,
        "\nlayout(std430, binding = {binding}) {qualifier}buffer Buffer{binding} {{ {words} {name}_data[]; }};"
    )?;
    writeln!(f, "#define {name}_t {class}\n#define {name}4_t {class}4")?;
    if access == Access::Read {
        writeln!(f, "#define read_{name}(at) READ{lanes}_{stored}({name}_data, (at))")?;
        let width = if lanes == 4 { "4" } else { "" };
        writeln!(f, "#define load{width}_{name}(i) read_{name}({name}_offset + (i) * {size})")
    } else {
        writeln!(f, "#define write_{name}(at, value) WRITE{lanes}_{stored}({name}_data, (at), (value))")?;
        writeln!(f, "#define save_{name}(i, value) write_{name}({name}_offset + (i) * {size}, value)")
    }
}

impl Display for Unrolled {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "#define {}(statement)", self.name)?;
        (0..self.count).try_for_each(|value| write!(f, " {{ const int {} = {value}; statement }}", self.index))?;
        f.write_str("\n")
    }
}

/// Displays as the expression that puts a value together from the words of the arguments, from this one on.
struct FromWords<'a>(&'a dyn ByValue, usize);

impl Display for FromWords<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(value, first) = *self;
        match value.kind() {
            Kind::Int(_) => return write!(f, "WORD({first})"),
            Kind::Uint(_) => return write!(f, "uint(WORD({first}))"),
            Kind::Float(_) => return write!(f, "as_float(WORD({first}))"),
            Kind::Array => write!(f, "{}[](", type_name(value))?,
            Kind::Struct(name) => write!(f, "{name}(")?,
        }
        let placed = members(value).scan(first, |word, (_, member)| {
            Some(FromWords(member, core::mem::replace(word, *word + words_in(member))))
        });
        write_list(f, placed, |f, member| member.fmt(f))?;
        f.write_str(")")
    }
}
