//! Which tiles a device is offered, which one it gets untuned, and their grids.

use bamako_core::{Capabilities, DataType, DeviceInfo, Features, Target, Variant, WorkGroup, size::Size};

use super::{
    Convolution,
    finish::Rounding,
    recipe::{Arithmetic, Kernel, Recipe, unpacks_bytes},
    shaders,
};
use crate::{
    Variants,
    source::{is_gles, is_midgard, planned, shader::MAX_TURNS},
};

const fn tile(rows: u8, columns: u8) -> Variant {
    Variant::tile(rows, columns)
}

const fn split(rows: u8, columns: u8) -> Variant {
    tile(rows, columns).with(Features::SPLIT)
}

const fn halves(tile: Variant) -> Variant {
    tile.with(Features::HALF).with(Features::HALF_SUMS)
}

/// The tiles of one kernel on one kind of device, as pixels by channels.
pub(super) struct Tiles {
    /// Untuned: for a layer that fills the device, for one that does not, and for a single pixel.
    pub untuned: [Variant; 3],
    /// Untuned, for a layer that fills the device several times over. Its program is its own, so that the others' is
    /// quick to build.
    pub largest: Option<Variant>,
    /// For the tuner, the most promising first. On a GPU each is also offered split.
    pub others: &'static [Variant],
}

// Every tile for a Mali fits its 64 registers; `board-tests` checks that with Mesa's compiler. The untuned ones are
// those that the cost model ranks first.
const MALI: Tiles = Tiles {
    untuned: [tile(2, 8), split(2, 8), split(1, 4)],
    largest: None,
    others: &[tile(2, 8), tile(3, 4), tile(2, 4), tile(1, 8), tile(1, 4)],
};

const MALI_PRODUCT: Tiles = Tiles {
    untuned: [tile(4, 8), split(4, 8), split(1, 8)],
    others: &[tile(4, 8), tile(2, 8), tile(4, 4), tile(3, 4), tile(2, 4), tile(1, 8), tile(1, 4)],
    ..MALI
};

/// Requantizing takes the registers of a fourth pixel.
const MALI_PRODUCT_BYTES: Tiles = Tiles {
    untuned: [tile(3, 8), split(3, 8), split(1, 8)],
    others: &[tile(3, 8), tile(2, 8), tile(4, 4), tile(3, 4), tile(2, 4), tile(1, 8), tile(1, 4)],
    ..MALI
};

const MALI_HALVES: Tiles = Tiles {
    untuned: [halves(tile(3, 8)), halves(split(2, 8)), halves(split(1, 8))],
    others: &[halves(tile(3, 8)), halves(tile(2, 8)), tile(2, 8), tile(2, 4), tile(1, 8), tile(1, 4)],
    ..MALI
};

const MALI_PRODUCT_HALVES: Tiles = Tiles {
    untuned: [halves(tile(4, 8)), halves(split(4, 8)), halves(split(1, 8))],
    others: &[halves(tile(4, 8)), halves(tile(2, 8)), tile(2, 8), tile(2, 4), tile(1, 8), tile(1, 4)],
    ..MALI
};

const MALI_SHALLOW: Tiles =
    Tiles { untuned: [tile(4, 8); 3], others: &[tile(2, 8), tile(3, 4), tile(2, 4), tile(1, 8), tile(1, 4)], ..MALI };

const SMALL_MALI_SHALLOW: Tiles = Tiles { untuned: [tile(2, 8); 3], ..MALI_SHALLOW };

const MALI_SHALLOW_HALVES: Tiles =
    Tiles { untuned: [halves(tile(3, 16)); 3], others: &[halves(tile(4, 8)), tile(4, 8), tile(2, 8)], ..MALI };

/// For bytes or halves that are multiplied as floats, each of which takes a register, and for bytes that are rescaled
/// in 64 bits.
const SMALL_MALI_PRODUCT: Tiles = Tiles {
    untuned: [tile(4, 4), split(4, 4), split(1, 4)],
    others: &[tile(4, 4), tile(2, 4), tile(1, 8), tile(1, 4)],
    ..MALI
};

