// How a tile multiplies, and how its sums become results. A word is 4 bytes of one pixel's channels, and a line is the
// weights that match it; see packing.rs. A step loads up to WORDS words of each pixel at once, or one channel if
// WORDS is 0.
//
// ARITHMETIC  a word holds   sums are
//     0       a float        float
//     1       two halves     float. With HALF, runs of RUN_BYTES are added up as halves first. With HALF_SUMS the
//                            runs' total is a half too, which leaves registers for a larger tile.
//     2       four bytes     int, or float where FLOAT_SUMS says that those are exact and quicker
//     3       one byte       int

// Where a work-item's tile lies: its first channel, and its first pixel as a row of the tail. Its pixels are `apart`
// from each other, and it stores those from `from` up to `to`.
typedef struct {
    uint column;
    int pixel, apart, from, to;
} Tile;

// For Mali, Mesa builds each constant offset in three instructions, and a distance that it does not know once.
#define HIDDEN_DISTANCES (MALI && LIKE_MESA)

// `advance`, by a distance that all work-items share. Mesa would keep the zero that widens it in a register.
INLINE Bytes leap(Bytes at, const Distance by) {
    return HIDDEN_DISTANCES ? (Bytes)((size_t)at + upsample(by.zero, by.bytes)) : advance(at, by.bytes);
}

INLINE uint4 load_words(Bytes at, const int count) {
    const uint4 words = count == 4   ? *(global const uint4 *)at
                        : count == 2 ? (*(global const uint2 *)at).s0101
                                     : (uint4)(*(global const uint *)at);
#if UNSIGNED
    return words ^ 0x80808080;
#else
    return words;
#endif
}

#if ARITHMETIC == 0
#define SCALAR float
#define multiply(sum, word, line) ((sum) + as_float(word) * JOIN(as_float, WIDTH)(line))

#elif ARITHMETIC == 1 && HALF
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#if HALF_SUMS
#define SCALAR half
#else
#define SCALAR float
#endif
// Mesa has no fused multiply-add on Midgard, so `fma` would be a long routine there. These are macros because Oclgrind
// cannot pass a single half.
#if MIDGARD
#define add_product(sum, value, weights) ((sum) + (half4)(value) * (weights))
#else
#define add_product(sum, value, weights) fma((half4)(value), weights, sum)
#endif
INLINE half4 multiply(half4 sum, uint word, uint4 line) {
    return add_product(add_product(sum, as_half2(word).x, as_half8(line).lo), as_half2(word).y, as_half8(line).hi);
}

#elif ARITHMETIC == 1
#define SCALAR float
INLINE float4 multiply(float4 sum, uint word, uint4 line) {
    const float2 pixel = vload_half2(0, (private const half *)&word);
    const float8 weights = vload_half8(0, (private const half *)&line);
    return sum + pixel.x * weights.lo + pixel.y * weights.hi;
}

#elif ARITHMETIC == 2
#if FLOAT_SUMS
#define SCALAR float
INLINE float add_dot(float sum, char4 a, char4 b) {
    const float4 x = convert_float4(a), y = convert_float4(b);
    return sum + x.x * y.x + x.y * y.y + x.z * y.z + x.w * y.w;
}
#else
#define SCALAR int
#if DOT == 0
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_accumulate_int8 : enable
INLINE int add_dot(int sum, char4 a, char4 b) { return arm_dot_acc(a, b, sum); }
#elif DOT == 1
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
INLINE int add_dot(int sum, char4 a, char4 b) { return sum + arm_dot(a, b); }
#elif DOT == 2 && defined(__opencl_c_integer_dot_product_input_4x8bit)
INLINE int add_dot(int sum, char4 a, char4 b) { return sum + dot(a, b); }
#elif DOT == 2
// Version 1 of Khronos's extension promises only this form.
INLINE int add_dot(int sum, char4 a, char4 b) { return sum + dot_4x8packed_ss_int(as_uint(a), as_uint(b)); }
#else
INLINE int add_dot(int sum, char4 a, char4 b) { return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
#endif
#endif
#define Sum4 JOIN(SCALAR, 4)
INLINE Sum4 multiply(Sum4 sum, uint word, uint4 line) {
    const char4 pixel = as_char4(word);
    return (Sum4)(add_dot(sum.x, pixel, as_char4(line.x)), add_dot(sum.y, pixel, as_char4(line.y)),
                  add_dot(sum.z, pixel, as_char4(line.z)), add_dot(sum.w, pixel, as_char4(line.w)));
}

#else
#define SCALAR int
#define multiply(sum, word, line) ((sum) + (as_int(word) - conv.input_zero) * as_int4(line))
#endif

// Stores four channels of a pixel, from `column` of the packed weights on, unless they are beyond their group.
INLINE void store_channels(TAIL_PARAMETERS, const ConvShape conv, int pixel, int column, result4_t result) {
    const int group = GROUPED ? column / conv.group_columns : 0;
    const int within = column - group * conv.group_columns, channel = group * conv.group_width + within;
    if (within >= conv.group_width) {
        return;
    }
#if RAGGED_GROUPS
    for (int lane = 0; lane < min(4, conv.group_width - within); ++lane, result = result.s1230) {
        store1(TAIL_ARGUMENTS, pixel, channel + lane, result.s0);
    }
#else
    store4(TAIL_ARGUMENTS, pixel, channel, result);
#endif
}

// The same for one or `two` vectors of channels.
INLINE void store_pixel(TAIL_PARAMETERS, const ConvShape conv, int pixel, int column, result4_t results[2], bool two) {
    if (two && !GROUPED) {
        store8(TAIL_ARGUMENTS, pixel, column, results[0], results[1]);
        return;
    }
    store_channels(TAIL_ARGUMENTS, conv, pixel, column, results[0]);
    if (two) {
        store_channels(TAIL_ARGUMENTS, conv, pixel, column + 4, results[1]);
    }
}

