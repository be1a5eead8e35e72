//! The text of a program.

use core::fmt::{self, Display, Formatter};

use bamako_core::{Features, Variant, WorkGroup, by_value::ByValue};

use super::{
    Axes, Divisor, Language, LaunchBuilder, accessor,
    declarations::{Initializer, Structs, define_parameters},
    define_accessors,
};
use crate::lowering::ArgumentValue;

/// Displays as the source of a launch's program.
pub(super) struct Program<'a> {
    pub launch: &'a LaunchBuilder<'a>,
    pub shape: &'a dyn ByValue,
    /// On Midgard, the only work-group that it runs in.
    pub midgard_group: Option<WorkGroup>,
}

impl Program<'_> {
    fn declare_structs(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut structs = Structs::default();
        // The prelude's functions need these, whatever the kernel takes.
        structs.declare(f, &Axes::SCALAR)?;
        structs.declare(f, &Divisor::new(1))?;
        self.launch.arguments(self.shape, self.launch.variant).try_for_each(|argument| match argument.value {
            ArgumentValue::Struct(value) | ArgumentValue::Parameter { first_value: value, .. } => {
                structs.declare(f, value)
            }
            _ => Ok(()),
        })
    }

    /// Defines `name` as the struct `argument` or, in a baked variant, as the same numbers.
    fn define_struct(&self, f: &mut Formatter<'_>, name: &str, argument: &str, value: &dyn ByValue) -> fmt::Result {
        // On Midgard, the numbers could let the compiler make anew an operation that `midgard.cl` avoids.
        match self.launch.variant.has(Features::BAKED) && self.midgard_group.is_none() {
            true => writeln!(f, "#define {name} {}", Initializer(value)),
            false => writeln!(f, "#define {name} {argument}"),
        }
    }

    /// The subset's macros, and those that stand for pointers.
    fn write_portable_header(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(include_str!("portable.cl"))?;
        for argument in &self.launch.memory {
            let ArgumentValue::Memory { elements, .. } = argument.value else { continue };
            let (name, stored) = (argument.name, accessor(elements.data_type));
            define_accessors(f, name, elements.data_type)?;
            writeln!(f, "#define load_{name}(i) read_{name}(advance({name}, {name}_offset), i)")?;
            writeln!(f, "#define load4_{name}(i) read4_{name}(advance({name}, {name}_offset), i)")?;
            writeln!(f, "#define save_{name}(i, value) write_{stored}({name} + {name}_offset, i, value)")?;
        }
        Ok(())
    }

    fn write_tile(&self, f: &mut Formatter<'_>, tile: Variant, file: &str) -> fmt::Result {
        let (rows, columns, split) = (tile.rows, tile.columns, u8::from(tile.has(Features::SPLIT)));
        writeln!(f, "#define ROWS {rows}\n#define COLUMNS {columns}\n#define SPLIT {split}")?;
        writeln!(f, "#define TILED(name) name##{}", TileSuffix(tile))?;
        define_parameters(f, "PARAMETERS", self.launch.arguments(self.shape, tile))?;
        writeln!(f, "{file}#undef ROWS\n#undef COLUMNS\n#undef SPLIT\n#undef TILED\n#undef PARAMETERS")
    }
}

impl Display for Program<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let launch = self.launch;
        self.declare_structs(f)?;
        f.write_str(include_str!("prelude.cl"))?;
        if let Some(WorkGroup([x, y, z])) = self.midgard_group {
            f.write_str(include_str!("midgard.cl"))?;
            writeln!(f, "#define kernel __kernel __attribute__((reqd_work_group_size({x}, {y}, {z})))")?;
        }
        self.define_struct(f, "SHAPE", "shape", self.shape)?;
        if let Some(tail) = &launch.tail {
            self.define_struct(f, "TAIL", "tail_shape", tail.shape())?;
            tail.fmt(f)?;
        }
        if launch.language == Language::Portable {
            self.write_portable_header(f)?;
        }
        f.write_str(&launch.macros)?;
        let Some((last, headers)) = launch.files.split_last() else { return Ok(()) };
        headers.iter().try_for_each(|header| f.write_str(header))?;
        if launch.tiles.is_empty() {
            define_parameters(f, "PARAMETERS", launch.arguments(self.shape, launch.variant))?;
            return f.write_str(last);
        }
        // The other tiles would need another work-group.
        if self.midgard_group.is_some() {
            return self.write_tile(f, launch.variant, last);
        }
        launch.tiles.iter().try_for_each(|&tile| self.write_tile(f, tile, last))
    }
}

/// What tells apart the kernels of one program.
pub(super) struct TileSuffix(pub Variant);

impl Display for TileSuffix {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "_{}x{}{}", self.0.rows, self.0.columns, if self.0.has(Features::SPLIT) { "_split" } else { "" })
    }
}