/// Where registers are short: for unpacked bytes, and for the extra counters of groups and transposition.
const SMALL_MALI: Tiles =
    Tiles { untuned: [tile(2, 4), split(2, 4), split(1, 4)], others: &[tile(2, 4), tile(1, 8), tile(1, 4)], ..MALI };

/// Midgard has 16 vector registers, and Mesa's allocator can fail on a kernel that spills much. These leave room for
/// a tail.
const MIDGARD: Tiles = Tiles { others: &[tile(2, 4), tile(1, 4)], ..SMALL_MALI };

const OTHER_GPU: Tiles = Tiles {
    untuned: [tile(4, 8), split(4, 4), split(1, 4)],
    largest: Some(tile(8, 8)),
    others: &[tile(7, 4), tile(4, 4), tile(2, 4), tile(4, 8), tile(1, 4), tile(8, 4), tile(7, 8), tile(8, 8)],
};

const CPU: Tiles = Tiles {
    untuned: [tile(4, 16), tile(4, 16), tile(1, 16)],
    largest: None,
    others: &[tile(7, 16), tile(6, 16), tile(4, 16), tile(8, 8), tile(7, 8), tile(4, 8), tile(1, 16)],
};

/// Behind a depthwise filter, which each channel tile repeats.
pub(super) fn separable(device: &DeviceInfo) -> &'static [Variant] {
    match device.target {
        Target::Cpu => &const { [tile(4, 16)] },
        Target::OtherGpu => &const { [split(2, 8), split(1, 16), split(2, 16), split(4, 8)] },
        _ if is_midgard(device) => &const { [tile(1, 4), split(1, 4)] },
        _ => &const { [tile(1, 8), split(1, 8)] },
    }
}

/// The tiles for one layer.
pub(super) struct Offer {
    tiles: &'static Tiles,
    /// What each of them gets besides.
    features: Features,
}

impl Offer {
    /// `stored` is the type of the layer's output. A layer of few channels may multiply halves if it stores them.
    pub fn new(problem: &Convolution, stored: DataType, device: &DeviceInfo) -> Self {
        let recipe = Recipe::new(problem, tile(1, 4), device);
        let stores_halves = recipe.kernel == Kernel::Shallow && stored == DataType::F16 && !is_gles(device);
        let in_halves = device.has(Capabilities::FP16) && (recipe.arithmetic == Arithmetic::Halves || stores_halves);
        Self::for_recipe(problem, recipe, in_halves, device)
    }

    /// The same for any tile of `recipe`'s kernel and arithmetic, whose products may be `in_halves`.
    pub fn for_recipe(problem: &Convolution, recipe: Recipe, in_halves: bool, device: &DeviceInfo) -> Self {
        let is_unpacked = problem.is_quantized() && unpacks_bytes(device);
        let widens_halves = recipe.arithmetic == Arithmetic::Halves && !in_halves;
        let rescales_in_integers =
            || problem.is_quantized() && Rounding::quickest(&[*problem], device) != Rounding::TwiceInFloats;
        let tiles = match (device.target, recipe.kernel) {
            (Target::Cpu, _) => &CPU,
            (Target::OtherGpu, _) => &OTHER_GPU,
            _ if is_midgard(device) => &MIDGARD,
            (_, Kernel::Shallow) if in_halves => &MALI_SHALLOW_HALVES,
            (_, Kernel::Shallow) if problem.is_quantized() => &SMALL_MALI_SHALLOW,
            (_, Kernel::Shallow) => &MALI_SHALLOW,
            (_, Kernel::Product) if recipe.float_sums || widens_halves => &SMALL_MALI_PRODUCT,
            (_, Kernel::General) if problem.groups > 1 || problem.transposed => &SMALL_MALI,
            _ if is_unpacked => &SMALL_MALI,
            (_, Kernel::Product) if in_halves => &MALI_PRODUCT_HALVES,
            (_, Kernel::General) if in_halves => &MALI_HALVES,
            (_, Kernel::Product) if rescales_in_integers() => &SMALL_MALI_PRODUCT,
            (_, Kernel::Product) if problem.is_quantized() => &MALI_PRODUCT_BYTES,
            (_, Kernel::Product) => &MALI_PRODUCT,
            (_, Kernel::General) => &MALI,
        };
        // The shallow kernel multiplies halves only in the tiles that say so.
        Self {
            tiles,
            features: if in_halves && recipe.kernel != Kernel::Shallow { Features::HALF } else { Features::empty() },
        }
    }

