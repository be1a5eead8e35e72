//! The launch of a kernel that multiplies pixels by packed weights.

use bamako_core::{
    Capabilities, DataType, DeviceInfo, Features, Shape, Target, Variant, kernel_struct,
    size::{Size, Unsigned},
};

use super::{
    Convolution, FilterSweep,
    finish::{FINISH, Finish, Finishing},
    packing::Packing,
    recipe::{Arithmetic, Kernel, MAX_SHALLOW_DEPTH, Recipe},
    shaders, tiles,
};
use crate::{
    Error,
    lowering::{Access, Lowering, Resource},
    source::{Divisor, LaunchBuilder, Tail, is_gles, is_midgard},
    sweep::ImageStrides,
};

pub(super) const ARITHMETIC: &str = include_str!("arithmetic.cl");

kernel_struct! {
    /// A distance in memory, with the zero that makes it 64 bits wide; see `leap` in `arithmetic.cl`.
    struct Distance {
        bytes: Unsigned,
        zero: u32,
    }
}

kernel_struct! {
    /// The shape of `conv.cl`, `product.cl` and `shallow.cl`.
    pub(super) struct ConvShape {
        /// Output channels as they are packed: in all, and of one group.
        columns: usize,
        group_columns: usize,
        /// The true output channels of a group.
        group_width: usize,
        /// Pixel tiles: in all, and in one row of the output.
        tiles: Size,
        row_tiles: Divisor,
        /// The pixels in a tile of `product.cl`: its rows, or 1 if the whole input has fewer than that.
        tile_pixels: Size,
        /// The separate products that it computes.
        planes: usize,
        sweep: FilterSweep,
        /// The input's width less one.
        last_x: Size,
        /// The input's strides, in bytes.
        bytes: ImageStrides,
        /// From one of a tile's pixels to the next, in the input.
        next_pixel: Distance,
        /// Input channels in a group, and the bytes of words in each of the packed weights' runs.
        depth: usize,
        tap_bytes: usize,
        /// Bytes of the packed weights: a panel's size, where the padding starts, and from one load to the next.
        panel_bytes: usize,
        padding: usize,
        next_vector: Distance,
        input_zero: i32,
        weight_zero: i32,
        input_scales: [f32; MAX_SHALLOW_DEPTH],
        finishing: Finishing,
        /// Always 0; see `ITEM` in `tile.cl`.
        zero: u32,
    }
}

impl Convolution<'_> {
    /// A 1x1 convolution over evenly spaced pixels as one long row, so that no tile is left half empty.
    pub(super) fn flattened(&self) -> Self {
        let (pixels, input) = (self.present.lines() * self.present.output[1], &self.input.info);
        // Pixels are evenly spaced only if no axis but the outermost is shorter than its bound.
        let has_gaps = (0..3).filter(|&axis| input.is_long(axis)).skip(1).any(|axis| !input.size(axis).is_fixed());
        let row =
            Shape::new(&[1, 1, pixels.planned(), self.depth * self.groups]).ok().and_then(|row| input.reshaped(&row));
        row.filter(|_| self.is_pointwise() && !has_gaps).map_or(*self, |row| self.as_row(row, pixels))
    }

    /// Whether it is a 1x1 convolution of a single row.
    pub(super) fn is_one_row_of_pixels(&self) -> bool {
        self.is_pointwise() && self.present.lines() == 1.into()
    }

    fn is_pointwise(&self) -> bool {
        let keeps_pixels = self.input_size == self.output_size && self.sweep.before() == [0; 2];
        self.taps() == 1 && self.sweep.stride == [1; 2] && keeps_pixels
    }
}

/// Emits a convolution as one launch.
pub(super) fn lower(problem: &Convolution, tail: Tail, lowering: &mut Lowering) -> Result<(), Error> {
    let (problem, device) = (&problem.flattened(), lowering.device);
    let recipe = Recipe::new(problem, lowering.variant, device);
    lowering.refuse_quantized_shaders(problem.is_quantized())?;
    let finish = Finish::of(&[*problem], recipe.arithmetic == Arithmetic::Halves, device);
    let packing = Packing::new(problem, recipe, finish)?;
    let packed = lowering.constant(packing.bytes, &mut |buffer| packing.fill(buffer))?;

    let mut launch = builder(recipe, device).with_tail(tail);
    launch.input("input", 0, &problem.input.info).tiled(&tiles::sharing_a_program(problem, recipe, device));
    finish.define(&mut launch);
    let shape = prepare(problem, recipe, &packing, packed, &mut launch, device);
    emit(&launch, &shape, problem, recipe, lowering)
}

/// Emits a launch that has been [prepared](prepare), over the recipe's grid.
pub(super) fn emit(
    launch: &LaunchBuilder,
    shape: &ConvShape,
    problem: &Convolution,
    recipe: Recipe,
    lowering: &mut Lowering,
) -> Result<(), Error> {
    let group = tiles::work_group(problem, recipe, lowering.device);
    lowering.limit_turns(shaders::turns(problem, recipe, group.0[2]))?;
    launch.emit(shape, tiles::grid(problem, recipe), group, lowering)
}

