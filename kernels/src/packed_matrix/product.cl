
// Rows of `input` times a packed matrix. A work-item computes ROWS rows of 4 columns, which are rows of the matrix.
//
// With SPLIT, the items along z take turns at the runs, so that a work-group reads its panel from start to end. One row
// scales each run's sum. Several rows share each weight, and scale that.
//
// VECTORS: the input has aligned vectors along the depth, and no run holds padding.
// UNROLLED: a whole run's loads are in flight at once. Otherwise its length is an argument, or Mesa would unroll it.
//
// Registers: 4 sums and an offset for each row, 16 weights, and 4 each of words, inputs, scales and zero points.

// Four inputs from depth `k` on, of the row at byte `start`. They are 0 from `end` on.
INLINE float4 TILED(four_inputs)(const PackedProductShape product, Bytes input, uint start, int k, int end) {
#if VECTORS
    return read4_input(advance(input, start + k * INPUT_BYTES), 0);
#else
#define INPUT_AT(depth) (depth < end ? read_input(input + start, (depth) * product.depth_stride) : 0.0f)
    return (float4)(INPUT_AT(k), INPUT_AT(k + 1), INPUT_AT(k + 2), INPUT_AT(k + 3));
#endif
}

// The weights at one of a step's eight depths.
#define UNPACK(depth)                                                                                                  \
    if ((depth) % PER_WORD == 0) {                                                                                     \
        words = *(global const uint4 *)advance(packed, line), line += LINE_BYTES;                                      \
    }                                                                                                                  \
    w[(depth) % 4] = unpack(words, (depth) % PER_WORD, zero);                                                          \
    if (ROWS > 1) {                                                                                                    \
        w[(depth) % 4] = KEEPS_ZERO ? w[(depth) % 4] * scale + offset : w[(depth) % 4] * scale;                        \
    }

#define MULTIPLY(total, r, first)                                                                                      \
    x = TILED(four_inputs)(product, input, starts[r], k + first, end);                                                 \
    total = total + x.x * w[0] + x.y * w[1] + x.z * w[2] + x.w * w[3];

#define FOUR_DEPTHS(first)                                                                                             \
    UNPACK(first) UNPACK(first + 1) UNPACK(first + 2) UNPACK(first + 3)                                                \
    if (ROWS == 1) {                                                                                                   \
        MULTIPLY(run_sum, 0, first)                                                                                    \
        input_sum += x.x + x.y + x.z + x.w;                                                                            \
    } else {                                                                                                           \
        REPEAT(r, ROWS, MULTIPLY(sum[r], r, first))                                                                    \
    }

kernel void TILED(packed_product)(PARAMETERS) {
    const PackedProductShape product = SHAPE;
    const MatrixShape matrix = product.matrix;
    const int column = get_global_id(0) * 4, row = get_global_id(1) * ROWS;
    const int part = SPLIT ? get_local_id(2) : 0, parts = SPLIT ? get_local_size(2) : 1;
    const bool exists = column < product.columns && row < product.rows;
    float4 sum[ROWS];
    REPEAT(r, ROWS, sum[r] = 0)
    if (exists) {
        // Rows past the end repeat the last one, and are not stored.
        uint starts[ROWS];
        UNROLL for (int r = 0; r < ROWS; ++r) {
            starts[r] = input_offset + locate_in(product.starts, ROW_AXES, min(row + r, product.rows - 1)) * INPUT_BYTES;
        }
        const uint panel = packed_offset + first_word(matrix, column), entries = first_entry(matrix, column);
        for (int run = part; run < matrix.runs; run += parts) {
            const int block = RUN_IS_BLOCK ? run : index_over(run, matrix.block_runs);
            const float4 scale = SCALES(entries + block * 32), zero = ZERO_POINTS(matrix, entries + block * 32);
            const float4 offset = -zero * scale;
            const int end = min((block + 1) * matrix.block, matrix.depth);
            int k = VECTORS ? run * RUN : block * matrix.block + (run - block * matrix.block_runs.value) * RUN;
            uint line = panel + run * (RUN / PER_WORD * LINE_BYTES);
            float4 run_sum = 0;
            float input_sum = 0;
#if UNROLLED
            UNROLL for (int step = 0; step < RUN / 8; ++step, k += 8) {
#else
            for (const int stop = k + matrix.run; k < stop; k += 8) {
#endif
                uint4 words;
                float4 x, w[4];
                FOUR_DEPTHS(0)
                FOUR_DEPTHS(4)
            }
            if (ROWS == 1) {
                sum[0] += KEEPS_ZERO ? run_sum * scale + input_sum * offset : run_sum * scale;
            }
        }
    }
#if SPLIT
    const int tiles = get_local_size(0) * get_local_size(1), tile = get_local_id(1) * get_local_size(0) + get_local_id(0);
    REPEAT(r, ROWS, partials[(r * parts + part) * tiles + tile] = sum[r])
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int r = part; exists && r < min(ROWS, product.rows - row); r += parts) {
        float4 total = 0;
        for (int other = 0; other < parts; ++other) {
            total += partials[(r * parts + other) * tiles + tile];
        }
        store4(TAIL_ARGUMENTS, row + r, column, total);
    }
#else
    // A loop keeps the tail's code to one copy, and moving the sums down keeps them in registers.
    for (int stored = row; exists && stored < min(row + ROWS, product.rows); ++stored) {
        store4(TAIL_ARGUMENTS, stored, column, sum[0]);
        REPEAT(r, ROWS - 1, sum[r] = sum[r + 1])
    }
#endif
}
