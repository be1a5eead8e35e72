// Starts every program, after the structs of its arguments.
//
// A kernel's PARAMETERS are written from its launch; see source/mod.rs. A tensor is two of them: a byte pointer and a
// byte offset. Kernels compute in float, int or long, whatever is stored. A kernel's sizes arrive in a struct named
// `shape`, and it reads them through SHAPE, which is either that argument or the same numbers baked in.

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

typedef global const uchar *Bytes;

// read_T and write_T take an element's index. read4_T and write4_T need it aligned to four elements.
#define ACCESSORS(name, stored, value)                                                                                 \
    INLINE value read_##name(Bytes at, int i) { return ((global const stored *)at)[i]; }                               \
    INLINE value##4 read4_##name(Bytes at, int i) {                                                                    \
        return convert_##value##4(*(global const stored##4 *)((global const stored *)at + i));                         \
    }                                                                                                                  \
    INLINE void write_##name(global uchar *at, int i, value v) { ((global stored *)at)[i] = v; }                       \
    INLINE void write4_##name(global uchar *at, int i, value##4 v) {                                                   \
        *(global stored##4 *)((global stored *)at + i) = convert_##stored##4(v);                                       \
    }

ACCESSORS(f32, float, float)
ACCESSORS(i8, char, int)
ACCESSORS(u8, uchar, int)
ACCESSORS(i32, int, int)

// A tensor may be bound at any multiple of 16 bytes, and a long4 needs 32.
INLINE long read_i64(Bytes at, int i) { return ((global const long *)at)[i]; }
INLINE long4 read4_i64(Bytes at, int i) { return vload4(0, (global const long *)at + i); }
INLINE void write_i64(global uchar *at, int i, long v) { ((global long *)at)[i] = v; }
INLINE void write4_i64(global uchar *at, int i, long4 v) { vstore4(v, 0, (global long *)at + i); }

INLINE float read_f16(Bytes at, int i) { return vload_half(i, (global const half *)at); }
INLINE float4 read4_f16(Bytes at, int i) { return vloada_half4(0, (global const half *)at + i); }
INLINE void write_f16(global uchar *at, int i, float v) { vstore_half(v, i, (global half *)at); }
INLINE void write4_f16(global uchar *at, int i, float4 v) { vstorea_half4(v, 0, (global half *)at + i); }

// The elements of the tensor `t` at the four indices in `i`.
#define READ_FOUR(t, i)                                                                                                \
    (t##4_t)(read_##t(t, (i).x), read_##t(t, (i).y), read_##t(t, (i).z), read_##t(t, (i).w))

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

INLINE int round_once(int value, int mantissa, int shift) {
    return ((long)value * mantissa + (1L << (30 - shift))) >> (31 - shift);
}
