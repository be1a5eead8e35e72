//! What all operators with a filter share: the checks, the quantization and the host reference.

use bamako_core::{DataType, Element, Multiplier, Quantization, TensorInfo, kernel_struct, size::Size};

use crate::{
    Error, Operand, Sweep, Value,
    error::require,
    operand::known_from,
    source::Divisor,
    sweep::{image, image_sizes, new_image},
};

/// An operator's settings, whichever kind it is.
#[derive(Clone, Copy, Default)]
pub(crate) struct Settings {
    pub sweep: Sweep,
    pub groups: usize,
    /// For a transposed convolution, the pixels added after the output.
    pub transposed: Option<[usize; 2]>,
    pub output: Option<Element>,
    pub round_once: bool,
    pub winograd: bool,
}

kernel_struct! {
    /// How a filter moves over an image, for a kernel.
    pub(crate) struct FilterSweep {
        output_height: Divisor,
        output_width: Size,
        height: Size,
        width: Size,
        filter_height: usize,
        filter_width: usize,
        stride_y: usize,
        stride_x: usize,
        dilation_y: usize,
        dilation_x: usize,
        top: usize,
        left: usize,
    }
}

/// The sizes of a convolution's images in a run.
#[derive(Clone, Copy)]
pub(crate) struct Present {
    pub batch: Size,
    pub input: [Size; 2],
    pub output: [Size; 2],
}

impl Present {
    /// One row of pixels on either side.
    pub fn row(pixels: Size) -> Self {
        Self { batch: 1.into(), input: [1.into(), pixels], output: [1.into(), pixels] }
    }

    /// The rows of the output, through the batch.
    pub fn lines(&self) -> Size {
        self.batch * self.output[0]
    }
}

/// A checked convolution over (batch, height, width, channels), with a filter of (outputs, height, width, depth).
#[derive(Clone, Copy)]
pub(crate) struct Convolution<'a> {
    pub input: Operand<'a>,
    pub filter: Operand<'a>,
    bias: Option<Operand<'a>>,
    scales: Option<Operand<'a>>,
    pub sweep: Sweep,
    pub groups: usize,
    pub transposed: bool,
    pub round_once: bool,
    /// Whether Winograd's convolution is allowed.
    pub winograd: bool,
    pub element: Element,
    pub batch: usize,
    pub input_size: [usize; 2],
    pub window: [usize; 2],
    pub output_size: [usize; 2],
    pub present: Present,
    /// Input channels in a group.
    pub depth: usize,
    pub outputs: usize,
}

