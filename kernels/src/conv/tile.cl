// A work-item's tile of ROWS pixels of one output row by COLUMNS channels: its sums, and how they are stored.
//
// x counts channel tiles and y pixel tiles. With SPLIT, the items along z take turns at the steps of the sum, and add
// their parts up in local memory.

// A CPU wants its channels in one wide vector. A GPU lane is scalar, and loads 16 bytes at a time.
#undef WIDTH
#if WIDE
#define WIDTH COLUMNS
#else
#define WIDTH 4
#endif
#define VECTORS (COLUMNS / WIDTH)
#define QUADS (COLUMNS / 4)
#define Sum JOIN(SCALAR, WIDTH)
#if HALF
#define Partial half4
#else
#define Partial Sum
#endif
#define Line JOIN(uint, WIDTH)
#define EACH_SUM UNROLL for (int r = 0; r < ROWS; ++r) UNROLL for (int v = 0; v < VECTORS; ++v)
#define PART (SPLIT ? (int)get_local_id(2) : 0)
#define PARTS (SPLIT ? (int)get_local_size(2) : 1)

#undef SPLIT_PARAMETER
#undef SPLIT_ARGUMENT
#if SPLIT
#define SPLIT_PARAMETER , local result4_t *partials
#define SPLIT_ARGUMENT , partials
#else
#define SPLIT_PARAMETER
#define SPLIT_ARGUMENT
#endif

INLINE Tile TILED(find_tile)(const ConvShape conv) {
    const uint column = get_global_id(0) * COLUMNS, index = get_global_id(1);
    const uint line = index / conv.row_tiles, across = index - line * conv.row_tiles;
    // A transposed convolution's pixels are a stride apart, so that the same taps reach them all.
    const int apart = TRANSPOSED ? min(conv.sweep.stride_x, conv.sweep.output_width) : 1;
    const int x = across / apart * apart * ROWS + across % apart;
    const Tile tile = {column < conv.columns && index < conv.tiles, column, line, x, apart};
    return tile;
}

INLINE Bytes TILED(first_line)(const ConvShape conv, Bytes packed, uint packed_offset, uint column) {
    return advance(packed, packed_offset + column / 32 * conv.panel_bytes + column % 32 * 4 / VECTORS);
}

// Multiplies one step's words of each pixel by their lines of weights, and returns the end of those.
INLINE Bytes TILED(multiply_lines)(Partial sum[ROWS][VECTORS], const ConvShape conv, const uint4 step[ROWS],
                                   Bytes weights) {
    uint words[ROWS][4];
    UNROLL for (int r = 0; r < ROWS; ++r) {
        words[r][0] = step[r].x, words[r][1] = step[r].y, words[r][2] = step[r].z, words[r][3] = step[r].w;
    }
    UNROLL for (int k = 0; k < LINES; ++k) {
        UNROLL for (int v = 0; v < VECTORS; ++v) {
            const Line line = *(global const Line *)weights;
            weights = advance(weights, MALI ? conv.vector_bytes : 128 / VECTORS);
            UNROLL for (int r = 0; r < ROWS; ++r) sum[r][v] = multiply(sum[r][v], words[r][k], line);
        }
    }
#if WEIGHT_ZERO
    UNROLL for (int r = 0; r < ROWS; ++r) {
        int excess = 0;
        UNROLL for (int k = 0; k < LINES; ++k) excess = add_dot(excess, as_char4(words[r][k]), (char4)conv.weight_zero);
        UNROLL for (int v = 0; v < VECTORS; ++v) sum[r][v] -= excess;
    }
#endif
    return weights;
}

INLINE void TILED(store_tile)(TAIL_PARAMETERS, const ConvShape conv, Bytes packed, const Tile tile,
                              Sum sum[ROWS][VECTORS] SPLIT_PARAMETER) {
    const int first_pixel = tile.line * conv.sweep.output_width + tile.x;
#if SPLIT
    const uint tasks = get_local_size(0) * get_local_size(1), parts = get_local_size(2), part = get_local_id(2);
    partials += get_local_id(1) * get_local_size(0) + get_local_id(0);
    UNROLL for (int i = 0; i < ROWS * QUADS; ++i) partials[(i * parts + part) * tasks] = sum[i / QUADS][i % QUADS];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = part; tile.exists && i < ROWS * QUADS && tile.x + i / QUADS * tile.apart < conv.sweep.output_width;
         i += parts) {
        result4_t total = 0;
        for (uint other = 0; other < parts; ++other) {
            total += partials[(i * parts + other) * tasks];
        }
        const int pixel = first_pixel + i / QUADS * tile.apart;
        store_sums(TAIL_ARGUMENTS, conv, packed, pixel, tile.column + i % QUADS * 4, total);
    }
#else
    UNROLL for (int r = 0; r < ROWS; ++r) {
        if (tile.x + r * tile.apart < conv.sweep.output_width) {
            UNROLL for (int q = 0; q < QUADS; ++q) {
#if WIDE
                const result4_t total = ((private const float4 *)sum[r])[q];
#else
                const result4_t total = sum[r][q];
#endif
                store_sums(TAIL_ARGUMENTS, conv, packed, first_pixel + r * tile.apart, tile.column + q * 4, total);
            }
        }
    }
#endif
}

