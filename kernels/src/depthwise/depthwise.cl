// Depthwise convolution. A work-item computes ROWS pixels of one output row by four channels.
//
// With FILTER_WIDTH and STRIDE defined, it loads each input pixel of a filter row once, for all the outputs that use
// it. Otherwise it loads them tap by tap.

kernel void TILED(depthwise)(Bytes input, uint input_offset, Bytes packed, uint packed_offset, const Depthwise shape,
                             TAIL_PARAMETERS) {
    const Depthwise depthwise = SHAPE;
    const uint channel = get_global_id(0) * 4, tile = get_global_id(1);
    if (channel >= depthwise.channels || tile >= depthwise.tiles) {
        return;
    }
    const uint line = tile / depthwise.row_tiles, batch = line / depthwise.output_height;
    const int x = (tile - line * depthwise.row_tiles) * ROWS, y = line - batch * depthwise.output_height;
    const int first_x = x * depthwise.stride_x - depthwise.left;
    input += input_offset;
    packed += packed_offset;

    Sum sum[ROWS];
    UNROLL for (int r = 0; r < ROWS; ++r) sum[r] = 0;
    for (int tap_y = 0; tap_y < depthwise.filter_height; ++tap_y) {
        const int from_y = y * depthwise.stride_y - depthwise.top + tap_y * depthwise.dilation_y;
        const int first_tap = tap_y * depthwise.filter_width;
#ifdef FILTER_WIDTH
        Sum weights[FILTER_WIDTH];
        UNROLL for (int tap = 0; tap < FILTER_WIDTH; ++tap) weights[tap] = read_weights(packed, depthwise, first_tap + tap, channel);
        UNROLL for (int i = 0; i < (ROWS - 1) * STRIDE + FILTER_WIDTH; ++i) {
            const Sum value = read_pixel(input, depthwise, batch, from_y, first_x + i, channel);
            UNROLL for (int r = 0; r < ROWS; ++r) {
                if (i >= r * STRIDE && i < r * STRIDE + FILTER_WIDTH) {
                    sum[r] += value * weights[i - r * STRIDE];
                }
            }
        }
#else
        for (int tap = 0; tap < depthwise.filter_width; ++tap) {
            const Sum weights = read_weights(packed, depthwise, first_tap + tap, channel);
            UNROLL for (int r = 0; r < ROWS; ++r) {
                const int from_x = first_x + r * depthwise.stride_x + tap * depthwise.dilation_x;
                sum[r] += read_pixel(input, depthwise, batch, from_y, from_x, channel) * weights;
            }
        }
#endif
    }
    UNROLL for (int r = 0; r < ROWS; ++r) {
        if (x + r < depthwise.output_width) {
            const int pixel = line * depthwise.output_width + x + r;
            store4(TAIL_ARGUMENTS, pixel, channel, finish_sums(packed, depthwise, channel, sum[r]));
        }
    }
}