impl<'a> Convolution<'a> {
    /// From an image and a filter in the image's layout, then optionally a bias and per-channel scales.
    pub fn of_images(inputs: &[Operand<'a>], settings: Settings) -> Result<Self, Error> {
        let [input, filter, ..] = inputs else { return Err(Error::InputCount(inputs.len())) };
        Self::new(image(&input.info)?.0, image(&filter.info.with_layout(input.info.layout()))?.0, inputs, settings)
    }

    /// With other descriptions for the first two inputs.
    pub fn new(
        input: TensorInfo,
        filter: TensorInfo,
        inputs: &[Operand<'a>],
        settings: Settings,
    ) -> Result<Self, Error> {
        if !(2..=4).contains(&inputs.len()) {
            return Err(Error::InputCount(inputs.len()));
        }
        let Settings { sweep, groups, transposed, output, round_once, winograd } = settings;
        let (_, [batch, height, width, channels]) = image(&input)?;
        let (_, [outputs, filter_height, filter_width, depth]) = image(&filter)?;
        require(groups > 0 && outputs.is_multiple_of(groups), "the groups must divide the output channels")?;
        require(depth.checked_mul(groups) == Some(channels), "the filter's depth must match the input's channels")?;
        let per_channel = inputs[2..].iter().all(|vector| vector.info.shape() == [outputs]);
        require(per_channel, "a bias or a list of scales must have one value for each output channel")?;
        let (input_size, window) = ([height, width], [filter_height, filter_width]);
        let output_size = match transposed {
            Some(extra) => spread(&sweep, input_size, window, extra)?,
            None => sweep.output_size(input_size, window)?,
        };
        let convolution = Self {
            input: inputs[0].with_info(input),
            filter: inputs[1].with_info(filter),
            bias: inputs.get(2).copied(),
            scales: inputs.get(3).copied(),
            transposed: transposed.is_some(),
            element: output.unwrap_or(input.element()),
            sweep,
            groups,
            round_once,
            winograd,
            batch,
            input_size,
            window,
            output_size,
            present: Present {
                batch: batch.into(),
                input: input_size.map(Size::fixed),
                output: output_size.map(Size::fixed),
            },
            depth,
            outputs,
        };
        convolution.check_types()?;
        known_from(inputs, 1)?;
        Ok(convolution)
    }

    /// The same convolution, following the run-time lengths of its input and of this four-dimensional result.
    pub fn following(self, result: &TensorInfo) -> Self {
        let ([_, input @ ..], [batch, output @ ..]) = (image_sizes(&self.input.info), image_sizes(result));
        Self { present: Present { batch, input, output }, ..self }
    }

    /// The same as a 1x1 convolution of one row of evenly spaced pixels.
    pub(super) fn as_row(&self, input: TensorInfo, pixels: Size) -> Self {
        let (size, present) = ([1, pixels.planned()], Present::row(pixels));
        Self { input: self.input.with_info(input), batch: 1, input_size: size, output_size: size, present, ..*self }
    }

    fn check_types(&self) -> Result<(), Error> {
        let type_of = |operand: Option<Operand>| operand.map(|operand| operand.info.data_type());
        let narrow = |element: Element| matches!(element.data_type(), DataType::I8 | DataType::U8);
        let tensors = [self.input.info.element(), self.filter.info.element(), self.element];
        if self.input.info.data_type().is_float() {
            let floats =
                tensors.iter().map(|element| element.data_type()).chain(type_of(self.bias)).all(DataType::is_float);
            return require(floats && self.scales.is_none(), "a float input needs a float filter, bias and output");
        }
        if !narrow(self.input.info.element()) {
            return Err(Error::Type(self.input.info.data_type()));
        }
        let fits = narrow(self.filter.info.element()) && (narrow(self.element) || self.gives_sums());
        require(fits, "an 8-bit input needs an 8-bit filter, and an 8-bit or plain i32 output")?;
        require(!self.gives_sums() || self.scales.is_none(), "sums in i32 are not scaled")?;
        require(type_of(self.bias).is_none_or(|bias| bias == DataType::I32), "a quantized bias must be i32")?;
        require(type_of(self.scales).is_none_or(DataType::is_float), "a filter's scales must be floats")
    }

    /// The result, with its axes in the order of the caller's `input`.
    pub fn result(&self, input: &TensorInfo) -> Result<TensorInfo, Error> {
        new_image([self.batch, self.output_size[0], self.output_size[1], self.outputs], self.element, input.layout())
    }

    pub fn filter_sweep(&self) -> FilterSweep {
        FilterSweep {
            output_height: Divisor::new(self.present.output[0]),
            output_width: self.present.output[1],
            height: self.present.input[0],
            width: self.present.input[1],
            filter_height: self.window[0],
            filter_width: self.window[1],
            stride_y: self.sweep.stride[0],
            stride_x: self.sweep.stride[1],
            dilation_y: self.sweep.dilation[0],
            dilation_x: self.sweep.dilation[1],
            top: self.sweep.padding.top,
            left: self.sweep.padding.left,
        }
    }

    pub fn is_quantized(&self) -> bool {
        !self.element.data_type().is_float()
    }

    /// Whether the result is the integer sums as they are.
    pub fn gives_sums(&self) -> bool {
        self.element == DataType::I32.into()
    }

    pub fn taps(&self) -> usize {
        self.window[0] * self.window[1]
    }

    pub fn operations(&self) -> u64 {
        let [height, width] = if self.transposed { self.input_size } else { self.output_size };
        let factors = [2, self.batch, height, width, self.filter.info.elements()];
        factors.into_iter().fold(1, |product: u64, factor| product.saturating_mul(factor as u64))
    }

    pub fn bias(&self, channel: usize) -> Value {
        self.bias.map_or(Value::Int(0), |bias| bias.get(&[channel]))
    }

    /// The weights of an output channel in the order (y, x, depth), as stored.
    pub fn weights(&self, channel: usize) -> impl Iterator<Item = Value> {
        let step = self.filter.info.strides()[3];
        (0..self.taps()).flat_map(move |tap| {
            let first = self.filter.info.index(&[channel, tap / self.window[1], tap % self.window[1], 0]);
            (0..self.depth as isize).map(move |i| self.filter.at(first.wrapping_add_signed(i * step)))
        })
    }

    pub fn output_quantization(&self) -> Quantization {
        self.element.quantization().unwrap_or(Quantization::IDENTITY)
    }

    /// From a channel's integer sum to steps of the output.
    pub fn multiplier(&self, channel: usize) -> Multiplier {
        let weight = self.scales.map_or(self.filter.quantization().scale, |scales| scales.get(&[channel]).float());
        let (input, output) = (self.input.quantization().scale, self.output_quantization().scale);
        Multiplier::new(f64::from(input) * f64::from(weight) / f64::from(output))
    }

    /// The lowest and highest stored value of a quantized output.
    pub fn limits(&self) -> [i32; 2] {
        self.element.data_type().range().map_or([0; 2], |range| [*range.start() as i32, *range.end() as i32])
    }

    /// Computes each (batch, y, x, channel) of the result.
    pub fn reference(&self, mut sink: impl FnMut([usize; 4], Value)) {
        let [height, width] = self.output_size;
        for n in 0..self.batch {
            for (y, x) in (0..height).flat_map(|y| (0..width).map(move |x| (y, x))) {
                (0..self.outputs).for_each(|channel| sink([n, y, x, channel], self.element_at(n, y, x, channel)));
            }
        }
    }

    pub fn element_at(&self, n: usize, y: usize, x: usize, channel: usize) -> Value {
        let first_channel = channel / (self.outputs / self.groups) * self.depth;
        let mut sum = 0.0;
        for (tap_y, from_y) in self.sources(0, y) {
            for (tap_x, from_x) in self.sources(1, x) {
                let pixel = self.input.info.index(&[n, from_y, from_x, first_channel]);
                sum += self.dot(pixel, self.filter.info.index(&[channel, tap_y, tap_x, 0]));
            }
        }
        self.finish(sum, channel)
    }

    /// The stored value for a channel's sum of products.
    pub fn finish(&self, sum: f64, channel: usize) -> Value {
        if !self.is_quantized() {
            return Value::Float(sum as f32 + self.bias(channel).float());
        }
        let (sum, multiplier) = ((sum as i64 + self.bias(channel).int()) as i32, self.multiplier(channel));
        if self.gives_sums() {
            return Value::Int(sum.into());
        }
        let steps = if self.round_once { multiplier.round_once(sum) } else { multiplier.round_twice(sum) };
        let [lowest, highest] = self.limits();
        Value::Int(steps.saturating_add(self.output_quantization().zero_point).clamp(lowest, highest).into())
    }

    /// The taps along an axis that reach an output pixel, each with its input pixel.
    fn sources(&self, axis: usize, output: usize) -> impl Iterator<Item = (usize, usize)> {
        let (sweep, size) = (&self.sweep, self.input_size[axis]);
        let backwards = move |tap: usize| {
            let spread = (output + sweep.before()[axis]).checked_sub(tap * sweep.dilation[axis])?;
            spread.is_multiple_of(sweep.stride[axis]).then(|| spread / sweep.stride[axis]).filter(|&at| at < size)
        };
        (0..self.window[axis]).filter_map(move |tap| {
            Some((tap, if self.transposed { backwards(tap) } else { sweep.source(axis, output, tap, size) }?))
        })
    }

    /// The sum over a group's channels, from two indices. A double holds any sum of 8-bit products exactly.
    fn dot(&self, pixel: usize, weights: usize) -> f64 {
        let term = |operand: &Operand, first: usize, i: isize| {
            let stored = operand.at(first.wrapping_add_signed(i * operand.info.strides()[3]));
            f64::from(stored.float()) - f64::from(operand.quantization().zero_point)
        };
        (0..self.depth as isize).map(|i| term(&self.input, pixel, i) * term(&self.filter, weights, i)).sum()
    }
}

/// The size of a transposed convolution's output.
fn spread(sweep: &Sweep, size: [usize; 2], window: [usize; 2], extra: [usize; 2]) -> Result<[usize; 2], Error> {
    sweep.check(window)?;
    let along = |axis: usize| {
        let last_start = size[axis].checked_sub(1)?.checked_mul(sweep.stride[axis])?;
        let whole = last_start.checked_add(sweep.reach(window, axis))?.checked_add(extra[axis])?;
        whole.checked_sub(sweep.before()[axis] + sweep.after()[axis])
    };
    along(0).zip(along(1)).map(Into::into).ok_or(Error::Invalid("the padding must leave some of the output"))
}
