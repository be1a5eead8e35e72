
// OpenCL's division may be 2.5 units in the last place off. One correction gives the quotient that the host has,
// which matters where it is then rounded to an integer.
INLINE float divide(float a, float b) {
    const float quotient = a / b;
    const float corrected = quotient + fma(-quotient, b, a) / b;
    return isfinite(corrected) && quotient != 0 ? corrected : quotient;
}

INLINE float through_half(float value) {
    ushort bits;
    vstore_half(value, 0, (private half *)&bits);
    return vload_half(0, (private const half *)&bits);
}

INLINE float floor_remainder_float(float a, float b) {
    const float rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// Division by 0 gives 0, and nothing traps.
#define INTEGER_HELPERS(T)                                                                                             \
    INLINE T quotient_##T(T a, T b) { return b == 0 ? 0 : b == -1 ? (T)(0 - (u##T)a) : QUOTIENT(a, b); }               \
    INLINE T remainder_##T(T a, T b) { return b == 0 ? 0 : (T)((u##T)a - (u##T)quotient_##T(a, b) * (u##T)b); }        \
    INLINE T overshoots_##T(T a, T b) { return as_number(remainder_##T(a, b) != 0 && (a < 0) != (b < 0)); }            \
    INLINE T floor_quotient_##T(T a, T b) { return quotient_##T(a, b) - overshoots_##T(a, b); }                        \
    INLINE T floor_remainder_##T(T a, T b) { return remainder_##T(a, b) + overshoots_##T(a, b) * b; }                  \
    INLINE T power_##T(T a, T b) {                                                                                     \
        u##T power = as_number(b >= 0 || a == 1 || a == -1), square = a;                                               \
        for (u##T bits = b; bits != 0; bits >>= 1, square *= square) {                                                 \
            power *= bits & 1 ? square : 1;                                                                            \
        }                                                                                                              \
        return power;                                                                                                  \
    }

INTEGER_HELPERS(int)
INTEGER_HELPERS(long)
