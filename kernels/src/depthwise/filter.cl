// Four channels of ROWS pixels from (x, y) on. With FILTER_WIDTH and STRIDE defined, each input pixel of a filter row
// is loaded once, for all the outputs that use it. Otherwise they are loaded tap by tap.
INLINE void TILED(filter)(Filtered sum[ROWS], const DepthwiseShape depthwise, Bytes input, Bytes filters, int batch,
                          int y, int x, int channel) {
    const int first_x = x * depthwise.sweep.stride_x - depthwise.sweep.left;
    UNROLL for (int r = 0; r < ROWS; ++r) sum[r] = 0;
    for (int tap_y = 0; tap_y < depthwise.sweep.filter_height; ++tap_y) {
        const int from_y = y * depthwise.sweep.stride_y - depthwise.sweep.top + tap_y * depthwise.sweep.dilation_y;
        const int first_tap = tap_y * depthwise.sweep.filter_width;
#ifdef FILTER_WIDTH
        Filtered weights[FILTER_WIDTH];
        UNROLL for (int tap = 0; tap < FILTER_WIDTH; ++tap) {
            weights[tap] = read_weights(filters, depthwise, first_tap + tap, channel);
        }
        UNROLL for (int i = 0; i < (ROWS - 1) * STRIDE + FILTER_WIDTH; ++i) {
            const Filtered value = read_pixel(input, depthwise, batch, from_y, first_x + i, channel);
            UNROLL for (int r = 0; r < ROWS; ++r) {
                if (i >= r * STRIDE && i < r * STRIDE + FILTER_WIDTH) {
                    sum[r] += value * weights[i - r * STRIDE];
                }
            }
        }
#else
        for (int tap = 0; tap < depthwise.sweep.filter_width; ++tap) {
            const Filtered weights = read_weights(filters, depthwise, first_tap + tap, channel);
            UNROLL for (int r = 0; r < ROWS; ++r) {
                const int from_x = first_x + r * depthwise.sweep.stride_x + tap * depthwise.sweep.dilation_x;
                sum[r] += read_pixel(input, depthwise, batch, from_y, from_x, channel) * weights;
            }
        }
#endif
    }
}

