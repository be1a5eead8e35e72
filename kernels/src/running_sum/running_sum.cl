// A running sum along each row, in three launches. A row is cut into blocks of BLOCK elements, and `totals` holds a
// float for each block of each row.

#if STAGE == 0
// Takes the matrix `input`, and writes `totals`. A work-item adds up one block.
kernel void sum_blocks(PARAMETERS) {
    const RunningSumShape sums = SHAPE;
    const int block = get_global_id(0), row = get_global_id(1);
    if (block >= sums.blocks || row >= sums.rows) {
        return;
    }
    float total = 0;
    for (int i = block * BLOCK; i < min((block + 1) * BLOCK, sums.length); ++i) {
        total += read_input(input + input_offset, row * sums.row_stride + i * sums.stride);
    }
    write_f32(totals + totals_offset, row * sums.blocks + block, total);
}

#elif STAGE == 1
// Replaces each of `totals` by the sum of all before it. A work-item does one row. With CARRIES, a row starts from its
// entry in `carried`, and leaves its whole sum there.
kernel void sum_totals(PARAMETERS) {
    const RunningSumShape sums = SHAPE;
    const int row = get_global_id(0);
    if (row >= sums.rows) {
        return;
    }
#if CARRIES
    float before = read_f32(carried + carried_offset, row);
#else
    float before = 0;
#endif
    for (int i = row * sums.blocks; i < (row + 1) * sums.blocks; ++i) {
        const float total = read_f32(totals + totals_offset, i);
        write_f32(totals + totals_offset, i, before);
        before += total;
    }
#if CARRIES
    write_f32(carried + carried_offset, row, before);
#endif
}

#else
// Takes the matrix `input`, and `totals`. A work-item stores the sums of one block.
kernel void sum_elements(PARAMETERS) {
    const RunningSumShape sums = SHAPE;
    const int block = get_global_id(0), row = get_global_id(1);
    if (block >= sums.blocks || row >= sums.rows) {
        return;
    }
    float sum = read_f32(totals + totals_offset, row * sums.blocks + block);
    for (int i = block * BLOCK; i < min((block + 1) * BLOCK, sums.length); ++i) {
        sum += read_input(input + input_offset, row * sums.row_stride + i * sums.stride);
        store1(TAIL_ARGUMENTS, row, i, sum);
    }
}
#endif
