// Finds the index of each row's extreme. BEATS is > or <. Of equal values the first wins, or with LAST the last.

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
    FOR_EACH(i, rows) {
        const Best candidate = {ELEMENT(i, rows), i};
        best = better(best, candidate);
    }
    best = best_across(partials, best);
    if (PART == 0 && ROW < rows.count) {
        store1(TAIL_ARGUMENTS, ROW, 0, best.index);
    }
}
