//! Weights in the order that a tile reads them.
//!
//! The output channels are cut into panels of 32. A panel is a run of 128-byte lines, in the order (y, x, depth), or
//! (y, depth, x) for the shallow kernel. The last of these axes is a *run*, and is padded to whole lines. A line has 4
//! bytes for each channel: one float, two halves or four bytes of one run. It holds the first vector of each tile, then
//! the second of each, so that neighbouring work-items load adjacent memory.
//!
//! After the panels come the [tables](super::finish), and then one pixel of padding.

use bamako_core::{DataType, TensorError};

use super::{
    Convolution,
    finish::{Finish, Tables, power_of_two_above},
    recipe::{Arithmetic, Kernel, MAX_SHALLOW_DEPTH, Recipe},
};
use crate::{Error, Value};

const PANEL_COLUMNS: usize = 32;
const LINE_BYTES: usize = 128;

/// Where everything lies in the packed buffer.
pub(super) struct Packing<'a> {
    problem: &'a Convolution<'a>,
    recipe: Recipe,
    /// The channels of a group, rounded up to whole tiles.
    pub group_columns: usize,
    /// The lines for one run.
    pub run_lines: usize,
    pub panel_bytes: usize,
    pub tables: Tables,
    pub padding: usize,
    pub bytes: usize,
    /// What the shallow kernel multiplies each input channel by, before it makes it a half.
    pub input_scales: [f32; MAX_SHALLOW_DEPTH],
}

impl<'a> Packing<'a> {
    pub fn new(problem: &'a Convolution<'a>, recipe: Recipe, finish: Finish) -> Result<Self, Error> {
        let group_columns = (problem.outputs / problem.groups).next_multiple_of(recipe.tile.columns.into());
        let columns = group_columns.saturating_mul(problem.groups);
        let [runs, run] = match recipe.kernel {
            Kernel::Shallow => [problem.window[0] * problem.depth, problem.window[1]],
            _ => [problem.taps(), problem.depth],
        };
        let run_lines = run.div_ceil(recipe.arithmetic.depth_per_line());
        let panel_bytes = (runs * run_lines).saturating_mul(LINE_BYTES);
        let tables = Tables { finish, start: columns.div_ceil(PANEL_COLUMNS).saturating_mul(panel_bytes), columns };
        let padding = tables.end();
        let padding_bytes = if recipe.kernel == Kernel::General { problem.depth.max(1) * 4 } else { 0 };
        let bytes = padding.saturating_add(padding_bytes);
        i32::try_from(bytes).map_err(|_| TensorError::TooLarge)?;
        let scales_inputs = recipe.kernel == Kernel::Shallow && recipe.arithmetic == Arithmetic::Halves;
        let input_scales = if scales_inputs { input_scales(problem) } else { [1.0; MAX_SHALLOW_DEPTH] };
        Ok(Self { problem, recipe, group_columns, run_lines, panel_bytes, tables, padding, bytes, input_scales })
    }

    /// The distance from one load of a work-item's weights to the next.
    pub fn vector_bytes(&self) -> usize {
        LINE_BYTES * self.recipe.width / usize::from(self.recipe.tile.columns)
    }

    /// The zero points of the input and the filter, as the kernel's operands have them.
    pub fn zero_points(&self) -> [i32; 2] {
        [self.problem.input, self.problem.filter].map(|operand| {
            let flipped = self.recipe.arithmetic == Arithmetic::Bytes && operand.info.data_type() == DataType::U8;
            operand.quantization().zero_point - if flipped { 128 } else { 0 }
        })
    }

    pub fn fill(&self, buffer: &mut [u8]) {
        let problem = self.problem;
        let width = problem.outputs / problem.groups;
        for channel in 0..problem.outputs {
            let column = channel / width * self.group_columns + channel % width;
            match problem.is_quantized() {
                true => self.fill_quantized(buffer, column, channel),
                false => self.fill_float(buffer, column, channel),
            }
        }
        buffer[self.padding..].fill(problem.input.quantization().zero_point as u8);
    }

    /// Where a column's weights go.
    pub fn column(&self, column: usize) -> PackedColumn {
        let (tile_columns, width) = (self.recipe.packed_columns, self.recipe.width);
        let within = column % PANEL_COLUMNS;
        let (tile, vector) = (within / tile_columns, within % tile_columns / width);
        let lane = (vector * (PANEL_COLUMNS / tile_columns) + tile) * width + within % width;
        PackedColumn { panel: column / PANEL_COLUMNS * self.panel_bytes, lane, arithmetic: self.recipe.arithmetic }
    }

