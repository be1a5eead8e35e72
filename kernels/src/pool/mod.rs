//! Maximum, average and L2 pooling.

use core::{fmt, ops::Range};

use bamako_core::{DataType, TensorInfo, kernel_struct, size::Size};

use crate::{
    Error, Follows, Layer, Operand, Operator, Sink, Sweep, Value,
    lowering::Lowering,
    operand::exactly,
    source::{CHANNELS, Divisor, LaunchBuilder, Tail, planned},
    sweep::{ImageStrides, image, image_sizes, new_image, pixel},
};

/// What is taken from a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pooling {
    /// The largest value.
    Max = 0,
    /// The mean. Of 8-bit values it is rounded with halves away from zero.
    Average = 1,
    /// The root of the mean square. Floats only.
    L2 = 2,
}

/// Pooling over the height and width of an image. The result has the input's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pool2d {
    /// What is taken from a window.
    pub pooling: Pooling,
    /// The window's height and width.
    pub window: [usize; 2],
    /// How it moves.
    pub sweep: Sweep,
    /// Adds a last window that hangs over the padding, if it starts inside the image or the padding before it.
    pub ceil: bool,
    /// Whether padding counts as zeros in a mean. Floats only.
    pub count_padding: bool,
}

impl Pool2d {
    /// Pooling with whole windows only, which leaves padding out of a mean.
    pub const fn new(pooling: Pooling, window: [usize; 2], sweep: Sweep) -> Self {
        Self { pooling, window, sweep, ceil: false, count_padding: false }
    }

    pub(crate) fn check_type(&self, data_type: DataType) -> Result<(), Error> {
        let in_integers = self.pooling == Pooling::Max || self.pooling == Pooling::Average && !self.count_padding;
        if !(data_type.is_float() || in_integers && data_type.size() <= 2) {
            return Err(Error::Type(data_type));
        }
        Ok(())
    }

    pub(crate) fn output_size(&self, [height, width]: [usize; 2]) -> Result<[usize; 2], Error> {
        self.sweep.check(self.window)?;
        let mut sweep = self.sweep;
        if self.ceil {
            sweep.padding.bottom += sweep.stride[0] - 1;
            sweep.padding.right += sweep.stride[1] - 1;
        }
        let mut size = sweep.output_size([height, width], self.window)?;
        for (axis, extent) in [height, width].into_iter().enumerate() {
            let starts_outside = (size[axis] - 1) * sweep.stride[axis] >= extent + sweep.before()[axis];
            size[axis] -= usize::from(self.ceil && starts_outside);
        }
        Ok(size)
    }

    /// The pixels along an axis that a mean counts.
    pub(crate) fn counted(&self, axis: usize, size: usize) -> Range<i64> {
        let padding = |pixels: [usize; 2]| if self.count_padding { pixels[axis] as i64 } else { 0 };
        -padding(self.sweep.before())..size as i64 + padding(self.sweep.after())
    }

    pub(crate) fn count(&self, axis: usize, output: usize, size: usize) -> usize {
        let first = (output * self.sweep.stride[axis]) as i64 - self.sweep.before()[axis] as i64;
        let taps = (0..self.window[axis]).map(|tap| first + (tap * self.sweep.dilation[axis]) as i64);
        taps.filter(|at| self.counted(axis, size).contains(at)).count()
    }

    pub(crate) fn reduce(&self, values: impl Iterator<Item = Value>, count: usize, data_type: DataType) -> Value {
        match (self.pooling, data_type.range()) {
            (Pooling::Max, Some(range)) => Value::Int(values.map(Value::int).fold(*range.start(), i64::max)),
            (Pooling::Max, None) => Value::Float(values.map(Value::float).fold(f32::NEG_INFINITY, f32::max)),
            (_, Some(_)) => {
                let (sum, count) = (values.map(Value::int).sum::<i64>(), count as i64);
                Value::Int((sum + sum.signum() * (count / 2)) / count)
            }
            (Pooling::Average, None) => Value::Float(values.map(Value::float).sum::<f32>() / count as f32),
            (Pooling::L2, None) => {
                let squares = values.map(|value| value.float() * value.float()).sum::<f32>();
                Value::Float(libm::sqrtf(squares / count as f32))
            }
        }
    }
}

