use bamako_core::{DataType, Element, Target, TensorInfo};

use super::{AxisSet, Rows};
use crate::{
    Error, Follows, Layer, Operand, Operator, Sink, Value,
    elementwise::Class,
    error::require,
    lowering::{Access, Declaration, Lowering},
    operand::exactly,
    source::LaunchBuilder,
};

/// How a row becomes one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum.
    Sum,
    /// The mean. That of integers is rounded toward zero.
    Mean,
    /// The smallest value.
    Min,
    /// The largest value.
    Max,
    /// The product.
    Product,
    /// The sum of the squares.
    SumOfSquares,
    /// The root of the sum of the squares. Floats only.
    L2,
}

/// A reduction of stored values along some axes, which stay with an extent of 1.
///
/// `Min` and `Max` keep the input's type and quantization. The others give `I32` for integers of up to 16 bits and
/// `I64` for `U32`, and know nothing of quantization.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reduce {
    /// How a row becomes one value.
    pub reduction: Reduction,
    /// The axes of a row.
    pub axes: AxisSet,
}

impl Reduce {
    /// Reduces the rows that `axes` span.
    pub const fn new(reduction: Reduction, axes: AxisSet) -> Self {
        Self { reduction, axes }
    }

    fn floats(&self, row: impl Iterator<Item = f32>, length: usize) -> f32 {
        let row = row.map(f64::from);
        (match self.reduction {
            Reduction::Sum => row.fold(0.0, |sum, x| sum + x),
            Reduction::Mean => row.sum::<f64>() / length as f64,
            Reduction::Min => row.fold(f64::INFINITY, f64::min),
            Reduction::Max => row.fold(f64::NEG_INFINITY, f64::max),
            Reduction::Product => row.product(),
            Reduction::SumOfSquares => row.fold(0.0, |sum, x| sum + x * x),
            Reduction::L2 => libm::sqrt(row.fold(0.0, |sum, x| sum + x * x)),
        }) as f32
    }

    fn integers(&self, row: impl Iterator<Item = i64>, length: usize, data_type: DataType) -> i64 {
        let range = data_type.range().unwrap_or(0..=0);
        let wrapped = |total: i64| Value::Int(total).cast(data_type).int();
        match self.reduction {
            Reduction::Sum => wrapped(row.fold(0, i64::wrapping_add)),
            Reduction::Mean => wrapped(row.fold(0, i64::wrapping_add)) / length.max(1) as i64,
            Reduction::Min => row.fold(*range.end(), i64::min),
            Reduction::Max => row.fold(*range.start(), i64::max),
            Reduction::Product => wrapped(row.fold(1, i64::wrapping_mul)),
            Reduction::SumOfSquares | Reduction::L2 => {
                wrapped(row.fold(0, |sum, x| sum.wrapping_add(x.wrapping_mul(x))))
            }
        }
    }
}

impl Operator for Reduce {
    fn name(&self) -> &'static str {
        "reduce"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [Operand { info, .. }] = exactly(inputs)?;
        let element = match self.reduction {
            // Kernels would compare and divide these as signed numbers.
            Reduction::Min | Reduction::Max | Reduction::Mean if info.data_type() == DataType::U64 => {
                return Err(Error::Type(DataType::U64));
            }
            Reduction::Min | Reduction::Max => info.element(),
            Reduction::L2 if !info.data_type().is_float() => return Err(Error::Type(info.data_type())),
            _ if info.data_type() == DataType::U32 => DataType::I64.into(),
            _ if info.data_type().size() <= 2 && !info.data_type().is_float() => DataType::I32.into(),
            _ => info.data_type().into(),
        };
        reduced(info, self.axes, element)
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let rows = Rows::new(&inputs[0].info, self.axes)?;
        let length = rows.squashed(false)?.elements();
        for (start, positions) in rows.each()? {
            let row = positions().map(|position| inputs[0].get(&position));
            let value = match result.data_type() {
                DataType::F32 | DataType::F16 => Value::Float(self.floats(row.map(Value::float), length)),
                data_type => Value::Int(self.integers(row.map(Value::int), length, data_type)),
            };
            sink(&start, value);
        }
        Ok(())
    }

    fn follows(&self) -> Follows {
        Follows::Inputs
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let rows = Rows::new(&layer.inputs[0].info, self.axes)?;
        let mut launch = rows.launch(
            "reduce",
            &[include_str!("rows.cl"), include_str!("reduce.cl")],
            layer,
            false,
            lowering.variant,
        )?;
        let float = layer.result.data_type().is_float();
        let (lowest, highest) = match layer.result.data_type() {
            DataType::F32 | DataType::F16 => ("-INFINITY", "INFINITY"),
            DataType::I8 => ("-128", "127"),
            DataType::U8 => ("0", "255"),
            DataType::I16 => ("-32768", "32767"),
            DataType::U16 => ("0", "65535"),
            DataType::U32 => ("0", "UINT_MAX"),
            DataType::Bool => ("0", "1"),
            DataType::I32 => ("INT_MIN", "INT_MAX"),
            _ => ("LONG_MIN", "LONG_MAX"),
        };
        let (sum, square) = ("plus(a, b)", "times(x, x)");
        let (neutral, term, combine, finish) = match self.reduction {
            Reduction::Sum => ("0", "x", sum, "total"),
            Reduction::Mean if float => ("0", "x", sum, "total / to_float(rows.size)"),
            Reduction::Mean => ("0", "x", sum, "QUOTIENT(total, to_input(max(rows.size, 1)))"),
            Reduction::Min => (highest, "x", "is_below(b, a) ? b : a", "total"),
            Reduction::Max => (lowest, "x", "is_below(a, b) ? b : a", "total"),
            Reduction::Product => ("1", "x", "times(a, b)", "total"),
            Reduction::SumOfSquares => ("0", square, sum, "total"),
            Reduction::L2 => ("0", square, sum, "sqrt(total)"),
        };
        let class = Class::of(layer.result.data_type());
        launch.define("WRAPPING", class.wrapping()).define("to_input", format_args!("to_{class}"));
        launch.define("NEUTRAL", neutral).define("TERM", term).define("COMBINE", combine).define("FINISH", finish);
        rows.emit(&launch, 0.0, 1, lowering)
    }
}

