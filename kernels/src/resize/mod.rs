//! Nearest and bilinear resizing. The host works out where each output line samples, so one kernel serves every mode.

mod nearest;

use bamako_core::{DataType, TensorInfo, kernel_struct, size::Size};

use crate::{
    Error, Follows, Layer, Operand, Operator, Sink, Value,
    error::require,
    lowering::Lowering,
    operand::exactly,
    source::{CHANNELS, Divisor, LaunchBuilder, Tail, planned},
    sweep::{ImageStrides, image, image_sizes, new_image, pixel},
};

/// Where output pixel `x` lies in the input, with `scale` the output's size over the input's. The names are ONNX's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Coordinates {
    /// `x / scale`.
    Asymmetric,
    /// The first and last pixels coincide.
    AlignCorners,
    /// `(x + 0.5) / scale - 0.5`.
    HalfPixel,
    /// `HalfPixel`, centred where the output's size was rounded.
    HalfPixelSymmetric,
    /// `HalfPixel`, but 0 for an output of one pixel.
    PytorchHalfPixel,
    /// `(x + 0.5) / scale`, as TFLite's nearest has it with half-pixel centres.
    TfHalfPixel,
}

/// What is taken from a position between pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sampling {
    /// The pixel before.
    Floor,
    /// The pixel after.
    Ceil,
    /// The nearest, and the one before at a tie.
    HalfDown,
    /// The nearest, and the one after at a tie.
    HalfUp,
    /// A blend. `U8`, `I8` and `I16` are rounded as in TFLite's reference.
    Linear,
}

/// An image at another height and width, with the input's type.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Resize {
    /// The output's height and width.
    pub size: [usize; 2],
    /// The scales, if they are not the ratios of the sizes.
    pub scale: Option<[f32; 2]>,
    /// Where the output's pixels lie.
    pub coordinates: Coordinates,
    /// What is taken from there.
    pub sampling: Sampling,
    /// Finds the nearest pixel in fp32, as TFLite's kernels do, and not exactly. For a few pairs of sizes, such as 14
    /// and 46, that takes the pixel on the other side of a tie or an edge.
    pub like_tflite: bool,
}

/// The two input lines around an output line, and the weight of the second.
type Sample = (usize, usize, f32);

impl Resize {
    /// Resizing by the ratios of the sizes.
    pub const fn new(size: [usize; 2], coordinates: Coordinates, sampling: Sampling) -> Self {
        Self { size, scale: None, coordinates, sampling, like_tflite: false }
    }

    fn position(&self, axis: usize, output: usize, extent: usize) -> f32 {
        let (x, from, to) = (output as f32, extent as f32, self.size[axis] as f32);
        let shrink = |x: f32| self.scale.map_or(x * (from / to), |scale| x / scale[axis]);
        let unrounded = self.scale.map_or(to, |scale| scale[axis] * from);
        match self.coordinates {
            Coordinates::AlignCorners | Coordinates::PytorchHalfPixel if to == 1.0 => 0.0,
            Coordinates::Asymmetric => shrink(x),
            Coordinates::AlignCorners => x * ((from - 1.0) / (unrounded - 1.0)),
            Coordinates::HalfPixel | Coordinates::PytorchHalfPixel => shrink(x + 0.5) - 0.5,
            Coordinates::HalfPixelSymmetric => (from - 1.0) / 2.0 + shrink(x - (to - 1.0) / 2.0),
            Coordinates::TfHalfPixel => shrink(x + 0.5),
        }
    }

    /// TFLite steps through an image of signed integers in whole 1024ths of a pixel.
    fn fixed_position(&self, axis: usize, output: usize, extent: usize) -> f32 {
        let corners = i64::from(self.coordinates == Coordinates::AlignCorners && self.size[axis] > 1);
        let (from, to) = (extent as i64 - corners, self.size[axis] as i64 - corners);
        let step = (1024 * from + to / 2) / to;
        let shift = if matches!(self.coordinates, Coordinates::Asymmetric | Coordinates::AlignCorners) {
            0
        } else {
            step / 2 - 512
        };
        (output as i64 * step + shift) as f32 / 1024.0
    }

    fn sample(&self, axis: usize, output: usize, input: &TensorInfo) -> Sample {
        let extent = input.shape()[1 + axis];
        if self.sampling != Sampling::Linear {
            let line = self.nearest(axis, output, extent);
            return (line, line, 0.0);
        }
        let fixed = matches!(input.data_type(), DataType::I8 | DataType::I16);
        let at = if fixed { self.fixed_position(axis, output, extent) } else { self.position(axis, output, extent) };
        let line = |at: f32| (at as usize).min(extent - 1);
        let weight = at - line(at) as f32;
        // TFLite lets the weight run past the edge, where both lines are one. That decides ties between bytes.
        let weight = if input.data_type() == DataType::U8 { weight } else { weight.clamp(0.0, 1.0) };
        (line(at), line(libm::ceilf(at)), weight)
    }
}