kernel_struct! {
    /// The shape of `pool.cl`.
    struct PoolShape {
        pixels: Size,
        channels: usize,
        output_height: Divisor,
        output_width: Divisor,
        height: Size,
        width: Size,
        strides: ImageStrides,
        window_height: usize,
        window_width: usize,
        stride_y: usize,
        stride_x: usize,
        dilation_y: usize,
        dilation_x: usize,
        top: usize,
        left: usize,
        /// An average counts the taps inside this rectangle.
        counted_top: i32,
        counted_left: i32,
        counted_bottom: Size,
        counted_right: Size,
        /// The lowest value of an integer type.
        lowest: i32,
    }
}

impl Operator for Pool2d {
    fn name(&self) -> &'static str {
        "pool2d"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [Operand { info, .. }] = exactly(inputs)?;
        let (_, [batch, height, width, channels]) = image(info)?;
        self.check_type(info.data_type())?;
        let size = self.output_size([height, width])?;
        new_image([batch, size[0], size[1], channels], info.element(), info.layout())
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let (view, [_, height, width, _]) = image(&inputs[0].info)?;
        let input = inputs[0].with_info(view);
        for [n, y, x, c, ..] in image(result)?.0.shape().positions() {
            let taps =
                |axis, at, size| (0..self.window[axis]).filter_map(move |tap| self.sweep.source(axis, at, tap, size));
            let values = taps(0, y, height).flat_map(|y| taps(1, x, width).map(move |x| input.get(&[n, y, x, c])));
            let count = (self.count(0, y, height) * self.count(1, x, width)).max(1);
            sink(&pixel(result.layout(), [n, y, x, c]), self.reduce(values, count, view.data_type()));
        }
        Ok(())
    }

    fn follows(&self) -> Follows {
        Follows::Inputs
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let (input, [.., channels]) = image(&layer.inputs[0].info)?;
        let ([_, height, width], [_, output_height, output_width]) = (image_sizes(&input), image_sizes(&layer.result));
        let tail = Tail::of_image(layer)?;
        // What counts around the image.
        let (rows, columns) = (self.counted(0, 0), self.counted(1, 0));
        let range = input.data_type().range();
        let shape = PoolShape {
            pixels: tail.present[0],
            channels,
            output_height: Divisor::new(output_height),
            output_width: Divisor::new(output_width),
            height,
            width,
            strides: ImageStrides::of(&input),
            window_height: self.window[0],
            window_width: self.window[1],
            stride_y: self.sweep.stride[0],
            stride_x: self.sweep.stride[1],
            dilation_y: self.sweep.dilation[0],
            dilation_x: self.sweep.dilation[1],
            top: self.sweep.padding.top,
            left: self.sweep.padding.left,
            counted_top: rows.start as i32,
            counted_left: columns.start as i32,
            counted_bottom: height + rows.end as usize,
            counted_right: width + columns.end as usize,
            lowest: range.as_ref().map_or(0, |range| *range.start() as i32),
        };
        let files = &[CHANNELS, include_str!("pool.cl")];
        let mut launch = LaunchBuilder::portable("pool", files, lowering.variant).with_tail(tail);
        launch.input("input", 0, &input).define("POOLING", self.pooling as u8);
        launch.vector_flag(&input, 3, lowering.device).flag("INTEGER", range.is_some()).storing(4);
        lowering.limit_turns(self.window[0].saturating_mul(self.window[1] + 2))?;
        let grid = [channels.div_ceil(4).into(), shape.pixels, 1.into()];
        launch.emit(&shape, grid, lowering.device.default_work_group(planned(&grid)), lowering)
    }

    fn describe(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        write!(out, " w{}x{}", self.window[0], self.window[1])?;
        self.sweep.describe(out)
    }

    fn operations(&self, _: &[Operand], result: &TensorInfo) -> u64 {
        (result.elements() as u64).saturating_mul(self.window[0] as u64 * self.window[1] as u64)
    }
}
