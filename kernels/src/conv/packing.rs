//! Weights in the order that `conv.cl` reads them.
//!
//! The output channels are cut into panels of 32. A panel is a run of 128-byte lines, in the order (y, x, depth). A
//! line has 4 bytes for each channel: one float, two halves or four bytes of consecutive depth. It holds the
//! first vector of each tile, then the second of each, so that neighbouring work-items load adjacent memory. After the
//! panels come three tables with a word for each channel, and then one pixel of padding.

use bamako_core::{Architecture, Capabilities, DataType, DeviceInfo};

use super::Convolution;
use crate::{Error, Value, source::is_aligned};

const PANEL_COLUMNS: usize = 32;
const LINE_BYTES: usize = 128;

/// What the 4 bytes of a line hold, and so how the kernel multiplies. The numbers are `ARITHMETIC` in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Float = 0,
    Halves = 1,
    Bytes = 2,
    /// One weight, less its zero point.
    Int = 3,
}

/// How the kernel reads the input's channels.
#[derive(Clone, Copy, Debug)]
pub(super) struct InputLoads {
    pub arithmetic: Arithmetic,
    /// The 4-byte words in one aligned load; 0 if channels must be read one by one.
    pub words: usize,
}

impl InputLoads {
    pub fn of(problem: &Convolution, device: &DeviceInfo) -> Self {
        let (input, size) = (&problem.input.info, problem.input.info.data_type().size());
        let fits =
            |words: &usize| is_aligned(input, 3, words * 4 / size) && problem.depth.is_multiple_of(words * 4 / size);
        // Packed bytes fold the input's zero point into the bias, which is right only if every tap is visited.
        let words = [4, 2, 1]
            .into_iter()
            .filter(|&words| words == 1 || size > 1 || !unpacks_bytes(device))
            .find(fits)
            .filter(|_| !(problem.transposed && problem.is_quantized()));
        let arithmetic = match (words, size) {
            (Some(_), 1) => Arithmetic::Bytes,
            (Some(_), 2) => Arithmetic::Halves,
            (None, 1) => Arithmetic::Int,
            _ => Arithmetic::Float,
        };
        Self { arithmetic, words: words.unwrap_or(0) }
    }

    /// Steps of four channels that the kernel computes itself.
    pub fn of_four_channels(problem: &Convolution) -> Self {
        let words = problem.input.info.data_type().size();
        Self { arithmetic: [Arithmetic::Bytes, Arithmetic::Halves, Arithmetic::Float][words / 2], words }
    }

    fn depth_per_line(self) -> usize {
        [1, 2, 4, 1][self.arithmetic as usize]
    }

    /// The lines that one step of the inner loop consumes.
    pub fn lines(self) -> usize {
        self.words.max(1)
    }

    /// The steps for one tap.
    pub fn steps(self, problem: &Convolution) -> usize {
        problem.depth / self.depth_per_line() / self.lines()
    }
}

/// A Mali without a dot product spends a register on each byte that it has loaded. Mesa emulates it on older ones.
pub(super) fn unpacks_bytes(device: &DeviceInfo) -> bool {
    let older = matches!(device.target.architecture(), Some(Architecture::Midgard | Architecture::Bifrost));
    device.target.is_mali() && !device.has(Capabilities::ARM_DOT) && (older || !device.has(Capabilities::DOT))
}

/// Where everything lies in the packed buffer.
pub(super) struct Packing<'a> {
    problem: &'a Convolution<'a>,
    loads: InputLoads,
    tile_columns: usize,
    /// The channels in one load.
    width: usize,
    /// The channels of a group, rounded up to whole tiles.
    pub group_columns: usize,
    pub panel_bytes: usize,
    pub tables: usize,
    pub padding: usize,
    pub bytes: usize,
}

impl<'a> Packing<'a> {
    pub fn new(
        problem: &'a Convolution<'a>,
        loads: InputLoads,
        tile_columns: usize,
        width: usize,
    ) -> Result<Self, Error> {
        let group_columns = (problem.outputs / problem.groups).next_multiple_of(tile_columns);
        let columns = group_columns as u64 * problem.groups as u64;
        let panel_bytes = (problem.taps() * problem.depth / loads.depth_per_line()) as u64 * LINE_BYTES as u64;
        let tables = columns.div_ceil(PANEL_COLUMNS as u64).saturating_mul(panel_bytes);
        let padding = tables.saturating_add(3 * 4 * columns);
        let bytes = padding.saturating_add(problem.depth.max(1) as u64 * 4);
        i32::try_from(bytes).map_err(|_| bamako_core::TensorError::TooLarge)?;
        let [panel_bytes, tables, padding, bytes] = [panel_bytes, tables, padding, bytes].map(|size| size as usize);
        Ok(Self { problem, loads, tile_columns, width, group_columns, panel_bytes, tables, padding, bytes })
    }

