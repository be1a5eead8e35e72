// Any function of one or two tensors of bytes, as a look-up. A work-item stores four columns of one row.
//
// Nothing here depends on the function or on the tensors' strides, so all such layers share this one program.

INLINE uint row_start(const ByteStrides strides, uint offset, int row, int column) {
    return offset + locate(strides.rows, row) + column * strides.column;
}

// The first `count` of four columns. The other lanes repeat the last of them.
INLINE uint4 read_columns(Bytes at, const ByteStrides strides, uint start, int count) {
    if (strides.vector && count >= 4) {
        return convert_uint4(*(global const uchar4 *)(at + start));
    }
    const uint4 each = start + as_uint4(min((int4)(0, 1, 2, 3), (int4)(count - 1)) * strides.column);
    return (uint4)(at[each.x], at[each.y], at[each.z], at[each.w]);
}

// Takes the tensors `first`, `second` and `output`, and the `table`, whose index is `first + 256 * second`.
kernel void look_up(PARAMETERS) {
    const LookupShape lookup = SHAPE;
    const int column = get_global_id(0) * 4, row = get_global_id(1), count = lookup.columns - column;
    if (count <= 0 || row >= lookup.rows) {
        return;
    }
    uint4 values = read_columns(first, lookup.first, row_start(lookup.first, first_offset, row, column), count);
    if (lookup.operands == 2) {
        values += read_columns(second, lookup.second, row_start(lookup.second, second_offset, row, column), count) << 8;
    }
    if (lookup.operands > 0) {
        values += table_offset;
        values = (uint4)(table[values.x], table[values.y], table[values.z], table[values.w]);
    }
    uint at = row_start(lookup.output, output_offset, row, column);
    if (lookup.output.vector && count >= 4) {
        *(global uchar4 *)(output + at) = convert_uchar4(values);
        return;
    }
    for (int lane = 0; lane < min(count, 4); ++lane, at += lookup.output.column, values = values.s1230) {
        output[at] = values.x;
    }
}
