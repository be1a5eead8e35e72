// Finds the index of each row's extreme. BEATS compares two values. Of equal values the first wins, or with LAST the last.
//
// A long row takes two launches. With SEARCHES_SECTION, z counts the SECTIONS of a row, and the index of each one's
// extreme goes to `winners`, or -1 if it is empty. With JOINS_SECTIONS, only those elements are compared.

STRUCT(Best, input_t value; int index;)

INLINE Best better(Best a, Best b) {
    const bool wins_tie = b.value == a.value && (LAST != 0 ? b.index > a.index : b.index < a.index);
    return b.index >= 0 && (a.index < 0 || BEATS(b.value, a.value) || wins_tie) ? b : a;
}

LOCAL_ARRAY(Best)
ACROSS_PARTS(best_across, Best, better)

KERNEL(arg_extreme) {
    const RowsShape rows = SHAPE;
    const int start = START(rows);
    Best best;
    best.value = SPLAT(input_t, 0), best.index = -1;
#if SEARCHES_SECTION
    const int section = GLOBAL_ID(2), end = ROW < rows.count && section < SECTIONS ? rows.size : 0;
    for (int i = section * PARTS + PART; i < end; i += SECTIONS * PARTS) {
#elif JOINS_SECTIONS
    for (int section = ROW < rows.count ? PART : SECTIONS; section < SECTIONS; section += PARTS) {
        const int i = load_winners(ROW * SECTIONS + section);
        if (i < 0) {
            continue;
        }
#else
    FOR_EACH(i, rows) {
#endif
        Best candidate;
        candidate.value = ELEMENT(i, rows), candidate.index = i;
        best = better(best, candidate);
    }
    best = best_across(partials, best);
    if (PART == 0 && ROW < rows.count) {
#if SEARCHES_SECTION
        if (section < SECTIONS) {
            save_winners(ROW * SECTIONS + section, best.index);
        }
#else
        STORE1(ROW, 0, best.index);
#endif
    }
}