    pub fn untuned(&self) -> [Variant; 3] {
        self.tiles.untuned.map(|tile| tile.with(self.features))
    }

    /// The untuned tile for a launch with plenty of work, and `items` work-items for each tile.
    pub fn unsplit(&self, items: impl Fn(Variant) -> usize, device: &DeviceInfo) -> Variant {
        let largest = self.tiles.largest.map(|tile| tile.with(self.features));
        largest.filter(|&tile| items(tile) >= 2 * device.saturating_items()).unwrap_or(self.untuned()[0])
    }

    pub fn others(&self) -> impl Iterator<Item = Variant> {
        self.tiles.others.iter().map(|tile| tile.with(self.features))
    }
}

/// The untuned tiles that a recipe's program holds too, so that a new input size needs no compile.
pub(super) fn sharing_a_program(problem: &Convolution, recipe: Recipe, device: &DeviceInfo) -> [Variant; 3] {
    let stored = if recipe.has_half_sums() { DataType::F16 } else { DataType::F32 };
    usable(problem, Offer::new(problem, stored, device).untuned(), device)
}

/// The untuned tiles without those that no input size can call for, since their program builds sooner without.
fn usable(problem: &Convolution, [large, small, single]: [Variant; 3], device: &DeviceInfo) -> [Variant; 3] {
    let recipe = Recipe::new(problem, tile(1, 4), device);
    match (recipe.steps(problem), problem.taps()) {
        _ if recipe.kernel == Kernel::Shallow => [large; 3],
        (..4, _) => [large; 3],
        (_, 1) => [large, small, single],
        _ => [large, small, small],
    }
}

/// A large GPU hides the loads of a long sum only with this many times as many work-items as otherwise fill it.
const LONG_SUM_PARTS: usize = 4;

fn is_long_sum(steps: usize, device: &DeviceInfo) -> bool {
    device.target == Target::OtherGpu && steps >= 128
}

/// The parts into which a sum must be split, since a shader's loops may not take any number of turns.
fn fewest_parts(problem: &Convolution, recipe: Recipe, device: &DeviceInfo) -> usize {
    let is_enough = |&parts: &usize| !is_gles(device) || shaders::turns(problem, recipe, parts) <= MAX_TURNS;
    let most = device.group_limits.items.ilog2();
    (0..most).map(|bits| 1 << bits).find(is_enough).unwrap_or(1 << most)
}