fn blend(corners: [Value; 4], down: f32, right: f32, data_type: DataType) -> Value {
    let weights = [(1.0 - down, 1.0 - right), (down, 1.0 - right), (1.0 - down, right), (down, right)];
    let terms = corners.into_iter().zip(weights);
    if matches!(data_type, DataType::I8 | DataType::I16) {
        let sum: i64 = terms.map(|(value, (y, x))| value.int() * (y * 1024.0) as i64 * (x * 1024.0) as i64).sum();
        return Value::Int((sum + sum.signum() * (1 << 19)) / (1 << 20));
    }
    let sum: f32 = terms.map(|(value, (y, x))| value.float() * y * x).sum();
    if data_type.is_float() { Value::Float(sum) } else { Value::Int((sum + 0.5) as i64) }
}

kernel_struct! {
    /// The shape of `resize.cl`.
    struct ResizeShape {
        pixels: Size,
        channels: usize,
        output_height: Divisor,
        output_width: Divisor,
        height: Size,
        width: Size,
        /// The table's entry for the first column.
        first_column: usize,
        strides: ImageStrides,
    }
}

impl Operator for Resize {
    fn name(&self) -> &'static str {
        "resize"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [Operand { info, .. }] = exactly(inputs)?;
        let (_, [batch, height, width, channels]) = image(info)?;
        require(height > 0 && width > 0, "an empty image cannot be resized")?;
        require(
            self.scale.is_none_or(|scale| scale.iter().all(|&s| s > 0.0 && s.is_finite())),
            "a scale must be positive",
        )?;
        if self.sampling == Sampling::Linear
            && !matches!(info.data_type(), DataType::F32 | DataType::F16 | DataType::I8 | DataType::U8 | DataType::I16)
        {
            return Err(Error::Type(info.data_type()));
        }
        new_image([batch, self.size[0], self.size[1], channels], info.element(), info.layout())
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let input = inputs[0].with_info(image(&inputs[0].info)?.0);
        for [n, y, x, c, ..] in image(result)?.0.shape().positions() {
            let ((top, bottom, down), (left, other, right)) =
                (self.sample(0, y, &input.info), self.sample(1, x, &input.info));
            let corners =
                [(top, left), (bottom, left), (top, other), (bottom, other)].map(|(y, x)| input.get(&[n, y, x, c]));
            let value = if self.sampling == Sampling::Linear {
                blend(corners, down, right, result.data_type())
            } else {
                corners[0]
            };
            sink(&pixel(result.layout(), [n, y, x, c]), value);
        }
        Ok(())
    }

    fn follows(&self) -> Follows {
        Follows::Inputs
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let (input, [.., channels]) = image(&layer.inputs[0].info)?;
        let entries = TensorInfo::new(&[self.size[0] + self.size[1], 4], DataType::I32)?;
        let table = lowering.constant(entries.packed_bytes(), &mut |table| {
            let lines = (0..2).flat_map(|axis| (0..self.size[axis]).map(move |line| (axis, line)));
            for (entry, (axis, line)) in lines.enumerate() {
                let (first, second, weight) = self.sample(axis, line, &input);
                Value::Int(first as i64).write(DataType::I32, table, 4 * entry);
                Value::Int(second as i64).write(DataType::I32, table, 4 * entry + 1);
                Value::Float(weight).write(DataType::F32, table, 4 * entry + 2);
            }
        })?;
        let blend = match input.data_type() {
            _ if self.sampling != Sampling::Linear => 0,
            DataType::U8 => 2,
            DataType::I8 => 3,
            DataType::I16 => 4,
            _ => 1,
        };
        lowering.refuse_quantized_shaders(blend > 1)?;
        lowering.refuse_long_vectors(input.data_type())?;
        let tail = Tail::of_image(layer)?;
        let ([_, height, width], [_, output_height, output_width]) = (image_sizes(&input), image_sizes(&layer.result));
        let shape = ResizeShape {
            pixels: tail.present[0],
            channels,
            output_height: Divisor::new(output_height),
            output_width: Divisor::new(output_width),
            height,
            width,
            first_column: self.size[0],
            strides: ImageStrides::of(&input),
        };
        let files = &[CHANNELS, include_str!("resize.cl")];
        let mut launch = LaunchBuilder::portable("resize", files, lowering.variant).with_tail(tail);
        launch.input("input", 0, &input).tensor("table", table, &entries).in_vectors("table", 4);
        launch.vector_flag(&input, 3, lowering.device).define("BLEND", blend).storing(4);
        let grid = [channels.div_ceil(4).into(), shape.pixels, 1.into()];
        launch.emit(&shape, grid, lowering.device.default_work_group(planned(&grid)), lowering)
    }
}
