use bamako_core::{Capabilities, Choice, DataType, DeviceInfo, Features, Shape, Slot, Target, Variant};

use super::{
    Convolution,
    packing::{Arithmetic, Packing, Reading},
    tiles,
};
use crate::{
    Emitter, Error,
    source::{Launch, Tail, byte_offset},
};

const FILES: &[&str] = &[include_str!("arithmetic.cl"), concat!(include_str!("tile.cl"), include_str!("conv.cl"))];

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

pub(super) fn lower(
    problem: &Convolution,
    tail: Tail,
    device: &DeviceInfo,
    choice: &Choice,
    emitter: &mut dyn Emitter,
) -> Result<(), Error> {
    let (problem, tile) = (&problem.flattened(), choice.variant);
    let (input, reading) = (&problem.input.info, Reading::of(problem, device));
    let mut launch = Launch::new("conv", FILES, tail, &suited(choice, device));
    match reading.words {
        0 => launch.input("input", 0, input),
        _ => launch.buffer(Slot(0), byte_offset(input)),
    };
    prepare(problem, reading, tile, device, launch.tiled(&tiles::untuned(problem, device)), emitter)?;
    launch.emit(tiles::grid(problem, tile), tiles::work_group(problem, reading, tile, device), emitter)
}

/// With the shapes baked in, Mesa's compiler for Mali spills, and spends more on addresses than it saves.
pub(super) fn suited(choice: &Choice, device: &DeviceInfo) -> Choice {
    let mut choice = *choice;
    if device.target.is_mali() {
        choice.variant = choice.variant.without(Features::BAKED);
    }
    choice
}

/// Packs the weights, and gives a launch all that `arithmetic.cl` and `tile.cl` need.
pub(super) fn prepare(
    problem: &Convolution,
    reading: Reading,
    tile: Variant,
    device: &DeviceInfo,
    launch: &mut Launch,
    emitter: &mut dyn Emitter,
) -> Result<(), Error> {
    let wide = device.target == Target::Cpu && reading.arithmetic == Arithmetic::Float;
    let packing = Packing::new(problem, reading, tile.columns.into(), if wide { tile.columns.into() } else { 4 })?;
    let packed = emitter.constant(packing.bytes, &mut |buffer| packing.fill(buffer));
    let (input, group_width) = (&problem.input.info, problem.outputs / problem.groups);
    let [input_zero, weight_zero] = packing.zero_points();

    launch.buffer(packed, 0).define("ARITHMETIC", reading.arithmetic as u8).define("WORDS", reading.words);
    launch.flag("TRANSPOSED", problem.transposed).flag("GROUPED", problem.groups > 1);
    launch.flag("RAGGED_GROUPS", problem.groups > 1 && !group_width.is_multiple_of(4));
    launch.flag("WIDE", wide).flag("MALI", device.target.is_mali());
    launch
        .define("UNROLLED", if device.target == Target::OtherGpu && reading.words > 0 { 2 } else { 1 })
        .flag("HALF", tile.has(Features::HALF));
    if tile.has(Features::HALF) {
        launch.requires(Capabilities::FP16);
    }
    if problem.is_quantized() {
        launch.define("rescale", if problem.round_once { "round_once" } else { "round_twice" });
    }
    if reading.arithmetic == Arithmetic::Bytes {
        let best = [Capabilities::ARM_DOT_ACCUMULATE, Capabilities::ARM_DOT, Capabilities::DOT, Capabilities::empty()];
        let dot = best.iter().position(|&dot| device.has(dot)).unwrap_or(3);
        launch.requires(best[dot]).define("DOT", dot);
        launch.flag("UNSIGNED", input.data_type() == DataType::U8).flag("WEIGHT_ZERO", weight_zero != 0);
    }
    if tile.has(Features::SPLIT) {
        launch.share(2, usize::from(tile.rows) * usize::from(tile.columns) * 4);
    }

    let (sweep, shape) = (&problem.sweep, &mut launch.shape);
    let bytes = |axis: usize| input.strides()[axis].wrapping_mul(input.data_type().size() as isize);
    shape.sizes([packing.columns(), packing.group_columns, group_width]);
    shape.sizes([tiles::grid(problem, tile)[1], tiles::row_tiles(problem, tile)]);
    let pairs = [problem.output_size, problem.input_size, problem.window, sweep.stride, sweep.dilation, sweep.before()];
    shape.sizes(pairs.into_iter().flatten()).strides(&[bytes(0), bytes(1), bytes(2), bytes(3)]);
    shape.sizes([
        problem.depth,
        reading.steps(problem) * reading.lines() * 4,
        packing.panel_bytes,
        packing.tables,
        packing.padding,
        packing.vector_bytes(),
    ]);
    shape.ints([input_zero, weight_zero, problem.output_quantization().zero_point]).ints(problem.limits());
    Ok(())
}
