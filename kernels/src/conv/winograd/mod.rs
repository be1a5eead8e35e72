//! Winograd's convolution, for a 3x3 filter at stride 1.
//!
//! The output is cut into tiles of 2x2 or 4x4 pixels, each of which depends on 4x4 or 6x6 pixels of the input. Seen as
//! polynomials and evaluated at 4 or 6 points along each axis, tile and filter multiply point by point: 16 or 36
//! products in place of 36 or 144. Summed over the input's channels, each point is one matrix product, or *plane*.
//!
//! ```text
//! image ──winograd_input──> planes ──product──> products ──winograd_output──> tail
//!                  (plane, tile, channel)   (plane, tile, channel)
//! ```
//!
//! The filter is transformed while compiling, and grows 1.8 or 4 times. In halves, both operands are scaled by powers
//! of two, so that nothing in scratch can be larger than the largest input. The larger tile's output transform
//! magnifies rounding errors about sevenfold, which is too much for sums in halves. There it is 2 pixels high.
//!
//! On a small image, reading those larger weights takes longer than the products do. A tile of 1x2 pixels is
//! transformed only across, and its three rows make the sums three times as deep. That leaves 12 products in place of
//! 18, and the filter grows by a third.

mod cost;
mod weights;

use bamako_core::{Capabilities, DataType, DeviceInfo, Features, TensorInfo, Variant, kernel_struct, size::Size};

use super::{
    Convolution,
    finish::Finish,
    launch,
    packing::Packing,
    recipe::{Arithmetic, Kernel, Recipe},
    tiles::{self, Offer},
};
use crate::{
    Error, Expression, Sweep, Variants,
    elementwise::Class,
    lowering::{Access, Declaration, Lowering, Resource},
    source::{Divisor, LaunchBuilder, Tail, is_aligned, is_gles, is_midgard, planned},
    sweep::ImageStrides,
};

/// The feature for each size of output tile.
const SIZES: [(Features, [usize; 2]); 3] =
    [(Features::WINOGRAD_4, [4, 4]), (Features::WINOGRAD_2, [2, 2]), (Features::WINOGRAD_ROWS, [1, 2])];

/// The products' tiles that the tuner is offered with each size, besides the untuned one.
const OTHER_TILES: usize = 2;

kernel_struct! {
    /// The shape of both kernels in `transforms.cl` and `transforms.glsl`. The image is the input for one, and the output for the other.
    struct TransformShape {
        channels: usize,
        height: Size,
        width: Size,
        /// Tiles: in all, and along each axis of one image.
        tiles: Size,
        tiles_down: Divisor,
        tiles_across: Divisor,
        /// In scratch, from one tile to the next and from one plane to the next.
        tile_bytes: usize,
        plane_bytes: Size,
        /// The input's padding, its strides in bytes, and what it is multiplied by.
        top: usize,
        left: usize,
        bytes: ImageStrides,
        input_scale: f32,
    }
}

/// A convolution, cut into tiles of one size.
pub(super) struct Winograd<'a> {
    problem: &'a Convolution<'a>,
    /// The height and width of an output tile.
    pub outputs: [usize; 2],
    /// Whether the products are formed in halves.
    in_halves: bool,
    /// The type of the scratch and the weights.
    stored: DataType,
    /// The channels that a work-item transforms.
    lanes: usize,
    /// Tiles down and across one image.
    tiles: [Size; 2],
    /// The transformed input, as (plane, 1, tile, channel). A run packs its planes by the tiles that are present.
    planes: TensorInfo,
}

impl<'a> Winograd<'a> {
    /// The convolution as `variant` computes it, if that is this way.
    pub fn chosen(problem: &'a Convolution<'a>, variant: Variant, device: &DeviceInfo) -> Option<Self> {
        SIZES.iter().find(|&&(feature, _)| variant.has(feature)).and_then(|&(_, size)| Self::new(problem, size, device))
    }

    fn new(problem: &'a Convolution<'a>, [height, width]: [usize; 2], device: &DeviceInfo) -> Option<Self> {
        let (sweep, stored) = (&problem.sweep, problem.input.info.data_type());
        let is_plain = problem.groups == 1 && !problem.transposed && sweep.stride == [1; 2] && sweep.dilation == [1; 2];
        // A step of the product is 16 bytes.
        let fills_steps = problem.depth > 0 && (problem.depth * stored.size()).is_multiple_of(16);
        if !(is_plain
            && fills_steps
            && problem.window == [3; 2]
            && stored.is_float()
            && problem.input.info.elements() > 0)
        {
            return None;
        }
        let in_halves = stored == DataType::F16 && device.has(Capabilities::FP16);
        // A shader stores whole words, so each work-item transforms two channels of halves.
        let lanes = if is_gles(device) { 4 / stored.size() } else { 1 };
        let is_short_of_registers = lanes > 1 && is_midgard(device);
        let outputs = [if in_halves || is_short_of_registers { height.min(2) } else { height }, width];
        let tiles = [0, 1].map(|axis| problem.present.output[axis].div_ceil(outputs[axis]));
        let [planes_down, rows] = if height == 1 { [1, 3] } else { [outputs[0] + 2, 1] };
        let shape = [
            planes_down * (width + 2),
            1,
            (problem.present.batch * tiles[0] * tiles[1]).planned(),
            rows * problem.depth,
        ];
        Some(Self { problem, outputs, in_halves, stored, lanes, tiles, planes: TensorInfo::new(&shape, stored).ok()? })
    }

