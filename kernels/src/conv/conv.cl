// Convolution as a matrix product, straight from the image.
//
// For each tap, a pixel is a pointer: into the image, or to a pixel of padding behind the weights. The inner loop thus
// has no conditions.
//
// Registers: ROWS * COLUMNS sums, 4 + 2 for each pixel, 4 of weights, and about 18 more.

// A pixel's step at byte `at` of its words.
INLINE uint4 TILED(load_step)(const ConvShape conv, Bytes pixel, Bytes padding, uint at) {
#if WORDS > 0
    return load_words(advance(pixel, at), LINES);
#else
    return as_uint(read_input(pixel + (pixel == padding ? 0 : (int)(at / 4) * conv.bytes.channel), 0));
#endif
}

// The step at byte `at` of each pixel. It returns the end of its weights.
INLINE Bytes TILED(step)(Partial sum[ROWS][VECTORS], const ConvShape conv, Bytes pixels[ROWS], Bytes padding, uint at,
                         Bytes weights) {
    uint4 words[ROWS];
    UNROLL for (int r = 0; r < ROWS; ++r) words[r] = TILED(load_step)(conv, pixels[r], padding, at);
    return TILED(multiply_lines)(sum, conv, words, weights);
}

// The inner loop: this item's steps from `at` to `end`, in bytes of words, UNROLLED at a time while there are so many.
// `weights` are those at the tap's start. It returns where it stopped.
INLINE uint TILED(steps)(Partial sum[ROWS][VECTORS], const ConvShape conv, Bytes pixels[ROWS], Bytes padding,
                         Bytes weights, uint at, uint end) {
    const uint stride = PARTS * (LINES * 4);
    // A split sum finds its weights anew in each step, and a Mali makes up for that with fewer branches.
    const int unrolled = MALI && SPLIT && !HALF && ROWS * COLUMNS >= 16 ? 2 : UNROLLED;
    Bytes next = advance(weights, at * 32);
    while (unrolled > 1 && at + (unrolled - 1) * stride < end) {
        UNROLL for (int i = 0; i < unrolled; ++i, at += stride) {
            next = TILED(step)(sum, conv, pixels, padding, at, SPLIT ? advance(weights, at * 32) : next);
        }
    }
    // Which of these two ways to address the weights leaves Mesa fewer moves was found by trying.
    for (; at < end; at += stride) {
        next = TILED(step)(sum, conv, pixels, padding, at, SPLIT || HALF ? advance(weights, at * 32) : next);
    }
    return at;
}

// Adds up every tap for the tile whose first pixel is (x, y).
INLINE void TILED(sweep)(Sum sum[ROWS][VECTORS], const ConvShape conv, Bytes input, int image, Bytes packed,
                         uint padding, Bytes weights, int x, int y) {
    for (int tap_y = 0; tap_y < conv.sweep.filter_height; ++tap_y) {
        for (int tap_x = 0; tap_x < conv.sweep.filter_width; ++tap_x, weights = advance(weights, conv.tap_bytes * 32)) {
#if TRANSPOSED
            const int spread_y = y + conv.sweep.top - tap_y * conv.sweep.dilation_y;
            const int spread_x = x + conv.sweep.left - tap_x * conv.sweep.dilation_x;
            if (spread_y % conv.sweep.stride_y != 0 || spread_x % conv.sweep.stride_x != 0) {
                continue;
            }
            const int from_y = spread_y / conv.sweep.stride_y, from_x = spread_x / conv.sweep.stride_x, apart = 1;
#else
            const int from_y = y * conv.sweep.stride_y - conv.sweep.top + tap_y * conv.sweep.dilation_y;
            const int from_x = x * conv.sweep.stride_x - conv.sweep.left + tap_x * conv.sweep.dilation_x;
            const int apart = conv.sweep.stride_x;
#endif
            Bytes pixels[ROWS];
            UNROLL for (int r = 0; r < ROWS; ++r) {
                const bool inside = (uint)from_y < conv.sweep.height && (uint)(from_x + r * apart) < conv.sweep.width;
                const uint at = image + (uint)from_y * conv.bytes.row + (uint)(from_x + r * apart) * conv.bytes.pixel;
                pixels[r] = advance(inside ? input : packed, inside ? at : padding);
            }
            uint at = PART * (LINES * 4);
#if HALF
            while (at < conv.tap_bytes) {
                half4 partial[ROWS][VECTORS];
                EACH_SUM partial[r][v] = 0;
                const uint end = min(at + PARTS * RUN_BYTES, (uint)conv.tap_bytes);
                at = TILED(steps)(partial, conv, pixels, 0, weights, at, end);
                ADD_RUN(sum, partial);
            }
#else
            TILED(steps)(sum, conv, pixels, packed + padding, weights, at, conv.tap_bytes);
#endif
        }
    }
}

// Takes the image `input`, and the weights in `packed`.
kernel void TILED(conv)(PARAMETERS) {
    const ConvShape conv = SHAPE;
    uint line;
    int x;
    const Tile tile = TILED(find_tile)(conv, 0, &line, &x);
    if (!SPLIT && tile.to <= 0) {
        return;
    }
    Sum sum[ROWS][VECTORS];
    EACH_SUM sum[r][v] = 0;
    if (!SPLIT || tile.to > 0) {
        const int batch = index_over(line, conv.sweep.output_height);
        const int group = GROUPED ? tile.column / conv.group_columns : 0;
        const int image = input_offset + batch * conv.bytes.batch + group * conv.depth * conv.bytes.channel;
        Bytes weights = TILED(first_line)(conv, packed, packed_offset, tile.column);
        const int y = line - batch * conv.sweep.output_height.value;
        TILED(sweep)(sum, conv, input, image, packed, packed_offset + conv.padding, weights, x, y);
    }
    const Tile again = TILED(find_tile)(conv, conv.zero, &line, &x);
    TILED(store_tile)(TAIL_ARGUMENTS, conv, packed, packed_offset, again, sum SPLIT_ARGUMENT);
}
