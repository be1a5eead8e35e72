//! Quantized matrices that a layer of floats reads, and that stay quantized on the device.

use std::collections::{HashMap, HashSet};

use bamako_core::DataType;

use super::{
    error::{Result, invalid},
    node::Node,
    reader::{Blocks, Subgraph, Tensor},
    schema::TensorType,
};
use crate::{TensorId, graph::QuantizedMatrix};

/// What a subgraph's import knows of its matrices, by their tensor numbers.
#[derive(Default)]
pub(super) struct Matrices {
    /// Those that are in the graph, each with the axis of its rows.
    added: HashMap<(i32, usize), TensorId>,
    /// The tensors that are read in another way than as a fully connected layer's weights or as an embedding.
    other_uses: Option<HashSet<i32>>,
}

fn other_uses(subgraph: &Subgraph) -> HashSet<i32> {
    let mut numbers: HashSet<i32> = subgraph.outputs.iter().copied().collect();
    for operator in &subgraph.operators {
        let takes_matrix = matches!(&*operator.name, "EMBEDDING_LOOKUP" | "FULLY_CONNECTED");
        let inputs = operator.inputs.iter().enumerate();
        numbers.extend(inputs.filter(|&(index, _)| !takes_matrix || index != 1).map(|(_, number)| number));
    }
    numbers
}

impl Node<'_, '_> {
    /// An input as floats, if it is a stored matrix of integers whose scales each belong to one of its `rows`: the axis
    /// of a product's outputs or of an embedding's entries.
    pub fn small_matrix(&mut self, input: usize, rows: usize) -> Result<Option<TensorId>> {
        let tensor = self.declared(input)?;
        let key = (self.operator.inputs[input], rows);
        if let Some(&known) = self.scope.matrices.added.get(&key) {
            return Ok(Some(known));
        }
        if tensor.data.is_empty() || tensor.shape.len() != 2 || tensor.extents()?.elements() == 0 {
            return Ok(None);
        }
        let data_type = tensor.stored_type()?;
        let tables = match tensor.blocks {
            _ if !matches!(data_type, DataType::I8 | DataType::U8) => None,
            Some(blocks) => (rows == 0).then(|| self.block_tables(tensor, blocks)).transpose()?,
            None => self.row_tables(tensor, rows)?,
        };
        let Some([scales, zero_points]) = tables else { return Ok(None) };
        let (graph, order) = (self.graph(), [rows, 1 - rows]);
        let stored = tensor.stored(graph, data_type.into())?;
        let (block, is_4bit) = (tensor.blocks.map(|blocks| blocks.size), tensor.type_code == TensorType::Int4 as i8);
        let matrix =
            QuantizedMatrix { integers: graph.transpose(stored, &order)?, scales, zero_points, block, is_4bit };
        let floats = graph.dequantized_matrix(matrix, DataType::F32)?;
        let floats = graph.transpose(floats, &order)?;
        self.scope.matrices.added.insert(key, floats);
        Ok(Some(floats))
    }

    /// The result of a `DEQUANTIZE`, if it is such a matrix, and nothing needs it as floats.
    pub fn small_result(&mut self) -> Result<Option<TensorId>> {
        let subgraph = self.scope.subgraph;
        let others = self.scope.matrices.other_uses.get_or_insert_with(|| other_uses(subgraph));
        let is_needed = self.operator.outputs.iter().any(|number| others.contains(number));
        if is_needed || self.output()?.data_type() != DataType::F32 { Ok(None) } else { self.small_matrix(0, 0) }
    }

    /// The scales and zero points of a matrix that has one of each, or one for each row.
    fn row_tables(&mut self, tensor: &Tensor, rows: usize) -> Result<Option<[TensorId; 2]>> {
        let is_per_channel = tensor.is_per_channel()?;
        if if is_per_channel { tensor.channel_axis()? != rows } else { tensor.element()?.quantization().is_none() } {
            return Ok(None);
        }
        let count = tensor.scales.len();
        let zero_points = (0..count).map(|row| Ok(tensor.zero_point(row)? as f32)).collect::<Result<Vec<_>>>()?;
        Ok(Some([self.graph().floats(&[count, 1], &tensor.scales)?, self.graph().floats(&[count, 1], &zero_points)?]))
    }

    /// The same for blocks along the rows, where they are tensors of their own.
    fn block_tables(&mut self, tensor: &Tensor, blocks: Blocks) -> Result<[TensorId; 2]> {
        let shape = tensor.extents()?;
        let table_shape = [shape[0], shape[1].div_ceil(blocks.size)];
        let mut table = |number: i32| {
            let stored = self.scope.declared(number)?;
            if stored.data.is_empty() || stored.extents()?.elements() != table_shape[0] * table_shape[1] {
                return invalid(format!("each block of `{}` must have a stored scale and zero point", tensor.name));
            }
            let values = stored.stored(self.graph(), stored.data_type()?.into())?;
            self.reshape(values, &table_shape)
        };
        let (scales, zero_points) = (table(blocks.scales)?, blocks.zero_points.map(table).transpose()?);
        Ok([scales, zero_points.map_or_else(|| self.graph().floats(&[], &[0.0]), Ok)?])
    }
}
