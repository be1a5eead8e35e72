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
kernel void pool(PARAMETERS) {
    const PoolShape pool = SHAPE;
    const int channel = get_global_id(0) * 4;
    const int pixel = get_global_id(1);
    if (channel >= pool.channels || pixel >= pool.pixels) {
        return;
    }
    const int line = index_over(pixel, pool.output_width), batch = index_over(line, pool.output_height);
    const int first_x = (pixel - line * pool.output_width.value) * pool.stride_x - pool.left;
    const int first_y = (line - batch * pool.output_height.value) * pool.stride_y - pool.top;

#if POOLING != 0
    const input4_t neutral = 0;
#elif INTEGER
    const input4_t neutral = pool.lowest;
#else
    const input4_t neutral = -INFINITY;
#endif
    input4_t result = neutral;
    int count = 0;
    Bytes image = advance(input, input_offset);
    int y = first_y;
    uint row = batch * pool.strides.batch + (uint)y * pool.strides.row + (uint)first_x * pool.strides.pixel;
    for (int tap_y = 0; tap_y < pool.window_height; ++tap_y) {
        // A row outside the image has no pixel inside.
        const uint width = (uint)y < pool.height ? pool.width : 0;
        int x = first_x;
        uint at = row;
        for (int tap_x = 0; tap_x < pool.window_width; ++tap_x) {
            count += y >= pool.counted_top && y < pool.counted_bottom &&
                     x >= pool.counted_left && x < pool.counted_right;
            if ((uint)x < width) {
                result = add(result, read_channels(image, at, channel, pool.channels, pool.strides.channel));
            }
            x += pool.dilation_x, at += (uint)pool.dilation_x * pool.strides.pixel;
        }
        y += pool.dilation_y, row += (uint)pool.dilation_y * pool.strides.row;
    }
    count = max(count, 1);
#if POOLING == 1 && INTEGER
    result = (result + (result > 0 ? (int4)(count / 2) : (int4)(-count / 2))) / count;
#elif POOLING == 1
    result /= (float)count;
#elif POOLING == 2
    result = sqrt(result / (float)count);
#endif
    store4(TAIL_ARGUMENTS, pixel, channel, result);
}
