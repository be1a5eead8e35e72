//! Adding elements around a tensor, and filling the border of an image.

use bamako_core::{Border, Choice, DeviceInfo, MAX_RANK, Position, Shape, TensorInfo};

use crate::{
    Emitter, Error, Layer, Operand, Operator, Sink, Value,
    elementwise::Class,
    error::require,
    operand::exactly,
    source::{Launch, Tail},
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

impl Pad {
    /// Adds so many elements `before` and `after` along each axis.
    pub const fn new(before: Position, after: Position, padding: Padding) -> Self {
        Self { before, after, padding }
    }

    fn launch(
        &self,
        input: &TensorInfo,
        layer: &Layer,
        choice: &Choice,
    ) -> Result<(Launch<'static>, [usize; 3]), Error> {
        let order = layer.output.axis_order();
        let tail = Tail::new(layer, &order[..order.len().saturating_sub(1)], order.last().copied())?;
        let grid = [tail.columns, tail.rows, 1];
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
            Class::Long => ("upsample(pad.value_high, (uint)pad.value)", value.int() as i32),
        };
        let mut launch = Launch::new("pad", &[include_str!("pad.cl")], tail, choice);
        launch.input("input", 0, &layer.inputs[0].info).define("RANK", order.len()).define("MODE", mode);
        launch.define("CONSTANT", constant).shape.sizes([grid[1], grid[0]]);
        let in_order = |of: &dyn Fn(usize) -> i32| -> [i32; MAX_RANK] {
            core::array::from_fn(|i| order.get(i).map_or(0, |&axis| of(axis)))
        };
        launch
            .shape
            .ints(in_order(&|axis| layer.output.shape()[axis] as i32))
            .ints(in_order(&|axis| input.shape()[axis] as i32));
        launch
            .shape
            .ints(in_order(&|axis| self.before[axis] as i32))
            .ints(in_order(&|axis| input.strides()[axis] as i32));
        let start = input.offset() as i32 - layer.inputs[0].info.offset() as i32;
        launch.shape.ints([word, start, (value.int() >> 32) as i32]);
        Ok((launch, grid))
    }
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

    fn lower(
        &self,
        layer: &Layer,
        device: &DeviceInfo,
        choice: &Choice,
        emitter: &mut dyn Emitter,
    ) -> Result<(), Error> {
        let (launch, grid) = self.launch(&layer.inputs[0].info, layer, choice)?;
        launch.emit(grid, device.default_work_group(grid), emitter)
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

    fn lower(
        &self,
        layer: &Layer,
        device: &DeviceInfo,
        choice: &Choice,
        emitter: &mut dyn Emitter,
    ) -> Result<(), Error> {
        let (pad, inner) = self.as_pad(&layer.inputs[0].info)?;
        let (mut launch, grid) = pad.launch(&inner, layer, choice)?;
        launch.flag("MAYBE_IN_PLACE", true).emit(grid, device.default_work_group(grid), emitter)
    }

    fn takes_tail(&self) -> bool {
        false
    }

    fn works_in_place(&self) -> bool {
        true
    }
}
