// A batched matrix product of two run-time operands. A work-item computes 4 rows by 4 columns; z counts the batch.
//
// A_DEPTH, B_DEPTH: that operand has aligned vectors along the depth. B_COLUMNS: b has them along its columns.
// WRAPPING is the type of a sum, and RESULT that of the result.

#define Sum JOIN(WRAPPING, 4)
#define A4(i) JOIN(as_, Sum)(read4_a(a, i))
#define B4(i) JOIN(as_, Sum)(read4_b(b, i))

// Takes the tensors `a` and `b`.
kernel void matmul(PARAMETERS) {
    const MatMulShape m = SHAPE;
    const int column = get_global_id(0) * 4, row = get_global_id(1) * 4, batch = get_global_id(2);
    if (column >= m.columns || row >= m.rows || batch >= m.batches) {
        return;
    }
    a += a_offset;
    b += b_offset;
    const int4 lanes = (int4)(0, 1, 2, 3);
    // Rows and columns past the end repeat the last one, and are not stored.
    const int4 rows = locate(m.a_batches, batch) + min(row + lanes, (int4)(m.rows - 1)) * m.a_row_stride;
    const int4 columns = locate(m.b_batches, batch) + min(column + lanes, (int4)(m.columns - 1)) * m.b_column_stride;
    const int starts[4] = {rows.x, rows.y, rows.z, rows.w};

    Sum sum[4] = {(Sum)0, (Sum)0, (Sum)0, (Sum)0};
    int k = 0;
#if A_DEPTH && (B_DEPTH || B_COLUMNS)
    for (; k < m.depth; k += 4) {
#if B_COLUMNS
        const Sum b0 = B4(columns.x + k * m.b_depth_stride), b1 = B4(columns.x + (k + 1) * m.b_depth_stride);
        const Sum b2 = B4(columns.x + (k + 2) * m.b_depth_stride), b3 = B4(columns.x + (k + 3) * m.b_depth_stride);
#else
        const Sum p = B4(columns.x + k), q = B4(columns.y + k), s = B4(columns.z + k), t = B4(columns.w + k);
        const Sum b0 = (Sum)(p.x, q.x, s.x, t.x), b1 = (Sum)(p.y, q.y, s.y, t.y);
        const Sum b2 = (Sum)(p.z, q.z, s.z, t.z), b3 = (Sum)(p.w, q.w, s.w, t.w);
#endif
        UNROLL for (int r = 0; r < 4; ++r) {
            const Sum x = A4(starts[r] + k);
            sum[r] = sum[r] + x.x * b0 + x.y * b1 + x.z * b2 + x.w * b3;
        }
    }
#else
    for (; k < m.depth; ++k) {
        const int4 at = columns + k * m.b_depth_stride;
        const Sum line = B_COLUMNS ? B4(at.x) : JOIN(as_, Sum)(READ_FOUR(b, at));
        UNROLL for (int r = 0; r < 4; ++r) sum[r] += (WRAPPING)read_a(a, starts[r] + k * m.a_depth_stride) * line;
    }
#endif
    UNROLL for (int r = 0; r < 4; ++r) {
        if (row + r < m.rows) {
            store4(TAIL_ARGUMENTS, batch * m.rows + row + r, column, JOIN(as_, JOIN(RESULT, 4))(sum[r]));
        }
    }
}
