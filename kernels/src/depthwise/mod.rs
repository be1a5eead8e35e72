//! Convolution in which each output channel reads one input channel.
//!
//! Its weights and sums are floats whatever is stored. In halves, they quadruple MobileNetV2's error.

use core::fmt;

use bamako_core::{DataType, DeviceInfo, Element, TensorError, TensorInfo, Variant, kernel_struct, size::Size};

use crate::{
    Error, Follows, Layer, Operand, Operator, Sink, Sweep, Value, Variants,
    conv::{
        Convolution, FilterSweep, Settings,
        finish::{FINISH, Finish, Finishing, Tables},
        shaders,
    },
    error::require,
    lowering::{Access, Lowering},
    source::{Divisor, LaunchBuilder, Tail, is_aligned, is_gles, is_midgard, planned},
    sweep::{ImageStrides, image, pixel},
};

/// The untuned tiles: for a layer that fills the device, and for one that does not.
const UNTUNED: [Variant; 2] = [Variant::tile(4, 4), Variant::tile(1, 4)];

/// Up to here, a float holds every sum of 8-bit products exactly.
const EXACT_TAPS: usize = 256;

/// A [`Conv2d`](crate::Conv2d) with a group for each input channel, and the same inputs. The filter's depth is 1, and
/// its outputs are a multiple of the input's channels.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Depthwise {
    /// How the filter moves.
    pub sweep: Sweep,
    /// The result's type, if not the input's.
    pub output: Option<Element>,
}

impl Depthwise {
    /// A depthwise convolution whose result has the input's type.
    pub const fn new(sweep: Sweep) -> Self {
        Self { sweep, output: None }
    }

    pub(crate) fn problem<'a>(&self, inputs: &[Operand<'a>]) -> Result<Convolution<'a>, Error> {
        let (_, [_, height, width, groups]) = image(&inputs.first().ok_or(Error::InputCount(0))?.info)?;
        require(height > 0 && width > 0, "a depthwise convolution's image must not be empty")?;
        Convolution::of_images(
            inputs,
            Settings { sweep: self.sweep, groups, output: self.output, ..Settings::default() },
        )
    }
}

kernel_struct! {
    /// The shape of `depthwise.cl`.
    pub(crate) struct DepthwiseShape {
        /// Output channels, and how many of them each input channel has.
        channels: usize,
        multiplier: usize,
        /// Pixel tiles: in all, and in one row of the output.
        tiles: Size,
        row_tiles: Divisor,
        sweep: FilterSweep,
        /// The input's strides, in bytes.
        bytes: ImageStrides,
        /// Bytes of the packed weights: from one tap to the next, and where the padding starts.
        tap_bytes: usize,
        padding: usize,
        finishing: Finishing,
    }
}

impl Operator for Depthwise {
    fn name(&self) -> &'static str {
        "depthwise"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        self.problem(inputs)?.result(&inputs[0].info)
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        self.problem(inputs)?.reference(|at, value| sink(&pixel(result.layout(), at), value));
        Ok(())
    }

    fn follows(&self) -> Follows {
        Follows::Inputs
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let problem = &self.problem(layer.inputs)?.following(&layer.result);
        let (device, tile) = (lowering.device, lowering.variant);
        lowering.refuse_quantized_shaders(problem.is_quantized())?;
        lowering.limit_turns(problem.window[0].saturating_mul(problem.window[1] + 2))?;
        let mut launch = builder(tile, device).with_tail(Tail::of_image(layer)?);
        let finish = Finish::of(&[*problem], false, device);
        finish.define(&mut launch);
        let shape = prepare(problem, finish, launch.tiled(&UNTUNED).storing(4), lowering)?;
        let grid = grid(problem, tile);
        launch.emit(&shape, grid, device.snug_work_group(planned(&grid), device.default_group_items(), 16), lowering)
    }

    fn variants(&self, layer: &Layer, device: &DeviceInfo) -> Variants {
        let Ok(problem) = self.problem(layer.inputs) else { return Variants::new() };
        let [large, small] = UNTUNED;
        // Four pixels spill there.
        let large = if is_midgard(device) { Variant::tile(2, 4) } else { large };
        let [across, down, _] = planned(&grid(&problem, large));
        let first = if across * down < device.saturating_items() { small } else { large };
        let rows: &[u8] = match device.target.is_mali() {
            true if is_midgard(device) => &[1, 2],
            true => &[1, 2, 4],
            false => &[1, 2, 4, 7],
        };
        let others = rows.iter().map(|&rows| Variant::tile(rows, 4));
        [first].into_iter().chain(others.filter(|&tile| tile != first)).collect()
    }

    fn describe(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        self.sweep.describe(out)
    }

    fn has_filter(&self) -> bool {
        true
    }

    fn operations(&self, inputs: &[Operand], _: &TensorInfo) -> u64 {
        self.problem(inputs).map_or(0, |problem| problem.operations())
    }
}

