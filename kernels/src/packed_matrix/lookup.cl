
// Rows of a packed matrix. A work-item gives one weight: x counts through the depth, and y through the rows.
//
// INDEXED: the tensor `indices` picks the rows. A negative index counts from the end, and any is then clamped.

kernel void packed_lookup(PARAMETERS) {
    const PackedLookupShape lookup = SHAPE;
    const MatrixShape matrix = lookup.matrix;
    const int k = get_global_id(0), pick = get_global_id(1);
    if (k >= matrix.depth || pick >= lookup.picks) {
        return;
    }
#if INDEXED
    const indices_t given = read_indices(indices + indices_offset, locate(lookup.indices, pick)), rows = lookup.rows;
    const uint row = clamp(given < 0 ? given + rows : given, (indices_t)0, rows - 1);
#else
    const uint row = pick;
#endif
    const uint block = index_over(k, lookup.block), entry = first_entry(matrix, row) + block * 32;
    const uint place = k + block * (matrix.block_runs.value * RUN - matrix.block);
    Bytes word = packed + packed_offset + first_word(matrix, row) + place / PER_WORD * LINE_BYTES;
#if BITS == 32
    float weight = read_f32(word, 0);
#elif BITS == 16
    float weight = read_f16(word, place % 2);
#else
    float weight = *(global const uint *)word >> (place % PER_WORD * BITS) & ((1u << BITS) - 1);
#endif
#if ZERO_TABLE
    weight -= read_zeros(zeros + zeros_offset, entry);
#else
    weight -= matrix.zero_point;
#endif
#if SCALED
    weight *= read_scales(scales + scales_offset, entry);
#endif
    store1(TAIL_ARGUMENTS, pick, k, weight);
}
