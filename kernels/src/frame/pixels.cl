// What the two kernels of the input stage share. Both take the bytes of the `frame`, and the per-run parameter `geometry`;
// see frame_geometry.rs in bamako-core. A parameter may hold anything, so no address depends on one unclamped.
//
// Every pixel format is three components, each with its own place, pitch, step and subsampling. Every product is an
// explicit fma, so that quantized images round as they do on the host.

#define FRAME_SIDE(axis) (int)clamp(geometry.size[axis], 1u, 32768u)
#define BARS (float3)((float)stage.bars[0], (float)stage.bars[1], (float)stage.bars[2])

#define BLEND(a, b, weight) fma((b) - (a), weight, a)

#define COLUMN(matrix, i) (float3)(matrix[0][i], matrix[1][i], matrix[2][i])
#define TRANSFORM(matrix, v) \
    fma(COLUMN(matrix, 0), v.xxx, fma(COLUMN(matrix, 1), v.yyy, fma(COLUMN(matrix, 2), v.zzz, COLUMN(matrix, 3))))

// One component of the pixel at (x, y).
INLINE float component(Bytes frame, uint last_byte, const FrameComponent part, uint x, uint y) {
    const uint at = part.offset + part.first + (y >> part.shift[1]) * part.pitch + (x >> part.shift[0]) * part.step;
    return frame[min(at, last_byte)];
}

// The colour whose components are `SAMPLE(0)` to `SAMPLE(2)`.
#if GREY_FRAME
#define COLOUR(colour) colour = (float3)(SAMPLE(0));
#else
#define COLOUR(colour)                                                                                                 \
    colour = (float3)(SAMPLE(0), SAMPLE(1), SAMPLE(2));                                                                \
    colour = clamp(TRANSFORM(stage.to_rgb, colour), 0.0f, 255.0f);
#endif

#if INTEGER
#define STORED(colour)                                                                                                 \
    const int3 rounded = convert_int3_sat(rint(TRANSFORM(stage.to_stored, colour)));                                   \
    const int3 stored = clamp(rounded, (int3)stage.lowest, (int3)stage.highest);
#else
#define STORED(colour) const float3 stored = TRANSFORM(stage.to_stored, colour);
#endif

#define STORE_PIXEL(pixel, colour)                                                                                     \
    STORED(colour)                                                                                                     \
    store1(TAIL_ARGUMENTS, pixel, 0, stored.x);                                                                        \
    if (CHANNELS == 3) {                                                                                               \
        store1(TAIL_ARGUMENTS, pixel, 1, stored.y);                                                                    \
        store1(TAIL_ARGUMENTS, pixel, 2, stored.z);                                                                    \
    }
