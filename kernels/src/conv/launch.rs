//! The launch of `conv.cl`.

use bamako_core::{Capabilities, DataType, DeviceInfo, Features, Shape, Target, Variant, kernel_struct};

use super::{
    Convolution, FilterSweep,
    packing::{Arithmetic, InputLoads, Packing},
    tiles,
};
use crate::{
    Error,
    lowering::{Access, Lowering},
    source::{LaunchBuilder, Tail},
    sweep::ImageStrides,
};

const FILES: &[&str] = &[include_str!("arithmetic.cl"), concat!(include_str!("tile.cl"), include_str!("conv.cl"))];

kernel_struct! {
    /// The shape of `conv.cl`.
    pub(super) struct ConvShape {
        /// Output channels as they are packed: in all, and of one group.
        columns: usize,
        group_columns: usize,
        /// The true output channels of a group.
        group_width: usize,
        /// Pixel tiles: in all, and in one row of the output.
        tiles: usize,
        row_tiles: usize,
        sweep: FilterSweep,
        /// The input's strides, in bytes.
        bytes: ImageStrides,
        /// Input channels in a group, and the bytes of words that they make for one tap.
        depth: usize,
        tap_bytes: usize,
        /// These three are bytes of the packed weights: a panel's size, and where the tables and the padding start.
        panel_bytes: usize,
        tables: usize,
        padding: usize,
        /// From one load of weights to the next. Mesa builds each constant offset in three instructions, and this once.
        vector_bytes: u32,
        input_zero: i32,
        weight_zero: i32,
        output_zero: i32,
        lowest: i32,
        highest: i32,
    }
}

impl Convolution<'_> {
    /// A 1x1 convolution over evenly spaced pixels as one long row, so that no tile is left half empty.
    pub(super) fn flattened(&self) -> Self {
        let pointwise = self.taps() == 1 && self.sweep.stride == [1; 2] && self.input_size == self.output_size;
        let pixels = self.batch * self.input_size[0] * self.input_size[1];
        let row =
            Shape::new(&[1, 1, pixels, self.depth * self.groups]).ok().and_then(|row| self.input.info.reshaped(&row));
        let mut flat = *self;
        if let Some(row) = row.filter(|_| pointwise && self.sweep.before() == [0; 2]) {
            (flat.input.info, flat.batch, flat.input_size, flat.output_size) = (row, 1, [1, pixels], [1, pixels]);
        }
        flat
    }
}

pub(super) fn lower(problem: &Convolution, tail: Tail, lowering: &mut Lowering) -> Result<(), Error> {
    let (problem, device, tile) = (&problem.flattened(), lowering.device, lowering.variant);
    let loads = InputLoads::of(problem, device);
    let mut launch = LaunchBuilder::new("conv", FILES, suited(tile, device)).with_tail(tail);
    launch.input("input", 0, &problem.input.info).tiled(&tiles::untuned(problem, device));
    let shape = prepare(problem, loads, &mut launch, lowering)?;
    launch.emit(&shape, tiles::grid(problem, tile), tiles::work_group(problem, loads, tile, device), lowering)
}

/// With the shapes baked in, Mesa's compiler for Mali spills, and spends more on addresses than it saves.
pub(super) fn suited(variant: Variant, device: &DeviceInfo) -> Variant {
    if device.target.is_mali() { variant.without(Features::BAKED) } else { variant }
}

/// Packs the weights, and gives a launch all that `arithmetic.cl` and `tile.cl` need.
pub(super) fn prepare(
    problem: &Convolution,
    loads: InputLoads,
    launch: &mut LaunchBuilder,
    lowering: &mut Lowering,
) -> Result<ConvShape, Error> {
    let (device, tile) = (lowering.device, lowering.variant);
    let wide = device.target == Target::Cpu && loads.arithmetic == Arithmetic::Float;
    let packing = Packing::new(problem, loads, tile.columns.into(), if wide { tile.columns.into() } else { 4 })?;
    let packed = lowering.constant(packing.bytes, &mut |buffer| packing.fill(buffer))?;
    let (input, group_width) = (&problem.input.info, problem.outputs / problem.groups);
    let [input_zero, weight_zero] = packing.zero_points();

    launch.memory("packed", packed, Access::Read);
    launch.define("ARITHMETIC", loads.arithmetic as u8).define("WORDS", loads.words);
    launch.flag("TRANSPOSED", problem.transposed).flag("GROUPED", problem.groups > 1);
    launch.flag("RAGGED_GROUPS", problem.groups > 1 && !group_width.is_multiple_of(4));
    launch.flag("WIDE", wide).flag("MALI", device.target.is_mali());
    launch
        .define("UNROLLED", if device.target == Target::OtherGpu && loads.words > 0 { 2 } else { 1 })
        .flag("HALF", tile.has(Features::HALF));
    if tile.has(Features::HALF) {
        launch.requires(Capabilities::FP16);
    }
    if problem.is_quantized() {
        launch.define("rescale", if problem.round_once { "round_once" } else { "round_twice" });
    }
    if loads.arithmetic == Arithmetic::Bytes {
        let best = [Capabilities::ARM_DOT_ACCUMULATE, Capabilities::ARM_DOT, Capabilities::DOT, Capabilities::empty()];
        let dot = best.iter().position(|&dot| device.has(dot)).unwrap_or(3);
        launch.requires(best[dot]).define("DOT", dot);
        launch.flag("UNSIGNED", input.data_type() == DataType::U8).flag("WEIGHT_ZERO", weight_zero != 0);
    }

    let [lowest, highest] = problem.limits();
    Ok(ConvShape {
        columns: packing.columns(),
        group_columns: packing.group_columns,
        group_width,
        tiles: tiles::grid(problem, tile)[1],
        row_tiles: tiles::row_tiles(problem, tile),
        sweep: problem.filter_sweep(),
        bytes: ImageStrides::in_bytes(input),
        depth: problem.depth,
        tap_bytes: loads.steps(problem) * loads.lines() * 4,
        panel_bytes: packing.panel_bytes,
        tables: packing.tables,
        padding: packing.padding,
        vector_bytes: packing.vector_bytes() as u32,
        input_zero,
        weight_zero,
        output_zero: problem.output_quantization().zero_point,
        lowest,
        highest,
    })
}
