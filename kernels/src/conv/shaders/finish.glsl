
// Turns four channels' sums into results, with the tables that finish.rs writes behind the weights.
//
// FINISH: 0 leaves them as they are, 1 adds a bias, 2 scales and adds a bias.

struct Entries {
    vec4 bias, factor;
};

Entries read_entries(Finishing finishing, int column) {
    int at = packed_offset + finishing.tables + column * 4;
    Entries entries = Entries(vec4(0.0), vec4(1.0));
#if FINISH >= 1
    entries.bias = read_packed(at);
#endif
#if FINISH >= 2
    entries.factor = read_packed(at + finishing.table_bytes);
#endif
    return entries;
}

vec4 finish_sums(Entries entries, vec4 sum) {
    return FINISH == 0 ? sum : FINISH == 1 ? sum + entries.bias : sum * entries.factor + entries.bias;
}