    /// A channel's weights, each with its input channel and its place in the column.
    fn weights(&self, channel: usize) -> impl Iterator<Item = (usize, usize, Value)> {
        let padded_run = self.run_lines * self.recipe.arithmetic.depth_per_line();
        let (depth, width) = (self.problem.depth, self.problem.window[1]);
        let place = move |tap: usize, input: usize| match self.recipe.kernel {
            Kernel::Shallow => (tap / width * depth + input) * padded_run + tap % width,
            _ => tap * padded_run + input,
        };
        let places =
            (0..self.problem.taps()).flat_map(move |tap| (0..depth).map(move |input| (input, place(tap, input))));
        self.problem.weights(channel).zip(places).map(|(weight, (input, k))| (input, k, weight))
    }

    fn fill_float(&self, buffer: &mut [u8], column: usize, channel: usize) {
        let weights = || {
            let unscaled = |input: usize, weight: Value| weight.float() / self.input_scales.get(input).unwrap_or(&1.0);
            self.weights(channel).map(move |(input, k, weight)| (k, unscaled(input, weight)))
        };
        let sizes = weights().map(|(_, weight)| weight.abs());
        let scale = match self.recipe.arithmetic {
            // No part of the sum can then be larger than the largest input.
            Arithmetic::Halves if self.recipe.has_half_sums() => power_of_two_above(sizes.sum()),
            // The same for a run of 32 products.
            Arithmetic::Halves => 32.0 * power_of_two_above(sizes.fold(0.0, f32::max)),
            _ => 1.0,
        };
        let packed = self.column(column);
        weights().for_each(|(k, weight)| packed.put(buffer, k, Value::Float(weight / scale)));
        self.tables.put_float(buffer, column, self.problem.bias(channel).float(), scale);
    }

    fn fill_quantized(&self, buffer: &mut [u8], column: usize, channel: usize) {
        let zero = i64::from(self.problem.filter.quantization().zero_point);
        // Whole words of bytes are multiplied as they are stored, so the zero points go into the bias and the kernel.
        let [input_zero, stored_zero] = match self.recipe.arithmetic {
            Arithmetic::Bytes => self.zero_points().map(i64::from),
            _ => [0, 0],
        };
        let (packed, mut total) = (self.column(column), 0);
        for (_, k, weight) in self.weights(channel) {
            total += weight.int() - zero;
            packed.put(buffer, k, Value::Int(weight.int() - zero + stored_zero));
        }
        self.tables.put_quantized(buffer, column, self.problem, channel, -input_zero * total);
    }
}

/// The place of one output channel's weights.
#[derive(Clone, Copy)]
pub(super) struct PackedColumn {
    panel: usize,
    /// Which word of each line is its own.
    lane: usize,
    arithmetic: Arithmetic,
}

impl PackedColumn {
    /// Writes its `k`-th weight.
    #[inline]
    pub fn put(self, buffer: &mut [u8], k: usize, weight: Value) {
        let (panel, lane) = (&mut buffer[self.panel..], self.lane);
        match self.arithmetic {
            Arithmetic::Float => weight.write(DataType::F32, panel, k * PANEL_COLUMNS + lane),
            Arithmetic::Int => weight.write(DataType::I32, panel, k * PANEL_COLUMNS + lane),
            // Four channels at one depth are adjacent, so that they multiply as a vector.
            Arithmetic::Halves => {
                weight.write(DataType::F16, panel, k / 2 * 2 * PANEL_COLUMNS + lane / 4 * 8 + k % 2 * 4 + lane % 4);
            }
            Arithmetic::Bytes => weight.write(DataType::I8, panel, k / 4 * LINE_BYTES + lane * 4 + k % 4),
        }
    }
}

/// About an eighth of each input channel's largest weight. A value that is then too large for a half has a product that
/// is several times too large for one.
fn input_scales(problem: &Convolution) -> [f32; MAX_SHALLOW_DEPTH] {
    let mut largest = [0.0; MAX_SHALLOW_DEPTH];
    for channel in 0..problem.outputs {
        for (weight, input) in problem.weights(channel).zip((0..problem.depth).cycle()) {
            largest[input] = weight.float().abs().max(largest[input]);
        }
    }
    largest.map(|weight| power_of_two_above(weight.max(f32::MIN_POSITIVE)) / 8.0)
}
