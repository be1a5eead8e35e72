
// Follows the prelude on Midgard. Mesa's back end for it lacks the operations that turn a comparison into an 8- or
// 64-bit number, that divide in 64 bits, and that its own `fma` is made of. It logs each that it meets, leaves it out,
// and reports success. So they are spelled here in operations that it has.
#if LIKE_MESA

// The value, in a form that the compiler can neither simplify with its neighbours nor narrow, as it would a sum. It
// is shifted by 0, since there are at most three dimensions.
INLINE int opaque(int value) { return value >> (get_work_dim() / 4); }

#undef as_number
#define as_number(condition) opaque(condition)

// Long division, a bit at a time. `b` is not 0.
INLINE long divide_longs(long a, long b) {
    const ulong divisor = b < 0 ? 0 - (ulong)b : b;
    ulong bits = a < 0 ? 0 - (ulong)a : a, rest = 0;
    for (int i = 0; i < 64; ++i) {
        rest = rest << 1 | bits >> 63;
        const uint fits = as_number(rest >= divisor);
        rest -= divisor & (0 - (ulong)fits);
        bits = bits << 1 | fits;
    }
    return (a ^ b) < 0 ? 0 - bits : bits;
}

#undef QUOTIENT
#define QUOTIENT(a, b) (sizeof(a) == 8 ? divide_longs(a, b) : (a) / (b))

// Keeps a rounding that algebra would remove.
INLINE float rounded(float value) { return as_float(opaque(as_int(value))); }

// A sum, and what its rounding lost.
INLINE float2 sum_and_error(float a, float b) {
    const float sum = rounded(a + b), from_b = rounded(sum - a), from_a = rounded(sum - from_b);
    return (float2)(sum, rounded(a - from_a) + rounded(b - from_b));
}

// A product, and what its rounding lost. The factors are cut into halves of 12 bits, whose products are exact.
INLINE float2 product_and_error(float a, float b) {
    const float2 high = as_float2(as_uint2((float2)(a, b)) & 0xfffff000), low = (float2)(a, b) - high;
    const float product = rounded(a * b), first = rounded(high.x * high.y - product);
    return (float2)(product, rounded(rounded(first + high.x * low.y) + low.x * high.y) + low.x * low.y);
}

// a * b + c with one rounding, unless a part overflows or underflows. The two errors' sum is rounded to the odd
// neighbour, so that it cannot make a false tie in the last addition (Boldo and Melquiond's method).
INLINE __attribute__((overloadable)) float fused(float a, float b, float c) {
    const float2 product = product_and_error(a, b), sum = sum_and_error(product.x, c);
    const float2 error = sum_and_error(sum.y, product.y);
    const int bits = as_int(error.x), toward_zero = (bits ^ as_int(error.y)) >> 31;
    const float result = sum.x + as_float(error.y == 0 ? bits : (bits + toward_zero) | 1);
    return isfinite(result) ? result : sum.x;
}

INLINE __attribute__((overloadable)) float2 fused(float2 a, float2 b, float2 c) {
    return (float2)(fused(a.x, b.x, c.x), fused(a.y, b.y, c.y));
}

INLINE __attribute__((overloadable)) float3 fused(float3 a, float3 b, float3 c) {
    return (float3)(fused(a.x, b.x, c.x), fused(a.y, b.y, c.y), fused(a.z, b.z, c.z));
}

#undef fma
#define fma fused
#endif
