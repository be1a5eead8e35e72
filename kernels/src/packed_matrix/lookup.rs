//! The rows of a packed matrix: some, as an embedding gives them, or all.

use core::fmt;

use bamako_core::{DataType, Element, MAX_RANK, Shape, TensorInfo, heapless, kernel_struct, size::Size};

use super::{
    matrix::{Matrix, MatrixFormat},
    packing::{MatrixShape, Packing, UNPACKING},
};
use crate::{
    Error, Follows, Layer, Operand, Operator, Sink, Value,
    error::require,
    lowering::Lowering,
    source::{Axes, Divisor, LaunchBuilder, Tail, planned},
};

/// The rows that the integers of the first input pick from the [matrix](MatrixFormat) that follows it.
///
/// A negative index counts from the end, and one that is still outside is clamped.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PackedGather {
    /// How the matrix is stored.
    pub format: MatrixFormat,
    /// A float or, for integers without scales, their own type.
    pub output: Element,
}

impl PackedGather {
    /// Rows of a matrix of this format, as `output`.
    pub fn new(format: MatrixFormat, output: impl Into<Element>) -> Self {
        Self { format, output: output.into() }
    }
}

/// A whole [matrix](MatrixFormat) as floats. In a graph it stands for weights that a product or a look-up will unpack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dequantize {
    /// How the matrix is stored.
    pub format: MatrixFormat,
    /// `F32` or `F16`.
    pub output: DataType,
}

impl Dequantize {
    /// A matrix of this format, as `output`.
    pub const fn new(format: MatrixFormat, output: DataType) -> Self {
        Self { format, output }
    }
}

kernel_struct! {
    /// The shape of `lookup.cl`.
    struct PackedLookupShape {
        picks: Size,
        rows: usize,
        block: Divisor,
        indices: Axes,
        matrix: MatrixShape,
    }
}

impl Operator for PackedGather {
    fn name(&self) -> &'static str {
        "packed_gather"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let (matrix, indices) = (Matrix::new(self.format, inputs, 1)?, inputs[0].info);
        require(!indices.data_type().is_float(), "indices must be integers")?;
        Ok(result(&matrix, &indices.shape(), self.output)?.with_layout(indices.layout()))
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let (matrix, last) = (Matrix::new(self.format, inputs, 1)?, result.rank() - 1);
        for position in result.shape().positions() {
            let (given, rows) = (inputs[0].get(&position[..last]).int(), matrix.rows as i64);
            let row = if given < 0 { given + rows } else { given }.clamp(0, rows - 1) as usize;
            let weight = Value::Float(matrix.weight(row, position[last]));
            sink(&position, if result.data_type().is_float() { weight } else { Value::Int(weight.int()) });
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        lower(&Matrix::new(self.format, layer.inputs, 1)?, Some(&layer.inputs[0].info), layer, lowering)
    }

    fn describe(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        self.format.describe(out)
    }

    fn follows(&self) -> Follows {
        Follows::Inputs
    }

    fn operations(&self, _: &[Operand], result: &TensorInfo) -> u64 {
        result.elements() as u64
    }
}

impl Operator for Dequantize {
    fn name(&self) -> &'static str {
        "dequantize"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let matrix = Matrix::new(self.format, inputs, 0)?;
        require(self.output.is_float(), "dequantizing gives floats")?;
        result(&matrix, &[matrix.rows], self.output.into())
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let matrix = Matrix::new(self.format, inputs, 0)?;
        for position @ [row, k, ..] in result.shape().positions() {
            sink(&position, Value::Float(matrix.weight(row, k)));
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        lower(&Matrix::new(self.format, layer.inputs, 0)?, None, layer, lowering)
    }
}

/// A row of the matrix for each of `picks`.
fn result(matrix: &Matrix, picks: &[usize], output: Element) -> Result<TensorInfo, Error> {
    let is_stored_type = matrix.quantization.is_none() && output.data_type() == matrix.stored.info.data_type();
    require(output.data_type().is_float() || is_stored_type, "a matrix's rows are floats, or have its stored type")?;
    Ok(TensorInfo::new(&Shape::collect(picks.iter().copied().chain([matrix.format.depth]))?, output)?)
}

fn lower(matrix: &Matrix, indices: Option<&TensorInfo>, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
    let last = layer.result.rank() - 1;
    let tail = Tail::new(layer, &(0..last).collect::<heapless::Vec<_, MAX_RANK>>(), Some(last))?;
    let (picks, files) = (tail.present[0], &[UNPACKING, include_str!("lookup.cl")]);
    let mut launch = LaunchBuilder::new("packed_lookup", files, lowering.variant).with_tail(tail);
    launch.flag("INDEXED", indices.is_some());
    if let Some(indices) = indices {
        launch.input("indices", 0, indices);
    }
    let shape = PackedLookupShape {
        picks,
        rows: matrix.rows,
        block: Divisor::new(matrix.format.block),
        indices: indices
            .map_or(Axes::SCALAR, |indices| Axes::new(&indices.with_lengths(layer.result.lengths()), 0..last)),
        matrix: Packing::new(matrix).pass(&mut launch, lowering)?,
    };
    let grid = [matrix.format.depth.into(), picks, 1.into()];
    launch.emit(&shape, grid, lowering.device.default_work_group(planned(&grid)), lowering)
}
