// Reduces each row to one value: FINISH of the COMBINE of the TERM of each element, starting from NEUTRAL.

INLINE input_t combine(input_t a, input_t b) { return COMBINE; }
ACROSS_PARTS(combine_across, input_t, combine)

kernel void reduce(PARAMETERS) {
    const RowsShape rows = SHAPE;
    const int start = START(rows);
    input_t total = NEUTRAL;
    FOR_EACH(i, rows) {
        const input_t x = ELEMENT(i, rows);
        total = combine(total, TERM);
    }
    total = combine_across(partials, total);
    if (PART == 0 && ROW < rows.count) {
        store1(TAIL_ARGUMENTS, ROW, 0, FINISH);
    }
}
