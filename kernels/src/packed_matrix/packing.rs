//! A matrix in the order that the kernels read it.
//!
//! The rows are cut into panels of 32. A panel is a run of 128-byte lines along the depth. A line has a 4-byte word for
//! each row, which holds 8 nibbles, 4 bytes, 2 halves or a float, the first in its lowest bits. So a 16-byte load gives
//! a work-item the same depths of four rows, and eight neighbours read one line together. Integers are unsigned.
//!
//! Each block is padded to whole *runs* of 8, 16 or 32 weights. A run is the least that a work-item takes of a sum.
//!
//! The scales and the zero points are constants of their own, in the order (panel, block, row). Scales keep their type.
//! Zero points are bytes where they fit, and a single one is only an argument.

use bamako_core::{DataType, TensorError, TensorInfo, kernel_struct};

use super::matrix::Matrix;
use crate::{
    Error, Operand, Value,
    lowering::{Access, Lowering, Resource},
    source::{Divisor, LaunchBuilder},
};

pub(super) const UNPACKING: &str = include_str!("unpacking.cl");

const PANEL_ROWS: usize = 32;
const LINE_BYTES: usize = 128;

/// The weights of a row in one step of the product's loop.
const STEP: usize = 8;

/// A run has at most this many weights, and at most this many bits of them, since its loads are all in flight at once.
const LONGEST_RUN: usize = 32;
const MAX_RUN_BITS: usize = 256;

