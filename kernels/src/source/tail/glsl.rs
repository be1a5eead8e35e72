//! The tail in GLSL.
//!
//! A shader declares each buffer as an array of one type, so a tail stores either single values or vectors, and has only
//! one of `store1`, `store2` and `store4`. Each takes a row, a column and the result, as in OpenCL C.

use core::fmt::{self, Formatter};

use super::{Tail, TailTensor};
use crate::{
    elementwise::Class,
    lowering::{Argument, ArgumentValue},
    source::shader::{has_vectors, word_of},
};

// The members of `TailShape`, `TailStrides` and `Axes`, by their places there.
const COLUMNS: usize = 0;
const TENSORS: usize = 1;
const CONSTANTS: usize = 2;
const ROWS: usize = 0;
const COLUMN: usize = 1;
const EXTENTS: usize = 1;
const STRIDES: usize = 2;

impl Tail {
    /// [`Tail::arguments`], with the lanes in which a shader takes each tensor.
    pub(in crate::source) fn shader_arguments(&self) -> impl Iterator<Item = Argument<'_>> {
        self.arguments().enumerate().map(|(index, mut argument)| {
            if let (ArgumentValue::Memory { elements, .. }, Some(tensor)) =
                (&mut argument.value, self.tensors.get(index))
            {
                elements.lanes = if self.is_vector(tensor) { self.lanes } else { 1 };
            }
            argument
        })
    }

    pub(in crate::source) fn expression(&self) -> &crate::Expression {
        &self.expression
    }

    /// Writes its functions. Its shape starts at the word `first` of the launch's arguments.
    pub(in crate::source) fn write_glsl(&self, f: &mut Formatter<'_>, first: usize) -> fmt::Result {
        let word = |path: &[usize]| first + word_of(&self.shape, path);
        writeln!(f, "\n#define result_t {0}\n#define result4_t {0}4", self.result.in_glsl())?;
        for (index, tensor) in self.tensors.iter().enumerate() {
            self.write_place(f, index, tensor, &word)?;
        }
        write!(f, "\n{} finish(result_t x0", self.expression.class().in_glsl())?;
        self.sides()
            .iter()
            .try_for_each(|side| write!(f, ", {} x{}", Class::of(side.data_type).in_glsl(), side.input))?;
        f.write_str(") {\n")?;
        self.expression.write_glsl_body(f, word(&[CONSTANTS]))?;
        f.write_str("}\n")?;
        self.write_store(f, word(&[COLUMNS]))
    }

    fn has_whole_vectors(&self) -> bool {
        self.columns.is_multiple_of(self.lanes)
    }

    fn is_vector(&self, tensor: &TailTensor) -> bool {
        self.lanes > 1 && tensor.vector && self.has_whole_vectors() && has_vectors(tensor.data_type)
    }

    /// The distance between a tensor's columns, and the function that finds the byte of a row and a column.
    fn write_place(
        &self,
        f: &mut Formatter<'_>,
        index: usize,
        tensor: &TailTensor,
        word: &dyn Fn(&[usize]) -> usize,
    ) -> fmt::Result {
        let (name, of_rows) = (tensor.argument.name, |member, axis| word(&[TENSORS, index, ROWS, member, axis]));
        match tensor.vector {
            true => writeln!(f, "\n#define {name}_step {}", tensor.data_type.size())?,
            false => writeln!(f, "\n#define {name}_step WORD({})", word(&[TENSORS, index, COLUMN]))?,
        }
        writeln!(f, "int place_in_{name}(int row, int column) {{\n    int at = {name}_offset + column * {name}_step;")?;
        for axis in (1..self.shape.tensors[index].rows.rank).rev() {
            writeln!(
                f,
                "    at += take_index(row, WORD({})) * WORD({});",
                of_rows(EXTENTS, axis),
                of_rows(STRIDES, axis)
            )?;
        }
        writeln!(f, "    return at + row * WORD({});\n}}", of_rows(STRIDES, 0))
    }

    fn write_store(&self, f: &mut Formatter<'_>, columns_word: usize) -> fmt::Result {
        let lanes = self.lanes;
        match lanes {
            1 => writeln!(f, "\nvoid store1(int row, int column, result_t x0) {{")?,
            _ => writeln!(f, "\nvoid store{lanes}(int row, int column, {}{lanes} x0) {{", self.result.in_glsl())?,
        }
        for TailTensor { input, argument, .. } in &self.tensors {
            writeln!(f, "    int at{input} = place_in_{}(row, column);", argument.name)?;
        }
        for &TailTensor { input, data_type, .. } in self.sides().iter().filter(|side| self.is_vector(side)) {
            writeln!(f, "    {}{lanes} x{input} = read_side{input}(at{input});", Class::of(data_type).in_glsl())?;
        }
        if self.is_vector(&self.tensors[0]) {
            writeln!(f, "    {}{lanes} y;", self.expression.class().in_glsl())?;
            (0..lanes).try_for_each(|lane| writeln!(f, "    y[{lane}] = {};", Lane(self, lane)))?;
            return f.write_str("    write_output(at0, y);\n}\n\n");
        }
        for lane in 0..lanes {
            if lane > 0 && !self.has_whole_vectors() {
                writeln!(f, "    if (column + {lane} >= WORD({columns_word})) return;")?;
            }
            writeln!(f, "    write_output(at0 + {lane} * output_step, {});", Lane(self, lane))?;
        }
        f.write_str("}\n\n")
    }
}

/// Displays as what is stored in one of the columns.
struct Lane<'a>(&'a Tail, usize);

impl fmt::Display for Lane<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(tail, lane) = *self;
        if tail.lanes > 1 { write!(f, "finish(x0[{lane}]") } else { f.write_str("finish(x0") }?;
        for side @ TailTensor { input, .. } in tail.sides() {
            match tail.is_vector(side) {
                true => write!(f, ", x{input}[{lane}]")?,
                false => write!(f, ", read_side{input}(at{input} + {lane} * side{input}_step)")?,
            }
        }
        f.write_str(")")
    }
}
