// What depthwise.cl reads. `filters` holds a row of weights for each tap, then the tables of finish.rs, and then 16
// bytes of padding: the input's zero point, or zeros.
//
// A work-item's channels are four.
// VECTOR: they read adjacent, aligned input channels.
// QUANTIZED: 8-bit values. Their sums are floats too, which multiply faster and are exact, unless LONG_SUMS is set.
// The input's zero point is a part of the bias.

#if LONG_SUMS
typedef int4 Filtered;
#define convert_filtered convert_int4
#else
typedef float4 Filtered;
#define convert_filtered convert_float4
#endif
INLINE Filtered read_weights(Bytes at) { return convert_filtered(read4_f32(at, 0)); }

// The channels from `channel` on of the pixel at byte `at`. A pixel outside is the padding, so that loads need no
// branch between them.
INLINE Filtered read_pixel(const DepthwiseShape depthwise, Bytes input, uint at, bool inside, Bytes padding,
                           int channel) {
#if VECTOR
    return convert_filtered(read4_input(inside ? advance(input, at) : padding, 0));
#else
    const int4 channels = min(channel + (int4)(0, 1, 2, 3), (int4)(depthwise.channels - 1)) / depthwise.multiplier;
    const uint4 each = at + as_uint4(channels) * depthwise.bytes.channel;
#define READ_CHANNEL(lane) read_input(inside ? advance(input, each.lane) : padding, 0)
    return convert_filtered((input4_t)(READ_CHANNEL(x), READ_CHANNEL(y), READ_CHANNEL(z), READ_CHANNEL(w)));
#endif
}

