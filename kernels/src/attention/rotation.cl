// Reads a row of the tensor `input`, four elements at a time. With ROTARY they are turned by the angles in the tensors
// `cosines` and `sines`; see rotary.rs.
//
// INPUT_VECTORS: rows are aligned vectors. TABLE_VECTORS: so are the tables' rows, and each half of the turned part.
// INTERLEAVED: a pair is two neighbours. PER_PAIR: the tables have one entry for both elements of a pair.

// The elements from `first` on, of a row of `depth` that begins at `start`. Those past its end are 0.
#define READ_LANE(t, start, stride, at) read_##t(t + t##_offset, (start) + (at) * (stride))
#define READ_ROW(t, is_aligned, start, stride, first, depth)                                                           \
    (is_aligned ? read4_##t(t + t##_offset, (start) + (first))                                                         \
                : (float4)(READ_LANE(t, start, stride, first),                                                         \
                           first + 1 < depth ? READ_LANE(t, start, stride, first + 1) : 0.0f,                          \
                           first + 2 < depth ? READ_LANE(t, start, stride, first + 2) : 0.0f,                          \
                           first + 3 < depth ? READ_LANE(t, start, stride, first + 3) : 0.0f))

#if ROTARY
// `starts` and `strides` are those of the row in the input, the cosines and the sines.
INLINE float turn1(Bytes input, Bytes cosines, Bytes sines, int3 starts, int3 strides, int width, int at, float x) {
    if (at >= width) {
        return x;
    }
    const int pairs = width / 2, gap = INTERLEAVED ? 1 : pairs;
    const bool leads = INTERLEAVED ? (at & 1) == 0 : at < pairs;
    const int entry = !PER_PAIR ? at : INTERLEAVED ? at / 2 : leads ? at : at - pairs;
    const float partner = read_input(input, starts.x + (leads ? at + gap : at - gap) * strides.x);
    return x * read_cosines(cosines, starts.y + entry * strides.y) +
           (leads ? -partner : partner) * read_sines(sines, starts.z + entry * strides.z);
}

INLINE float4 turn4(Bytes input, Bytes cosines, Bytes sines, int3 starts, int3 strides, int width, int at, float4 x) {
#if !(INPUT_VECTORS && TABLE_VECTORS)
#define TURN(lane) turn1(input, cosines, sines, starts, strides, width, at + lane, x.s##lane)
    return (float4)(TURN(0), TURN(1), TURN(2), TURN(3));
#else
    // With no branch around them, the loads of an unrolled loop can all be in flight at once.
    const bool is_turned = at < width;
    at = min(at, width - 4);
#if INTERLEAVED
    const float4 partner = (float4)(-x.y, x.x, -x.w, x.z);
    const int entry = PER_PAIR ? at / 2 : at;
#else
    const int pairs = width / 2;
    const float4 partner = read4_input(input, starts.x + (at < pairs ? at + pairs : at - pairs)) * (at < pairs ? -1.0f : 1.0f);
    const int entry = PER_PAIR && at >= pairs ? at - pairs : at;
#endif
#if INTERLEAVED && PER_PAIR
    const int4 entries = entry + (int4)(0, 0, 1, 1);
    const float4 turned = x * READ_FOUR(cosines, starts.y + entries) + partner * READ_FOUR(sines, starts.z + entries);
#else
    const float4 turned = x * read4_cosines(cosines, starts.y + entry) + partner * read4_sines(sines, starts.z + entry);
#endif
    return is_turned ? turned : x;
#endif
}
#endif
