//! Convolution in which each output channel reads one input channel.

use core::fmt;

use bamako_core::{DataType, DeviceInfo, Element, TensorError, TensorInfo, Variant, WorkGroup, kernel_struct};

use crate::{
    Error, Layer, Operand, Operator, Sink, Sweep, Value, Variants,
    conv::{Convolution, FilterSweep, Settings},
    error::require,
    lowering::{Access, Lowering},
    source::{LaunchBuilder, Tail, is_aligned},
    sweep::{ImageStrides, image, pixel},
};

/// For a layer that fills the device, and for one that does not.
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
        /// Output channels: the true ones, and with the padding of the packed weights.
        channels: usize,
        columns: usize,
        /// Output channels for each input channel.
        multiplier: usize,
        /// Pixel tiles: in all, and in one row of the output.
        tiles: usize,
        row_tiles: usize,
        sweep: FilterSweep,
        strides: ImageStrides,
        input_zero: i32,
        output_zero: i32,
        lowest: i32,
        highest: i32,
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

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let problem = &self.problem(layer.inputs)?;
        let files = &[include_str!("reading.cl"), concat!(include_str!("filter.cl"), include_str!("depthwise.cl"))];
        let mut launch = LaunchBuilder::new("depthwise", files, lowering.variant).with_tail(Tail::of_image(layer)?);
        let shape = prepare(problem, launch.tiled(&UNTUNED), lowering)?;
        let grid = grid(problem, lowering.variant);
        launch.emit(&shape, grid, WorkGroup::filling(grid, lowering.device.default_group_items(), 16), lowering)
    }

    fn variants(&self, layer: &Layer, device: &DeviceInfo) -> Variants {
        let Ok(problem) = self.problem(layer.inputs) else { return Variants::new() };
        let [across, down, _] = grid(&problem, UNTUNED[0]);
        let first = UNTUNED[usize::from(across * down < device.saturating_items())];
        let rows: &[u8] = if device.target.is_mali() { &[1, 2, 4] } else { &[1, 2, 4, 7] };
        [first]
            .into_iter()
            .chain(rows.iter().map(|&rows| Variant::tile(rows, 4)).filter(|&tile| tile != first))
            .collect()
    }

    fn describe(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        self.sweep.describe(out)
    }

    fn operations(&self, inputs: &[Operand], _: &TensorInfo) -> u64 {
        self.problem(inputs).map_or(0, |problem| problem.operations())
    }
}

fn row_tiles(problem: &Convolution, tile: Variant) -> usize {
    problem.output_size[1].div_ceil(tile.rows.into())
}

fn grid(problem: &Convolution, tile: Variant) -> [usize; 3] {
    [problem.outputs.div_ceil(4), problem.batch * problem.output_size[0] * row_tiles(problem, tile), 1]
}

/// Packs the weights, and gives a launch all that `reading.cl` needs.
pub(crate) fn prepare(
    problem: &Convolution,
    launch: &mut LaunchBuilder,
    lowering: &mut Lowering,
) -> Result<DepthwiseShape, Error> {
    let (input, sweep, columns) = (&problem.input.info, &problem.sweep, problem.outputs.next_multiple_of(4));
    let bytes = (3 + problem.taps()).checked_mul(columns).ok_or(TensorError::TooLarge)?;
    let bytes = TensorInfo::new(&[bytes], DataType::F32)?.packed_bytes();
    let packed = lowering.constant(bytes, &mut |buffer| pack(problem, columns, buffer))?;
    let multiplier = problem.outputs / problem.groups;
    launch.input("input", 0, input).memory("filters", packed, Access::Read);
    launch.flag("VECTOR", multiplier == 1 && is_aligned(input, 3, 4));
    launch
        .flag("QUANTIZED", problem.is_quantized())
        .flag("LONG_SUMS", problem.is_quantized() && problem.taps() > EXACT_TAPS);
    if sweep.dilation[1] == 1 && problem.window[1] <= 5 && sweep.stride[1] <= 2 {
        launch.define("FILTER_WIDTH", problem.window[1]).define("STRIDE", sweep.stride[1]);
    }
    let [lowest, highest] = problem.limits();
    Ok(DepthwiseShape {
        channels: problem.outputs,
        columns,
        multiplier,
        tiles: grid(problem, lowering.variant)[1],
        row_tiles: row_tiles(problem, lowering.variant),
        sweep: problem.filter_sweep(),
        strides: ImageStrides::of(input),
        input_zero: problem.input.quantization().zero_point,
        output_zero: problem.output_quantization().zero_point,
        lowest,
        highest,
    })
}

fn pack(problem: &Convolution, columns: usize, buffer: &mut [u8]) {
    let zero = problem.filter.quantization().zero_point as f32;
    for channel in 0..problem.outputs {
        let mut put = |row: usize, data_type, value: Value| value.write(data_type, buffer, row * columns + channel);
        put(0, if problem.is_quantized() { DataType::I32 } else { DataType::F32 }, problem.bias(channel));
        put(1, DataType::I32, Value::Int(problem.multiplier(channel).mantissa().into()));
        put(2, DataType::I32, Value::Int(problem.multiplier(channel).shift().into()));
        for (tap, weight) in problem.weights(channel).enumerate() {
            put(3 + tap, DataType::F32, Value::Float(weight.float() - zero));
        }
    }
}
