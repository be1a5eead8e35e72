// Finds the index of each row's extreme. BEATS is > or <. Of equal values the first wins, or with LAST the last.
//
// A long row takes two launches. With SEARCHES_SECTION, z counts the SECTIONS of a row, and the index of each one's
// extreme goes to `winners`, or -1 if it is empty. With JOINS_SECTIONS, only those elements are compared.

typedef struct {
    input_t value;
    int index;
} Best;

INLINE Best better(Best a, Best b) {
    const bool wins_tie = b.value == a.value && (LAST ? b.index > a.index : b.index < a.index);
    return b.index >= 0 && (a.index < 0 || b.value BEATS a.value || wins_tie) ? b : a;
}

ACROSS_PARTS(best_across, Best, better)

kernel void arg_extreme(PARAMETERS) {
    const RowsShape rows = SHAPE;
    const int start = START(rows);
    Best best = {0, -1};
#if SEARCHES_SECTION
    const int section = get_global_id(2), end = ROW < rows.count && section < SECTIONS ? rows.length : 0;
    for (int i = section * PARTS + PART; i < end; i += SECTIONS * PARTS) {
#elif JOINS_SECTIONS
    for (int section = ROW < rows.count ? PART : SECTIONS; section < SECTIONS; section += PARTS) {
        const int i = read_i32(winners + winners_offset, ROW * SECTIONS + section);
        if (i < 0) {
            continue;
        }
#else
    FOR_EACH(i, rows) {
#endif
        const Best candidate = {ELEMENT(i, rows), i};
        best = better(best, candidate);
    }
    best = best_across(partials, best);
    if (PART == 0 && ROW < rows.count) {
#if SEARCHES_SECTION
        if (section < SECTIONS) {
            write_i32(winners + winners_offset, ROW * SECTIONS + section, best.index);
        }
#else
        store1(TAIL_ARGUMENTS, ROW, 0, best.index);
#endif
    }
}
