// What depthwise.cl reads. `filters` is rows of one word for each channel, padded to four: the bias, the
// multiplier's mantissa and shift, and then a row of weights for each tap.
//
// QUANTIZED: 8-bit values. Their sums are floats too, which multiply faster and are exact, unless LONG_SUMS is set.
// VECTOR: four output channels read four adjacent, aligned input channels.

#if LONG_SUMS
typedef int4 Filtered;
#define convert_filtered convert_int4
#else
typedef float4 Filtered;
#define convert_filtered convert_float4
#endif

INLINE Filtered read_weights(Bytes filters, const DepthwiseShape depthwise, int tap, int channel) {
    return convert_filtered(read4_f32(filters, (3 + tap) * depthwise.columns + channel));
}

// A pixel outside the image reads the image's first and gives 0, so that loads need no branch between them.
INLINE Filtered read_pixel(Bytes input, const DepthwiseShape depthwise, int batch, int y, int x, int channel) {
    const bool inside = (uint)y < depthwise.sweep.height && (uint)x < depthwise.sweep.width;
    const ImageStrides strides = depthwise.strides;
    const int at = inside ? batch * strides.batch + y * strides.row + x * strides.pixel : 0;
#if VECTOR
    input4_t value = read4_input(input, at + channel);
#else
    const int4 channels = min(channel + (int4)(0, 1, 2, 3), (int4)(depthwise.channels - 1)) / depthwise.multiplier;
    const int4 i = at + channels * strides.channel;
    input4_t value = READ_FOUR(input, i);
#endif
#if QUANTIZED
    value -= depthwise.input_zero;
#endif
    return inside ? convert_filtered(value) : (Filtered)0;
}

INLINE input4_t finish_sums(Bytes filters, const DepthwiseShape depthwise, int channel, Filtered sum) {
#if QUANTIZED
    const int4 total = wrapping_add(convert_int4(sum), read4_i32(filters, channel));
    const int4 mantissa = read4_i32(filters, depthwise.columns + channel);
    const int4 shift = read4_i32(filters, 2 * depthwise.columns + channel);
    const int4 steps = (int4)(round_twice(total.x, mantissa.x, shift.x), round_twice(total.y, mantissa.y, shift.y),
                              round_twice(total.z, mantissa.z, shift.z), round_twice(total.w, mantissa.w, shift.w));
    const int zero = depthwise.output_zero;
    return clamp4(steps, depthwise.lowest - zero, depthwise.highest - zero) + zero;
#else
    return sum + read4_f32(filters, channel);
#endif
}