    /// The distance from one load of a work-item's weights to the next.
    pub fn vector_bytes(&self) -> usize {
        LINE_BYTES * self.width / self.tile_columns
    }

    pub fn columns(&self) -> usize {
        self.group_columns * self.problem.groups
    }

    /// The zero points of the input and the filter, as the kernel's operands have them.
    pub fn zero_points(&self) -> [i32; 2] {
        [self.problem.input, self.problem.filter].map(|operand| {
            let flipped = self.loads.arithmetic == Arithmetic::Bytes && operand.info.data_type() == DataType::U8;
            operand.quantization().zero_point - if flipped { 128 } else { 0 }
        })
    }

    pub fn fill(&self, buffer: &mut [u8]) {
        let problem = self.problem;
        let width = problem.outputs / problem.groups;
        for channel in 0..problem.outputs {
            let column = channel / width * self.group_columns + channel % width;
            let panel = &mut buffer[column / PANEL_COLUMNS * self.panel_bytes..];
            let entries = self.fill_column(panel, self.lane(column % PANEL_COLUMNS), channel);
            for (table, entry) in entries.into_iter().enumerate() {
                Value::Int(entry.into()).write(
                    DataType::I32,
                    &mut buffer[self.tables..],
                    table * self.columns() + column,
                );
            }
        }
        buffer[self.padding..].fill(problem.input.quantization().zero_point as u8);
    }

    /// Which word of a line holds a column of a panel.
    fn lane(&self, column: usize) -> usize {
        let (tile, vector) = (column / self.tile_columns, column % self.tile_columns / self.width);
        (vector * (PANEL_COLUMNS / self.tile_columns) + tile) * self.width + column % self.width
    }

    /// Writes a channel's weights, and returns its entries in the tables.
    fn fill_column(&self, panel: &mut [u8], lane: usize, channel: usize) -> [i32; 3] {
        let problem = self.problem;
        let weights = problem.weights(channel).enumerate();
        let (bias, zero) = (problem.bias(channel), i64::from(problem.filter.quantization().zero_point));
        let quantized =
            |bias: i64| [bias as i32, problem.multiplier(channel).mantissa(), problem.multiplier(channel).shift()];
        match self.loads.arithmetic {
            Arithmetic::Float => {
                weights.for_each(|(k, weight)| weight.write(DataType::F32, panel, k * PANEL_COLUMNS + lane));
                [bias.float().to_bits() as i32, 0, 0]
            }
            Arithmetic::Halves => {
                let scale = headroom(problem.weights(channel).map(|weight| weight.float().abs()).fold(0.0, f32::max));
                // Four channels at one depth are adjacent, so that they multiply as a vector.
                let place = |k: usize| k / 2 * 2 * PANEL_COLUMNS + lane / 4 * 8 + k % 2 * 4 + lane % 4;
                weights
                    .for_each(|(k, weight)| Value::Float(weight.float() / scale).write(DataType::F16, panel, place(k)));
                [bias.float().to_bits() as i32, scale.to_bits() as i32, 0]
            }
            Arithmetic::Bytes => {
                let [input_zero, signed_zero] = self.zero_points().map(i64::from);
                let mut total = 0;
                weights.for_each(|(k, weight)| {
                    total += weight.int() - zero;
                    panel[k / 4 * LINE_BYTES + lane * 4 + k % 4] = (weight.int() - zero + signed_zero) as u8;
                });
                quantized(bias.int() - input_zero * total)
            }
            Arithmetic::Int => {
                weights.for_each(|(k, weight)| {
                    Value::Int(weight.int() - zero).write(DataType::I32, panel, k * PANEL_COLUMNS + lane)
                });
                quantized(bias.int())
            }
        }
    }
}

/// The power of two that brings the largest weight under 1/32, so that a run of 32 products cannot overflow a half.
fn headroom(largest: f32) -> f32 {
    libm::ldexpf(32.0, libm::frexpf(largest).1.clamp(-100, 100))
}