    fn plane_count(&self) -> usize {
        self.planes.shape()[0]
    }

    fn tile_count(&self) -> usize {
        self.planes.shape()[2]
    }

    fn present_tiles(&self) -> Size {
        self.problem.present.batch * self.tiles[0] * self.tiles[1]
    }

    /// The length of the products' sums.
    fn depth(&self) -> usize {
        self.planes.shape()[3]
    }

    /// One over the most by which the input transform can enlarge a value, rounded to a power of two.
    fn input_scale(&self) -> f32 {
        match self.outputs {
            [1, _] => 1.0 / 2.0,
            [2, 2] => 1.0 / 4.0,
            [2, _] => 1.0 / 16.0,
            _ => 1.0 / 32.0,
        }
    }

    /// The planes' products, as a 1x1 convolution with a group for each. The input's batch stride reaches its planes.
    fn products(&self) -> Convolution<'a> {
        let mut products = self.problem.as_row(self.planes, self.present_tiles());
        (products.sweep, products.window) = (Sweep::default(), [1; 2]);
        products.depth = self.depth();
        (products.groups, products.outputs) = (self.plane_count(), self.plane_count() * self.problem.outputs);
        products
    }

    pub fn recipe(&self, tile: Variant, device: &DeviceInfo) -> Recipe {
        let arithmetic = if self.stored == DataType::F16 { Arithmetic::Halves } else { Arithmetic::Float };
        Recipe::with(&self.products(), tile, Kernel::Product, arithmetic, 4, device)
    }

    /// The planes' results, as (plane and tile, channel). Whole vectors of channels keep the stores aligned.
    fn results(&self) -> Result<TensorInfo, Error> {
        let shape = [self.plane_count() * self.tile_count(), self.problem.outputs.next_multiple_of(4)];
        Ok(TensorInfo::new(&shape, self.stored)?)
    }

    /// The products' tiles, the untuned one first. There are none if a buffer would be too large for the device.
    fn offered(&self, device: &DeviceInfo) -> impl Iterator<Item = Variant> + use<> {
        let products = self.products();
        let offer = Offer::for_recipe(&products, self.recipe(Variant::tile(1, 4), device), self.in_halves, device);
        let items = |tile| tiles::items(&products, self.recipe(tile, device));
        let first = offer.unsplit(items, device);
        let size = |tile: &Variant| core::cmp::Reverse(tile.rows * tile.columns);
        let mut others: Variants = offer.others().filter(|&tile| tile != first).collect();
        others.sort_unstable_by_key(|tile| (size(tile), *tile));

        let weights = Packing::new(&products, self.recipe(first, device), Finish::Nothing).map(|packing| packing.bytes);
        let sizes = [Ok(self.planes.packed_bytes()), self.results().map(|info| info.packed_bytes()), weights];
        let fits = sizes.iter().all(|bytes| bytes.is_ok_and(|bytes| bytes <= device.max_allocation / 2));
        [first].into_iter().chain(others.into_iter().take(OTHER_TILES)).filter(move |_| fits)
    }

    pub fn lower(&self, tail: Tail, lowering: &mut Lowering) -> Result<(), Error> {
        let results = self.results()?;
        let planes = lowering.declare(Declaration::Scratch { bytes: self.planes.packed_bytes() })?;
        let products = lowering.declare(Declaration::Scratch { bytes: results.packed_bytes() })?;
        self.transform_input(planes, lowering)?;
        self.multiply(planes, (products, results), lowering)?;
        self.transform_output((products, results), tail, lowering)
    }

    fn transform_input(&self, planes: Resource, lowering: &mut Lowering) -> Result<(), Error> {
        let (input, mut launch) = (&self.problem.input.info, transform("winograd_input", lowering));
        launch.input("input", 0, input).bytes("planes", (planes, self.planes), Access::Write);
        launch.flag("INPUT_TRANSFORM", true);
        if is_gles(lowering.device) {
            let adjacent = if is_aligned(input, 3, self.lanes) { self.lanes } else { 1 };
            launch.in_vectors("input", adjacent).in_vectors("planes", self.lanes).define("ADJACENT", adjacent);
        } else {
            launch.define("write_plane", format_args!("write_{}", self.stored.name()));
        }
        self.emit_transform(launch, self.problem.present.input, [self.problem.depth, self.depth()], lowering)
    }

    fn multiply(
        &self,
        planes: Resource,
        results: (Resource, TensorInfo),
        lowering: &mut Lowering,
    ) -> Result<(), Error> {
        let (products, device) = (&self.products(), lowering.device);
        let recipe = self.recipe(lowering.variant, device);
        let packing = Packing::new(products, recipe, Finish::Nothing)?;
        let packed = lowering.constant(packing.bytes, &mut |buffer| self.pack(&packing, buffer))?;

        let unchanged = Expression::identity(self.stored.into());
        let tail = Tail::over(unchanged, Class::Float, [results].into_iter(), &[0], &[1])?;
        let mut launch = launch::builder(recipe, device).with_tail(tail);
        launch.tensor("input", planes, &self.planes).tiled(&[]);
        Finish::Nothing.define(&mut launch);
        let shape = launch::prepare(products, recipe, &packing, packed, &mut launch, device);
        launch::emit(&launch, &shape, products, recipe, lowering)
    }

    fn transform_output(
        &self,
        (products, results): (Resource, TensorInfo),
        tail: Tail,
        lowering: &mut Lowering,
    ) -> Result<(), Error> {
        let tables = lowering.constant(8 * self.problem.outputs, &mut |buffer| self.write_tables(buffer))?;
        let mut launch = transform("winograd_output", lowering).with_tail(tail);
        launch.tensor("products", products, &results).memory("tables", tables, Access::Read);
        launch.flag("INPUT_TRANSFORM", false).in_vectors("products", self.lanes).in_vectors("tables", 2);
        launch.storing(self.lanes);
        self.emit_transform(launch, self.problem.present.output, [self.problem.outputs, results.shape()[1]], lowering)
    }

    /// For an image of this size and so many `channels`, which take `room` values for each tile in scratch.
    fn emit_transform(
        &self,
        mut launch: LaunchBuilder,
        [height, width]: [Size; 2],
        [channels, room]: [usize; 2],
        lowering: &mut Lowering,
    ) -> Result<(), Error> {
        let shape = TransformShape {
            channels,
            height,
            width,
            tiles: self.present_tiles(),
            tiles_down: Divisor::new(self.tiles[0]),
            tiles_across: Divisor::new(self.tiles[1]),
            tile_bytes: room * self.stored.size(),
            plane_bytes: self.present_tiles() * (room * self.stored.size()),
            top: self.problem.sweep.padding.top,
            left: self.problem.sweep.padding.left,
            bytes: ImageStrides::in_bytes(&self.problem.input.info),
            input_scale: self.input_scale(),
        };
        launch.define("HEIGHT", self.outputs[0]).define("WIDTH", self.outputs[1]);
        launch.define("PLANE_VALUE_BYTES", self.stored.size());
        let (grid, device) = ([channels.div_ceil(self.lanes).into(), shape.tiles, 1.into()], lowering.device);
        if is_gles(device) {
            let [down, across] = self.outputs;
            launch.define("LANES", self.lanes).unroll("EACH_INPUT_ROW", "y", down + 2);
            launch.unroll("EACH_INPUT_COLUMN", "x", across + 2).unroll("EACH_OUTPUT_ROW", "y", down);
            launch.unroll("EACH_OUTPUT_COLUMN", "x", across);
        }
        let group = device.snug_work_group(planned(&grid), device.default_group_items(), usize::MAX);
        launch.emit(&shape, grid, group, lowering)
    }
}

