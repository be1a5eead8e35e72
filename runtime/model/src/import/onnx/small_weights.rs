//! Dequantized constants that only products and look-ups read, and so need never be floats on the device.

use bamako_core::DataType;
use bamako_kernels as kernels;

use super::{Importer, Node, Value, attributes::Attributes, proto, qdq::Quantized, tensors};
use crate::{Error, TensorId, graph::QuantizedMatrix};

/// How many transposes may lie between a matrix and its readers.
const MAX_TRANSPOSES: usize = 2;

impl Importer<'_> {
    /// The axis of the matrix `name` that all its readers take as rows: a product's outputs, or a look-up's entries.
    fn row_axis(&self, name: &str, transposes: usize) -> Option<usize> {
        let wanted = |reader: &proto::Node| {
            let attributes = Attributes::of(reader);
            let is_only = |index: usize| reader.input.iter().enumerate().all(|(at, it)| (it == name) == (at == index));
            match &*reader.op_type {
                "MatMul" if is_only(1) => Some(1),
                "Gemm" if is_only(1) => Some(usize::from(!attributes.flag("transB", false))),
                "Gather" if is_only(0) && matches!(attributes.int("axis"), None | Some(0 | -2)) => Some(0),
                "Transpose" if attributes.ints("perm").is_none_or(|order| order == [1, 0]) => {
                    Some(1 - self.row_axis(reader.output.first()?, transposes.checked_sub(1)?)?)
                }
                _ => None,
            }
        };
        // The nodes within a branch or a loop are readers too, once it is entered.
        let holds_graphs = |reader: &proto::Node| reader.attribute.iter().any(|attribute| attribute.g.is_some());
        let readers = self.consumers.get(name)?.iter().filter(|reader| !reader.is_some_and(holds_graphs));
        let mut axes = readers.map(|&reader| wanted(reader?));
        let first = axes.next()??;
        axes.all(|axis| axis == Some(first)).then_some(first)
    }

    /// The tensor `name` as a matrix that stays quantized, if its readers allow. Its scales and zero points are single
    /// values, or run along `axis`: as a vector if the matrix has no `block`, and otherwise as a matrix.
    fn small_matrix(
        &mut self,
        name: &str,
        mut matrix: QuantizedMatrix,
        axis: Option<usize>,
        real: DataType,
    ) -> Result<Option<TensorId>, Error> {
        let info = self.graph.info(matrix.integers)?;
        let parts = [matrix.integers, matrix.scales, matrix.zero_points];
        let is_matrix =
            info.rank() == 2 && info.elements() > 0 && matches!(info.data_type(), DataType::I8 | DataType::U8);
        let is_stored = parts.iter().all(|&part| self.graph.is_constant(part));
        let is_real = real.is_float() && self.graph.info(matrix.scales)?.data_type().is_float();
        let Some(rows) = (is_matrix && is_stored && is_real).then(|| self.row_axis(name, MAX_TRANSPOSES)).flatten()
        else {
            return Ok(None);
        };
        // A scale must belong to one row.
        if axis.is_some_and(|axis| (axis == rows) == matrix.block.is_some()) {
            return Ok(None);
        }
        let order = [rows, 1 - rows];
        matrix.integers = self.graph.transpose(matrix.integers, &order)?;
        for table in [&mut matrix.scales, &mut matrix.zero_points] {
            *table = match self.graph.info(*table)?.elements() {
                count if count == 1 || matrix.block.is_none() => self.graph.reshape(*table, &[count, 1])?,
                _ => self.graph.transpose(*table, &order)?,
            };
        }
        let floats = self.graph.dequantized_matrix(matrix, real)?;
        self.graph.transpose(floats, &order).map(Some)
    }

    /// The floats of a `DequantizeLinear` that was put off.
    pub(super) fn dequantize(&mut self, name: &str, quantized: Quantized) -> Result<TensorId, Error> {
        let Quantized { integers, channels, real } = quantized;
        let info = self.graph.info(integers)?;
        if let Some(quantization) = info.quantization().filter(|_| info.rank() == 2 && self.graph.is_constant(integers))
        {
            let scales = channels.map_or_else(|| self.graph.floats(&[], &[quantization.scale]), |it| Ok(it.1))?;
            let zero_points = self.graph.floats(&[], &[quantization.zero_point as f32])?;
            let matrix = QuantizedMatrix { integers, scales, zero_points, block: None, is_4bit: false };
            if let Some(floats) = self.small_matrix(name, matrix, channels.map(|(axis, _)| axis), real)? {
                return Ok(floats);
            }
        }
        quantized.dequantize(&mut self.graph)
    }
}

impl<'m> Node<'_, 'm> {
    /// The result of any other `DequantizeLinear`, if that can stay quantized.
    pub fn small_matrix(&mut self, real: DataType) -> Result<Option<TensorId>, Error> {
        let ((integers, shape), (scales, scales_shape)) = (self.input_with_shape(0)?, self.input_with_shape(1)?);
        let Some(name) = self.source.output.first().filter(|_| shape.rank() == 2) else { return Ok(None) };
        let block = tensors::extents(&[self.attributes.int("block_size").unwrap_or(0)])?[0];
        let zero_points = self.optional(2).map_or_else(|| self.graph().floats(&[], &[0.0]), Ok)?;
        let (zeros_shape, axis) = (self.shape(zero_points)?, shape.axis(self.attributes.int("axis").unwrap_or(1)));
        let (axis, block) = match axis {
            _ if scales_shape.elements() == 1 => (None, None),
            Ok(axis) if block == 0 && scales_shape == [shape[axis]] => (Some(axis), None),
            Ok(axis) if block > 0 && scales_shape == shape.with_extent(axis, shape[axis].div_ceil(block))? => {
                (Some(axis), Some(block))
            }
            _ => return Ok(None),
        };
        if zeros_shape.elements() != 1 && zeros_shape != scales_shape {
            return Ok(None);
        }
        let matrix = QuantizedMatrix { integers, scales, zero_points, block, is_4bit: self.is_4bit(0) };
        self.importer.small_matrix(name, matrix, axis, real)
    }

    /// Whether an input is stored 4-bit integers, and this is an operator that takes those.
    pub fn is_4bit(&self, index: usize) -> bool {
        self.stored_4bit(index).is_some()
    }

    fn stored_4bit(&self, index: usize) -> Option<&'m proto::Tensor> {
        let takes_them = matches!(&*self.source.op_type, "DequantizeLinear" | "GatherBlockQuantized");
        match *self.importer.values.get(&**self.source.input.get(index).filter(|_| takes_them)?)? {
            Value::Stored(tensor) if tensors::holding_4bit(tensor.data_type).is_some() => Some(tensor),
            _ => None,
        }
    }

    /// Such an input with a byte for each value. No other node gets to see it, since it would take it for 8 bits.
    pub(super) fn read_4bit(&mut self, index: usize) -> Result<Option<TensorId>, Error> {
        let Some(tensor) = self.stored_4bit(index) else { return Ok(None) };
        let Some(data_type) = tensors::holding_4bit(tensor.data_type) else { return Ok(None) };
        let (shape, importer) = (tensors::extents(&tensor.dims)?, &mut *self.importer);
        let pairs = importer.initializers.read_pairs(tensor, &shape, &mut importer.graph)?;
        let value = |index: usize| {
            let high = pairs[index / 2] << (4 - index % 2 * 4);
            kernels::Value::Int(if data_type == DataType::I8 { (high as i8 >> 4).into() } else { (high >> 4).into() })
        };
        self.graph().generate(&shape, data_type, value).map(Some)
    }
}
