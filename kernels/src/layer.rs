use core::fmt;

use bamako_core::{Capabilities, Choice, DataType, DeviceInfo, Features, MAX_TENSOR_BYTES, TensorInfo, heapless};

use crate::{
    Error, Expression, Operand, Operator, Value, Variants,
    error::require,
    lowering::{Emitter, Lowering, Resource},
    operand::known_from,
    source::{distinct_bytes, shader},
};

/// The most tensors that the element-wise work fused behind an operator can read, besides the operator's result.
pub const MAX_SIDE_INPUTS: usize = 6;

/// Kernels count in `int`, and overshoot a tensor's end by up to a work-group's tiles or a window's padding.
const MAX_ELEMENTS: usize = MAX_TENSOR_BYTES - (1 << 26);

/// An operator with its tensors, checked: one unit of tuning, lowering and profiling.
#[derive(Clone, Debug)]
pub struct Layer<'a> {
    operator: &'a dyn Operator,
    pub(crate) inputs: &'a [Operand<'a>],
    /// What the operator gives, before the tail.
    pub(crate) result: TensorInfo,
    pub(crate) tail: Expression,
    pub(crate) sides: &'a [Operand<'a>],
    pub(crate) output: TensorInfo,
}

impl<'a> Layer<'a> {
    /// Checks the tensors. The output has the shape and type that the operator infers, at any strides; either float
    /// type can stand for the other.
    pub fn new(operator: &'a dyn Operator, inputs: &'a [Operand<'a>], output: TensorInfo) -> Result<Self, Error> {
        let tail = Expression::identity(operator.infer(inputs)?.element());
        Self::fused(operator, inputs, tail, &[], output)
    }

    /// A layer that applies `tail` to each element before it stores it. Input 0 of the tail is the operator's result,
    /// and the others are `sides`, broadcast to the output's shape.
    pub fn fused(
        operator: &'a dyn Operator,
        inputs: &'a [Operand<'a>],
        tail: Expression,
        sides: &'a [Operand<'a>],
        output: TensorInfo,
    ) -> Result<Self, Error> {
        let result = operator.infer(inputs)?.with_lengths(output.lengths());
        require(output.shape() == result.shape(), "the output must have the shape of the operator's result")?;
        require(output.is_writable(), "the output's elements must not overlap")?;
        let (stored, computed) = (output.data_type(), tail.element().data_type());
        require(stored == computed || stored.is_float() && computed.is_float(), "the output has the wrong type")?;
        require(operator.takes_tail() || tail.is_identity(), "nothing can be fused behind this operator")?;
        if sides.len() > MAX_SIDE_INPUTS {
            return Err(Error::TooComplex);
        }
        for (input, side) in (1..).zip(sides) {
            if tail.looks_up(input) {
                require(!tail.reads(input), "a table cannot also be read element by element")?;
            } else {
                side.info.broadcast_to(&output.shape())?;
            }
        }
        let info_of = |input: usize| if input == 0 { Some(result) } else { sides.get(input - 1).map(|side| side.info) };
        require(tail.accepts(info_of), "the fused expression does not match its inputs")?;
        Ok(Self { operator, inputs, result, tail, sides, output })
    }

    /// The operator.
    pub fn operator(&self) -> &'a dyn Operator {
        self.operator
    }

    /// The inputs and then the side inputs.
    pub fn operands(&self) -> impl Iterator<Item = &'a Operand<'a>> + use<'a> {
        self.inputs.iter().chain(self.sides)
    }

    /// The output.
    pub fn output(&self) -> &TensorInfo {
        &self.output
    }

    pub(crate) fn side_resources(&self) -> impl Iterator<Item = (Resource, TensorInfo)> {
        (self.inputs.len()..).map(Resource::Operand).zip(self.sides.iter().map(|side| side.info))
    }

    /// Arithmetic operations; a multiply-add counts as two.
    pub fn operations(&self) -> u64 {
        self.operator.operations(self.inputs, &self.result)
    }

    /// The bytes that must be read and written at least once.
    pub fn traffic(&self) -> u64 {
        let mut bytes =
            self.operands().map(|operand| distinct_bytes(&operand.info)).chain([distinct_bytes(&self.output)]);
        let first = bytes.next().unwrap_or(0);
        // A filter is packed as halves for an input of halves, whatever type it is given in.
        let types = [0, 1].map(|index| self.inputs.get(index).map(|operand| operand.info.data_type()));
        let is_halved = self.operator.has_filter() && types == [Some(DataType::F16), Some(DataType::F32)];
        let second = bytes.next().map_or(0, |bytes| if is_halved { bytes / 2 } else { bytes });
        bytes.chain([first, second]).map(|bytes| bytes as u64).sum()
    }

    /// One line of text that is equal for layers that tune alike.
    pub fn key(&self) -> impl fmt::Display {
        Key(self)
    }

    /// The kernels for this device; the first is the untuned choice.
    ///
    /// Each can also be chosen with `BAKED`, and with `REGISTERS` on a device with `REGISTER_ALLOCATION`.
    #[doc(hidden)] // For the tuner.
    pub fn variants(&self, device: &DeviceInfo) -> Variants {
        self.operator.variants(self, &shader::as_planned(device))
    }

    /// Emits the layer's steps. Without a choice, or with one that is not on offer, the untuned one is used.
    #[doc(hidden)] // For the runtime.
    pub fn lower(&self, device: &DeviceInfo, choice: Option<&Choice>, emitter: &mut dyn Emitter) -> Result<(), Error> {
        if self.output.elements() == 0 {
            return Ok(());
        }
        if self.operands().map(|operand| &operand.info).chain([&self.output]).any(|info| info.elements() > MAX_ELEMENTS)
        {
            return Err(Error::Unsupported("a tensor of 2^31 - 2^26 elements or more"));
        }
        shader::check_layer(self, device)?;
        let choice = self.settled(device, choice);
        self.operator.lower(self, &mut Lowering::new(&shader::as_planned(device), choice, emitter))
    }

    /// What [`Layer::lower`] makes of a choice.
    #[doc(hidden)] // For `bamako-model`.
    pub fn settled(&self, device: &DeviceInfo, choice: Option<&Choice>) -> Choice {
        let variants = self.variants(device);
        let offered =
            |choice: &&Choice| variants.contains(&choice.variant.without(Features::BAKED | Features::REGISTERS));
        let untuned = Choice::from(variants.first().copied().unwrap_or_default());
        let mut choice = choice.filter(offered).copied().unwrap_or(untuned);
        if !device.has(Capabilities::REGISTER_ALLOCATION) {
            choice.variant = choice.variant.without(Features::REGISTERS);
        }
        if self.has_lengths() {
            choice.variant = choice.variant.without(Features::BAKED);
        }
        choice
    }

    /// Whether any of its tensors has an axis whose length changes from run to run.
    #[doc(hidden)] // For the tuner.
    pub fn has_lengths(&self) -> bool {
        self.operands().map(|operand| &operand.info).chain([&self.output]).any(|info| !info.lengths().are_fixed())
    }

    /// Computes the layer on the host, into the output's buffer. The contents of every operand must be known.
    pub fn evaluate(&self, buffer: &mut [u8]) -> Result<(), Error> {
        known_from(self.inputs, 0)?;
        known_from(self.sides, 0)?;
        require(buffer.len() >= self.output.buffer_bytes(), "the output's buffer is too short")?;
        if self.output.elements() == 0 {
            return Ok(());
        }
        let mut sides = heapless::Vec::<Operand, MAX_SIDE_INPUTS>::new();
        for (input, side) in (1..).zip(self.sides) {
            let info =
                if self.tail.looks_up(input) { side.info } else { side.info.broadcast_to(&self.output.shape())? };
            sides.push(side.with_info(info)).map_err(|_| Error::TooComplex)?;
        }
        let plain = self.tail.is_identity();
        self.operator.reference(self.inputs, &self.result, &mut |position, result| {
            let input = |index: usize, entry: Option<usize>| match (index, entry) {
                (0, _) => result,
                (_, None) => sides[index - 1].get(position),
                (_, Some(entry)) => sides[index - 1].get(&[entry]),
            };
            let value: Value = if plain { result } else { self.tail.evaluate(input) };
            value.write(self.output.data_type(), buffer, self.output.index(position));
        })
    }
}

struct Key<'a>(&'a Layer<'a>);

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tensor = |f: &mut fmt::Formatter<'_>, info: &TensorInfo| {
            write!(f, " {}", info.data_type())?;
            info.shape().iter().enumerate().try_for_each(|(i, extent)| write!(f, "{}{extent}", [":", "x"][i.min(1)]))
        };
        f.write_str(self.0.operator.name())?;
        self.0.operator.describe(f)?;
        self.0.inputs.iter().take(2).try_for_each(|input| tensor(f, &input.info))?;
        f.write_str(" to")?;
        tensor(f, &self.0.output)?;
        // Such a layer may have other kernels than one of the same fixed shape.
        if self.0.has_lengths() { f.write_str(" or less") } else { Ok(()) }
    }
}
