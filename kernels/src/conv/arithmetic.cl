// How tile.cl multiplies. A word is 4 bytes of one pixel's channels, and a line is the weights that match it; see
// packing.rs. A step loads WORDS words of each pixel at once, or a single channel if WORDS is 0.
//
// ARITHMETIC  a word holds   sums are
//     0       a float        float
//     1       two halves     float. With HALF, runs of 32 products are added up as halves first.
//     2       four bytes     int
//     3       one byte       int

#define LINES (WORDS > 0 ? WORDS : 1)

// Where a work-item's tile lies. `line` counts through the batch and the output's rows.
typedef struct {
    bool exists;
    uint column, line;
    int x, apart;
} Tile;

// Mesa's compiler would sum a chain of pointer offsets anew for each load. An integer keeps the sum so far.
INLINE Bytes advance(Bytes at, uint bytes) { return (Bytes)((size_t)at + bytes); }

INLINE uint4 load_step(const ConvShape conv, Bytes pixel, Bytes padding, uint at) {
#if WORDS == 4
    const uint4 words = *(global const uint4 *)advance(pixel, at);
#elif WORDS == 2
    const uint4 words = (*(global const uint2 *)advance(pixel, at)).s0101;
#elif WORDS == 1
    const uint4 words = *(global const uint *)advance(pixel, at);
#else
    const uint4 words = as_uint(read_input(pixel + (pixel == padding ? 0 : (int)(at / 4) * conv.bytes.channel), 0));
#endif
#if UNSIGNED
    return words ^ 0x80808080;
#else
    return words;
#endif
}

#if ARITHMETIC == 0
#define SCALAR float
#define multiply(sum, word, line) ((sum) + as_float(word) * JOIN(as_float, WIDTH)(line))

#elif ARITHMETIC == 1
#define SCALAR float
#if HALF
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define HALF_RUN_BYTES 64
INLINE half4 multiply(half4 sum, uint word, uint4 line) {
    return fma((half4)as_half2(word).y, as_half8(line).hi, fma((half4)as_half2(word).x, as_half8(line).lo, sum));
}
#else
INLINE float4 multiply(float4 sum, uint word, uint4 line) {
    const float2 pixel = vload_half2(0, (private const half *)&word);
    const float8 weights = vload_half8(0, (private const half *)&line);
    return sum + pixel.x * weights.lo + pixel.y * weights.hi;
}
#endif

#elif ARITHMETIC == 2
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
INLINE int4 multiply(int4 sum, uint word, uint4 line) {
    const char4 pixel = as_char4(word);
    return (int4)(add_dot(sum.x, pixel, as_char4(line.x)), add_dot(sum.y, pixel, as_char4(line.y)),
                  add_dot(sum.z, pixel, as_char4(line.z)), add_dot(sum.w, pixel, as_char4(line.w)));
}

#else
#define SCALAR int
#define multiply(sum, word, line) ((sum) + (as_int(word) - conv.input_zero) * as_int4(line))
#endif

// Finishes four channels of a pixel: the bias, the scale, and the store.
INLINE void store_sums(TAIL_PARAMETERS, const ConvShape conv, Bytes packed, int pixel, int column, result4_t sum) {
    const int group = GROUPED ? column / conv.group_columns : 0;
    const int within = column - group * conv.group_columns;
    if (within >= conv.group_width) {
        return;
    }
    Bytes tables = packed + conv.tables;
#if ARITHMETIC == 0
    result4_t result = sum + read4_f32(tables, column);
#elif ARITHMETIC == 1
    result4_t result = sum * read4_f32(tables, conv.columns + column) + read4_f32(tables, column);
#else
    const int4 total = wrapping_add(sum, read4_i32(tables, column));
    const int4 mantissa = read4_i32(tables, conv.columns + column);
    const int4 shift = read4_i32(tables, 2 * conv.columns + column);
    const int4 steps = (int4)(rescale(total.x, mantissa.x, shift.x), rescale(total.y, mantissa.y, shift.y),
                              rescale(total.z, mantissa.z, shift.z), rescale(total.w, mantissa.w, shift.w));
    const int zero = conv.output_zero;
    result4_t result = clamp4(steps, conv.lowest - zero, conv.highest - zero) + zero;
#endif
    const int channel = group * conv.group_width + within;
#if RAGGED_GROUPS
    for (int lane = 0; lane < min(4, conv.group_width - within); ++lane, result = result.s1230) {
        store1(TAIL_ARGUMENTS, pixel, channel + lane, result.s0);
    }
#else
    store4(TAIL_ARGUMENTS, pixel, channel, result);
#endif
}
