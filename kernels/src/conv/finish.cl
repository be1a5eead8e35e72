
// Turns four channels' sums of products into results, with the tables that finish.rs writes.
//
// FINISH: 0 leaves them as they are, 1 adds a bias, 2 scales and adds a bias, 3 requantizes with `rescale`.

#if FINISH == 3
#define as_sums convert_int4
#else
#define as_sums convert_float4
#endif

#define as_it_is(sum, factor, shift) (sum)

// Four channels' entries of the tables.
typedef struct {
    result4_t bias, factor;
    int4 shift;
} Entries;

INLINE Entries read_entries(const Finishing finishing, Bytes packed, uint packed_offset, uint column) {
    Bytes first = advance(packed, packed_offset + finishing.tables + column * 4);
    Bytes second = advance(first, finishing.table_bytes);
    Entries entries = {(result4_t)0, (result4_t)0, (int4)0};
#if FINISH >= 1
    entries.bias = *(global const result4_t *)first;
#endif
#if FINISH >= 2
    entries.factor = *(global const result4_t *)second;
#endif
#if FINISH == 3
    entries.shift = *(global const int4 *)advance(second, finishing.table_bytes);
#endif
    return entries;
}

INLINE result4_t finish_sums(const Finishing finishing, const Entries entries, result4_t sum) {
#if FINISH == 0
    return sum;
#elif FINISH == 1
    return sum + entries.bias;
#elif FINISH == 2
    return sum * entries.factor + entries.bias;
#else
    const int4 total = wrapping_add(sum, entries.bias), factor = entries.factor, shift = entries.shift;
    const int4 steps = (int4)(rescale(total.x, factor.x, shift.x), rescale(total.y, factor.y, shift.y),
                              rescale(total.z, factor.z, shift.z), rescale(total.w, factor.w, shift.w));
    return clamp4(steps, finishing.fewest_steps, finishing.most_steps) + finishing.zero_point;
#endif
}

