
// What joins the two halves of separable.cl.

// Four filtered channels, clamped, as they would have been stored and loaded.
INLINE uint4 as_words(const SeparableShape both, input4_t value) {
#if QUANTIZED
    const int4 clamped = clamp4(value, (int)both.lowest, (int)both.highest);
    return as_uint(convert_char4(clamped - (UNSIGNED ? 128 : 0)));
#else
    value = both.lowest > value ? both.lowest : value;
    value = both.highest < value ? both.highest : value;
#if ARITHMETIC == 1
    uint2 halves;
    vstore_half4(value, 0, (private half *)&halves);
    return halves.s0101;
#else
    return as_uint4(value);
#endif
#endif
}

