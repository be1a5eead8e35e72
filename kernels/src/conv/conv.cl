// Convolution as a matrix product, straight from the image. A work-item computes ROWS pixels of one output row by
// COLUMNS channels. x counts channel tiles and y pixel tiles.
//
// For each tap, a pixel is a pointer: into the image, or to a pixel of padding behind the weights. The inner loop thus
// has no conditions. With SPLIT, the items along z take turns at its steps, and add up their sums in local memory.
//
// Registers: ROWS * COLUMNS sums, 4 + 2 for each pixel, and 4 of weights.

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

// Multiplies the words at byte `at` of each pixel by their lines of weights, and returns the end of those.
INLINE Bytes TILED(step)(Partial sum[ROWS][VECTORS], const Conv conv, Bytes pixels[ROWS], Bytes padding, uint at,
                         Bytes weights) {
    uint words[ROWS][4];
    UNROLL for (int r = 0; r < ROWS; ++r) {
        const uint4 loaded = load_step(conv, pixels[r], padding, at);
        words[r][0] = loaded.x, words[r][1] = loaded.y, words[r][2] = loaded.z, words[r][3] = loaded.w;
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

// The inner loop: this item's steps from `at` to `end`, both in bytes of words, UNROLLED at a time while there are so many.
INLINE uint TILED(steps)(Partial sum[ROWS][VECTORS], const Conv conv, Bytes pixels[ROWS], Bytes padding, Bytes weights,
                         uint at, uint end) {
    const uint stride = PARTS * (LINES * 4);
    while (UNROLLED > 1 && at + (UNROLLED - 1) * stride < end) {
        UNROLL for (int i = 0; i < UNROLLED; ++i, at += stride) {
            TILED(step)(sum, conv, pixels, padding, at, advance(weights, at * 32));
        }
    }
    for (Bytes next = advance(weights, at * 32); at < end; at += stride) {
        next = TILED(step)(sum, conv, pixels, padding, at, SPLIT || HALF ? advance(weights, at * 32) : next);
    }
    return at;
}

// Adds up every tap for the tile whose first pixel is (x, y).
INLINE void TILED(sweep)(Sum sum[ROWS][VECTORS], const Conv conv, Bytes input, int image, Bytes packed, uint padding, Bytes weights, int x, int y) {
    for (int tap_y = 0; tap_y < conv.filter_height; ++tap_y) {
        for (int tap_x = 0; tap_x < conv.filter_width; ++tap_x, weights = advance(weights, conv.tap_bytes * 32)) {
#if TRANSPOSED
            const int spread_y = y + conv.top - tap_y * conv.dilation_y, spread_x = x + conv.left - tap_x * conv.dilation_x;
            if (spread_y % conv.stride_y != 0 || spread_x % conv.stride_x != 0) {
                continue;
            }
            const int from_y = spread_y / conv.stride_y, from_x = spread_x / conv.stride_x, apart = 1;
#else
            const int from_y = y * conv.stride_y - conv.top + tap_y * conv.dilation_y;
            const int from_x = x * conv.stride_x - conv.left + tap_x * conv.dilation_x, apart = conv.stride_x;
#endif
            Bytes pixels[ROWS];
            UNROLL for (int r = 0; r < ROWS; ++r) {
                const bool inside = (uint)from_y < conv.height && (uint)(from_x + r * apart) < conv.width;
                const uint at = image + from_y * conv.row_bytes + (from_x + r * apart) * conv.pixel_bytes;
                pixels[r] = advance(inside ? input : packed, inside ? at : padding);
            }
#if HALF
            for (uint at = PART * (LINES * 4); at < conv.tap_bytes;) {
                half4 partial[ROWS][VECTORS];
                EACH_SUM partial[r][v] = 0;
                at = TILED(steps)(partial, conv, pixels, 0, weights, at, min(at + PARTS * HALF_RUN_BYTES, (uint)conv.tap_bytes));
                EACH_SUM sum[r][v] += convert_float4(partial[r][v]);
            }
#else
            TILED(steps)(sum, conv, pixels, packed + padding, weights, PART * (LINES * 4), conv.tap_bytes);
#endif
        }
    }
}

kernel void TILED(conv)(Bytes input, uint input_offset, Bytes packed, uint packed_offset, const Conv shape, TAIL_PARAMETERS
#if SPLIT
                        , local result4_t *partials
#endif
) {
    const Conv conv = SHAPE;
    const uint column = get_global_id(0) * COLUMNS, tile = get_global_id(1);
    const bool exists = column < conv.columns && tile < conv.tiles;
    if (!SPLIT && !exists) {
        return;
    }
    const uint line = tile / conv.row_tiles, across = tile - line * conv.row_tiles;
    // A transposed convolution's pixels are a stride apart, so that the same taps reach them all.
    const int apart = TRANSPOSED ? min(conv.stride_x, conv.output_width) : 1;
    const int x = across / apart * apart * ROWS + across % apart;

    Sum sum[ROWS][VECTORS];
    EACH_SUM sum[r][v] = 0;
    if (!SPLIT || exists) {
        const int batch = line / conv.output_height, group = GROUPED ? column / conv.group_columns : 0;
        const int image = input_offset + batch * conv.batch_bytes + group * conv.depth * conv.channel_bytes;
        Bytes weights = advance(packed, packed_offset + column / 32 * conv.panel_bytes + column % 32 * 4 / VECTORS);
        TILED(sweep)(sum, conv, input, image, packed, packed_offset + conv.padding, weights, x, line - batch * conv.output_height);
    }
    packed += packed_offset;
    const int first_pixel = line * conv.output_width + x;

#if SPLIT
    const uint tasks = get_local_size(0) * get_local_size(1), parts = get_local_size(2), part = get_local_id(2);
    partials += get_local_id(1) * get_local_size(0) + get_local_id(0);
    UNROLL for (int i = 0; i < ROWS * QUADS; ++i) partials[(i * parts + part) * tasks] = sum[i / QUADS][i % QUADS];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = part; exists && i < ROWS * QUADS && x + i / QUADS * apart < conv.output_width; i += parts) {
        result4_t total = 0;
        for (uint other = 0; other < parts; ++other) {
            total += partials[(i * parts + other) * tasks];
        }
        store_sums(TAIL_ARGUMENTS, conv, packed, first_pixel + i / QUADS * apart, column + i % QUADS * 4, total);
    }
#else
    UNROLL for (int r = 0; r < ROWS; ++r) {
        if (x + r * apart < conv.output_width) {
            UNROLL for (int q = 0; q < QUADS; ++q) {
#if WIDE
                const result4_t total = ((private const float4 *)sum[r])[q];
#else
                const result4_t total = sum[r][q];
#endif
                store_sums(TAIL_ARGUMENTS, conv, packed, first_pixel + r * apart, column + q * 4, total);
            }
        }
    }
#endif
}
