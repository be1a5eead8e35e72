//! The end of every kernel: the fused element-wise work, and the store.
//!
//! A kernel sees its output as a matrix, and calls `store1(TAIL_ARGUMENTS, row, column, result)` or, for a column that
//! is a multiple of 4, `store4`, which drops the lanes past the last column. `store8` takes two such vectors.
//! `result_t` and `result4_t` are the types of what it passes. Only the code here knows the output's type and strides.

mod glsl;

use core::fmt;

use bamako_core::{DataType, TensorInfo, by_value::ByValue, heapless, kernel_struct, size::Size};

use super::{
    Axes, accessor,
    axes::stretched_like,
    declarations::{define_arguments, define_parameters},
    tensor_argument,
};
use crate::{
    Error, Expression, Layer, MAX_SIDE_INPUTS,
    elementwise::Class,
    lowering::{Access, Argument, ArgumentValue, Resource},
};

/// The output, the side inputs, and the three inputs that an element-wise operator can have.
const MAX_TENSORS: usize = 1 + MAX_SIDE_INPUTS + 3;

/// What a kernel calls them.
const NAMES: [&str; MAX_TENSORS] =
    ["output", "side1", "side2", "side3", "side4", "side5", "side6", "side7", "side8", "side9"];

/// The most words of constants in an expression, and one spare.
const MAX_CONSTANTS: usize = 129;

kernel_struct! {
    /// Where a tensor has each row and column of the kernel's result, in bytes.
    #[derive(Clone)]
    struct TailStrides {
        rows: Axes,
        column: isize,
    }
}

kernel_struct! {
    #[derive(Clone)]
    struct TailShape {
        columns: Size,
        tensors: heapless::Vec<TailStrides, MAX_TENSORS>,
        constants: heapless::Vec<i32, MAX_CONSTANTS>,
    }
}

/// The output, or a tensor that the expression reads.
#[derive(Clone, Copy)]
struct TailTensor {
    /// Which input of the expression it is; 0 for the output.
    input: usize,
    argument: Argument<'static>,
    data_type: DataType,
    /// Four columns are one aligned vector, and so are eight.
    vector: bool,
    wide_vector: bool,
}

impl TailTensor {
    fn new(input: usize, resource: Resource, info: &TensorInfo) -> Result<Self, Error> {
        let name = NAMES.get(input).ok_or(Error::TooComplex)?;
        let argument = tensor_argument(name, resource, info, if input == 0 { Access::Write } else { Access::Read });
        Ok(Self { input, argument, data_type: info.data_type(), vector: false, wide_vector: false })
    }
}

#[derive(Clone)]
pub(crate) struct Tail {
    expression: Expression,
    result: Class,
    /// In the order of `shape.tensors`.
    tensors: heapless::Vec<TailTensor, MAX_TENSORS>,
    /// The inputs that the expression looks values up in.
    tables: heapless::Vec<TailTensor, MAX_SIDE_INPUTS>,
    shape: TailShape,
    /// The columns that a shader stores at once: 1, 2 or 4. It has only the `store` for that many.
    pub(super) lanes: usize,
    /// The rows and columns at the bounds.
    pub rows: usize,
    pub columns: usize,
    /// Those that are present.
    pub present: [Size; 2],
}

impl Tail {
    /// The layer's tail, for a kernel whose rows count through the output's axes `rows`, outermost first, and whose
    /// columns are the axis `column`.
    pub fn new(layer: &Layer, rows: &[usize], column: Option<usize>) -> Result<Self, Error> {
        let tensors = [(Resource::Output, layer.output)].into_iter().chain(layer.side_resources());
        Self::over(layer.tail.clone(), Class::of(layer.result.data_type()), tensors, rows, column.as_slice())
    }

    /// The layer's tail for a kernel whose rows are pixels and whose columns are channels.
    pub fn of_image(layer: &Layer) -> Result<Self, Error> {
        let [batch, height, width, channels] = layer.result.layout().axes();
        Self::new(layer, &[batch, height, width], Some(channels))
    }

