// Convolution of an image with few channels, as a network's first layer is.
//
// Such channels fill no vector, so the lines of weights run along a row of the filter instead, one channel at a time.
// No lane multiplies a channel that is not there, and each value of the image's row is loaded once for all the pixels
// and taps that use it. FILTER_WIDTH and STRIDE are those along the row. Rows outside the image are skipped.
// With HALF, each value is scaled by its channel's power of two, so that it fits a half whenever its products do.
//
// Registers: the sums, up to (ROWS - 1) * STRIDE + 2 values, 4 of weights, and about 16 more.

#define SPAN(taps) ((ROWS - 1) * STRIDE + (taps))
#if HALF
#define ShallowValue half2
#define as_shallow(value) convert_half2((float2)(value))
#define TAPS_IN_LINE 2
#else
#define ShallowValue float
#define as_shallow(value) (value)
#define TAPS_IN_LINE 1
#endif

// Adds one line of weights, whose first tap multiplies values[0] for the tile's first pixel.
INLINE Bytes TILED(shallow_line)(Sum sum[ROWS][VECTORS], const ConvShape conv, const ShallowValue *values,
                                 const int taps, Bytes weights) {
    UNROLL for (int v = 0; v < VECTORS; ++v) {
        weights = NEXT_VECTOR(weights);
        const Line line = *(global const Line *)weights;
        UNROLL for (int r = 0; r < ROWS; ++r) {
#if HALF
            sum[r][v] = add_product(sum[r][v], values[r * STRIDE].x, as_half8(line).lo);
            if (taps > 1) {
                sum[r][v] = add_product(sum[r][v], values[r * STRIDE + 1].x, as_half8(line).hi);
            }
#else
            sum[r][v] = multiply(sum[r][v], as_uint(values[r * STRIDE]), line);
#endif
        }
    }
    return weights;
}

// The value of the pixel `*x`, which then moves on. `*at` follows it within the row, and a pixel outside gives 0.
INLINE ShallowValue TILED(next_value)(const ConvShape conv, Bytes *at, uint *x, float scale) {
    const bool inside = *x < conv.sweep.width;
    const input_t value = read_input(*at, 0);
    *at = advance(*at, *x < conv.last_x ? conv.bytes.pixel : 0);
    *x += 1;
    return as_shallow(!inside ? 0.0f : HALF ? value * scale : FINISH == 3 ? value - conv.input_zero : value);
}

// Adds one channel of the image's row at byte `row`, from its pixel `x` on, and returns the end of its weights.
INLINE Bytes TILED(shallow_row)(Sum sum[ROWS][VECTORS], const ConvShape conv, Bytes input, uint row, uint x,
                                float scale, Bytes weights) {
    ShallowValue values[SPAN(FILTER_WIDTH)];
    Bytes at = advance(input, row + min(max((int)x, 0), (int)conv.last_x) * conv.bytes.pixel);
    UNROLL for (int i = 0; i < SPAN(0); ++i) values[i] = TILED(next_value)(conv, &at, &x, scale);
    // Each value is loaded just before its first use, so that few are held at once.
    REPEAT(tap, FILTER_WIDTH, {
        values[SPAN(tap)] = TILED(next_value)(conv, &at, &x, scale);
        if (tap % TAPS_IN_LINE == TAPS_IN_LINE - 1 || tap == FILTER_WIDTH - 1) {
            const int first = tap - tap % TAPS_IN_LINE;
            weights = TILED(shallow_line)(sum, conv, values + first, tap - first + 1, weights);
        }
    })
    return weights;
}

// Takes the image `input`, and the weights in `packed`.
kernel void TILED(shallow)(PARAMETERS) {
    const ConvShape conv = SHAPE;
    const FilterSweep sweep = conv.sweep;
    uint line;
    int x;
    const Tile tile = TILED(find_tile)(conv, 0, &line, &x);
    if (tile.to <= 0) {
        return;
    }
    const uint batch = index_over(line, sweep.output_height);
    const int left = x * STRIDE - sweep.left;
    int y = (line - batch * sweep.output_height.value) * sweep.stride_y - sweep.top;
    Bytes weights = TILED(first_line)(conv, packed, packed_offset, tile.column);

    Sum sum[ROWS][VECTORS];
    EACH_SUM sum[r][v] = 0;
    uint row = input_offset + batch * conv.bytes.batch + (uint)y * conv.bytes.row;
    for (int tap_y = 0; tap_y < sweep.filter_height; ++tap_y, y += sweep.dilation_y) {
        for (int c = 0; c < conv.depth && (uint)y < sweep.height; ++c) {
            const float scale = c < 2 ? (c == 0 ? conv.input_scales[0] : conv.input_scales[1])
                                      : (c == 2 ? conv.input_scales[2] : conv.input_scales[3]);
            // The 0 keeps the compiler from holding in registers which pixels are inside.
            const uint channel = row + (uint)c * conv.bytes.channel, from = left + (c & conv.zero);
            weights = TILED(shallow_row)(sum, conv, input, channel, from, scale, weights);
        }
        weights = advance(weights, (uint)y < sweep.height ? 0 : conv.depth * conv.tap_bytes * 32);
        row += (uint)sweep.dilation_y * conv.bytes.row;
    }
    TILED(store_tile)(TAIL_ARGUMENTS, conv, packed, packed_offset, TILED(find_tile)(conv, conv.zero, &line, &x), sum);
}
