//! The end of every kernel: the fused element-wise work, and the store.
//!
//! A kernel sees its output as a matrix, and calls `store1(TAIL_ARGUMENTS, row, column, result)` or, for a column that
//! is a multiple of 4, `store4`, which drops the lanes past the last column. `result_t` and `result4_t` are the types
//! of what it passes. Only the code here knows the output's type and strides.

use core::fmt;

use bamako_core::{DataType, Slot, TensorInfo, heapless};

use super::{Axes, Words, accessor, byte_offset};
use crate::{Error, Expression, Layer, MAX_SIDE_INPUTS, elementwise::Class};

/// The output, the side inputs, and the three inputs that an element-wise operator can have.
const MAX_TENSORS: usize = 1 + MAX_SIDE_INPUTS + 3;

#[derive(Clone, Copy)]
struct Placed {
    /// Which input of the expression it is; 0 for the output.
    input: usize,
    slot: Slot,
    offset: u32,
    data_type: DataType,
    rank: usize,
    /// Four columns are one aligned vector.
    vector: bool,
}

#[derive(Clone)]
pub(crate) struct Tail {
    expression: Expression,
    result: Class,
    tensors: heapless::Vec<Placed, MAX_TENSORS>,
    words: Words,
    pub rows: usize,
    pub columns: usize,
}

impl Tail {
    /// The layer's tail, for a kernel whose rows count through the output's axes `rows`, outermost first, and whose
    /// columns are the axis `column`.
    pub fn new(layer: &Layer, rows: &[usize], column: Option<usize>) -> Result<Self, Error> {
        let tensors = [(layer.output_slot(), layer.output)].into_iter().chain(layer.slotted_sides());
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
        tensors: impl Iterator<Item = (Slot, TensorInfo)>,
        rows: &[usize],
        columns: &[usize],
    ) -> Result<Self, Error> {
        let mut tensors = tensors.enumerate().filter(|&(input, _)| input == 0 || expression.reads(input)).peekable();
        let shape = tensors.peek().ok_or(Error::InputCount(0))?.1.1.shape();
        let count = |axes: &[usize]| axes.iter().map(|&axis| shape[axis]).product::<usize>();
        let (mut placed, mut words) = (heapless::Vec::new(), Words::default());
        words.sizes([count(columns)]);
        for (input, (slot, info)) in tensors {
            let info = info.broadcast_to(&shape)?;
            let (across, down) = (Axes::new(&info, columns.iter().copied()), Axes::new(&info, rows.iter().copied()));
            let step = across.stride().ok_or(Error::Unsupported("columns that are not evenly spaced"))?;
            let vector =
                step == 1 && info.offset().is_multiple_of(4) && down.strides.iter().all(|stride| stride % 4 == 0);
            words.axes(&down).strides(&[step]);
            let (offset, data_type) = (byte_offset(&info), info.data_type());
            placed
                .push(Placed { input, slot, offset, data_type, rank: down.rank, vector })
                .map_err(|_| Error::TooComplex)?;
        }
        words.ints(expression.constant_words()).ints([0]);
        Ok(Self { expression, result, tensors: placed, words, rows: count(rows), columns: count(columns) })
    }

    pub(super) fn words(&self) -> &Words {
        &self.words
    }

    pub(super) fn tensors(&self) -> impl Iterator<Item = (Slot, u32)> {
        self.tensors.iter().map(|tensor| (tensor.slot, tensor.offset))
    }

    fn sides(&self) -> &[Placed] {
        &self.tensors[1..]
    }

    fn declare(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "\ntypedef {0} result_t;\ntypedef {0}4 result4_t;\ntypedef struct {{\n    int columns;",
            self.result
        )?;
        for Placed { input, .. } in &self.tensors {
            writeln!(f, "    Axes rows{input};\n    int step{input};")?;
        }
        // C has no empty arrays, so there is one spare word.
        writeln!(f, "    int constants[{}];\n}} Tail;", self.expression.constant_words().count() + 1)?;
        f.write_str("#define TAIL_PARAMETERS global uchar *tensor0, uint offset0, ")?;
        self.sides().iter().try_for_each(|side| write!(f, "Bytes tensor{0}, uint offset{0}, ", side.input))?;
        f.write_str("const Tail tail_shape\n#define TAIL_ARGUMENTS ")?;
        self.tensors.iter().try_for_each(|tensor| write!(f, "tensor{0}, offset{0}, ", tensor.input))?;
        f.write_str("tail_shape\n")
    }

    fn finish(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.expression.write_helpers(f)?;
        write!(f, "\nINLINE {} finish(const Tail tail, result_t x0", self.expression.class())?;
        self.sides().iter().try_for_each(|side| write!(f, ", {} x{}", Class::of(side.data_type), side.input))?;
        f.write_str(") {\n")?;
        self.expression.write_body(f)?;
        f.write_str("}\n")
    }

    fn begin_store(&self, f: &mut fmt::Formatter<'_>, name: &str, result: &str) -> fmt::Result {
        writeln!(f, "\nINLINE void {name}(TAIL_PARAMETERS, int row, int column, {result} x0) {{")?;
        f.write_str("    const Tail tail = TAIL;\n")?;
        self.tensors.iter().try_for_each(|Placed { input, rank, vector, .. }| {
            write!(f, "    const int at{input} = locate_in(tail.rows{input}, {rank}, row) + column")?;
            if *vector { f.write_str(";\n") } else { writeln!(f, " * tail.step{input};") }
        })
    }

    fn call_finish(&self, f: &mut fmt::Formatter<'_>, lane: &str) -> fmt::Result {
        write!(f, "finish(tail, x0{lane}")?;
        self.sides().iter().try_for_each(|side| write!(f, ", x{}{lane}", side.input))?;
        f.write_str(")")
    }

    fn store1(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.begin_store(f, "store1", "result_t")?;
        for &Placed { input, data_type, .. } in self.sides() {
            let (class, stored) = (Class::of(data_type), accessor(data_type));
            writeln!(f, "    const {class} x{input} = read_{stored}(tensor{input} + offset{input}, at{input});")?;
        }
        write!(f, "    write_{}(tensor0 + offset0, at0, ", accessor(self.tensors[0].data_type))?;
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
        for &Placed { input, data_type, vector, .. } in self.sides() {
            let (class, stored) = (Class::of(data_type), accessor(data_type));
            write!(f, "    const {class}4 x{input} = ")?;
            if vector {
                writeln!(f, "read4_{stored}(tensor{input} + offset{input}, at{input});")?;
                continue;
            }
            four_lanes(f, class, |f, lane| {
                write!(f, "read_{stored}(tensor{input} + offset{input}, at{input} + {lane} * tail.step{input})")
            })?;
        }
        let class = self.expression.class();
        write!(f, "    const {class}4 y = ")?;
        four_lanes(f, class, |f, lane| self.call_finish(f, [".s0", ".s1", ".s2", ".s3"][lane]))?;
        let stored = accessor(self.tensors[0].data_type);
        match self.tensors[0].vector {
            true => writeln!(f, "    write4_{stored}(tensor0 + offset0, at0, y);")?,
            false => (0..4).try_for_each(|lane| {
                writeln!(f, "    write_{stored}(tensor0 + offset0, at0 + {lane} * tail.step0, y.s{lane});")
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
