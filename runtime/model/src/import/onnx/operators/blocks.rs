//! ONNX Runtime's operators for weights that are quantized in blocks.

use bamako_kernels::{Binary, Dequantize, Gather, MatrixFormat, Value};

use crate::{
    DataType, Error, TensorId,
    graph::QuantizedMatrix,
    import::onnx::{Node, invalid, require, unsupported},
};

pub fn matmul(n: &mut Node) -> Result<TensorId, Error> {
    // The level permits 8-bit activations, and does not ask for them.
    n.attributes.ignore(&["accuracy_level"]);
    if n.attributes.flag("weight_prepacked", false) {
        return Err(unsupported("weights that are packed for CUDA are not supported"));
    }
    let [depth, rows, block] = ["K", "N", "block_size"].map(|name| n.attributes.positive(name));
    let (depth, rows, block, bits) = (depth?, rows?, block?, bits(n)?);
    let (blocks, x) = (depth.div_ceil(block), n.input(0)?);
    let in_order = |groups: Vec<i64>| (0..depth).all(|k| groups.get(k) == Some(&((k / block) as i64)));
    if !n.ints(4)?.is_none_or(in_order) {
        return Err(unsupported("blocks that `g_idx` reorders are not supported"));
    }
    let (weights, scales) = (n.constant(1)?, n.constant(2)?);
    let (weights, scales) = (in_rows(n, weights, rows)?, n.reshape(scales, &[rows, blocks])?);
    let row_bytes = (blocks as u128 * block as u128 * bits as u128).div_ceil(8);
    require(n.shape(weights)?[1] as u128 == row_bytes, "the weights do not have `N` rows of whole blocks")?;
    let zero_points = match n.optional_constant(3)? {
        Some(zeros) if n.data_type(zeros)?.is_float() => n.reshape(zeros, &[rows, blocks])?,
        Some(zeros) => in_rows(n, zeros, rows).and_then(|zeros| unpacked(n, zeros, bits, blocks))?,
        None => middle(n, bits)?,
    };
    let matrix = packed_matrix(n, [weights, scales, zero_points], bits, MatrixFormat::new(depth).in_blocks(block))?;
    let columns = n.transpose(matrix, &[1, 0])?;
    let product = n.graph().matmul(x, columns)?;
    n.optional(5).map_or(Ok(product), |bias| n.add(Binary::Add, &[product, bias]))
}

pub fn gather(n: &mut Node) -> Result<TensorId, Error> {
    let (data, indices, scales, zeros) = (n.constant(0)?, n.input(1)?, n.constant(2)?, n.optional_constant(3)?);
    let (shape, bits, is_4bit) = (n.shape(data)?, bits(n)?, n.is_4bit(0));
    let axis = |name, default| shape.axis(n.attributes.int(name).unwrap_or(default));
    let (gathered, quantized) = (axis("gather_axis", 0)?, axis("quantize_axis", 1)?);
    let block = n.attributes.int("block_size").map_or(Ok(128), |_| n.attributes.positive("block_size"))?;
    let last = shape.rank() - 1;
    require(is_4bit || quantized == last, "bytes must be quantized along their last axis")?;
    let depth = if is_4bit { shape[quantized] } else { shape[last] * (8 / bits) };
    let blocks = depth.div_ceil(block);
    require(n.shape(scales)? == shape.with_extent(quantized, blocks)?, "each block must have a scale")?;

    // With the quantized axis last, the data is the rows of a matrix.
    let order: Vec<_> = (0..=last).filter(|&axis| axis != quantized).chain([quantized]).collect();
    let leading: Vec<_> = order[..last].iter().map(|&axis| shape[axis]).collect();
    let mut as_matrix = |tensor| n.transpose(tensor, &order).and_then(|it| in_rows(n, it, leading.iter().product()));
    let (integers, scales, zeros) = (as_matrix(data)?, as_matrix(scales)?, zeros.map(as_matrix).transpose()?);
    let matrix = if is_4bit {
        let zero_points = zeros.map_or_else(|| n.graph().floats(&[], &[0.0]), Ok)?;
        let real = n.data_type(scales)?;
        n.graph()
            .dequantized_matrix(QuantizedMatrix { integers, scales, zero_points, block: Some(block), is_4bit }, real)?
    } else {
        let zero_points = if let Some(zeros) = zeros { unpacked(n, zeros, bits, blocks)? } else { middle(n, bits)? };
        packed_matrix(n, [integers, scales, zero_points], bits, MatrixFormat::new(depth).in_blocks(block))?
    };
    let table = n.reshape(matrix, &[&leading[..], &[depth]].concat())?;
    let back: Vec<_> = (0..quantized).chain([last]).chain(quantized..last).collect();
    let table = n.transpose(table, &back)?;
    n.add(Gather::along(gathered), &[table, indices])
}

fn bits(n: &Node) -> Result<usize, Error> {
    match n.attributes.int("bits").unwrap_or(4) {
        bits @ (2 | 4 | 8) => Ok(bits as usize),
        bits => Err(unsupported(format!("weights of {bits} bits are not supported"))),
    }
}

/// The zero point where the model gives none.
fn middle(n: &mut Node, bits: usize) -> Result<TensorId, Error> {
    n.graph().floats(&[], &[f32::from(1u8 << (bits - 1))])
}

fn in_rows(n: &mut Node, tensor: TensorId, rows: usize) -> Result<TensorId, Error> {
    let length = n.shape(tensor)?.elements().checked_div(rows).ok_or_else(|| invalid("the weights are empty"))?;
    n.reshape(tensor, &[rows, length])
}

/// The first `count` values in each row of `bytes`, whose lowest bits come first, with a byte for each.
fn unpacked(n: &mut Node, bytes: TensorId, bits: usize, count: usize) -> Result<TensorId, Error> {
    let (node, per_byte) = (n.graph().node(bytes)?.clone(), 8 / bits);
    let (source, shape) = (node.operand(), node.info.shape());
    require(node.info.data_type() == DataType::U8, "packed values must be uint8")?;
    require(shape[1] >= count.div_ceil(per_byte), "a row of packed values is too short")?;
    n.graph().generate(&[shape[0], count], DataType::U8, |index| {
        let (row, place) = (index / count, index % count);
        Value::Int(source.get(&[row, place / per_byte]).int() >> (place % per_byte * bits) & ((1 << bits) - 1))
    })
}

/// The floats that rows of packed unsigned values mean. Values of 2 bits are stored in 4.
fn packed_matrix(
    n: &mut Node,
    [bytes, scales, zero_points]: [TensorId; 3],
    bits: usize,
    format: MatrixFormat,
) -> Result<TensorId, Error> {
    let real = n.data_type(scales)?;
    require(n.data_type(bytes)? == DataType::U8, "packed values must be uint8")?;
    if bits == 2 {
        let integers = unpacked(n, bytes, bits, format.depth)?;
        let matrix = QuantizedMatrix { integers, scales, zero_points, block: Some(format.block), is_4bit: true };
        return n.graph().dequantized_matrix(matrix, real);
    }
    let stored = n.graph().narrow(bytes, 1, 0..format.depth.div_ceil(8 / bits))?;
    n.add(Dequantize::new(format.with_nibbles(bits == 4), real), &[stored, scales, zero_points])
}
