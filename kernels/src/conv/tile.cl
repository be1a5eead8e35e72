// A work-item's tile of ROWS pixels by COLUMNS channels: its sums, and how they are stored.
//
// x counts channel tiles and y pixel tiles. With SPLIT, the items along z each do a part of the sum, and add their
// parts up in local memory.

// A CPU wants its channels in one wide vector. A GPU lane is scalar, and loads 16 bytes at a time.
#undef WIDTH
#if WIDE
#define WIDTH COLUMNS
#else
#define WIDTH 4
#endif
// The words of each pixel in a step. A large tile may have room for fewer than there are.
#define LARGE_WORDS (!MALI || LEAN && !SPLIT ? 4 : 2)
#define LINES (WORDS == 0 ? 1 : ROWS * COLUMNS >= 32 && WORDS > LARGE_WORDS ? LARGE_WORDS : WORDS)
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

// The distance from one load of weights to the next, and the weights that far on.
#define VECTOR_BYTES (HIDDEN_DISTANCES ? conv.next_vector.bytes : 128 / VECTORS)
#define NEXT_VECTOR(weights) (HIDDEN_DISTANCES ? leap(weights, conv.next_vector) : advance(weights, VECTOR_BYTES))

// Adds a run of products in halves to the totals.
#if HALF_SUMS
#define ADD_RUN(sum, partial) EACH_SUM sum[r][v] += partial[r][v]
#else
#define ADD_RUN(sum, partial) EACH_SUM sum[r][v] += convert_float4(partial[r][v])
#endif

#if WIDE
#define QUAD(sum, q) as_sums(((private const float4 *)sum)[q])
#else
#define QUAD(sum, q) as_sums(sum[q])
#endif

#undef SPLIT_PARAMETER
#undef SPLIT_ARGUMENT
#if SPLIT
#define SPLIT_PARAMETER , local result4_t *partials
#define SPLIT_ARGUMENT , partials
#else
#define SPLIT_PARAMETER
#define SPLIT_ARGUMENT
#endif

// The work-item's x and y. Where they are needed again after the sums, they are found with `again` set to a 0 that the
// compiler cannot see. It then works the tile out anew, rather than keep it in registers throughout.
#define ITEM(again) ((uint2)(get_global_id(0), get_global_id(1)) + (again))

// The tile of a kernel whose tiles lie within one `line`, which counts through the batch and the output's rows. Its
// first pixel is at `x` there. An item beyond the output gets a tile with nothing to store.
INLINE Tile TILED(find_tile)(const ConvShape conv, uint again, uint *line, int *x) {
    const uint column = ITEM(again).x * COLUMNS, index = ITEM(again).y;
    Divisor row_tiles = conv.row_tiles;
    row_tiles.multiplier += again;
    *line = index_over(index, row_tiles);
    const uint across = index - *line * row_tiles.value;
    // A transposed convolution's pixels are a stride apart, so that the same taps reach them all.
    const int width = conv.sweep.output_width, apart = TRANSPOSED ? min(conv.sweep.stride_x, width) : 1;
    *x = across / apart * apart * ROWS + across % apart;
    const int pixels = column < conv.columns && index < conv.tiles ? (width - *x + apart - 1) / apart : 0;
    const Tile tile = {column, *line * width + *x, apart, 0, pixels};
    return tile;
}

// A pointer to weights is one load behind, and moves just before each: so Mesa needs no copy of it.
INLINE Bytes TILED(first_line)(const ConvShape conv, Bytes packed, uint packed_offset, uint column) {
    Bytes behind = LIKE_MESA ? (Bytes)((size_t)packed - VECTOR_BYTES) : packed - VECTOR_BYTES;
    // With PAIRED, a tile of four channels reads its half of the weights of a tile of eight.
    const uint within = PAIRED ? column % 32 / 8 * 16 + column % 8 * 16 : column % 32 * 4 / VECTORS;
    return advance(behind, packed_offset + column / 32 * conv.panel_bytes + within);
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
            weights = NEXT_VECTOR(weights);
            const Line line = *(global const Line *)weights;
            UNROLL for (int r = 0; r < ROWS; ++r) sum[r][v] = multiply(sum[r][v], words[r][k], line);
        }
    }
