use bamako::kernels::{Binary, Dequantize, MatrixFormat, PackedGather, PackedMatMul};
use bamako_core::DataType::{self, F16, F32, I8, I32, I64, U8};

use super::{Case, Input, Size, tensor};

/// A matrix, with the types of its scales and zero points, and whether each block has a zero point of its own.
fn matrix(
    rows: usize,
    format: MatrixFormat,
    stored: DataType,
    tables: Option<(DataType, DataType, bool)>,
) -> Vec<Input> {
    let length = format.depth.div_ceil(if format.nibbles { 2 } else { 1 });
    let mut inputs = vec![tensor(&[rows, length], stored).constant()];
    if let Some((scales, zero_points, is_table)) = tables {
        let blocks = [rows, format.blocks()];
        inputs.push(tensor(&blocks, scales).constant());
        inputs.push(tensor(if is_table { &blocks } else { &[] }, zero_points).within(0.0, 15.0).constant());
    }
    inputs
}

pub(super) fn cases(size: Size) -> Vec<Case> {
    let product = |name: &str, input: Input, format, matrix: &[Input]| {
        Case::new(name, PackedMatMul::new(format), [&[input], matrix].concat())
    };
    let lookup = |name: &str, indices, format, output: DataType, matrix: &[Input]| {
        let indices = tensor(&[3, 2], indices).within(-50.0, 50.0).wild();
        Case::new(name, PackedGather::new(format, output), [&[indices], matrix].concat())
    };
    let (rows, depth) = size.pick((70, 160), (6, 64));

    let nibbles = MatrixFormat::new(depth).in_blocks(32).with_nibbles(true);
    let symmetric = matrix(rows, nibbles, U8, Some((F32, U8, false)));
    let short = MatrixFormat::new(48).in_blocks(16).with_nibbles(true);
    let with_zeros = matrix(37, short, U8, Some((F16, U8, true)));
    let ragged = MatrixFormat::new(29).in_blocks(11).with_nibbles(true);
    let real_zeros = matrix(5, ragged, U8, Some((F32, F32, true)));
    let bytes = MatrixFormat::new(96).in_blocks(64);
    let whole = MatrixFormat::new(depth);
    let mut channels = matrix(rows, whole, I8, Some((F32, I8, false)));
    channels[0] = tensor(&[depth, rows], I8).constant().viewed(|info| info.permuted(&[1, 0]));
    let (floats, halves) = (matrix(rows, whole, F32, None), matrix(rows, whole, F16, None));
    let transposed = tensor(&[3, 29, 2], F32).viewed(|info| info.permuted(&[0, 2, 1]));
    vec![
        product("4 bits", tensor(&[3, size.pick(3, 2), depth], F32), nibbles, &symmetric).in_every_variant(),
        product("4 bits, zero points", tensor(&[3, 48], F16), short, &with_zeros).then(Binary::Add, tensor(&[37], F32)),
        product("4 bits, odd blocks", transposed, ragged, &real_zeros).scattered(),
        product("8 bits", tensor(&[96], F32), bytes, &matrix(33, bytes, U8, Some((F32, F16, true)))),
        product("8 bits by channel", tensor(&[5, depth], F32), whole, &channels),
        product("floats", tensor(&[1, depth], F32), whole, &floats),
        product("halves", tensor(&[3, depth], F16), whole, &halves).in_every_variant(),
        lookup("look-up of 4 bits", I64, short, F16, &with_zeros),
        lookup("look-up of stored bytes", I32, whole, I8, &channels[..1]),
        lookup("look-up of floats", I32, whole, F32, &floats).scattered(),
        lookup("look-up of halves", I64, whole, F32, &halves),
        Case::new("dequantize", Dequantize::new(ragged, F32), matrix(3, ragged, U8, Some((F32, F32, true)))),
    ]
}