/// The variants of one launch, the untuned one first.
pub(super) fn offered(problem: &Convolution, stored: DataType, device: &DeviceInfo) -> Variants {
    let problem = &problem.flattened();
    let offer = Offer::new(problem, stored, device);
    let [large, small, single] = usable(problem, offer.untuned(), device);
    let items = |tile: Variant| items(problem, Recipe::new(problem, tile, device));
    let steps = Recipe::new(problem, tile(1, 4), device).steps(problem);
    let waves = if is_long_sum(steps * problem.taps(), device) { LONG_SUM_PARTS } else { 1 };
    let first = match problem.output_size[1] {
        1 => single,
        _ if fewest_parts(problem, Recipe::new(problem, large, device), device) > 1 => small,
        _ if items(large) >= waves * device.saturating_items() => offer.unsplit(items, device),
        _ => small,
    };
    let can_split = device.target != Target::Cpu && steps > 1;
    let mut variants: Variants = [first].into_iter().collect();
    for whole in offer.others().filter(|tile| usize::from(tile.rows) < 2 * problem.output_size[1]) {
        // Split, a layer of few channels would go to the general kernel, for which its tiles are too large.
        let is_shallow = Recipe::new(problem, whole, device).kernel == Kernel::Shallow;
        // The general kernel has no registers to split a Mali's largest tiles of halves.
        let is_largest = whole == halves(tile(3, 8)) || whole == tile(2, 8).with(Features::HALF);
        let is_full = is_largest && Recipe::new(problem, whole, device).kernel == Kernel::General;
        let is_starved = can_split && !is_shallow && !is_full && items(whole) < 4 * device.saturating_items();
        let forms = [is_starved.then_some(whole.with(Features::SPLIT)), Some(whole)];
        variants.extend(forms.into_iter().flatten().filter(|&variant| variant != first));
    }
    variants
}

/// The pixels that a tile holds.
pub(super) fn pixels(problem: &Convolution, recipe: Recipe) -> Size {
    let rows = usize::from(recipe.tile.rows);
    match recipe.kernel {
        Kernel::Product if rows > 1 => Size::fixed(rows) - problem.present.output[1].is_below(rows) * (rows - 1),
        _ => rows.into(),
    }
}

/// The tiles in one row of the output. A transposed convolution's tile holds pixels that are a stride apart.
pub(super) fn row_tiles(problem: &Convolution, recipe: Recipe) -> Size {
    let width = problem.present.output[1];
    let phases = if problem.transposed { width.at_most(problem.sweep.stride[1]) } else { 1.into() };
    phases * width.div_ceil(phases).div_ceil(pixels(problem, recipe))
}

pub(super) fn grid(problem: &Convolution, recipe: Recipe) -> [Size; 3] {
    let across = (problem.outputs / problem.groups).div_ceil(recipe.tile.columns.into());
    let down = problem.present.lines() * row_tiles(problem, recipe);
    match recipe.kernel {
        Kernel::Product => [across.into(), down, problem.groups.into()],
        _ => [(across * problem.groups).into(), down, 1.into()],
    }
}

/// The work-items of the grid at the bounds.
pub(super) fn items(problem: &Convolution, recipe: Recipe) -> usize {
    WorkGroup(planned(&grid(problem, recipe))).items()
}

/// A matrix-vector product leaves most of a large GPU idle, and takes as long as one item's chain of loads. So its
/// work-groups may have this many items.
const VECTOR_GROUP: usize = 512;

/// Neighbours in a group share their pixels along x and their weights along y.
pub(super) fn work_group(problem: &Convolution, recipe: Recipe, device: &DeviceInfo) -> WorkGroup {
    let (grid, steps) = (planned(&grid(problem, recipe)), recipe.steps(problem));
    let budget = device.default_group_items();
    let widest = if device.target == Target::Cpu { 1 } else { 8 };
    if !recipe.tile.has(Features::SPLIT) {
        return device.snug_work_group(grid, budget, widest);
    }
    let wanted = (2 * device.saturating_items()).div_ceil(grid[0].saturating_mul(grid[1]).max(1));
    let wanted = if is_long_sum(steps * problem.taps(), device) { wanted.max(LONG_SUM_PARTS) } else { wanted };
    let is_vector = device.target == Target::OtherGpu && recipe.tile.rows == 1 && grid[1] == 1;
    let most = if is_vector {
        (VECTOR_GROUP.min(device.group_limits.items) / 4).min(device.group_limits.extents[2])
    } else {
        budget / 4
    };
    let parts = 1 << wanted.min(steps / 2).min(most).max(fewest_parts(problem, recipe, device)).ilog2();
    let [x, y, _] = device.snug_work_group(grid, (budget / parts).max(budget.min(4)), widest).0;
    WorkGroup([x, y, parts])
}