#if WEIGHT_ZERO
    UNROLL for (int r = 0; r < ROWS; ++r) {
        SCALAR excess = 0;
        UNROLL for (int k = 0; k < LINES; ++k) excess = add_dot(excess, as_char4(words[r][k]), (char4)conv.weight_zero);
        UNROLL for (int v = 0; v < VECTORS; ++v) sum[r][v] -= excess;
    }
#endif
    return weights;
}

// Finishes and stores eight of the tile's channels, from its `first` four on, or all four if it has no more.
INLINE void TILED(store_columns)(TAIL_PARAMETERS, const ConvShape conv, Bytes packed, uint packed_offset,
                                 const Tile tile, Sum sum[ROWS][VECTORS], const int first) {
    const uint column = tile.column + first * 4;
    result4_t results[ROWS][2];
    const Entries low = read_entries(conv.finishing, packed, packed_offset, column);
    REPEAT(r, ROWS, results[r][0] = finish_sums(conv.finishing, low, QUAD(sum[r], first)))
#if QUADS > 1
    const Entries high = read_entries(conv.finishing, packed, packed_offset, column + 4);
    REPEAT(r, ROWS, results[r][1] = finish_sums(conv.finishing, high, QUAD(sum[r], first + 1)))
#endif
#if MALI
    REPEAT(r, ROWS, if (r >= tile.from && r < tile.to) {
        store_pixel(TAIL_ARGUMENTS, conv, tile.pixel + r * tile.apart, column, results[r], QUADS > 1);
    })
#else
    // One copy of the tail builds much sooner than one for each row. The rows move up, so that they stay in registers.
    _Pragma("unroll 1") for (int r = 0; r < min(tile.to, ROWS); ++r) {
        if (r >= tile.from) {
            store_pixel(TAIL_ARGUMENTS, conv, tile.pixel + r * tile.apart, column, results[0], QUADS > 1);
        }
        UNROLL for (int next = 1; next < ROWS; ++next) {
            results[next - 1][0] = results[next][0], results[next - 1][1] = results[next][QUADS > 1];
        }
    }
#endif
}

INLINE void TILED(store_tile)(TAIL_PARAMETERS, const ConvShape conv, Bytes packed, uint packed_offset, const Tile tile,
                              Sum sum[ROWS][VECTORS] SPLIT_PARAMETER) {
#if SPLIT
    const uint tasks = get_local_size(0) * get_local_size(1), parts = get_local_size(2), part = get_local_id(2);
    partials += get_local_id(1) * get_local_size(0) + get_local_id(0);
    UNROLL for (int i = 0; i < ROWS * QUADS; ++i) {
        partials[(i * parts + part) * tasks] = QUAD(sum[i / QUADS], i % QUADS);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = tile.from * QUADS + part; i < min(tile.to, ROWS) * QUADS; i += parts) {
        result4_t total = 0;
        for (uint other = 0; other < parts; ++other) {
            total += partials[(i * parts + other) * tasks];
        }
        const uint column = tile.column + (uint)i % QUADS * 4;
        total = finish_sums(conv.finishing, read_entries(conv.finishing, packed, packed_offset, column), total);
        store_channels(TAIL_ARGUMENTS, conv, tile.pixel + (uint)i / QUADS * tile.apart, column, total);
    }
#else
    FOUR_FROM(eight, 0, (COLUMNS + 7) / 8, if (eight == 0 || GROUPED || tile.column + eight * 8 < conv.group_width) {
        TILED(store_columns)(TAIL_ARGUMENTS, conv, packed, packed_offset, tile, sum, eight * 2);
    })
#endif
}

