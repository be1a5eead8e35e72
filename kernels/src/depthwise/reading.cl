// What depthwise.cl reads. The packed buffer is rows of one word for each channel, padded to four: the bias, the
// multiplier's mantissa and shift, and then a row of weights for each tap.
//
// QUANTIZED: 8-bit values. Their sums are floats too, which multiply faster and are exact, unless LONG_SUMS is set.
// VECTOR: four output channels read four adjacent, aligned input channels.

typedef struct {
    int channels, columns, multiplier, tiles, row_tiles;
    int output_height, output_width, height, width, filter_height, filter_width;
    int stride_y, stride_x, dilation_y, dilation_x, top, left;
    int batch_stride, row_stride, pixel_stride, channel_stride;
    int input_zero, output_zero, lowest, highest;
} Depthwise;

#if LONG_SUMS
typedef int4 Filtered;
#define convert_filtered convert_int4
#else
typedef float4 Filtered;
#define convert_filtered convert_float4
#endif

INLINE Filtered read_weights(Bytes packed, const Depthwise depthwise, int tap, int channel) {
    return convert_filtered(read4_f32(packed, (3 + tap) * depthwise.columns + channel));
}

// A pixel outside the image reads the image's first and gives 0, so that loads need no branch between them.
INLINE Filtered read_pixel(Bytes input, const Depthwise depthwise, int batch, int y, int x, int channel) {
    const bool inside = (uint)y < depthwise.height && (uint)x < depthwise.width;
    const int at = inside ? batch * depthwise.batch_stride + y * depthwise.row_stride + x * depthwise.pixel_stride : 0;
#if VECTOR
    input4_t value = read4_input(input, at + channel);
#else
    const int4 channels = min(channel + (int4)(0, 1, 2, 3), (int4)(depthwise.channels - 1)) / depthwise.multiplier;
    const int4 i = at + channels * depthwise.channel_stride;
    input4_t value = READ_FOUR(input, i);
#endif
#if QUANTIZED
    value -= depthwise.input_zero;
#endif
    return inside ? convert_filtered(value) : (Filtered)0;
}

INLINE input4_t finish_sums(Bytes packed, const Depthwise depthwise, int channel, Filtered sum) {
#if QUANTIZED
    const int4 total = wrapping_add(convert_int4(sum), read4_i32(packed, channel));
    const int4 mantissa = read4_i32(packed, depthwise.columns + channel);
    const int4 shift = read4_i32(packed, 2 * depthwise.columns + channel);
    const int4 steps = (int4)(round_twice(total.x, mantissa.x, shift.x), round_twice(total.y, mantissa.y, shift.y),
                              round_twice(total.z, mantissa.z, shift.z), round_twice(total.w, mantissa.w, shift.w));
    const int zero = depthwise.output_zero;
    return clamp4(steps, depthwise.lowest - zero, depthwise.highest - zero) + zero;
#else
    return sum + read4_f32(packed, channel);
#endif
}
