// Pooling. A work-item computes four channels of one output pixel.
//
// POOLING: 0 maximum, 1 average, 2 L2.

// Takes one more value into a window's result. A maximum passes over NaN.
INLINE input4_t add(input4_t result, input4_t value) {
#if POOLING != 0
    return result + (POOLING == 2 ? value * value : value);
#elif INTEGER
    return max(result, value);
#else
    return fmax(result, value);
#endif
}

// Takes the image `input`.
KERNEL(pool) {
    const PoolShape pool = SHAPE;
    const int channel = GLOBAL_ID(0) * 4;
    const int pixel = GLOBAL_ID(1);
    if (channel >= pool.channels || pixel >= pool.pixels) {
        return;
    }
    const int line = index_over(pixel, pool.output_width), batch = index_over(line, pool.output_height);
    const int first_x = (pixel - line * to_int(pool.output_width.value)) * pool.stride_x - pool.left;
    const int first_y = (line - batch * to_int(pool.output_height.value)) * pool.stride_y - pool.top;

#if POOLING != 0
    input4_t result = SPLAT(input4_t, 0);
#elif INTEGER
    input4_t result = SPLAT(input4_t, pool.lowest);
#else
    input4_t result = SPLAT(input4_t, -INFINITY);
#endif
    int count = 0, y = first_y;
    // The place of a pixel outside the image may wrap.
    const uint row_stride = to_uint(pool.strides.row), pixel_stride = to_uint(pool.strides.pixel);
    uint row = to_uint(batch * pool.strides.batch) + to_uint(y) * row_stride + to_uint(first_x) * pixel_stride;
    for (int tap_y = 0; tap_y < pool.window_height; ++tap_y) {
        // A row outside the image has no pixel inside.
        const uint width = to_uint(y) < to_uint(pool.height) ? to_uint(pool.width) : 0u;
        int x = first_x;
        uint at = row;
        for (int tap_x = 0; tap_x < pool.window_width; ++tap_x) {
            count += to_int(y >= pool.counted_top && y < pool.counted_bottom &&
                            x >= pool.counted_left && x < pool.counted_right);
            if (to_uint(x) < width) {
                result = add(result, READ_CHANNELS(to_int(at), channel, pool.channels, pool.strides.channel));
            }
            x += pool.dilation_x, at += to_uint(pool.dilation_x) * pixel_stride;
        }
        y += pool.dilation_y, row += to_uint(pool.dilation_y) * row_stride;
    }
    count = max(count, 1);
#if POOLING == 1 && INTEGER
    result = (result + (result >> 31 | 1) * (count / 2)) / count;
#elif POOLING == 1
    result /= to_float(count);
#elif POOLING == 2
    result = sqrt(result / to_float(count));
#endif
    STORE4(pixel, channel, result);
}