/// The start of a launch of one of the two transforms.
fn transform(entry: &'static str, lowering: &Lowering) -> LaunchBuilder<'static> {
    match is_gles(lowering.device) {
        true => LaunchBuilder::shader(entry, &[include_str!("transforms.glsl")], lowering.variant),
        false => LaunchBuilder::new(entry, &[include_str!("transforms.cl")], lowering.variant),
    }
}

/// Adds Winograd's variants to those of one launch. One goes first if it should be quicker, and the rest come early
/// enough for a rapid search.
pub(super) fn add_variants(problem: &Convolution, device: &DeviceInfo, direct: &mut Variants) {
    let Some(direct_clocks) = direct.first().map(|&tile| cost::direct(problem, tile, device)) else { return };
    let (mut least, mut place) = (direct_clocks, 1);
    for (feature, size) in SIZES {
        let Some(winograd) = Winograd::new(problem, size, device) else { continue };
        let Some(clocks) = winograd.offered(device).next().map(|tile| cost::winograd(&winograd, tile, device)) else {
            continue;
        };
        for (index, tile) in winograd.offered(device).enumerate() {
            let at = match index {
                0 if clocks < least => 0,
                _ if clocks > cost::HOPELESS * direct_clocks => direct.len(),
                _ => place.min(direct.len()),
            };
            least = least.min(clocks);
            place += 1;
            let _ = direct.insert(at, tile.with(feature));
        }
    }
}