/// The start of a launch of the recipe's kernel.
pub(super) fn builder(recipe: Recipe, device: &DeviceInfo) -> LaunchBuilder<'static> {
    if is_gles(device) {
        return shaders::builder(recipe);
    }
    macro_rules! files {
        ($kernel:literal) => {
            &[FINISH, ARITHMETIC, concat!(include_str!("tile.cl"), include_str!($kernel))]
        };
    }
    let (entry, files): (_, &[&str]) = match recipe.kernel {
        Kernel::General => ("conv", files!("conv.cl")),
        Kernel::Product => ("product", files!("product.cl")),
        Kernel::Shallow => ("shallow", files!("shallow.cl")),
    };
    LaunchBuilder::new(entry, files, suited(recipe.tile, device))
}

/// With the shapes baked in, Mesa's compiler for Mali spills, and spends more on addresses than it saves.
pub(super) fn suited(variant: Variant, device: &DeviceInfo) -> Variant {
    if device.target.is_mali() { variant.without(Features::BAKED) } else { variant }
}

/// Gives a launch the packed weights and all that `arithmetic.cl` and `tile.cl` need, and returns its shape.
pub(super) fn prepare(
    problem: &Convolution,
    recipe: Recipe,
    packing: &Packing,
    packed: Resource,
    launch: &mut LaunchBuilder,
    device: &DeviceInfo,
) -> ConvShape {
    let group_width = problem.outputs / problem.groups;
    let [input_zero, weight_zero] = packing.zero_points();
    launch.memory("packed", packed, Access::Read);
    let recipe = recipe.knowing_weights(problem, weight_zero != 0, device);
    define_arithmetic(problem, recipe, weight_zero != 0, launch, device);
    // The product's groups are its planes, whose results lie one after another rather than side by side.
    let (is_grouped, has_planes) = match recipe.kernel {
        Kernel::Product => (false, problem.groups > 1),
        _ => (problem.groups > 1, false),
    };
    launch.flag("TRANSPOSED", problem.transposed).flag("GROUPED", is_grouped).flag("PLANES", has_planes);
    let is_ragged = is_grouped && !group_width.is_multiple_of(4);
    launch.flag("RAGGED_GROUPS", is_ragged);
    if is_gles(device) {
        shaders::prepare(problem, recipe, is_ragged, launch, device);
    }
    if recipe.kernel == Kernel::Shallow {
        launch.define("FILTER_WIDTH", problem.window[1]).define("STRIDE", problem.sweep.stride[1]);
    }

    let (bytes, tile_pixels) = (ImageStrides::in_bytes(&problem.input.info), tiles::pixels(problem, recipe));
    let whole_tile = Size::fixed(1) - tile_pixels.is_below(usize::from(recipe.tile.rows));
    let next_pixel = bytes.pixel.wrapping_mul(problem.sweep.stride[1] as isize) as u32 as usize;
    ConvShape {
        columns: packing.tables.columns,
        group_columns: packing.group_columns,
        group_width,
        tiles: tiles::grid(problem, recipe)[1],
        // The product has only one row.
        row_tiles: Divisor::new(if recipe.kernel == Kernel::Product {
            1.into()
        } else {
            tiles::row_tiles(problem, recipe)
        }),
        tile_pixels,
        planes: problem.groups,
        sweep: problem.filter_sweep(),
        last_x: problem.present.input[1].at_least(1) - 1,
        next_pixel: Distance { bytes: Unsigned(whole_tile * next_pixel), zero: 0 },
        bytes,
        depth: problem.depth,
        tap_bytes: packing.run_lines * 4,
        panel_bytes: packing.panel_bytes,
        padding: packing.padding,
        next_vector: Distance { bytes: Unsigned(packing.vector_bytes().into()), zero: 0 },
        input_zero,
        weight_zero,
        input_scales: packing.input_scales,
        finishing: packing.tables.argument(problem),
        zero: 0,
    }
}

fn define_arithmetic(
    problem: &Convolution,
    recipe: Recipe,
    has_weight_zero: bool,
    launch: &mut LaunchBuilder,
    device: &DeviceInfo,
) {
    let (tile, is_other_gpu) = (recipe.tile, device.target == Target::OtherGpu);
    launch.define("ARITHMETIC", recipe.arithmetic as u8).define("WORDS", recipe.words).flag("WIDE", recipe.width > 4);
    launch.flag("PAIRED", recipe.packed_columns > tile.columns.into());
    launch.flag("MALI", device.target.is_mali()).flag("LEAN", recipe.kernel == Kernel::Product);
    launch.define("UNROLLED", if is_other_gpu && recipe.words > 0 { 2 } else { 1 });
    launch.flag("HALF", tile.has(Features::HALF)).flag("HALF_SUMS", recipe.has_half_sums());
    if tile.has(Features::HALF) {
        launch.requires(Capabilities::FP16).define("RUN_BYTES", recipe.run_products() * 2);
        launch.flag("MIDGARD", is_midgard(device));
    }
    if recipe.arithmetic == Arithmetic::Bytes {
        let best = [Capabilities::ARM_DOT_ACCUMULATE, Capabilities::ARM_DOT, Capabilities::DOT, Capabilities::empty()];
        let dot = best.iter().position(|&dot| device.has(dot) && !recipe.float_sums).unwrap_or(3);
        launch.requires(best[dot]).define("DOT", dot).flag("FLOAT_SUMS", recipe.float_sums);
        launch.flag("UNSIGNED", problem.input.info.data_type() == DataType::U8).flag("WEIGHT_ZERO", has_weight_zero);
    }
}
