// Starts every program, after the structs of its arguments.
//
// A kernel's PARAMETERS are written from its launch; see source/mod.rs. A tensor is two of them: a byte pointer and a
// byte offset. Kernels compute in float, int or long, whatever is stored. A kernel's sizes arrive in a struct named
// `shape`, and it reads them through SHAPE, which is either that argument or the same numbers baked in.

// Mesa compiles through SPIR-V. What is done for its sake is harmless to other compilers that do so too.
#if defined(__SPIR64__) || defined(__SPIRV64__)
#define LIKE_MESA 1
#else
#define LIKE_MESA 0
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

// Runs `statement` for each `i` below a constant `count` of up to 8. Mesa ignores UNROLL, and leaves a long body in a
// loop, whose arrays are then in memory.
#define AT_INDEX(i, value, count, statement) if (value < (count)) { int i = value; statement; }
#define FOUR_FROM(i, first, count, statement)                                                                          \
    AT_INDEX(i, first, count, statement) AT_INDEX(i, first + 1, count, statement)                                      \
    AT_INDEX(i, first + 2, count, statement) AT_INDEX(i, first + 3, count, statement)
#define REPEAT(i, count, statement) FOUR_FROM(i, 0, count, statement) FOUR_FROM(i, 4, count, statement)

// A comparison as a number that may become narrower or wider, and a quotient that may be of longs; see midgard.cl.
#define as_number(condition) (condition)
#define QUOTIENT(a, b) ((a) / (b))

typedef global const uchar *Bytes;

// Mesa's compiler would sum a chain of pointer offsets anew for each load. An integer keeps the sum so far.
INLINE Bytes advance(Bytes at, uint bytes) { return LIKE_MESA ? (Bytes)((size_t)at + bytes) : at + bytes; }

// read_T and write_T take an element's index. read4_T and write4_T need it aligned to four elements,
// and write8_T its address to eight.
#define ACCESSORS(name, stored, value)                                                                                 \
    INLINE value read_##name(Bytes at, int i) { return ((global const stored *)at)[i]; }                               \
    INLINE value##4 read4_##name(Bytes at, int i) {                                                                    \
        return convert_##value##4(*(global const stored##4 *)((global const stored *)at + i));                         \
    }                                                                                                                  \
    INLINE void write_##name(global uchar *at, int i, value v) { ((global stored *)at)[i] = v; }                       \
    INLINE void write4_##name(global uchar *at, int i, value##4 v) {                                                   \
        *(global stored##4 *)((global stored *)at + i) = convert_##stored##4(v);                                       \
    }                                                                                                                  \
    INLINE void write8_##name(global uchar *at, value##4 low, value##4 high) {                                         \
        write4_##name(at, 0, low), write4_##name(at, 4, high);                                                         \
    }

ACCESSORS(f32, float, float)
ACCESSORS(i8, char, int)
ACCESSORS(u8, uchar, int)
ACCESSORS(i16, short, int)
ACCESSORS(u16, ushort, int)
ACCESSORS(i32, int, int)
ACCESSORS(u32, uint, long)

// A tensor may be bound at any multiple of 16 bytes, and a long4 needs 32.
INLINE long read_i64(Bytes at, int i) { return ((global const long *)at)[i]; }
INLINE long4 read4_i64(Bytes at, int i) { return vload4(0, (global const long *)at + i); }
INLINE void write_i64(global uchar *at, int i, long v) { ((global long *)at)[i] = v; }
INLINE void write4_i64(global uchar *at, int i, long4 v) { vstore4(v, 0, (global long *)at + i); }
INLINE void write8_i64(global uchar *at, long4 low, long4 high) { write4_i64(at, 0, low), write4_i64(at, 4, high); }

INLINE float read_f16(Bytes at, int i) { return vload_half(i, (global const half *)at); }
INLINE float4 read4_f16(Bytes at, int i) { return vloada_half4(0, (global const half *)at + i); }
INLINE void write_f16(global uchar *at, int i, float v) { vstore_half(v, i, (global half *)at); }
INLINE void write4_f16(global uchar *at, int i, float4 v) { vstorea_half4(v, 0, (global half *)at + i); }
INLINE void write8_f16(global uchar *at, float4 low, float4 high) {
    // Oclgrind crashes on a vector that is joined from two.
    vstorea_half8((float8)(low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w), 0, (global half *)at);
}

// The elements of the tensor `t` at the four indices in `i`.
#define READ_FOUR(t, i)                                                                                                \
    (t##4_t)(read_##t(t, (i).x), read_##t(t, (i).y), read_##t(t, (i).z), read_##t(t, (i).w))

// The quotient of a number below 2^31; see divisor.rs.
INLINE uint index_over(uint number, const Divisor by) { return mul_hi(2 * number, by.multiplier) >> by.shift; }

// Axes (see axes.rs) are several axes of a tensor that one index counts through. Strides are in elements.
INLINE int locate_in(const Axes axes, const int rank, int index) {
    int at = 0;
    UNROLL for (int axis = 5; axis > 0; --axis) {
        if (axis < rank) {
            const int outer = (uint)index / (uint)axes.extents[axis];
            at += (index - outer * axes.extents[axis]) * axes.strides[axis];
            index = outer;
        }
    }
    return at + index * axes.strides[0];
}

// How many elements the one with this index lies from the first.
INLINE int locate(const Axes axes, int index) { return locate_in(axes, axes.rank, index); }

// A sum that wraps, as the host's does. Signed overflow is undefined in OpenCL C.
INLINE int4 wrapping_add(int4 a, int4 b) { return as_int4(as_uint4(a) + as_uint4(b)); }

// Oclgrind misreads an integer vector's scalar bounds.
INLINE int4 clamp4(int4 value, int4 lowest, int4 highest) { return clamp(value, lowest, highest); }

// The two roundings of a quantization multiplier, as `Multiplier` in bamako-core defines them.
INLINE int round_twice(int value, int mantissa, int shift) {
    const int high = ((long)(int)((uint)value << max(shift, 0)) * mantissa + (1 << 30)) >> 31;
    const int right = max(-shift, 0);
    const int magnitude = (abs(high) + ((1u << right) >> 1)) >> right;
    return high < 0 ? -magnitude : magnitude;
}

// The same in floats, for a multiplier from 2^-15 up to one half that is split into the floats `high` and `low`. A
// result is exact if it is within 512 of zero, and others stay beyond that. The answer is `below` or one more, and two
// fused multiply-adds give the true sign of what decides it: the first is exact whenever the second can outweigh it.
INLINE int round_twice_in_floats(int value, int high, int low) {
    const float exact = value, below = floor(exact * as_float(high)), nudge = as_float(high & 0x7f800000);
    const float threshold = (value < 0 ? -0.5f - nudge : -0.5f + nudge) - below;
    return (int)below + (fma(exact, as_float(low), fma(exact, as_float(high), threshold)) >= 0.0f);
}

INLINE int round_once(int value, int mantissa, int shift) {
    return ((long)value * mantissa + (1L << (30 - shift))) >> (31 - shift);
}