    /// A tail over the output and then the expression's inputs from 1 on. The axes `columns` must merge in each.
    pub fn over(
        expression: Expression,
        result: Class,
        tensors: impl Iterator<Item = (Resource, TensorInfo)>,
        rows: &[usize],
        columns: &[usize],
    ) -> Result<Self, Error> {
        let is_used = |input: usize| input == 0 || expression.reads(input) || expression.looks_up(input);
        let mut tensors = tensors.enumerate().filter(|&(input, _)| is_used(input)).peekable();
        let output = tensors.peek().ok_or(Error::InputCount(0))?.1.1;
        let count = |axes: &[usize]| axes.iter().map(|&axis| output.size(axis)).product::<Size>();
        let mut tail = Self {
            shape: TailShape {
                columns: count(columns),
                tensors: heapless::Vec::new(),
                constants: heapless::Vec::new(),
            },
            tensors: heapless::Vec::new(),
            tables: heapless::Vec::new(),
            lanes: 1,
            rows: count(rows).planned(),
            columns: count(columns).planned(),
            present: [count(rows), count(columns)],
            expression: expression.clone(),
            result,
        };
        for (input, (resource, info)) in tensors {
            match expression.looks_up(input) {
                true => tail.tables.push(TailTensor::new(input, resource, &info)?).map_err(|_| Error::TooComplex)?,
                false => tail.add_tensor(input, resource, &stretched_like(&info, &output)?, rows, columns)?,
            }
        }
        // C has no empty arrays, so there is one spare word.
        for word in expression.constant_words().chain([0]) {
            tail.shape.constants.push(word).map_err(|_| Error::TooComplex)?;
        }
        Ok(tail)
    }

    fn add_tensor(
        &mut self,
        input: usize,
        resource: Resource,
        info: &TensorInfo,
        rows: &[usize],
        columns: &[usize],
    ) -> Result<(), Error> {
        let (rows, columns) = (Axes::new(info, rows.iter().copied()), Axes::new(info, columns.iter().copied()));
        let column = columns.stride().ok_or(Error::Unsupported("columns that are not evenly spaced"))?;
        let is_aligned = |width: usize| {
            let rows_are = rows.strides.iter().all(|stride| stride % width as isize == 0);
            column == 1 && info.offset().is_multiple_of(width) && rows_are
        };
        let (vector, wide_vector) = (is_aligned(4), is_aligned(8));
        let size = info.data_type().size() as isize;
        let (rows, column) = (Axes { strides: rows.strides.map(|stride| stride * size), ..rows }, column * size);
        let tensor = TailTensor { vector, wide_vector, ..TailTensor::new(input, resource, info)? };
        self.tensors.push(tensor).map_err(|_| Error::TooComplex)?;
        self.shape.tensors.push(TailStrides { rows, column }).map_err(|_| Error::TooComplex)
    }

    pub(super) fn shape(&self) -> &dyn ByValue {
        &self.shape
    }