fn builder(tile: Variant, device: &DeviceInfo) -> LaunchBuilder<'static> {
    if is_gles(device) {
        return LaunchBuilder::shader("depthwise", &[shaders::FINISH, include_str!("depthwise.glsl")], tile);
    }
    let files = &[FINISH, include_str!("reading.cl"), concat!(include_str!("filter.cl"), include_str!("depthwise.cl"))];
    LaunchBuilder::new("depthwise", files, tile)
}

fn row_tiles(problem: &Convolution, tile: Variant) -> Size {
    problem.present.output[1].div_ceil(usize::from(tile.rows))
}

fn grid(problem: &Convolution, tile: Variant) -> [Size; 3] {
    [problem.outputs.div_ceil(tile.columns.into()).into(), problem.present.lines() * row_tiles(problem, tile), 1.into()]
}

/// Packs the weights, and gives a launch all that `reading.cl` needs.
pub(crate) fn prepare(
    problem: &Convolution,
    finish: Finish,
    launch: &mut LaunchBuilder,
    lowering: &mut Lowering,
) -> Result<DepthwiseShape, Error> {
    let (input, sweep, tile) = (&problem.input.info, &problem.sweep, lowering.variant);
    let columns = problem.outputs.next_multiple_of(4);
    let tables =
        Tables { finish, start: TensorInfo::new(&[problem.taps(), columns], DataType::F32)?.packed_bytes(), columns };
    let bytes = tables.end().saturating_add(16);
    i32::try_from(bytes).map_err(|_| TensorError::TooLarge)?;
    let packed = lowering.constant(bytes, &mut |buffer| pack(problem, &tables, buffer))?;

    // An OpenCL kernel may have a second layer's weights in `packed`.
    let name = if is_gles(lowering.device) { "packed" } else { "filters" };
    let is_vector = problem.outputs == problem.groups && is_aligned(input, 3, 4);
    launch.input("input", 0, input).memory(name, packed, Access::Read);
    launch.flag("VECTOR", is_vector).in_vectors("input", if is_vector { 4 } else { 1 });
    launch.flag("QUANTIZED", problem.is_quantized());
    launch.flag("LONG_SUMS", problem.is_quantized() && problem.taps() > EXACT_TAPS);
    if sweep.dilation[1] == 1 && problem.window[1] <= 5 && sweep.stride[1] <= 2 {
        launch.define("FILTER_WIDTH", problem.window[1]).define("STRIDE", sweep.stride[1]);
        let pixels = (usize::from(tile.rows) - 1) * sweep.stride[1] + problem.window[1];
        launch.unroll("EACH_TAP", "tap", problem.window[1]).unroll("EACH_PIXEL", "i", pixels);
    }
    Ok(DepthwiseShape {
        channels: problem.outputs,
        multiplier: problem.outputs / problem.groups,
        tiles: grid(problem, tile)[1],
        row_tiles: Divisor::new(row_tiles(problem, tile)),
        sweep: problem.filter_sweep(),
        bytes: ImageStrides::in_bytes(input),
        tap_bytes: columns * 4,
        padding: tables.end(),
        finishing: tables.argument(problem),
    })
}

fn pack(problem: &Convolution, tables: &Tables, buffer: &mut [u8]) {
    let [input_zero, weight_zero] = [problem.input, problem.filter].map(|operand| operand.quantization().zero_point);
    for channel in 0..problem.outputs {
        let weights = || problem.weights(channel).map(|weight| weight.float() - weight_zero as f32);
        for (tap, weight) in weights().enumerate() {
            Value::Float(weight).write(DataType::F32, buffer, tap * tables.columns + channel);
        }
        if problem.is_quantized() {
            let total: i64 = weights().map(|weight| weight as i64).sum();
            tables.put_quantized(buffer, channel, problem, channel, -i64::from(input_zero) * total);
        } else {
            tables.put_float(buffer, channel, problem.bias(channel).float(), 1.0);
        }
    }
    buffer[tables.end()..].fill(input_zero as u8);
}
