
// A batched matrix product of two run-time operands. A work-item computes 4 rows by 4 columns; z counts the batch.
//
// Each turn of its loop takes four values along the depth. A_DEPTH, B_DEPTH: that operand is read in vectors along the
// depth. B_COLUMNS: b is read in vectors along its columns. With PARTS above 1 the sum is too long for one work-item's
// loop, and so many items along x share it.

MatMulShape m;

// Four values along the depth, from `k` on. Those past its end are zeros.
#define ALONG_DEPTH(load, start, stride)                                                                               \
    result4_t(load(start + k * stride), k + 1 < m.depth ? load(start + (k + 1) * stride) : result_t(0),                \
              k + 2 < m.depth ? load(start + (k + 2) * stride) : result_t(0),                                          \
              k + 3 < m.depth ? load(start + (k + 3) * stride) : result_t(0))

result4_t row_of_a(int start, int k) {
#if A_DEPTH
    return load4_a(start + k);
#else
    return ALONG_DEPTH(load_a, start, m.a_depth_stride);
#endif
}

// Four lines of b from `k` on, each across the four columns that start at `columns`.
void load_lines(out result4_t lines[4], ivec4 columns, int k) {
#if B_COLUMNS
    EACH_ROW(lines[r] = r == 0 || k + r < m.depth ? load4_b(columns.x + (k + r) * m.b_depth_stride) : result4_t(0);)
#else
    result4_t turned[4];
#if B_DEPTH
    EACH_ROW(turned[r] = load4_b(columns[r] + k);)
#else
    EACH_ROW(turned[r] = ALONG_DEPTH(load_b, columns[r], m.b_depth_stride);)
#endif
    EACH_ROW(lines[r] = result4_t(turned[0][r], turned[1][r], turned[2][r], turned[3][r]);)
#endif
}

#if PARTS > 1
shared result4_t partials[PARTS * 4];
#endif

// Takes the tensors `a` and `b`.
void main() {
    m = SHAPE;
    int part = get_global_id(0) % PARTS, column = get_global_id(0) / PARTS * 4;
    int row = get_global_id(1) * 4, batch = get_global_id(2);
    // The items that share a sum are a whole work-group, so either all of them leave here, or none.
    if (column >= m.columns || row >= m.rows || batch >= m.batches) {
        return;
    }
    // Rows and columns past the end repeat the last one, and are not stored.
    ivec4 lanes = ivec4(0, 1, 2, 3);
    ivec4 rows = locate(m.a_batches, batch) + min(row + lanes, m.rows - 1) * m.a_row_stride;
    ivec4 columns = locate(m.b_batches, batch) + min(column + lanes, m.columns - 1) * m.b_column_stride;

    result4_t sums[4], lines[4];
    EACH_ROW(sums[r] = result4_t(0);)
    for (int k = part * 4; k < m.depth; k += PARTS * 4) {
        load_lines(lines, columns, k);
        EACH_ROW({
            result4_t x = row_of_a(rows[r], k);
            sums[r] = sums[r] + x.x * lines[0] + x.y * lines[1] + x.z * lines[2] + x.w * lines[3];
        })
    }
#if PARTS > 1
    EACH_ROW(partials[part * 4 + r] = sums[r];)
    LOCAL_BARRIER();
    for (int other = 1; other < PARTS && part == 0; ++other) {
        EACH_ROW(sums[r] += partials[other * 4 + r];)
    }
#endif
    EACH_ROW(if (part == 0 && row + r < m.rows) { store4(batch * m.rows + row + r, column, sums[r]); })
}