    pub(super) fn arguments(&self) -> impl Iterator<Item = Argument<'_>> {
        let shape = Argument { name: "tail_shape", value: ArgumentValue::Struct(&self.shape) };
        self.tensors.iter().chain(&self.tables).map(|tensor| tensor.argument).chain([shape])
    }

    fn sides(&self) -> &[TailTensor] {
        &self.tensors[1..]
    }

    fn declare(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\ntypedef {0} result_t;\ntypedef {0}4 result4_t;", self.result)?;
        define_parameters(f, "TAIL_PARAMETERS", self.arguments())?;
        define_arguments(f, "TAIL_ARGUMENTS", self.arguments())
    }

    fn finish(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.expression.write_helpers(f)?;
        write!(f, "\nINLINE {} finish(const TailShape tail, result_t x0", self.expression.class())?;
        self.sides().iter().try_for_each(|side| write!(f, ", {} x{}", Class::of(side.data_type), side.input))?;
        self.tables.iter().try_for_each(|table| write!(f, ", Bytes table{}", table.input))?;
        f.write_str(") {\n")?;
        for &TailTensor { input, data_type, .. } in &self.tables {
            let entry = match data_type {
                DataType::I8 => "char",
                DataType::I16 => "short",
                DataType::U16 => "ushort",
                _ => "uchar",
            };
            writeln!(f, "    global const {entry} *entries{input} = (global const {entry} *)table{input};")?;
        }
        self.expression.write_body(f)?;
        f.write_str("}\n")
    }

    /// Starts a function of a row, a column and `results`, and finds where each tensor has that element.
    fn begin(&self, f: &mut fmt::Formatter<'_>, name: fmt::Arguments, results: &str) -> fmt::Result {
        writeln!(f, "\nINLINE {name}(TAIL_PARAMETERS, int row, int column, {results}) {{")?;
        f.write_str("    const TailShape tail = TAIL;\n")?;
        for (index, (tensor, strides)) in self.tensors.iter().zip(&self.shape.tensors).enumerate() {
            let (input, rank) = (tensor.input, strides.rows.rank);
            match tensor.vector {
                true => writeln!(f, "    const uint step{input} = {};", tensor.data_type.size())?,
                false => writeln!(f, "    const uint step{input} = tail.tensors[{index}].column;")?,
            }
            write!(f, "    const uint at{input} = {}_offset + column * step{input}", tensor.argument.name)?;
            writeln!(f, " + locate_in(tail.tensors[{index}].rows, {rank}, row);")?;
        }
        Ok(())
    }

    fn call_finish(&self, f: &mut fmt::Formatter<'_>, lane: &str) -> fmt::Result {
        write!(f, "finish(tail, x0{lane}")?;
        self.sides().iter().try_for_each(|side| write!(f, ", x{}{lane}", side.input))?;
        self.tables.iter().try_for_each(|table| write!(f, ", side{0} + side{0}_offset", table.input))?;
        f.write_str(")")
    }

    fn store1(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.begin(f, format_args!("void store1"), "result_t x0")?;
        for &TailTensor { input, data_type, .. } in self.sides() {
            let (class, stored) = (Class::of(data_type), accessor(data_type));
            writeln!(f, "    const {class} x{input} = read_{stored}(side{input} + at{input}, 0);")?;
        }
        write!(f, "    write_{}(output + at0, 0, ", accessor(self.tensors[0].data_type))?;
        self.call_finish(f, "")?;
        f.write_str(");\n}\n")
    }

    /// The function that gives what is stored in four whole columns.
    fn finish4(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let class = self.expression.class();
        self.begin(f, format_args!("{class}4 finish4"), "result4_t x0")?;
        for &TailTensor { input, data_type, vector, .. } in self.sides() {
            let (class, stored) = (Class::of(data_type), accessor(data_type));
            write!(f, "    const {class}4 x{input} = ")?;
            match vector {
                true => writeln!(f, "read4_{stored}(side{input} + at{input}, 0);")?,
                false => four_lanes(f, class, |f, lane| {
                    write!(f, "read_{stored}(side{input} + (at{input} + {lane} * step{input}), 0)")
                })?,
            }
        }
        f.write_str("    return ")?;
        four_lanes(f, class, |f, lane| self.call_finish(f, [".s0", ".s1", ".s2", ".s3"][lane]))?;
        f.write_str("}\n")
    }

    fn store4(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.begin(f, format_args!("void store4"), "result4_t x0")?;
        if self.expression.is_heavy() {
            return writeln!(f, "{ONE_BY_ONE}}}");
        }
        if !self.columns.is_multiple_of(4) {
            writeln!(f, "    if (column + 4 > tail.columns) {{\n{ONE_BY_ONE}    return;\n    }}")?;
        }
        let (class, stored) = (self.expression.class(), accessor(self.tensors[0].data_type));
        writeln!(f, "    const {class}4 y = finish4(TAIL_ARGUMENTS, row, column, x0);")?;
        match self.tensors[0].vector {
            true => writeln!(f, "    write4_{stored}(output + at0, 0, y);")?,
            false => (0..4).try_for_each(|lane| {
                writeln!(f, "    write_{stored}(output + (at0 + {lane} * step0), 0, y.s{lane});")
            })?,
        }
        f.write_str("}\n")
    }

    /// The column must be a multiple of 8.
    fn store8(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.begin(f, format_args!("void store8"), "result4_t low, result4_t high")?;
        if self.tensors[0].wide_vector && self.columns.is_multiple_of(8) && !self.expression.is_heavy() {
            let stored = accessor(self.tensors[0].data_type);
            writeln!(f, "    write8_{stored}(output + at0, finish4(TAIL_ARGUMENTS, row, column, low),")?;
            return f.write_str("        finish4(TAIL_ARGUMENTS, row, column + 4, high));\n}\n\n");
        }
        f.write_str("    store4(TAIL_ARGUMENTS, row, column, low);\n")?;
        f.write_str("    if (column + 4 < tail.columns) store4(TAIL_ARGUMENTS, row, column + 4, high);\n}\n\n")
    }
}

/// Stores the lanes of `x0` that are within the row.
const ONE_BY_ONE: &str = "    for (int end = min(column + 4, tail.columns); column < end; ++column, x0 = x0.s1230) {
        store1(TAIL_ARGUMENTS, row, column, x0.s0);
    }
";

fn four_lanes(
    f: &mut fmt::Formatter<'_>,
    class: Class,
    write_lane: impl Fn(&mut fmt::Formatter<'_>, usize) -> fmt::Result,
) -> fmt::Result {
    write!(f, "({class}4)(")?;
    (0..4).try_for_each(|lane| write_lane(f, lane).and_then(|()| f.write_str(if lane < 3 { ", " } else { ");\n" })))
}

impl fmt::Display for Tail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.declare(f)?;
        self.finish(f)?;
        self.store1(f)?;
        self.finish4(f)?;
        self.store4(f)?;
        self.store8(f)
    }
}
