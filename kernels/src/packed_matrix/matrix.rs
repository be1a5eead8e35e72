//! What the constants of a matrix mean.

use core::fmt;

use bamako_core::{DataType, Shape};

use crate::{Error, Operand, Value, error::require};

/// How to read a matrix of (rows, depth) from the constants that end an operator's inputs.
///
/// The first holds the stored values: floats, `I8` or `U8`. Scales and zero points may follow integers, and broadcast
/// to (rows, blocks). A weight is then `scale * (stored - zero_point)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MatrixFormat {
    /// The weights in a row.
    pub depth: usize,
    /// How many neighbours in a row share a scale. The last block may be shorter.
    pub block: usize,
    /// Each `U8` holds two 4-bit values of a row, the first in its low half.
    pub nibbles: bool,
}

impl MatrixFormat {
    /// Rows of one block each, with one weight in each element.
    pub const fn new(depth: usize) -> Self {
        Self { depth, block: depth, nibbles: false }
    }

    /// This format with another block size.
    pub const fn in_blocks(self, block: usize) -> Self {
        Self { block: if block < self.depth { block } else { self.depth }, ..self }
    }

    /// This format with two weights in each byte, or with one.
    pub const fn with_nibbles(self, nibbles: bool) -> Self {
        Self { nibbles, ..self }
    }

    /// The blocks in a row.
    pub fn blocks(&self) -> usize {
        self.depth.div_ceil(self.block.max(1))
    }

    pub(super) fn describe(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        write!(out, " block={}{}", self.block, if self.nibbles { " nibbles" } else { "" })
    }
}

/// A matrix whose constants agree with its format.
pub(super) struct Matrix<'a> {
    pub format: MatrixFormat,
    pub rows: usize,
    pub stored: Operand<'a>,
    /// The scales and the zero points, both of (rows, blocks).
    pub quantization: Option<[Operand<'a>; 2]>,
}

impl<'a> Matrix<'a> {
    /// The matrix in the inputs from `first` on.
    pub fn new(format: MatrixFormat, inputs: &[Operand<'a>], first: usize) -> Result<Self, Error> {
        let (stored, quantization) = match inputs.get(first..) {
            Some(&[stored]) => (stored, None),
            Some(&[stored, scales, zero_points]) => (stored, Some([scales, zero_points])),
            _ => return Err(Error::InputCount(inputs.len())),
        };
        crate::operand::known_from(inputs, first)?;
        let [rows, length] = *stored.info.shape() else { return Err(Error::Invalid("the weights must be a matrix")) };
        require(rows > 0 && (1..=format.depth).contains(&format.block), "a matrix or a block must not be empty")?;
        require(length == format.depth.div_ceil(1 + usize::from(format.nibbles)), "the rows have the wrong length")?;
        match stored.info.data_type() {
            DataType::U8 => {}
            DataType::I8 if !format.nibbles => {}
            DataType::F32 | DataType::F16 if !format.nibbles && quantization.is_none() => {}
            other => return Err(Error::Type(other)),
        }
        let Some([scales, zero_points]) = quantization else { return Ok(Self { format, rows, stored, quantization }) };
        require(scales.info.data_type().is_float(), "scales must be floats")?;
        let table = Shape::new(&[rows, format.blocks()])?;
        let spread = |operand: Operand<'a>| operand.info.broadcast_to(&table).map(|info| operand.with_info(info));
        Ok(Self { format, rows, stored, quantization: Some([spread(scales)?, spread(zero_points)?]) })
    }

    /// The bits of a stored value.
    pub fn bits(&self) -> usize {
        if self.format.nibbles { 4 } else { 8 * self.stored.info.data_type().size() }
    }

    pub fn stored_value(&self, row: usize, k: usize) -> Value {
        match self.format.nibbles {
            true => Value::Int(self.stored.get(&[row, k / 2]).int() >> (k % 2 * 4) & 15),
            false => self.stored.get(&[row, k]),
        }
    }

    pub fn weight(&self, row: usize, k: usize) -> f32 {
        let (stored, block) = (self.stored_value(row, k).float(), [row, k / self.format.block]);
        let Some([scales, zero_points]) = &self.quantization else { return stored };
        scales.get(&block).float() * (stored - zero_points.get(&block).float())
    }
}
