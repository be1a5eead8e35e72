//! Adding elements around a tensor, and filling the border of an image.

use bamako_core::{Border, MAX_RANK, Position, Shape, TensorInfo, kernel_struct};

use crate::{
    Error, Layer, Operand, Operator, Sink, Value,
    elementwise::Class,
    error::require,
    lowering::Lowering,
    operand::exactly,
    source::{LaunchBuilder, Tail},
    sweep::image,
};

/// What lies outside a tensor. The examples put two elements before `1 2 3`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Padding {
    /// One stored value.
    Constant(Value),
    /// `1 1 1 2 3`.
    Edge,
    /// `3 2 1 2 3`.
    Reflect,
    /// `2 1 1 2 3`.
    Symmetric,
    /// `2 3 1 2 3`.
    Wrap,
}

impl Padding {
    /// The element that stands at `at`, unless a constant does.
    fn source(self, at: i64, extent: i64) -> Option<usize> {
        let mirrored = |period: i64, skew: i64| {
            let phase = at.rem_euclid(period.max(1));
            if phase < extent { phase } else { period - phase - skew }
        };
        Some(match self {
            Self::Constant(_) => Some(at).filter(|at| (0..extent).contains(at))?,
            Self::Edge => at.clamp(0, extent - 1),
            Self::Reflect => mirrored(2 * extent - 2, 0),
            Self::Symmetric => mirrored(2 * extent, 1),
            Self::Wrap => at.rem_euclid(extent),
        } as usize)
    }
}

/// A tensor with more elements before and after each axis.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pad {
    /// How many come before. Entries past the tensor's rank are ignored.
    pub before: Position,
    /// How many come after.
    pub after: Position,
    /// What they are.
    pub padding: Padding,
}

kernel_struct! {
    /// The shape of `pad.cl`.
    struct PadShape {
        rows: usize,
        columns: usize,
        /// These four have the axes in the order of the output's memory.
        output_extents: Position,
        extents: Position,
        before: Position,
        strides: [isize; MAX_RANK],
        /// The bits of a constant padding, or their lower half.
        value: i32,
        /// Elements from the operand's first to the first that is padded.
        start: isize,
        value_high: i32,
    }
}

impl Pad {
    /// Adds so many elements `before` and `after` along each axis.
    pub const fn new(before: Position, after: Position, padding: Padding) -> Self {
        Self { before, after, padding }
    }

    /// Pads `input`, which is the layer's operand or the inside of it.
    fn emit(&self, input: &TensorInfo, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let order = layer.output.axis_order();
        let tail = Tail::new(layer, &order[..order.len().saturating_sub(1)], order.last().copied())?;
        let (mode, value) = match self.padding {
            Padding::Constant(value) => (0, value.cast(input.data_type())),
            Padding::Edge => (1, Value::Int(0)),
            Padding::Reflect => (2, Value::Int(0)),
            Padding::Symmetric => (3, Value::Int(0)),
            Padding::Wrap => (4, Value::Int(0)),
        };
        let (constant, word) = match Class::of(input.data_type()) {
            Class::Float => ("as_float(pad.value)", value.float().to_bits() as i32),
            Class::Int => ("pad.value", value.int() as i32),
            Class::Long => ("upsample(pad.value_high, to_uint(pad.value))", value.int() as i32),
        };
        let shape = PadShape {
            rows: tail.rows,
            columns: tail.columns,
            output_extents: in_order(&order, &layer.output.shape()),
            extents: in_order(&order, &input.shape()),
            before: in_order(&order, &self.before),
            strides: in_order(&order, input.strides()),
            value: word,
            start: input.offset() as isize - layer.inputs[0].info.offset() as isize,
            value_high: (value.int() >> 32) as i32,
        };
        let mut launch = LaunchBuilder::portable("pad", &[include_str!("pad.cl")], lowering.variant).with_tail(tail);
        launch.input("input", 0, &layer.inputs[0].info).define("RANK", order.len()).define("MODE", mode);
        launch.define("CONSTANT", constant).flag("MAYBE_IN_PLACE", layer.operator().works_in_place());
        let grid = [shape.columns, shape.rows, 1];
        launch.emit(&shape, grid, lowering.device.default_work_group(grid), lowering)
    }
}

/// The values for the axes in `order`, and then zeros.
fn in_order<T: Copy + Default>(order: &[usize], values: &[T]) -> [T; MAX_RANK] {
    core::array::from_fn(|i| order.get(i).map_or(T::default(), |&axis| values[axis]))
}

impl Operator for Pad {
    fn name(&self) -> &'static str {
        "pad"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [Operand { info, .. }] = exactly(inputs)?;
        let grown = |axis: usize| info.shape()[axis].saturating_add(self.before[axis]).saturating_add(self.after[axis]);
        let result = TensorInfo::new(&Shape::collect((0..info.rank()).map(grown))?, info.element())?;
        let has_source = matches!(self.padding, Padding::Constant(_)) || info.elements() > 0 || result.elements() == 0;
        require(has_source, "an empty tensor can only be padded with a constant")?;
        Ok(result.with_layout(info.layout()).packed(&info.axis_order())?)
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let source = |mut position: Position| {
            for (axis, &extent) in inputs[0].info.shape().iter().enumerate() {
                position[axis] =
                    self.padding.source(position[axis] as i64 - self.before[axis] as i64, extent as i64)?;
            }
            Some(inputs[0].get(&position))
        };
        let constant = if let Padding::Constant(value) = self.padding { value } else { Value::Int(0) };
        for position in result.shape().positions() {
            sink(&position, source(position).unwrap_or(constant.cast(result.data_type())));
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        self.emit(&layer.inputs[0].info, layer, lowering)
    }
}

/// An image whose outermost pixels are replaced by padding of the pixels inside them. It is meant to run in place.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FillBorder {
    /// The pixels to replace.
    pub border: Border,
    /// What they become.
    pub padding: Padding,
}

impl FillBorder {
    /// Replaces the pixels of `border`.
    pub const fn new(border: Border, padding: Padding) -> Self {
        Self { border, padding }
    }

    fn as_pad(&self, info: &TensorInfo) -> Result<(Pad, TensorInfo), Error> {
        image(info)?;
        let Border { top, bottom, left, right } = self.border;
        let around = |rows, columns| crate::sweep::pixel(info.layout(), [0, rows, columns, 0]);
        Ok((
            Pad { before: around(top, left), after: around(bottom, right), padding: self.padding },
            info.inside(self.border)?,
        ))
    }
}

impl Operator for FillBorder {
    fn name(&self) -> &'static str {
        "fill_border"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let (pad, inner) = self.as_pad(&exactly::<1>(inputs)?[0].info)?;
        pad.infer(&[inner.into()])
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let (pad, inner) = self.as_pad(&inputs[0].info)?;
        pad.reference(&[inputs[0].with_info(inner)], result, sink)
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let (pad, inner) = self.as_pad(&layer.inputs[0].info)?;
        pad.emit(&inner, layer, lowering)
    }

    fn takes_tail(&self) -> bool {
        false
    }

    fn works_in_place(&self) -> bool {
        true
    }
}
