//! Pooling of volumes, and the places of a pool's maxima.

use core::{array, fmt};

use bamako_core::{DataType, Position, TensorInfo, heapless, kernel_struct};

use super::{Sweep3d, Triple, VOLUME, Volume, VolumeStrides, Windows, inside, taps};
use crate::{
    Error, Layer, Operand, Operator, Pool2d, Pooling, Sink, Value, error::require, lowering::Lowering,
    operand::exactly, source::LaunchBuilder,
};

/// Pooling over the depth, height and width of a volume, with the settings and the types of [`Pool2d`].
///
/// The axes are (batch, depth, height, width, channels) for `Nhwc`, and (batch, channels, depth, height, width) for
/// `Nchw`. The input may lack the depth, or the depth and the height.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pool3d {
    /// What is taken from a window.
    pub pooling: Pooling,
    /// The window's depth, height and width.
    pub window: [usize; 3],
    /// How it moves.
    pub sweep: Sweep3d,
    /// Adds a last window that hangs over the padding, if it starts inside the volume or the padding before it.
    pub ceil: bool,
    /// Whether padding counts as zeros in a mean. Floats only.
    pub count_padding: bool,
}

/// Where the first maximum of each window lies, as an `I32` row-major position in the whole input.
///
/// A window that holds only padding gives -1. [`MaxUnpool`](crate::MaxUnpool) puts values back at such positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MaxPoolIndices {
    /// The pool, which must take maxima. For an image, its window has a depth of 1.
    pub pool: Pool3d,
    /// Counts through the spatial axes with the first one fastest, as ONNX's `storage_order` of 1 does.
    pub column_major: bool,
}

kernel_struct! {
    /// The shape of `pool.cl`.
    struct Pool3dShape {
        windows: Windows,
        channels: usize,
        input: VolumeStrides,
        /// What a step along each axis adds to an index.
        places: VolumeStrides,
        /// An average counts the taps inside this box.
        counted_from: Triple,
        counted_to: Triple,
        /// The lowest value of an integer type.
        lowest: i32,
    }
}

impl Pool3d {
    /// Pooling with whole windows only, which leaves padding out of a mean.
    pub const fn new(pooling: Pooling, window: [usize; 3], sweep: Sweep3d) -> Self {
        Self { pooling, window, sweep, ceil: false, count_padding: false }
    }

    /// The same pool over squares whose sides are both this axis, which has the rules for one axis.
    fn along(&self, axis: usize) -> Pool2d {
        let Self { pooling, ceil, count_padding, .. } = *self;
        Pool2d { pooling, window: [self.window[axis]; 2], sweep: self.sweep.plane([axis; 2]), ceil, count_padding }
    }

    /// The positions in the input that the window of an output holds.
    fn sources(&self, input: &Volume, output: (usize, [usize; 3], usize)) -> impl Iterator<Item = Position> {
        let (batch, voxel, channel) = output;
        let places = taps(self.window).map(move |tap| array::from_fn(|at| self.sweep.source(at, voxel[at], tap[at])));
        places.filter_map(move |place| Some(input.position(batch, inside(place, input.size)?, channel)))
    }

    /// With `places`, the result is the indices.
    fn emit(&self, layer: &Layer, places: Option<Volume>, lowering: &mut Lowering) -> Result<(), Error> {
        let (input, output) = (Volume::of(&layer.inputs[0].info)?, Volume::of(&layer.result)?);
        let [z, y, x] = [0, 1, 2].map(|axis| self.along(axis).counted(0, input.size[axis]));
        let range = input.info.data_type().range();
        let shape = Pool3dShape {
            windows: Windows::new(&input, &output, self.window, &self.sweep),
            channels: input.channels,
            input: input.strides(),
            places: places.unwrap_or(input).strides(),
            counted_from: Triple { z: z.start as isize, y: y.start as isize, x: x.start as isize },
            counted_to: Triple { z: z.end as isize, y: y.end as isize, x: x.end as isize },
            lowest: range.as_ref().map_or(0, |range| *range.start() as i32),
        };
        let files = &[VOLUME, include_str!("pool.cl")];
        let mut launch = LaunchBuilder::new("pool3d", files, lowering.variant).with_tail(output.tail(layer)?);
        launch.input("input", 0, &input.info).define("POOLING", self.pooling as u8);
        launch.flag("INTEGER", range.is_some()).flag("INDICES", places.is_some());
        let grid = [layer.result.elements(), 1, 1];
        launch.emit(&shape, grid, lowering.device.default_work_group(grid), lowering)
    }
}

impl Operator for Pool3d {
    fn name(&self) -> &'static str {
        "pool3d"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [Operand { info, .. }] = exactly(inputs)?;
        let input = Volume::of(info)?;
        self.along(0).check_type(info.data_type())?;
        let along = |axis: usize| self.along(axis).output_size([input.size[axis]; 2]);
        input.resized([along(0)?[0], along(1)?[0], along(2)?[0]], input.channels, info.element())
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let (input, output) = (Volume::of(&inputs[0].info)?, Volume::of(result)?);
        for position in result.shape().positions() {
            let parts @ (_, voxel, _) = output.parts(&position);
            let values = self.sources(&input, parts).map(|source| inputs[0].get(&source));
            let count: usize = (0..3).map(|axis| self.along(axis).count(0, voxel[axis], input.size[axis])).product();
            sink(&position, self.along(0).reduce(values, count.max(1), result.data_type()));
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        self.emit(layer, None, lowering)
    }

    fn describe(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        write!(out, " w{}x{}x{}", self.window[0], self.window[1], self.window[2])?;
        self.sweep.describe(out)
    }

    fn operations(&self, _: &[Operand], result: &TensorInfo) -> u64 {
        self.window.iter().fold(result.elements() as u64, |total, &taps| total.saturating_mul(taps as u64))
    }
}

impl MaxPoolIndices {
    /// The row-major positions of a pool's maxima.
    pub const fn new(pool: Pool3d) -> Self {
        Self { pool, column_major: false }
    }

    /// The input with the strides that the indices count in.
    fn places(&self, input: &TensorInfo) -> Result<Volume, Error> {
        let mut order: heapless::Vec<usize, 5> = (0..input.rank()).collect();
        if self.column_major {
            let spatial = Volume::of(input)?.voxel_axes();
            order[spatial[1]..][..spatial.len() - 1].reverse();
        }
        Volume::of(&input.packed(&order)?)
    }
}

impl Operator for MaxPoolIndices {
    fn name(&self) -> &'static str {
        "max_pool_indices"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        require(self.pool.pooling == Pooling::Max, "only a pool of maxima has indices")?;
        Ok(self.pool.infer(inputs)?.with_element(DataType::I32)?)
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let (places, output) = (self.places(&inputs[0].info)?, Volume::of(result)?);
        for position in result.shape().positions() {
            let (mut best, mut place) = (f32::NEG_INFINITY, -1);
            for source in self.pool.sources(&places, output.parts(&position)) {
                let value = inputs[0].get(&source).float();
                if value > best || place < 0 {
                    place = places.info.index(&source) as i64;
                }
                best = best.max(value);
            }
            sink(&position, Value::Int(place));
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        self.pool.emit(layer, Some(self.places(&layer.inputs[0].info)?), lowering)
    }

    fn describe(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        self.pool.describe(out)
    }

    fn operations(&self, inputs: &[Operand], result: &TensorInfo) -> u64 {
        self.pool.operations(inputs, result)
    }
}
