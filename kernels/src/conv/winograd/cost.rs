//! When Winograd's convolution pays, by a rough count of clocks.
//!
//! A launch takes the longer of its arithmetic and its trip through memory, and a fixed time besides. Winograd has
//! fewer products, but two more launches, scratch to write and read, and larger weights.

use bamako_core::{Architecture, DataType, DeviceInfo, Features, Target, Variant};

use super::Winograd;
use crate::conv::Convolution;

/// A variant that is estimated to take this many times as long as another is the last that the tuner tries.
pub(super) const HOPELESS: f32 = 1.5;

/// What a device does in one clock, and what a launch costs.
struct Rates {
    /// Multiply-adds in the loop of the product kernel.
    products: f32,
    /// Bytes to or from memory.
    bytes: f32,
    launch_clocks: f32,
}

/// The general kernel's rate as a share of the product kernel's.
const GENERAL_SHARE: f32 = 0.8;

impl Rates {
    /// The Malis' lanes are from Arm's datasheet, and the rest is what the cost model assumes for a G610. No row for a
    /// Mali comes from a measurement. That for other GPUs is a rough guess for a large desktop one.
    fn of(device: &DeviceInfo, in_halves: bool) -> Self {
        let cores = device.compute_units as f32;
        let lanes = match (device.target, device.target.architecture()) {
            (Target::OtherGpu, _) => {
                return Self { products: 50.0 * cores, bytes: 11.0 * cores, launch_clocks: 20_000.0 };
            }
            (_, Some(Architecture::Midgard)) => 8.0,
            (_, Some(Architecture::Valhall)) => 64.0,
            (_, Some(Architecture::FifthGeneration)) => 128.0,
            _ => 24.0,
        };
        let per_lane = if in_halves { 2.0 } else { 1.0 };
        Self { products: 0.7 * lanes * per_lane * cores, bytes: 25.0, launch_clocks: 20_000.0 }
    }

    fn launch(&self, products: f32, values: f32, stored: DataType) -> f32 {
        (products / self.products).max(values * stored.size() as f32 / self.bytes) + self.launch_clocks
    }
}

/// The values in the input and in the output.
fn images(problem: &Convolution) -> [f32; 2] {
    let pixels = problem.batch * problem.output_size[0] * problem.output_size[1];
    [problem.input.info.elements() as f32, pixels as f32 * problem.outputs as f32]
}

pub(super) fn direct(problem: &Convolution, tile: Variant, device: &DeviceInfo) -> f32 {
    let stored = problem.input.info.data_type();
    let values = images(problem).iter().sum::<f32>() + problem.filter.info.elements() as f32;
    // The general kernel's tiles do not cross the end of a row.
    let (width, rows) = (problem.output_size[1].max(1), usize::from(tile.rows));
    let paid = problem.operations() as f32 / 2.0 * width.next_multiple_of(rows) as f32 / width as f32;
    Rates::of(device, tile.has(Features::HALF)).launch(paid / GENERAL_SHARE, values, stored)
}

pub(super) fn winograd(winograd: &Winograd, tile: Variant, device: &DeviceInfo) -> f32 {
    // A CPU's driver runs the transforms one channel at a time, so there it is left to the tuner.
    if device.target == Target::Cpu {
        return f32::INFINITY;
    }
    let Winograd { problem, stored, .. } = *winograd;
    let (rates, [input, output]) = (Rates::of(device, winograd.in_halves), images(problem));
    let [planes, tiles, depth, channels] =
        [winograd.plane_count(), winograd.tile_count(), winograd.depth(), problem.outputs].map(|count| count as f32);
    let (transformed, results, weights) =
        (planes * tiles * depth, planes * tiles * channels, planes * depth * channels);
    let paid_tiles = winograd.tile_count().next_multiple_of(tile.rows.into()) as f32;
    rates.launch(0.0, input + transformed, stored)
        + rates.launch(weights * paid_tiles, transformed + weights + results, stored)
        + rates.launch(0.0, results + output, stored)
}
