// The sums for ROWS pixels from (x, y) on. With FILTER_WIDTH and STRIDE defined, each input pixel of a filter row is
// loaded once, for all the outputs that use it. Otherwise they are loaded tap by tap.
INLINE void TILED(filter)(Filtered sum[ROWS], const DepthwiseShape depthwise, Bytes input, uint input_offset,
                          Bytes filters, uint filters_offset, int batch, int y, int x, int channel) {
    const FilterSweep sweep = depthwise.sweep;
    const ImageStrides bytes = depthwise.bytes;
    const int left = x * sweep.stride_x - sweep.left;
    int from_y = y * sweep.stride_y - sweep.top;
    uint row = input_offset + (uint)batch * bytes.batch + (uint)from_y * bytes.row + (uint)left * bytes.pixel;
    row += VECTOR ? (uint)channel * bytes.channel : 0;
    Bytes padding = advance(filters, filters_offset + depthwise.padding);
    Bytes next_weights = advance(filters, filters_offset + channel * 4);

    UNROLL for (int r = 0; r < ROWS; ++r) sum[r] = 0;
    for (int tap_y = 0; tap_y < sweep.filter_height; ++tap_y) {
        // A row outside the image has no pixel inside.
        const uint width = (uint)from_y < sweep.height ? sweep.width : 0;
#ifdef FILTER_WIDTH
        Filtered weights[FILTER_WIDTH];
        UNROLL for (int tap = 0; tap < FILTER_WIDTH; ++tap, next_weights = advance(next_weights, depthwise.tap_bytes)) {
            weights[tap] = read_weights(next_weights);
        }
        uint at = row;
        UNROLL for (int i = 0; i < (ROWS - 1) * STRIDE + FILTER_WIDTH; ++i, at += bytes.pixel) {
            const Filtered value = read_pixel(depthwise, input, at, (uint)(left + i) < width, padding, channel);
            UNROLL for (int r = 0; r < ROWS; ++r) {
                if (i >= r * STRIDE && i < r * STRIDE + FILTER_WIDTH) {
                    sum[r] += value * weights[i - r * STRIDE];
                }
            }
        }
#else
        for (int tap = 0; tap < sweep.filter_width; ++tap, next_weights = advance(next_weights, depthwise.tap_bytes)) {
            const Filtered weights = read_weights(next_weights);
            UNROLL for (int r = 0; r < ROWS; ++r) {
                const int i = r * sweep.stride_x + tap * sweep.dilation_x;
                const uint at = row + (uint)i * bytes.pixel;
                const Filtered value = read_pixel(depthwise, input, at, (uint)(left + i) < width, padding, channel);
                sum[r] += value * weights;
            }
        }
#endif
        from_y += sweep.dilation_y;
        row += (uint)sweep.dilation_y * bytes.row;
    }
}

