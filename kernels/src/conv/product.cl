// A matrix product with packed weights: a 1x1 convolution, a fully connected layer, or Winograd's products.
//
// The pixels are evenly spaced and none is padding, so one pointer reaches a whole tile. So that every load is inside
// the input, the last tile moves back over its neighbour, and stores only what is its own. With PLANES, z counts
// separate products, each with its own pixels and its own group of columns.
//
// Registers: ROWS * COLUMNS sums, WORDS for each pixel, 4 of weights, and about 10 more.

// The step at byte `at` of the input. It returns the end of its weights.
INLINE Bytes TILED(product_step)(Partial sum[ROWS][VECTORS], const ConvShape conv, Bytes input, uint at,
                                 Bytes weights) {
    uint4 words[ROWS];
    Bytes pixel = advance(input, at);
    UNROLL for (int r = 0; r < ROWS; ++r, pixel = leap(pixel, conv.next_pixel)) {
        words[r] = load_words(pixel, LINES);
    }
    return TILED(multiply_lines)(sum, conv, words, weights);
}

// The steps from `*at` on, until the bytes that are `*left` are a multiple of `run`, a power of two.
INLINE Bytes TILED(product_steps)(Partial sum[ROWS][VECTORS], const ConvShape conv, Bytes input, uint *at, uint *left,
                                  const uint run, Bytes weights) {
    const uint step = LINES * 4;
    while (UNROLLED > 1 && ((*left - 1) & (run - 1)) >= UNROLLED * step) {
        UNROLL for (int i = 0; i < UNROLLED; ++i, *at += step, *left -= step) {
            weights = TILED(product_step)(sum, conv, input, *at, weights);
        }
    }
    do {
        weights = TILED(product_step)(sum, conv, input, *at, weights);
        *at += step, *left -= step;
    } while (*left & (run - 1));
    return weights;
}

// The tile, whose pixels count through all planes. If the input has fewer pixels than a tile, all its rows are one
// pixel, and the last is stored.
INLINE Tile TILED(product_tile)(const ConvShape conv, uint again) {
    const uint2 item = ITEM(again);
    const uint plane = PLANES ? get_global_id(2) + again : 0;
    const int pixels = conv.sweep.output_width, wanted = item.y * conv.tile_pixels;
    const bool has_plane = PLANES ? plane < conv.planes : true;
    const bool exists = item.x * COLUMNS < conv.group_columns && wanted < pixels && has_plane;
    const int first = min(wanted + conv.tile_pixels, pixels) - ROWS;
    const Tile tile = {item.x * COLUMNS, plane * pixels + first, 1, exists ? wanted - first : ROWS, ROWS};
    return tile;
}

// Takes the pixels in `input`, and the weights in `packed`.
kernel void TILED(product)(PARAMETERS) {
    const ConvShape conv = SHAPE;
    const uint plane = PLANES ? get_global_id(2) : 0;
    const Tile tile = TILED(product_tile)(conv, 0);
    if (!SPLIT && tile.from == ROWS) {
        return;
    }
    // Each part of a split sum is a run of whole steps. The work-group's depth is a power of two.
    const uint share = ((conv.tap_bytes / (LINES * 4u) + PARTS - 1) >> (31 - clz(PARTS))) * (LINES * 4);
    const uint start = min(PART * share, (uint)conv.tap_bytes);
    uint left = !SPLIT ? conv.tap_bytes : tile.from == ROWS ? 0 : min(share, conv.tap_bytes - start);
    uint at = input_offset + (uint)(tile.pixel + ROWS - conv.tile_pixels) * conv.bytes.pixel + start;
    const uint column = plane * conv.group_columns + tile.column;
    Bytes weights = TILED(first_line)(conv, packed, packed_offset + start * 32, column);

    Sum sum[ROWS][VECTORS];
    EACH_SUM sum[r][v] = 0;
#if HALF
    while (left > 0) {
        Partial partial[ROWS][VECTORS];
        EACH_SUM partial[r][v] = 0;
        weights = TILED(product_steps)(partial, conv, input, &at, &left, RUN_BYTES, weights);
        ADD_RUN(sum, partial);
    }
#else
    if (left > 0) {
        TILED(product_steps)(sum, conv, input, &at, &left, 1u << 31, weights);
    }
#endif
    const Tile again = TILED(product_tile)(conv, conv.zero);
    TILED(store_tile)(TAIL_ARGUMENTS, conv, packed, packed_offset, again, sum SPLIT_ARGUMENT);
}
