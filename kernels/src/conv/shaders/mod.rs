//! The convolutions as shaders. They take the same tiles, shapes and packed weights as the OpenCL kernels.

use bamako_core::{DeviceInfo, Features, Target};

use super::{
    Convolution,
    recipe::{Kernel, Recipe},
};
use crate::source::LaunchBuilder;

/// The header that reads the tables behind the weights in `packed`.
pub(crate) const FINISH: &str = include_str!("finish.glsl");

/// The start of a launch of the recipe's shader.
pub(super) fn builder(recipe: Recipe) -> LaunchBuilder<'static> {
    const TILE: &str = include_str!("tile.glsl");
    let (entry, files): (_, &[&str]) = match recipe.kernel {
        Kernel::General => ("conv", &[FINISH, TILE, include_str!("conv.glsl")]),
        Kernel::Product => ("product", &[FINISH, TILE, include_str!("product.glsl")]),
        Kernel::Shallow => ("shallow", &[FINISH, TILE, include_str!("shallow.glsl")]),
    };
    LaunchBuilder::shader(entry, files, recipe.tile)
}

/// Gives a launch what only a shader needs. Groups of `ragged` widths are stored a channel at a time.
pub(super) fn prepare(
    problem: &Convolution,
    recipe: Recipe,
    is_ragged: bool,
    launch: &mut LaunchBuilder,
    device: &DeviceInfo,
) {
    let lanes = (recipe.words * 4 / problem.input.info.data_type().size()).max(1);
    launch.in_vectors("input", lanes).storing(if is_ragged { 1 } else { 4 });
    launch.unroll("EACH_LINE", "k", recipe.words.max(1)).flag("PREFETCH", device.target == Target::OtherGpu);
    if recipe.kernel == Kernel::Shallow {
        let leading = (usize::from(recipe.tile.rows) - 1) * problem.sweep.stride[1];
        launch.unroll("EACH_LEADING", "i", leading).unroll("EACH_TAP", "tap", problem.window[1]);
    }
}

/// The turns that a work-item's loops take, if it does one of so many `parts` of its sum.
pub(super) fn turns(problem: &Convolution, recipe: Recipe, parts: usize) -> usize {
    // Each loop takes a turn to end, so a run of four or more steps in halves takes two more.
    let steps = recipe.steps(problem).div_ceil(parts);
    let runs = if recipe.tile.has(Features::HALF) { steps.div_ceil(4) } else { 0 };
    problem.taps().saturating_mul(steps + 2 * runs + 3)
}
