// Pooling. A work-item computes four channels of one output pixel.
//
// POOLING: 0 maximum, 1 average, 2 L2.

// Takes the image `input`.
kernel void pool(PARAMETERS) {
    const PoolShape pool = SHAPE;
    const int channel = get_global_id(0) * 4;
    const int pixel = get_global_id(1);
    if (channel >= pool.channels || pixel >= pool.pixels) {
        return;
    }
    const int line = pixel / pool.output_width;
    const int batch = line / pool.output_height;
    const int first_x = (pixel - line * pool.output_width) * pool.stride_x - pool.left;
    const int first_y = (line - batch * pool.output_height) * pool.stride_y - pool.top;

#if POOLING != 0
    const input4_t neutral = 0;
#elif INTEGER
    const input4_t neutral = pool.lowest;
#else
    const input4_t neutral = -INFINITY;
#endif
    input4_t result = neutral;
    int count = 0;
    for (int tap_y = 0; tap_y < pool.window_height; ++tap_y) {
        for (int tap_x = 0; tap_x < pool.window_width; ++tap_x) {
            const int y = first_y + tap_y * pool.dilation_y, x = first_x + tap_x * pool.dilation_x;
            count += y >= pool.counted_top && y < pool.counted_bottom &&
                     x >= pool.counted_left && x < pool.counted_right;
            input4_t value = neutral;
            if ((uint)y < pool.height && (uint)x < pool.width) {
                const int at = batch * pool.strides.batch + y * pool.strides.row + x * pool.strides.pixel;
                value = read_channels(input + input_offset, at, channel, pool.channels, pool.strides.channel);
            }
#if POOLING == 0
            result = value > result ? value : result;
#else
            result += POOLING == 2 ? value * value : value;
#endif
        }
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
