//! Makes a matrix of floats smaller.

use bamako::host_memory;
use bamako_core::DataType;
use bamako_kernels::{MatrixFormat, Operand, Value};

use super::Packed;
use crate::{
    Error, Graph, TensorId,
    precision::{LARGEST_HALF, SMALLEST_NORMAL_HALF},
};

/// The weights that share a scale. With a scale of 16 bits, that costs half a bit for each.
const BLOCK: usize = 32;

/// The matrix as halves, unless it holds no `F32`, or halves would lose its range.
pub(super) fn halves(graph: &mut Graph, matrix: &Operand) -> Result<Option<TensorId>, Error> {
    let shape = matrix.info.shape();
    if matrix.info.data_type() != DataType::F32 {
        return Ok(None);
    }
    let largest = shape.positions().map(|position| matrix.get(&position).float().abs()).fold(0.0, f32::max);
    let value = |index: usize| matrix.get(&[index / shape[1], index % shape[1]]);
    // Values down to a sixteenth of the largest keep all their bits.
    let fits = (16.0 * SMALLEST_NORMAL_HALF..=LARGEST_HALF).contains(&largest);
    fits.then(|| graph.generate(&shape, DataType::F16, value)).transpose()
}

/// The matrix rounded to unsigned integers of 4 or 8 bits around the middle of their range, unless it is not finite.
///
/// That range has one more step below zero than above. So each block's weight of the largest size is put at the lowest
/// step, by a scale that is negative if that weight is positive.
pub(super) fn in_blocks(graph: &mut Graph, matrix: &Operand, bits: usize) -> Result<Option<Packed>, Error> {
    let (rows, depth) = (matrix.info.shape()[0], matrix.info.shape()[1]);
    let format = MatrixFormat::new(depth).in_blocks(BLOCK).with_nibbles(bits == 4);
    let (blocks, row_bytes, middle) = (format.blocks(), depth.div_ceil(8 / bits), f32::from(1u8 << (bits - 1)));
    graph.budget.spend(matrix.info.elements() as u64)?;
    let mut stored = host_memory::zeroed(rows * row_bytes)?;
    let mut scales = Vec::new();
    host_memory::reserve(&mut scales, rows * blocks)?;
    let mut weights = [0.0; BLOCK];
    // Block by block, so that a transposed matrix is read from the cache.
    scales.resize(rows * blocks, 0.0);
    for (block, row) in (0..blocks).flat_map(|block| (0..rows).map(move |row| (block, row))) {
        let depths = block * BLOCK..depth.min((block + 1) * BLOCK);
        let mut extreme = 0f32;
        for (weight, k) in weights.iter_mut().zip(depths.clone()) {
            *weight = matrix.get(&[row, k]).float();
            if !weight.is_finite() {
                return Ok(None);
            }
            extreme = if weight.abs() > extreme.abs() { *weight } else { extreme };
        }
        let scale = rounded_scale(extreme / -middle);
        scales[row * blocks + block] = scale;
        for (&weight, k) in weights.iter().zip(depths) {
            let steps = if scale == 0.0 { 0.0 } else { (weight / scale).round_ties_even() };
            let value = (steps + middle).clamp(0.0, 2.0 * middle - 1.0) as u8;
            stored[row * row_bytes + k * bits / 8] |= value << (k * bits % 8);
        }
    }
    let scale_type = if scales.iter().all(|&scale| fits_half(scale)) { DataType::F16 } else { DataType::F32 };
    let constants = vec![
        graph.shared_constant(&[rows, row_bytes], DataType::U8, stored.into())?,
        graph.generate(&[rows, blocks], scale_type, |index| Value::Float(scales[index]))?,
        graph.floats(&[], &[middle])?,
    ];
    Ok(Some((format, constants)))
}

fn fits_half(scale: f32) -> bool {
    scale == 0.0 || (SMALLEST_NORMAL_HALF..=LARGEST_HALF).contains(&scale.abs())
}

/// The scale as a half holds it, if one can, so that the weights are rounded to the steps that the device will use.
fn rounded_scale(scale: f32) -> f32 {
    if fits_half(scale) { Value::Float(scale).cast(DataType::F16).float() } else { scale }
}
