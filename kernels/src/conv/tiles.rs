//! Which tiles a device is offered, and which one it gets untuned.

use bamako_core::{Capabilities, DeviceInfo, Features, Target, Variant, WorkGroup};

use super::{
    Convolution,
    packing::{Arithmetic, InputLoads, unpacks_bytes},
};
use crate::Variants;

const fn split(rows: u8, columns: u8) -> Variant {
    Variant::tile(rows, columns).with(Features::SPLIT)
}

/// A kind of device's tiles, as (pixels, channels).
struct Tiles {
    /// Untuned: for a layer that fills the device, for one that does not, and for a single pixel.
    untuned: [Variant; 3],
    /// For the tuner, the most promising first. On a GPU each is also offered split.
    others: &'static [(u8, u8)],
    /// Behind a depthwise filter, which each channel tile repeats.
    separable: &'static [Variant],
}

/// Every tile fits Mali's 64 registers; `board-tests` checks that with Mesa's compiler.
const MALI: Tiles = Tiles {
    untuned: [Variant::tile(2, 8), split(2, 8), split(1, 4)],
    others: &[(2, 8), (3, 4), (2, 4), (1, 8), (1, 4)],
    separable: &[Variant::tile(1, 8), split(1, 8)],
};

const OTHER_GPU: Tiles = Tiles {
    untuned: [Variant::tile(4, 8), split(4, 4), split(1, 4)],
    others: &[(7, 4), (4, 4), (2, 4), (4, 8), (1, 4), (8, 4), (7, 8), (8, 8)],
    separable: &[split(2, 8), split(1, 16), split(2, 16), split(4, 8)],
};

const CPU: Tiles = Tiles {
    untuned: [Variant::tile(4, 16), Variant::tile(4, 16), Variant::tile(1, 16)],
    others: &[(7, 16), (6, 16), (4, 16), (8, 8), (7, 8), (4, 8), (1, 16)],
    separable: &[Variant::tile(4, 16)],
};

/// Where registers are short: for unpacked bytes, and for the extra counters of groups and transposition.
const SMALL_MALI: Tiles =
    Tiles { untuned: [Variant::tile(2, 4), split(2, 4), split(1, 4)], others: &[(2, 4), (1, 8), (1, 4)], ..MALI };

fn tiles(problem: &Convolution, device: &DeviceInfo) -> &'static Tiles {
    let cramped = problem.groups > 1 || problem.transposed || problem.is_quantized() && unpacks_bytes(device);
    if cramped && device.target.is_mali() { &SMALL_MALI } else { usual(device) }
}

pub(super) fn separable(device: &DeviceInfo) -> &'static [Variant] {
    usual(device).separable
}

fn usual(device: &DeviceInfo) -> &'static Tiles {
    match device.target {
        Target::Cpu => &CPU,
        Target::OtherGpu => &OTHER_GPU,
        _ => &MALI,
    }
}

fn halves_multiply(problem: &Convolution, device: &DeviceInfo) -> bool {
    InputLoads::of(problem, device).arithmetic == Arithmetic::Halves && device.has(Capabilities::FP16)
}

pub(super) fn untuned(problem: &Convolution, device: &DeviceInfo) -> [Variant; 3] {
    let features = if halves_multiply(problem, device) { Features::HALF } else { Features::empty() };
    let [large, small, single] = tiles(problem, device).untuned.map(|tile| tile.with(features));
    // These share a program, which builds sooner without the tiles that no input size can call for.
    match (InputLoads::of(problem, device).steps(problem), problem.taps()) {
        (..4, _) => [large; 3],
        (_, 1) => [large, small, single],
        _ => [large, small, small],
    }
}

pub(super) fn offered(problem: &Convolution, device: &DeviceInfo) -> Variants {
    let problem = &problem.flattened();
    let [large, small, single] = untuned(problem, device);
    let steps = InputLoads::of(problem, device).steps(problem);
    let items =
        |tile: Variant| grid(problem, tile).iter().fold(1, |items: usize, &extent| items.saturating_mul(extent));
    let first = match problem.output_size[1] {
        1 => single,
        _ if items(large) >= device.saturating_items() => large,
        _ => small,
    };
    let mut variants: Variants = [first].into_iter().collect();
    let useful = |&&(rows, _): &&(u8, u8)| usize::from(rows) < 2 * problem.output_size[1];
    // Partial sums in halves take registers of their own.
    let fits = |&&(rows, _): &&(u8, u8)| !(device.target.is_mali() && large.has(Features::HALF) && rows > 2);
    for &(rows, columns) in tiles(problem, device).others.iter().filter(useful).filter(fits) {
        let whole = Variant::tile(rows, columns).with(large.features);
        let starved = device.target != Target::Cpu && steps > 1 && items(whole) < 4 * device.saturating_items();
        for variant in [starved.then_some(whole.with(Features::SPLIT)), Some(whole)].into_iter().flatten() {
            if variant != first {
                let _ = variants.push(variant);
            }
        }
    }
    variants
}

/// The tiles in one row of the output. A transposed convolution's tile holds pixels that are a stride apart.
pub(super) fn row_tiles(problem: &Convolution, tile: Variant) -> usize {
    let phases = if problem.transposed { problem.sweep.stride[1].min(problem.output_size[1]).max(1) } else { 1 };
    phases * problem.output_size[1].div_ceil(phases).div_ceil(tile.rows.into())
}

pub(super) fn grid(problem: &Convolution, tile: Variant) -> [usize; 3] {
    let across = (problem.outputs / problem.groups).div_ceil(tile.columns.into()) * problem.groups;
    [across, (problem.batch * problem.output_size[0]).saturating_mul(row_tiles(problem, tile)), 1]
}

/// Neighbours in a group share their pixels along x and their weights along y.
pub(super) fn work_group(problem: &Convolution, loads: InputLoads, tile: Variant, device: &DeviceInfo) -> WorkGroup {
    let (grid, budget) = (grid(problem, tile), device.default_group_items());
    if !tile.has(Features::SPLIT) {
        return WorkGroup::filling(grid, budget, if device.target == Target::Cpu { 1 } else { 8 });
    }
    let wanted = (2 * device.saturating_items()).div_ceil(grid[0].saturating_mul(grid[1]).max(1));
    let parts = 1 << wanted.min(loads.steps(problem) / 2).min(budget / 4).max(1).ilog2();
    let [x, y, _] = WorkGroup::filling(grid, budget / parts, 8).0;
    WorkGroup([x, y, parts])
}
