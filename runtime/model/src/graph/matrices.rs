//! Quantized matrices that are not turned into floats while importing.
//!
//! An importer gives a product or a look-up the matrix as a [`Dequantize`] node, which is never folded. The graph then
//! means what the model says, and `passes/weights` makes those readers unpack the stored values themselves.

use bamako_core::DataType;
use bamako_kernels::{Binary, Dequantize, MatrixFormat, Value};

use super::{Graph, TensorId};
use crate::Error;

/// Integers of (rows, depth), one in each element, with scales and zero points that broadcast to (rows, blocks).
#[derive(Clone, Copy)]
pub(crate) struct QuantizedMatrix {
    pub integers: TensorId,
    pub scales: TensorId,
    pub zero_points: TensorId,
    /// How many neighbours in a row share a scale, or `None` for all.
    pub block: Option<usize>,
    /// The integers fit 4 bits.
    pub is_4bit: bool,
}

impl Graph {
    /// The matrix as floats of the type `real`, which will stay quantized on the device.
    pub(crate) fn dequantized_matrix(&mut self, matrix: QuantizedMatrix, real: DataType) -> Result<TensorId, Error> {
        let QuantizedMatrix { mut integers, scales, mut zero_points, block, is_4bit } = matrix;
        let info = self.info(integers)?;
        let [rows, depth] = *info.shape() else { return Err(Error::Invalid("the weights must be a matrix".into())) };
        if is_4bit {
            let offset = if info.data_type() == DataType::I8 { 8 } else { 0 };
            let node = self.node(integers)?.clone();
            let (values, pairs) = (node.operand(), depth.div_ceil(2));
            let nibble = |row: usize, k: usize| if k < depth { (values.get(&[row, k]).int() + offset) & 15 } else { 0 };
            integers = self.generate(&[rows, pairs], DataType::U8, |index| {
                let (row, k) = (index / pairs, index % pairs * 2);
                Value::Int(nibble(row, k) | nibble(row, k + 1) << 4)
            })?;
            zero_points = self.cast(zero_points, DataType::F32)?;
            zero_points = self.with_scalar(Binary::Add, zero_points, offset as f32)?;
        }
        let format = MatrixFormat::new(depth).in_blocks(block.unwrap_or(depth)).with_nibbles(is_4bit);
        self.add(Dequantize::new(format, real), &[integers, scales, zero_points])
    }
}
