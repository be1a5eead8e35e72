//! Keeps matrices small on the device, by giving their products and look-ups the kernels that share one packing.
//!
//! That is done for a matrix that the model has quantized, for one that [`Options::weights`] asks to quantize, and for
//! a *tied* embedding, which both a look-up and a product read. The plan stores equal constants once, so the two need
//! not be one tensor.

mod census;
mod quantize;

use std::collections::HashMap;

use bamako_core::{DataType, TensorInfo};
use bamako_kernels::{Binary, Dequantize, Gather, MatrixFormat, Op, PackedGather, PackedMatMul, Value, View};
pub(crate) use census::Census;
use census::Treatment;

use super::Rewriter;
use crate::{Error, TensorId};

/// A matrix's format and its constants.
type Packed = (MatrixFormat, Vec<TensorId>);

/// What has been made of each view of a buffer, so that a matrix with many readers is converted once.
pub(super) type Converted = HashMap<*const [u8], Vec<(TensorInfo, Option<Packed>)>>;

impl Rewriter {
    pub(super) fn pack_weights(&mut self, op: &Op, inputs: &[TensorId]) -> Result<Option<TensorId>, Error> {
        match (op, inputs) {
            (Op::MatMul(_), &[x, weights]) => {
                self.quantized(weights, true).map(|matrix| self.packed_product(x, matrix)).transpose()
            }
            (Op::FullyConnected(_), &[x, weights, ref bias @ ..]) if census::is_of_floats(&self.graph, op, inputs) => {
                let Some(matrix) = self.converted(weights)? else { return Ok(None) };
                let product = self.packed_product(x, matrix)?;
                bias.first().map_or(Ok(product), |&bias| self.graph.add(Binary::Add, &[product, bias])).map(Some)
            }
            (&Op::Gather(gather), &[table, indices]) if gather == Gather::along(0) => {
                let matrix = self.quantized(table, false).map_or_else(|| self.converted(table), |it| Ok(Some(it)))?;
                matrix.map(|matrix| self.packed_rows(table, indices, matrix)).transpose()
            }
            // This is how importers look up one known row.
            (&Op::View(View::Slice { axis: 0, start, count: 1, .. }), &[table]) => {
                let Some(matrix) = self.quantized(table, false) else { return Ok(None) };
                let row = self.graph.values(&[1], DataType::I64, &[Value::Int(start as i64)])?;
                self.packed_rows(table, row, matrix).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn packed_product(&mut self, x: TensorId, (format, constants): Packed) -> Result<TensorId, Error> {
        self.graph.add(PackedMatMul::new(format), &[&[x], &constants[..]].concat())
    }

    fn packed_rows(&mut self, table: TensorId, rows: TensorId, (format, constants): Packed) -> Result<TensorId, Error> {
        let gather = PackedGather::new(format, self.graph.info(table)?.element());
        self.graph.add(gather, &[&[rows], &constants[..]].concat())
    }

    /// The quantized matrix that `tensor` is or, if `transposed`, is the transpose of.
    fn quantized(&self, mut tensor: TensorId, mut transposed: bool) -> Option<Packed> {
        loop {
            match self.producer(tensor)? {
                (Op::View(View::Transpose(order)), &[source]) => {
                    (tensor, transposed) = (source, transposed != (order[..] == [1, 0]));
                }
                (&Op::Dequantize(Dequantize { format, .. }), constants) if !transposed => {
                    return Some((format, constants.to_vec()));
                }
                _ => return None,
            }
        }
    }

    /// A constant as the packed kernels are to take it, if they are.
    fn converted(&mut self, matrix: TensorId) -> Result<Option<Packed>, Error> {
        let node = self.graph.nodes[matrix.0].clone();
        let weights = node.operand();
        let (Some(treatment), Some(buffer)) = (self.census.treatment(&weights), weights.data) else { return Ok(None) };
        let views = self.converted.entry(buffer).or_default();
        if let Some((_, known)) = views.iter().find(|(info, _)| *info == weights.info) {
            return Ok(known.clone());
        }
        let packed = match treatment {
            Treatment::Share(format) => Some((format, vec![matrix])),
            Treatment::Halve(format) => {
                Some((format, vec![quantize::halves(&mut self.graph, &weights)?.unwrap_or(matrix)]))
            }
            Treatment::Quantize { bits } => quantize::in_blocks(&mut self.graph, &weights, bits)?,
        };
        views.push((weights.info, packed.clone()));
        Ok(packed)
    }
}
