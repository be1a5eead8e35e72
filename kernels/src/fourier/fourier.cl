// One pass of Stockham's fast Fourier transform. y counts signals.
//
// Before it, a signal is `length / span` transforms of the length `span`, end to end. A butterfly takes the same place
// in `radix` of them, which lie `butterflies` apart, and gives `radix` values of the longer transform, `span` apart.
// With RADIX, x counts butterflies. With a RADIX of 0 the radix is a larger prime, and x counts single values.
//
// The FIRST pass reads the tensor `input`, and the others `source`. The LAST stores through the tail, and the others in
// `target`. `roots` holds the `length` roots of unity. All three are complex numbers, each a float2.
//
// Registers: 2 * RADIX values, and about 12 more.

INLINE float2 times(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

#define ROOT(step) ((global const float2 *)(roots + roots_offset))[step]

#if FIRST
// A MIRRORED input is half of a spectrum, whose other half is its conjugate, backwards.
INLINE float2 read_value(const FourierShape fft, Bytes input, int start, int index) {
    const bool is_reflection = MIRRORED ? index > fft.length / 2 : false;
    const int at = is_reflection ? fft.length - index : index;
    if (at >= fft.given) {
        return 0;
    }
    const float real = read_input(input, start + at * fft.stride);
    const float imaginary = COMPLEX_INPUT ? read_input(input, start + at * fft.stride + fft.part_stride) : 0;
    return (float2)(real, is_reflection ? -imaginary : imaginary);
}
#if WINDOWED
#define WEIGHT(index) read_window(window + window_offset, (index) * fft.window_stride)
#else
#define WEIGHT(index) 1.0f
#endif
#define LOAD(index) (read_value(fft, input + input_offset, start, index) * WEIGHT(index))
#else
#define LOAD(index) ((global const float2 *)(source + source_offset))[signal * fft.length + (index)]
#endif

#if LAST
INLINE void store_value(TAIL_PARAMETERS, const FourierShape fft, int signal, int index, float2 value) {
    if (index < fft.kept) {
        store1(TAIL_ARGUMENTS, signal * fft.kept + index, 0, value.x * fft.scale);
#if COMPLEX_RESULT
        store1(TAIL_ARGUMENTS, signal * fft.kept + index, 1, value.y * fft.scale);
#endif
    }
}
#define STORE(index, value) store_value(TAIL_ARGUMENTS, fft, signal, index, value)
#else
#define STORE(index, value) ((global float2 *)(target + target_offset))[signal * fft.length + (index)] = (value)
#endif

#if RADIX
// One of a butterfly's results: the small transform of its values at the frequency `k`.
INLINE float2 butterfly_result(const FourierShape fft, const float2 values[RADIX], const int k) {
    float2 sum = values[0];
    REPEAT(j, RADIX, if (j > 0) {
        const int step = j * k % RADIX;
        sum += step == 0 ? values[j] : times(values[j], (float2)(fft.cosines[step], fft.sines[step]));
    })
    return sum;
}
#endif

kernel void fourier(PARAMETERS) {
    const FourierShape fft = SHAPE;
    const int item = get_global_id(0), signal = get_global_id(1), apart = fft.butterflies.value, span = fft.span.value;
    if (item >= (RADIX ? apart : fft.length) || signal >= fft.signals) {
        return;
    }
    const int start = FIRST ? locate(fft.starts, signal) : 0;
    const int frequency = RADIX ? 0 : index_over(item, fft.butterflies), butterfly = item - frequency * apart;
    const int block = index_over(butterfly, fft.span), place = butterfly - block * span;
    const int first = block * span * fft.radix + place;
#if RADIX
    float2 values[RADIX];
    REPEAT(j, RADIX, values[j] = LOAD(butterfly + j * apart))
#if !FIRST
    REPEAT(j, RADIX, if (j > 0) { values[j] = times(values[j], ROOT(j * place * fft.blocks)); })
#endif
    REPEAT(k, RADIX, STORE(first + k * span, butterfly_result(fft, values, k)))
#else
    // The turn of each value and that of the small transform are one root.
    const int turn = (place + frequency * span) * fft.blocks;
    float2 sum = 0;
    for (int j = 0, step = 0; j < fft.radix; ++j, step += step + turn < fft.length ? turn : turn - fft.length) {
        sum += times(LOAD(butterfly + j * apart), ROOT(step));
    }
    STORE(first + frequency * span, sum);
#endif
}