/// One work-group would take long over a row of this many elements, such as a vocabulary's scores. If there are few
/// rows, a first launch searches so many sections of each.
const LONG_ROW: usize = 4096;
const SECTIONS: usize = 64;

/// The index of the largest or smallest value along an axis, which stays with an extent of 1. The result is `I32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArgExtreme {
    /// The axis to search.
    pub axis: usize,
    /// Arg-max, or else arg-min.
    pub largest: bool,
    /// Of equal values the last wins, and not the first.
    pub last: bool,
}

impl ArgExtreme {
    /// Arg-max if `largest`, or else arg-min. Of equal values the first wins.
    pub const fn new(axis: usize, largest: bool) -> Self {
        Self { axis, largest, last: false }
    }

    /// This search with [`last`](Self::last) set.
    pub const fn preferring_last(self, last: bool) -> Self {
        Self { last, ..self }
    }
}

impl Operator for ArgExtreme {
    fn name(&self) -> &'static str {
        "arg_extreme"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [Operand { info, .. }] = exactly(inputs)?;
        require(info.shape().extent(self.axis)? > 0, "an empty axis has no extreme")?;
        if info.data_type() == DataType::U64 {
            return Err(Error::Type(DataType::U64));
        }
        reduced(info, AxisSet::new([self.axis]), DataType::I32.into())
    }

    fn reference(&self, inputs: &[Operand], _: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let above = |a: Value, b: Value| if let Value::Int(a) = a { a > b.int() } else { a.float() > b.float() };
        for (start, positions) in Rows::new(&inputs[0].info, AxisSet::new([self.axis]))?.each()? {
            let best = positions().map(|position| inputs[0].get(&position)).enumerate().reduce(|best, next| {
                let beats = if self.largest { above(next.1, best.1) } else { above(best.1, next.1) };
                if beats || self.last && next.1 == best.1 { next } else { best }
            });
            sink(&start, Value::Int(best.map_or(0, |(index, _)| index as i64)));
        }
        Ok(())
    }

    fn follows(&self) -> Follows {
        Follows::Inputs
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let rows = Rows::new(&layer.inputs[0].info, AxisSet::new([self.axis]))?;
        let files = &[include_str!("rows.cl"), include_str!("arg_extreme.cl")];
        let (starts, elements) = rows.axes();
        let is_cut = elements.len() >= LONG_ROW && starts.len() < SECTIONS && lowering.device.target != Target::Cpu;
        let define = |launch: &mut LaunchBuilder, is_first: bool| {
            launch.define("BEATS(a, b)", if self.largest { "is_below(b, a)" } else { "is_below(a, b)" });
            launch.flag("SEARCHES_SECTION", is_first).flag("JOINS_SECTIONS", is_cut && !is_first);
            launch.flag("LAST", self.last).define("SECTIONS", SECTIONS);
        };
        let mut launch = rows.launch("arg_extreme", files, layer, false, lowering.variant)?;
        define(&mut launch, false);
        if is_cut {
            let indices = TensorInfo::new(&[starts.len(), SECTIONS], DataType::I32)?;
            let winners = (lowering.declare(Declaration::Scratch { bytes: indices.packed_bytes() })?, indices);
            let mut first = rows.launch_without_tail("arg_extreme", files, lowering.variant);
            define(first.bytes("winners", winners, Access::Write), true);
            rows.emit_sections(&first, 0.0, 1, SECTIONS, lowering)?;
            launch.bytes("winners", winners, Access::Read);
        }
        rows.emit(&launch, 0.0, 1, lowering)
    }
}

fn reduced(input: &TensorInfo, axes: AxisSet, element: Element) -> Result<TensorInfo, Error> {
    let shape = Rows::new(input, axes)?.squashed(true)?;
    Ok(TensorInfo::new(&shape, element)?.with_layout(input.layout()).packed(&input.axis_order())?)
}