kernel_struct! {
    /// Where the kernels find a weight.
    pub(super) struct MatrixShape {
        depth: usize,
        block: usize,
        blocks: usize,
        /// The weights in a run, and the runs in a row and in a block.
        run: usize,
        runs: usize,
        block_runs: Divisor,
        panel_bytes: usize,
        /// That of every block, if they have no table.
        zero_point: f32,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum ZeroPoints {
    /// One byte for all blocks.
    Common(f32),
    Table(DataType),
}

pub(super) struct Packing<'a> {
    matrix: &'a Matrix<'a>,
    run: usize,
    block_runs: usize,
    pub runs: usize,
}

impl<'a> Packing<'a> {
    pub fn new(matrix: &'a Matrix<'a>) -> Self {
        let format = matrix.format;
        let fits = |&run: &usize| {
            run * matrix.bits() <= MAX_RUN_BITS && format.block.is_multiple_of(run) && format.depth.is_multiple_of(run)
        };
        let run = [LONGEST_RUN, LONGEST_RUN / 2].into_iter().find(fits).unwrap_or(STEP);
        let block_runs = format.block.div_ceil(run);
        let runs = format.depth / format.block * block_runs + (format.depth % format.block).div_ceil(run);
        Self { matrix, run, block_runs, runs }
    }

    /// Whether no run holds padding.
    pub fn is_dense(&self) -> bool {
        self.runs * self.run == self.matrix.format.depth
    }

    /// Declares the constants, and gives a launch all that `unpacking.cl` needs.
    pub fn pass(&self, launch: &mut LaunchBuilder, lowering: &mut Lowering) -> Result<MatrixShape, Error> {
        let (matrix, zero_points) = (self.matrix, self.zero_points());
        let panel_bytes = (self.runs * (self.run * matrix.bits() / 32)).saturating_mul(LINE_BYTES);
        let bytes = self.panels().saturating_mul(panel_bytes);
        i32::try_from(bytes).map_err(|_| TensorError::TooLarge)?;
        let packed = lowering.constant(bytes, &mut |buffer| self.fill(buffer, panel_bytes))?;
        launch.memory("packed", packed, Access::Read).define("BITS", matrix.bits()).define("RUN", self.run);
        if let Some([scales, zeros]) = &matrix.quantization {
            let (resource, info) = self.table(scales, scales.info.data_type(), 0.0, lowering)?;
            launch.tensor("scales", resource, &info);
            if let ZeroPoints::Table(data_type) = zero_points {
                let (resource, info) = self.table(zeros, data_type, self.unsigned_offset(), lowering)?;
                launch.tensor("zeros", resource, &info);
            }
        }
        launch.flag("SCALED", matrix.quantization.is_some());
        launch.flag("ZERO_TABLE", matches!(zero_points, ZeroPoints::Table(_)));
        // A Mali converts a byte at the full rate but masks at a quarter of it. Other GPUs are slow to convert.
        let has_whole_zeros = zero_points != ZeroPoints::Table(DataType::F32);
        launch.flag("BY_MANTISSA", has_whole_zeros && !lowering.device.target.is_mali());
        Ok(MatrixShape {
            depth: matrix.format.depth,
            block: matrix.format.block,
            blocks: matrix.format.blocks(),
            run: self.run,
            runs: self.runs,
            block_runs: Divisor::new(self.block_runs),
            panel_bytes,
            zero_point: if let ZeroPoints::Common(zero_point) = zero_points { zero_point } else { 0.0 },
        })
    }

    fn panels(&self) -> usize {
        self.matrix.rows.div_ceil(PANEL_ROWS)
    }

    /// What is added to stored values and zero points to make them unsigned.
    fn unsigned_offset(&self) -> f32 {
        if self.matrix.stored.info.data_type() == DataType::I8 { 128.0 } else { 0.0 }
    }

    fn zero_points(&self) -> ZeroPoints {
        let Some([_, zeros]) = &self.matrix.quantization else { return ZeroPoints::Common(self.unsigned_offset()) };
        let at = |position: &[usize]| zeros.get(position).float() + self.unsigned_offset();
        let (first, mut is_common) = (at(&[0, 0]), true);
        // A layer is lowered several times, so this looks at no more of a large table than it must.
        let is_single = zeros.info.strides().iter().all(|&stride| stride == 0);
        let are_bytes = zeros.info.data_type() == self.matrix.stored.info.data_type();
        let count = if is_single { 1 } else { usize::MAX };
        for zero in zeros.info.shape().positions().take(count).map(|position| at(&position)) {
            if f32::from(zero as u8) != zero {
                return ZeroPoints::Table(DataType::F32);
            }
            is_common &= zero == first;
            if are_bytes && !is_common {
                break;
            }
        }
        if is_common { ZeroPoints::Common(first) } else { ZeroPoints::Table(DataType::U8) }
    }

    /// Declares a value for each block, with `offset` added.
    fn table(
        &self,
        values: &Operand,
        data_type: DataType,
        offset: f32,
        lowering: &mut Lowering,
    ) -> Result<(Resource, TensorInfo), Error> {
        let info = TensorInfo::new(&[self.panels(), self.matrix.format.blocks(), PANEL_ROWS], data_type)?;
        let resource = lowering.constant(info.packed_bytes(), &mut |buffer| {
            for position @ [row, block, ..] in values.info.shape().positions() {
                let index = info.index(&[row / PANEL_ROWS, block, row % PANEL_ROWS]);
                Value::Float(values.get(&position).float() + offset).write(data_type, buffer, index);
            }
        })?;
        Ok((resource, info))
    }

    fn fill(&self, buffer: &mut [u8], panel_bytes: usize) {
        let signs = if self.unsigned_offset() == 0.0 { 0 } else { 0x8080_8080 };
        for (panel, lines) in buffer.chunks_exact_mut(panel_bytes).enumerate() {
            let rows = panel * PANEL_ROWS..self.matrix.rows.min((panel + 1) * PANEL_ROWS);
            for (line, words) in lines.chunks_exact_mut(LINE_BYTES).enumerate() {
                let depths = self.depths_in(line);
                for (row, word) in rows.clone().zip(words.as_chunks_mut().0) {
                    *word = (self.word(row, depths.clone()) ^ signs).to_le_bytes();
                }
            }
        }
    }

    fn depths_in(&self, line: usize) -> core::ops::Range<usize> {
        let (format, per_word) = (self.matrix.format, 32 / self.matrix.bits());
        let (place, padded_block) = (line * per_word, self.block_runs * self.run);
        let block_start = place / padded_block * format.block;
        let start = block_start + place % padded_block;
        start..(start + per_word).min(block_start + format.block).min(format.depth)
    }

    /// The bits of a row's stored values at these depths.
    fn word(&self, row: usize, depths: core::ops::Range<usize>) -> u32 {
        let (Operand { info, data }, bits) = (&self.matrix.stored, self.matrix.bits());
        if depths.len() * bits == 32 && (depths.start * bits).is_multiple_of(8) && info.strides()[1] == 1 {
            let start = info.index(&[row, 0]) * info.data_type().size() + depths.start * bits / 8;
            return Value::read(DataType::I32, &data.unwrap_or_default()[start..], 0).int() as u32;
        }
        depths.enumerate().fold(0, |word, (place, k)| {
            let mut bytes = [0; 4];
            self.matrix.stored_value(row, k).write(info.data_type(), &mut bytes, 0);
            word | u32::from_le_bytes(bytes) << (place * bits)
        })
    }
}
