//! The end of every kernel: the fused element-wise work, and the store.
//!
//! A kernel sees its output as a matrix, and calls `store1(TAIL_ARGUMENTS, row, column, result)` or, for a column that
//! is a multiple of 4, `store4`, which drops the lanes past the last column. `result_t` and `result4_t` are the types
//! of what it passes. Only the code here knows the output's type and strides.

use core::fmt;

use bamako_core::{DataType, TensorInfo, by_value::ByValue, heapless, kernel_struct};

use super::{
    Axes, accessor,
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
const NAMES: [&str; MAX_TENSORS] = ["output", "side1", "side2", "side3", "side4", "side5", "side6", "side7", "side8"];

/// The most words of constants in an expression, and one spare.
const MAX_CONSTANTS: usize = 129;

kernel_struct! {
    /// Where a tensor has each row and column of the kernel's result.
    #[derive(Clone)]
    struct TailStrides {
        rows: Axes,
        column: isize,
    }
}

kernel_struct! {
    #[derive(Clone)]
    struct TailShape {
        columns: usize,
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
    /// Four columns are one aligned vector.
    vector: bool,
}

#[derive(Clone)]
pub(crate) struct Tail {
    expression: Expression,
    result: Class,
    /// In the order of `shape.tensors`.
    tensors: heapless::Vec<TailTensor, MAX_TENSORS>,
    shape: TailShape,
    pub rows: usize,
    pub columns: usize,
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
        let mut tensors = tensors.enumerate().filter(|&(input, _)| input == 0 || expression.reads(input)).peekable();
        let shape = tensors.peek().ok_or(Error::InputCount(0))?.1.1.shape();
        let count = |axes: &[usize]| axes.iter().map(|&axis| shape[axis]).product::<usize>();
        let mut tail = Self {
            shape: TailShape {
                columns: count(columns),
                tensors: heapless::Vec::new(),
                constants: heapless::Vec::new(),
            },
            tensors: heapless::Vec::new(),
            rows: count(rows),
            columns: count(columns),
            expression: expression.clone(),
            result,
        };
        for (input, (resource, info)) in tensors {
            tail.add_tensor(input, resource, &info.broadcast_to(&shape)?, rows, columns)?;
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
        let vector =
            column == 1 && info.offset().is_multiple_of(4) && rows.strides.iter().all(|stride| stride % 4 == 0);
        let name = NAMES.get(input).ok_or(Error::TooComplex)?;
        let argument = tensor_argument(name, resource, info, if input == 0 { Access::Write } else { Access::Read });
        let tensor = TailTensor { input, argument, data_type: info.data_type(), vector };
        self.tensors.push(tensor).map_err(|_| Error::TooComplex)?;
        self.shape.tensors.push(TailStrides { rows, column }).map_err(|_| Error::TooComplex)
    }

    pub(super) fn shape(&self) -> &dyn ByValue {
        &self.shape
    }

    pub(super) fn arguments(&self) -> impl Iterator<Item = Argument<'_>> {
        let shape = Argument { name: "tail_shape", value: ArgumentValue::Struct(&self.shape) };
        self.tensors.iter().map(|tensor| tensor.argument).chain([shape])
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
        f.write_str(") {\n")?;
        self.expression.write_body(f)?;
        f.write_str("}\n")
    }

    fn begin_store(&self, f: &mut fmt::Formatter<'_>, name: &str, result: &str) -> fmt::Result {
        writeln!(f, "\nINLINE void {name}(TAIL_PARAMETERS, int row, int column, {result} x0) {{")?;
        f.write_str("    const TailShape tail = TAIL;\n")?;
        for (index, (tensor, strides)) in self.tensors.iter().zip(&self.shape.tensors).enumerate() {
            let (input, rank) = (tensor.input, strides.rows.rank);
            match tensor.vector {
                true => writeln!(f, "    const int step{input} = 1;")?,
                false => writeln!(f, "    const int step{input} = tail.tensors[{index}].column;")?,
            }
            write!(f, "    const int at{input} = locate_in(tail.tensors[{index}].rows, {rank}, row)")?;
            writeln!(f, " + column * step{input};")?;
        }
        Ok(())
    }

    fn call_finish(&self, f: &mut fmt::Formatter<'_>, lane: &str) -> fmt::Result {
        write!(f, "finish(tail, x0{lane}")?;
        self.sides().iter().try_for_each(|side| write!(f, ", x{}{lane}", side.input))?;
        f.write_str(")")
    }

    fn store1(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.begin_store(f, "store1", "result_t")?;
        for &TailTensor { input, data_type, .. } in self.sides() {
            let (class, stored) = (Class::of(data_type), accessor(data_type));
            writeln!(f, "    const {class} x{input} = read_{stored}(side{input} + side{input}_offset, at{input});")?;
        }
        write!(f, "    write_{}(output + output_offset, at0, ", accessor(self.tensors[0].data_type))?;
        self.call_finish(f, "")?;
        f.write_str(");\n}\n")
    }

    fn store4(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.begin_store(f, "store4", "result4_t")?;
        if self.expression.is_heavy() || !self.columns.is_multiple_of(4) {
            writeln!(
                f,
                "    if ({}) {{",
                if self.expression.is_heavy() { "true" } else { "column + 4 > tail.columns" }
            )?;
            f.write_str(
                "        for (int end = min(column + 4, tail.columns); column < end; ++column, x0 = x0.s1230) {\n",
            )?;
            f.write_str(
                "            store1(TAIL_ARGUMENTS, row, column, x0.s0);\n        }\n        return;\n    }\n",
            )?;
        }
        for &TailTensor { input, data_type, vector, .. } in self.sides() {
            let (class, stored) = (Class::of(data_type), accessor(data_type));
            write!(f, "    const {class}4 x{input} = ")?;
            if vector {
                writeln!(f, "read4_{stored}(side{input} + side{input}_offset, at{input});")?;
                continue;
            }
            four_lanes(f, class, |f, lane| {
                write!(f, "read_{stored}(side{input} + side{input}_offset, at{input} + {lane} * step{input})")
            })?;
        }
        let class = self.expression.class();
        write!(f, "    const {class}4 y = ")?;
        four_lanes(f, class, |f, lane| self.call_finish(f, [".s0", ".s1", ".s2", ".s3"][lane]))?;
        let stored = accessor(self.tensors[0].data_type);
        match self.tensors[0].vector {
            true => writeln!(f, "    write4_{stored}(output + output_offset, at0, y);")?,
            false => (0..4).try_for_each(|lane| {
                writeln!(f, "    write_{stored}(output + output_offset, at0 + {lane} * step0, y.s{lane});")
            })?,
        }
        f.write_str("}\n\n")
    }
}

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
        self.store4(f)
    }
}
