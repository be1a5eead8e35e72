// A batched matrix product of two run-time operands. A work-item computes 4 rows by 4 columns; z counts the batch.
//
// A_DEPTH, B_DEPTH: that operand has aligned vectors along the depth. B_COLUMNS: b has them along its columns.

typedef struct {
    int batches, rows, columns, depth;
    int a_row_stride, a_depth_stride, b_depth_stride, b_column_stride;
    Axes a_batches, b_batches;
} MatMul;

#define FOUR(name, i) (name##4_t)(read_##name(name, (i).x), read_##name(name, (i).y), read_##name(name, (i).z), read_##name(name, (i).w))

kernel void matmul(Bytes a, uint a_offset, Bytes b, uint b_offset, const MatMul shape, TAIL_PARAMETERS) {
    const MatMul m = SHAPE;
    const int column = get_global_id(0) * 4, row = get_global_id(1) * 4, batch = get_global_id(2);
    if (column >= m.columns || row >= m.rows || batch >= m.batches) {
        return;
    }
    a += a_offset;
    b += b_offset;
    const int4 lanes = (int4)(0, 1, 2, 3);
    // Rows and columns past the end repeat the last one, and are not stored.
    const int4 rows = locate(m.a_batches, batch) + min(row + lanes, m.rows - 1) * m.a_row_stride;
    const int4 columns = locate(m.b_batches, batch) + min(column + lanes, m.columns - 1) * m.b_column_stride;
    const int starts[4] = {rows.x, rows.y, rows.z, rows.w};

    result4_t sum[4] = {(result4_t)0, (result4_t)0, (result4_t)0, (result4_t)0};
    int k = 0;
#if A_DEPTH && (B_DEPTH || B_COLUMNS)
    for (; k < m.depth; k += 4) {
#if B_COLUMNS
        const b4_t b0 = read4_b(b, columns.x + k * m.b_depth_stride), b1 = read4_b(b, columns.x + (k + 1) * m.b_depth_stride);
        const b4_t b2 = read4_b(b, columns.x + (k + 2) * m.b_depth_stride), b3 = read4_b(b, columns.x + (k + 3) * m.b_depth_stride);
#else
        const b4_t p = read4_b(b, columns.x + k), q = read4_b(b, columns.y + k);
        const b4_t s = read4_b(b, columns.z + k), t = read4_b(b, columns.w + k);
        const b4_t b0 = (b4_t)(p.x, q.x, s.x, t.x), b1 = (b4_t)(p.y, q.y, s.y, t.y);
        const b4_t b2 = (b4_t)(p.z, q.z, s.z, t.z), b3 = (b4_t)(p.w, q.w, s.w, t.w);
#endif
        UNROLL for (int r = 0; r < 4; ++r) {
            const a4_t x = read4_a(a, starts[r] + k);
            sum[r] = sum[r] + x.x * b0 + x.y * b1 + x.z * b2 + x.w * b3;
        }
    }
#else
    for (; k < m.depth; ++k) {
        const b4_t line = B_COLUMNS ? read4_b(b, columns.x + k * m.b_depth_stride) : FOUR(b, columns + k * m.b_depth_stride);
        UNROLL for (int r = 0; r < 4; ++r) sum[r] += read_a(a, starts[r] + k * m.a_depth_stride) * line;
    }
#endif
    UNROLL for (int r = 0; r < 4; ++r) {
        if (row + r < m.rows) {
            store4(TAIL_ARGUMENTS, batch * m.rows + row + r, column, sum[r]);
        }
    }
}
