
// Reads a matrix that packing.rs has laid out. A vector's lanes are four neighbouring rows of it.
//
// BITS: the size of a stored value. RUN: the weights in a run. SCALED: there is a tensor `scales`.
// ZERO_TABLE: there is a tensor `zeros`. BY_MANTISSA: integers become floats with no conversion instruction.

#define PER_WORD (32 / BITS)
#define LINE_BYTES 128

// The byte at which a row's word lies in the first line of its panel, and the index of its first block in the tables.
INLINE uint first_word(const MatrixShape matrix, uint row) { return row / 32 * matrix.panel_bytes + row % 32 * 4; }
INLINE uint first_entry(const MatrixShape matrix, uint row) { return row / 32 * 32 * matrix.blocks + row % 32; }

#if SCALED
#define SCALES(entry) read4_scales(scales + scales_offset, entry)
#else
#define SCALES(entry) (float4)1
#endif

#if ZERO_TABLE
#define ZERO_POINTS(matrix, entry) convert_float4(read4_zeros(zeros + zeros_offset, entry))
#else
#define ZERO_POINTS(matrix, entry) (float4)matrix.zero_point
#endif

// Whether `unpack` leaves the zero points in. It takes them out only with a subtraction that it needs anyway.
#define KEEPS_ZERO (BITS <= 8 && !BY_MANTISSA)

INLINE float byte_at(const uint word, const int place) {
    const uchar4 bytes = as_uchar4(word);
    return place == 0 ? bytes.x : place == 1 ? bytes.y : place == 2 ? bytes.z : bytes.w;
}

// The values at a constant `place` of four words.
INLINE float4 unpack(const uint4 words, const int place, const float4 zero) {
#if BITS == 32
    return as_float4(words);
#elif BITS == 16
    const ushort4 halves = convert_ushort4(place ? words >> 16 : words & 0xffff);
    return vloada_half4(0, (const half *)&halves);
#elif BY_MANTISSA
    // The value stays where it is in its half of the word, under the exponent that makes its lowest bit worth 1.
    const uint shift = place * BITS % 16, exponent = (150 - shift) << 23;
    const uint4 bits = (place < PER_WORD / 2 ? words : words >> 16) & (((1u << BITS) - 1) << shift);
    return as_float4(bits | exponent) - (zero + as_float(exponent));
#else
    const uint4 bytes = BITS == 8 ? words : (place % 2 ? words >> 4 : words) & 0x0f0f0f0f;
    const int at = place * BITS / 8;
    return (float4)(byte_at(bytes.x, at), byte_at(bytes.y, at), byte_at(bytes.z, at), byte_at(bytes.w, at));
#endif
}
