//! Element-wise work from one or two tensors of bytes to another, as a table that is worked out while lowering.
//!
//! A quantized network has many such layers between its convolutions: copies, changes of scale, activations and sums.
//! Spelled out as tails, most of them would need a program of their own.

use bamako_core::{DataType, TensorInfo, heapless, kernel_struct, size::Size};

use super::{Expression, Term};
use crate::{
    Error, Layer, Operand, Value,
    lowering::{Access, Lowering, Resource},
    source::{Axes, LaunchBuilder, planned},
};

/// An expression with fewer terms is computed sooner than a table of pairs is read. A quantized sum has more.
const FEWEST_TERMS_FOR_PAIRS: usize = 12;

kernel_struct! {
    /// Where a tensor has each row and column.
    struct ByteStrides {
        rows: Axes,
        column: isize,
        /// 1 if four columns are one aligned vector.
        vector: u32,
    }
}

kernel_struct! {
    /// The shape of `bytes.cl`.
    struct LookupShape {
        columns: Size,
        rows: Size,
        /// How many tensors index the table. With none, the first is copied.
        operands: usize,
        output: ByteStrides,
        first: ByteStrides,
        second: ByteStrides,
    }
}

/// An expression that a table can stand for.
pub(super) struct ByteFunction<'a> {
    expression: &'a Expression,
    /// The output, and then the expression's inputs from 1 on.
    tensors: &'a [(Resource, TensorInfo)],
    layer: Option<&'a Layer<'a>>,
    /// The inputs that are read element by element.
    read: heapless::Vec<usize, 2>,
}

impl<'a> ByteFunction<'a> {
    /// `layer` has the contents of the tables that the expression itself looks values up in.
    pub fn of(
        expression: &'a Expression,
        tensors: &'a [(Resource, TensorInfo)],
        layer: Option<&'a Layer<'a>>,
    ) -> Option<Self> {
        let mut function = Self { expression, tensors, layer, read: heapless::Vec::new() };
        for input in 1..tensors.len() {
            if expression.looks_up(input) {
                function.table(input)?;
            } else if expression.reads(input) {
                function.read.push(input).ok()?;
            }
        }
        let holds_bytes = |&input: &usize| matches!(tensors[input].1.data_type(), DataType::I8 | DataType::U8);
        let pays =
            function.read.len() == 1 || function.read.len() == 2 && expression.terms.len() >= FEWEST_TERMS_FOR_PAIRS;
        (pays && function.read.iter().chain(&[0]).all(holds_bytes)).then_some(function)
    }

    /// Emits it over the output's axes `rows` and `columns`, of which the latter merge in each tensor.
    pub fn lower(&self, rows: &[usize], columns: &[usize], lowering: &mut Lowering) -> Result<(), Error> {
        let [output, first, second] =
            [0, self.read[0], self.read[self.read.len() - 1]].map(|input| self.tensors[input]);
        let copies = matches!(self.expression.terms[usize::from(self.expression.last)].0, Term::Input(_));
        let operands = if copies && self.read.len() == 1 { 0 } else { self.read.len() };
        let mut launch = LaunchBuilder::new("look_up", &[include_str!("bytes.cl")], lowering.variant);
        launch.bytes("output", output, Access::Write).bytes("first", first, Access::Read);
        launch.bytes("second", second, Access::Read);
        match operands {
            0 => launch.bytes("table", first, Access::Read),
            _ => launch.memory(
                "table",
                lowering.constant(1 << (8 * operands), &mut |table| self.fill(table))?,
                Access::Read,
            ),
        };
        let strides = |info: &TensorInfo| {
            let (rows, column) =
                (Axes::new(info, rows.iter().copied()), Axes::new(info, columns.iter().copied()).strides[0]);
            let is_aligned = info.offset().is_multiple_of(4) && rows.strides.iter().all(|stride| stride % 4 == 0);
            ByteStrides { rows, column, vector: (column == 1 && is_aligned).into() }
        };
        let [rows, columns] =
            [rows, columns].map(|axes| axes.iter().map(|&axis| output.1.size(axis)).product::<Size>());
        let [output, first, second] = [output, first, second].map(|(_, info)| strides(&info));
        let grid = [columns.div_ceil(4), rows, 1.into()];
        let shape = LookupShape { columns, rows, operands, output, first, second };
        launch.emit(&shape, grid, lowering.device.default_work_group(planned(&grid)), lowering)
    }

    fn fill(&self, table: &mut [u8]) {
        for (index, entry) in table.iter_mut().enumerate() {
            let value = self.expression.evaluate(|input, looked_up| match looked_up {
                Some(at) => self.table(input).map_or(Value::Int(0), |table| table.get(&[at])),
                None => {
                    Value::read(self.tensors[input].1.data_type(), &index.to_le_bytes(), (input != self.read[0]).into())
                }
            });
            *entry = value.int() as u8;
        }
    }

    fn table(&self, input: usize) -> Option<&Operand<'a>> {
        let (Resource::Operand(index), layer) = (self.tensors[input].0, self.layer?) else { return None };
        layer.inputs.iter().chain(layer.sides).nth(index).filter(|table| table.data.is_some())
    }
}
